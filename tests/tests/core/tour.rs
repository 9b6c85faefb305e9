//! A first program: no set-up, no `unsafe`, and the global realm. No other test here uses that realm.

use uobject::prelude::*;

#[uclass]
pub struct Actor {
    #[uproperty(default = 100.0)]
    pub health: f32,
    #[uproperty(config)]
    pub speed: f32,
    pub target: Option<Obj<Actor>>,
}

#[uclass]
pub struct Enemy {
    #[base]
    pub actor: Actor,
    pub loot: Vec<String>,
}

#[test]
fn a_first_program_creates_copies_finds_and_lists() -> uobject::Result<()> {
    let arena = create_package("/Game/Arena")?;
    let chief = new_object::<Enemy>(arena, "Chief", None)?;
    assert_eq!(chief.borrow().health, 100.0);
    chief.borrow_mut().health = 500.0;

    let guard = new_object::<Enemy>(arena, Name::NONE, Some(chief))?;
    assert_eq!(guard.borrow().health, 500.0);
    assert_eq!(guard.path(), "/Game/Arena.Enemy_0");
    assert_eq!(find_object::<Actor>(arena, "chief"), Some(chief.upcast()));

    let mut listed = Vec::new();
    for actor in objects::<Actor>() {
        listed.push((actor.path(), actor.get_text("health")?.parse::<f32>().unwrap()));
    }
    assert_eq!(listed, [("/Game/Arena.Chief".to_owned(), 500.0), ("/Game/Arena.Enemy_0".to_owned(), 500.0)]);

    assert_eq!(&Realm::current(), Realm::global());
    let seen_elsewhere = std::thread::spawn(move || (guard.borrow().health, find_by_path("/Game/Arena.Chief")));
    assert_eq!(seen_elsewhere.join().unwrap(), (500.0, Some(chief)));
    Ok(())
}
