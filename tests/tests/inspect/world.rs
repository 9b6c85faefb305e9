//! The classes and objects that these tests look at.

use std::collections::HashMap;

use uobject::inspect::Snapshot;
use uobject::prelude::*;

/// Markup, a comment opener, Graphviz escapes, terminal escapes, and a character that reverses text.
pub const HOSTILE: &str = "</script><!--<img src=x onerror=alert(1)> &lt; \\N \" \u{1b}[2J\u{9b}\u{202e}\n";

#[ustruct]
#[derive(Clone)]
pub struct Stats {
    pub speed: f32,
    pub strength: u8,
}

#[uenum]
#[derive(Clone)]
pub enum Mood {
    #[default]
    Calm,
    Cross,
}

#[uclass]
pub struct Mesh {
    pub size: u32,
}

#[uclass]
pub struct Enemy {
    #[uproperty(default = 100.0)]
    pub health: f32,
    pub title: String,
    pub stats: Stats,
    pub mood: Mood,
    pub target: Option<Obj<Enemy>>,
    pub rival: Weak<Enemy>,
    pub allies: HashMap<String, Obj<Enemy>>,
    #[uproperty(subobject)]
    pub mesh: Obj<Mesh>,
}

#[ufunctions]
impl Enemy {
    #[ufunction]
    fn heal(&mut self, amount: f32) -> f32 {
        self.health += amount;
        self.health
    }

    #[ufunction]
    fn stalk(&mut self, target: Obj<Enemy>, mood: Mood) {
        (self.target, self.mood) = (Some(target), mood);
    }

    #[ufunction]
    fn stumble(&mut self) -> uobject::Result<()> {
        self.health = 1.0;
        Err(uobject::Error::other("fell over"))
    }
}

#[uclass]
pub struct Link {
    pub next: Option<Obj<Link>>,
}

pub struct World {
    pub level: Obj<Package>,
    pub boss: Obj<Enemy>,
    pub minion: Obj<Enemy>,
    pub stray: Obj<Enemy>,
}

/// A rooted boss that holds a minion, and a stray to which the boss has only a weak reference.
pub fn world() -> World {
    let level = create_package("/Game/Level").unwrap();
    let [boss, minion, stray] = ["Boss", "Minion", "Stray"].map(|name| new_object::<Enemy>(level, name, None).unwrap());
    boss.add_to_root();
    boss.borrow_mut().target = Some(minion);
    boss.borrow_mut().rival = stray.downgrade();
    World { level, boss, minion, stray }
}

pub fn page() -> String {
    let mut bytes = Vec::new();
    Snapshot::take().unwrap().write_html(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

pub fn drives_a_terminal(text: &str) -> bool {
    text.contains(|c: char| (c.is_control() && c != '\n') || c == '\u{202e}')
}
