//! `subobject` fields, parts made in a constructor, and `instanced` references.

use std::collections::BTreeMap;

use uobject::ErrorKind::*;
use uobject::prelude::*;

use crate::support::*;

#[uclass(hooks)]
struct Piston {
    #[uproperty(default = 1)]
    bore: u32,
    car: Weak<Car>,
}

impl Hooks for Piston {
    fn post_init(this: Obj<Self>) {
        log(format!("{} {} {:?}", this.name(), this.borrow().bore, this.borrow().car));
    }
}

#[uclass]
struct Engine {
    #[uproperty(subobject)]
    piston: Obj<Piston>,
}

#[uclass]
struct Turbo(#[base] Engine);

#[ustruct]
#[derive(Clone)]
struct Rack {
    #[uproperty(instanced)]
    load: Option<Obj<Parcel>>,
}

#[uclass]
struct Parcel {
    weight: u32,
    #[uproperty(instanced)]
    inside: Vec<Obj<Parcel>>,
}

#[uclass(hooks)]
struct Car {
    #[uproperty(subobject)]
    engine: Obj<Engine>,
    #[uproperty(subobject)]
    radio: Option<Obj<Rock>>,
    lights: Vec<Obj<Lamp>>,
    #[uproperty(instanced)]
    boot: Vec<Obj<Parcel>>,
    #[uproperty(instanced)]
    by_label: BTreeMap<String, Obj<Parcel>>,
    rack: Rack,
    favourite: Option<Obj<Parcel>>,
}

impl Hooks for Car {
    fn construct(&mut self, init: &mut ObjectInitializer) {
        self.lights = vec![init.subobject("Left"), init.subobject("Right")];
        self.engine.borrow().piston.borrow_mut().car = init.object().cast::<Car>().unwrap().downgrade();
    }

    fn post_init(this: Obj<Self>) {
        log(this.name().to_string());
    }
}

#[uclass(subobject(engine = Turbo, radio = None, left = Spotlight))]
struct Racer(#[base] Car);

#[uclass(subobject(radio = Rock, left = Lamp))]
struct RoadRacer(#[base] Racer);

#[uclass(subobject(engine = Rock))]
struct RockPowered(#[base] Car);

#[uclass(subobject(engin = Turbo))]
struct Misspelled(#[base] Car);

#[uclass(hooks)]
struct ThreeLights(#[base] Car);

impl Hooks for ThreeLights {
    fn construct(&mut self, init: &mut ObjectInitializer) {
        init.subobject::<Lamp>("LEFT").borrow_mut().watts = 1;
    }
}

#[uclass]
struct Hen {
    #[uproperty(subobject)]
    egg: Obj<Egg>,
}

#[uclass]
struct Egg {
    #[uproperty(subobject)]
    hen: Obj<Hen>,
}

fn piston(car: Obj<Car>) -> Obj<Piston> {
    car.borrow().engine.borrow().piston
}

fn parts<T>(whole: Obj<T>) -> Vec<String> {
    whole.nested_objects().map(|part| format!("{} {}", part.name(), part.class())).collect()
}

fn parcel(outer: impl IntoOuter, name: &str, weight: u32) -> Obj<Parcel> {
    let parcel = make::<Parcel>(outer, name);
    parcel.borrow_mut().weight = weight;
    parcel
}

#[uobject::test]
fn each_object_gets_its_own_parts_at_any_depth() {
    let [a, b] = ["A", "B"].map(|name| make::<Car>(level(), name));
    assert_eq!(parts(a), ["engine Engine", "piston Piston", "radio Rock", "Left Lamp", "Right Lamp"]);
    assert_eq!([a, b].map(|car| piston(car).path()), ["/Game/Level.A:engine.piston", "/Game/Level.B:engine.piston"]);
    assert!(a.nested_objects().all(|part| part.flags() == ObjectFlags::DEFAULT_SUBOBJECT));
    assert_eq!(piston(a).archetype(), Some(piston(default_object()).upcast()));
}

#[uobject::test]
fn a_copy_has_the_values_of_the_templates_parts_before_any_post_init() {
    let template = make::<Car>(level(), "Template");
    piston(template).borrow_mut().bore = 9;
    template.borrow().lights[1].borrow_mut().watts = 5;
    template.borrow_mut().lights.swap(0, 1);
    let lines = logged(|| new_object(level(), "Copy", Some(template)).unwrap());
    assert_eq!(lines, ["piston 9 Weak(/Game/Level.Copy)", "Copy"]);
    let first = find_object::<Car>(level(), "Copy").unwrap().borrow().lights[0];
    assert_eq!((first.path().as_str(), first.borrow().watts), ("/Game/Level.Copy:Right", 5));
}

#[uobject::test]
fn an_edit_to_a_part_of_the_default_object_reaches_new_objects() {
    piston(default_object()).borrow_mut().bore = 4;
    let car = make::<Car>(None, "Car");
    assert_eq!((piston(car).borrow().bore, piston(car).borrow().car.upgrade()), (4, Some(car)));
}

#[uobject::test]
fn a_new_object_matches_its_default_object_after_a_parts_class_default_changes() {
    let default = default_object::<Car>();
    default_object::<Piston>().borrow_mut().bore = 4;
    assert_eq!(piston(make(None, "Car")).borrow().bore, piston(default).borrow().bore);
    assert_eq!(make::<Piston>(None, "Loose").borrow().bore, 4);
}

#[uobject::test]
fn a_subclass_swaps_parts_or_leaves_them_out() {
    let racer = make::<Racer>(None, "Racer");
    assert_eq!(parts(racer), ["engine Turbo", "piston Piston", "Left Spotlight", "Right Lamp"]);
    assert_eq!(racer.borrow().radio, None);
    assert_eq!(parts(new_object::<Car>(None, "Copy", Some(racer.upcast())).unwrap()), parts(racer));
    let expected = ["engine Turbo", "piston Piston", "radio Rock", "Left Lamp", "Right Lamp"];
    assert_eq!(parts(make::<RoadRacer>(None, "RoadRacer")), expected);
}

#[uobject::test]
fn mistakes_in_parts_are_errors_that_leave_nothing() {
    assert_refused(
        || new_object::<RockPowered>(None, "A", None),
        WrongType,
        "`engine` for a Rock, which is not an Engine",
    );
    assert_refused(|| new_object::<Misspelled>(None, "A", None), NotFound, "did you mean `engine`?");
    assert_refused(|| new_object::<ThreeLights>(None, "A", None), NameTaken, "a name of its own");
    assert_refused(|| new_object::<Hen>(None, "A", None), Cycle, "default object of Hen");
    let is_half_built =
        |item: ObjectItem| ["RockPowered", "Misspelled", "ThreeLights", "Hen", "Egg"].contains(&item.class.name());
    assert!(!ObjectArray::items().any(is_half_built));
}

#[uobject::test]
fn instanced_references_are_copied_in_containers_and_shared_parts_stay_shared() {
    let template = make::<Car>(level(), "Template");
    let (big, roof) = (parcel(template, "Big", 1), parcel(template, "Roof", 2));
    let small = parcel(big, "Small", 3);
    big.borrow_mut().inside = vec![small, big];
    let mut car = template.borrow_mut();
    (car.boot, car.rack.load, car.favourite) = (vec![big, big], Some(roof), Some(small));
    car.by_label.insert("big".to_owned(), big);
    drop(car);

    let copy = new_object(level(), "Copy", Some(template)).unwrap().borrow();
    let [big, small, roof] =
        ["Big", "Big.Small", "Roof"].map(|path| find_by_path::<Parcel>(&format!("/Game/Level.Copy:{path}")).unwrap());
    assert_eq!([big, roof, small].map(|parcel| parcel.borrow().weight), [1, 2, 3]);
    assert_eq!(
        (&copy.boot[..], copy.by_label["big"], copy.rack.load, copy.favourite),
        (&[big, big][..], big, Some(roof), Some(small))
    );
    assert_eq!(big.borrow().inside, [small, big]);
    assert_eq!(objects::<Parcel>().count(), 6);
}

#[uobject::test]
fn only_instanced_references_to_inner_objects_make_copies() {
    let template = make::<Car>(level(), "Template");
    let (outside, plain, dead) =
        (parcel(level(), "Outside", 1), parcel(template, "Plain", 2), parcel(template, "Dead", 3));
    dead.destroy().unwrap();
    template.borrow_mut().boot = vec![outside, dead];
    template.borrow_mut().favourite = Some(plain);
    let copy = new_object(level(), "Copy", Some(template)).unwrap().borrow();
    assert_eq!((&copy.boot[..], copy.favourite), (&[outside, dead][..], Some(plain)));
}

#[uobject::test]
fn a_part_that_was_replaced_in_the_template_is_replaced_in_the_copy() {
    let template = make::<Car>(level(), "Template");
    template.borrow().engine.destroy().unwrap();
    template.borrow_mut().engine = make::<Turbo>(template, "engine").upcast();
    let copy = new_object(level(), "Copy", Some(template)).unwrap();
    assert_eq!(copy.borrow().engine.class().name(), "Turbo");
    assert_eq!(piston(copy).path(), "/Game/Level.Copy:engine.piston");
    assert_eq!(parts(copy).len(), parts(template).len());
}

#[uobject::test]
fn the_parts_of_an_archetypes_copy_follow_its_parts() {
    let prefab = ObjectBuilder::<Car>::new().flags(ObjectFlags::ARCHETYPE).build().unwrap();
    prefab.borrow_mut().boot = vec![parcel(prefab, "Parcel", 1)];
    let copy = new_object(level(), "Copy", Some(prefab)).unwrap();
    assert_eq!(piston(copy).archetype(), Some(piston(prefab).upcast()));
    assert_eq!(copy.borrow().boot[0].archetype(), Some(prefab.borrow().boot[0].upcast()));
}

#[uobject::test]
fn a_copy_may_be_made_inside_its_own_template() {
    let template = parcel(level(), "Template", 1);
    template.borrow_mut().inside = vec![parcel(template, "Inner", 2)];
    let copy = new_object(template.borrow().inside[0], "Copy", Some(template)).unwrap();
    assert_eq!(copy.borrow().inside[0].path(), "/Game/Level.Template:Inner.Copy.Inner");
    assert_eq!(objects::<Parcel>().count(), 4);
}
