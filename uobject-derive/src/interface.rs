//! `#[uinterface]`.

use proc_macro2::TokenStream;
use quote::format_ident;
use syn::ext::IdentExt;
use syn::{ItemTrait, parse_quote};

use crate::options;
use crate::support::{code, library, refuse};

pub fn expand(options: TokenStream, tokens: TokenStream) -> syn::Result<TokenStream> {
    options::parse(options, "`#[uinterface]`", &[], |_| Ok(()))?;
    let mut item: ItemTrait = syn::parse2(tokens.clone())
        .or_else(|_| refuse(tokens.into_iter().next(), "`#[uinterface]` goes on a trait"))?;
    if !item.generics.params.is_empty() {
        return refuse(&item.generics, "an interface cannot be generic; declare one for each type");
    }
    let (library, name, visibility) = (library(), item.ident.clone(), item.vis.clone());
    let (text, marker) = (name.unraw().to_string(), format_ident!("__{}Marker", name.unraw()));
    item.colon_token.get_or_insert_default();
    item.supertraits.push(parse_quote!(#library::__private::Declares<#marker>));
    Ok(code! {
        #item

        #[doc(hidden)]
        #[derive(::core::fmt::Debug, ::core::clone::Clone, ::core::marker::Copy)]
        #visibility enum #marker {}

        impl #library::__private::Interface for dyn #name {
            type Marker = #marker;
            const NAME: &'static ::core::primitive::str = #text;
        }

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
