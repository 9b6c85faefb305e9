//! Makes the README and every page of the manual a doctest.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let root = Path::new(&env::var_os("CARGO_MANIFEST_DIR").expect("cargo sets this")).join("..");
    println!("cargo::rerun-if-changed={}", root.join("docs").display());
    let mut pages: Vec<PathBuf> =
        fs::read_dir(root.join("docs"))?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?;
    pages.push(root.join("README.md"));
    pages.sort();

    let mut modules = String::new();
    for page in pages.iter().filter(|page| page.extension().is_some_and(|extension| extension == "md")) {
        let name = page.file_stem().unwrap_or_default().to_string_lossy().replace('-', "_").to_lowercase();
        let _ = writeln!(modules, "#[doc = include_str!({page:?})]\nmod page_{name} {{}}");
    }
    fs::write(Path::new(&env::var_os("OUT_DIR").expect("cargo sets this")).join("manual.rs"), modules)
}
