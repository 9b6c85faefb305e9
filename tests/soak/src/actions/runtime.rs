//! Classes that are defined, and defined again in another shape, while their objects are in use.

use uobject::prelude::*;
use uobject::reflect::{FieldFlags, MetaValue, Type};
use uobject::runtime::{ClassBuilder, NewFunction, NewProperty};
use uobject::{Result, find_class};

use super::objects::build;
use super::picks::*;
use super::{Action, Done, succeed};
use crate::chaos::{calmly, choose, number, one_in, watched, with_calm_values};
use crate::classes::*;
use crate::worker::is_at_rest;

pub const ACTIONS: &[Action] = &[
    ("define a class", 4, redefine),
    ("create from a run-time class", 6, create),
    ("write an added property", 4, write),
    ("call an override", 2, strike),
    ("call an added function", 1, || expect(of_runtime_class()?.call("howl", ())).map(drop)),
];

pub const CHECK: &str = "a redefinition kept the objects' values";

/// A parent comes before its subclass.
const PATHS: [&str; 3] = ["/Script/Soak.Beast", "/Script/Soak.Cub", "/Script/Soak.Ghost"];

/// Each bit of a recipe chooses something in a definition. There is one for each class that the realm has.
pub type Recipes = [Option<u8>; PATHS.len()];

pub fn recipes() -> Recipes {
    PATHS.map(|path| match find_class(path)?.meta().get("recipe") {
        Some(MetaValue::Number(recipe)) => Some(recipe as u8),
        other => panic!("the recipe of {path} is {other:?}"),
    })
}

/// Gives the current realm the classes of another. Says whether any was different.
pub fn adopt(wanted: Recipes) -> Result<bool> {
    let present = recipes();
    for class in (0..PATHS.len()).filter(|&class| wanted[class] != present[class]) {
        wanted[class]
            .and_then(|recipe| describe(class, recipe))
            .map(|it| with_calm_values(|| it.define()))
            .transpose()?;
    }
    Ok(wanted != present)
}

fn describe(class: usize, recipe: u8) -> Option<ClassBuilder> {
    let has = |bit: u8| recipe >> bit & 1 == 1;
    let parent = [Some(Item::static_class()), find_class(PATHS[0]), Some(Sprite::static_class())][class]?;
    // The name says whose it is, since a subclass cannot repeat a property of its parent.
    let own = |name: &str| format!("{name}{class}");
    let armor = if has(0) { NewProperty::new(&own("armor"), 2_u32) } else { NewProperty::new(&own("armor"), 3_i64) };
    let pack = Type::list_of(Type::reference_to("/Script/Soak.Simple").unwrap()).unwrap();
    let optional = [
        has(1).then(|| NewProperty::new(&own("loot"), vec![Token::default()])),
        has(2).then(|| NewProperty::of_type(&own("pack"), pack).flags(FieldFlags::INSTANCED)),
        has(3).then(|| NewProperty::of_type(&own("prey"), Type::of::<Option<Strong<Object>>>())),
    ];
    let builder = ClassBuilder::new(PATHS[class], parent).meta("recipe", f64::from(recipe));
    let builder = optional.into_iter().flatten().fold(builder, ClassBuilder::property);
    let builder = builder.property(armor.flags(FieldFlags::REPLICATED)).default("token", token(u32::from(has(4))));
    let (howl, act) = (callback(), callback());
    let builder = match class {
        1 => builder,
        _ => builder.function(NewFunction::new("howl"), move |_| pass(|| howl(&()))),
    };
    let body = move |call: &mut uobject::runtime::Call<'_>| pass(|| act(&())).and_then(|()| call.call_parent());
    Some(match has(5) {
        true => builder.override_function(if class == 2 { "update_frame" } else { "strike" }, body),
        false => builder,
    })
}

fn token(value: u32) -> Token {
    Token { value, ..Token::default() }
}

fn redefine() -> Done {
    let (class, recipe) = (number(..PATHS.len()), number(..64) as u8);
    let (builder, armor) = (describe(class, recipe)?, format!("armor{class}"));
    // No definition has a default above 3, and each of these values converts to either type.
    let overrides = || {
        let all = find_class(PATHS[class]).into_iter().flat_map(|class| class.objects());
        let all = all.filter(|it| it.is_overridden(&armor).is_ok_and(|is_overridden| is_overridden));
        Vec::from_iter(all.filter_map(|it| Some((it, it.get::<u32>(&armor).ok().filter(|&armor| armor > 3)?))))
    };
    let (outcome, is_undisturbed) = locked(|| {
        watched(|| {
            let mut before = calmly(overrides);
            // A property that goes may have its last count, and another thread needs no lock to drop that.
            before.retain(|&(object, _)| std::iter::successors(Some(object), Obj::outer).all(|it| it.ref_count() == 0));
            expect(with_calm_values(|| builder.define())).map(|_| (before, calmly(overrides), recipes()[class]))
        })
    });
    let (before, after, defined) = outcome?;
    if is_undisturbed && is_at_rest() {
        assert_eq!(defined, Some(recipe));
        before.iter().for_each(|kept| assert!(after.contains(kept), "a redefinition has lost {kept:?}"));
        (!before.is_empty()).then(|| succeed(CHECK));
    }
    Some(())
}

fn create() -> Done {
    let class = choose(&Vec::from_iter(PATHS.into_iter().filter_map(find_class)))?;
    match one_in(2) {
        true => build(ObjectBuilder::new().class(class)),
        false => {
            let object = expect(ObjectBuilder::<Object>::new().class(class).build())?;
            object.try_add_to_root().ok()?;
            expect(object.edit(class.own_properties().last()?.name(), number(4..9)))
        }
    }
}

fn of_runtime_class() -> Option<Obj<Object>> {
    let object = choose(&Vec::from_iter(objects::<Object>().filter(|it| it.try_class().is_ok_and(Class::is_runtime))));
    object.inspect(|object| crate::trace::note(format_args!("on {object:?}")))
}

fn write() -> Done {
    let object = of_runtime_class()?;
    let name = choose(&Vec::from_iter(object.try_class().ok()?.own_properties().iter().map(|it| it.name())))?;
    expect(match &name[..4] {
        "loot" => object.set(name, vec![token(4), token(5)]),
        "pack" => object.edit(name, vec![new_object::<Simple>(object, super::picks::name(), None).ok()?]),
        "prey" => object.set(name, any::<Object>()?),
        _ => object.edit(name, number(4..9)),
    })
}

/// By name, or as Rust calls it.
fn strike() -> Done {
    let object = of_runtime_class()?.cast::<Simple>()?;
    match is_at_rest() {
        true => expect(object.try_borrow_mut()).map(|mut guard| guard.strike(6)),
        false => expect(object.call("strike", (6,))).map(drop),
    }
}
