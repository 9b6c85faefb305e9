use uobject::prelude::*;
use uobject::reflect::{Field, FieldFlags, MetaValue};
use uobject::{ErrorKind, classes, try_find_class};
use uobject_tests::{Creature, Obey, Organ, Speak};

use crate::support::*;

/// Holds things.
#[uclass(
    path = "/Script/Store.Crate",
    alias = "Box",
    alias = "/Script/Old.Chest",
    version = 3,
    meta(category = "Props")
)]
struct Container {
    /// In litres.
    #[uproperty(config, name = "Volume", alias = "size", meta(range = 1..=100))]
    capacity: u8,
    #[uproperty(subobject)]
    lid: Obj<Rock>,
    contents: Vec<Obj<Object>>,
    owner: Weak<Object>,
    use_lock: bool,
    #[uproperty(skip)]
    _cache: std::cell::Cell<u8>,
}

#[uclass]
struct Twin {}

#[uclass(implements(Speak, Obey), subobject(heart = BigHeart))]
struct Dog {
    #[base]
    creature: Creature,
}

impl Speak for Dog {
    fn speak(&self) -> String {
        format!("{} woof", self.creature.speak())
    }
}

impl Obey for Dog {
    fn commands(&self) -> u8 {
        2
    }
}

#[uclass]
struct Tripod(#[base(legs = 3)] Dog);

#[uclass]
struct BigHeart(#[base(weight = 900)] Organ);

macro_rules! chain {
    ($parent:ident) => {};
    ($parent:ident $child:ident $field:ident $($rest:ident)*) => {
        #[uclass]
        struct $child {
            #[base]
            parent: $parent,
            #[uproperty(default = stringify!($child).to_owned())]
            $field: String,
        }
        chain!($child $($rest)*);
    };
}

chain!(Rock A1 a B1 b C1 c D1 d E1 e F1 f G1 g H1 h I1 i J1 j K1 k L1 l M1 m N1 n O1 o P1 p Q1 q R1 r S1 s T1 t);

#[uclass]
#[repr(align(256))]
struct Aligned {
    #[base]
    rock: Rock,
    wide: u128,
}

#[uclass]
struct Marker;

fn field_names<'a>(fields: impl IntoIterator<Item = &'a Field>) -> Vec<&'static str> {
    fields.into_iter().map(Field::name).collect()
}

#[test]
fn a_class_describes_itself() {
    let class = Spotlight::static_class();
    assert_eq!((class.name(), class.path()), ("Spotlight", "/Script/core.Spotlight"));
    assert_eq!(class.size(), size_of::<Spotlight>());
    assert_eq!(class.lineage(), [Object::static_class(), Lamp::static_class(), class]);
    assert_eq!((class.parent(), Object::static_class().parent()), (Some(Lamp::static_class()), None));
    assert_eq!(field_names(class.properties()), ["watts", "label", "next", "heat", "angle"]);
    assert_eq!(field_names(class.own_properties()), ["angle"]);
}

#[test]
fn linking_lists_what_is_copied_and_what_is_traced() {
    let class = Container::static_class();
    assert_eq!(field_names(class.properties()), ["Volume", "lid", "contents", "owner", "use_lock"]);
    assert_eq!(field_names(class.post_construct_link()), ["Volume", "lid"]);
    assert_eq!(field_names(class.reference_link()), ["lid", "contents"]);
}

#[test]
fn options_can_be_read_back() {
    let class = Container::static_class();
    assert_eq!((class.version(), class.meta().docs()), (3, "Holds things."));
    assert_eq!(class.meta().get("Category"), Some(MetaValue::Text("Props")));
    let volume = class.property("SIZE").unwrap();
    assert_eq!((volume.name(), volume.flags(), volume.meta().docs()), ("Volume", FieldFlags::CONFIG, "In litres."));
    assert_eq!(volume.meta().get("range"), Some(MetaValue::Range(1.0, 100.0)));
    assert_eq!(class.property("bUseLock").map(Field::name), Some("use_lock"));
    assert!(["capacity", "bOwner", "_cache"].iter().all(|name| class.property(name).is_none()));
}

#[test]
fn classes_are_found_by_name_path_and_alias() {
    for text in [
        "Crate",
        "CRATE",
        "/Script/Store.Crate",
        "/script/store.crate",
        "Box",
        "/Script/Store.Box",
        "/Script/Old.Chest",
    ] {
        assert_eq!(find_class(text), Some(Container::static_class()), "{text}");
    }
    assert_eq!([find_class("Container"), find_class(""), find_class("/Script/core.Crate")], [None; 3]);
    assert_error(try_find_class("Spotlihgt"), ErrorKind::NotFound, "did you mean `Spotlight`?");
    assert_error(try_find_class("/Script/core.Crate"), ErrorKind::NotFound, "did you mean `/Script/Store.Crate`?");
}

#[test]
fn a_class_of_a_crate_that_is_not_linked_names_the_fix() {
    for path in ["/Script/weapons.Halberd", "/Script/weapons.Spotlight"] {
        assert_error(try_find_class(path), ErrorKind::NotFound, "`use weapons as _;`");
    }
}

#[test]
fn classes_are_listed_by_path() {
    let paths: Vec<_> = classes().map(Class::path).collect();
    assert!(
        paths.is_sorted() && paths.contains(&"/Script/CoreUObject.Object") && paths.contains(&"/Script/Store.Crate")
    );
    assert_eq!(
        Creature::static_class().subclasses().map(Class::name).collect::<Vec<_>>(),
        ["Beagle", "Dog", "Hog", "Hound", "Tripod"]
    );
}

#[uobject::test]
fn a_class_that_no_code_names_can_be_found_and_created() {
    let hermit = ObjectBuilder::<Object>::new().class(find_class("Hermit").unwrap()).build().unwrap();
    assert_eq!(hermit.class().path(), "/Script/uobject_tests.Hermit");
}

#[uobject::test]
fn a_name_that_two_crates_use_is_reported_and_both_classes_work() {
    assert_eq!(find_class("Twin"), None);
    assert_error(
        try_find_class("Twin"),
        ErrorKind::Ambiguous,
        "/Script/core.Twin (in core::classes) and /Script/uobject_tests.Twin",
    );
    assert_eq!(find_class("/Script/core.Twin"), Some(Twin::static_class()));
    let (ours, theirs) = (make::<Twin>(None, Name::NONE), make::<uobject_tests::Twin>(None, Name::NONE));
    assert_ne!(ours.name(), theirs.name());
    assert!(theirs.cast::<Twin>().is_none());
}

#[uobject::test]
fn a_subclass_in_another_crate_inherits_and_overrides() {
    let dog = make::<Tripod>(level(), "Rex");
    let creature: Obj<Creature> = dog.upcast();
    assert_eq!((creature.borrow().legs, creature.borrow().heart.borrow().weight), (3, 900));
    assert_eq!(creature.borrow_as::<dyn Speak>().unwrap().speak(), "grunt woof");
    assert_eq!(creature.borrow_as::<dyn Obey>().unwrap().commands(), 2);
    assert_eq!(creature.get::<String>("noise").unwrap(), "grunt");
    assert_eq!(default_object::<Creature>().borrow().legs, 4);
}

#[uobject::test]
fn an_abstract_class_has_only_its_default_object() {
    let words = "abstract; create one of its subclasses";
    assert_refused(|| new_object::<Creature>(None, "A", None), ErrorKind::NotAllowed, words);
    assert_refused(|| duplicate_object(default_object::<Creature>(), None, "A"), ErrorKind::NotAllowed, words);
    assert!(Creature::static_class().is_abstract() && !Dog::static_class().is_abstract());
    let dog = make::<Dog>(None, "Dog");
    assert!(new_object::<Creature>(None, "A", Some(dog.upcast())).unwrap().is_a::<Dog>());
}

#[uobject::test]
fn inheritance_goes_to_any_depth() {
    let deep = make::<T1>(None, "Deep");
    deep.borrow_mut().mass = 7;
    let (rock, middle): (Obj<Rock>, Obj<J1>) = (deep.upcast(), deep.upcast());
    assert_eq!((rock.borrow().mass, middle.borrow().a.as_str(), deep.borrow().t.as_str()), (7, "A1", "T1"));
    assert_eq!((rock.cast::<T1>(), rock.cast::<J1>(), rock.cast::<Lamp>()), (Some(deep), Some(middle), None));
    assert_eq!((rock.class(), rock.class().properties().len()), (T1::static_class(), 21));
    assert!(deep.upcast::<Object>().is_a::<A1>());
    assert!(!make::<J1>(None, "Middle").is_a::<K1>());
    assert_eq!(rock.try_cast::<T1>().unwrap(), deep);
    let wrong = rock.try_cast::<Lamp>().unwrap_err();
    assert!(
        wrong.kind() == ErrorKind::WrongType
            && ["Deep", "T1", "Lamp"].iter().all(|name| wrong.message().contains(name))
    );
    assert_eq!(Obj::<Rock>::default().try_cast::<T1>().unwrap_err().kind(), ErrorKind::Dead);
}

#[uobject::test]
fn values_of_any_size_and_alignment_are_placed_rightly() {
    for _ in 0..300 {
        assert!(std::ptr::from_ref::<Aligned>(&make::<Aligned>(None, Name::NONE).borrow()).is_aligned());
        make::<Marker>(None, Name::NONE);
    }
    assert_eq!(objects::<Marker>().count(), 300);
}

#[uobject::test]
fn swapping_a_value_or_its_base_changes_no_identity() {
    let (lamp, spot) = (make::<Lamp>(None, "Lamp"), make::<Spotlight>(None, "Spot"));
    std::mem::swap(&mut *lamp.borrow_mut(), &mut spot.borrow_mut().lamp);
    assert_eq!((lamp.borrow().watts, spot.borrow().watts), (500, 60));
    assert_eq!((lamp.class().name(), spot.class().name()), ("Lamp", "Spotlight"));
}

#[test]
fn a_handle_is_eight_bytes_and_can_be_sent() {
    fn size_of_plain<T: Copy + Send + Sync>() -> usize {
        size_of::<T>()
    }
    let sizes = [size_of_plain::<Obj<Container>>(), size_of_plain::<Option<Obj<dyn Speak>>>(), size_of_plain::<Name>()];
    assert_eq!(sizes, [8; 3]);
}
