//! Reading the lists of options in attributes.

use proc_macro2::{Ident, TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{LitStr, Token};

use crate::support::refuse;

/// One key, with whatever follows it still to be read.
pub struct Key<'a> {
    pub ident: Ident,
    input: ParseStream<'a>,
    /// How the key is written, such as `path = "…"`.
    usage: &'static str,
}

impl Key<'_> {
    pub fn name(&self) -> String {
        self.ident.unraw().to_string()
    }

    pub fn misused<T>(&self) -> syn::Result<T> {
        refuse(&self.ident, format!("write this as `{}`", self.usage))
    }

    /// Reads `= value`.
    pub fn value<T: Parse>(&self) -> syn::Result<T> {
        self.input.parse::<Token![=]>().and_then(|_| self.input.parse()).or_else(|_| self.misused())
    }

    /// Reads `(a, b)`.
    pub fn list<T: Parse>(&self) -> syn::Result<Vec<T>> {
        let Ok(group) = self.input.parse::<proc_macro2::Group>() else { return self.misused() };
        Ok(Punctuated::<T, Token![,]>::parse_terminated.parse2(group.stream())?.into_iter().collect())
    }

    /// Reads `(…)`, if that follows.
    pub fn group(&self) -> Option<TokenStream> {
        self.input.peek(syn::token::Paren).then(|| self.input.parse::<proc_macro2::Group>().ok())?.map(|it| it.stream())
    }

    /// Reads `= "name"`, for a name that property paths and text can spell.
    pub fn identifier(&self) -> syn::Result<LitStr> {
        let name: LitStr = self.value()?;
        match is_identifier(&name.value()) {
            true => Ok(name),
            false => refuse(name, "a name is made of letters, digits and underscores"),
        }
    }
}

pub fn is_identifier(text: &str) -> bool {
    text.chars().all(|c| c.is_alphanumeric() || c == '_') && text.chars().any(char::is_alphanumeric)
}

fn key_of(usage: &str) -> &str {
    usage.split([' ', '(']).next().unwrap_or(usage)
}

/// Calls `read` for each key that one of `usages` starts with, and reports all others together.
pub fn parse(
    tokens: TokenStream,
    place: &str,
    usages: &[&'static str],
    mut read: impl FnMut(&Key<'_>) -> syn::Result<()>,
) -> syn::Result<()> {
    let known = || if usages.is_empty() { "none".to_owned() } else { quoted(usages) };
    let (mut seen, mut unknown) = (Vec::new(), Vec::new());
    let parser = |input: ParseStream<'_>| {
        while !input.is_empty() {
            let ident = Ident::parse_any(input)
                .map_err(|_| input.error(format!("expected an option; {place} takes {}", known())))?;
            let Some(usage) = usages.iter().find(|usage| ident.unraw() == key_of(usage)) else {
                unknown.push(ident);
                while !input.is_empty() && !matches!(input.parse()?, TokenTree::Punct(punct) if punct.as_char() == ',')
                {
                }
                continue;
            };
            if seen.contains(usage) && !matches!(key_of(usage), "alias" | "meta" | "implements") {
                return refuse(&ident, format!("`{ident}` is given twice; keep one"));
            }
            seen.push(*usage);
            let key = Key { ident, input, usage };
            read(&key)?;
            if !input.is_empty() && input.parse::<Token![,]>().is_err() {
                return key.misused();
            }
        }
        Ok(())
    };
    parser.parse2(tokens)?;
    let Some(first) = unknown.first() else { return Ok(()) };
    refuse(first, format!("{place} has no option {}; it takes {}", quoted(&unknown), known()))
}

fn quoted(words: &[impl std::fmt::Display]) -> String {
    words.iter().map(|word| format!("`{word}`")).collect::<Vec<_>>().join(", ")
}

/// The options of all the attributes with this name, as one list.
pub fn gather(attributes: &[syn::Attribute], name: &str) -> syn::Result<TokenStream> {
    let mut all = TokenStream::new();
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident(name)) {
        let tokens = match &attribute.meta {
            syn::Meta::Path(_) => continue,
            syn::Meta::List(list) => list.tokens.clone(),
            syn::Meta::NameValue(pair) => {
                return refuse(pair, format!("write its options in parentheses: `#[{name}(…)]`"));
            }
        };
        let last = tokens.clone().into_iter().last();
        all.extend(tokens);
        if last.is_some_and(|last| !matches!(last, TokenTree::Punct(punct) if punct.as_char() == ',')) {
            all.extend(quote::quote!(,));
        }
    }
    Ok(all)
}
