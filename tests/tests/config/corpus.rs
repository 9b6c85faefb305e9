//! Files of shipped projects, in the folder that `UOBJECT_INI_CORPUS` names. Without it these tests do nothing.

use std::path::PathBuf;

use uobject::config::{Config, IniFile};

use crate::lines_of;

pub fn corpus() -> Vec<PathBuf> {
    let Some(folder) = std::env::var_os("UOBJECT_INI_CORPUS") else { return Vec::new() };
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = paths.filter(|path| path.extension().is_some_and(|extension| extension == "ini")).collect();
    assert!(!files.is_empty(), "UOBJECT_INI_CORPUS names a folder without ini files");
    files
}

#[test]
fn every_file_loads_and_is_written_back_unchanged() {
    let scratch = tempfile::tempdir().unwrap();
    let copy = scratch.path().join("copy.ini");
    for path in corpus() {
        let mut config = Config::new();
        config.add_file(&path).unwrap();
        // One shipped file has a value on a line of its own, and two lines that lack their `=`.
        let faults: &[u32] = if path.ends_with("Cesium-Engine.ini") { &[89, 124, 141] } else { &[] };
        assert_eq!(lines_of(&config.warnings()), faults, "{:#?}", config.warnings());
        assert!(!config.sections().is_empty(), "{path:?}");

        IniFile::open(&path).unwrap().save(&copy).unwrap();
        assert!(std::fs::read(&copy).unwrap() == std::fs::read(&path).unwrap(), "{path:?}");
    }
}

#[test]
fn editing_one_key_of_a_file_leaves_all_others_as_they_were() {
    for path in corpus() {
        let mut before = Config::new();
        before.add_file(&path).unwrap();
        let keys: Vec<_> = before
            .sections()
            .into_iter()
            .flat_map(|section| before.keys(section).into_iter().map(move |key| (section, key)))
            .collect();
        for &edited in keys.iter().step_by(keys.len().div_ceil(8)) {
            let mut file = IniFile::open(&path).unwrap();
            file.set(edited.0, edited.1, "new").unwrap();
            let mut after = Config::new();
            after.add_text("edited", file.to_bytes()).unwrap();
            for &(section, key) in &keys {
                let expected = if (section, key) == edited { vec!["new"] } else { before.get_array(section, key) };
                assert_eq!(after.get_array(section, key), expected, "{path:?}");
            }
        }
    }
}
