//! Virtual methods: which body a call reaches, by every way of calling.

use uobject::package::unload_package;
use uobject::prelude::*;
use uobject::{ErrorKind, Result};
use uobject_tests::{Creature, CreatureMethods, CreatureMethodsMut, Speak};

use crate::support::*;

#[uclass]
struct Fighter {
    #[uproperty(default = 100)]
    health: u32,
    wounds: Vec<String>,
    on_hurt: Delegate<(u32, String)>,
}

#[ufunctions]
impl Fighter {
    #[ufunction]
    fn take_damage(this: &mut This<Self>, damage: u32) -> u32 {
        let dealt = damage.saturating_sub(this.armour());
        this.on_hit(dealt, "cut");
        this.health
    }

    #[uvirtual]
    #[ufunction(alias = "hit")]
    fn on_hit(this: &mut This<Self>, damage: u32, wound: &str) {
        this.health -= damage;
        let wound = format!("{} {wound}", this.kind());
        this.wounds.push(wound);
    }

    #[uvirtual]
    #[ufunction]
    fn armour(_: &This<Self>) -> u32 {
        0
    }

    #[uvirtual]
    fn kind(_: &This<Self>) -> &'static str {
        "fighter"
    }

    /// Not a `#[ufunction]`, so its types need not be reflected.
    #[uvirtual]
    fn report(this: &This<Self>, (lines, indent): (&mut Vec<String>, usize), rival: Option<Obj<Self>>) {
        lines.push(format!("{:indent$}{} against {}", "", this.kind(), rival.map_or("none", |rival| rival.kind())));
    }

    fn count_wounds<T: Default + From<u8>>(this: &This<Self>, wanted: impl Fn(&str) -> bool) -> T {
        u8::try_from(this.wounds.iter().filter(|wound| wanted(wound)).count()).map(T::from).unwrap_or_default()
    }

    #[cfg(any())]
    #[uvirtual]
    fn absent(_: &This<Self>, _: NoSuchType) {}
}

#[uclass]
struct Lancer {
    #[base]
    fighter: Fighter,
    dents: u32,
}

#[ufunctions]
impl Lancer {
    #[uoverride]
    fn on_hit(this: &mut This<Self>, damage: u32, wound: &str) {
        this.dents += 1;
        this.base_mut().on_hit(damage, wound);
    }

    #[uoverride]
    fn armour(this: &This<Self>) -> u32 {
        this.base().armour() + 3
    }

    #[uvirtual]
    fn salute(_: &This<Self>) -> String {
        "Sir".to_owned()
    }
}

/// Overrides nothing.
#[uclass]
struct Veteran(#[base] Lancer);

#[uclass]
struct Templar(#[base] Veteran);

#[ufunctions]
impl Templar {
    #[uoverride]
    fn armour(this: &This<Self>) -> u32 {
        this.base().armour() * 2
    }

    #[uoverride]
    fn kind(_: &This<Self>) -> &'static str {
        "templar"
    }

    #[uoverride]
    fn salute(this: &This<Self>) -> String {
        this.base().salute() + " of the light"
    }

    #[uoverride]
    fn report(this: &This<Self>, (lines, indent): (&mut Vec<String>, usize), rival: Option<Obj<Fighter>>) {
        this.base().report((lines, indent + 1), rival);
    }
}

#[ufunctions(trait = Prayers)]
impl Templar {
    fn pray(this: &mut This<Self>) {
        this.health += this.armour();
    }
}

fn templar() -> Obj<Fighter> {
    make::<Templar>(None, "Templar").upcast()
}

#[uobject::test]
fn a_base_classs_method_reaches_the_most_derived_overrides() {
    let (lancer, veteran) = (make::<Lancer>(None, "Lancer"), make::<Veteran>(None, "Veteran"));
    let all = [make::<Fighter>(None, "Fighter"), lancer.upcast(), veteran.upcast(), templar()];
    assert_eq!(all.map(|fighter| fighter.take_damage(10)), [90, 93, 93, 96]);
    assert_eq!(all.map(|fighter| fighter.get::<u32>("dents").ok()), [None, Some(1), Some(1), Some(1)]);
    // The parent's body, called by an override, makes virtual calls of its own.
    assert_eq!(all[3].borrow().wounds, ["templar cut"]);
}

#[uobject::test]
fn handles_counts_and_guards_all_dispatch() -> Result<()> {
    let templar = templar();
    let exact = templar.try_cast::<Templar>()?;
    assert_eq!([templar.armour(), exact.armour(), templar.retain().armour(), templar.borrow().armour()], [6; 4]);
    assert_eq!(exact.upcast::<Lancer>().salute(), "Sir of the light");

    let mut guard = templar.borrow_mut();
    guard.on_hit(guard.armour(), "burn");
    for wound in &guard.wounds {
        assert!(wound.starts_with(guard.kind()));
    }
    drop(guard);
    exact.retain().pray();
    assert_eq!((templar.borrow().health, templar.count_wounds(|wound| wound.ends_with("burn"))), (100, 1_u64));

    let mut lines = Vec::new();
    templar.report((&mut lines, 1), Some(templar));
    assert_eq!(lines, ["  templar against templar"]);
    Ok(())
}

#[uobject::test]
fn calls_by_name_and_delegates_dispatch_the_same_way() -> Result<()> {
    let templar = templar();
    assert_eq!(templar.call("TakeDamage", (10,))?.get::<u32>()?, 96);
    assert_eq!(templar.call_text("armour")?, "6");
    templar.call_text("hit 1 bruise")?;
    templar.borrow_mut().on_hurt.bind(templar, "on_hit")?;
    templar.borrow().on_hurt.broadcast((5, "sting".to_owned()));
    assert_eq!((templar.borrow().health, templar.get::<u32>("dents")?), (90, 3));

    let listed: Vec<_> = templar.class().functions().map(|it| (it.to_string(), it.is_virtual())).collect();
    let expected = [
        ("armour() -> u32", true),
        ("on_hit(damage: u32, wound: String)", true),
        ("take_damage(damage: u32) -> u32", false),
    ];
    assert_eq!(listed, expected.map(|(text, is_virtual)| (text.to_owned(), is_virtual)));
    Ok(())
}

#[uobject::test]
fn a_call_borrows_as_its_receiver_says() {
    let templar = templar();
    let (guard, line) = (templar.borrow(), line!());
    assert_eq!(templar.armour(), 6);
    let error = templar.call("on_hit", (1, "")).unwrap_err();
    assert!(error.kind() == ErrorKind::Borrowed && error.message().contains(&format!("virtuals.rs:{line}:")));
    assert!(std::panic::catch_unwind(|| templar.on_hit(1, "")).is_err());
    drop(guard);

    templar.on_hit(1, "");
    let call_site = format!("virtuals.rs:{}:", line!() + 2);
    let blames_the_call = |_: &str| templar.try_borrow_mut().unwrap_err().message().contains(&call_site);
    assert_eq!(templar.count_wounds::<u8>(blames_the_call), 1);
}

#[uclass]
struct Hog(#[base] Creature);

#[ufunctions]
impl Hog {
    #[uoverride]
    fn appetite(this: &This<Self>) -> u32 {
        this.base().appetite() * 10
    }

    #[uoverride]
    fn eat(this: &mut This<Self>, grams: u32) -> u32 {
        this.base_mut().eat(grams) + 1
    }
}

#[uobject::test]
fn a_base_class_of_another_crate_reaches_an_override() -> Result<()> {
    let hog = make::<Hog>(None, "Hog");
    assert_eq!((hog.feed(1000), hog.borrow().speak()), (401, "burp".to_owned()));
    assert_eq!(hog.call_text("eat 5")?, "6");
    Ok(())
}

mod library {
    use super::*;

    #[uclass]
    pub struct Safe {}

    #[ufunctions]
    impl Safe {
        #[uvirtual]
        fn code(_: &This<Self>) -> u32 {
            1
        }
    }

    pub fn code_of(safe: Obj<Safe>) -> u32 {
        safe.code()
    }
}

#[uclass]
struct Vault(#[base] library::Safe);

#[ufunctions]
impl Vault {
    #[uvirtual]
    fn code(_: &This<Self>) -> u32 {
        2
    }
}

#[uobject::test]
fn a_private_virtual_method_leaves_its_name_free() {
    let vault = make::<Vault>(None, "Vault");
    assert_eq!((library::code_of(vault.upcast()), vault.code()), (1, 2));
}

#[uobject::test]
fn what_an_override_writes_is_undone_saved_and_passed_on_by_a_prefab() -> Result<()> {
    let (level, folder) = (create_package("/Game/Level")?, tempfile::tempdir()?);
    let prefab = ObjectBuilder::<Templar>::new().outer(level).name("Prefab").flags(ObjectFlags::ARCHETYPE).build()?;
    let mut history = History::new();
    history.transact("Hit", || Ok(prefab.take_damage(10)))?;
    history.undo()?;
    assert_eq!((prefab.borrow().dents, prefab.borrow().wounds.len()), (0, 0));
    history.redo()?;
    new_object(level, "Copy", Some(prefab))?;

    let file = folder.path().join("level.upkg");
    save_package(level, &file)?;
    drop(history);
    unload_package(level)?;
    let loaded = load_package(&file)?;
    assert!(loaded.warnings().is_empty(), "{:?}", loaded.warnings());
    let copy = find_by_path::<Fighter>("/Game/Level.Copy").unwrap();
    copy.add_to_root();
    collect_garbage()?;
    assert_eq!((copy.take_damage(10), copy.borrow().wounds.len()), (92, 2));
    Ok(())
}
