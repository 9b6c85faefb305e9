//! Doc comments and `meta(…)`, as a `Meta` value.

use proc_macro2::{Ident, TokenStream};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Expr, ExprLit, Lit, Token};

use crate::support::{code, refuse};

pub const USAGE: &str = "meta(key = value)";

#[derive(Default)]
pub struct Meta {
    docs: String,
    pub entries: Vec<Entry>,
}

pub struct Entry {
    key: String,
    value: Option<Expr>,
}

impl Entry {
    pub fn new(key: &str, value: Expr) -> Entry {
        Entry { key: key.to_owned(), value: Some(value) }
    }
}

impl Parse for Entry {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let key = Ident::parse_any(input)?.unraw().to_string();
        let value: Option<Expr> = input.parse::<Option<Token![=]>>()?.map(|_| input.parse()).transpose()?;
        match &value {
            Some(Expr::Range(range))
                if range.end.is_some() && matches!(range.limits, syn::RangeLimits::HalfOpen(_)) =>
            {
                refuse(range, "a range includes its end; write it with `..=`")
            }
            _ => Ok(Entry { key, value }),
        }
    }
}

impl Meta {
    /// Starts from the doc comments among `attributes`.
    pub fn new(attributes: &[Attribute]) -> Meta {
        let lines = attributes.iter().filter_map(|attribute| match &attribute.meta {
            syn::Meta::NameValue(doc) if doc.path.is_ident("doc") => match &doc.value {
                Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Some(text.value()),
                _ => None,
            },
            _ => None,
        });
        let lines: Vec<_> = lines.map(|line| line.strip_prefix(' ').unwrap_or(&line).to_owned()).collect();
        Meta { docs: lines.join("\n").trim().to_owned(), entries: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.docs.is_empty() && self.entries.is_empty()
    }

    pub fn expand(&self, library: &TokenStream) -> TokenStream {
        let docs = &self.docs;
        let number = |bound: &Option<Box<Expr>>, open: TokenStream| {
            bound.as_ref().map_or(open, |bound| code!((#bound) as ::core::primitive::f64))
        };
        let entries = self.entries.iter().map(|Entry { key, value }| {
            let value = match value {
                None => code!(Bool(true)),
                Some(Expr::Lit(ExprLit { lit: Lit::Bool(value), .. })) => code!(Bool(#value)),
                Some(Expr::Lit(ExprLit { lit: Lit::Str(text), .. })) => code!(Text(#text)),
                Some(Expr::Range(range)) => {
                    let start = number(&range.start, code!(::core::primitive::f64::NEG_INFINITY));
                    let end = number(&range.end, code!(::core::primitive::f64::INFINITY));
                    code!(Range(#start, #end))
                }
                Some(value) => code!(Number((#value) as ::core::primitive::f64)),
            };
            code!((#key, #library::reflect::MetaValue::#value))
        });
        code!(#library::reflect::Meta::new(#docs, const { &[#(#entries),*] }))
    }
}
