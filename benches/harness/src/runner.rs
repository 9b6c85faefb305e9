//! Runs each case in a process of its own.

use std::env;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::ballast::warm_free_memory;
use crate::results::{Job, Results};
use crate::{Case, Sample, Section};

/// The jobs that `sections` need, each once. Those that a row compares are neighbours.
pub(crate) fn jobs(sections: &[Section], sizes: &[usize]) -> Vec<Job> {
    let mut jobs = Vec::new();
    for row in sections.iter().flat_map(|section| &section.rows) {
        for size in row.sizes(sizes) {
            for job in row.figures().map(|figure| Job::for_figure(figure, sizes, size)) {
                if !jobs.contains(&job) {
                    jobs.push(job);
                }
            }
        }
    }
    jobs
}

pub(crate) fn case_for<'a>(cases: &'a [Case], job: &Job) -> Result<&'a Case> {
    let case = cases.iter().find(|case| case.name == job.case && case.side == job.side);
    case.with_context(|| format!("there is no case `{}` of `{}`; `list` shows those that exist", job.case, job.side))
}

/// Runs every job once, then every job again, so that a spell of noise touches one run of both sides and not all the
/// runs of one. Every other round goes backwards, so that neither side always comes first.
pub(crate) fn run_rounds(mut jobs: Vec<Job>, rounds: usize, results: &mut Results) -> Result<()> {
    let program = env::current_exe().context("cannot find this program")?;
    for round in 1..=rounds {
        let start = Instant::now();
        for job in &jobs {
            warm_free_memory((16 << 20) + 256 * job.size).context("cannot map memory")?;
            let output = Command::new(&program)
                .args(["case", &job.case, &job.side, &job.size.to_string()])
                .stderr(Stdio::inherit())
                .output()
                .with_context(|| format!("cannot start {job}"))?;
            ensure!(output.status.success(), "{job} failed: {}", output.status);
            results
                .read(&String::from_utf8_lossy(&output.stdout))
                .with_context(|| format!("in the output of {job}"))?;
        }
        eprintln!("run {round} of {rounds}: {} processes in {:.0?}", jobs.len(), start.elapsed());
        jobs.reverse();
    }
    Ok(())
}

pub(crate) fn run_here(case: &Case, job: &Job) -> Results {
    let mut sample = Sample::default();
    (case.run)(job.size, &mut sample);
    let mut results = Results::default();
    for (metric, value) in sample.figures {
        results.add(job.clone(), metric, value);
    }
    results
}
