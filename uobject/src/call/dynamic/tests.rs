use std::panic::{AssertUnwindSafe, catch_unwind};

use super::*;
use crate::call::arguments::{Arguments, fit_to_parameters};
use crate::call::function::call_on;
use crate::call::receivers::Callee;
use crate::class::Declaration;
use crate::error::ErrorKind;
use crate::prelude::*;

#[uclass]
struct Monster {
    #[uproperty(default = 100)]
    health: u32,
    log: Vec<String>,
}

#[ufunctions]
impl Monster {
    fn take_damage(this: &mut This<Self>, damage: u32) -> u32 {
        let dealt = this.on_hit(damage, "sword");
        this.health -= dealt;
        this.health
    }

    #[uvirtual]
    #[ufunction]
    fn on_hit(this: &mut This<Self>, damage: u32, weapon: &str) -> u32 {
        this.log.push(format!("{weapon} {damage}"));
        damage
    }

    #[uvirtual]
    #[ufunction]
    fn title(_: &This<Self>) -> Result<String> {
        Ok("monster".to_owned())
    }

    #[ufunction]
    fn rest(&self) {}
}

type Outcome = Result<Box<dyn Value>>;

/// A subclass of `Monster` that has no Rust type, and overrides one function.
fn subclass(
    parent: fn() -> &'static Class,
    function: &str,
    run: impl Fn(Obj<Object>, Values) -> Outcome + Send + Sync + 'static,
) -> &'static Class {
    let mut class = Class::declare::<Monster>();
    class.declared = Declaration { name: "Scripted", parent: Some(parent), ..Declaration::EMPTY };
    class.dynamic_overrides = vec![parent().function(function).unwrap().override_with(run).unwrap()].leak();
    Box::leak(Box::new(class))
}

fn spawn(class: &'static Class) -> Obj<Monster> {
    ObjectBuilder::new().name("Imp").class(class).build().unwrap()
}

fn scripted(function: &str, run: impl Fn(Obj<Object>, Values) -> Outcome + Send + Sync + 'static) -> Obj<Monster> {
    spawn(subclass(Monster::static_class, function, run))
}

fn call_as(class: &'static Class, object: Obj<Object>, name: &str, arguments: impl Arguments) -> Outcome {
    call_on(Callee::of(object)?.as_class(class)?, name, |function| fit_to_parameters(function, arguments.into_values()))
}

/// Reads and writes its own object, and passes half the damage on to its parent.
fn halving() -> &'static Class {
    static CLASS: std::sync::OnceLock<&Class> = std::sync::OnceLock::new();
    CLASS.get_or_init(|| {
        subclass(Monster::static_class, "on_hit", |this, arguments| {
            this.set("health", this.get::<u32>("health")? + 1)?;
            let halved = (arguments[0].get::<u32>()? / 2, arguments[1].get::<String>()?);
            call_as(Monster::static_class(), this, "on_hit", halved)
        })
    })
}

#[crate::test]
fn an_override_reaches_its_own_object_and_its_parents_method() -> Result<()> {
    let imp = spawn(halving());
    assert_eq!(imp.take_damage(10), 96);
    assert_eq!(imp.borrow_mut().on_hit(8, "axe"), 4);
    assert_eq!(imp.call("on_hit", (6, "bow"))?.get::<u32>()?, 3);
    assert_eq!(imp.borrow().log, ["sword 5", "axe 4", "bow 3"]);
    assert_eq!(imp.title()?, "monster");
    ObjectArray::verify()
}

#[crate::test]
fn an_override_of_an_override_calls_that_as_its_parents() {
    let imp = spawn(subclass(halving, "on_hit", |this, arguments| {
        let dealt: u32 = call_as(halving(), this, "on_hit", arguments)?.get()?;
        Ok(Box::new(u64::from(dealt) + 1))
    }));
    assert_eq!(imp.take_damage(10), 95);
    assert_eq!(imp.call("on_hit", (2, "")).unwrap().ty(), crate::reflect::Type::of::<u32>());
}

#[crate::test]
fn an_override_may_destroy_its_object_under_its_caller() {
    let imp = scripted("on_hit", |this, _| this.destroy().map(|()| Box::new(30) as _));
    assert_eq!(imp.take_damage(1), 70);
    assert!(!imp.is_alive());
}

#[crate::test]
fn an_override_of_a_reading_method_reads_and_its_errors_reach_the_caller() {
    let imp = scripted("title", |this, _| match this.get::<u32>("health")? {
        100 => Ok(Box::new("fresh".to_owned())),
        1 => Ok(Box::new(vec![1])),
        _ => this.set("health", 0).map(|()| Box::new(String::new()) as _),
    });
    assert_eq!(imp.title().unwrap(), "fresh");
    for (health, kind) in [(1, ErrorKind::WrongType), (2, ErrorKind::Borrowed)] {
        imp.borrow_mut().health = health;
        let error = imp.title().unwrap_err();
        assert!(error.kind() == kind && error.message().contains("Imp") && error.message().contains("`title`"));
    }
}

#[crate::test]
fn an_override_of_a_reading_method_reads_also_under_a_mutable_borrow() -> Result<()> {
    let imp = scripted("title", |this, _| {
        assert!(this.reflect_mut().is_err());
        let inherited: String = call_as(Monster::static_class(), this, "title", ())?.get()?;
        Ok(Box::new(format!("{inherited} {}", this.get::<u32>("health")?)))
    });
    let mut guard = imp.borrow_mut();
    guard.health = 7;
    assert_eq!(guard.title()?, "monster 7");
    assert!(imp.try_borrow().is_err());
    drop(guard);
    assert!(imp.try_borrow_mut().is_ok());
    ObjectArray::verify()
}

#[crate::test]
fn a_failed_override_gives_a_typed_call_the_default_and_a_call_by_name_the_error() {
    let imp = scripted("on_hit", |_, _| Err(error!(Syntax, "line 3")));
    assert_eq!(imp.take_damage(10), 100);
    assert_eq!(imp.call("on_hit", (1, "")).unwrap_err().kind(), ErrorKind::Syntax);
}

#[crate::test]
fn a_panic_in_an_override_gives_the_borrow_back() {
    let imp = scripted("on_hit", |_, _| panic!("in a script"));
    let mut guard = imp.borrow_mut();
    assert!(catch_unwind(AssertUnwindSafe(|| guard.take_damage(1))).is_err());
    assert!(imp.try_borrow().is_err());
    drop(guard);
    assert_eq!(imp.borrow().health, 100);
}

#[crate::test]
fn only_a_virtual_method_is_overridden_and_only_an_ancestors_is_called() {
    let rest = Monster::static_class().function("rest").unwrap();
    assert!(rest.override_with(|_, _| Ok(Box::new(()))).is_err_and(|error| error.kind() == ErrorKind::NotAllowed));
    let plain = spawn(Monster::static_class()).erase();
    assert_eq!(call_as(halving(), plain, "on_hit", (1, "")).unwrap_err().kind(), ErrorKind::WrongType);
}
