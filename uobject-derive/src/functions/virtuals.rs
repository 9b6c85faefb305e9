//! Registers virtual methods and overrides, and has the compiler look up each name of a block among the parents'.

use std::collections::BTreeSet;

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;

use super::methods::{Method, Role};
use super::{Block, Member, conditions, variables};
use crate::support::{code, located_at};

pub fn expand(block: &Block<'_>, members: &[Member<'_>]) -> TokenStream {
    let private = &block.private;
    // Two methods with different `cfg`s may have one name.
    let probes: BTreeSet<_> = members.iter().map(|member| probe(&member.source.sig.ident)).collect();
    let items = members.iter().map(|member| match &member.method {
        Some(method @ Method { role: Role::Override, .. }) => register_override(block, method),
        Some(method @ Method { role: Role::Virtual(description), .. }) => {
            [refuse_hiding(block, member), declare(block, member, method, description)].into_iter().collect()
        }
        _ => refuse_hiding(block, member),
    });
    code! {
        #[allow(dead_code, non_snake_case)]
        trait __NotVirtual {
            #(fn #probes(&self) -> #private::NotFound { #private::NotFound })*
        }

        impl<__Class: #private::ChainEnd> __NotVirtual for __Class {}

        #(#items)*
    }
}

/// The hidden method by which subclasses find a virtual one.
fn probe(name: &Ident) -> Ident {
    Ident::new(&format!("__virtual_{}", name.unraw()), proc_macro2::Span::call_site())
}

/// A closure from the parent class to what it has of this name, placed so that an error points at the name.
fn look_up(name: &Ident) -> TokenStream {
    let (probe, parent) =
        (probe(name), format_ident!("parent", span = name.span().resolved_at(proc_macro2::Span::mixed_site())));
    quote_spanned!(name.span()=> |#parent| #parent.#probe())
}

fn refuse_hiding(Block { class, private, .. }: &Block<'_>, member: &Member<'_>) -> TokenStream {
    let (conditions, name) = (conditions(member.source), &member.source.sig.ident);
    let (look_up, inferred) = (look_up(name), located_at(&code!(_), name.span()));
    let receiver = located_at(&code!(#private::Receiver), class.span());
    let parent = quote_spanned!(class.span()=> <#class as #receiver>::Parent);
    code! {
        #conditions
        const _: () = #private::refuse_hiding::<#parent, #inferred>(#look_up);
    }
}

/// A statement that makes `code` the method's body as a table holds it.
fn body(block: &Block<'_>, method: &Method<'_>) -> TokenStream {
    let (Block { class, library, private, .. }, name, reference) =
        (block, &method.source.sig.ident, method.reference());
    let (pointer, values) = (method.pointer_type(block), variables(method.parameters.len()));
    code! {
        let code: #pointer = |this, #(#values),*| {
            // The type is spelt out, since the method's `This` could be an alias of the user's.
            let this: #reference #library::This<#class> = unsafe { #private::Erase::restore(this) };
            <#class>::#name(this, #(#values),*)
        };
    }
}

/// The one name for the type of a virtual method's code. Users' tokens could mean another type in each place.
pub fn signature_alias(description: &Ident) -> Ident {
    format_ident!("{description}_SIGNATURE", span = description.span())
}

fn declare(block: &Block<'_>, member: &Member<'_>, method: &Method<'_>, description: &Ident) -> TokenStream {
    let Block { class, library, private, .. } = block;
    let (conditions, visibility, name) = (conditions(method.source), &method.source.vis, &method.source.sig.ident);
    let (pointer, body, probe, text) =
        (method.pointer_type(block), body(block, method), probe(name), name.unraw().to_string());
    let to_dynamic = member.function.as_ref().map_or_else(
        || code!(::core::option::Option::None),
        |function| {
            let to_dynamic = function.to_dynamic(block, description);
            code!(::core::option::Option::Some(#to_dynamic))
        },
    );
    let signature = signature_alias(description);
    code! {
        #conditions
        #[allow(non_camel_case_types)]
        type #signature = #pointer;

        #conditions
        static #description: #private::Virtual = {
            #body
            let to_dynamic: ::core::option::Option<#signature> = #to_dynamic;
            let class = <#class as #private::Receiver>::CLASS;
            unsafe { #private::Virtual::new::<#signature>(class, #text, code, to_dynamic) }
        };

        #conditions
        #library::__private::submit!(#private::VirtualRegistration::Declaration(&#description));

        #conditions
        impl #class {
            #[doc(hidden)]
            #[allow(dead_code, non_snake_case)]
            #visibility const fn #probe(&self) -> #private::Found<Self, #signature> {
                #private::Found(::core::marker::PhantomData)
            }
        }
    }
}

fn register_override(block: &Block<'_>, method: &Method<'_>) -> TokenStream {
    let (Block { class, library, private, .. }, name) = (block, &method.source.sig.ident);
    let (conditions, body, text) = (conditions(method.source), body(block, method), name.unraw().to_string());
    let (look_up, inferred) = (look_up(name), located_at(&code!(_), name.span()));
    code! {
        #conditions
        #library::__private::submit!({
            #body
            let register = #private::register_override::<#class, #inferred, #inferred>;
            unsafe { register(#text, #look_up, code) }
        });
    }
}
