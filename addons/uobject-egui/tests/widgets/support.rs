//! The classes under test, and a user's gestures.

use std::collections::BTreeMap;

use egui::{CentralPanel, Event, Key, Modifiers, Panel, PointerButton, Pos2, Role, vec2};
use egui_kittest::kittest::{NodeT, Queryable};
use egui_kittest::{Harness, Node};
use uobject::prelude::*;
use uobject_egui::{Details, HistoryList, Outliner};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    pub struct Damage: u8 {
        const FIRE = 1;
        const ICE = 2;
    }
}
uobject::uflags!(Damage);

#[uenum]
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Mood {
    #[default]
    Calm,
    Angry,
}

#[ustruct]
#[derive(Clone, Debug, PartialEq)]
pub struct Angle {
    #[uproperty(meta(range = 0..=360))]
    pub degrees: f32,
}

#[uclass]
pub struct Wheel {
    pub size: u32,
}

#[uclass]
pub struct Actor {
    /// How much it can take.
    #[uproperty(default = 50.0, meta(range = 0..=100, category = "Life"))]
    pub health: f32,
    #[uproperty(meta(read_only))]
    pub id: u64,
    pub seed: u64,
    pub is_awake: bool,
    pub title: String,
    pub limit: Option<u8>,
    pub mood: Mood,
    pub damage: Damage,
    pub facing: Angle,
    pub aim: Option<Angle>,
    pub target: Option<Obj<Actor>>,
    pub spawns: SubclassOf<Actor>,
    #[uproperty(instanced)]
    pub spare: Option<Obj<Wheel>>,
    pub bag: BTreeMap<String, u32>,
    pub tags: Vec<String>,
}

pub fn level() -> Obj<Package> {
    find_by_path("/Game/Level").unwrap_or_else(|| create_package("/Game/Level").unwrap())
}

pub fn actor(name: &str) -> Obj<Actor> {
    new_object(level(), name, None).unwrap()
}

#[derive(Default)]
pub struct Panels {
    pub outliner: Outliner,
    pub details: Details,
    pub steps: HistoryList,
    pub selection: Vec<Obj<Object>>,
    pub history: History,
}

pub type Window = Harness<'static, Panels>;

pub fn window(selected: &[Obj<Actor>]) -> Window {
    let show = |ui: &mut egui::Ui, Panels { outliner, details, steps, selection, history }: &mut Panels| {
        steps.handle_keys(ui, history);
        Panel::left("tree")
            .exact_size(250.0)
            .show(ui, |ui| outliner.show(ui, Some(level().erase()), selection, history));
        Panel::right("steps").exact_size(200.0).show(ui, |ui| steps.show(ui, history));
        CentralPanel::default().show(ui, |ui| details.show(ui, selection, history));
    };
    let panels = Panels { selection: selected.iter().map(Obj::erase).collect(), ..Panels::default() };
    Harness::builder().with_size([1000.0, 700.0]).with_max_steps(30).build_ui_state(show, panels)
}

pub fn steps(window: &Window) -> Vec<&str> {
    window.state().history.undo_steps().rev().map(|step| step.label()).collect()
}

pub trait User {
    /// The control with this accessible name.
    fn find<'a>(&'a self, name: &'a str) -> Option<Node<'a>>;
    /// The first text on show that contains these words.
    fn text<'a>(&'a self, words: &'a str) -> Option<Node<'a>>;
    fn shown(&self, name: &str) -> String;
    fn click(&mut self, name: &str);
    fn click_with(&mut self, modifiers: Modifiers, name: &str);
    fn press(&mut self, modifiers: Modifiers, key: Key);
    /// Clicks a field and types over its text, without leaving it.
    fn type_over(&mut self, name: &str, text: &str);
    fn enter(&mut self, name: &str, text: &str);
    /// Presses on a control and moves right by each distance from there, without letting go.
    fn pull(&mut self, name: &str, distances: &[f32]);
    fn let_go(&mut self);
}

fn button(pos: Pos2, pressed: bool) -> Event {
    Event::PointerButton { pos, button: PointerButton::Primary, pressed, modifiers: Modifiers::NONE }
}

#[track_caller]
fn control<'a>(user: &'a impl User, name: &'a str) -> Node<'a> {
    user.find(name).unwrap_or_else(|| panic!("no control is named `{name}`"))
}

impl<S> User for Harness<'_, S> {
    fn find<'a>(&'a self, name: &'a str) -> Option<Node<'a>> {
        self.query_all_by(move |node| node.role() != Role::Label && node.label().as_deref() == Some(name)).last()
    }

    fn text<'a>(&'a self, words: &'a str) -> Option<Node<'a>> {
        self.query_all_by_role(Role::Label)
            .find(|node| node.accesskit_node().value().is_some_and(|text| text.contains(words)))
    }

    fn shown(&self, name: &str) -> String {
        control(self, name).value().unwrap_or_default()
    }

    fn click(&mut self, name: &str) {
        self.click_with(Modifiers::NONE, name);
    }

    fn click_with(&mut self, modifiers: Modifiers, name: &str) {
        control(self, name).click_modifiers(modifiers);
        self.run();
    }

    fn press(&mut self, modifiers: Modifiers, key: Key) {
        self.key_press_modifiers(modifiers, key);
        self.run();
    }

    fn type_over(&mut self, name: &str, text: &str) {
        self.click(name);
        self.press(Modifiers::COMMAND, Key::A);
        self.event(Event::Text(text.to_owned()));
        self.run();
    }

    fn enter(&mut self, name: &str, text: &str) {
        self.type_over(name, text);
        self.press(Modifiers::NONE, Key::Enter);
    }

    fn pull(&mut self, name: &str, distances: &[f32]) {
        let start = control(self, name).rect().center();
        self.hover_at(start);
        self.event(button(start, true));
        self.step();
        for &distance in distances {
            self.hover_at(start + vec2(distance, 0.0));
            self.step();
        }
    }

    fn let_go(&mut self) {
        self.event(button(self.ctx.pointer_latest_pos().unwrap(), false));
        self.run();
    }
}
