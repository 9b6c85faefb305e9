//! The classes of a level, and the editor's window. The tests of `uobject-egui` run this file too.

use std::path::PathBuf;

use egui::{Align2, CentralPanel, Color32, FontId, Panel, Rect, Sense, Stroke, StrokeKind, Ui, Vec2, vec2};
use uobject::Result;
use uobject::prelude::*;
use uobject_egui::panel::{self, Drag};
use uobject_egui::{Details, HistoryList, Outliner};

#[ustruct]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    pub x: f32,
    pub y: f32,
}

#[ustruct]
#[derive(Clone, Copy, Debug, PartialEq)]
struct Tint {
    rgb: [u8; 3],
}

#[uenum]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Outline {
    #[default]
    Square,
    Round,
}

#[uclass]
pub struct Prop {
    /// Its middle, measured from the middle of the level.
    pub position: Point,
    /// How wide it is.
    #[uproperty(default = 44.0, meta(range = 8..=200, category = "Look"))]
    size: f32,
    #[uproperty(meta(category = "Look"))]
    outline: Outline,
    #[uproperty(meta(category = "Look"))]
    tint: Tint,
}

#[uclass]
struct Monster {
    #[base]
    prop: Prop,
    /// How much damage it takes before it falls.
    #[uproperty(default = 40, meta(range = 1..=100, category = "Fight"))]
    health: u32,
    /// What it attacks you for touching.
    #[uproperty(meta(category = "Fight"))]
    guards: Option<Obj<Prop>>,
    /// What it drops.
    #[uproperty(meta(category = "Fight"))]
    loot: Vec<String>,
    /// The game counts these.
    #[uproperty(meta(read_only, category = "Fight"))]
    victories: u64,
}

pub struct Editor {
    file: PathBuf,
    level: Strong<Package>,
    history: History,
    selection: Vec<Obj<Object>>,
    outliner: Outliner,
    details: Details,
    steps: HistoryList,
    drag: Drag,
    status: String,
}

impl Editor {
    pub fn open(file: PathBuf) -> Result<Editor> {
        let level = if file.exists() { load_package(&file)?.package() } else { first_level()? }.retain();
        let details = Details::default().with_editor(|ui, tint: &mut Tint, _| ui.color_edit_button_srgb(&mut tint.rgb));
        let (history, selection, outliner, steps, drag, status) = Default::default();
        Ok(Editor { file, level, history, selection, outliner, details, steps, drag, status })
    }

    pub fn show(&mut self, ui: &mut Ui) {
        self.steps.handle_keys(ui, &mut self.history);
        let root = Some(self.level.erase());
        Panel::top("tools").show(ui, |ui| ui.horizontal(|ui| self.tools(ui)));
        Panel::left("objects").default_size(230.0).show(ui, |ui| {
            Panel::bottom("history").exact_size(220.0).show(ui, |ui| self.steps.show(ui, &mut self.history));
            CentralPanel::no_frame()
                .show(ui, |ui| self.outliner.show(ui, root, &mut self.selection, &mut self.history));
        });
        Panel::right("details").default_size(350.0).show(ui, |ui| {
            self.details.show(ui, &mut self.selection, &mut self.history);
        });
        CentralPanel::default().show(ui, |ui| self.canvas(ui));
        let collected = uobject::gc::collect_paced();
        self.report(collected.map(drop));
    }

    fn report(&mut self, outcome: Result<()>) {
        if let Err(error) = outcome {
            self.status = error.to_string();
        }
    }

    fn tools(&mut self, ui: &mut Ui) {
        if ui.button(if self.history.is_dirty() { "Save *" } else { "Save" }).clicked() {
            self.status = format!("Saved {}", self.file.display());
            let saved = save_package(*self.level, &self.file).map(|()| self.history.mark_saved());
            self.report(saved);
        }
        for prefab in self.level.inner_objects().filter(is_prefab) {
            if ui.button(format!("Place {}", prefab.name_text())).clicked() {
                let placed = panel::instantiate(&mut self.history, prefab, self.level.erase(), None);
                let placed = placed.map(|object| self.selection = vec![object]);
                self.report(placed);
            }
        }
        ui.label(&self.status);
    }

    fn canvas(&mut self, ui: &mut Ui) {
        let (background, painter) = ui.allocate_painter(ui.available_size(), Sense::click());
        painter.rect_filled(background.rect, 4.0, ui.visuals().extreme_bg_color);
        if background.clicked() {
            self.selection.clear();
        }
        let area = |prop: &Prop| {
            let middle = background.rect.center() + vec2(prop.position.x, prop.position.y);
            Rect::from_center_size(middle, Vec2::splat(prop.size))
        };
        let placed = self.level.inner_objects().filter(|object| !is_prefab(object));
        for prop in placed.filter_map(|object| object.cast::<Prop>()) {
            let (object, rect) = (prop.erase(), area(&prop.borrow()));
            let Prop { outline, tint: Tint { rgb: [r, g, b] }, .. } = *prop.borrow();
            let (color, radius) =
                (Color32::from_rgb(r, g, b), if outline == Outline::Round { rect.width() } else { 3.0 });
            let guarded = object.cast::<Monster>().and_then(|monster| monster.borrow().guards?.try_borrow().ok());
            if let Some(guarded) = guarded {
                painter.line_segment([rect.center(), area(&guarded).center()], Stroke::new(1.0, color));
            }
            painter.rect_filled(rect, radius, color);
            let (font, below) = (FontId::proportional(12.0), rect.center_bottom() + vec2(0.0, 6.0));
            painter.text(below, Align2::CENTER_TOP, object.name_text(), font, ui.visuals().text_color());
            let is_selected = self.selection.contains(&object);
            if is_selected {
                painter.rect_stroke(rect.expand(2.0), radius, ui.visuals().selection.stroke, StrokeKind::Outside);
            }

            let response = ui.interact(rect, ui.scope_id().with(object), Sense::click_and_drag());
            response.widget_info(|| egui::WidgetInfo::labeled(egui::Role::Button, true, object.path()));
            if (response.clicked() || response.drag_started()) && !is_selected {
                self.selection.retain(|_| ui.input(|input| input.modifiers.command));
                self.selection.push(object);
            }
            if response.drag_started() {
                self.drag = Drag::default();
            }
            if let Some(moved) = response.total_drag_delta() {
                let outcome = self.move_selection(moved.round());
                self.report(outcome);
            }
        }
    }

    /// Each call replaces the one before, so `by` is the whole way from the start of the drag.
    fn move_selection(&mut self, by: Vec2) -> Result<()> {
        let mut props = self.selection.iter().filter_map(Obj::cast::<Prop>);
        let shift = |prop: &mut Prop| prop.position = Point { x: prop.position.x + by.x, y: prop.position.y + by.y };
        self.drag.transact(&mut self.history, "Move", || props.try_for_each(|prop| prop.edit_with(shift)))
    }
}

fn is_prefab(object: &Obj<Object>) -> bool {
    object.flags().contains(ObjectFlags::ARCHETYPE)
}

fn first_level() -> Result<Obj<Package>> {
    let level = create_package("/Game/Level")?;
    let kept = || ObjectBuilder::<Object>::new().outer(level);
    let prefab = |class, name, values| {
        let prefab = kept().class(class).name(name).flags(ObjectFlags::ARCHETYPE | ObjectFlags::STANDALONE).build()?;
        prefab.set_text("", values).map(|()| prefab)
    };
    let chest = prefab(Prop::static_class(), "Chest", "(tint=(rgb=(214,162,70)))")?;
    let wall = prefab(Prop::static_class(), "Wall", "(size=70,tint=(rgb=(96,104,118)))")?;
    let orc = prefab(Monster::static_class(), "Orc", "(outline=Round,tint=(rgb=(96,176,104)),loot=(Axe))")?;
    for (template, name, values) in [
        (wall, "WestTower", "(position=(x=-170,y=-190))"),
        (wall, "EastTower", "(position=(x=170,y=-190))"),
        (chest, "Treasure", "(position=(x=0,y=-130))"),
        (orc, "Scout", "(position=(x=-140,y=130))"),
        (orc, "Sentry", "(position=(x=140,y=90),guards=/Game/Level.EastTower)"),
        (orc, "Chief", "(position=(x=-20,y=20),size=72,guards=/Game/Level.Treasure,loot=(Axe,Key))"),
    ] {
        kept().template(template).name(name).flags(ObjectFlags::STANDALONE).build()?.set_text("", values)?;
    }
    Ok(level)
}
