//! Operators, layers and the history of a value.

use std::fmt::Write;

use uobject::config::Operator;

use crate::{layered, lines_of};

#[track_caller]
fn assert_merges(layers: &[&str], expected: &[&str]) {
    let layers: Vec<_> = layers.iter().map(|lines| format!("[S]\n{}", lines.replace(' ', "\n"))).collect();
    let config = layered(&layers.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(config.get_array("S", "K"), expected);
    assert!(config.warnings().is_empty());
}

#[test]
fn operators_build_arrays() {
    assert_merges(&["+K=a +K=b +K=a +K=A"], &["a", "b", "A"]);
    assert_merges(&[".K=a .K=b .K=a", "-K=a"], &["b", "a"]);
    assert_merges(&["+K=a", "-K=\"a\" -K=z +K=b +K=a"], &["b", "a"]);
    assert_merges(&["+K=1.0", "-K=1"], &["1.0"]);
    assert_merges(&["+K=a", "!K=ClearArray +K=b"], &["b"]);
    assert_merges(&["+K=a", "!K"], &[]);
    assert_merges(&["+K=a", "^K="], &[]);
}

#[test]
fn a_plain_key_replaces_lower_layers_and_repeats_within_a_file() {
    assert_merges(&["+K=a +K=b", "K=c"], &["c"]);
    assert_merges(&["K=a K=b", "K=c K=c K=d"], &["c", "c", "d"]);
    assert_merges(&["K=a", "+K=b"], &["a", "b"]);
    assert_eq!(layered(&["[S]\nK=1\nK=2"]).get("S", "K"), Some("2"));
}

#[test]
fn indexed_keys_are_elements() {
    assert_merges(&["K[1]=b K[0]=a K[3]=d", "+K[01]=B"], &["a", "B"]);
    assert_merges(&["K[0]=a", "+K=z"], &["z"]);
    assert_merges(&["K[0]=a K[1]=b", "-K[1]=b"], &["a"]);
    assert_merges(&["K[0]=a", "!K="], &[]);
    let config = layered(&["[P.C]\n+Cost[0]=25 ;Easy\nCost [ 4000000000 ]=1\nStat[eStat_HP]=6"]);
    let values = ["cost[0]", "Cost[4000000000]", "Stat[ESTAT_HP]", "Cost"].map(|key| config.get("P.C", key));
    assert_eq!(values, [Some("25"), Some("1"), Some("6"), None]);
}

#[test]
fn an_identifying_member_makes_structs_replace_each_other() {
    assert_merges(&["@K=Id +K=(Id=a,V=1) +K=(Id=b,V=2)", "+K=(V=3,id=\"a\")"], &["(V=3,id=\"a\")", "(Id=b,V=2)"]);
    assert_merges(&["+K=(Id=a,V=1)", "@K=Id .K=(Id=a,V=2) -K=(Id=a,V=1)"], &["(Id=a,V=2)"]);
    assert_merges(&["@K=Id +K=(Id=a) -K=(Id=a) +K=(X=(Id=a)) +K=(Id=a,V=2)"], &["(X=(Id=a))", "(Id=a,V=2)"]);

    let lines = "+K=(Id=a,V=1)\n+K=(Id=a,V=2)";
    let config = layered(&[&format!("[/Script/M.Bot]\n*K=Id\n{lines}\n[One Bot]\n{lines}\n[One Cat]\n{lines}")]);
    let lengths = ["/Script/M.Bot", "One Bot", "One Cat"].map(|section| config.get_array(section, "K").len());
    assert_eq!(lengths, [2, 1, 2]);
}

#[test]
fn random_operators_agree_with_a_plain_list() {
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..500 {
        let (mut text, mut model) = (String::from("[S]\n"), Vec::new());
        for _ in 0..random.usize(..40) {
            let (operator, value) = (char::from(*random.choice(b"+++...---!").unwrap()), random.u8(..4).to_string());
            writeln!(text, "{operator}K={value}").unwrap();
            match (operator, model.iter().position(|own| *own == value)) {
                ('.', _) | ('+', None) => model.push(value),
                ('-', Some(position)) => drop(model.remove(position)),
                ('!', _) => model.clear(),
                _ => {}
            }
        }
        assert_eq!(layered(&[&text]).get_array("S", "K"), model, "{text}");
    }
}

#[test]
fn a_hundred_thousand_lines_of_one_key_merge() {
    let lines = |prefix: &str, step| {
        (0..100_000).step_by(step).fold("[S]\n".to_owned(), |text, id| text + &format!("{prefix}K={id}\n"))
    };
    let config = layered(&[&lines("+", 1), &lines("-", 2)]);
    let values = config.get_array("S", "K");
    assert_eq!((values.len(), values[0], values[49_999]), (50_000, "1", "99999"));
}

#[test]
fn provenance_tells_which_lines_set_a_value_and_which_they_overrode() {
    let config = layered(&["[S]\nA=1\n+B=x\n+B=y\nC[0]=p\nC[1]=q", "\n[s]\n-B=x\na=2\nC[1]=r"]);
    let history = |key| {
        config
            .provenance("S", key)
            .iter()
            .map(|setting| (setting.to_string(), setting.is_in_effect()))
            .collect::<Vec<_>>()
    };
    let expect = |lines: &[(&str, bool)]| lines.iter().map(|&(line, on)| (line.to_owned(), on)).collect::<Vec<_>>();
    assert_eq!(history("A"), expect(&[("0:2: A=1", false), ("1:4: a=2", true)]));
    assert_eq!(history("B"), expect(&[("0:3: +B=x", false), ("0:4: +B=y", true), ("1:3: -B=x", false)]));
    assert_eq!(history("C[1]"), expect(&[("0:6: C[1]=q", false), ("1:5: C[1]=r", true)]));
    assert_eq!(config.provenance("S", "B")[2].operator(), Operator::Remove);
}

#[test]
fn bad_redirects_are_warnings() {
    let config = layered(&[concat!(
        "[CoreRedirects]\n+ClassRedirects=(OldName=\"A\",NewName=\"B\")\n+ClassRedirects=(NewName=\"B\")\n",
        "+EnumRedirects=(OldName=E,ValueChanges=((\"Alone\")))\n+ClasRedirects=(OldName=A,NewName=B)",
    )]);
    assert_eq!(lines_of(&config.warnings()), [3, 4, 5]);
    assert!(config.warnings()[2].message().contains("did you mean `ClassRedirects`"));
}
