//! Makes doctests of every page of the manual, and of the documentation of the macros.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let root = Path::new(&env::var_os("CARGO_MANIFEST_DIR").expect("cargo sets this")).join("..");
    println!("cargo::rerun-if-changed={}", root.join("docs").display());
    let mut pages: Vec<PathBuf> =
        fs::read_dir(root.join("docs"))?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?;
    pages.sort();

    let mut modules = String::new();
    for page in pages.iter().filter(|page| page.extension().is_some_and(|extension| extension == "md")) {
        let name = page.file_stem().unwrap_or_default().to_string_lossy().replace('-', "_").to_lowercase();
        let text = match name.as_str() {
            "tutorial" => format!("{:?}", follow_tutorial(&fs::read_to_string(page)?)),
            _ => format!("include_str!({page:?})"),
        };
        let _ = writeln!(modules, "#[doc = {text}]\nmod page_{name} {{}}");
    }

    let macros = root.join("uobject-derive/src/lib.rs");
    println!("cargo::rerun-if-changed={}", macros.display());
    let source = fs::read_to_string(macros)?;
    let comments: Vec<_> = source.lines().filter_map(|line| line.strip_prefix("///")).collect();
    let _ = writeln!(modules, "#[doc = {:?}]\nmod macros {{}}", comments.join("\n"));
    fs::write(Path::new(&env::var_os("OUT_DIR").expect("cargo sets this")).join("manual.rs"), modules)
}

/// One doctest of the program that a reader has at the end, run in a new folder that holds the page's ini file.
fn follow_tutorial(page: &str) -> String {
    let blocks = |language| page.split("```").skip(1).step_by(2).filter_map(move |block| block.strip_prefix(language));
    let mut code = blocks("rust");
    let program = code.next().expect("the tutorial has code");
    let (start, end) =
        program.split_once("// The later steps go here.").expect("its first block has room for the rest");
    let (steps, ini): (String, String) = (code.collect(), blocks("ini").collect());
    format!(
        "```standalone_crate{start}
        let folder = tempfile::tempdir()?;
        std::env::set_current_dir(&folder)?;
        std::fs::write(\"Game.ini\", {ini:?}.replace(\"dungeon\", module_path!()))?;
        {steps}{end}```"
    )
}
