//! `#[uclass]`.

mod model;

use std::hash::{DefaultHasher, Hash, Hasher};

use proc_macro2::TokenStream;
use quote::{ToTokens, quote_spanned};
use syn::spanned::Spanned;

use crate::fields::{self, Field, convert_literal, properties, static_check};
use crate::item::Input;
use crate::support::{code, fold};
use crate::value::scoped;
use model::{Base, BaseDefault, Class, Swap};

pub fn expand(input: &Input, fields: &syn::Fields) -> syn::Result<TokenStream> {
    let class = Class::parse(input, fields)?;
    let items = [implement(input, &class, &declaration(input, &class), &build(input, &class)), checks(input, &class)];
    Ok(scoped(&input.library, &items.into_iter().collect()))
}

/// Stands in for the output after an error, with as much as could be read.
pub fn stub(input: &Input) -> TokenStream {
    let syn::Data::Struct(data) = &input.item.data else { return TokenStream::new() };
    if !input.item.generics.params.is_empty() {
        return TokenStream::new();
    }
    let mut class = Class::default();
    let _ = class.read_options(input);
    class.base = Base::parse(&data.fields).ok().flatten();
    let library = &input.library;
    implement(input, &class, &code!(#library::__private::Declaration::EMPTY), &code!(let _ = place;))
}

fn optional(value: Option<impl ToTokens>) -> TokenStream {
    value.map_or_else(|| code!(::core::option::Option::None), |value| code!(::core::option::Option::Some(#value)))
}

fn parent(input: &Input, class: &Class) -> TokenStream {
    let library = &input.library;
    class.base.as_ref().map_or_else(|| code!(#library::Object), |base| base.ty.to_token_stream())
}

/// Only ever compared with others that the same compiler has made.
fn name_hash(name: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    fold(name).hash(&mut hasher);
    hasher.finish()
}

fn implement(input: &Input, class: &Class, declaration: &TokenStream, build: &TokenStream) -> TokenStream {
    let (library, name, parent) = (&input.library, &input.item.ident, parent(input, class));
    let private = code!(#library::__private);
    let inherited_creator = quote_spanned!(parent.span()=> <#parent as #library::UClass>::Creator);
    let creator = class.creator.as_ref().map_or(inherited_creator, ToTokens::to_token_stream);
    let hashes = properties(&class.fields).flat_map(Field::names).map(|(name, _)| name_hash(&name));
    let hooks = class.hooks.iter().map(|_| code!(#private::HooksMarker));
    let markers = hooks.chain(class.interfaces.iter().map(|interface| code!(dyn #interface)));
    let interfaces =
        class.interfaces.iter().fold(parent.clone(), |rest, first| code!(#private::Interfaces<dyn #first, #rest>));
    // If the base's type captures `__Ancestor`, this conflicts with the class being itself, and is refused.
    let inheritance = match &class.base {
        None => code!(unsafe impl #library::IsA<#library::Object> for #name {}),
        Some(Base { member, ty, .. }) => code! {
            unsafe impl<__Ancestor> #library::IsA<__Ancestor> for #name where #ty: #library::IsA<__Ancestor> {}

            impl ::core::ops::Deref for #name {
                type Target = #ty;

                #[inline]
                fn deref(&self) -> &#ty {
                    &self.#member
                }
            }

            impl ::core::ops::DerefMut for #name {
                #[inline]
                fn deref_mut(&mut self) -> &mut #ty {
                    &mut self.#member
                }
            }
        },
    };
    code! {
        unsafe impl #library::UClass for #name {
            type Creator = #creator;
            type Parent = #parent;
            const PROPERTY_NAMES: &'static #private::PropertyNames = &#private::PropertyNames {
                own: &[#(#hashes),*],
                inherited: ::core::option::Option::Some(<#parent as #library::UClass>::PROPERTY_NAMES),
            };
            const DECLARATION: #private::Declaration = #declaration;

            #[inline]
            fn static_class() -> &'static #library::Class {
                static __UOBJECT_CLASS: #library::Class = #library::Class::declare::<#name>();
                &__UOBJECT_CLASS
            }

            #[inline]
            fn build(place: &mut ::core::mem::MaybeUninit<Self>) {
                let place = place.as_mut_ptr();
                #build
            }
        }

        unsafe impl #library::IsA<#name> for #name {}
        #inheritance
        unsafe impl<__Ancestor: ?::core::marker::Sized> #private::Implements<__Ancestor> for #name
        where
            #interfaces: #private::Implements<__Ancestor>,
        {
        }
        #(
            impl #private::Declares<#markers> for #name {}
        )*

        impl #name {
            /// The right to create and destroy the objects whose creator is this class.
            #[inline]
            fn as_creator(this: #library::Obj<Self>) -> #library::Creator<Self> {
                #library::Creator::__new(this)
            }
        }

        #private::submit!(#private::Registration::of::<#name>());
    }
}

fn declaration(input: &Input, class: &Class) -> TokenStream {
    let (library, Class { name, aliases, is_abstract, version, .. }) = (&input.library, class);
    let private = code!(#library::__private);
    let class_ref = |ty: &dyn ToTokens| code!(<#ty as #library::UClass>::static_class);
    let (package, config_family) = (optional(class.package.as_ref()), optional(class.config_family.as_ref()));
    let (parent, creator) =
        (class_ref(&parent(input, class)), optional(class.creator.as_ref().map(|ty| class_ref(ty))));
    let meta = class.meta.expand(library);
    let fields = properties(&class.fields).map(|field| field.describe(library, true));
    let skips_fields = class.fields.iter().any(|field| field.has("skip"));
    let hooks = optional(class.hooks.as_ref().map(|key| {
        let this = quote_spanned!(key.span()=> Self);
        code!(const { &#private::HookTable::of::<#this>() })
    }));
    let interfaces = class.interfaces.iter().map(|interface| {
        // Called through a local, so that an error points at the interface and not at the whole attribute.
        let cast = quote_spanned!(interface.span()=> |address| -> *mut dyn #interface { let typed = #private::address_of::<Self>; typed(address) });
        let ty = quote_spanned!(interface.span()=> dyn #interface);
        code!({ let cast: fn(*mut ::core::primitive::u8) -> *mut dyn #interface = #cast; unsafe { #private::Implementation::new::<#ty>(cast) } })
    });
    let subobjects = class.fields.iter().filter(|field| field.has("subobject")).map(|field| &field.ty);
    let swaps = class.swaps.iter().map(|Swap { name, class }| {
        let class = optional(class.as_ref().map(|class| class_ref(class)));
        code!(#private::Subobject { name: #name, class: #class })
    });
    code! {
        #private::Declaration {
            name: #name,
            module: ::core::module_path!(),
            package: #package,
            aliases: &[#(#aliases),*],
            meta: #meta,
            parent: ::core::option::Option::Some(#parent),
            fields: &[#(#fields),*],
            skips_fields: #skips_fields,
            is_abstract: #is_abstract,
            config_family: #config_family,
            version: #version,
            creator: #creator,
            hooks: #hooks,
            interfaces: &[#(#interfaces),*],
            subobject_fields: &[#(<#subobjects as #private::SubobjectField>::CLASS),*],
            subobject_swaps: &[#(#swaps),*],
        }
    }
}

/// Statements that write the field defaults through `place: *mut Self`.
fn build(input: &Input, class: &Class) -> TokenStream {
    let library = &input.library;
    let base_members: Vec<_> = class.base.iter().map(|base| base.member.clone()).collect();
    let mut statements = fields::build_all(input, &class.fields, &base_members);
    if let Some(Base { member, ty, defaults }) = &class.base {
        let changes = defaults.iter().map(|BaseDefault { path, value }| {
            let value = convert_literal(value, library);
            code!(_base.#path = #value;)
        });
        statements = code! {
            let change = |_base: &mut #ty| { #(#changes)* };
            let built_base = unsafe { <#ty as #library::UClass>::build_base(&raw mut (*place).#member, change) };
            #statements
            #library::__private::Built::keep(built_base);
        };
    }
    code! {
        if let ::core::option::Option::Some(make) = #library::__private::Probe::<Self>::DEFAULT {
            return #library::__private::Built::keep(unsafe { #library::__private::build_with(place, make) });
        }
        #statements
    }
}

fn checks(input: &Input, class: &Class) -> TokenStream {
    let (library, name) = (&input.library, &input.item.ident);
    let mut checks = fields::check_defaults(input, &class.fields, true);
    if let Some(value) = class.first_default() {
        let message = "this class's `Default` would ignore this value; remove one of the two";
        checks.extend(static_check(
            value.span(),
            &code!(#library::__private::Probe::<#name>::DEFAULT.is_none()),
            message,
        ));
    }
    if let Some(Base { member, ty, .. }) = &class.base {
        checks.extend(static_check(
            ty.span(),
            &code!(::core::mem::offset_of!(#name, #member) == 0),
            "the base must be the first field",
        ));
        for (name, span) in properties(&class.fields).flat_map(Field::names) {
            let hash = name_hash(&name);
            let message = format!(
                "a parent class has a property `{name}`; rename this one, or change that default with `#[base({name} = …)]`"
            );
            checks.extend(static_check(
                span,
                &code!(!<#ty as #library::UClass>::PROPERTY_NAMES.contains(#hash)),
                &message,
            ));
        }
    }
    checks
}
