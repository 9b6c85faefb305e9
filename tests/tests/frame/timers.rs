//! Timers.

use std::sync::Arc;

use uobject::frame::{Scheduler, Timer};
use uobject::prelude::*;
use uobject::{ErrorKind, Result};

use crate::probe::*;
use crate::support::{kind_of, log, panics};

#[uclass]
struct Clock {}

/// Schedules a timer that logs its delta on a new target, and runs the tick that starts it.
fn started(timer: Timer) -> Result<Obj<Clock>> {
    let target = new_object::<Clock>(None, Name::NONE, None)?;
    Scheduler::schedule(target, "key", timer, |_, delta| log(delta.to_string()))?;
    assert!(frame(100.0).is_empty(), "the first tick only starts a timer");
    Ok(target)
}

fn frames<const N: usize>(deltas: [f32; N]) -> [String; N] {
    deltas.map(|delta| frame(delta).join(" "))
}

#[uobject::test]
fn a_timer_fires_after_its_delay_and_then_at_its_interval() -> Result<()> {
    let target = started(Timer::every(1.0).after(0.25).times(4))?;
    assert_eq!(frames([0.125, 0.125, 0.5, 1.5]), ["", "0.25", "", "1 1"]);
    assert!(Scheduler::is_scheduled(target, "key"));
    assert_eq!(frames([9.0, 9.0]), ["1", ""]);
    assert!(!Scheduler::is_scheduled(target, "key"));
    Ok(())
}

#[uobject::test]
fn a_zero_interval_fires_once_a_tick_with_its_delta() -> Result<()> {
    started(Timer::every(0.0))?;
    assert_eq!(frames([5.0, 0.0, 0.5]), ["5", "0", "0.5"]);
    Ok(())
}

#[uobject::test]
fn rounding_does_not_make_a_timer_late() -> Result<()> {
    started(Timer::every(0.0).times(0))?;
    started(Timer::once(7.0))?;
    assert_eq!(frames([0.7; 10]).iter().position(|fired| !fired.is_empty()), Some(9));
    Ok(())
}

#[uobject::test]
fn timers_fire_in_order_of_time_and_then_of_scheduling() -> Result<()> {
    let target = new_object::<Clock>(None, "Clock", None)?;
    for (key, interval) in [("slow", 2.0), ("fast", 1.0)] {
        Scheduler::schedule(target, key, Timer::every(interval), move |_, _| log(key))?;
    }
    assert_eq!(frames([0.0, 3.0]), ["", "fast slow fast fast"]);
    Ok(())
}

#[uobject::test]
fn a_timer_that_cancels_itself_fires_once_in_a_long_tick() -> Result<()> {
    let target = new_object::<Clock>(None, "Clock", None)?;
    Scheduler::schedule(target, "key", Timer::every(0.01), |this, _| {
        log(Scheduler::unschedule(this, "key").to_string())
    })?;
    assert_eq!(frames([1.0; 3]), ["", "true", ""]);
    Ok(())
}

#[uobject::test]
fn a_one_shot_that_sets_itself_again_fires_in_a_later_frame() -> Result<()> {
    fn again(target: Obj<Clock>, delay: f32) {
        let callback = move |this, _| {
            log("fired");
            again(this, delay);
        };
        Scheduler::schedule(target, "key", Timer::once(delay), callback).unwrap();
    }
    let target = new_object::<Clock>(None, "Clock", None)?;
    for delay in [0.0, 0.01] {
        again(target, delay);
        assert_eq!(frames([1.0; 3]), ["", "fired", "fired"]);
    }
    Ok(())
}

#[uobject::test]
fn the_same_key_replaces_and_restarts() -> Result<()> {
    let target = started(Timer::every(1.0))?;
    Scheduler::schedule(target, "key", Timer::every(2.0), |_, _| log("new"))?;
    assert_eq!(frames([1.0; 3]), ["", "", "new"]);
    Ok(())
}

#[uobject::test]
fn a_paused_targets_timers_stop_counting() -> Result<()> {
    let target = started(Timer::every(1.0))?;
    frame(0.75);
    for _ in 0..100 {
        Scheduler::resume(target);
        Scheduler::pause(target);
    }
    Scheduler::schedule(target, "late", Timer::once(0.0), |_, _| log("late"))?;
    assert_eq!(frames([5.0; 2]), ["", ""]);
    Scheduler::resume(target);
    assert_eq!(frames([0.125, 0.125, 0.5]), ["", "late 1", ""]);
    Ok(())
}

#[uobject::test]
fn a_dead_targets_timers_go_with_it() -> Result<()> {
    let ends: [fn(Obj<Clock>) -> Result<()>; 2] = [|target| target.destroy(), |_| collect_garbage().map(drop)];
    for end in ends {
        let (target, token) = (started(Timer::every(1.0))?, Arc::new(()));
        let captured = token.clone();
        Scheduler::schedule(target, "never", Timer::once(f32::INFINITY), move |_, _| _ = &captured)?;
        end(target)?;
        assert_eq!((Arc::strong_count(&token), frame(5.0).len()), (1, 0));
        assert_eq!(kind_of(Scheduler::schedule(target, "key", Timer::once(1.0), |_, _| {})), Some(ErrorKind::Dead));
    }
    Ok(())
}

#[uobject::test]
fn bad_deltas_neither_hang_nor_derail_a_timer() -> Result<()> {
    started(Timer::every(0.5))?;
    assert_eq!(frames([f32::NAN, -9.0, f32::NEG_INFINITY, 0.5]), ["", "", "", "0.5"]);
    assert_eq!([f32::INFINITY, f32::MAX].map(|delta| frame(delta).len()), [1000; 2]);
    assert_eq!(frames([0.25; 2]), ["", "0.5"]);
    Ok(())
}

#[uobject::test]
fn a_bad_time_is_an_error_that_keeps_the_old_timer() -> Result<()> {
    let target = started(Timer::every(1.0))?;
    for timer in [Timer::every(-1.0), Timer::once(f32::NAN), Timer::every(1.0).after(-0.5)] {
        assert_eq!(kind_of(Scheduler::schedule(target, "key", timer, |_, _| {})), Some(ErrorKind::OutOfRange));
    }
    assert_eq!(frames([1.0]), ["1"]);
    Ok(())
}

#[uobject::test]
fn a_timer_goes_on_after_it_has_panicked() -> Result<()> {
    let target = new_object::<Clock>(None, "Clock", None)?;
    let mut calls = 0;
    Scheduler::schedule(target, "key", Timer::every(0.0), move |_, _| {
        calls += 1;
        assert!(calls > 1, "on purpose");
        log(calls.to_string());
    })?;
    assert!(panics(|| frames([0.0; 2])));
    assert_eq!(frames([0.0; 2]), ["2", "3"]);
    Ok(())
}
