use std::panic::{AssertUnwindSafe, catch_unwind};

use uobject::Caller;
use uobject::frame::{Director, Node};

use crate::support::*;

fn scripted(function: &str, body: impl Fn(&mut Call<'_>) -> Result<()> + Send + 'static) -> Obj<Monster> {
    spawn(wolf().override_function(function, body).define().unwrap())
}

/// Reads and writes its own object, and passes half the damage on to its parent.
fn halving(call: &mut Call<'_>) -> Result<()> {
    call.this().set("health", call.this().get::<u32>("health")? + 1)?;
    call.call_parent_with((call.argument::<u32>(0)? / 2, call.argument::<String>(1)?))
}

#[uobject::test]
fn an_override_reaches_its_own_object_and_its_parents_method() -> Result<()> {
    let imp = scripted("on_hit", halving);
    assert_eq!(imp.take_damage(10), 96);
    assert_eq!(imp.borrow_mut().on_hit(8, "axe"), 4);
    assert_eq!(imp.call("on_hit", (6, "bow"))?.get::<u32>()?, 3);
    assert_eq!(imp.borrow().log, ["sword 5", "axe 4", "bow 3"]);
    assert_eq!(imp.title()?, "monster");
    ObjectArray::verify()
}

#[uobject::test]
fn an_override_of_an_override_calls_that_as_its_parents() -> Result<()> {
    let parent = wolf().override_function("on_hit", halving).define()?;
    let one_more = |call: &mut Call<'_>| {
        call.call_parent()?;
        let dealt: u64 = call.result().get()?;
        call.set_result(dealt + 1)
    };
    let imp = spawn(ClassBuilder::new("Dire", parent).override_function("on_hit", one_more).define()?);
    assert_eq!(imp.take_damage(10), 95);
    wolf().define()?;
    assert_eq!(imp.take_damage(10), 84);
    Ok(())
}

#[uobject::test]
fn an_override_may_destroy_its_object_under_its_caller() {
    let imp = scripted("on_hit", |call| call.this().destroy().and_then(|()| call.set_result(30)));
    assert_eq!(imp.take_damage(1), 70);
    assert!(!imp.is_alive());
}

#[uobject::test]
fn an_override_of_a_reading_method_reads_and_its_errors_reach_the_caller() {
    let imp = scripted("title", |call| match call.this().get::<u32>("health")? {
        100 => call.set_result("fresh"),
        1 => call.set_result(vec![1]),
        _ => call.this().set("health", 0),
    });
    assert_eq!(imp.title().unwrap(), "fresh");
    for (health, kind) in [(1, ErrorKind::WrongType), (2, ErrorKind::Borrowed)] {
        imp.borrow_mut().health = health;
        let error = imp.title().unwrap_err();
        assert!(error.kind() == kind && error.message().contains("Wolf_") && error.message().contains("`title`"));
    }
}

#[uobject::test]
fn an_override_of_a_reading_method_reads_also_under_a_mutable_borrow() -> Result<()> {
    let imp = scripted("title", |call| {
        assert!(call.this().reflect_mut().is_err());
        call.call_parent()?;
        let title = format!("{} {}", call.result().get::<String>()?, call.this().get::<u32>("health")?);
        call.set_result(title)
    });
    let mut guard = imp.borrow_mut();
    guard.health = 7;
    assert_eq!(guard.title()?, "monster 7");
    assert!(imp.try_borrow().is_err());
    drop(guard);
    assert!(imp.try_borrow_mut().is_ok());
    ObjectArray::verify()
}

#[uobject::test]
fn a_failed_override_gives_a_typed_call_the_default_and_a_call_by_name_the_error() {
    let imp = scripted("on_hit", |call| call.set_result(5).and_then(|()| call.argument::<u32>(9).map(drop)));
    assert_eq!(imp.take_damage(10), 100);
    assert_eq!(imp.call("on_hit", (1, "")).unwrap_err().kind(), ErrorKind::OutOfRange);
}

#[uobject::test]
fn a_panic_in_an_override_gives_the_borrow_back() {
    let imp = scripted("on_hit", |_| panic!("in a script"));
    let mut guard = imp.borrow_mut();
    assert!(catch_unwind(AssertUnwindSafe(|| guard.take_damage(1))).is_err());
    assert!(imp.try_borrow().is_err());
    drop(guard);
    wolf().define().unwrap();
    assert_eq!(imp.take_damage(1), 99);
}

fn doubler<T: uobject::reflect::Reflect>() -> ClassBuilder {
    let signature = NewFunction::new("double").parameter("number", Type::of::<T>()).result(Type::of::<i64>());
    wolf().function(signature, |call| call.set_result(2 * call.argument::<i64>(0)?))
}

/// Passes one number for each parameter that takes it.
struct Numbers(i128, Option<i64>);

impl Caller for Numbers {
    fn argument(&mut self, position: usize, value: &mut dyn Value) -> Result<()> {
        value.set_scalar(if position == 0 { Scalar::Int(self.0) } else { Scalar::Text("club") })
    }

    fn result(&mut self, value: &mut dyn Value) -> Result<()> {
        value.get().map(|result| self.1 = Some(result))
    }
}

#[uobject::test]
fn a_new_function_is_listed_called_by_name_and_overridden() -> Result<()> {
    let parent = doubler::<i32>().define()?;
    let negated = |call: &mut Call<'_>| call.call_parent_with((-call.argument::<i32>(0)?,));
    let dire = spawn(ClassBuilder::new("Dire", parent).override_function("Double", negated).define()?);
    let double = dire.class().function("double").unwrap();
    assert_eq!(format!("{double:?}"), "Wolf::double(number: i32) -> i64");
    assert_eq!(Vec::from_iter(dire.class().functions().map(|it| it.name())), ["double", "on_hit", "rest", "title"]);
    assert_eq!((spawn(parent).call_text("double 4")?, dire.call_text("double 4")?), ("8".into(), "-8".into()));

    let mut numbers = Numbers(3, None);
    double.call_as(parent, dire.erase(), &mut numbers)?;
    assert_eq!(numbers.1, Some(6));
    let plain = spawn(Monster::static_class()).erase();
    assert_eq!(double.call_with(plain, &mut numbers).unwrap_err().kind(), ErrorKind::WrongType);
    Ok(())
}

#[uobject::test]
fn a_function_that_was_looked_up_earlier_works_while_its_types_stay() -> Result<()> {
    let grey = spawn(doubler::<i32>().define()?).erase();
    let (double, mut numbers) = (grey.class().function("double").unwrap(), Numbers(3, None));
    doubler::<i32>().function(NewFunction::new("howl"), |call| call.call_parent()).define()?;
    double.call_with(grey, &mut numbers)?;
    assert_eq!(numbers.1, Some(6));
    assert!(grey.call("howl", ()).unwrap_err().to_string().contains("overrides nothing"));
    doubler::<u8>().define()?;
    assert_eq!(double.call_with(grey, &mut numbers).unwrap_err().kind(), ErrorKind::NotFound);
    Ok(())
}

#[uobject::test]
fn a_caller_reaches_compiled_functions_and_its_faults_name_the_argument() -> Result<()> {
    let (imp, base) = (scripted("on_hit", halving).erase(), Monster::static_class());
    let (on_hit, mut numbers) = (base.function("on_hit").unwrap(), Numbers(8, None));
    on_hit.call_with(imp, &mut numbers)?;
    assert_eq!(numbers.1, Some(4));
    on_hit.call_as(base, imp, &mut numbers)?;
    assert_eq!(numbers.1, Some(8));
    let error = on_hit.call_as(base, imp, &mut Numbers(-1, None)).unwrap_err();
    assert!(error.kind() == ErrorKind::OutOfRange && error.to_string().contains("argument `damage`"));
    assert_eq!(
        on_hit.call_as(imp.class(), spawn(base).erase(), &mut numbers).unwrap_err().kind(),
        ErrorKind::WrongType
    );
    Ok(())
}

#[uobject::test]
fn a_delegate_that_is_added_calls_a_function_that_is_added() -> Result<()> {
    let class = |extra: &str| {
        let hear = NewFunction::new("hear").parameter("volume", Type::of::<i32>());
        (wolf().property(NewProperty::new(extra, 0)).property(NewProperty::new("howled", Delegate::<i32>::default())))
            .function(hear, |call| call.this().set_value("health", call.arguments()[0]))
            .define()
    };
    let [sender, listener] = [spawn(class("a")?), spawn(class("a")?)];
    let howled = |act: &dyn Fn(&mut Delegate<i32>)| {
        act(sender.reflect_mut().unwrap().field_mut("howled").unwrap().downcast_mut().unwrap())
    };
    howled(&|delegate| delegate.bind(listener, "hear").unwrap());
    class("b")?;
    howled(&|delegate| delegate.broadcast(7));
    assert_eq!(listener.borrow().health, 7);
    Ok(())
}

#[uobject::test]
fn the_frame_loop_reaches_an_override_also_one_that_comes_later() -> Result<()> {
    let sprite = || ClassBuilder::new("Sprite", Node::static_class()).property(NewProperty::new("age", 0.0_f32));
    let entering = sprite().override_function("enter_tree", |call| call.this().set("age", 10.0));
    let node: Obj<Node> = ObjectBuilder::new().class(entering.define()?).build()?;
    Director::run_scene(node)?;
    Director::step(0.25)?;
    let age = |call: &mut Call<'_>| call.this().set("age", call.this().get::<f32>("age")? + call.argument::<f32>(0)?);
    sprite().override_function("update_frame", age).define()?;
    Director::step(0.25)?;
    sprite().define()?;
    Director::step(0.25)?;
    assert_eq!(node.get::<f32>("age")?, 10.25);
    Ok(())
}
