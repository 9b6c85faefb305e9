//! The macros' output in unfriendly surroundings.

use uobject::prelude::*;

use crate::support::*;

/// One of each item, with every option, spelled without any name in scope.
macro_rules! one_of_each {
    () => {
        /// An interface.
        #[::uobject::uinterface]
        pub trait Measure {
            /// A method.
            fn measure(&self) -> ::core::primitive::u32;
        }

        /// A struct.
        #[::uobject::ustruct(meta(tight))]
        #[derive(::core::clone::Clone, ::core::fmt::Debug)]
        pub struct Generic<T, const N: ::core::primitive::usize> {
            /// A field.
            #[uproperty(transient, meta(range = 0..=9, step = 0.5))]
            pub items: [T; N],
        }

        /// An enum.
        #[::uobject::uenum]
        #[derive(::core::clone::Clone, ::core::marker::Copy, ::core::fmt::Debug)]
        pub enum Choice {
            /// A variant.
            #[default]
            Off,
            /// A variant with data.
            #[uproperty(alias = "Up")]
            On(::uobject::Obj<Root>, #[uproperty(skip)] ()),
        }

        /// A class without fields.
        #[::uobject::uclass]
        #[derive(::core::clone::Clone, ::core::marker::Copy, ::core::fmt::Debug)]
        pub struct Empty;

        /// A class.
        #[::uobject::uclass(hooks, implements(Measure), config = "Game")]
        #[derive(::core::fmt::Debug)]
        pub struct Root {
            #[uproperty(config, default = 3)]
            size: ::core::primitive::u32,
            #[uproperty(default = "text")]
            text: ::std::string::String,
            #[uproperty(default = [1; 2])]
            pair: [::core::primitive::u32; 2],
            #[uproperty(subobject)]
            part: ::uobject::Obj<Empty>,
            #[uproperty(serde, default = ::std::net::Ipv4Addr::LOCALHOST)]
            address: ::std::net::Ipv4Addr,
            #[uproperty(skip)]
            unseen: ::core::primitive::u32,
            generic: Generic<Choice, 2>,
        }

        impl ::uobject::Hooks for Root {}

        impl Measure for Root {
            fn measure(&self) -> ::core::primitive::u32 {
                self.size + self.unseen
            }
        }

        /// A subclass.
        #[::uobject::uclass(subobject(part = None))]
        #[derive(::core::fmt::Debug)]
        pub struct Leaf(#[base(size = 4)] Root);

        #[::uobject::ufunctions]
        impl Root {
            /// A virtual method.
            #[uvirtual]
            #[ufunction]
            pub fn grow(this: &mut ::uobject::This<Self>, by: &::core::primitive::str) -> ::core::primitive::u32 {
                this.text.push_str(by);
                this.size
            }

            /// One that is not.
            #[must_use]
            pub fn size(this: &::uobject::This<Self>) -> ::core::primitive::u32 {
                this.size
            }
        }

        #[::uobject::ufunctions]
        impl Leaf {
            #[uoverride]
            fn grow(this: &mut ::uobject::This<Self>, by: &::core::primitive::str) -> ::core::primitive::u32 {
                this.base_mut().grow(by) + this.size()
            }
        }
    };
}

#[no_implicit_prelude]
mod without_prelude {
    one_of_each!();
}

#[allow(dead_code, non_camel_case_types, unused_macros, reason = "these only take up their names")]
mod with_shadowed_names {
    macro_rules! shadow {
        ($($name:ident)*) => { $(struct $name;)* };
    }
    shadow!(Option Some None Result Ok Err Box Vec String Default Clone Copy Send Sized Drop Deref DerefMut FnOnce);
    shadow!(u8 usize bool str f64 Obj Object Class Type Field Value Reflect UClass core std uobject);

    macro_rules! assert {
        () => {};
    }
    macro_rules! unreachable {
        () => {};
    }
    macro_rules! module_path {
        () => {};
    }

    one_of_each!();
}

#[deny(missing_docs, missing_debug_implementations, missing_copy_implementations, rust_2018_idioms)]
#[deny(
    unused,
    unused_results,
    unused_lifetimes,
    trivial_casts,
    trivial_numeric_casts,
    unreachable_code,
    let_underscore_drop
)]
#[deny(clippy::all, clippy::pedantic, clippy::nursery, clippy::unwrap_used, clippy::expect_used, clippy::mem_forget)]
#[deny(clippy::as_conversions, clippy::undocumented_unsafe_blocks, clippy::multiple_unsafe_ops_per_block)]
mod under_strict_lints {
    one_of_each!();
}

/// A default expression must reach this, not the macro's own variable of the same name.
const fn place() -> u32 {
    1
}

#[uclass]
struct Awkward {
    #[uproperty(default = place() + 2)]
    r#type: u32,
    #[uproperty(default = Self::LIMIT)]
    place: u32,
    #[uproperty(default = make::<Rock> as fn(Obj<Rock>, Name) -> Obj<Rock>, skip)]
    _function: fn(Obj<Rock>, Name) -> Obj<Rock>,
    #[cfg(any())]
    absent: std::rc::Rc<u8>,
    #[cfg_attr(test, uproperty(default = 5))]
    conditional: u32,
    itself: Option<Obj<Self>>,
}

impl Awkward {
    const LIMIT: u32 = 4;
}

#[uobject::test]
fn the_classes_work_wherever_they_are_declared() {
    let sizes = [
        make::<without_prelude::Leaf>(None, "A").borrow_as::<dyn without_prelude::Measure>().unwrap().measure(),
        make::<with_shadowed_names::Leaf>(None, "B").borrow_as::<dyn with_shadowed_names::Measure>().unwrap().measure(),
        make::<under_strict_lints::Leaf>(None, "C").borrow_as::<dyn under_strict_lints::Measure>().unwrap().measure(),
    ];
    assert_eq!(sizes, [4; 3]);
    assert_eq!(without_prelude::RootMethodsMut::grow(&make::<without_prelude::Leaf>(None, "D"), "more"), 8);
    assert_ne!(default_object::<without_prelude::Leaf>().path(), default_object::<under_strict_lints::Leaf>().path());
}

#[uobject::test]
fn raw_names_cfg_and_self_work_in_fields() {
    let awkward = make::<Awkward>(None, "Awkward");
    let names: Vec<_> = awkward.class().properties().iter().map(|field| field.name()).collect();
    assert_eq!(names, ["type", "place", "conditional", "itself"]);
    assert_eq!(["type", "place", "conditional"].map(|name| awkward.get::<u32>(name).unwrap()), [3, 4, 5]);
}

#[uobject::test]
fn a_class_may_be_declared_inside_a_function() {
    #[uclass]
    struct Local {}
    assert_eq!(find_class("Local"), Some(make::<Local>(None, "Local").class()));
}
