//! Prints results as Markdown.

use anyhow::Result;

use crate::plan::Target;
use crate::results::{Job, Results};
use crate::{Figure, Row, Section, Unit};

const COLUMNS: [&str; 9] =
    ["what", "objects", "uobject", "compared with", "ratio", "target", "verdict", "floor", "outside `enter`"];

/// One table for each section, and a count of the targets met.
pub(crate) fn render(sections: &[Section], sizes: &[usize], results: &Results) -> Result<String> {
    let mut text = String::new();
    let mut verdicts = Vec::new();
    for section in sections {
        let mut lines = Vec::new();
        for row in &section.rows {
            for size in row.sizes(sizes) {
                let runs = |figure: Figure| results.runs(&Job::for_figure(figure, sizes, size), figure.metric);
                let (cells, met) = cells(row, size, |figure| runs(figure).map(Runs))?;
                lines.push(cells);
                verdicts.extend(met);
            }
        }
        text += &format!("### {}\n\n{}\n", section.title, markdown(&lines));
    }
    let met = verdicts.iter().filter(|&&met| met).count();
    Ok(text + &format!("{met} of {} targets met.\n", verdicts.len()))
}

/// Leaves out the columns that are empty throughout.
fn markdown(lines: &[[String; COLUMNS.len()]]) -> String {
    let shown: Vec<_> =
        (0..COLUMNS.len()).filter(|&column| lines.iter().any(|line| !line[column].is_empty())).collect();
    let line = |cells: Vec<&str>| format!("| {} |\n", cells.join(" | "));
    let mut text = line(shown.iter().map(|&column| COLUMNS[column]).collect()) + &line(vec!["---"; shown.len()]);
    text.extend(lines.iter().map(|cells| line(shown.iter().map(|&column| cells[column].as_str()).collect())));
    text
}

/// A line of the table, and whether it meets its target if it has one.
fn cells<'a>(
    row: &Row,
    size: usize,
    runs: impl Fn(Figure) -> Result<Runs<'a>>,
) -> Result<([String; COLUMNS.len()], Option<bool>)> {
    let labelled = |figures: &[(&str, Figure)]| -> Result<String> {
        let cells = figures.iter().map(|&(label, figure)| Ok(format!("{label} {}", runs(figure)?.show(row.unit))));
        Ok(cells.collect::<Result<Vec<_>>>()?.join("; "))
    };
    let ours = runs(row.ours)?;
    let rivals = row.rivals.iter().map(|&(_, figure)| runs(figure)).collect::<Result<Vec<_>>>()?;
    let best = rivals.into_iter().min_by(|a, b| a.median().total_cmp(&b.median()));
    let ratio = best.map(|best| ours.median() / best.median());
    let (target, met) = match row.target {
        None => (String::new(), None),
        Some(Target::Ratio(limit)) => (format!("≤ {limit}"), Some(ratio.is_some_and(|ratio| ratio <= limit))),
        Some(Target::AtMost(limit)) => (format!("≤ {limit}{}", symbol(row.unit)), Some(ours.median() <= limit)),
        Some(Target::AtLeast(limit)) => (format!("≥ {limit}{}", symbol(row.unit)), Some(ours.median() >= limit)),
    };
    let cells = [
        row.title.to_owned(),
        with_commas(size),
        ours.show(row.unit),
        labelled(&row.rivals)?,
        ratio.map(rounded).unwrap_or_default(),
        target,
        met.map_or("", |met| if met { "met" } else { "**missed**" }).to_owned(),
        labelled(&row.floors)?,
        row.outside_enter.map(&runs).transpose()?.map(|runs| runs.show(row.unit)).unwrap_or_default(),
    ];
    Ok((cells, met))
}

/// The values of one figure, one a run. There is at least one.
#[derive(Clone, Copy)]
struct Runs<'a>(&'a [f64]);

impl Runs<'_> {
    fn sorted(self) -> Vec<f64> {
        let mut sorted = self.0.to_vec();
        sorted.sort_by(f64::total_cmp);
        sorted
    }

    fn median(self) -> f64 {
        let sorted = self.sorted();
        f64::midpoint(sorted[(sorted.len() - 1) / 2], sorted[sorted.len() / 2])
    }

    /// The median, with half the distance between the lowest and the highest run as a share of it.
    fn show(self, unit: Unit) -> String {
        let (sorted, median) = (self.sorted(), self.median());
        let spread = 50.0 * (sorted[sorted.len() - 1] - sorted[0]) / median.abs();
        let spread = if spread.is_finite() && spread >= 0.5 { format!(" ±{spread:.0}%") } else { String::new() };
        format!("{}{}{spread}", rounded(median), symbol(unit))
    }
}

fn symbol(unit: Unit) -> &'static str {
    match unit {
        Unit::Nanoseconds => " ns",
        Unit::Milliseconds => " ms",
        Unit::Seconds => " s",
        Unit::Bytes => " B",
        Unit::Times => "×",
        Unit::Count => "",
    }
}

fn rounded(value: f64) -> String {
    match value.abs() {
        0.0 => "0".to_owned(),
        ..0.2 => format!("{value:.3}"),
        ..10.0 => format!("{value:.2}"),
        ..100.0 => format!("{value:.1}"),
        _ if value.is_finite() && value > 0.0 => with_commas(value.round() as usize),
        _ => format!("{value:.0}"),
    }
}

fn with_commas(number: usize) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", with_commas(number / 1000), number % 1000),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(row: Row) -> Result<String> {
        let mut results = Results::default();
        for (side, runs) in
            [("uobject", [9.0, 12.0, 10.0]), ("slow", [80.0; 3]), ("fast", [20.0; 3]), ("bare", [1.0; 3])]
        {
            for value in runs {
                results.add(Job { case: "fill".into(), side: side.into(), size: 1000 }, "time", value);
            }
        }
        render(&[Section { title: "Speed", rows: vec![row] }], &[1000], &results)
    }

    fn row() -> Row {
        Row::new("create", Unit::Nanoseconds, Figure::of("fill", "time")).peers(&["slow", "fast"]).floors(&["bare"])
    }

    #[test]
    fn the_ratio_is_to_the_fastest_peer_and_not_to_a_floor() {
        let expected =
            "| create | 1,000 | 10.0 ns ±15% | slow 80.0 ns; fast 20.0 ns | 0.50 | ≤ 0.5 | met | bare 1.00 ns |";
        assert_eq!(table(row().ratio(0.5)).unwrap().lines().nth(4), Some(expected));
    }

    #[test]
    fn each_kind_of_target_can_be_missed() {
        for row in [row().ratio(0.49), row().at_most(9.9), row().at_least(10.1)] {
            let table = table(row).unwrap();
            assert!(table.contains("**missed**") && table.ends_with("0 of 1 targets met.\n"), "{table}");
        }
    }

    #[test]
    fn a_figure_that_no_case_recorded_is_an_error() {
        let error = table(row().against("other", Figure::of("fill", "bytes"))).unwrap_err();
        assert_eq!(error.to_string(), "the case `fill` of `uobject` at 1000 recorded no `bytes`");
    }
}
