//! The order of a frame, the clock, and the director's controls.

use std::time::Duration;

use uobject::frame::{Backend, Canvas, Director, Draw, FrameEvent, Node, Scheduler, Timer};
use uobject::gc::set_gc_pacing;
use uobject::prelude::*;
use uobject::{Error, ErrorKind, Result};

use crate::probe::*;
use crate::support::{kind_of, log, panics, take_log};

/// Records its calls. Its clock moves only by sleeping and by `work` in each frame.
#[derive(Default)]
struct Recorder {
    now: Duration,
    work: Vec<Duration>,
    text: String,
    fails: bool,
}

impl Backend for Recorder {
    fn now(&mut self) -> Duration {
        self.now
    }

    fn input(&mut self) -> Result<()> {
        log("input");
        Ok(())
    }

    fn clear(&mut self) -> Result<()> {
        log("clear");
        Ok(())
    }

    fn physics(&mut self, delta: f32) -> Result<()> {
        log(format!("physics {delta}"));
        Ok(())
    }

    fn canvas(&mut self) -> Canvas<'_> {
        Canvas::new(&mut self.text)
    }

    fn present(&mut self) -> Result<()> {
        log("present");
        if !self.work.is_empty() {
            self.now += self.work.remove(0);
            self.work.is_empty().then(Director::end);
        }
        if self.fails { Err(Error::other("no screen")) } else { Ok(()) }
    }

    fn sleep(&mut self, time: Duration) {
        log(format!("sleep {}", time.as_millis()));
        self.now += time;
    }
}

#[uclass(hooks)]
struct Mortal {
    label: String,
}

impl Hooks for Mortal {
    fn begin_destroy(&mut self) {
        log(self.label.clone());
    }
}

/// One frame with something for each stage to do.
fn full_frame(is_paused: bool, switches: bool) -> Result<String> {
    let (old, new) = (probe("old"), probe("new").retain());
    Director::run_scene(old)?;
    Director::set_overlay(Some(probe("overlay").upcast()))?;
    Scheduler::schedule(old, "timer", Timer::every(0.0), |_, _| log("timer"))?;
    Director::step(0.0)?;
    Director::step(0.0)?;
    Director::add_observer(|event| log(format!("{event:?}")));
    Scheduler::poster().post(|| log("posted"));
    create::<Mortal>()?.borrow_mut().label = "drained".into();
    new_object::<Mortal>(None, Name::NONE, None)?.borrow_mut().label = "collected".into();
    set_gc_pacing(|pacing| pacing.stress = true);
    is_paused.then(Director::pause);
    switches.then(|| Director::replace_scene(*new)).transpose()?;
    take_log();
    Director::step_with(&mut Recorder::default(), 0.5)?;
    Ok(take_log().join(", "))
}

const TICK: &str = "BeforeUpdate, update overlay, update old, timer, posted, AfterUpdate";
const END: &str = "draw overlay, present, drained, collected";

#[uobject::test]
fn order_of_a_frame() -> Result<()> {
    assert_eq!(full_frame(false, false)?, format!("input, {TICK}, clear, physics 0.5, draw old, {END}"));
    Ok(())
}

#[uobject::test]
fn order_of_a_frame_with_a_switch() -> Result<()> {
    let expected = format!("input, {TICK}, clear, exit old, enter new, physics 0.5, draw new, {END}");
    assert_eq!(full_frame(false, true)?, expected);
    Ok(())
}

#[uobject::test]
fn order_of_a_paused_frame() -> Result<()> {
    assert_eq!(full_frame(true, false)?, format!("input, clear, physics 0, draw old, {END}"));
    Ok(())
}

#[uobject::test]
fn order_of_a_paused_frame_with_a_switch() -> Result<()> {
    assert_eq!(full_frame(true, true)?, format!("input, clear, exit old, enter new, physics 0, draw new, {END}"));
    Ok(())
}

fn timing(work: &[u64]) -> Result<Vec<String>> {
    Director::set_frame_rate(10.0)?;
    let work = work.iter().copied().map(Duration::from_millis).collect();
    Director::run_with(&mut Recorder { work, ..Recorder::default() })?;
    Ok(take_log().into_iter().filter(|entry| entry.starts_with("physics") || entry.starts_with("sleep")).collect())
}

#[uobject::test]
fn running_sleeps_for_the_rest_of_each_frame_and_forgives_a_stall() -> Result<()> {
    let expected = "physics 0, sleep 70, physics 0.1, physics 0.15, physics 0.25, sleep 90";
    assert_eq!(timing(&[30, 150, 9000, 10])?.join(", "), expected);
    Ok(())
}

#[uobject::test]
fn the_delta_is_zero_after_a_resume() -> Result<()> {
    Director::add_observer(|event| {
        if event == FrameEvent::AfterUpdate && Director::frame_count() == 1 {
            Director::pause();
            Director::resume();
        }
    });
    assert_eq!(timing(&[100; 4])?, ["physics 0", "physics 0.1", "physics 0", "physics 0.1"]);
    Ok(())
}

#[uobject::test]
fn the_headless_loop_runs_until_a_timer_ends_it() -> Result<()> {
    let (scene, [node]) = running(["a"])?;
    let node = node.retain();
    Director::set_frame_rate(500.0)?;
    Scheduler::schedule(scene, "end", Timer::once(0.01), |_, _| Director::end())?;
    Director::run()?;
    assert!(node.borrow().time >= 0.0099 && !scene.is_alive());
    Ok(())
}

#[uobject::test]
fn the_delta_is_scaled_and_bounded() -> Result<()> {
    let (_, [node]) = running(["a"])?;
    let cases =
        [(2.0, 0.25, 0.5), (1.0, -1.0, 0.0), (1.0, f32::NAN, 0.0), (0.0, f32::INFINITY, 0.0), (9.0, 3e38, 86400.0)];
    for (scale, delta, expected) in cases {
        Director::set_time_scale(scale)?;
        Director::step(delta)?;
        assert_eq!(std::mem::take(&mut node.borrow_mut().time), expected);
    }
    for bad in [-1.0, f32::NAN, f32::NEG_INFINITY] {
        assert_eq!(kind_of(Director::set_time_scale(bad)), Some(ErrorKind::OutOfRange));
        assert_eq!(kind_of(Director::set_frame_rate(bad)), Some(ErrorKind::OutOfRange));
    }
    assert_eq!(kind_of(Director::set_frame_rate(0.0)), Some(ErrorKind::OutOfRange));
    assert_eq!(Director::time_scale(), 9.0);
    Director::set_frame_rate(f32::INFINITY)
}

#[uobject::test]
fn a_restart_clears_all_but_the_observers() -> Result<()> {
    let (scene, _) = running(["a"])?;
    let target = new_object::<Mortal>(None, "Target", None)?;
    Scheduler::schedule(target, "timer", Timer::every(0.0), |_, _| log("timer"))?;
    Director::add_observer(|event| {
        (event == FrameEvent::Restarted).then(|| Director::run_scene(probe("again")).unwrap());
    });
    Director::pause();
    Director::restart();
    assert_eq!(frame(1.0), ["exit a"]);
    assert!(!scene.is_alive() && !Director::is_paused() && Director::frame_count() == 0);
    assert_eq!([tick(1.0), tick(1.0)], [["enter again"], ["update again"]]);
    finish()
}

#[uobject::test]
fn an_end_wins_over_a_restart_and_the_director_can_start_again() -> Result<()> {
    running(["a"])?;
    Director::add_observer(|_| log("observer"));
    Director::end();
    Director::restart();
    assert!(!Director::step(0.0)?);
    running(["b"])?;
    assert_eq!(tick(0.0), ["update b"]);
    finish()
}

#[uobject::test]
fn observers_may_add_and_remove_observers() {
    let doomed = std::sync::Arc::new(std::sync::OnceLock::new());
    let ids = doomed.clone();
    let first = Director::add_observer(move |_| {
        assert_eq!(ids.get().map(|ids: &[_; 2]| ids.map(Director::remove_observer)), Some([true, true]));
        Director::add_observer(|event| log(format!("{event:?}")));
    });
    doomed.set([first, Director::add_observer(|_| log("removed"))]).unwrap();
    assert_eq!(frame(0.0), ["AfterUpdate"]);
}

#[uobject::test]
fn a_frame_is_refused_where_it_cannot_run() -> Result<()> {
    let (scene, _) = running(["a"])?;
    let guard = scene.borrow();
    assert_eq!(kind_of(Director::step(0.0)), Some(ErrorKind::Borrowed));
    drop(guard);
    Scheduler::poster().post(|| log(format!("{:?}", kind_of(Director::step(0.0)))));
    assert_eq!(tick(0.0), ["update a", "Some(NotAllowed)"]);
    Ok(())
}

#[test]
fn only_the_game_thread_runs_frames() {
    let realm = Realm::new();
    realm.claim();
    let kind = std::thread::spawn(move || realm.enter(|| kind_of(Director::step(0.0)))).join().unwrap();
    assert_eq!(kind, Some(ErrorKind::WrongThread));
}

#[uobject::test]
fn a_back_end_error_is_passed_on() -> Result<()> {
    running(["a"])?;
    let error = Director::run_with(&mut Recorder { fails: true, ..Recorder::default() }).unwrap_err();
    assert_eq!(error.message(), "no screen");
    finish()
}

#[uclass(implements(Draw))]
struct Letter(#[base] Node);

impl Draw for Letter {
    fn draw(&self, _: Obj<Node>, canvas: &mut Canvas<'_>) {
        assert!(canvas.surface::<u32>().is_none());
        canvas.surface::<String>().into_iter().for_each(|text| text.push('x'));
    }
}

#[uobject::test]
fn nodes_draw_on_the_back_ends_surface() -> Result<()> {
    let mut backend = Recorder::default();
    Director::run_scene(create::<Letter>()?)?;
    Director::step(0.0)?;
    Director::step_with(&mut backend, 0.0)?;
    assert_eq!(backend.text, "x");
    Ok(())
}

#[uobject::test]
fn a_panic_in_any_callback_leaves_the_next_frame_whole() -> Result<()> {
    let (scene, [a, _]) = running(["a", "b"])?;
    let fail = || -> () { panic!("on purpose") };
    let check = || {
        assert!(panics(|| (0..2).try_for_each(|_| Director::step(0.0).map(drop))));
        take_log();
        assert_eq!(frame(0.0), ["update a", "update b", "draw a", "draw b"]);
    };
    for call in [Call::Update, Call::Draw] {
        on_first(call, a, move |_| fail());
        check();
    }
    Scheduler::schedule(scene, "fail", Timer::once(0.0), move |_, _| fail())?;
    check();
    Scheduler::poster().post(fail);
    check();
    let mut first = Some(fail);
    Director::add_observer(move |_| first.take().into_iter().for_each(|fail| fail()));
    check();
    finish()
}

#[uobject::test]
fn a_panic_in_enter_or_exit_loses_no_other_nodes_call() -> Result<()> {
    let scene = probe("scene");
    let [a, _] = add_probes(scene, ["a", "b"]);
    on_first(Call::Enter, a, |_| panic!("on purpose"));
    Director::run_scene(scene)?;
    assert!(panics(|| Director::step(0.0)));
    assert_eq!(tick(0.0), ["enter scene", "enter a", "enter b", "update scene", "update a", "update b"]);

    on_first(Call::Exit, a, |_| panic!("on purpose"));
    Director::end();
    assert!(panics(|| Director::step(0.0)));
    assert!(!Director::step(0.0)?);
    assert_eq!(take_log(), ["exit scene", "exit a", "exit b"]);
    assert_no_leaks();
    Ok(())
}

#[uobject::test]
fn a_callbacks_error_is_returned_once_the_frame_is_complete() -> Result<()> {
    let (scene, [a, b]) = running(["a", "b"])?;
    let fail = || Err(Error::other("on purpose"));
    let check = |source: &str| {
        assert_eq!(Director::step(0.0).unwrap_err().to_string(), format!("{source}: on purpose"));
        assert!(take_log().ends_with(&["draw b".to_owned()]));
    };
    for node in [a, b] {
        node.borrow_mut().fails_in = Some(Call::Update);
    }
    check(&format!("updating {a}"));
    b.borrow_mut().fails_in = None;
    a.set_z_order(-1);
    for (call, verb) in [(Call::Enter, "enters"), (Call::Exit, "exits")] {
        a.borrow_mut().fails_in = Some(call);
        a.move_to(scene)?;
        check(&format!("as {a} {verb}"));
    }
    a.borrow_mut().fails_in = None;
    Scheduler::poster().post(fail);
    Scheduler::schedule(scene, "fail", Timer::once(0.0), move |_, _| fail())?;
    check("in a posted function");
    check(&format!("in a timer of {scene}"));
    Director::add_observer(move |_| fail());
    check("in an observer of BeforeUpdate");
    finish()
}
