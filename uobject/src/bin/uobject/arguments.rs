//! The command line. These comments are the text of `--help`.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use uobject::package::Format;

/// Look at uobject's package files and ini files, without the program that they are for
#[derive(Parser)]
#[command(name = "uobject", version)]
#[command(after_help = "A file named `-` is standard input or output.\n\
    Exit codes: 0 for yes, 1 for no (a difference, a conflict, a fault, a key without a value), 2 for trouble.")]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Print the answer as JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// List a package's objects and values, one a line (usable as a git textconv)
    Show {
        /// A package, binary or JSON
        #[arg(allow_hyphen_values = true)]
        file: PathBuf,
    },
    /// Check packages from end to end
    Verify {
        /// Packages, binary or JSON
        #[arg(required = true)]
        files: Vec<PathBuf>,
    },
    /// Write a package again, as JSON or binary
    Convert {
        /// A package, binary or JSON
        input: PathBuf,
        /// The file to write: JSON if its name ends in .json, else binary
        output: PathBuf,
        /// The format for standard output [default: json]
        #[arg(long, value_name = "FORMAT")]
        to: Option<FormatName>,
    },
    /// List how two packages differ
    Diff {
        /// The earlier package
        old: PathBuf,
        /// The later package
        new: PathBuf,
    },
    /// Merge two versions of a package into OURS (usable as a git merge driver)
    Merge {
        /// The version that both started from, or an empty file
        base: PathBuf,
        /// Our version, which the result replaces
        ours: PathBuf,
        /// Their version
        theirs: PathBuf,
        /// What messages call the file
        #[arg(long, allow_hyphen_values = true)]
        name: Option<PathBuf>,
    },
    /// Write a package as a page for the browser
    Html {
        /// A package, binary or JSON
        file: PathBuf,
        /// The file to write [default: FILE.html]
        #[arg(short, long)]
        output: Option<PathBuf>,
    },
    /// Print a package's references for Graphviz
    Graph {
        /// A package, binary or JSON
        file: PathBuf,
    },
    /// List the assets of a project, without loading them
    Assets {
        #[command(flatten)]
        content: Content,
        /// Only those of exactly this class, by its name or path
        #[arg(long)]
        class: Option<String>,
        /// Only those in this folder or package, such as /Game/Arms
        #[arg(long = "in", value_name = "PATH", default_value = "/")]
        under: String,
    },
    /// List the packages that refer to a package or object, softly too
    Refs {
        #[command(flatten)]
        content: Content,
        /// A package or object, such as /Game/Arms/Sword
        path: String,
        /// List what its package refers to instead
        #[arg(long)]
        needs: bool,
    },
    /// Rewrite a project's references, so that it needs no redirects of objects and packages
    Repair {
        #[command(flatten)]
        content: Content,
        /// Ini files and Config folders that have the redirects
        redirects: Vec<PathBuf>,
    },
    /// Check ini files, or look a key up in them
    #[command(subcommand)]
    Ini(IniCommand),
}

#[derive(Subcommand)]
pub enum IniCommand {
    /// List the lines that cannot be read, or that are probably mistakes
    Check {
        #[command(flatten)]
        layers: Layers,
    },
    /// Print a key's merged value, and the lines behind it
    Get {
        /// The section, such as /Script/game.Enemy
        section: String,
        /// The key, such as Speed or Costs[2]
        key: String,
        #[command(flatten)]
        layers: Layers,
    },
}

#[derive(Args)]
pub struct Content {
    /// The folder that holds the project's packages
    pub folder: PathBuf,
    /// The path that the program mounts the folder at
    #[arg(long, default_value = "/Game")]
    pub root: String,
}

#[derive(Args)]
pub struct Layers {
    /// Ini files and Config folders; later ones win
    #[arg(required = true)]
    pub paths: Vec<PathBuf>,
    /// Read this platform's files from a folder [default: this system]
    #[arg(long)]
    pub platform: Option<String>,
    /// Read only this family's files from a folder, such as Game
    #[arg(long)]
    pub family: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum FormatName {
    Binary,
    Json,
}

impl From<FormatName> for Format {
    fn from(name: FormatName) -> Format {
        match name {
            FormatName::Binary => Format::Binary,
            FormatName::Json => Format::Json,
        }
    }
}
