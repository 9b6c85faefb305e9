//! `#[ufunctions]`: the methods of an `impl` block that are virtual, take a `This`, or are called by name.

mod by_name;
mod methods;
mod traits;
mod virtuals;

use proc_macro2::{Ident, Span, TokenStream};
use quote::ToTokens;
use syn::{Attribute, ImplItem, ImplItemFn, ItemImpl, ReturnType, Signature, Type};

use crate::options;
use crate::support::{code, library, or_item_with_error, refuse};
use by_name::Function;
use methods::Method;

const FUNCTION: &str = "ufunction";
const VIRTUAL: &str = "uvirtual";
const OVERRIDE: &str = "uoverride";

/// What all the output for one block shares.
struct Block<'a> {
    class: &'a Type,
    /// The name of the trait of its `&This<Self>` methods, if it gives one.
    trait_name: Option<Ident>,
    library: TokenStream,
    private: TokenStream,
}

/// One `fn` of the block.
struct Member<'a> {
    source: &'a ImplItemFn,
    method: Option<Method<'a>>,
    function: Option<Function<'a>>,
}

pub fn expand(options: TokenStream, item: TokenStream) -> TokenStream {
    or_item_with_error(item, |item| {
        let Ok(mut block) = syn::parse2::<ItemImpl>(item) else {
            let message = "put `#[ufunctions]` on the `impl` block of a class, and `#[ufunction]` on its methods";
            return Err(syn::Error::new(Span::call_site(), message));
        };
        let additions = additions(options, &block).unwrap_or_else(syn::Error::into_compile_error);
        // The markers go even after an error, so that they cause no second one.
        for item in &mut block.items {
            if let ImplItem::Fn(method) = item {
                method.attrs.retain(|attribute| !is_any(attribute, &[FUNCTION, VIRTUAL, OVERRIDE]));
            }
        }
        Ok(code!(#block #additions))
    })
}

fn additions(options: TokenStream, source: &ItemImpl) -> syn::Result<TokenStream> {
    let mut trait_name = None;
    options::parse(options, "`#[ufunctions]`", &["trait = Name"], |key| {
        key.value().map(|name| trait_name = Some(name))
    })?;
    if let Some((path, _)) = &source.trait_ {
        return refuse(path, "a trait's methods cannot be `#[ufunction]`s; call them from methods in a plain `impl`");
    }
    if !source.generics.params.is_empty() {
        return refuse(&source.generics, "a class is not generic, so neither is its `#[ufunctions]` block");
    }
    let library = library();
    let block = Block { class: &source.self_ty, trait_name, private: code!(#library::__private::call), library };
    let sources = source.items.iter().filter_map(|item| match item {
        ImplItem::Fn(method) => Some(method),
        _ => None,
    });
    let members: Vec<_> = sources
        .enumerate()
        .map(|(position, source)| Member::parse(&block, source, position))
        .collect::<Result<_, _>>()?;
    by_name::check_names(members.iter().filter_map(|member| member.function.as_ref()))?;

    let (declarations, implementations) = traits::expand(&block, &members)?;
    let virtuals = virtuals::expand(&block, &members);
    let functions =
        members.iter().filter_map(|member| Some(member.function.as_ref()?.register(&block, member.method.as_ref())));
    Ok(code! {
        #declarations

        #[allow(deprecated)]
        const _: () = {
            #implementations
            #virtuals
            #(#functions)*
        };
    })
}

impl<'a> Member<'a> {
    fn parse(block: &Block<'_>, source: &'a ImplItemFn, position: usize) -> syn::Result<Self> {
        let method = Method::parse(block, source, position)?;
        let is_function = marker(source, FUNCTION).is_some();
        let function = is_function.then(|| Function::parse(source, method.as_ref())).transpose()?;
        Ok(Member { source, method, function })
    }
}

fn is_any(attribute: &Attribute, names: &[&str]) -> bool {
    names.iter().any(|name| attribute.path().is_ident(name))
}

fn marker<'a>(source: &'a ImplItemFn, name: &str) -> Option<&'a Attribute> {
    source.attrs.iter().find(|attribute| attribute.path().is_ident(name))
}

/// Its `cfg` attributes, which all the output for it repeats.
fn conditions(source: &ImplItemFn) -> TokenStream {
    source.attrs.iter().filter(|attribute| is_any(attribute, &["cfg"])).map(ToTokens::to_token_stream).collect()
}

fn result_type(signature: &Signature) -> TokenStream {
    match &signature.output {
        ReturnType::Default => code!(()),
        ReturnType::Type(_, result) => result.to_token_stream(),
    }
}

/// A type that comes from a `macro_rules!` argument is wrapped in an invisible group.
fn ungrouped(mut ty: &Type) -> &Type {
    while let Type::Group(group) = ty {
        ty = &group.elem;
    }
    ty
}

/// Whether it is the library's type of this name with `Self` as its argument, by any path.
fn wraps_self(ty: &Type, name: &str) -> bool {
    let text = ty.to_token_stream().to_string().replace(' ', "");
    text.rsplit("::").next() == Some(&format!("{name}<Self>"))
}

fn variables(count: usize) -> Vec<Ident> {
    (0..count).map(|index| Ident::new(&format!("value_{index}"), Span::mixed_site())).collect()
}
