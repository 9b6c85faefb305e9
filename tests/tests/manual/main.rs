//! The links of the README, the manual and the changelog.
#![forbid(unsafe_code)]

use std::fs;
use std::path::Path;

/// The lines outside fenced code.
fn prose(page: &str) -> impl Iterator<Item = &str> {
    let mut is_code = false;
    page.lines().filter(move |line| {
        is_code ^= line.starts_with("```");
        !is_code
    })
}

fn links(page: &str) -> impl Iterator<Item = &str> {
    let outside_code_spans = prose(page).flat_map(|line| line.split('`').step_by(2));
    outside_code_spans.flat_map(|text| text.split("](").skip(1)).filter_map(|rest| rest.split(')').next())
}

/// The anchor of each heading, as GitHub spells it.
fn anchors(page: &str) -> impl Iterator<Item = String> {
    prose(page).filter(|line| line.starts_with('#')).map(|heading| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    })
}

fn resolves(page: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { page.to_owned() } else { page.with_file_name(file) };
    target.exists() && (anchor.is_empty() || anchors(&fs::read_to_string(target).unwrap()).any(|own| own == anchor))
}

#[test]
fn every_link_resolves_and_the_readme_lists_every_page() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let readme = fs::read_to_string(root.join("README.md")).unwrap();
    let mut manual = Vec::new();
    for folder in ["docs", "docs/addons"] {
        let names = fs::read_dir(root.join(folder)).unwrap().map(|entry| entry.unwrap().file_name());
        manual.extend(names.map(|name| format!("{folder}/{}", name.display())).filter(|page| page.ends_with(".md")));
    }

    let mut faults = Vec::new();
    for page in manual.iter().filter(|page| !links(&readme).any(|link| link == *page)) {
        faults.push(format!("README.md does not list {page}"));
    }
    for page in manual.iter().map(String::as_str).chain(["README.md", "CHANGELOG.md"]) {
        let path = root.join(page);
        let text = fs::read_to_string(&path).unwrap();
        let broken = links(&text).filter(|link| !link.contains("://") && !resolves(&path, link));
        faults.extend(broken.map(|link| format!("{page} links to {link}, which is not there")));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
