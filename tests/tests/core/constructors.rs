//! Field defaults, constructors and `post_init`.

use uobject::prelude::*;
use uobject::{Error, ErrorKind};

use crate::support::*;

#[ustruct]
#[derive(Clone, Debug, PartialEq)]
struct Stats {
    #[uproperty(default = 10)]
    strength: u8,
    luck: u8,
}

#[ustruct]
#[derive(Clone, Debug, PartialEq)]
struct Colour(u8, u8);

impl Default for Colour {
    fn default() -> Self {
        Colour(255, 128)
    }
}

#[uenum]
#[derive(Clone, Debug, PartialEq)]
enum Mood {
    Angry,
    #[default]
    Calm,
}

#[uclass(hooks)]
struct Hero {
    #[uproperty(default = "Nobody")]
    title: String,
    #[uproperty(default = "Blue")]
    team: Name,
    #[uproperty(default = vec![1, 2])]
    slots: Vec<u8>,
    stats: Stats,
    colour: Colour,
    mood: Mood,
    rank: u32,
    #[uproperty(skip, default = 5)]
    scratch: u8,
}

impl Hooks for Hero {
    fn construct(&mut self, init: &mut ObjectInitializer) {
        log(format!("Hero::construct {} {} {:?}", init.object().name(), self.title, init.template()));
        self.rank += 1;
    }

    fn post_init(this: Obj<Self>) {
        log(format!("Hero::post_init {} {}", this.name(), this.borrow_mut().rank));
    }
}

#[uclass(hooks)]
struct Knight {
    #[base(title = "Sir", stats.strength = 15)]
    hero: Hero,
}

impl Hooks for Knight {
    fn construct(&mut self, init: &mut ObjectInitializer) {
        log(format!("Knight::construct {}", init.is_default_object()));
        self.rank *= 10;
    }

    fn post_init(this: Obj<Self>) {
        log(format!("Knight::post_init {}", this.name()));
    }
}

#[uclass]
struct Paladin(#[base(stats.luck = 3)] Knight);

#[uclass]
struct Handmade {
    size: u32,
    #[uproperty(skip)]
    born: std::time::Instant,
}

impl Default for Handmade {
    fn default() -> Self {
        Self { size: 42, born: std::time::Instant::now() }
    }
}

/// Does what its name says while it is constructed.
#[uclass(hooks)]
struct Actor {}

impl Hooks for Actor {
    fn construct(&mut self, init: &mut ObjectInitializer) {
        let this = init.object();
        match this.name().stem() {
            "Inspects" => {
                assert_eq!(find_by_path(&this.path()), Some(this));
                assert_error(this.try_borrow(), ErrorKind::Borrowed, "still being constructed");
                assert_error(this.rename(None, "Other"), ErrorKind::Borrowed, "still being constructed");
                assert_error(
                    new_object::<Actor>(None, this.name(), None),
                    ErrorKind::Borrowed,
                    "still being constructed",
                );
                assert_error(duplicate_object(this, None, "Inert"), ErrorKind::Borrowed, "still being constructed");
                assert_error(collect_garbage(), ErrorKind::Borrowed, "Inspects");
                assert_eq!(objects::<Actor>().count(), 0);
                for_each::<Actor>(|_, _| unreachable!());
                make::<Rock>(this, "Inner");
            }
            "Fails" | "Actor" => {
                candle(this, "Inner");
                init.fail(Error::other("no more room"));
            }
            "DestroysItself" => this.destroy().unwrap(),
            "DestroysOuter" => this.outer().unwrap().destroy().unwrap(),
            "DestroysTemplate" => init.template().unwrap().destroy().unwrap(),
            _ => {}
        }
    }

    fn post_init(this: Obj<Self>) {
        match this.name().stem() {
            "Collects" => _ = collect_garbage().unwrap(),
            "Quits" => this.destroy().unwrap(),
            _ => {}
        }
    }
}

#[uclass(hooks)]
struct Endless {}

impl Hooks for Endless {
    fn construct(&mut self, init: &mut ObjectInitializer) {
        if !init.is_default_object()
            && let Err(error) = new_object::<Endless>(init.object(), "Inner", None)
        {
            init.fail(error);
        }
    }
}

#[uclass(hooks)]
struct Ouroboros {}

impl Hooks for Ouroboros {
    fn construct(&mut self, init: &mut ObjectInitializer) {
        init.subobject::<Ouroboros>("Tail");
    }
}

#[uobject::test]
fn fields_start_with_their_defaults() {
    let hero = make::<Hero>(None, "Hero").borrow();
    assert_eq!(
        (hero.title.as_str(), hero.team.stem(), &hero.slots[..], hero.scratch),
        ("Nobody", "Blue", &[1, 2][..], 5)
    );
    assert_eq!(
        (&hero.stats, &hero.colour, &hero.mood),
        (&Stats { strength: 10, luck: 0 }, &Colour(255, 128), &Mood::Calm)
    );
    assert_eq!(Stats::default(), hero.stats);
}

#[uobject::test]
fn a_classes_own_default_is_used() {
    let made = make::<Handmade>(None, "Made").borrow();
    assert!(made.size == 42 && made.born <= std::time::Instant::now());
}

#[uobject::test]
fn a_subclass_changes_inherited_defaults_for_itself_and_below() {
    let paladin = make::<Paladin>(None, "Paladin").borrow();
    assert_eq!((paladin.title.as_str(), &paladin.stats), ("Sir", &Stats { strength: 15, luck: 3 }));
    assert_eq!(default_object::<Knight>().borrow().stats, Stats { strength: 15, luck: 0 });
    assert_eq!(default_object::<Hero>().borrow().title, "Nobody");
}

#[uobject::test]
fn default_objects_come_parent_first_and_hooks_run_base_first() {
    let expected = [
        "Hero::construct Default__Hero Nobody None",
        "Hero::post_init Default__Hero 1",
        "Hero::construct Default__Knight Sir None",
        "Knight::construct true",
        "Hero::post_init Default__Knight 10",
        "Knight::post_init Default__Knight",
        "Hero::construct Kay Sir None",
        "Knight::construct false",
        "Hero::post_init Kay 10",
        "Knight::post_init Kay",
    ];
    assert_eq!(logged(|| make::<Knight>(None, "Kay")), expected);
}

#[uobject::test]
fn a_template_is_copied_after_the_constructor_and_before_post_init() {
    let template = make::<Hero>(level(), "Template");
    template.borrow_mut().rank = 7;
    template.borrow_mut().scratch = 9;
    let lines = logged(|| assert_eq!(new_object(level(), "Copy", Some(template)).unwrap().borrow().scratch, 5));
    assert_eq!(lines, ["Hero::construct Copy Nobody Some(Obj(/Game/Level.Template))", "Hero::post_init Copy 7"]);
}

#[uobject::test]
fn an_object_under_construction_is_an_outer_but_cannot_be_used() {
    let actor = make::<Actor>(None, "Inspects");
    assert_eq!(names(actor.inner_objects()), ["Inner"]);
}

#[uobject::test]
fn a_constructor_that_fails_leaves_nothing() {
    let level = level();
    let fail = || {
        assert_refused(
            || new_object::<Actor>(level, "Fails", None),
            ErrorKind::Other,
            "/Game/Level.Fails: no more room",
        )
    };
    assert_eq!(logged(fail), ["drop Inner"]);
    for _ in 0..2 {
        assert_refused(|| new_object::<Actor>(level, Name::NONE, None), ErrorKind::Other, "/Game/Level.Actor_0:");
    }
}

#[uobject::test]
fn hooks_may_destroy_and_collect() {
    for name in ["DestroysItself", "Quits"] {
        assert_refused(
            || new_object::<Actor>(None, name, None),
            ErrorKind::Dead,
            "destroyed while it was being created",
        );
    }
    assert_error(new_object::<Actor>(make::<Rock>(None, "Outer"), "DestroysOuter", None), ErrorKind::Dead, "destroyed");
    assert_error(
        new_object(None, "DestroysTemplate", Some(make::<Actor>(None, "Template"))),
        ErrorKind::Dead,
        "the template",
    );
    assert_eq!(table(), [""; 0]);
    assert_eq!(make::<Actor>(level(), "Collects").path(), "/Game/Level.Collects");
}

#[uobject::test]
fn endless_construction_is_an_error() {
    assert_refused(|| new_object::<Endless>(None, "Outer", None), ErrorKind::Limit, "more than 64 deep");
    assert!(new_object::<Endless>(None, "Outer", None).unwrap_err().message().len() < 1000);
    for _ in 0..2 {
        assert_refused(
            || new_object::<Ouroboros>(None, "Snake", None),
            ErrorKind::Cycle,
            "default object of Ouroboros",
        );
    }
    assert_error(Ouroboros::static_class().default_object(), ErrorKind::Cycle, "lead back to it");
}
