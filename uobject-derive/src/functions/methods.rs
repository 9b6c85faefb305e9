//! What a method that takes a `This` says, checked.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident};
use syn::{FnArg, ImplItemFn, PatType, Signature, Type};

use super::{Block, FUNCTION, OVERRIDE, VIRTUAL, marker, result_type, ungrouped, wraps_self};
use crate::options;
use crate::support::{code, mentions, refuse, replace_self};

pub struct Method<'a> {
    pub source: &'a ImplItemFn,
    pub role: Role,
    pub is_mutable: bool,
    /// Those after the receiver.
    pub parameters: Vec<&'a PatType>,
    /// The trait that makes it callable on handles and guards.
    pub trait_name: Ident,
}

pub enum Role {
    Plain,
    /// With the name of the static that describes it.
    Virtual(Ident),
    Override,
}

impl<'a> Method<'a> {
    pub fn parse(block: &Block<'_>, source: &'a ImplItemFn, position: usize) -> syn::Result<Option<Self>> {
        let (signature, role) = (&source.sig, Role::parse(source, position)?);
        let mut parameters = signature.inputs.iter().map_while(|input| match input {
            FnArg::Typed(typed) => Some(typed),
            FnArg::Receiver(_) => None,
        });
        let is_mutable = match parameters.next().map(|first| ungrouped(&first.ty)) {
            Some(Type::Reference(this)) if wraps_self(&this.elem, "This") => this.mutability.is_some(),
            _ if matches!(role, Role::Plain) => return Ok(None),
            _ => {
                let first = signature.inputs.first().map_or(&signature.ident as &dyn ToTokens, |first| first);
                return refuse(first, "a virtual method first takes `this: &This<Self>` or `this: &mut This<Self>`");
            }
        };
        check(signature, &role)?;
        let trait_name = trait_name(block, is_mutable)?;
        Ok(Some(Method { source, role, is_mutable, parameters: parameters.collect(), trait_name }))
    }

    /// `&` or `&mut`.
    pub fn reference(&self) -> TokenStream {
        if self.is_mutable { code!(&mut) } else { code!(&) }
    }

    /// The type of its code in a table: the same for a virtual method and all its overrides.
    pub fn pointer_type(&self, Block { class, library, .. }: &Block<'_>) -> TokenStream {
        let (reference, result) = (self.reference(), result_type(&self.source.sig));
        let types = self.parameters.iter().map(|parameter| &parameter.ty);
        replace_self(code!(fn(#reference #library::This<#library::Object>, #(#types),*) -> #result), class)
    }
}

impl Role {
    fn parse(source: &ImplItemFn, position: usize) -> syn::Result<Role> {
        for name in [VIRTUAL, OVERRIDE] {
            options::parse(options::gather(&source.attrs, name)?, &format!("`#[{name}]`"), &[], |_| Ok(()))?;
        }
        match [VIRTUAL, OVERRIDE, FUNCTION].map(|name| marker(source, name)) {
            [Some(extra), Some(_), _] => refuse(extra, "an override is virtual already; remove `#[uvirtual]`"),
            [_, Some(_), Some(extra)] => {
                refuse(extra, "an override is called by name if its virtual method is; move `#[ufunction]` there")
            }
            [Some(_), ..] => {
                Ok(Role::Virtual(Ident::new(&format!("__UOBJECT_VIRTUAL_{position}"), Span::mixed_site())))
            }
            [_, Some(_), _] => Ok(Role::Override),
            _ => Ok(Role::Plain),
        }
    }
}

fn check(signature: &Signature, role: &Role) -> syn::Result<()> {
    if let Some(keyword) = signature.asyncness {
        return refuse(keyword, "the object is borrowed until a method that takes a `This` returns; remove `async`");
    }
    if let syn::Safety::Unsafe(keyword) = signature.safety {
        return refuse(keyword, "a method that takes a `This` cannot be `unsafe`");
    }
    let result = result_type(signature);
    if borrows(result.clone()) || mentions(result.clone(), "impl") {
        return refuse(result, "a call through a handle ends its borrow, so return an owned value of a named type");
    }
    let is_generic = !signature.generics.params.is_empty() || mentions(signature.inputs.to_token_stream(), "impl");
    if is_generic && !matches!(role, Role::Plain) {
        return refuse(
            &signature.ident,
            "a virtual method cannot be generic; take a `&dyn Trait`, and name no lifetimes",
        );
    }
    Ok(())
}

/// Whether a result has `'_`, or a `&` without a lifetime, other than in the parameters of a function type.
fn borrows(result: TokenStream) -> bool {
    let tokens: Vec<_> = result.into_iter().collect();
    let text = |index: usize| tokens.get(index).map(ToString::to_string).unwrap_or_default();
    tokens.iter().enumerate().any(|(index, token)| match token {
        TokenTree::Group(group) => {
            !matches!(&*text(index.wrapping_sub(1)), "fn" | "Fn" | "FnMut" | "FnOnce") && borrows(group.stream())
        }
        TokenTree::Punct(punct) if punct.as_char() == '&' => text(index + 1) != "'",
        TokenTree::Punct(punct) if punct.as_char() == '\'' => text(index + 1) == "_",
        _ => false,
    })
}

fn trait_name(block: &Block<'_>, is_mutable: bool) -> syn::Result<Ident> {
    let suffix = if is_mutable { "Mut" } else { "" };
    match (&block.trait_name, ungrouped(block.class)) {
        (Some(name), _) => Ok(format_ident!("{name}{suffix}", name = name, span = name.span())),
        (None, Type::Path(class)) if let Some(last) = class.path.segments.last() => {
            Ok(format_ident!("{}Methods{suffix}", last.ident))
        }
        (None, other) => refuse(other, "name the trait of these methods with `#[ufunctions(trait = Name)]`"),
    }
}
