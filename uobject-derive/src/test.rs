//! `#[uobject::test]`.

use proc_macro2::TokenStream;
use syn::ItemFn;

use crate::options;
use crate::support::{code, library, refuse};

pub fn expand(options: TokenStream, tokens: TokenStream) -> syn::Result<TokenStream> {
    options::parse(options, "`#[uobject::test]`", &[], |_| Ok(()))?;
    let mut item: ItemFn = syn::parse2(tokens)?;
    if let Some(keyword) = item.sig.asyncness {
        return refuse(keyword, "a realm is entered on one thread, so this test cannot be `async`");
    }
    let (library, output, body) = (library(), &item.sig.output, &item.block);
    item.block = syn::parse2(code!({ #library::Realm::new().enter(|| #output #body) }))?;
    Ok(code! {
        #[::core::prelude::v1::test]
        #item
    })
}
