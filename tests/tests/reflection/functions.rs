//! `#[ufunction]` methods: listing them, and calling them with values or text.

use uobject::ErrorKind::*;
use uobject::prelude::*;
use uobject::reflect::{MetaValue, Value};

use crate::fixtures::*;
use crate::support::assert_fails;

#[ufunctions]
impl Creature {
    /// Adds health.
    #[ufunction(alias = "mend", meta(category = "Cheats"))]
    pub fn heal(&mut self, amount: f32, limit: Option<f32>) -> f32 {
        self.health = (self.health + amount).min(limit.unwrap_or(f32::MAX));
        self.health
    }

    #[ufunction]
    fn describe(&self) -> &str {
        &self.title
    }

    #[ufunction(name = "say")]
    fn remember(&mut self, times: usize, words: &str) {
        self.title = words.repeat(times);
    }

    #[ufunction]
    fn hunt(this: Obj<Self>, prey: Obj<Self>) -> uobject::Result<()> {
        prey.try_borrow_mut()?.rival = this.downgrade();
        this.borrow_mut().target = Some(prey);
        Ok(())
    }

    #[cfg(not(test))]
    #[ufunction]
    fn absent(&self, _: NoSuchType) {}

    fn not_reflected(&self) -> f32 {
        self.health
    }
}

#[ufunctions]
impl Creature {
    #[ufunction]
    fn equip(&mut self, r#type: String, stats: &Stats, mut weights: Vec<u8>, _: bool) -> Result<u8, String> {
        self.stats = stats.clone();
        weights.pop().ok_or(format!("{type} weighs nothing"))
    }
}

#[ufunctions]
impl Dragon {
    #[ufunction]
    fn heal(&mut self, amount: f32) -> f32 {
        self.creature.heal(amount * 2.0, None)
    }

    #[ufunction]
    fn vanish(this: Obj<Self>) -> uobject::Result<u8> {
        this.destroy()?;
        this.get("hoard")
    }
}

#[test]
fn functions_are_listed_with_their_signatures() {
    let signatures: Vec<_> = Dragon::static_class().functions().map(|it| format!("{} {it}", it.class())).collect();
    let expected = [
        "Creature describe() -> String",
        "Creature equip(type: String, stats: Stats, weights: Vec<u8>, 3: bool) -> u8",
        "Dragon heal(amount: f32) -> f32",
        "Creature hunt(prey: Obj<Creature>)",
        "Creature say(times: usize, words: String)",
        "Dragon vanish() -> u8",
    ];
    assert_eq!(signatures, expected);
    assert_eq!(Rock::static_class().functions().count(), 0);
    let heal = Creature::static_class().function("Mend").unwrap();
    assert_eq!((heal.meta().docs(), heal.meta().get("category")), ("Adds health.", Some(MetaValue::Text("Cheats"))));
}

#[uobject::test]
fn arguments_convert_and_optional_ones_may_be_left_out() -> uobject::Result<()> {
    let (wolf, dragon) = (spawn::<Creature>("Wolf"), spawn::<Dragon>("Smaug"));
    assert_eq!(wolf.call("heal", (10,))?.get::<f32>()?, 110.0);
    assert_eq!(wolf.call("Heal", (10.0, 115))?.get::<f32>()?, 115.0);
    let boxed: Vec<Box<dyn Value>> = vec![Box::new(2u8), Box::new("ho".to_owned())];
    wolf.call("say", boxed)?;
    assert_eq!(wolf.call("describe", ())?.get::<String>()?, "hoho");
    wolf.call("hunt", (dragon,))?;
    assert_eq!((dragon.borrow().rival.upgrade(), wolf.borrow().not_reflected()), (Some(wolf), 115.0));
    Ok(())
}

#[uobject::test]
fn a_subclass_overrides_also_through_a_parents_handle_and_alias() -> uobject::Result<()> {
    let dragon = spawn::<Dragon>("Smaug").upcast::<Creature>();
    assert_eq!(dragon.call("heal", (10,))?.get::<f32>()?, 120.0);
    assert_eq!(dragon.upcast::<Object>().call_text("mend 10")?, "140.0");
    Ok(())
}

#[uobject::test]
fn commands_read_like_a_consoles() -> uobject::Result<()> {
    let wolf = spawn::<Creature>("Wolf");
    assert_eq!(wolf.call_text("  HEAL\t1.f   None\r\n")?, "101.0");
    assert_eq!(wolf.call_text("equip \"iron axe\" (armour = 9, tags=(\"a ) b\")) (1, 2) yes")?, "2");
    assert_eq!(wolf.borrow().stats.tags, ["a ) b"]);
    for (command, title) in [("say 1 so long, it's late :(", "so long, it's late :("), ("say 2 \" a\\n\"", " a\n a\n")]
    {
        assert_eq!(wolf.call_text(command)?, "");
        assert_eq!(wolf.call_text("describe")?, title);
    }
    wolf.call_text("hunt /Game/Level.Wolf")?;
    assert_eq!(wolf.borrow().target, Some(wolf));
    Ok(())
}

#[uobject::test]
fn a_bad_call_says_why_and_runs_nothing() {
    let wolf = spawn::<Creature>("Wolf");
    assert_fails(wolf.call("hael", (1,)), NotFound, &["/Game/Level.Wolf", "did you mean `heal`?"]);
    assert_fails(wolf.call("not_reflected", ()), NotFound, &["Creature has no function"]);
    assert_fails(wolf.call("heal", ()), WrongType, &["heal(amount: f32, limit: Option<f32>)", "`amount` is missing"]);
    assert_fails(wolf.call("heal", (1, 2, 3)), WrongType, &["expected 2, found 3"]);
    assert_fails(wolf.call("heal", (1, "x")), WrongType, &["argument `limit`", "expected f32"]);
    assert_fails(wolf.call("say", (-1, "x")), OutOfRange, &["argument `times`"]);
    assert_fails(wolf.call("hunt", (spawn::<Rock>("Rock"),)), WrongType, &["argument `prey`", "/Game/Level.Rock"]);
    assert_fails(wolf.call_text("heal 1 lots"), Syntax, &["argument `limit`", "column 8", "expected a number"]);
    assert_fails(wolf.call_text("heal 1 2 3"), Syntax, &["column 10", "no more arguments"]);
    assert_fails(wolf.call_text("equip axe (armour=1"), Syntax, &["argument `stats`", "expected `)`"]);
    assert_fails(wolf.call_text("say 1"), WrongType, &["`words` is missing"]);
    assert_fails(wolf.call_text(" "), NotFound, &["no function"]);
    assert_eq!(wolf.borrow().health, 100.0);
}

#[uobject::test]
fn a_functions_own_error_and_a_borrow_conflict_come_back() {
    let (wolf, dragon) = (spawn::<Creature>("Wolf"), spawn::<Dragon>("Smaug"));
    assert_fails(wolf.call_text("equip air () () no"), Other, &["/Game/Level.Wolf", "air weighs nothing"]);
    let reading = wolf.borrow();
    assert!(wolf.call("describe", ()).is_ok());
    assert_fails(wolf.call("heal", (1,)), Borrowed, &["/Game/Level.Wolf"]);
    assert_fails(dragon.call("hunt", (wolf,)), Borrowed, &["/Game/Level.Smaug", "/Game/Level.Wolf"]);
    drop(reading);
    assert_fails(dragon.call("vanish", ()), Dead, &["vanish"]);
    assert_eq!(dragon.call("describe", ()).unwrap_err().kind(), Dead);
}

#[uclass]
struct Twins {}

#[ufunctions]
impl Twins {
    #[ufunction]
    fn set_up(&self) {}
}

#[ufunctions]
impl Twins {
    #[ufunction]
    fn setup(&self) {}
}

#[uobject::test]
fn names_that_clash_across_blocks_are_not_settled_by_link_order() {
    assert_fails(spawn::<Twins>("Twins").call("setup", ()), Ambiguous, &["`set_up()` and `setup()`"]);
}

/// The expansion needs no name to be in scope, and minds none that is.
#[no_implicit_prelude]
#[allow(dead_code)]
mod without_prelude {
    struct Result;
    struct Box;

    #[::uobject::uclass]
    pub struct Bare {}

    #[::uobject::ufunctions]
    impl Bare {
        #[ufunction]
        fn pick(&self, object: u8, arguments: &[u8], this: u8) -> u8 {
            object + arguments[0] + this
        }
    }
}

#[uobject::test]
fn the_macro_is_hygienic() {
    assert_eq!(spawn::<without_prelude::Bare>("Bare").call_text("pick 1 (2) 4").unwrap(), "7");
}
