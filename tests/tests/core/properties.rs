//! The basic property types, through `get`, `set`, `get_text` and `set_text` on a handle.

use uobject::ErrorKind::*;
use uobject::prelude::*;

use crate::support::*;

#[ustruct]
#[derive(Clone, Debug, PartialEq)]
struct Armour {
    resist: [i16; 3],
}

#[uenum]
#[derive(Clone, Debug, PartialEq)]
enum Weather {
    #[default]
    Sun,
    Snow,
}

macro_rules! round_trips {
    ($($field:ident: $ty:ty = $value:expr, $text:literal;)*) => {
        #[uclass]
        struct Sample {
            $($field: $ty,)*
        }

        #[uobject::test]
        fn each_type_is_set_and_read_as_a_value_and_as_text() {
            make::<Lamp>(level(), "Lamp");
            let (by_value, by_text) = (make::<Sample>(None, "A"), make::<Sample>(None, "B"));
            $(
                let (path, value): (_, $ty) = (stringify!($field), $value);
                by_value.set(path, Clone::clone(&value)).unwrap();
                by_text.set_text(path, $text).unwrap();
                assert_eq!((&by_value.borrow().$field, &by_text.get::<$ty>(path).unwrap()), (&value, &value));
                assert_eq!(by_value.get_text(path).unwrap(), $text);
            )*
        }
    };
}

round_trips! {
    flag: bool = true, "True";
    int8: i8 = i8::MIN, "-128";
    int16: i16 = -2, "-2";
    int32: i32 = -3, "-3";
    int64: i64 = i64::MIN, "-9223372036854775808";
    int128: i128 = i128::MIN, "-170141183460469231731687303715884105728";
    int: isize = -4, "-4";
    uint8: u8 = u8::MAX, "255";
    uint16: u16 = 2, "2";
    uint32: u32 = 3, "3";
    uint64: u64 = u64::MAX, "18446744073709551615";
    uint128: u128 = u128::MAX, "340282366920938463463374607431768211455";
    uint: usize = 4, "4";
    single: f32 = 0.1, "0.1";
    double: f64 = -2.5, "-2.5";
    text: String = "a, b".to_owned(), "a, b";
    name: Name = Name::new("Door_7").unwrap(), "Door_7";
    option: Option<u8> = Some(1), "1";
    list: Vec<u8> = vec![1, 2], "(1,2)";
    array: [bool; 2] = [false, true], "(False,True)";
    lamp: Obj<Lamp> = find_object(level(), "Lamp").unwrap(), "/Game/Level.Lamp";
    armour: Armour = Armour { resist: [1, 2, 3] }, "(resist=(1,2,3))";
    weather: Weather = Weather::Snow, "Snow";
}

#[uobject::test]
fn set_converts_with_checks_and_a_refused_value_changes_nothing() {
    let sample = make::<Sample>(level(), "Sample");
    sample.set("single", 50.0).unwrap();
    sample.set("text", "borrowed").unwrap();
    sample.set("armour.resist[2]", 7).unwrap();
    sample.set("lamp", make::<Spotlight>(level(), "Spot")).unwrap();
    assert_error(sample.set("armour.resist[2]", 40_000), OutOfRange, "/Game/Level.Sample");
    assert_error(sample.set("lamp", make::<Rock>(level(), "Rock")), WrongType, "/Game/Level.Rock");
    assert_error(sample.set("singel", 1.0), NotFound, "did you mean `single`?");
    assert_eq!((sample.get::<f64>("single").unwrap(), sample.get::<u64>("Armour.Resist[2]").unwrap()), (50.0, 7));
    assert_eq!((sample.borrow().text.as_str(), sample.borrow().lamp.name().stem()), ("borrowed", "Spot"));
}
