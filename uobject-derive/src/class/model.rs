//! What a `#[uclass]` says, checked.

use proc_macro2::Ident;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Expr, LitInt, LitStr, Member, Path, Token, Type};

use crate::fields::{self, Field, Holder};
use crate::item::{Input, has_repr};
use crate::meta::{self, Meta};
use crate::options::{self, Key, is_identifier};
use crate::support::refuse;

const USAGES: [&str; 10] = [
    "path = \"/Script/Module.Name\"",
    fields::ALIAS,
    "abstract",
    "hooks",
    "implements(Trait)",
    "creator = Class",
    "config = \"Game\"",
    "version = 1",
    "subobject(name = Class)",
    meta::USAGE,
];

#[derive(Default)]
pub struct Class {
    pub name: String,
    pub package: Option<String>,
    pub aliases: Vec<LitStr>,
    pub meta: Meta,
    pub is_abstract: bool,
    pub hooks: Option<Ident>,
    pub interfaces: Vec<Path>,
    pub creator: Option<Type>,
    pub config_family: Option<LitStr>,
    pub version: u32,
    pub swaps: Vec<Swap>,
    pub base: Option<Base>,
    pub fields: Vec<Field>,
}

pub struct Base {
    pub member: Member,
    pub ty: Type,
    pub defaults: Vec<BaseDefault>,
}

/// `stats.speed = 2.0` in `#[base(…)]`.
pub struct BaseDefault {
    pub path: Punctuated<Member, Token![.]>,
    pub value: Expr,
}

/// `mesh = Fancy` or `mesh = None` in `subobject(…)`.
pub struct Swap {
    pub name: String,
    pub class: Option<Path>,
}

impl Parse for BaseDefault {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let span = input.span();
        let read = || -> syn::Result<_> {
            let path = Punctuated::parse_separated_nonempty(input)?;
            input.parse::<Token![=]>()?;
            Ok(BaseDefault { path, value: input.parse()? })
        };
        read().map_err(|_| syn::Error::new(span, "write an inherited default as `#[base(field = value)]`"))
    }
}

impl Parse for Swap {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let span = input.span();
        let read = || -> syn::Result<_> {
            let name = if input.peek(LitStr) {
                input.parse::<LitStr>()?.value()
            } else {
                Ident::parse_any(input)?.unraw().to_string()
            };
            input.parse::<Token![=]>()?;
            let class: Path = input.parse()?;
            Ok(Swap { name, class: (!class.is_ident("None")).then_some(class) })
        };
        read().map_err(|_| syn::Error::new(span, "write this as `subobject(name = Class)` or `subobject(name = None)`"))
    }
}

impl Base {
    pub fn parse(fields: &syn::Fields) -> syn::Result<Option<Base>> {
        let Some((field, member)) = fields.iter().zip(fields.members()).next() else { return Ok(None) };
        let find = |name| field.attrs.iter().find(|attribute| attribute.path().is_ident(name));
        if find("base").is_none() {
            return Ok(None);
        }
        if let Some(property) = find("uproperty") {
            return refuse(
                property,
                "the base is no property; change an inherited default with `#[base(field = value)]`",
            );
        }
        let defaults =
            Punctuated::<BaseDefault, Token![,]>::parse_terminated.parse2(options::gather(&field.attrs, "base")?)?;
        Ok(Some(Base { member, ty: field.ty.clone(), defaults: defaults.into_iter().collect() }))
    }
}

impl Class {
    /// Keeps the options that it has read, also after an error.
    pub fn read_options(&mut self, input: &Input) -> syn::Result<()> {
        (self.name, self.meta) = (input.item.ident.unraw().to_string(), Meta::new(&input.item.attrs));
        options::parse(input.options.clone(), "`#[uclass]`", &USAGES, |key| self.read_option(key))
    }

    fn read_option(&mut self, key: &Key<'_>) -> syn::Result<()> {
        match key.name().as_str() {
            "path" => {
                let path: LitStr = key.value()?;
                let (package, name) = split_path(&path.value())
                    .map_or_else(|| refuse(&path, "write a class's path like \"/Script/Module.Name\""), Ok)?;
                (self.package, self.name) = (Some(package), name);
            }
            "alias" => match key.value::<LitStr>()? {
                alias if is_identifier(&alias.value()) || split_path(&alias.value()).is_some() => {
                    self.aliases.push(alias)
                }
                alias => return refuse(alias, "write a class's alias like \"Name\" or \"/Script/Module.Name\""),
            },
            "abstract" => self.is_abstract = true,
            "hooks" => self.hooks = Some(key.ident.clone()),
            "implements" => self.interfaces.extend(key.list()?),
            "creator" => self.creator = Some(key.value()?),
            "config" => self.config_family = Some(key.identifier()?),
            "version" => self.version = key.value::<LitInt>()?.base10_parse()?,
            "subobject" => self.swaps = key.list()?,
            _ => self.meta.entries.extend(key.list()?),
        }
        Ok(())
    }

    pub fn parse(input: &Input, fields: &syn::Fields) -> syn::Result<Class> {
        let item = &input.item;
        if !item.generics.params.is_empty() {
            return refuse(&item.generics, "a class cannot be generic; put the generic part in a `#[ustruct]` field");
        }
        if has_repr(item, &["transparent", "Rust"]) {
            return refuse(&item.ident, "a class is `repr(C)`; remove its other `repr`");
        }
        let mut class = Class::default();
        class.read_options(input)?;
        class.base = Base::parse(fields)?;
        class.fields = fields::parse_all(fields, class.base.iter().len(), Holder::Class)?;
        Ok(class)
    }

    /// A default that a `Default` of the user's would contradict.
    pub fn first_default(&self) -> Option<&Expr> {
        let inherited = self.base.iter().flat_map(|base| &base.defaults).map(|default| &default.value);
        inherited.chain(self.fields.iter().filter_map(|field| field.default.as_ref())).next()
    }
}

fn split_path(path: &str) -> Option<(String, String)> {
    let (package, name) = path.split_once('.')?;
    let is_valid = is_identifier(name)
        && package.strip_prefix('/')?.split('/').all(|folder| is_identifier(&folder.replace('-', "")));
    is_valid.then(|| (package.to_owned(), name.to_owned()))
}
