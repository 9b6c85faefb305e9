//! A node that records its callbacks, and runs a script inside them.

use uobject::Result;
use uobject::frame::{Canvas, Director, Draw, Enter, Exit, Node, Update};
use uobject::prelude::*;

use crate::support::{log, take_log};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Call {
    Enter,
    Exit,
    Update,
    Draw,
}

type Script = Box<dyn Fn(Call, Obj<Node>) + Send>;

#[uclass(implements(Enter, Exit, Update, Draw))]
pub struct Probe {
    #[base]
    pub node: Node,
    pub label: String,
    pub time: f32,
    #[uproperty(skip)]
    pub fails_in: Option<Call>,
    #[uproperty(skip)]
    pub script: Option<Script>,
}

impl Probe {
    fn called(&self, call: Call, this: Obj<Node>) -> Result<()> {
        log(format!("{} {}", format!("{call:?}").to_lowercase(), self.label));
        self.script.iter().for_each(|script| script(call, this));
        if self.fails_in == Some(call) { Err(uobject::Error::other("on purpose")) } else { Ok(()) }
    }
}

impl Enter for Probe {
    fn enter(&mut self, this: Obj<Node>) -> Result<()> {
        self.called(Call::Enter, this)
    }
}

impl Exit for Probe {
    fn exit(&mut self, this: Obj<Node>) -> Result<()> {
        self.called(Call::Exit, this)
    }
}

impl Update for Probe {
    fn update(&mut self, this: Obj<Node>, delta: f32) -> Result<()> {
        self.time += delta;
        self.called(Call::Update, this)
    }
}

impl Draw for Probe {
    fn draw(&self, this: Obj<Node>, _: &mut Canvas<'_>) {
        self.called(Call::Draw, this).unwrap();
    }
}

/// A counted probe that only the pool holds.
pub fn probe(label: &str) -> Obj<Probe> {
    let probe = create::<Probe>().unwrap();
    probe.borrow_mut().label = label.into();
    probe
}

pub fn add_probes<const N: usize>(parent: Obj<impl uobject::IsA<Node>>, labels: [&str; N]) -> [Obj<Probe>; N] {
    labels.map(probe).map(|child| parent.add_child(child).map(|()| child).unwrap())
}

/// Runs `action` inside the probe's first callback of this kind.
pub fn on_first(call: Call, probe: Obj<Probe>, action: impl FnOnce(Obj<Node>) + Send + 'static) {
    let action = std::cell::Cell::new(Some(action));
    probe.borrow_mut().script = Some(Box::new(move |now, this| {
        (now == call).then(|| action.take()).flatten().into_iter().for_each(|action| action(this));
    }));
}

/// A running scene that records nothing itself, over these children. The log is empty afterwards.
pub fn running<const N: usize>(labels: [&str; N]) -> Result<(Obj<Node>, [Obj<Probe>; N])> {
    let scene = create::<Node>()?;
    let children = add_probes(scene, labels);
    Director::run_scene(scene)?;
    Director::step(0.0)?;
    take_log();
    Ok((scene, children))
}

/// What one frame adds to the log, with what was there before.
pub fn frame(delta: f32) -> Vec<String> {
    Director::step(delta).unwrap();
    take_log()
}

/// Like [`frame`], without the drawing.
pub fn tick(delta: f32) -> Vec<String> {
    frame(delta).into_iter().filter(|entry| !entry.starts_with("draw")).collect()
}

pub fn labels(parent: Obj<impl uobject::IsA<Node>>) -> Vec<String> {
    parent.children().map(|child| child.get("label").unwrap()).collect()
}

/// Ends the director, and checks that nothing is left.
pub fn finish() -> Result<()> {
    Director::end();
    assert!(!Director::step(0.0)?);
    assert_no_leaks();
    Ok(())
}
