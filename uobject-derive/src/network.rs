//! The options `replicated(…)` and `remote(…)`, which become flags and metadata for a network layer to read.

use proc_macro2::Ident;
use syn::{Expr, LitStr, parse_quote};

use crate::meta::Entry;
use crate::options::{self, Key};
use crate::support::refuse;

pub const REPLICATED: &str = "replicated";
pub const REMOTE: &str = "remote(server | owner | all)";
const CONDITIONS: [&str; 5] = ["owner_only", "skip_owner", "initial_only", "precision = 0.01", "notify = \"…\""];

/// Reads what may follow `replicated`. Gives the keys in it.
pub fn conditions(key: &Key<'_>, entries: &mut Vec<Entry>) -> syn::Result<Vec<Ident>> {
    let mut keys: Vec<Ident> = Vec::new();
    options::parse(key.group().unwrap_or_default(), "`replicated`", &CONDITIONS, |key| {
        let name = key.name();
        match name.as_str() {
            "precision" => entries.push(Entry::new("net_precision", key.value()?)),
            "notify" => {
                let function = key.identifier()?;
                entries.push(Entry::new("net_notify", parse_quote!(#function)));
            }
            "owner_only" | "skip_owner" if keys.iter().any(|key| key == "owner_only" || key == "skip_owner") => {
                return refuse(&key.ident, "with `owner_only` and `skip_owner` nobody gets it; remove one of the two");
            }
            _ => {}
        }
        keys.push(key.ident.clone());
        Ok(())
    })?;
    Ok(keys)
}

/// Reads what follows `remote`.
pub fn remote(key: &Key<'_>, entries: &mut Vec<Entry>) -> syn::Result<()> {
    let mut receivers = Vec::new();
    options::parse(key.group().unwrap_or_default(), "`remote`", &["server", "owner", "all", "unreliable"], |key| {
        match key.name().as_str() {
            "unreliable" => entries.push(Entry::new("net_unreliable", parse_quote!(true))),
            receiver => receivers.push(LitStr::new(receiver, key.ident.span())),
        }
        Ok(())
    })?;
    let [receiver] = &receivers[..] else { return key.misused() };
    let receiver: Expr = parse_quote!(#receiver);
    entries.push(Entry::new("net_remote", receiver));
    Ok(())
}
