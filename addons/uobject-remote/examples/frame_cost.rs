//! Measures what the inspector adds to each frame of a program that has a million objects.
//!
//! Each line of standard input ends a phase, and names it in the line that is printed for it. `frame-cost.js` in
//! `tests/browser` uses the page meanwhile.

use std::sync::mpsc::{TryRecvError, channel};
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;
use uobject::prelude::*;
use uobject_remote::Options;

const FRAME: Duration = Duration::from_micros(16_667);

#[uclass]
struct Unit {
    age: u32,
    title: String,
    tags: Vec<String>,
}

#[uclass]
struct Army {
    units: Vec<Obj<Unit>>,
}

fn summary(mut times: Vec<Duration>) -> String {
    times.sort();
    let milliseconds = |percent: usize| {
        times.get(times.len().saturating_sub(1) * percent / 100).map_or(0.0, Duration::as_secs_f64) * 1e3
    };
    format!("median {:.4}, 99th {:.4}, worst {:.4} ms", milliseconds(50), milliseconds(99), milliseconds(100))
}

fn main() -> uobject::Result<()> {
    let level = create_package("/Game/Level")?;
    let army = new_object::<Army>(level, "Army", None)?;
    army.add_to_root();
    for number in 0..1_000_000 {
        let unit = new_object::<Unit>(level, Name::NONE, None)?;
        *unit.borrow_mut() =
            Unit { age: 0, title: format!("Soldier {number}"), tags: vec!["Foot".into(), "Red".into()] };
        army.borrow_mut().units.push(unit);
    }
    let inspector = Options::new().port(0).serve()?;
    let (sender, phases) = channel();
    std::thread::spawn(move || std::io::stdin().lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));

    let (mut on_processor, mut on_clock) = (Vec::new(), Vec::new());
    loop {
        let frame = Instant::now();
        for_each_mut::<Unit>(|_, unit| unit.age += 1);

        let (thread, start) = (ThreadTime::now(), Instant::now());
        inspector.poll();
        on_clock.push(start.elapsed());
        on_processor.push(thread.elapsed());

        match phases.try_recv() {
            Ok(phase) => {
                let frames = on_clock.len();
                let [processor, clock] = [&mut on_processor, &mut on_clock].map(|times| summary(std::mem::take(times)));
                println!("{phase}, {frames} frames\n  processor: {processor}\n  clock:     {clock}");
            }
            Err(TryRecvError::Disconnected) => return Ok(()),
            Err(TryRecvError::Empty) => {}
        }
        std::thread::sleep(FRAME.saturating_sub(frame.elapsed()));
    }
}
