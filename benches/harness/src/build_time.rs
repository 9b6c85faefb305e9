//! Times `cargo build` on a crate that is written for the purpose.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::Sample;

/// The root of this workspace.
pub const WORKSPACE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// What a user writes to get reflected structs from a library.
#[derive(Debug)]
pub struct Library<'a> {
    /// The lines under `[dependencies]`.
    pub dependencies: &'a str,
    pub imports: &'a str,
    /// What stands before each struct.
    pub attribute: &'a str,
}

const FIELDS: &str = "pub health: f32, pub speed: f32, pub level: u32, pub active: bool, pub title: String, \
                      pub tags: Vec<String>, pub resist: [f32; 4], pub score: Option<u64>";

/// Records the CPU seconds of a `clean` debug build of the library, and then of a crate of `classes` structs.
pub fn measure(library: &Library<'_>, classes: usize, sample: &mut Sample) {
    let mut run = || -> Result<()> {
        let folder = tempfile::tempdir()?;
        let root = folder.path();
        let manifest = "[package]\nname = \"game\"\nedition = \"2024\"\n[lib]\npath = \"lib.rs\"\n[workspace]";
        fs::write(root.join("Cargo.toml"), format!("{manifest}\n[dependencies]\n{}\n", library.dependencies))?;
        fs::copy(Path::new(WORKSPACE).join("Cargo.lock"), root.join("Cargo.lock"))?;
        fs::write(root.join("lib.rs"), "")?;
        cargo(root, "fetch")?;
        sample.record("clean", cargo(root, "build")?);

        let structs =
            (0..classes).map(|class| format!("{} pub struct Class{class} {{ {FIELDS} }}\n", library.attribute));
        // Printing a warning for each struct would add to the time.
        let source = format!("#![allow(warnings)]\n{}\n{}", library.imports, structs.collect::<String>());
        fs::write(root.join("lib.rs"), source)?;
        sample.record("classes", cargo(root, "build")?);
        Ok(())
    };
    run().expect("the build can be timed");
}

/// Runs a cargo command, and returns the CPU seconds of all its processes.
fn cargo(root: &Path, command: &str) -> Result<f64> {
    let before = children_cpu_seconds()?;
    let status = Command::new("cargo")
        .args([command, "--quiet"])
        .current_dir(root)
        .env("CARGO_TARGET_DIR", root.join("target"))
        .env("CARGO_BUILD_BUILD_DIR", root.join("target"))
        // A compiler cache would make the build anything but clean.
        .env("RUSTC_WRAPPER", "")
        .status()?;
    ensure!(status.success(), "`cargo {command}` failed: {status}");
    Ok(children_cpu_seconds()? - before)
}

fn children_cpu_seconds() -> Result<f64> {
    let stat = fs::read_to_string("/proc/self/stat")?;
    // The program's name is the second field and may hold spaces. `cutime` and `cstime` are the 16th and the 17th.
    let (_, after_name) = stat.rsplit_once(')').context("/proc/self/stat names the program")?;
    let ticks: u64 = after_name.split_whitespace().skip(13).take(2).map(str::parse::<u64>).sum::<Result<_, _>>()?;
    Ok(ticks as f64 / rustix::param::clock_ticks_per_second() as f64)
}
