//! Properties of numbers and handles, which are saved and loaded by their offsets.

use uobject::package::Format;
use uobject::prelude::*;

use crate::support::*;

/// A `Box` is stored like its content, but takes the general way.
macro_rules! class_of {
    ($module:ident, $path:literal, $large:literal, $($wrap:ident)?) => {
        mod $module {
            use super::*;

            type Wrapped<T> = class_of!(@wrap T $($wrap)?);

            #[uclass(path = $path)]
            pub struct Probe {
                pub readings: Wrapped<Readings>,
                pub history: Wrapped<[Readings; 2]>,
                pub next: Wrapped<Option<Obj<Object>>>,
                pub owner: Wrapped<Obj<Object>>,
                pub none: Wrapped<[u8; 0]>,
            }

            /// Too many numbers for one plan.
            #[uclass(path = $large)]
            pub struct LargeProbe {
                #[base]
                pub probe: Probe,
                pub spare: Wrapped<[Readings; 3]>,
                pub grid: Wrapped<[[u8; 9]; 8]>,
            }
        }
    };
    (@wrap $t:ident) => { $t };
    (@wrap $t:ident $wrap:ident) => { $wrap<$t> };
}
class_of!(direct, "/Script/Direct.Probe", "/Script/Direct.LargeProbe",);
class_of!(boxed, "/Script/Boxing.Probe", "/Script/Boxing.LargeProbe", Box);

/// More members than one mask has bits for.
#[ustruct]
#[derive(Clone, Copy)]
pub struct Readings {
    #[uproperty(default = 1.5)]
    narrow: f32,
    wide: f64,
    is_on: bool,
    byte: u8,
    short: u16,
    #[uproperty(transient)]
    scratch: u32,
    count: u32,
    total: u64,
    offset: i32,
    balance: [i64; 2],
    source: Option<Obj<Object>>,
}

/// The length of the binary file, and the JSON.
fn saved_at_random<T: uobject::Creatable>(seed: u64) -> (usize, String) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let probes: Vec<_> = (0..150).map(|_| make::<T>(level(), Name::NONE, |_| {})).collect();
    let outside = [make::<Object>(create_package("/Game/Other").unwrap(), "Far", |_| {}), make(None, "Near", |_| {})];
    outside[1].set_flags(ObjectFlags::TRANSIENT, true).unwrap();
    for probe in &probes {
        let places = ["readings", "history[0]", "history[1]"];
        let mut set = |path: &str, text: fn(&mut fastrand::Rng) -> String| {
            if rng.u8(..3) == 0 {
                probe.set_text(&format!("{}.{path}", places[rng.usize(..3)]), &text(&mut rng)).unwrap();
            }
        };
        set("narrow", |rng| [f32::NAN, -0.0, 1.5, rng.f32()][rng.usize(..4)].to_string());
        set("wide", |rng| rng.f64().to_string());
        set("is_on", |rng| rng.bool().to_string());
        set("byte", |rng| rng.u8(..).to_string());
        set("short", |rng| rng.u16(..).to_string());
        set("scratch", |rng| rng.u32(..).to_string());
        set("count", |rng| (rng.u32(..) >> rng.u32(..32)).to_string());
        set("total", |rng| (rng.u64(..) >> rng.u32(..64)).to_string());
        set("offset", |rng| (rng.i32(..) >> rng.u32(..32)).to_string());
        set("balance[1]", |rng| (rng.i64(..) >> rng.u32(..64)).to_string());
        for path in ["readings.source", "history[1].source", "next", "owner"] {
            let targets = [probes[rng.usize(..probes.len())].erase(), outside[0], outside[1]];
            if let Some(target) = targets.get(rng.usize(..4)) {
                probe.set_text(path, &target.path()).unwrap();
            }
        }
    }
    (bytes(level(), Format::Binary).len(), json(level()))
}

fn assert_agree<Direct: uobject::Creatable, Boxed: uobject::Creatable>(seed: u64) {
    let direct = in_new_realm(|| saved_at_random::<Direct>(seed));
    let mut boxed = in_new_realm(|| saved_at_random::<Boxed>(seed));
    boxed.1 = boxed.1.replace("Boxing", "Direct");
    assert_eq!(direct, boxed);
    in_new_realm(|| {
        make::<Object>(create_package("/Game/Other").unwrap(), "Far", |_| {});
        assert_eq!(json(load(&direct.1).package()), direct.1);
    });
}

#[test]
fn the_short_way_and_the_general_one_agree() {
    for seed in 0..2 {
        assert_agree::<direct::Probe, boxed::Probe>(seed);
        assert_agree::<direct::LargeProbe, boxed::LargeProbe>(seed);
    }
}
