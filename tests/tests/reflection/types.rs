//! Every ordinary type is a property, and they nest freely.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::hash::{BuildHasherDefault, DefaultHasher};
use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;
use std::time::Duration;

use glam::{Affine3A, DMat2, IVec2, Mat4, Quat, Vec3, Vec3A};
use uobject::ErrorKind::*;
use uobject::prelude::*;
use uobject::reflect::{Reflect, Value};

use crate::fixtures::*;
use crate::support::{assert_fails, assert_survives, from_json, text_of};

#[ustruct]
#[derive(Clone)]
struct Span<T: Reflect> {
    low: T,
    high: T,
}

#[ustruct]
#[derive(Clone)]
struct Tree {
    children: Vec<Tree>,
}

#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
struct Licence {
    seats: u32,
    owner: String,
}

#[uclass]
struct Everything {
    letter: char,
    pair: (u8, (String, bool)),
    boxed: Box<i64>,
    queue: VecDeque<Mood>,
    by_name: HashMap<Name, Vec<Shape>, ahash::RandomState>,
    by_number: BTreeMap<i16, Option<Key>>,
    seen: HashSet<u8, BuildHasherDefault<DefaultHasher>>,
    ordered: BTreeSet<String>,
    cooldown: Duration,
    file: PathBuf,
    tree: Tree,
    span: Span<Span<f32>>,
    damage: Damage,
    owner: Option<Strong<Creature>>,
    watched: Vec<Weak<Creature>>,
    grudges: HashMap<Obj<Creature>, u8>,
    lair: Soft<Rock>,
    breed: SubclassOf<Creature>,
    position: Vec3,
    #[uproperty(serde, default = IpAddr::V4(Ipv4Addr::LOCALHOST))]
    host: IpAddr,
    #[uproperty(serde)]
    licence: Licence,
    r#type: u8,
    #[cfg(test)]
    present: u8,
    #[cfg(not(test))]
    absent: NoSuchType,
}

/// Each property, and a value other than its default as that prints.
const SAMPLES: &[(&str, &str)] = &[
    ("letter", "é"),
    ("pair", r#"(1,("a",True))"#),
    ("boxed", "-5"),
    ("queue", "(VeryAngry,Calm)"),
    ("by_name", r#"(("a", (Size(1,2),Group((Some("x"))))),("b", ()))"#),
    ("by_number", r#"((-1, None),(2, ("W")))"#),
    ("seen", "(1,2,10)"),
    ("ordered", r#"("","a")"#),
    ("cooldown", "0.000000001s"),
    ("file", r"saves\slot 1.sav"),
    ("tree", "(children=((children=),(children=((children=)))))"),
    ("span", "(low=(low=1.0,high=2.0),high=(low=3.0,high=inf))"),
    ("damage", "FIRE|ICE"),
    ("owner", "/Game/Level.Wolf"),
    ("watched", "(/Game/Level.Smaug,None)"),
    ("grudges", "((/Game/Level.Smaug, 2),(/Game/Level.Wolf, 1))"),
    ("lair", "/Game/NotLoaded.Cave"),
    ("breed", "/Script/reflection.Dragon"),
    ("position", "(x=1.0,y=2.0,z=3.0)"),
    ("host", "10.0.0.1"),
    ("licence", r#"{"owner":"a \"b\"","seats":3}"#),
    ("type", "1"),
    ("present", "2"),
];

fn filled() -> Obj<Everything> {
    spawn::<Creature>("Wolf");
    spawn::<Dragon>("Smaug");
    let all = spawn::<Everything>("All");
    SAMPLES.iter().for_each(|(path, text)| all.set_text(path, text).unwrap());
    all
}

#[uobject::test]
fn every_type_is_set_printed_and_compared() -> uobject::Result<()> {
    let all = filled();
    for (path, text) in SAMPLES {
        assert_eq!(all.get_text(path)?, *text);
    }
    let names: Vec<_> = SAMPLES.iter().map(|(name, _)| *name).collect();
    assert_eq!(Everything::static_class().properties().iter().map(|field| field.name()).collect::<Vec<_>>(), names);
    let mut differing = all.reflect()?.diff(&*default_object::<Everything>().reflect()?)?;
    differing.iter_mut().for_each(|path| path.truncate(path.find(['.', '[']).unwrap_or(path.len())));
    differing.dedup();
    assert_eq!(differing, names);

    let typed = all.borrow();
    assert_eq!((typed.letter, *typed.boxed, typed.r#type, typed.licence.seats), ('é', -5, 1, 3));
    assert_eq!((typed.host, typed.cooldown), (IpAddr::from([10, 0, 0, 1]), Duration::from_nanos(1)));
    assert_eq!(typed.breed.get(), Some(Dragon::static_class()));
    Ok(())
}

#[uobject::test]
fn every_type_is_copied_by_template_text_and_serde() -> uobject::Result<()> {
    let all = filled();
    let [by_text, by_json, by_ron, by_postcard] = ["Text", "Json", "Ron", "Postcard"].map(spawn::<Everything>);
    let by_template = new_object(None, "Copy", Some(all))?;
    let source = all.reflect()?;
    by_text.set_text("", &text_of(&*source))?;
    from_json(&mut *by_json.reflect_mut()?, &serde_json::to_string(&*source).unwrap())?;
    let ron = ron::ser::to_string_pretty(&*source, ron::ser::PrettyConfig::new().struct_names(true)).unwrap();
    by_ron.reflect_mut()?.update_from(&mut ron::Deserializer::from_str(&ron).unwrap())?;
    let bytes = postcard::to_stdvec(&*source).unwrap();
    by_postcard.reflect_mut()?.update_from(&mut postcard::Deserializer::from_bytes(&bytes))?;
    for copy in [by_template, by_text, by_json, by_ron, by_postcard] {
        assert_eq!(copy.reflect()?.diff(&*source)?, [""; 0], "{}", copy.name());
    }
    Ok(())
}

#[uobject::test]
fn bounded_and_foreign_leaves_refuse_what_does_not_fit() -> uobject::Result<()> {
    let all = filled();
    assert_fails(all.set_text("breed", "Rock"), WrongType, &["Rock", "Creature"]);
    assert_fails(all.set_text("host", "10.0.0"), WrongType, &["IpAddr", "invalid IP address"]);
    assert_fails(all.set_text("licence", r#"{"seats":1}"#), WrongType, &["missing field `owner`"]);
    all.set_text("breed", "Class'/Script/reflection.Creature'")?;
    assert_eq!(all.borrow().breed.get(), Some(Creature::static_class()));
    all.set("host", "::1")?;
    assert_eq!(all.reflect()?.at("host")?.downcast_ref(), Some(&"::1".parse::<IpAddr>().unwrap()));
    Ok(())
}

#[test]
fn glam_types_are_structs_of_their_fields() -> uobject::Result<()> {
    let turn = Quat::from_rotation_y(1.0);
    let mut all = (turn, Mat4::from_quat(turn), Affine3A::from_quat(turn), DMat2::IDENTITY, IVec2::new(1, -2));
    assert_survives(&all);
    let value: &mut dyn Value = &mut all;
    value.at_mut("2.translation")?.set_text("(X=1.000000,Y=2.000000,Z=3.000000)")?;
    value.at_mut("1.w_axis.y")?.set(5)?;
    assert_eq!((all.2.translation, all.1.w_axis.y), (Vec3A::new(1.0, 2.0, 3.0), 5.0));
    Ok(())
}
