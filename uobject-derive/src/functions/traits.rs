//! The traits that make methods which take a `This` callable on handles and guards.
//!
//! A guard must be reborrowed mutably for some and may be shared for others, while a handle serves both by `&`. One
//! trait cannot say that, so there are two.

use proc_macro2::{Ident, TokenStream};
use quote::ToTokens;
use syn::{GenericParam, Pat};

use super::methods::{Method, Role};
use super::virtuals::signature_alias;
use super::{Block, Member, conditions, is_any, variables};
use crate::support::{code, refuse, replace_self};

/// The traits' declarations, and their implementations.
pub fn expand(block: &Block<'_>, members: &[Member<'_>]) -> syn::Result<(TokenStream, TokenStream)> {
    let (mut declarations, mut implementations) = (TokenStream::new(), TokenStream::new());
    for is_mutable in [false, true] {
        let methods = members.iter().filter_map(|member| member.method.as_ref());
        let methods: Vec<_> = methods
            .filter(|method| method.is_mutable == is_mutable && !matches!(method.role, Role::Override))
            .collect();
        if let Some(first) = methods.first() {
            declarations.extend(declare(block, first, &methods)?);
            implementations.extend(implement(block, first, &methods));
        }
    }
    Ok((declarations, implementations))
}

fn declare(block: &Block<'_>, first: &Method<'_>, methods: &[&Method<'_>]) -> syn::Result<TokenStream> {
    let (name, visibility) = (&first.trait_name, &first.source.vis);
    let spelt = |method: &Method<'_>| method.source.vis.to_token_stream().to_string();
    if let Some(other) = methods.iter().find(|method| spelt(method) != spelt(first)) {
        let message = format!(
            "this method shares the trait `{name}` with `{}`; give both the same visibility, or move one to a block \
             marked `#[ufunctions(trait = OtherName)]`",
            first.source.sig.ident
        );
        return refuse(&other.source.sig.ident, message);
    }
    let docs = format!(
        "The methods of `{}` that {} the object. Call them on a handle, a guard or a `This` of it or a subclass.",
        block.class.to_token_stream(),
        if first.is_mutable { "change" } else { "read" }
    );
    let items = methods.iter().map(|method| {
        let attributes = method.source.attrs.iter();
        let attributes = attributes.filter(|it| is_any(it, &["cfg", "doc", "allow", "deprecated", "must_use"]));
        let names = method.parameters.iter().zip(variables(method.parameters.len()));
        let names = names.map(|(parameter, unnamed)| match &*parameter.pat {
            Pat::Ident(pattern) => pattern.ident.clone(),
            _ => unnamed,
        });
        let signature = signature(block, method, &names.collect::<Vec<_>>());
        code!(#(#attributes)* #signature;)
    });
    Ok(code! {
        #[doc = #docs]
        #[allow(dead_code, clippy::wrong_self_convention)]
        #visibility trait #name {
            #(#items)*
        }
    })
}

fn signature(block: &Block<'_>, method: &Method<'_>, names: &[Ident]) -> TokenStream {
    let syn::Signature { ident, generics, output, .. } = &method.source.sig;
    let receiver = if method.is_mutable { code!(self) } else { code!(&self) };
    let (types, bounds) = (method.parameters.iter().map(|parameter| &parameter.ty), &generics.where_clause);
    replace_self(code!(fn #ident #generics(#receiver, #(#names: #types),*) #output #bounds), block.class)
}

fn implement(block: &Block<'_>, first: &Method<'_>, methods: &[&Method<'_>]) -> TokenStream {
    let (Block { class, private, .. }, name) = (block, &first.trait_name);
    let (bound, reach) = match first.is_mutable {
        true => (code!(#private::ReachMut<#class>), code!(#private::ReachMut::<#class>::reach_mut)),
        false => (code!(#private::Reach<#class> + ?::core::marker::Sized), code!(#private::Reach::<#class>::reach)),
    };
    let items = methods.iter().map(|method| {
        let values = variables(method.parameters.len());
        let (conditions, signature) = (conditions(method.source), signature(block, method, &values));
        let call = call(block, method, &values);
        code! {
            #conditions
            #[inline]
            #[track_caller]
            #signature {
                #reach(self, #call)
            }
        }
    });
    code! {
        impl<__Receiver: #bound> #name for __Receiver {
            #(#items)*
        }
    }
}

/// A closure that takes the `This` and a table of virtual methods, and calls the method.
fn call(block: &Block<'_>, method: &Method<'_>, values: &[Ident]) -> TokenStream {
    let (Block { class, private, .. }, syn::Signature { ident, generics, .. }) = (block, &method.source.sig);
    let Role::Virtual(description) = &method.role else {
        let arguments = generics.params.iter().filter_map(|parameter| match parameter {
            GenericParam::Type(ty) => Some(&ty.ident),
            GenericParam::Const(constant) => Some(&constant.ident),
            GenericParam::Lifetime(_) => None,
        });
        return code!(move |this, _| <#class>::#ident::<#(#arguments),*>(this, #(#values),*));
    };
    let signature = signature_alias(description);
    code! {
        move |this, table| {
            let code = unsafe { #description.code_in::<#signature>(table) };
            code(#private::Erase::erase(this), #(#values),*)
        }
    }
}
