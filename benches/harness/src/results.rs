//! The figures of all runs, and their text: one line a figure, with tabs between case, side, size, metric and value.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Context, Result, bail};

use crate::Figure;

/// One case at one size: what one process runs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Job {
    pub case: String,
    pub side: String,
    pub size: usize,
}

impl Job {
    pub fn for_figure(figure: Figure, sizes: &[usize], each: usize) -> Self {
        Self { case: figure.case.to_owned(), side: figure.side.to_owned(), size: figure.size.resolve(sizes, each) }
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the case `{}` of `{}` at {}", self.case, self.side, self.size)
    }
}

/// For each job and metric, one value a run.
#[derive(Debug, Default)]
pub(crate) struct Results(BTreeMap<Job, BTreeMap<String, Vec<f64>>>);

impl Results {
    pub fn add(&mut self, job: Job, metric: &str, value: f64) {
        self.0.entry(job).or_default().entry(metric.to_owned()).or_default().push(value);
    }

    /// Adds the figures in `text`, which this type printed.
    pub fn read(&mut self, text: &str) -> Result<()> {
        for (index, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
            if !line.trim().is_empty() {
                self.read_line(line).with_context(|| format!("line {} is not a figure: {line:?}", index + 1))?;
            }
        }
        Ok(())
    }

    fn read_line(&mut self, line: &str) -> Result<()> {
        let [case, side, size, metric, value] = line.split('\t').map(str::trim).collect::<Vec<_>>()[..] else {
            bail!("expected case, side, size, metric and value, with tabs between them");
        };
        self.add(Job { case: case.to_owned(), side: side.to_owned(), size: size.parse()? }, metric, value.parse()?);
        Ok(())
    }

    pub fn retain(&mut self, keep: impl Fn(&Job) -> bool) {
        self.0.retain(|job, _| keep(job));
    }

    pub fn has(&self, job: &Job) -> bool {
        self.0.contains_key(job)
    }

    pub fn runs(&self, job: &Job, metric: &str) -> Result<&[f64]> {
        let runs = self.0.get(job).and_then(|metrics| metrics.get(metric));
        runs.map(Vec::as_slice).with_context(|| format!("{job} recorded no `{metric}`"))
    }
}

impl fmt::Display for Results {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (Job { case, side, size }, metrics) in &self.0 {
            for (metric, runs) in metrics {
                runs.iter().try_for_each(|value| writeln!(f, "{case}\t{side}\t{size}\t{metric}\t{value}"))?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_survives_the_round_trip() {
        let text = "read\tLua 5.4\t10\tin order\t1.5\nread\tLua 5.4\t10\tin order\t2\n";
        let mut results = Results::default();
        results.read(&format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"))).unwrap();
        assert_eq!(results.to_string(), text);
    }

    #[test]
    fn a_bad_line_is_named() {
        let error = Results::default().read("a\tb\t1\tc\t2\na\tb\tmany\tc\t2").unwrap_err();
        assert!(error.to_string().starts_with("line 2 "), "{error}");
    }
}
