//! `#[uinterface]`.

use std::hash::{DefaultHasher, Hash, Hasher};

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident};
use syn::ext::IdentExt;
use syn::{ItemTrait, TraitItem, parse_quote};

use crate::options;
use crate::support::{code, library, mentions, refuse};

pub fn expand(options: TokenStream, tokens: TokenStream) -> syn::Result<TokenStream> {
    options::parse(options, "`#[uinterface]`", &[], |_| Ok(()))?;
    let mut item: ItemTrait = syn::parse2(tokens.clone())
        .or_else(|_| refuse(tokens.into_iter().next(), "`#[uinterface]` goes on a trait"))?;
    if !item.generics.params.is_empty() {
        return refuse(&item.generics, "an interface cannot be generic; declare one for each type");
    }
    if let Some(constant) = item.items.iter().find(|member| matches!(member, TraitItem::Const(_))) {
        return refuse(constant, "an interface cannot have a constant; write a method that takes `&self`");
    }
    let errors: TokenStream =
        item.items.iter_mut().filter_map(exclude_from_dyn).map(syn::Error::into_compile_error).collect();
    let (library, name, visibility) = (library(), item.ident.clone(), item.vis.clone());
    let (text, marker) = (name.unraw().to_string(), format_ident!("__{}Marker", name.unraw()));
    let number = number(&text, &library);
    item.colon_token.get_or_insert_default();
    item.supertraits.push(parse_quote!(#library::__private::DeclaresInterface<#marker>));
    Ok(code! {
        #errors
        #item

        #[doc(hidden)]
        #[derive(::core::fmt::Debug, ::core::clone::Clone, ::core::marker::Copy)]
        #visibility enum #marker {}

        impl #library::__private::InterfaceMarker for #marker {
            type Interface = dyn #name;
        }

        impl #library::__private::Interface for dyn #name {
            const NAME: &'static ::core::primitive::str = #text;
            type Number = #number;
        }

        unsafe impl<__Class: #library::__private::Implements<Self>> #library::BaseOf<__Class> for dyn #name {}

        unsafe impl #library::IsA<#library::Object> for dyn #name {}

        unsafe impl #library::ObjectType for dyn #name {
            fn target_path() -> &'static ::core::primitive::str {
                #text
            }

            #[inline]
            fn includes(class: &'static #library::Class) -> ::core::primitive::bool {
                #library::__private::project_interface::<Self>(::core::ptr::NonNull::dangling(), class).is_some()
            }

            #[inline]
            fn project(
                address: ::core::ptr::NonNull<::core::primitive::u8>,
                class: impl ::core::ops::FnOnce() -> &'static #library::Class,
            ) -> ::core::ptr::NonNull<Self> {
                #library::__private::project_interface(address, class()).expect("the handle's class implements this")
            }
        }
    })
}

/// A hash of the interface's name and place, as a type. If two of one class had the same, an `upcast` to the second
/// would not compile.
fn number(name: &str, library: &TokenStream) -> TokenStream {
    let (mut hasher, place) = (DefaultHasher::new(), proc_macro::Span::call_site());
    (name, std::env::var_os("CARGO_CRATE_NAME"), place.file(), place.line()).hash(&mut hasher);
    let bits = (0..32).map(|position| hasher.finish() >> position & 1 == 1);
    bits.fold(code!(()), |rest, is_set| code!(#library::__private::Bit<#is_set, #rest>))
}

/// Refuses a member that a `dyn Trait` cannot have. It gets `where Self: Sized`, so that it raises
/// no further errors.
fn exclude_from_dyn(member: &mut TraitItem) -> Option<syn::Error> {
    let (name, generics, fault) = match member {
        TraitItem::Type(ty) => (&ty.ident, &mut ty.generics, "is a type"),
        TraitItem::Fn(method) => {
            let signature = &mut method.sig;
            let types = signature.inputs.iter().filter(|input| matches!(input, syn::FnArg::Typed(_)));
            let types: TokenStream =
                types.map(ToTokens::to_token_stream).chain([signature.output.to_token_stream()]).collect();
            let is_generic = signature.generics.lifetimes().count() < signature.generics.params.len();
            let fault = match () {
                () if signature.receiver().is_none() => "has no `&self` or `&mut self`",
                () if signature.asyncness.is_some() => "is `async`",
                () if is_generic || mentions(types, "impl") => "is generic",
                () => return None,
            };
            (&signature.ident, &mut signature.generics, fault)
        }
        _ => return None,
    };
    if mentions(generics.where_clause.to_token_stream(), "Sized") {
        return None;
    }
    generics.make_where_clause().predicates.push(parse_quote!(Self: ::core::marker::Sized));
    let message = format!("`{name}` {fault}, so no handle can reach it; change that, or add `where Self: Sized`");
    Some(syn::Error::new_spanned(name, message))
}
