//! The manual as modules for rustdoc, with the links between its pages rewritten to lead to those.

use std::path::{Path, PathBuf};
use std::{env, fs};

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

pub fn expand() -> TokenStream {
    modules(&PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()).join("docs"), 0)
}

/// A checkout without symbolic links has no such folder. It gets no pages, since an error would fail a user's `cargo doc`.
fn modules(folder: &Path, depth: usize) -> TokenStream {
    let mut paths: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths.iter().filter_map(|path| module(path, depth)).collect()
}

fn module(path: &Path, depth: usize) -> Option<TokenStream> {
    let file_name = path.file_name()?.to_str()?;
    let (stem, text, inner) = match file_name.strip_suffix(".md") {
        Some(stem) => (stem, rewrite_links(&fs::read_to_string(path).ok()?, depth), TokenStream::new()),
        None => {
            let pages = Some(modules(path, depth + 1)).filter(|pages| !pages.is_empty())?;
            (file_name, format!("The pages of `docs/{file_name}`."), pages)
        }
    };
    let name = format_ident!("r#{}", stem.replace('-', "_"));
    Some(quote!(#[doc = #text] pub mod #name { #inner }))
}

/// `depth` is the number of folders between `docs` and the page.
fn rewrite_links(page: &str, depth: usize) -> String {
    let (mut rewritten, mut is_code) = (String::new(), false);
    for mut line in page.lines() {
        is_code ^= line.starts_with("```");
        while let Some((before, label, target, after)) = first_link(line).filter(|_| !is_code) {
            rewritten += &match address(target, depth) {
                Some(address) => format!("{before}[{label}]({address})"),
                None if before.ends_with('!') => format!("{}*(Picture: {label})*", before.trim_end_matches('!')),
                None => format!("{before}{label}"),
            };
            line = after;
        }
        rewritten.extend([line, "\n"]);
    }
    rewritten
}

/// Splits a line around its first link: what comes before, the label, the target and the rest.
fn first_link(line: &str) -> Option<(&str, &str, &str, &str)> {
    let is_prose = |&at: &usize| line[..at].matches('`').count().is_multiple_of(2);
    let middle = line.match_indices("](").map(|(at, _)| at).find(is_prose)?;
    let start = line[..middle].rmatch_indices('[').map(|(at, _)| at).find(is_prose)?;
    let (target, after) = line[middle + 2..].split_once(')')?;
    Some((&line[..start], &line[start + 1..middle], target, after))
}

/// Where a link leads in rustdoc's output, which has a folder for each page and none of the repository's other files.
fn address(target: &str, depth: usize) -> Option<String> {
    if target.starts_with('#') || target.contains("://") {
        return Some(target.to_owned());
    }
    let (file, anchor) = target.split_at(target.find('#').unwrap_or(target.len()));
    let page = file.strip_suffix(".md").filter(|page| page.matches("../").count() <= depth)?;
    Some(format!("../{}/index.html{anchor}", page.replace('-', "_")))
}

#[cfg(test)]
mod tests {
    use super::rewrite_links;

    #[test]
    fn links_lead_to_modules_or_become_text() {
        for (page, depth, expected) in [
            ("[a](frame-loop.md#a-frame), [b](#c)", 0, "[a](../frame_loop/index.html#a-frame), [b](#c)"),
            ("[`#[uclass]`](../classes.md)", 1, "[`#[uclass]`](../../classes/index.html)"),
            ("see [the README](../README.md)", 0, "see the README"),
            ("![The game](images/game.png)", 0, "*(Picture: The game)*"),
            ("`f[0](x)` [rayon](https://docs.rs/rayon)", 0, "`f[0](x)` [rayon](https://docs.rs/rayon)"),
            ("```\nf[0](x);\n```", 0, "```\nf[0](x);\n```"),
        ] {
            assert_eq!(rewrite_links(page, depth).trim_end(), expected);
        }
    }
}
