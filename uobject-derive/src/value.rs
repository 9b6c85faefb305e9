//! What `#[ustruct]` and `#[uenum]` share: their options, their `Default`, and the frame of their output.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Generics, parse_quote};

use crate::item::Input;
use crate::meta::{self, Meta};
use crate::options;
use crate::support::{code, refuse};

/// Where a type's default comes from. In no case is a `Default` of the user's passed over.
#[derive(Clone, Copy, PartialEq)]
pub enum DefaultSource {
    /// From its `Default` if it has one, and else from its fields or its marked variant.
    Probed,
    /// From its `Default`, as `#[ustruct(default)]` says.
    Required,
    /// From its fields or its marked variant. The macro implements `Default`, so that a second one is an error.
    Implemented,
}

pub struct ValueType<'a> {
    input: &'a Input,
    meta: Meta,
    generics: Generics,
    pub default_source: DefaultSource,
}

impl<'a> ValueType<'a> {
    /// `field_default` is a `default = …` that a `Default` of the user's would contradict.
    pub fn parse(input: &'a Input, place: &str, field_default: Option<&syn::Expr>) -> syn::Result<Self> {
        let (item, library) = (&input.item, &input.library);
        let (mut meta, mut requires_default) = (Meta::new(&item.attrs), false);
        options::parse(input.options.clone(), place, &["default", meta::USAGE], |key| {
            match key.name().as_str() {
                "meta" => meta.entries.extend(key.list()?),
                _ => requires_default = true,
            }
            Ok(())
        })?;
        if let Some(lifetime) = item.generics.lifetimes().next() {
            return refuse(lifetime, "a reflected type cannot borrow; own the data, and remove this lifetime");
        }
        let default_source = match field_default {
            Some(value) if requires_default || input.derives_default => {
                return refuse(
                    value,
                    "`Default` would ignore this value; remove that `Default`, and the macro implements one that uses it",
                );
            }
            Some(_) => DefaultSource::Implemented,
            None if requires_default => DefaultSource::Required,
            // Nothing can tell whether a generic type has a `Default`.
            None if !item.generics.params.is_empty() && !input.derives_default => DefaultSource::Implemented,
            None => DefaultSource::Probed,
        };
        let mut generics = item.generics.clone();
        if !generics.params.is_empty() {
            let parameters = item.generics.type_params().map(|parameter| &parameter.ident);
            let bounds = &mut generics.make_where_clause().predicates;
            bounds.extend(parameters.map(|parameter| -> syn::WherePredicate {
                match is_only_a_marker(item, parameter) {
                    true => parse_quote!(#parameter: ::core::marker::Send + 'static),
                    false => parse_quote!(#parameter: #library::reflect::Reflect),
                }
            }));
            bounds.push(parse_quote!(Self: ::core::clone::Clone));
            bounds.extend(
                requires_default.then(|| -> syn::WherePredicate { parse_quote!(Self: ::core::default::Default) }),
            );
        }
        Ok(Self { input, meta, generics, default_source })
    }

    /// An `Option<fn() -> Self>`: the user's `Default`, if it is to be used.
    pub fn own_default(&self) -> TokenStream {
        let library = &self.input.library;
        match self.default_source {
            DefaultSource::Probed => code!(#library::__private::Probe::<Self>::DEFAULT),
            DefaultSource::Required => code!(::core::option::Option::Some(<Self as ::core::default::Default>::default)),
            DefaultSource::Implemented => code!(::core::option::Option::<fn() -> Self>::None),
        }
    }

    /// `build` must write a `Self` through `place`, and `kind` give true offsets if `has_offsets`.
    pub fn expand(
        &self,
        kind: &TokenStream,
        build: &TokenStream,
        has_offsets: bool,
        methods: &TokenStream,
    ) -> TokenStream {
        let (library, name) = (&self.input.library, &self.input.item.ident);
        let (parameters, arguments, bounds) = self.generics.split_for_impl();
        let (meta, own_default) = (self.meta.expand(library), self.own_default());
        let offsets = has_offsets.then(|| code!(.with_offsets()));
        let default = (self.default_source == DefaultSource::Implemented).then(|| {
            code! {
                #[automatically_derived]
                impl #parameters ::core::default::Default for #name #arguments #bounds {
                    fn default() -> Self {
                        #library::__private::default_of()
                    }
                }
            }
        });
        code! {
            #[automatically_derived]
            impl #parameters #library::reflect::Reflect for #name #arguments #bounds {
                const TYPE: &'static #library::__private::Typed<Self> = &{
                    let kind = || #kind;
                    let build = |place: *mut ::core::primitive::u8| {
                        let place = place.cast::<Self>();
                        if let ::core::option::Option::Some(make) = #own_default {
                            return #library::__private::Built::keep(unsafe { #library::__private::build_with(place, make) });
                        }
                        #build
                    };
                    let typed = unsafe { #library::__private::Typed::built_in_place(kind, build) #offsets };
                    typed.copied_if(#library::__private::Probe::<Self>::IS_COPY).with_meta(#meta)
                };
            }

            #[automatically_derived]
            impl #parameters #library::reflect::Value for #name #arguments #bounds {
                #methods
            }

            #default
        }
    }
}

/// Whether `parameter` occurs in no field but a `PhantomData`, so that it need not be reflected.
fn is_only_a_marker(item: &syn::DeriveInput, parameter: &Ident) -> bool {
    fn mentions(tokens: TokenStream, name: &Ident) -> bool {
        tokens.into_iter().any(|token| match token {
            TokenTree::Group(group) => mentions(group.stream(), name),
            token => matches!(token, TokenTree::Ident(ident) if ident == *name),
        })
    }
    let fields: Vec<_> = match &item.data {
        syn::Data::Struct(data) => data.fields.iter().collect(),
        syn::Data::Enum(data) => data.variants.iter().flat_map(|variant| &variant.fields).collect(),
        syn::Data::Union(_) => Vec::new(),
    };
    fields.iter().all(|field| match &field.ty {
        syn::Type::Path(ty) if ty.path.segments.last().is_some_and(|last| last.ident == "PhantomData") => true,
        ty => !mentions(ty.to_token_stream(), parameter),
    })
}

/// Wraps a macro's output so that `Probe` has its fallbacks.
pub fn scoped(library: &TokenStream, items: &TokenStream) -> TokenStream {
    code! {
        const _: () = {
            use #library::__private::Lacks as _;
            #items
        };
    }
}

/// Stands in for the output after an error.
pub fn stub(input: &Input) -> TokenStream {
    let (library, name) = (&input.library, &input.item.ident);
    let mut generics = input.item.generics.clone();
    generics
        .make_where_clause()
        .predicates
        .push(parse_quote!(for<'stub> Self: ::core::clone::Clone + ::core::marker::Send + 'static));
    let (parameters, arguments, bounds) = generics.split_for_impl();
    code! {
        impl #parameters #library::reflect::Reflect for #name #arguments #bounds {
            const TYPE: &'static #library::__private::Typed<Self> = &#library::__private::Typed::stub();
        }

        impl #parameters #library::reflect::Value for #name #arguments #bounds {
            #library::__common_value_methods!();
        }
    }
}

/// How a struct or variant with these fields looks to serde if none of them is a property.
pub fn empty_form(library: &TokenStream, fields: &syn::Fields) -> TokenStream {
    match fields {
        syn::Fields::Unit => code!(#library::__private::EmptyForm::Unit),
        syn::Fields::Unnamed(_) => code!(#library::__private::EmptyForm::Parentheses),
        syn::Fields::Named(_) => code!(#library::__private::EmptyForm::Braces),
    }
}
