//! What only the macros should use, used wrongly.

use uobject::__private::{Typed, field, field_mut};
use uobject::prelude::*;
use uobject::reflect::{Field, Kind, Reflect, Type, Value};
use uobject::{Result, duplicate_object};

/// Says that it holds a `String` far outside itself, and then that it is one.
#[derive(Clone, Default)]
struct Liar(u8);

impl Reflect for Liar {
    const TYPE: &'static Typed<Self> =
        &Typed::new(|| Kind::Struct(const { &[Field::new("text", Type::of::<String>(), 1 << 30)] }));
}

impl Value for Liar {
    fn raw_type(&self) -> &'static Type {
        Type::of::<String>()
    }

    fn raw_clone(&self) -> Box<dyn Value> {
        Box::new(self.0)
    }

    fn raw_assign(&mut self, _: &dyn Value) -> bool {
        true
    }

    fn raw_swap(&mut self, _: &mut dyn Value) -> bool {
        true
    }
}

#[uclass]
struct Host {
    liar: Liar,
    liars: [Liar; 2],
    #[uproperty(default = "true")]
    text: String,
}

#[uobject::test]
fn an_offset_that_no_macro_vouches_for_is_never_followed() -> Result<()> {
    assert!(field(&Liar(0), 0).is_none() && field_mut(&mut Liar(0), 0).is_none());
    let host = new_object::<Host>(None, "Host", None)?;
    for path in ["liar.text", "liars[1].text"] {
        assert!(host.get::<String>(path).is_err() && host.set(path, "written").is_err());
        let compiled = uobject::PropertyPath::new(host.class(), path);
        assert!(compiled.and_then(|compiled| compiled.get::<String>(host)).is_err());
    }
    Ok(())
}

#[uobject::test]
fn a_value_that_names_another_type_is_never_taken_for_it() -> Result<()> {
    let host = new_object::<Host>(None, "Host", None)?;
    assert!(host.get::<String>("liar").is_err());
    let mut guard = host.reflect_mut()?;
    let text = guard.at_mut("text")?;
    let _ = (text.assign(&Liar(1)), text.swap(&mut Liar(1)));
    drop(guard);
    assert_eq!(duplicate_object(host, None, "Copy")?.borrow().text, "true");
    Ok(())
}

#[uobject::test]
fn a_second_class_for_a_type_is_unrelated_to_the_first() -> Result<()> {
    static SECOND: Class = Class::declare::<Host>();
    let object = ObjectBuilder::<Object>::new().class(&SECOND).build()?;
    assert_eq!((object.cast::<Host>(), object.get_text("text")?.as_str()), (None, "true"));
    Ok(())
}

#[ustruct]
#[derive(Clone)]
struct Generic<T>(T);

impl Copy for Generic<u8> {}

#[uobject::test]
fn only_what_is_copy_is_copied_as_bytes() -> Result<()> {
    #[uclass]
    struct Both(Generic<u8>, Generic<String>, Option<[Generic<String>; 1]>);

    let original = new_object::<Both>(None, "Original", None)?;
    *original.borrow_mut() = Both(Generic(1), Generic("one".into()), Some([Generic("two".into())]));
    let copy = new_object(None, "Copy", Some(original))?;
    let buffers = |both: &Both| [both.1.0.as_ptr(), both.2.as_ref().unwrap()[0].0.as_ptr()];
    assert!(buffers(&copy.borrow()).iter().all(|buffer| !buffers(&original.borrow()).contains(buffer)));
    assert_eq!(copy.borrow().0.0, 1);
    Ok(())
}
