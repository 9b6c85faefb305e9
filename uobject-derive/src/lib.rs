//! The macros of the `uobject` crate. Use them through that crate.
// The examples need `uobject`, which depends on this crate, so `tests/build.rs` runs them instead.
#![cfg(not(doctest))]
#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod class;
mod enumeration;
mod fields;
mod functions;
mod interface;
mod item;
mod manual;
mod meta;
mod network;
mod options;
mod structure;
mod support;
mod test;
mod value;

use proc_macro::TokenStream;

/// Makes a struct a class. Every field is a property.
///
/// ```
/// use uobject::prelude::*;
///
/// #[uclass]
/// struct Actor {
///     #[uproperty(default = 100.0)]
///     health: f32,
///     target: Option<Obj<Actor>>,
/// }
///
/// #[uclass]
/// struct Troll {
///     #[base(health = 250.0)]
///     actor: Actor,
///     loot: Vec<String>,
/// }
///
/// let troll = new_object::<Troll>(None, "Grum", None)?;
/// assert_eq!(troll.borrow().health, 250.0);
/// assert!(troll.is_a::<Actor>());
/// # uobject::Result::<()>::Ok(())
/// ```
///
/// | option | meaning |
/// |---|---|
/// | `path = "/Script/Module.Name"` | the class's path; by default `/Script/<crate>.<Name>` |
/// | `alias = "Old"` | another name or path that finds it; may be repeated |
/// | `abstract` | only its subclasses can be created |
/// | `hooks` | it implements `Hooks` |
/// | `implements(A, B)` | it implements these `#[uinterface]` traits |
/// | `creator = X` | only an `X` can create and destroy it |
/// | `config = "Game"` | the family of ini files that it reads |
/// | `version = 2` | the version of its saved data, for `Hooks::migrate` |
/// | `subobject(mesh = Fancy, hat = None)` | swaps the class of an inherited subobject, or leaves it out |
/// | `meta(…)` | anything for tools to read |
///
/// The first field may be marked `#[base]` to inherit from its class, or `#[base(health = 250.0)]`
/// to change inherited defaults too. The others may have `#[uproperty(…)]`:
///
/// | option | meaning |
/// |---|---|
/// | `default = expr` | its first value; the expression must be pure |
/// | `name = "…"` | its name in paths, text and files |
/// | `alias = "…"` | another name that finds it; may be repeated |
/// | `config` | read from ini files |
/// | `transient` | never saved, and reset in a duplicate |
/// | `save_game` | written to a save game |
/// | `replicated` | sent to clients by `uobject-net`; takes `(owner_only, skip_owner, initial_only, precision = 0.01, notify = "…")` |
/// | `subobject` | an `Obj<T>` to a part that is made with the object |
/// | `instanced` | each copy gets its own copy of the inner objects that it leads to |
/// | `serde` | a foreign type, reflected as one leaf through its serde implementation |
/// | `skip` | no property at all: never copied, saved or traced |
/// | `meta(…)` | `key`, `key = "text"`, `key = 1.5` or `key = 0..=10`, for tools to read |
#[doc(alias = "UCLASS")]
#[proc_macro_attribute]
pub fn uclass(options: TokenStream, item: TokenStream) -> TokenStream {
    item::forward(item::Macro::Class, options.into(), item.into()).into()
}

/// Lets a plain struct be a property. It must be `Clone`, and may be generic.
///
/// Its fields take `#[uproperty(…)]` as a class's do, but for `config` and `subobject`. Its default
/// is its own `Default`, if it has one. If a field has a `default = …`, or the struct is generic and
/// derives none, the macro implements `Default` itself; `#[ustruct(default)]` says to use yours.
///
/// ```
/// use uobject::prelude::*;
///
/// #[ustruct]
/// #[derive(Clone)]
/// struct Stats {
///     #[uproperty(default = 3)]
///     luck: u8,
/// }
///
/// #[uclass]
/// struct Hero {
///     stats: Stats,
/// }
///
/// assert_eq!(new_object::<Hero>(None, "Ann", None)?.get::<u8>("stats.luck")?, 3);
/// # uobject::Result::<()>::Ok(())
/// ```
#[doc(alias = "USTRUCT")]
#[proc_macro_attribute]
pub fn ustruct(options: TokenStream, item: TokenStream) -> TokenStream {
    item::forward(item::Macro::Struct, options.into(), item.into()).into()
}

/// Lets an enum, with or without data, be a property. It must be `Clone`, and may be generic.
///
/// Its default is the variant marked `#[default]`, or its own `Default`. A variant takes
/// `#[uproperty(name = "…", alias = "…", meta(…))]`.
///
/// ```
/// use uobject::prelude::*;
///
/// #[uenum]
/// #[derive(Clone, Debug, PartialEq)]
/// enum Mood {
///     #[default]
///     Calm,
///     Angry { seconds: f32 },
/// }
///
/// #[uclass]
/// struct Bull {
///     mood: Mood,
/// }
///
/// let bull = new_object::<Bull>(None, "Bull", None)?;
/// bull.set_text("mood", "Angry(seconds=5)")?;
/// assert_eq!(bull.borrow().mood, Mood::Angry { seconds: 5.0 });
/// # uobject::Result::<()>::Ok(())
/// ```
#[doc(alias = "UENUM")]
#[proc_macro_attribute]
pub fn uenum(options: TokenStream, item: TokenStream) -> TokenStream {
    item::forward(item::Macro::Enum, options.into(), item.into()).into()
}

/// Makes a trait an interface, which classes declare with `#[uclass(implements(…))]`.
///
/// `Obj<dyn Trait>` is then a handle to any object that implements it, and a call through that
/// reaches the implementation of the nearest class in the object's own chain.
///
/// ```
/// use uobject::prelude::*;
///
/// #[uinterface]
/// trait Usable {
///     fn activate(&mut self);
/// }
///
/// #[uclass(implements(Usable))]
/// struct Lever {
///     is_down: bool,
/// }
///
/// impl Usable for Lever {
///     fn activate(&mut self) {
///         self.is_down = true;
///     }
/// }
///
/// let lever = new_object::<Lever>(None, "Lever", None)?;
/// let usable: Obj<dyn Usable> = lever.upcast();
/// usable.borrow_mut().activate();
/// assert!(lever.borrow().is_down);
/// # uobject::Result::<()>::Ok(())
/// ```
#[doc(alias = "UINTERFACE")]
#[proc_macro_attribute]
pub fn uinterface(options: TokenStream, item: TokenStream) -> TokenStream {
    support::or_item_with_error(item.into(), |item| interface::expand(options.into(), item)).into()
}

/// Goes on an `impl` block of a class that has methods marked [`macro@ufunction`], [`macro@uvirtual`] or
/// [`macro@uoverride`], or methods that take a `This`.
///
/// Those that take `this: &This<Self>` become methods of handles and guards through a trait that is named after the
/// class, such as `ActorMethods`. Those that take `this: &mut This<Self>` are in `ActorMethodsMut`. Each trait is as
/// visible as its methods. `#[ufunctions(trait = Combat)]` names them `Combat` and `CombatMut` instead.
///
/// ```
/// use uobject::prelude::*;
///
/// #[uclass]
/// struct Patient {
///     health: f32,
/// }
///
/// #[ufunctions]
/// impl Patient {
///     #[ufunction]
///     fn heal(&mut self, amount: f32) {
///         self.health += amount;
///     }
/// }
///
/// let patient = new_object::<Patient>(None, "Ann", None)?;
/// patient.borrow_mut().heal(10.0);
/// patient.call_text("heal 2.5")?;
/// assert_eq!(patient.borrow().health, 12.5);
/// # uobject::Result::<()>::Ok(())
/// ```
#[doc(alias = "UFUNCTION")]
#[proc_macro_attribute]
pub fn ufunctions(options: TokenStream, item: TokenStream) -> TokenStream {
    functions::expand(options.into(), item.into()).into()
}

/// Marks a method in a [`macro@ufunctions`] block as callable by name.
///
/// With `remote(server)`, `remote(owner)` or `remote(all)`, `uobject-net` can call it on those machines. Add
/// `unreliable` inside the parentheses for a call that may be lost.
#[proc_macro_attribute]
pub fn ufunction(_: TokenStream, item: TokenStream) -> TokenStream {
    outside_a_block(item)
}

/// Marks a method in a [`macro@ufunctions`] block as one that subclasses may [override](macro@uoverride).
///
/// It first takes `this: &This<Self>` or `this: &mut This<Self>`. A call on a handle, a guard
/// or a `This` reaches the most derived override. So does a call by name, if it is also a [`macro@ufunction`].
///
/// ```
/// use uobject::prelude::*;
///
/// #[uclass]
/// struct Animal {}
///
/// #[ufunctions]
/// impl Animal {
///     #[uvirtual]
///     fn legs(_: &This<Self>) -> u32 {
///         4
///     }
/// }
///
/// #[uclass]
/// struct Spider(#[base] Animal);
///
/// #[ufunctions]
/// impl Spider {
///     #[uoverride]
///     fn legs(this: &This<Self>) -> u32 {
///         2 * this.base().legs()
///     }
/// }
///
/// let animal: Obj<Animal> = new_object::<Spider>(None, "Spider", None)?.upcast();
/// assert_eq!(animal.legs(), 8);
/// # uobject::Result::<()>::Ok(())
/// ```
#[doc(alias = "virtual", alias = "BlueprintNativeEvent")]
#[proc_macro_attribute]
pub fn uvirtual(_: TokenStream, item: TokenStream) -> TokenStream {
    outside_a_block(item)
}

/// Marks a method in a [`macro@ufunctions`] block as the override of a parent's [`macro@uvirtual`] method.
///
/// It has that method's name and signature. `this.base()` and `this.base_mut()` lead to the one that it replaces.
#[doc(alias = "override")]
#[proc_macro_attribute]
pub fn uoverride(_: TokenStream, item: TokenStream) -> TokenStream {
    outside_a_block(item)
}

/// A `#[ufunctions]` block takes its methods' markers away, so they run only where it is missing.
fn outside_a_block(item: TokenStream) -> TokenStream {
    let message = "put `#[ufunctions]` on the `impl` block that has this method";
    support::or_item_with_error(item.into(), |_| Err(syn::Error::new(proc_macro2::Span::call_site(), message))).into()
}

/// Like `#[test]`, and runs the test inside a realm of its own.
///
/// ```no_run
/// # use uobject::prelude::*;
/// # #[uclass] struct Player {}
/// #[uobject::test]
/// fn a_realm_starts_empty() {
///     assert_eq!(objects::<Player>().count(), 0);
/// }
/// ```
#[proc_macro_attribute]
pub fn test(options: TokenStream, item: TokenStream) -> TokenStream {
    support::or_item_with_error(item.into(), |item| test::expand(options.into(), item)).into()
}

/// Declares a module for each page of the manual, with that page as its documentation.
#[doc(hidden)]
#[proc_macro]
pub fn manual_pages(_: TokenStream) -> TokenStream {
    manual::expand().into()
}

/// The second half of `#[uclass]`, `#[ustruct]` and `#[uenum]`.
#[doc(hidden)]
#[proc_macro_derive(Reflected, attributes(uobject_options, uproperty, base, default))]
pub fn derive_reflected(item: TokenStream) -> TokenStream {
    item::derive(item.into()).into()
}
