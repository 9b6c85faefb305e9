//! What all the macros share.

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::ToTokens;

/// `quote!` whose local variables are out of reach of the users' expressions that it embeds.
macro_rules! code {
    ($($tokens:tt)*) => {
        quote::quote_spanned!(proc_macro2::Span::mixed_site()=> $($tokens)*)
    };
}
pub(crate) use code;

/// The path of the `uobject` crate, under whatever name the user's manifest gives it.
pub fn library() -> TokenStream {
    let name = match crate_name("uobject") {
        Ok(FoundCrate::Name(name)) => name,
        Ok(FoundCrate::Itself) | Err(_) => "uobject".to_owned(),
    };
    let name = Ident::new(&name, Span::call_site());
    quote::quote!(::#name)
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
pub fn replace_self(tokens: TokenStream, name: &Ident) -> TokenStream {
    let replace = |token| match token {
        TokenTree::Ident(ident) if ident == "Self" => name.clone().into(),
        TokenTree::Group(group) => Group::new(group.delimiter(), replace_self(group.stream(), name)).into(),
        other => other,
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
