//! The apostrophe that keeps a spreadsheet from taking text for a formula, a number, a date or a truth value.

pub(super) const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// As spreadsheets write them in English, German, French, Spanish, Italian, Portuguese and Dutch.
const TRUTHS: [(&str, bool); 2] =
    [("true wahr vrai verdadero vero verdadeiro waar", true), ("false falsch faux falso onwaar", false)];

const MONTHS: &str = "january february march april may june july august september october november december \
    januar märz mrz mai juni juli oktober dezember janvier février mars avril juin juillet août décembre \
    enero abril agosto diciembre";

pub(super) fn truth(text: &str) -> Option<bool> {
    let found = TRUTHS.iter().find(|(words, _)| words.split(' ').any(|word| word.eq_ignore_ascii_case(text)));
    found.map(|&(_, truth)| truth)
}

/// What a spreadsheet shows for a formula that failed.
pub(super) fn is_error_value(text: &str) -> bool {
    ["#N/A", "#REF!", "#NAME?", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#ERROR!"].contains(&text)
}

/// Digits with no other words than those of numbers, dates and times, as in `007`, `1e5`, `(3)`, `1-2` and `SEPT2`.
fn looks_numeric(text: &str) -> bool {
    let belongs = |word: &str| {
        let word = word.to_lowercase();
        matches!(&*word, "" | "e" | "t" | "z" | "am" | "pm")
            || (word.len() >= 3 && MONTHS.split(' ').any(|month| month.starts_with(&word)))
    };
    text.contains(|c: char| c.is_ascii_digit()) && text.split(|c: char| !c.is_alphabetic()).all(belongs)
}

fn needs_guard(text: &str) -> bool {
    text.starts_with(FORMULA_STARTS)
        || text.starts_with('\'')
        || truth(text).is_some()
        || is_error_value(text)
        || looks_numeric(text)
}

pub(super) fn guarded(text: String) -> String {
    if needs_guard(&text) { format!("'{text}") } else { text }
}

/// An apostrophe that guards nothing, as in `'Tis`, is part of the text.
pub(super) fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| rest.is_empty() || needs_guard(rest)).unwrap_or(cell)
}
