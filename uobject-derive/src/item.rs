//! The two halves of `#[uclass]`, `#[ustruct]` and `#[uenum]`.
//!
//! An attribute sees fields before `cfg` has removed any, so each of them only adds a derive, which
//! sees them after, and hands its options on.

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::parse::ParseStream;
use syn::{Data, DeriveInput, Token};

use crate::support::{library, or_item_with_error, refuse};
use crate::{class, enumeration, structure};

#[derive(Clone, Copy)]
pub enum Macro {
    Class,
    Struct,
    Enum,
}

/// The item, and what the attribute knew of it.
pub struct Input {
    pub item: DeriveInput,
    pub options: TokenStream,
    pub derives_default: bool,
    pub library: TokenStream,
}

pub fn forward(which: Macro, options: TokenStream, item: TokenStream) -> TokenStream {
    or_item_with_error(item, |tokens| {
        let mut item: DeriveInput = syn::parse2(tokens.clone()).or_else(|_| {
            refuse(
                tokens.into_iter().next(),
                "this attribute goes on a struct or an enum; for methods use `#[ufunctions]`",
            )
        })?;
        let is_default = |token: proc_macro2::TokenTree| token.to_string() == "Default";
        let mut derives = item.attrs.iter().filter(|attribute| attribute.path().is_ident("derive"));
        let derives_default = derives
            .any(|derive| derive.meta.require_list().is_ok_and(|list| list.tokens.clone().into_iter().any(is_default)));
        let name = match which {
            Macro::Class => quote!(uclass),
            Macro::Struct => quote!(ustruct),
            Macro::Enum => quote!(uenum),
        };
        if matches!((which, &item.data), (Macro::Class, Data::Struct(_)))
            && !has_repr(&item, &["C", "transparent", "Rust"])
        {
            item.attrs.push(syn::parse_quote!(#[repr(C)]));
        }
        let library = library();
        Ok(quote! {
            #[derive(#library::__private::Reflected)]
            #[uobject_options(#name, #derives_default, #options)]
            #item
        })
    })
}

pub fn has_repr(item: &DeriveInput, any_of: &[&str]) -> bool {
    let reprs = item.attrs.iter().filter(|attribute| attribute.path().is_ident("repr"));
    let mut words = reprs.filter_map(|repr| repr.meta.require_list().ok()).flat_map(|list| list.tokens.clone());
    words.any(|word| any_of.contains(&word.to_string().as_str()))
}

pub fn derive(item: TokenStream) -> TokenStream {
    let (name, input) = match read(item) {
        Ok(read) => read,
        Err(error) => return error.into_compile_error(),
    };
    let ident = &input.item.ident;
    let expanded = match (name.to_string().as_str(), &input.item.data) {
        _ if has_repr(&input.item, &["packed"]) => {
            refuse(ident, "a packed type cannot be reflected; remove `repr(packed)`")
        }
        ("uclass", Data::Struct(data)) => class::expand(&input, &data.fields),
        ("ustruct", Data::Struct(data)) => structure::expand(&input, &data.fields),
        ("uenum", Data::Enum(data)) => enumeration::expand(&input, data),
        (_, Data::Struct(_)) => refuse(ident, "this is a struct; mark it `#[ustruct]` or `#[uclass]`"),
        (_, Data::Enum(_)) => refuse(ident, "this is an enum; mark it `#[uenum]`"),
        (_, Data::Union(_)) => refuse(ident, "a union cannot be reflected; use an enum with `#[uenum]`"),
    };
    expanded.unwrap_or_else(|error| {
        // With a stub, the type's uses raise no further errors.
        let stub = if name == "uclass" { class::stub(&input) } else { crate::value::stub(&input) };
        [error.into_compile_error(), stub].into_iter().collect()
    })
}

fn read(item: TokenStream) -> syn::Result<(Ident, Input)> {
    let item: DeriveInput = syn::parse2(item)?;
    let Some(handed_on) = item.attrs.iter().find(|attribute| attribute.path().is_ident("uobject_options")) else {
        return refuse(&item.ident, "use `#[uclass]`, `#[ustruct]` or `#[uenum]`");
    };
    let (name, derives_default, options) = handed_on.parse_args_with(|input: ParseStream<'_>| {
        let (name, _, derives_default, _): (Ident, Token![,], syn::LitBool, Token![,]) =
            (input.parse()?, input.parse()?, input.parse()?, input.parse()?);
        Ok((name, derives_default.value, input.parse()?))
    })?;
    Ok((name, Input { item, options, derives_default, library: library() }))
}
