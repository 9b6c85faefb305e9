//! Classes of plain data, whose objects are copied as bytes. Each case makes many objects in a row, since the first
//! of a row takes a longer way than the rest.

use uobject::prelude::*;
use uobject::{ErrorKind, ObjectArray, PropertyPath};

#[uclass]
struct Dot {
    #[uproperty(default = 3)]
    size: u32,
    partner: Option<Obj<Dot>>,
}

#[uclass]
struct ColouredDot {
    #[base(size = 4)]
    dot: Dot,
    colour: [u8; 3],
}

#[uclass]
struct CountingDot {
    #[uproperty(skip)]
    hits: u32,
}

#[uclass]
struct SubclassOfCountingDot {
    #[base]
    dot: CountingDot,
    size: u32,
}

/// More than a chunk holds.
fn row<T: uobject::Creatable>(outer: Option<Obj<Object>>, template: Option<Obj<T>>) -> Vec<Obj<T>> {
    let row = (0..300).map(|_| new_object(outer, Name::NONE, template).unwrap()).collect();
    ObjectArray::verify().unwrap();
    row
}

fn dot() -> Obj<Dot> {
    new_object(None, Name::NONE, None).unwrap()
}

#[uobject::test]
fn each_object_of_a_row_has_its_name_and_its_place() {
    let outers = ["/A", "/B"].map(|path| create_package(path).unwrap().erase());
    let rows = outers.map(|outer| row::<Dot>(Some(outer), None));
    for (number, (outer, dot)) in (0..2).flat_map(|at| rows[at].iter().map(move |dot| (outers[at], dot))).enumerate() {
        assert_eq!((dot.outer(), dot.borrow().size), (Some(outer), 3));
        assert_eq!(find_object(outer, format!("Dot_{number}")), Some(*dot));
    }
    let taken = new_object::<Dot>(outers[1], "Dot_605", None).unwrap();
    assert!(row::<Dot>(Some(outers[1]), None).iter().all(|dot| dot.name() != taken.name()));
    assert_eq!(objects::<Dot>().count(), 901);
}

#[uobject::test]
fn an_outer_of_a_row_lives_as_long_as_any_of_it() {
    let (first, second) = (dot(), dot());
    let kept = [first, second, first, second].map(|outer| new_object::<Dot>(outer, Name::NONE, None).unwrap())[3];
    kept.add_to_root();
    collect_garbage().unwrap();
    assert_eq!((first.is_alive(), second.is_alive()), (false, true));
}

#[uobject::test]
fn a_row_follows_each_edit_of_its_source() {
    for template in [None, Some(dot())] {
        row(None, template);
        template.unwrap_or_else(default_object).borrow_mut().size = 9;
        assert!(row(None, template).iter().all(|dot| dot.borrow().size == 9));
    }
}

#[uobject::test]
fn a_copy_refers_to_itself_once_its_source_does() {
    type Change = fn(Obj<Dot>);
    let changes: [Change; 4] = [
        |source| source.borrow_mut().partner = Some(source),
        |source| source.set("partner", Some(source)).unwrap(),
        |source| for_each_mut::<Dot>(|this, dot| dot.partner = (this == source).then_some(this)),
        |source| {
            source.borrow_mut().partner = Some(source);
            let mut history = History::new();
            history.transact("Part", || source.set("partner", None::<Obj<Dot>>)).unwrap();
            row(None, Some(source));
            history.undo().unwrap();
        },
    ];
    for change in changes {
        let source = dot();
        assert!(row(None, Some(source)).iter().all(|copy| copy.borrow().partner.is_none()));
        change(source);
        assert!(row(None, Some(source)).iter().all(|copy| copy.borrow().partner == Some(*copy)));
    }
}

#[uobject::test]
fn a_source_that_cannot_be_searched_for_itself_is_not_copied() {
    let source = dot();
    source.borrow_mut().partner = Some(source);
    let guards: Vec<_> = std::iter::from_fn(|| source.try_borrow().ok()).collect();
    assert_eq!(new_object(None, Name::NONE, Some(source)).unwrap_err().kind(), ErrorKind::Borrowed);
    drop(guards);
    assert!(row(None, Some(source)).iter().all(|copy| copy.borrow().partner == Some(*copy)));
}

#[uobject::test]
fn a_row_takes_the_class_of_its_template() {
    let template = new_object::<ColouredDot>(None, Name::NONE, None).unwrap();
    template.borrow_mut().colour = [1, 2, 3];
    for copy in row::<Dot>(None, Some(template.upcast())) {
        let copy = copy.cast::<ColouredDot>().unwrap().borrow();
        assert_eq!((copy.size, copy.colour), (4, [1, 2, 3]));
    }
}

#[uobject::test]
fn skipped_fields_are_not_copied() {
    let template = new_object::<SubclassOfCountingDot>(None, Name::NONE, None).unwrap();
    *template.borrow_mut() = SubclassOfCountingDot { dot: CountingDot { hits: 5 }, size: 6 };
    assert!(row(None, Some(template)).iter().all(|copy| (copy.borrow().hits, copy.borrow().size) == (0, 6)));
}

#[uobject::test]
fn a_row_ends_at_a_borrowed_or_dead_template_or_outer() {
    let (outer, template) = (dot(), dot());
    let next = || new_object(outer, Name::NONE, Some(template)).map(drop).map_err(|error| error.kind());
    row(Some(outer.erase()), Some(template));
    let guard = template.borrow_mut();
    assert_eq!(next(), Err(ErrorKind::Borrowed));
    drop(guard);
    assert_eq!([next(), next()], [Ok(()); 2]);
    outer.destroy().unwrap();
    assert_eq!(next(), Err(ErrorKind::Dead));
    row(None, Some(template));
    template.destroy().unwrap();
    assert_eq!(new_object(None, Name::NONE, Some(template)).unwrap_err().kind(), ErrorKind::Dead);
}

#[uobject::test]
fn one_more_object_makes_a_saved_package_dirty() {
    let package = create_package("/Game/Level").unwrap();
    row::<Dot>(Some(package.erase()), None);
    uobject::package::write_package(package, Vec::new(), uobject::package::Format::Binary).unwrap();
    assert!(!package.is_dirty());
    new_object::<Dot>(package, Name::NONE, None).unwrap();
    assert!(package.is_dirty());
}

#[uobject::test]
fn a_plain_read_by_path_makes_all_the_checks_of_a_borrow() {
    let (object, other) = (dot(), new_object::<CountingDot>(None, Name::NONE, None).unwrap());
    let path = PropertyPath::new(object.class(), "size").unwrap();
    let read = || [object.get::<u32>("size"), path.get(object)].map(|size| size.map_err(|error| error.kind()));
    assert_eq!(read(), [Ok(3); 2]);
    assert_eq!((object.get::<f32>("size").unwrap(), path.get::<f32>(object).unwrap()), (3.0, 3.0));
    assert_eq!(path.get::<u32>(other).unwrap_err().kind(), ErrorKind::WrongType);
    assert_eq!(Realm::new().enter(read), [Err(ErrorKind::WrongRealm); 2]);
    let guard = object.borrow_mut();
    assert_eq!(read(), [Err(ErrorKind::Borrowed); 2]);
    drop(guard);
    object.destroy().unwrap();
    dot();
    assert_eq!(read(), [Err(ErrorKind::Dead); 2]);
}
