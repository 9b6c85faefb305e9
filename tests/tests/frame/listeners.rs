//! The errors of a delegate's listeners.

use uobject::frame::{Director, Scheduler, Timer};
use uobject::prelude::*;
use uobject::{Error, ErrorKind, Result};

#[uclass]
struct Referee {
    on_goal: Delegate<u32>,
    goals: Vec<u32>,
}

#[ufunctions]
impl Referee {
    #[ufunction]
    fn object(&self, goal: u32) -> Result<()> {
        Err(Error::other(format!("goal {goal} was offside")))
    }

    #[ufunction]
    fn count(&mut self, goal: u32) {
        self.goals.push(goal);
    }
}

fn referee() -> Result<Obj<Referee>> {
    let referee = new_object::<Referee>(None, "Ann", None)?;
    referee.borrow_mut().on_goal.bind(referee, "object")?;
    referee.borrow_mut().on_goal.bind(referee, "count")?;
    Ok(referee)
}

#[uobject::test]
fn the_step_returns_the_first_and_the_other_listeners_still_run() -> Result<()> {
    let referee = referee()?;
    let score = |this: Obj<Referee>, _| (1..=2).for_each(|goal| this.borrow().on_goal.broadcast(goal));
    Scheduler::schedule(referee, "score", Timer::once(0.0), score)?;
    Director::step(0.1)?;
    let error = Director::step(0.1).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Other);
    assert!(["listener", "Ann", "goal 1 was offside"].iter().all(|part| error.message().contains(part)), "{error}");
    assert_eq!(referee.borrow().goals, [1, 2]);
    Director::step(0.1).map(drop)
}

#[uobject::test]
fn one_between_frames_comes_with_the_next_step_of_its_own_realm() -> Result<()> {
    referee()?.borrow().on_goal.broadcast(7);
    Realm::new().enter(|| Director::step(0.1))?;
    assert!(Director::step(0.1).unwrap_err().message().contains("goal 7"));
    Director::step(0.1).map(drop)
}
