//! Ini files, layers, and the classes that read them.
#![forbid(unsafe_code)]

mod binding;
mod classes;
mod corpus;
mod corpus_classes;
mod disk;
mod editing;
mod encodings;
mod folders;
mod merging;
mod released;
mod reloading;
mod saved_lines;
mod saving;
mod saving_together;
mod syntax;
mod watching;

use std::path::{Path, PathBuf};

use uobject::Warning;
use uobject::config::Config;

/// A config whose layers are labelled `0`, `1` and so on.
fn layered(layers: &[&str]) -> Config {
    let mut config = Config::new();
    for (position, text) in layers.iter().enumerate() {
        config.add_text(&position.to_string(), *text).unwrap();
    }
    config
}

fn lines_of(warnings: &[Warning]) -> Vec<u32> {
    warnings.iter().map(|warning| warning.location().unwrap().line().unwrap()).collect()
}

/// Writes a file, and the folders that lead to it.
fn write(root: &Path, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
    let path = root.join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, contents).unwrap();
    path
}
