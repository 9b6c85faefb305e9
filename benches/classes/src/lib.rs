//! A thousand classes, for the case that looks for a cliff among many. They are a crate apart so that they compile
//! beside the other cases, and not again with each change to those.
#![forbid(unsafe_code)]

use uobject::prelude::*;

/// The parent of them all. Like the usual payload, it has 40 bytes and two references.
#[uclass]
pub struct Kind {
    pub floats: [f32; 4],
    pub id: u64,
    pub left: Option<Obj<Kind>>,
    pub right: Option<Obj<Kind>>,
}

macro_rules! subclasses {
    ($count:literal) => {
        seq_macro::seq!(N in 0..$count {
            #[uclass]
            struct Kind~N {
                #[base]
                base: Kind,
            }
        });
    };
}

#[cfg(not(clippy))]
subclasses!(1000);
// They are all alike, and a thousand take clippy minutes.
#[cfg(clippy)]
subclasses!(2);
