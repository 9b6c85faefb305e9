//! The commands on ini files.

use std::io::{self, Read};

use serde_json::json;
use uobject::config::{Config, Folders, Setting};
use uobject::{Error, Result};

use crate::Status;
use crate::arguments::Layers;
use crate::files::{check_one_stream, is_stream};
use crate::output::{complain, fault_json, print_json, print_lines, printable};

/// Just past what the library accepts, so that it refuses an endless stream.
const MAX_STREAM: u64 = (64 << 20) + 1;

pub fn read(layers: &Layers) -> Result<Config> {
    check_one_stream(&layers.paths)?;
    let mut config = Config::new();
    for path in &layers.paths {
        if is_stream(path) {
            let mut bytes = Vec::new();
            io::stdin().take(MAX_STREAM).read_to_end(&mut bytes)?;
            config.add_text("-", bytes)?;
        } else if path.is_dir() {
            config
                .add_folder(layers.platform.iter().fold(Folders::new(path), |folders, name| folders.platform(name)))?;
        } else {
            config.add_file(path)?;
        }
    }
    // Other text would get a warning for each of its lines.
    if let Some(first) = config.warnings().first().filter(|_| config.sections().is_empty()) {
        return Err(Error::other(format!("not an ini file, since it has no [Section]: {first}")));
    }
    let config = layers.family.iter().fold(config, |config, name| config.family(name));
    // A folder without a single file of the right name would otherwise pass every check.
    if layers.paths.iter().all(|path| path.is_dir()) && config.sections().is_empty() && config.warnings().is_empty() {
        let hint = "name the ini files, or a folder with files such as DefaultGame.ini";
        return Err(Error::other(format!("{}: no settings were found; {hint}", layers.paths[0].display())));
    }
    Ok(config)
}

pub fn check(layers: &Layers, json: bool) -> Result<Status> {
    let config = read(layers)?;
    let (warnings, sections) = (config.warnings(), config.sections());
    if json {
        let warnings: Vec<_> =
            warnings.iter().map(|warning| fault_json(warning.message(), warning.location())).collect();
        print_json(&json!({"ok": warnings.is_empty(), "sections": sections, "warnings": warnings}))?;
    } else if warnings.is_empty() {
        print_lines([format!("ok: {} section{}", sections.len(), if sections.len() == 1 { "" } else { "s" })])?;
    } else {
        print_lines(&warnings)?;
    }
    Ok(Status::yes_if(warnings.is_empty()))
}

pub fn get(section: &str, key: &str, layers: &Layers, json: bool) -> Result<Status> {
    let section = section.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(section);
    let config = read(layers)?;
    let (values, history) = (config.get_array(section, key), config.provenance(section, key));
    // A line that could not be read may be the very one that was meant.
    config.warnings().iter().for_each(|warning| complain(&format_args!("warning: {warning}")));

    if json {
        let lines: Vec<_> = history.iter().map(setting_json).collect();
        print_json(&json!({"section": section, "key": key, "values": values, "lines": lines}))?;
    } else {
        let line = |setting: &Setting| format!("  {} {setting}", if setting.is_in_effect() { '*' } else { ' ' });
        print_lines(values.iter().map(printable).chain(history.iter().map(line)))?;
    }
    let has_value = !values.is_empty() || history.iter().any(Setting::is_in_effect);
    if !has_value {
        complain(&printable(why_no_value(&config, section, key, &history)));
    }
    Ok(Status::yes_if(has_value))
}

fn setting_json(setting: &Setting) -> serde_json::Value {
    json!({
        "file": setting.location().file(),
        "line": setting.location().line(),
        "operator": setting.operator().prefix(),
        "key": setting.key(),
        "value": setting.value(),
        "in_effect": setting.is_in_effect(),
    })
}

fn why_no_value(config: &Config, section: &str, key: &str, history: &[Setting]) -> String {
    let sections = config.sections();
    if !history.is_empty() {
        format!("the lines about `{key}` leave it without a value")
    } else if sections.iter().any(|name| name.eq_ignore_ascii_case(section.trim())) {
        format!("[{section}] has no key `{key}`{}", nearest(key, &config.keys(section)))
    } else {
        format!("there is no section [{section}]{}", nearest(section, &sections))
    }
}

/// A hint at the name that is spelled most alike, or that ends with `wrong` as a class's path does.
fn nearest(wrong: &str, names: &[&str]) -> String {
    let wrong = wrong.to_lowercase();
    let distance = |name: &str| match name.to_lowercase() {
        name if name.ends_with(&format!(".{wrong}")) => 0,
        name if name.len().abs_diff(wrong.len()) > 2 => usize::MAX,
        name => strsim::osa_distance(&wrong, &name),
    };
    let best = names.iter().map(|name| (distance(name), name)).filter(|&(distance, _)| distance <= 2).min();
    best.map_or_else(String::new, |(_, name)| format!("; did you mean `{name}`?"))
}
