//! Signatures that callers rely on. The compiler checks them: a change that breaks a caller breaks this file.
#![expect(clippy::type_complexity, reason = "each signature is spelled out in full")]

use std::path::{Path, PathBuf};
use std::time::Duration;

use uobject::prelude::*;
use uobject::reflect::{Entry, Field, Kind, Scalar, Type, Value, Variant};
use uobject::{DelegateType, Error, Result};

#[uclass]
struct Pawn {}

#[uclass]
struct Rook(#[base] Pawn);

/// Requires each function to have the type beside it.
macro_rules! pin {
    ($($function:expr => $signature:ty;)*) => {$(
        const _: $signature = $function;
    )*};
}

type Handle = Obj<Pawn>;

pin! {
    create_package => fn(&str) -> Result<Obj<Package>>;
    new_object::<Pawn> => fn(Obj<Package>, &'static str, Option<Handle>) -> Result<Handle>;
    new_object::<Pawn> => fn(Option<Obj<Object>>, Name, Option<Handle>) -> Result<Handle>;
    duplicate_object::<Pawn> => fn(Handle, Obj<Rook>, String) -> Result<Handle>;
    find_object::<Pawn> => fn(Handle, &'static String) -> Option<Handle>;
    find_by_path::<Pawn> => fn(&str) -> Option<Handle>;
    || Iterator::collect(objects::<Pawn>()) => fn() -> Vec<Handle>;
    for_each::<Pawn> => fn(fn(Handle, &Pawn));
    for_each_mut::<Pawn> => fn(fn(Handle, &mut Pawn));
    try_for_each::<Pawn> => fn(fn(Handle, &Pawn)) -> Result<()>;
    try_for_each_mut::<Pawn> => fn(fn(Handle, &mut Pawn) -> Result<()>) -> Result<()>;
    default_object::<Pawn> => fn() -> Handle;
    find_class => fn(&str) -> Option<&'static Class>;
    Name::NONE => Name;
    Name::new => fn(&str) -> Result<Name>;

    Handle::borrow => fn(&Handle) -> Ref<Pawn>;
    Handle::try_borrow => fn(&Handle) -> Result<Ref<Pawn>>;
    Handle::borrow_mut => fn(&Handle) -> RefMut<Pawn>;
    Handle::try_borrow_mut => fn(&Handle) -> Result<RefMut<Pawn>>;
    Obj::upcast::<Pawn> => fn(&Obj<Rook>) -> Handle;
    Handle::upcast::<Object> => fn(&Handle) -> Obj<Object>;
    Handle::cast::<Rook> => fn(&Handle) -> Option<Obj<Rook>>;
    Handle::is_alive => fn(&Handle) -> bool;
    Handle::class => fn(&Handle) -> &'static Class;
    Handle::name => fn(&Handle) -> Name;
    Handle::path => fn(&Handle) -> String;
    Handle::outer => fn(&Handle) -> Option<Obj<Object>>;
    Handle::flags => fn(&Handle) -> ObjectFlags;
    |pawn, name| pawn.rename(None, name) => fn(&Handle, &str) -> Result<()>;
    Handle::destroy => fn(&Handle) -> Result<()>;
    Handle::get::<f32> => fn(&Handle, &str) -> Result<f32>;
    Handle::set::<f64> => fn(&Handle, &str, f64) -> Result<()>;
    Handle::set => fn(&Handle, &str, &'static str) -> Result<()>;
    Handle::set => fn(&Handle, &str, Obj<Rook>) -> Result<()>;
    Handle::get_text => fn(&Handle, &str) -> Result<String>;
    Handle::set_text => fn(&Handle, &str, &str) -> Result<()>;
    Handle::add_to_root => fn(&Handle);
    Handle::remove_from_root => fn(&Handle);
    Handle::clear_async => fn(&Handle);
    Handle::downgrade => fn(&Handle) -> Weak<Pawn>;
    Weak::upgrade => fn(&Weak<Pawn>) -> Option<Handle>;
    Handle::retain => fn(&Handle) -> Strong<Pawn>;
    |strong| strong => fn(&Strong<Pawn>) -> &Handle;
    Strong::release => fn(Strong<Pawn>);
    Strong::autorelease => fn(Strong<Pawn>) -> Handle;
    Handle::ref_count => fn(&Handle) -> u32;

    Realm::new => fn() -> Realm;
    Realm::global => fn() -> &'static Realm;
    Realm::enter::<u8> => fn(&Realm, fn() -> u8) -> u8;
    collect_garbage => fn() -> Result<GcStats>;
    collect_step => fn(Duration) -> Result<Option<GcStats>>;
    |GcStats { freed, live, .. }| [freed, live] => fn(GcStats) -> [usize; 2];
    create::<Pawn> => fn() -> Result<Handle>;
    autorelease_pool::<u8> => fn(fn() -> u8) -> u8;

    Config::new => fn() -> Config;
    Config::add_file => fn(&mut Config, PathBuf) -> Result<()>;
    Config::get => for<'a> fn(&'a Config, &str, &str) -> Option<&'a str>;
    Config::get_array => for<'a> fn(&'a Config, &str, &str) -> Vec<&'a str>;
    set_config => fn(Config) -> Result<Vec<Warning>>;
    Warning::to_string => fn(&Warning) -> String;

    save_package => fn(Obj<Package>, &'static Path) -> Result<()>;
    load_package => fn(&'static str) -> Result<Loaded>;
    Loaded::package => fn(&Loaded) -> Obj<Package>;
    Loaded::warnings => fn(&Loaded) -> &[Warning];

    History::new => fn() -> History;
    History::transact::<u8> => fn(&mut History, &str, fn() -> Result<u8>) -> Result<u8>;
    History::undo => fn(&mut History) -> Result<bool>;
    History::redo => fn(&mut History) -> Result<bool>;

    Box::from => fn(Error) -> Box<dyn std::error::Error + Send + Sync>;
}

type Dynamic = dyn Value;

// The listing of the API misses these.
pin! {
    Dynamic::ty => fn(&Dynamic) -> &'static Type;
    Dynamic::kind => fn(&Dynamic) -> Kind;
    Dynamic::downcast_ref::<u8> => fn(&Dynamic) -> Option<&u8>;
    Dynamic::downcast_mut::<u8> => fn(&mut Dynamic) -> Option<&mut u8>;
    Dynamic::to_boxed => fn(&Dynamic) -> Box<Dynamic>;
    Dynamic::assign => fn(&mut Dynamic, &Dynamic) -> Result<()>;
    Dynamic::swap => fn(&mut Dynamic, &mut Dynamic) -> Result<()>;
    Dynamic::same => fn(&Dynamic, &Dynamic) -> bool;
    Dynamic::diff => fn(&Dynamic, &Dynamic) -> Result<Vec<String>>;
    Dynamic::len => fn(&Dynamic) -> usize;
    Dynamic::is_empty => fn(&Dynamic) -> bool;
    Dynamic::clear => fn(&mut Dynamic) -> Result<()>;
    Dynamic::get::<u8> => fn(&Dynamic) -> Result<u8>;
    Dynamic::set => fn(&mut Dynamic, u8) -> Result<()>;
    Dynamic::get_text => fn(&Dynamic) -> Result<String>;
    Dynamic::set_text => fn(&mut Dynamic, &str) -> Result<()>;
    Dynamic::get_nested_text => fn(&Dynamic) -> Result<String>;
    Dynamic::set_nested_text => fn(&mut Dynamic, &str) -> Result<()>;
    Dynamic::at => for<'a> fn(&'a Dynamic, &str) -> Result<&'a Dynamic>;
    Dynamic::at_mut => for<'a> fn(&'a mut Dynamic, &str) -> Result<&'a mut Dynamic>;
    Dynamic::update_from => fn(&mut Dynamic, serde_json::Value) -> Result<()>;
    Dynamic::scalar => fn(&Dynamic) -> Result<Scalar<'_>>;
    Dynamic::set_scalar => fn(&mut Dynamic, Scalar<'_>) -> Result<()>;
    Dynamic::child => fn(&Dynamic, usize) -> Option<&Dynamic>;
    Dynamic::child_mut => fn(&mut Dynamic, usize) -> Option<&mut Dynamic>;
    |value| value.children().collect() => fn(&Dynamic) -> Vec<&Dynamic>;
    Dynamic::fields => fn(&Dynamic) -> &'static [Field];
    Dynamic::field => for<'a> fn(&'a Dynamic, &str) -> Option<&'a Dynamic>;
    Dynamic::field_mut => for<'a> fn(&'a mut Dynamic, &str) -> Option<&'a mut Dynamic>;
    Dynamic::variant => fn(&Dynamic) -> Option<&'static Variant>;
    Dynamic::set_variant => fn(&mut Dynamic, &str) -> Result<()>;
    Dynamic::resize => fn(&mut Dynamic, usize) -> Result<()>;
    Dynamic::insert => fn(&mut Dynamic, usize, Box<Dynamic>) -> Result<()>;
    Dynamic::remove => fn(&mut Dynamic, usize) -> Result<Box<Dynamic>>;
    |value| value.entries().collect() => fn(&Dynamic) -> Vec<Entry<'_>>;
    Dynamic::keeps_order => fn(&Dynamic) -> bool;
    Dynamic::entry => for<'a> fn(&'a Dynamic, &Dynamic) -> Option<&'a Dynamic>;
    Dynamic::entry_mut => for<'a> fn(&'a mut Dynamic, &Dynamic) -> Option<&'a mut Dynamic>;
    Dynamic::insert_entry => fn(&mut Dynamic, Box<Dynamic>, Box<Dynamic>) -> Result<()>;
    Dynamic::remove_entry => fn(&mut Dynamic, &Dynamic) -> Option<Box<Dynamic>>;
    Dynamic::delegate => fn(&Dynamic) -> Option<&'static DelegateType>;
}

#[test]
fn a_wrapped_error_can_be_had_back_and_a_report_prints_it_once() {
    let cause = "x".parse::<u8>().unwrap_err();
    let error = Error::other(cause.clone());
    assert_eq!(error.downcast_ref(), Some(&cause));
    assert_eq!(format!("{error:?}"), cause.to_string());
    assert!(std::error::Error::source(&error).is_none());
}

#[uobject::test]
fn debug_shows_values_as_rust_does() -> Result<()> {
    #[uclass]
    struct Clock {
        left: (u8, f32),
        label: Option<String>,
        next: Option<Obj<Clock>>,
    }
    let clock = new_object::<Clock>(None, "Clock", None)?;
    *clock.borrow_mut() = Clock { left: (1, 0.5), label: Some("White".into()), next: Some(clock) };
    let expected = r#"Clock { left: [1, 0.5], label: Some("White"), next: Some(Obj(/Engine/Transient.Clock)) }"#;
    assert_eq!(format!("{:?}", clock.borrow()), expected);

    let mut config = Config::new();
    config.add_text("defaults", "[A]\nB=1")?;
    assert_eq!(format!("{config:?}"), r#"Config { layers: ["defaults"], strict: false }"#);
    Ok(())
}

#[uobject::test]
fn references_print_their_paths() -> Result<()> {
    let pawn = new_object::<Pawn>(create_package("/Game/Board")?, "Pawn", None)?;
    assert_eq!([pawn.retain().to_string(), Soft::from(pawn).to_string()], ["/Game/Board.Pawn"; 2]);
    assert_eq!([Strong::<Pawn>::default().to_string(), Soft::<Pawn>::default().to_string()], ["None"; 2]);
    Ok(())
}
