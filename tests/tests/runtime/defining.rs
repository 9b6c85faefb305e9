use uobject::reflect::MetaValue;

use crate::support::*;

#[uobject::test]
fn a_class_is_described_like_a_compiled_one() -> Result<()> {
    let rage = NewProperty::new("rage", 0.5_f32).range(0.0..=1.0).read_only().doc("How angry.").alias("anger");
    let class = wolf().doc("It howls.").property(rage.flags(FieldFlags::REPLICATED)).define()?;
    assert_eq!((class.path(), class.meta().docs()), ("/Script/pack.Wolf", "It howls."));
    assert!(class.is_runtime() && class.is_a::<Monster>() && class.revision() != 0);
    assert_eq!(find_class("wolf"), Some(class));
    assert_eq!(Vec::from_iter(Monster::static_class().subclasses()), [class]);
    let [rage] = class.own_properties() else { panic!("it has one") };
    assert_eq!((rage.name(), rage.ty(), rage.flags()), ("rage", Type::of::<f32>(), FieldFlags::REPLICATED));
    assert_eq!((rage.meta().get("range"), rage.meta().docs()), (Some(MetaValue::Range(0.0, 1.0)), "How angry."));
    assert_eq!(rage.meta().get("read_only"), Some(MetaValue::Bool(true)));
    assert_eq!(spawn(class).get::<f32>("anger")?, 0.5);
    Ok(())
}

#[uobject::test]
fn a_subclass_inherits_properties_and_defaults_and_changes_some() -> Result<()> {
    let parent = wolf().default("health", 30).property(NewProperty::new("teeth", 42)).define()?;
    let child =
        ClassBuilder::new("Dire", parent).default("teeth", 50_u8).property(NewProperty::new("scars", 3)).define()?;
    let (grey, dire) = (spawn(parent), spawn(child));
    assert_eq!((dire.borrow().health, int(dire, "teeth"), int(dire, "scars"), int(grey, "teeth")), (30, 50, 3, 42));
    assert_eq!(PropertyPath::new(parent, "teeth")?.get::<i32>(dire)?, 50);
    assert_eq!(PropertyPath::new(child, "scars")?.get::<i32>(grey).unwrap_err().kind(), ErrorKind::WrongType);
    Ok(())
}

#[uobject::test]
fn a_faulty_definition_names_its_fault_and_defines_nothing() {
    let (number, nothing) = (|name| NewProperty::new(name, 1), |_: &mut Call<'_>| Ok(()));
    let base = Monster::static_class();
    let whole = spawn(base).reflect().unwrap().ty();
    let many = (0..1025).fold(wolf(), |builder, n| builder.property(NewProperty::new(&format!("p{n}"), 0)));
    let cases = [
        (ClassBuilder::new("Big Wolf", base), ErrorKind::InvalidName, "\"Big Wolf\""),
        (ClassBuilder::new("/Game/A.Wolf", base), ErrorKind::InvalidName, "/Script/module.Name"),
        (ClassBuilder::new("/Script/ZOO.monster", base), ErrorKind::NameTaken, "another class"),
        (ClassBuilder::new("Wolf", Package::static_class()), ErrorKind::NotAllowed, "Package"),
        (wolf().property(number("a.b")), ErrorKind::InvalidName, "a.b"),
        (wolf().property(number("Health")), ErrorKind::NameTaken, "`health`"),
        (wolf().property(number("pack_size")).property(number("PackSize")), ErrorKind::NameTaken, "`PackSize`"),
        (wolf().property(number("a").flags(FieldFlags::SUBOBJECT)), ErrorKind::NotAllowed, "`a`"),
        (wolf().property(number("a").range(f64::NAN..=1.0)), ErrorKind::OutOfRange, "`a`"),
        (wolf().property(NewProperty::of_type("a", whole)), ErrorKind::WrongType, "`a`"),
        (wolf().default("helth", 1), ErrorKind::NotFound, "did you mean `health`"),
        (wolf().default("health", -1), ErrorKind::OutOfRange, "`health`"),
        (wolf().override_function("on_hi", nothing), ErrorKind::NotFound, "did you mean `on_hit`"),
        (wolf().override_function("rest", nothing), ErrorKind::NotAllowed, "uvirtual"),
        (wolf().override_function("title", nothing).override_function("Title", nothing), ErrorKind::NameTaken, "title"),
        (wolf().function(NewFunction::new("title"), nothing), ErrorKind::NameTaken, "override it"),
        (wolf().doc(&"a".repeat(40 << 20)), ErrorKind::Limit, "64 MiB"),
        (many, ErrorKind::Limit, "1024"),
    ];
    for (builder, kind, text) in cases {
        let error = builder.define().unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(text), "{error:?}");
    }
    assert!(uobject::classes().all(|class| !class.is_runtime()));
}

#[uobject::test]
fn a_compiled_class_keeps_its_bare_name() -> Result<()> {
    let own = ClassBuilder::new("/Script/pack.Monster", Monster::static_class()).define()?;
    assert_eq!(find_class("/Script/pack.Monster"), Some(own));
    assert_eq!(find_class("/Script/zoo.Monster"), Some(Monster::static_class()));
    assert_eq!(find_class("Monster"), Some(Monster::static_class()));
    Ok(())
}

#[uclass]
#[repr(align(128))]
struct Aligned {
    byte: u8,
}

#[uobject::test]
fn a_base_may_have_any_layout() -> Result<()> {
    for (base, align) in [(Object::static_class(), 1), (Aligned::static_class(), align_of::<Aligned>())] {
        let class = ClassBuilder::new(&format!("Sub{base}"), base).property(NewProperty::new("text", "a")).define()?;
        for _ in 0..3 {
            let object: Obj<Object> = ObjectBuilder::new().class(class).build()?;
            object.set("text", "b")?;
            let (whole, copy) = (object.reflect()?, object.reflect()?.to_boxed());
            assert!(copy.same(&*whole) && std::ptr::from_ref(&*whole).addr() % align == 0);
        }
    }
    Ok(())
}

#[uclass(hooks)]
struct Knight {
    #[uproperty(default = 10)]
    most: u32,
    #[uproperty(skip)]
    left: u32,
}

impl Hooks for Knight {
    fn construct(&mut self, _: &mut ObjectInitializer) {
        self.left = self.most;
    }
}

#[uobject::test]
fn a_constructor_sees_the_new_defaults() -> Result<()> {
    let class = ClassBuilder::new("Squire", Knight::static_class()).default("most", 3).define()?;
    assert_eq!(ObjectBuilder::<Knight>::new().class(class).build()?.borrow().left, 3);
    Ok(())
}
