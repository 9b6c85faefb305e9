//! Stands for any attribute that rewrites a struct after `#[uclass]` or `#[ustruct]` has read it.

use proc_macro::TokenStream;

/// Replaces the item with the one in its parentheses.
#[proc_macro_attribute]
pub fn becomes(replacement: TokenStream, _item: TokenStream) -> TokenStream {
    replacement
}
