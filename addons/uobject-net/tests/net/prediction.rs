//! Prediction of the client's own objects, and interpolation of the others.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use uobject::frame::{Director, Scheduler, Timer};
use uobject::prelude::*;
use uobject_net::{ClientId, Conditions, Error, Options, View, call_remote, is_replaying, set_owner};

use crate::rig::*;

#[uclass]
struct Runner {
    #[uproperty(replicated, meta(interpolate))]
    x: f32,
    #[uproperty(replicated)]
    steps: Vec<i8>,
    /// Only the server knows of it.
    #[uproperty(default = f32::INFINITY)]
    wall: f32,
    #[uproperty(skip)]
    sounds: u32,
}

#[ufunctions]
impl Runner {
    #[ufunction(remote(server), meta(by = -5..=5))]
    fn run(this: Obj<Self>, by: i8) -> uobject::Result<()> {
        new_object::<Crate>(None, Name::NONE, None)?;
        call_remote(this, "cheer", ())?;
        let mut runner = this.borrow_mut();
        runner.x = (runner.x + f32::from(by)).min(runner.wall);
        runner.steps.push(by);
        runner.sounds += u32::from(!is_replaying());
        Ok(())
    }

    #[ufunction(remote(all))]
    fn cheer(&self) {}
}

fn start(conditions: Conditions) -> (Rig, Obj<Runner>, Obj<Runner>) {
    let runner = spawn::<Runner>("Runner");
    set_owner(runner, ClientId(0)).unwrap();
    let mut rig = Rig::new(Options::default());
    (0..2).for_each(|_| _ = rig.join(conditions, View::default()));
    rig.run(100);
    let replica = rig.on(0, || named("Runner"));
    (rig, runner, replica)
}

#[uobject::test]
fn a_right_prediction_shows_at_once_and_never_jumps() {
    let (mut rig, runner, replica) = start(bad_link(5));
    let filler = spawn::<Actor>("Filler");
    rig.server.set_view(ClientId(0), View::default().bytes_per_tick(5)).unwrap();
    for step in 1..=60 {
        filler.borrow_mut().stats.title = format!("{step:50}");
        rig.players[0].client.predict(replica, "run", (2,)).unwrap();
        assert_eq!(rig.on(0, || replica.borrow().x), 2.0 * step as f32);
        rig.run(1);
        assert_eq!(rig.on(0, || (replica.borrow().x, replica.borrow().steps.len())), (2.0 * step as f32, step));
    }
    assert!(runner.borrow().x < 120.0);
    rig.run(150);
    assert_eq!((runner.borrow().x, rig.on(0, || (replica.borrow().x, replica.borrow().sounds))), (120.0, (120.0, 60)));
    assert!(rig.on(0, paths::<Crate>).is_empty());
}

#[uobject::test]
fn a_wrong_or_refused_prediction_is_corrected() {
    let (mut rig, runner, replica) = start(Conditions::default().delay(4 * TICK));
    runner.borrow_mut().wall = 3.0;
    [5, -1, 100].into_iter().for_each(|by| rig.players[0].client.predict(replica, "run", (by,)).unwrap());
    assert_eq!(rig.on(0, || replica.borrow().x), 104.0);
    (0..12).for_each(|_| rig.step());
    assert_eq!(rig.on(0, || (replica.borrow().x, replica.borrow().steps.clone())), (2.0, vec![5, -1]));

    let other = rig.on(1, || named::<Runner>("Runner"));
    assert!(matches!(rig.players[1].client.predict(other, "run", (1,)), Err(Error::Refused(_))));
}

#[uobject::test]
fn a_correction_leaves_the_clients_own_state_alone() -> uobject::Result<()> {
    let (mut rig, _, replica) = start(Conditions::default().delay(4 * TICK));
    let camera = rig.on(0, || spawn::<Crate>("Camera"));
    rig.on(0, || Scheduler::schedule(camera, "pan", Timer::every(0.25), |camera, _| camera.borrow_mut().weight += 1))?;
    for _ in 0..41 {
        rig.players[0].client.predict(replica, "run", (1,))?;
        rig.on(0, || Director::step(0.125))?;
        rig.run(1);
    }
    assert_eq!(rig.on(0, || (camera.borrow().weight, Director::frame_count(), replica.borrow().x)), (20, 41, 41.0));
    Ok(())
}

#[uobject::test]
fn interpolation_is_smooth_between_rare_updates() {
    let (mut rig, runner, own) = start(Conditions::default());
    let replica = rig.on(1, || named::<Runner>("Runner"));
    let mut shown = Vec::new();
    for tick in 0..60 {
        if tick % 4 == 0 && tick < 40 {
            runner.borrow_mut().x += 4.0;
        }
        rig.run(1);
        shown.push(rig.players[1].client.interpolated::<f32>(replica, "x").unwrap());
        assert_eq!(rig.players[0].client.interpolated::<f32>(own, "x").unwrap(), runner.get::<f32>("x").unwrap());
    }
    assert!(shown[..40].windows(2).all(|pair| (0.75..=1.05).contains(&(pair[1] - pair[0]))), "{shown:?}");
    assert_eq!((shown[0], shown[59]), (0.0, 40.0));
    assert!(matches!(rig.players[1].client.interpolated::<Vec<i8>>(replica, "steps"), Err(Error::Misuse(_))));
}

/// Its `Drop` panics once in the process, if it has an unlucky number.
#[ustruct]
#[derive(Clone, Debug, PartialEq)]
struct Card {
    number: u8,
}

static IS_CURSED: AtomicBool = AtomicBool::new(false);

impl Drop for Card {
    fn drop(&mut self) {
        assert!(self.number != 13 || !IS_CURSED.swap(false, Relaxed), "bad luck");
    }
}

#[uclass]
struct Gambler {
    #[uproperty(replicated)]
    hand: Vec<Card>,
}

#[ufunctions]
impl Gambler {
    #[ufunction(remote(server))]
    fn draw(&mut self) {
        self.hand.push(Card { number: 13 });
    }
}

#[uobject::test]
fn a_panic_while_a_prediction_is_taken_back_costs_no_update() {
    set_owner(spawn::<Gambler>("Gambler"), ClientId(0)).unwrap();
    let mut rig = Rig::of(1);
    let replica = rig.on(0, || named::<Gambler>("Gambler"));
    rig.players[0].client.predict(replica, "draw", ()).unwrap();
    let hero = spawn::<Actor>("Hero");
    IS_CURSED.store(true, Relaxed);
    rig.step();
    let [error] = &rig.players[0].failures[..] else { panic!("{:?}", rig.players[0].failures) };
    assert_eq!(error.to_string(), "taking back a prediction panicked: bad luck");

    hero.borrow_mut().health = 5;
    rig.run(5);
    assert_eq!(rig.on(0, || (named::<Actor>("Hero").borrow().health, replica.borrow().hand.len())), (5, 1));
}
