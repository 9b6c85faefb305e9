//! A server on tokio: 100 matches with a realm each, whose tasks move freely between the worker threads.
//!
//! A match has one task for each player, one that steps its frames, and a referee who waits for the winner.

use uobject::frame::{Director, Scheduler};
use uobject::prelude::*;
use uobject::{Error, ErrorKind, Result};

const MATCHES: usize = 100;
const GOALS_TO_WIN: usize = 3;
const PLAYERS: [&str; 2] = ["Ann", "Bob"];

#[uclass]
struct Pitch {
    scorers: Vec<String>,
    on_win: Delegate<String>,
}

impl Pitch {
    fn score(&mut self, player: &str) {
        self.scorers.push(player.into());
        if self.scorers.iter().filter(|&scorer| scorer == player).count() == GOALS_TO_WIN {
            self.on_win.broadcast(player.into());
        }
    }
}

#[uclass]
struct Ball {
    kicker: String,
}

/// Shoots until the match is over.
async fn play(pitch: Obj<Pitch>, player: &str, seconds_to_goal: f32) -> Result<()> {
    loop {
        // Frames pass during the `.await`, so the ball needs a count to outlive their collections.
        let ball = new_object::<Ball>(None, Name::NONE, None)?.retain();
        ball.borrow_mut().kicker = player.into();
        Scheduler::sleep(&ball, seconds_to_goal).await?;
        pitch.borrow_mut().score(&ball.borrow().kicker);
    }
}

/// A real server waits for a `tokio::time::interval` between frames. This one only lets the other tasks have a turn.
async fn step_frames() -> Result<()> {
    while Director::step(0.25)? {
        tokio::task::yield_now().await;
    }
    Ok(())
}

/// Plays one match, in which only the favourite's shots are fast enough to land. Gives the winner and the scorers.
async fn host(favourite: &'static str) -> Result<(String, Vec<String>)> {
    let realm = Realm::new();
    let mut tasks = Vec::new();
    let referee = realm.run(async {
        uobject::gc::set_gc_pacing(|pacing| pacing.max_idle_calls = 4);
        let pitch = new_object::<Pitch>(None, "Pitch", None)?;
        pitch.add_to_root();
        let win = pitch.next_broadcast(|pitch| &mut pitch.on_win);
        for player in PLAYERS {
            let seconds_to_goal = if player == favourite { 1.0 } else { f32::INFINITY };
            tasks.push(tokio::spawn(realm.run(play(pitch, player, seconds_to_goal))));
        }
        tasks.push(tokio::spawn(realm.run(step_frames())));
        let winner = win.await?;
        Ok((winner, pitch.borrow().scorers[..GOALS_TO_WIN].to_vec()))
    });
    let result = referee.await?;

    // Ending the realm ends its tasks.
    drop(realm);
    for task in tasks {
        let end = task.await.map_err(Error::other)?;
        assert_eq!(end.map_err(|error| error.kind()), Err(ErrorKind::Dead));
    }
    Ok(result)
}

pub fn main() -> Result<()> {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(4).build()?;
    let favourites = || PLAYERS.into_iter().cycle().take(MATCHES);
    let matches: Vec<_> = favourites().map(|favourite| runtime.spawn(host(favourite))).collect();
    for (game, favourite) in matches.into_iter().zip(favourites()) {
        let (winner, scorers) = runtime.block_on(game).map_err(Error::other)??;
        assert_eq!((winner.as_str(), scorers), (favourite, vec![favourite.to_owned(); GOALS_TO_WIN]));
    }
    println!("{MATCHES} matches were played, and the favourite won each");
    Ok(())
}
