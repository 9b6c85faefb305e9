//! The command line.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::builder::RangedU64ValueParser;
use clap::{Args, Parser, Subcommand};

use crate::results::{Job, Results};
use crate::{Case, Plan, Row, Section, runner, side, table};

/// Measures uobject beside its peers, and prints Markdown tables of ratios and targets.
#[derive(Parser)]
#[command(name = "uobject-benches", args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(flatten)]
    options: Options,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Compares build times instead, which takes minutes for each run
    BuildTimes(Options),
    /// Lists the cases and their sides
    List,
    /// Runs one case once in this process, as a profiler needs it
    Case {
        name: String,
        side: String,
        #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
        objects: usize,
    },
}

#[derive(Args)]
struct Options {
    /// Shows only the rows whose title, table or case holds one of these words
    filters: Vec<String>,
    /// How often each case runs
    #[arg(long, default_value_t = 5, value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    runs: usize,
    /// The numbers of objects. The table of scale also runs at ten times the largest
    #[arg(long, value_delimiter = ',', default_value = "100000,1000000", value_parser = size_parser())]
    sizes: Vec<usize>,
    /// Writes the figure of every run to this file
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Takes the peers' figures from a file that --save wrote, and runs only what it lacks
    #[arg(long, value_name = "FILE")]
    peers_from: Option<PathBuf>,
}

/// Below 1,000 objects, reading the clock would be most of what is measured.
fn size_parser() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1000..=100_000_000)
}

/// Does what the command line asks.
pub fn main(plan: Plan) -> Result<()> {
    let cli = Cli::parse();
    let output = match cli.command {
        None => compare(&plan.cases, plan.run_time, cli.options)?,
        Some(Command::BuildTimes(options)) => compare(&plan.cases, plan.build_time, options)?,
        Some(Command::List) => plan.cases.iter().map(|case| format!("{}\t{}\n", case.name, case.side)).collect(),
        Some(Command::Case { name, side, objects }) => {
            let job = Job { case: name, side, size: objects };
            runner::run_here(runner::case_for(&plan.cases, &job)?, &job).to_string()
        }
    };
    Ok(io::stdout().write_all(output.as_bytes())?)
}

fn compare(cases: &[Case], mut sections: Vec<Section>, options: Options) -> Result<String> {
    let Options { filters, runs, mut sizes, save, peers_from } = options;
    if cfg!(debug_assertions) {
        eprintln!("This is a debug build, so its times mean nothing. Add --release.");
    }
    sizes.sort_unstable();
    sizes.dedup();
    for section in &mut sections {
        section.rows.retain(|row| is_wanted(section.title, row, &filters));
    }
    sections.retain(|section| !section.rows.is_empty());
    ensure!(!sections.is_empty(), "no row matches {filters:?}");

    let mut results = Results::default();
    if let Some(path) = peers_from {
        let mut read = || results.read(&fs::read_to_string(&path)?);
        read().with_context(|| format!("cannot read {}", path.display()))?;
        results.retain(|job| !side::is_ours(&job.side));
    }
    let mut jobs = runner::jobs(&sections, &sizes);
    jobs.retain(|job| !results.has(job));

    // What would fail after minutes of running is tried first.
    jobs.iter().try_for_each(|job| runner::case_for(cases, job).map(drop))?;
    if let Some(path) = &save {
        let opened = fs::OpenOptions::new().append(true).create(true).open(path);
        opened.with_context(|| format!("cannot write {}", path.display()))?;
    }

    runner::run_rounds(jobs, runs, &mut results)?;
    if let Some(path) = &save {
        fs::write(path, results.to_string()).with_context(|| format!("cannot write {}", path.display()))?;
    }
    table::render(&sections, &sizes, &results)
}

fn is_wanted(section: &str, row: &Row, filters: &[String]) -> bool {
    let texts = [section, row.title, row.ours.case].map(str::to_lowercase);
    filters.is_empty() || filters.iter().any(|filter| texts.iter().any(|text| text.contains(&filter.to_lowercase())))
}
