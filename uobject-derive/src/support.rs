//! What all the macros share.

use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::ToTokens;

/// `quote!` whose local variables are out of reach of the users' expressions that it embeds.
macro_rules! code {
    ($($tokens:tt)*) => {
        quote::quote_spanned!(proc_macro2::Span::mixed_site()=> $($tokens)*)
    };
}
pub(crate) use code;

/// The path of the `uobject` crate. A crate that renames it gives it this name too, with `extern crate`.
pub fn library() -> TokenStream {
    quote::quote!(::uobject)
}

/// The same tokens, so placed that an error in them points at `span`.
pub fn located_at(tokens: &TokenStream, span: Span) -> TokenStream {
    let place = |mut token: TokenTree| {
        token.set_span(span);
        token
    };
    tokens.clone().into_iter().map(place).collect()
}

/// Keeps the item beside the error, so that one mistake gives one message.
pub fn or_item_with_error(
    item: TokenStream,
    expand: impl FnOnce(TokenStream) -> syn::Result<TokenStream>,
) -> TokenStream {
    expand(item.clone()).unwrap_or_else(|error| [error.into_compile_error(), item].into_iter().collect())
}

pub fn refuse<T>(at: impl ToTokens, message: impl std::fmt::Display) -> syn::Result<T> {
    Err(syn::Error::new_spanned(at, message))
}

/// Spells out `Self`, for a place outside the type's `impl`.
pub fn replace_self(tokens: TokenStream, name: &impl ToTokens) -> TokenStream {
    let replace = |token| match token {
        TokenTree::Ident(ident) if ident == "Self" => name.to_token_stream(),
        TokenTree::Group(group) => {
            let mut replaced = Group::new(group.delimiter(), replace_self(group.stream(), name));
            replaced.set_span(group.span());
            replaced.into_token_stream()
        }
        other => other.into(),
    };
    tokens.into_iter().map(replace).collect()
}

/// A name as look-up sees it: without case and underscores.
pub fn fold(name: &str) -> String {
    name.replace('_', "").to_ascii_lowercase()
}

/// Refuses the second of two names that look-up cannot tell apart.
pub fn check_distinct<'a>(names: impl IntoIterator<Item = (&'a str, Span)>) -> syn::Result<()> {
    let mut seen = std::collections::HashMap::new();
    for (name, span) in names {
        if let Some(earlier) = seen.insert(fold(name), name) {
            let message = format!(
                "`{name}` clashes with `{earlier}`, since look-up ignores case and underscores; \
                 give one another name with `#[uproperty(name = \"…\")]`"
            );
            return Err(syn::Error::new(span, message));
        }
    }
    Ok(())
}

pub fn mentions(tokens: TokenStream, word: &str) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(ident) => ident == word,
        TokenTree::Group(group) => mentions(group.stream(), word),
        _ => false,
    })
}
