//! A field with its `#[uproperty(…)]`, and the code that describes and initialises it.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, ExprLit, Lit, LitStr, Member, Type};

use crate::item::Input;
use crate::meta::{self, Meta};
use crate::network;
use crate::options;
use crate::support::{check_distinct, code, located_at, refuse, replace_self};

/// What holds a field, which decides the options that it takes.
#[derive(Clone, Copy, PartialEq)]
pub enum Holder {
    Class,
    Struct,
    Variant,
}

pub const NAME: &str = "name = \"…\"";
pub const ALIAS: &str = "alias = \"…\"";
/// Those of a variant's field come first, then those that a struct adds, then a class's.
const USAGES: [&str; 12] = [
    "default = expr",
    NAME,
    ALIAS,
    "instanced",
    "serde",
    "skip",
    meta::USAGE,
    "transient",
    "save_game",
    "config",
    "subobject",
    network::REPLICATED,
];
/// In the order of the bits of `FieldFlags`.
const FLAGS: [&str; 9] = [
    "config",
    "transient",
    "subobject",
    "instanced",
    "save_game",
    "replicated",
    "owner_only",
    "skip_owner",
    "initial_only",
];

pub struct Field {
    pub member: Member,
    pub ty: Type,
    pub name: String,
    pub span: Span,
    pub default: Option<Expr>,
    aliases: Vec<LitStr>,
    meta: Meta,
    keys: Vec<Ident>,
}

/// Reads the fields from position `first` on.
pub fn parse_all(fields: &syn::Fields, first: usize, holder: Holder) -> syn::Result<Vec<Field>> {
    let fields = fields.iter().zip(fields.members()).skip(first);
    let all: Vec<_> = fields.map(|(field, member)| Field::parse(field, member, holder)).collect::<syn::Result<_>>()?;
    let names: Vec<_> = properties(&all).flat_map(Field::names).collect();
    check_distinct(names.iter().map(|(name, span)| (name.as_str(), *span)))?;
    Ok(all)
}

/// Those that are not skipped.
pub fn properties(fields: &[Field]) -> impl Iterator<Item = &Field> + Clone {
    fields.iter().filter(|field| !field.has("skip"))
}

impl Field {
    fn parse(source: &syn::Field, member: Member, holder: Holder) -> syn::Result<Field> {
        if let Some(base) = source.attrs.iter().find(|attribute| attribute.path().is_ident("base")) {
            return match holder {
                Holder::Class => refuse(base, "a class has one `#[base]`, and it is the first field; move this one up"),
                _ => refuse(base, "only a `#[uclass]` has a base; make this an ordinary field"),
            };
        }
        let (name, span) = match &member {
            Member::Named(ident) => (ident.unraw().to_string(), ident.span()),
            Member::Unnamed(index) => (index.index.to_string(), source.ty.span()),
        };
        let (ty, meta) = (source.ty.clone(), Meta::new(&source.attrs));
        let mut field = Field { member, ty, name, span, default: None, aliases: Vec::new(), meta, keys: Vec::new() };
        let (place, usages) = match holder {
            Holder::Class => ("`#[uproperty]`", &USAGES[..]),
            Holder::Struct => ("`#[uproperty]` in a struct", &USAGES[..9]),
            Holder::Variant => ("`#[uproperty]` in a variant", &USAGES[..7]),
        };
        options::parse(options::gather(&source.attrs, "uproperty")?, place, usages, |key| {
            field.keys.push(key.ident.clone());
            match key.name().as_str() {
                "replicated" => field.keys.extend(network::conditions(key, &mut field.meta.entries)?),
                "default" => field.default = Some(key.value()?),
                "name" => field.name = key.identifier()?.value(),
                "alias" => field.aliases.push(key.identifier()?),
                "meta" => field.meta.entries.extend(key.list()?),
                _ => {}
            }
            Ok(())
        })?;
        field.validate()?;
        Ok(field)
    }

    fn validate(&self) -> syn::Result<()> {
        for key in &self.keys {
            let is = |any_of: &[&str]| any_of.iter().any(|name| key == name);
            if self.has("skip") && !is(&["skip", "default"]) {
                return refuse(
                    key,
                    format!("a skipped field is no property, so `{key}` does nothing; remove one of the two"),
                );
            }
            if self.has("subobject") && is(&["default", "config", "serde"]) {
                return refuse(
                    key,
                    format!("a `subobject` is made with its object, so it cannot have `{key}`; remove one of the two"),
                );
            }
            if self.has("transient") && is(&["save_game"]) {
                return refuse(
                    key,
                    "a `transient` field is never saved, so `save_game` does nothing; remove one of the two",
                );
            }
            if self.has("serde") && is(&["instanced"]) {
                return refuse(key, "a `serde` field holds no references, so `instanced` does nothing; remove it");
            }
        }
        Ok(())
    }

    /// Its name and aliases, each with the place where it is written.
    pub fn names(&self) -> impl Iterator<Item = (String, Span)> {
        let aliases = self.aliases.iter().map(|alias| (alias.value(), alias.span()));
        std::iter::once((self.name.clone(), self.span)).chain(aliases)
    }

    pub fn has(&self, key: &str) -> bool {
        self.keys.iter().any(|own| own == key)
    }

    /// Whether its type must be `Reflect`.
    pub fn is_reflected(&self) -> bool {
        !self.has("skip") && !self.has("serde")
    }

    /// The type of a property, as the one trait through which the output may use it.
    pub fn qualified_type(&self, library: &TokenStream) -> TokenStream {
        let (ty, bound) = (&self.ty, if self.has("serde") { code!(SerdeField) } else { code!(ReflectedField) });
        code!(<#ty as #library::__private::#bound>)
    }

    /// A `Field` value. Only a struct's or class's has an offset.
    pub fn describe(&self, library: &TokenStream, has_offset: bool) -> TokenStream {
        let (Field { name, member, aliases, .. }, ty) = (self, self.qualified_type(library));
        let offset = if has_offset { code!(::core::mem::offset_of!(Self, #member)) } else { code!(0) };
        let described = code!(#library::reflect::Field::new(#name, #ty::TYPE, #offset));
        let flags: u32 = FLAGS.iter().enumerate().map(|(bit, flag)| u32::from(self.has(flag)) << bit).sum();
        if flags == 0 && aliases.is_empty() && self.meta.is_empty() {
            return described;
        }
        let meta = self.meta.expand(library);
        code!(#described.with(#flags, &[#(#aliases),*], #meta))
    }

    /// The first value, as an expression.
    pub fn default_value(&self, input: &Input) -> TokenStream {
        let (library, ty, qualified) = (&input.library, &self.ty, self.qualified_type(&input.library));
        match &self.default {
            Some(value) => convert_literal(value, library),
            None if self.is_reflected() => code!(#qualified::make()),
            None => quote_spanned!(ty.span()=> ::core::default::Default::default()),
        }
    }

    /// The type whose `Default` gives the first value of a field that is not reflected, and whether
    /// it is an array's element.
    fn defaulted_type(&self) -> Option<(&Type, bool)> {
        match &self.ty {
            _ if self.is_reflected() || self.default.is_some() => None,
            Type::Array(array) => Some((&array.elem, true)),
            ty => Some((ty, false)),
        }
    }

    /// Statements that write the first value through `place`, and leave a guard in `built`.
    ///
    /// A user's expression goes into a closure of its own, outside the `unsafe` block.
    fn build(&self, input: &Input, built: &Ident) -> TokenStream {
        let (library, Field { member, ty, .. }) = (&input.library, self);
        let at = code!(&raw mut (*place).#member);
        let (make, is_repeated) = match (&self.default, self.defaulted_type()) {
            (Some(Expr::Repeat(repeat)), _) if matches!(ty, Type::Array(_)) => {
                let (item, length) = (convert_literal(&repeat.expr, library), &repeat.len);
                (code!({ let _: fn(&#ty) -> &[_; #length] = |array| array; || #item }), true)
            }
            (Some(_), _) => {
                let value = self.default_value(input);
                (code!(|| -> #ty { #value }), false)
            }
            // The holder's own `Default` may stand in, which `check_defaults` has seen to.
            (None, Some((ty, is_repeated))) if input.item.generics.params.is_empty() => {
                (code!(|| ::core::option::Option::unwrap(#library::__private::Probe::<#ty>::DEFAULT)()), is_repeated)
            }
            (None, Some((_, is_repeated))) => {
                (quote_spanned!(ty.span()=> ::core::default::Default::default), is_repeated)
            }
            (None, None) => {
                let qualified = self.qualified_type(library);
                return code!(let #built = unsafe { #qualified::build(#at) };);
            }
        };
        let build = if is_repeated { code!(build_repeated) } else { code!(build_with) };
        code! {
            let make = #make;
            let #built = unsafe { #library::__private::#build(#at, make) };
        }
    }
}

/// Lets a string literal be the default of a `String`, a `Name` and the like.
pub fn convert_literal(value: &Expr, library: &TokenStream) -> TokenStream {
    match value {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => {
            let library = located_at(library, text.span());
            quote_spanned!(text.span()=> #library::__private::FromLiteral::from_literal(#text))
        }
        other => other.to_token_stream(),
    }
}

/// Statements that initialise `fields` through `place: *mut Self`. If one panics, those before it
/// are dropped. `others` are the members that the caller has initialised.
pub fn build_all(input: &Input, fields: &[Field], others: &[Member]) -> TokenStream {
    let library = &input.library;
    let guards: Vec<_> =
        (0..fields.len()).map(|index| format_ident!("built_{index}", span = Span::mixed_site())).collect();
    let statements = fields.iter().zip(&guards).map(|(field, built)| field.build(input, built));
    let members: Vec<_> = others.iter().chain(fields.iter().map(|field| &field.member)).collect();
    let (own, types) = (fields.iter().map(|field| &field.member), fields.iter().map(|field| &field.ty));
    code! {
        // Fails to compile if a later attribute has added a field, changed a type or packed the struct.
        // A `*const` would let a subtype pass.
        let _ = |this: &mut Self| {
            let Self { #(#members: _),* } = this;
            #(let _ = &this.#members;)*
            #(let _: *mut #types = &raw mut this.#own;)*
        };
        #(#statements)*
        #(#library::__private::Built::keep(#guards);)*
    }
}

/// Compile-time checks that each field that is not reflected gets a first value from somewhere.
pub fn check_defaults(input: &Input, fields: &[Field], may_use_holders: bool) -> TokenStream {
    let (library, holder) = (&input.library, &input.item.ident);
    let checks = fields.iter().filter(|_| input.item.generics.params.is_empty()).filter_map(|field| {
        let ty = replace_self(field.defaulted_type()?.0.to_token_stream(), holder);
        let message = format!("the field `{}` has no `Default`; give it `#[uproperty(default = …)]`", field.name);
        let has_default = code!(#library::__private::Probe::<#ty>::DEFAULT.is_some() || (#may_use_holders && #library::__private::Probe::<#holder>::DEFAULT.is_some()));
        Some(static_check(field.span, &has_default, &message))
    });
    checks.collect()
}

pub fn static_check(span: Span, condition: &TokenStream, message: &str) -> TokenStream {
    quote_spanned!(span=> const _: () = ::core::assert!(#condition, #message);)
}
