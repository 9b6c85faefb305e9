use std::collections::{HashMap, HashSet};

use uobject::ErrorKind::*;
use uobject::duplicate_objects;
use uobject::prelude::*;

use crate::support::*;

#[uclass]
struct Wheel {
    size: u32,
    cart: Option<Obj<Cart>>,
}

#[uenum]
#[derive(Clone, Debug, PartialEq)]
enum Brake {
    #[default]
    Off,
    On(Box<(u8, Obj<Wheel>)>),
}

#[ustruct]
#[derive(Clone, Debug, PartialEq)]
struct Meter {
    total: u32,
    #[uproperty(transient, default = 1)]
    trip: u32,
}

#[uclass]
struct Cart {
    #[uproperty(subobject)]
    wheel: Obj<Wheel>,
    list: Vec<Obj<Wheel>>,
    wear: HashMap<Obj<Wheel>, u32>,
    set: HashSet<Obj<Wheel>>,
    weak: Weak<Wheel>,
    soft: Soft<Wheel>,
    strong: Option<Strong<Wheel>>,
    brake: Brake,
    road: Option<Obj<Rock>>,
    linked: Option<Obj<Cart>>,
    meters: Vec<Meter>,
    #[uproperty(transient, default = 5)]
    speed: u32,
}

#[uclass(hooks)]
struct Player {
    score: u32,
    rival: Obj<Player>,
}

impl Hooks for Player {
    fn post_init(this: Obj<Self>) {
        log(format!("post_init {}", this.name()));
    }

    fn post_duplicate(this: Obj<Self>) {
        let rival = this.borrow().rival;
        log(format!("{this} sees {rival} {}", rival.borrow().score));
    }
}

/// Points every kind of reference at `wheel`.
fn fit(cart: Obj<Cart>, wheel: Obj<Wheel>) {
    *wheel.borrow_mut() = Wheel { size: 26, cart: Some(cart) };
    let mut value = cart.borrow_mut();
    (value.list, value.wear, value.set) = (vec![wheel], [(wheel, 3)].into(), [wheel].into());
    (value.weak, value.soft, value.strong) = (wheel.downgrade(), wheel.into(), Some(wheel.retain()));
    value.brake = Brake::On(Box::new((1, wheel)));
}

#[track_caller]
fn assert_fitted(cart: Obj<Cart>, name: &str) {
    let (value, wheel) = (cart.borrow(), find_object::<Wheel>(cart, name).unwrap());
    assert_eq!((wheel.borrow().size, wheel.borrow().cart), (26, Some(cart)));
    assert_eq!((&value.list, &value.wear, &value.set), (&vec![wheel], &[(wheel, 3)].into(), &[wheel].into()));
    assert_eq!(
        (value.weak.upgrade(), value.soft.get(), value.strong.as_deref()),
        (Some(wheel), Some(wheel), Some(&wheel))
    );
    assert_eq!((&value.brake, wheel.ref_count()), (&Brake::On(Box::new((1, wheel))), 1));
    assert_eq!(value.wheel.outer(), Some(cart.upcast()));
}

fn cart(name: &str) -> Obj<Cart> {
    let cart = make::<Cart>(level(), name);
    let wheel = cart.borrow().wheel;
    fit(cart, wheel);
    cart
}

#[uobject::test]
fn a_duplicate_and_a_copy_lead_to_their_own_wheel_and_share_the_road() {
    let (original, road) = (cart("Cart"), make::<Rock>(level(), "Road"));
    original.borrow_mut().road = Some(road);
    let duplicate = duplicate_object(original, level(), "Duplicate").unwrap();
    let copy = new_object(level(), "Copy", Some(original)).unwrap();
    for cart in [original, duplicate, copy] {
        assert_fitted(cart, "wheel");
        assert_eq!(cart.borrow().road, Some(road));
    }
    assert_eq!((objects::<Wheel>().count(), objects::<Rock>().count()), (3, 1));
}

#[uobject::test]
fn a_duplicate_takes_every_inner_object_with_its_name() {
    let original = cart("Cart");
    fit(original, make::<Wheel>(original, "Spare"));
    make::<Lamp>(make::<Rock>(original, Name::NONE), "Unreferenced").borrow_mut().watts = 7;
    let duplicate = duplicate_object(original.upcast::<Object>(), None, Name::NONE).unwrap();
    assert_fitted(duplicate.cast().unwrap(), "Spare");
    assert_eq!(names(duplicate.nested_objects()), names(original.nested_objects()));
    assert_eq!(find_by_path::<Lamp>("/Engine/Transient.Cart_0:Rock_0.Unreferenced").unwrap().borrow().watts, 7);
}

#[uobject::test]
fn two_linked_carts_duplicated_together_link_to_each_other() {
    let (front, back) = (cart("Front"), cart("Back"));
    front.borrow_mut().linked = Some(back);
    back.borrow_mut().linked = Some(front);
    for (outer, expected) in
        [(level(), ["Cart_0", "Cart_1"]), (create_package("/Game/Yard").unwrap(), ["Front", "Back"])]
    {
        let copies = duplicate_objects(&[front, back], outer).unwrap();
        assert_eq!(names(copies.iter().copied()), expected);
        assert_eq!((copies[0].borrow().linked, copies[1].borrow().linked), (Some(copies[1]), Some(copies[0])));
        copies.into_iter().for_each(|copy| assert_fitted(copy, "wheel"));
    }
    assert_eq!(duplicate_object(front, level(), "Alone").unwrap().borrow().linked, Some(back));
}

#[uobject::test]
fn a_group_copies_each_object_once() {
    let cart = cart("Cart");
    let group = [cart.borrow().wheel.upcast::<Object>(), cart.upcast(), cart.upcast()];
    let copies = duplicate_objects(&group, None).unwrap();
    assert_eq!((copies[0].outer(), copies[2], objects::<Wheel>().count()), (Some(copies[1]), copies[1], 2));
    assert_eq!(duplicate_objects::<Cart>(&[], None).unwrap(), []);
}

#[uobject::test]
fn a_duplicate_resets_what_is_transient_and_is_no_root() {
    let original = cart("Cart");
    original.borrow_mut().speed = 99;
    original.borrow_mut().meters = vec![Meter { total: 7, trip: 7 }];
    original.add_to_root();
    original.set_flags(ObjectFlags::ARCHETYPE, true).unwrap();
    let duplicate = duplicate_object(original, level(), "Duplicate").unwrap();
    assert_eq!((duplicate.borrow().speed, &duplicate.borrow().meters[..]), (5, &[Meter { total: 7, trip: 1 }][..]));
    assert_eq!((duplicate.flags(), duplicate.archetype()), (ObjectFlags::ARCHETYPE, original.archetype()));
}

#[uobject::test]
fn hooks_run_once_after_all_values_and_references_are_in_place() {
    let [a, b] = ["A", "B"].map(|name| make::<Player>(level(), name));
    *a.borrow_mut() = Player { score: 1, rival: b };
    *b.borrow_mut() = Player { score: 2, rival: a };
    let lines = logged(|| duplicate_object(level(), None, "/Copy").unwrap());
    assert_eq!(lines, ["post_init A", "post_init B", "/Copy.A sees /Copy.B 2", "/Copy.B sees /Copy.A 1"]);
}

#[uobject::test]
fn an_object_can_be_duplicated_into_itself() {
    let original = cart("Cart");
    let duplicate = duplicate_object(original, original, "Trailer").unwrap();
    assert_fitted(duplicate, "wheel");
    assert_eq!(names(original.nested_objects()), ["wheel", "Trailer", "wheel"]);
}

#[uobject::test]
fn a_duplication_that_fails_leaves_nothing() {
    let (level, original, other) = (level(), cart("Cart"), cart("Other"));
    assert_refused(|| duplicate_object(original, level, "cart"), NameTaken, "/Game/Level.Cart exists");
    assert_refused(|| duplicate_object(original, level, "a b"), InvalidName, "`a b`");
    assert_refused(|| duplicate_object(Obj::<Cart>::default(), level, "A"), Dead, "empty");
    assert_refused(|| duplicate_object(level, original, "A"), NotAllowed, "has no outer");
    let wheel = original.borrow().wheel;
    let open = wheel.borrow_mut();
    assert_refused(|| duplicate_objects(&[other, original], level), Borrowed, "/Game/Level.Cart:wheel");
    drop(open);
    assert_fitted(original, "wheel");
    assert_fitted(other, "wheel");
    assert_eq!(make::<Cart>(level, Name::NONE).name(), "Cart_0");
}
