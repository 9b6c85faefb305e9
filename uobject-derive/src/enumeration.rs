//! `#[uenum]`.

use proc_macro2::{Ident, TokenStream};
use syn::LitStr;
use syn::ext::IdentExt;

use crate::fields::{self, Field, Holder, properties, static_check};
use crate::item::Input;
use crate::meta::{self, Meta};
use crate::options;
use crate::support::{check_distinct, code, refuse};
use crate::value::{DefaultSource, ValueType, empty_form, scoped};

const NO_DEFAULT: &str = "this enum needs a default; mark one variant `#[default]`";

struct Variant {
    ident: Ident,
    name: String,
    aliases: Vec<LitStr>,
    meta: Meta,
    fields: Vec<Field>,
    is_default: bool,
}

impl Variant {
    fn parse(source: &syn::Variant) -> syn::Result<Variant> {
        let mut variant = Variant {
            ident: source.ident.clone(),
            name: source.ident.unraw().to_string(),
            aliases: Vec::new(),
            meta: Meta::new(&source.attrs),
            fields: fields::parse_all(&source.fields, 0, Holder::Variant)?,
            is_default: source.attrs.iter().any(|attribute| attribute.path().is_ident("default")),
        };
        let usages = [fields::NAME, fields::ALIAS, meta::USAGE];
        options::parse(options::gather(&source.attrs, "uproperty")?, "`#[uproperty]` on a variant", &usages, |key| {
            match key.name().as_str() {
                "name" => variant.name = key.identifier()?.value(),
                "alias" => variant.aliases.push(key.identifier()?),
                _ => variant.meta.entries.extend(key.list()?),
            }
            Ok(())
        })?;
        Ok(variant)
    }

    fn describe(&self, library: &TokenStream) -> TokenStream {
        let (Variant { name, aliases, .. }, meta) = (self, self.meta.expand(library));
        let fields = properties(&self.fields).map(|field| field.describe(library, false));
        code!(#library::reflect::Variant::new(#name, const { &[#(#fields),*] }, &[#(#aliases),*], #meta))
    }

    fn with_default_data(&self, input: &Input) -> TokenStream {
        let ident = &self.ident;
        let (members, values): (Vec<_>, Vec<_>) =
            self.fields.iter().map(|field| (&field.member, field.default_value(input))).unzip();
        code!(Self::#ident { #(#members: #values),* })
    }
}

pub fn expand(input: &Input, source: &syn::DataEnum) -> syn::Result<TokenStream> {
    let (library, name) = (&input.library, &input.item.ident);
    let value = ValueType::parse(input, "`#[uenum]`", None)?;
    let variants: Vec<_> = source.variants.iter().map(Variant::parse).collect::<syn::Result<_>>()?;
    let mut names: Vec<_> = variants.iter().map(|variant| (variant.name.clone(), variant.ident.span())).collect();
    names.extend(variants.iter().flat_map(|variant| &variant.aliases).map(|alias| (alias.value(), alias.span())));
    check_distinct(names.iter().map(|(name, span)| (name.as_str(), *span)))?;

    let mut marked = variants.iter().filter(|variant| variant.is_default);
    let (default, mut items) = match (marked.next(), marked.next(), value.default_source) {
        _ if variants.is_empty() => return refuse(name, NO_DEFAULT),
        (_, Some(second), _) => return refuse(&second.ident, "only one variant can be `#[default]`; keep one"),
        (Some(variant), ..) => (variant.with_default_data(input), TokenStream::new()),
        (None, _, DefaultSource::Required) => (code!(::core::default::Default::default()), TokenStream::new()),
        (None, ..) if !input.item.generics.params.is_empty() => return refuse(name, NO_DEFAULT),
        (None, ..) => {
            let has_default = code!(#library::__private::Probe::<#name>::DEFAULT.is_some());
            (code!(::core::unreachable!()), static_check(name.span(), &has_default, NO_DEFAULT))
        }
    };
    let build = code! {
        let make = || -> Self { #default };
        #library::__private::Built::keep(unsafe { #library::__private::build_with(place, make) });
    };
    let described = variants.iter().map(|variant| variant.describe(library));
    let kind = code!(#library::reflect::Kind::Enum(const { &[#(#described),*] }));
    items.extend(value.expand(&kind, &build, false, &methods(input, source, &variants)));
    Ok(scoped(library, &items))
}

fn methods(input: &Input, source: &syn::DataEnum, variants: &[Variant]) -> TokenStream {
    let library = &input.library;
    let (mut traces, mut children, mut children_mut) = (Vec::new(), Vec::new(), Vec::new());
    for Variant { ident, fields, .. } in variants {
        for (index, field) in properties(fields).enumerate() {
            let (member, ty) = (&field.member, field.qualified_type(library));
            let pattern = code!(Self::#ident { #member: child, .. });
            children.push(code!((#pattern, #index) => ::core::option::Option::Some(#ty::view(child)),));
            children_mut.push(code!((#pattern, #index) => ::core::option::Option::Some(#ty::view_mut(child)),));
            traces.extend(field.is_reflected().then(|| {
                code! {
                    if let #pattern = self {
                        #ty::trace(child, _tracer);
                    }
                }
            }));
        }
    }
    let positions: Vec<_> = (0..variants.len()).collect();
    let idents = variants.iter().map(|variant| &variant.ident);
    let forms = source.variants.iter().map(|variant| empty_form(library, &variant.fields));
    let defaults = variants.iter().map(|variant| variant.with_default_data(input));
    code! {
        #library::__common_value_methods!();

        fn raw_trace(&self, _tracer: &mut #library::__private::Tracer) {
            #(#traces)*
        }

        fn raw_child(&self, index: ::core::primitive::usize) -> ::core::option::Option<&dyn #library::reflect::Value> {
            match (self, index) {
                #(#children)*
                _ => ::core::option::Option::None,
            }
        }

        fn raw_child_mut(&mut self, index: ::core::primitive::usize) -> ::core::option::Option<&mut dyn #library::reflect::Value> {
            match (self, index) {
                #(#children_mut)*
                _ => ::core::option::Option::None,
            }
        }

        fn raw_variant(&self) -> ::core::primitive::usize {
            match self {
                #(Self::#idents { .. } => #positions,)*
            }
        }

        fn raw_empty_form(&self) -> #library::__private::EmptyForm {
            [#(#forms),*][#library::reflect::Value::raw_variant(self)]
        }

        fn raw_set_variant(&mut self, index: ::core::primitive::usize) -> ::core::primitive::bool {
            *self = match index {
                #(#positions => #defaults,)*
                _ => return false,
            };
            true
        }
    }
}
