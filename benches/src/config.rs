//! Reading ini files.

use uobject::config::Config;
use uobject_bench_harness::side::RUST_INI;
use uobject_bench_harness::workload::{LAST_INI_ENTRY, ini_text};
use uobject_bench_harness::{Figure, Row, Sample, Section, Size, Unit};

use crate::Cases;

pub fn table(cases: &mut Cases) -> Section {
    cases.bare("ini", parse);
    cases.bare("ini-array", parse_one_long_array);

    let array = |lines| Figure::of("ini-array", "time").at(Size::Exactly(lines));
    let rows = vec![
        Row::new("parse and merge, for each line", Unit::Nanoseconds, Figure::of("ini", "time").at(Size::Smallest))
            .peers(&[RUST_INI])
            .ratio(1.0),
        Row::new("`+Key=` lines under one key", Unit::Nanoseconds, array(100_000))
            .against("at a tenth", array(10_000))
            .ratio(2.0),
    ];
    Section { title: "Config", rows }
}

fn config_of(text: &str) -> Config {
    let mut config = Config::new();
    config.add_text("Bench.ini", text).unwrap();
    config
}

/// The look-up is timed too, so that work put off until the first one is counted.
fn parse(lines: usize, sample: &mut Sample) {
    let (text, [section, key, value]) = (ini_text(lines), LAST_INI_ENTRY);
    let config = sample.time("time", lines, || Some(config_of(&text)).filter(|it| it.get(section, key) == Some(value)));
    assert!(config.unwrap().warnings().is_empty());
}

fn parse_one_long_array(lines: usize, sample: &mut Sample) {
    let additions = (0..lines).map(|line| format!("+Tags=(Tag=\"Ability.Skill{line}\",DevComment=\"\")\n"));
    let text = "[Tags]\n".to_owned() + &additions.collect::<String>();
    assert_eq!(sample.time("time", lines, || config_of(&text).get_array("Tags", "Tags").len()), lines);
}
