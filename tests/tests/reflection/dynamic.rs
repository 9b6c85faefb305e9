//! Walking, editing and comparing values whose types the caller does not know.

use std::collections::{BTreeSet, HashMap};

use uobject::ErrorKind::*;
use uobject::prelude::*;
use uobject::reflect::{Kind, MetaValue, Scalar, Type, Value};

use crate::fixtures::*;
use crate::support::{assert_fails, text_of};

fn sum_of_numbers(value: &dyn Value) -> f64 {
    match value.kind() {
        Kind::Int(_) | Kind::UInt(_) | Kind::F32 | Kind::F64 => value.get().unwrap(),
        Kind::Map(..) => value.entries().map(|(_, value)| sum_of_numbers(value)).sum(),
        _ => value.children().map(sum_of_numbers).sum(),
    }
}

#[uobject::test]
fn any_object_is_walked_by_kind() -> uobject::Result<()> {
    let dragon = spawn::<Dragon>("Smaug");
    dragon.set_text("", "(hoard=1000,shape=Size(20,30),stock=((a,(4,0.5))))")?;
    assert_eq!(sum_of_numbers(&*dragon.upcast::<Object>().reflect()?), 100.0 + 3.0 + 1000.0 + 50.0 + 4.5);
    Ok(())
}

#[test]
fn containers_grow_and_shrink() -> uobject::Result<()> {
    let mut all = (vec![1u8, 3], HashMap::from([('a', 1u8)]), BTreeSet::from([5u8]));
    let value: &mut dyn Value = &mut all;
    let list = value.at_mut("0")?;
    list.insert(1, Box::new(2u8))?;
    assert_eq!(list.remove(0)?.scalar()?, Scalar::UInt(1));
    assert_fails(list.insert(9, Box::new(2u8)), OutOfRange, &["index 9"]);
    assert_fails(list.insert(0, Box::new(2i64)), WrongType, &["expected u8, found i64"]);
    value.at_mut("1")?.insert_entry(Box::new('b'), Box::new(2u8))?;
    value.at_mut("1")?.remove_entry(&'a');
    value.at_mut("1[b]")?.set(9)?;
    value.at_mut("[2]")?.insert_entry(Box::new(4u8), Box::new(()))?;
    assert_fails(value.at_mut("1[z]"), NotFound, &["no key `z`"]);
    assert_fails(value.at("1[zz]"), Syntax, &["column 3", "one character"]);
    assert_eq!(text_of(value), r#"((2,3),(("b", 9)),(4,5))"#);
    Ok(())
}

#[test]
fn a_variant_is_switched_and_then_edited() -> uobject::Result<()> {
    let mut shape = Shape::Size(1, 2);
    let value: &mut dyn Value = &mut shape;
    value.set_variant("Circle")?;
    value.at_mut("radius")?.set(4)?;
    assert_fails(value.set_variant("Circel"), NotFound, &["did you mean `Circle`?"]);
    assert_fails(value.set_text("Size(1,x)"), Syntax, &["column 8"]);
    assert_eq!(shape, Shape::Circle { radius: 4.0 });
    Ok(())
}

#[uobject::test]
fn a_diff_lists_paths_that_lead_to_the_differences() -> uobject::Result<()> {
    let (a, b) = (spawn::<Creature>("A"), spawn::<Creature>("B"));
    let diff = || a.reflect()?.diff(&*b.reflect()?);
    let common = "(health=NaN,spare=(),shape=Size(1,2),stock=((same,(1,1)),(changed,(1,1)),(gone,(1,1))))";
    a.set_text("", common)?;
    b.set_text("", common)?;
    assert_eq!(diff()?, [""; 0]);

    b.set_text("", "(stats=(resist[2]=-0,tags=(x)),mood=None,shape=Size(1,3),spare=(armour=0),target=/Game/Level.A)")?;
    b.set_text("stock", "((same,(1,1)),(changed,(2,1)),(added,(1,1)))")?;
    let in_both = ["stats.resist[2]", "stats.tags", "mood", "shape.1", "spare.armour", "stock[\"changed\"].0"];
    assert_eq!(diff()?, [&in_both[..], &["stock[\"gone\"]", "stock[\"added\"]", "target"]].concat());
    for path in in_both {
        assert_ne!(a.get_text(path)?, b.get_text(path)?);
    }
    assert_fails(a.reflect()?.diff(&*spawn::<Rock>("Rock").reflect()?), WrongType, &["Creature", "Rock"]);
    Ok(())
}

#[test]
fn docs_and_meta_are_there_at_run_time() {
    let stats = Type::of::<Stats>();
    assert_eq!(stats.meta().docs(), "What a creature can take.");
    let Kind::Struct([armour, ..]) = stats.kind() else { panic!("a struct is {:?}", stats.kind()) };
    assert_eq!(armour.meta().docs(), "Blows that it shrugs off.");
    let entries = [
        ("range", MetaValue::Range(0.0, 100.0)),
        ("category", MetaValue::Text("Defence")),
        ("read_only", MetaValue::Bool(true)),
        ("step", MetaValue::Number(0.5)),
    ];
    assert_eq!(armour.meta().iter().collect::<Vec<_>>(), entries);
    assert_eq!(armour.meta().get("ReadOnly"), Some(MetaValue::Bool(true)));
}
