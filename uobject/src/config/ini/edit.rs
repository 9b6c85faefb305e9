//! Changing the entries of a file, and as little else of its text as possible.

use std::borrow::Cow;
use std::ops::Range;

use ahash::AHashSet;
use indexmap::IndexMap;

use super::syntax::{self, fold_index, is_blank, trim, trim_end};
use super::value::{line_end_length, line_length};
use super::{Entry, Ini, Operator};
use crate::error::{Location, Result, error};

/// A line to be written.
#[derive(Clone, Debug)]
pub(in crate::config) struct NewLine {
    pub operator: Operator,
    pub index: Option<String>,
    pub value: String,
}

impl NewLine {
    pub(in crate::config) fn set(index: Option<String>, value: String) -> Self {
        Self { operator: Operator::Set, index, value }
    }

    /// The lines that make a key hold just these values, in this order, whatever lower layers say.
    pub(in crate::config) fn array(values: Vec<String>) -> Vec<Self> {
        let line = |operator, value: &str| Self { operator, index: None, value: value.to_owned() };
        if values.is_empty() {
            return vec![line(Operator::Empty, "")];
        }
        let mut seen = AHashSet::new();
        let added = values.iter().map(|value| match seen.insert(value) {
            true => line(Operator::AddUnique, value),
            false => line(Operator::Add, value),
        });
        [line(Operator::Clear, "ClearArray")].into_iter().chain(added).collect()
    }
}

/// Puts new lines in the place of old entries, or at the end of the section if there are none.
pub(in crate::config) struct Edit<'a> {
    pub section: &'a str,
    pub key: &'a str,
    /// In the order of the file.
    pub old: Vec<Entry<'a>>,
    pub new: Vec<NewLine>,
    /// Whether the reader of this key takes any unquoted `;` for the start of a comment.
    pub is_typed: bool,
}

impl Ini {
    /// A copy with the edits made. No entry may be in two of them.
    pub(in crate::config) fn edited(&self, edits: Vec<Edit<'_>>) -> Result<Ini> {
        self.try_edited(edits).map_err(|error| error.at(Location::new(self.label.clone(), None, None)))
    }

    fn try_edited(&self, mut edits: Vec<Edit<'_>>) -> Result<Ini> {
        edits
            .iter()
            .filter(|edit| !edit.new.is_empty())
            .try_for_each(|edit| check_names(edit.section, edit.key, &edit.new))?;
        let edited = Ini::from_bytes(&self.label, self.encoding.encode(&self.text_after(&mut edits)))?;

        // A stray `{` or `\` elsewhere can reach over the lines that were added or removed.
        let replaced: AHashSet<_> = edits.iter().flat_map(|edit| &edit.old).map(|entry| entry.position()).collect();
        let added: usize = edits.iter().map(|edit| edit.new.len()).sum();
        let mut after = edited.entries();
        let mut kept = self.entries().filter(|entry| !replaced.contains(&entry.position()));
        let is_intact = edited.records.len() + replaced.len() == self.records.len() + added
            && kept.all(|old| after.any(|new| (old.key(), old.value()) == (new.key(), new.value())));
        drop(after);
        match is_intact {
            true => Ok(edited),
            false => {
                Err(error!(NotAllowed, "this edit would change how other lines are read; mend a stray `{{` or `\\`"))
            }
        }
    }

    /// For edits whose names have been checked, of a file that stays within the limit and has no open brace.
    pub(super) fn edited_unchecked(&self, mut edits: Vec<Edit<'_>>) -> Ini {
        let mut edited = super::parse::parse(self.label.clone(), self.text_after(&mut edits), self.encoding);
        edited.warnings.splice(..0, self.encoding.warning(&edited.text, &self.label));
        edited
    }

    fn text_after(&self, edits: &mut [Edit<'_>]) -> String {
        let mut editor = Editor::new(self);
        for edit in edits {
            // These say how to merge, not what the value is.
            edit.old.retain(|entry| !matches!(entry.operator(), Operator::Identify | Operator::IdentifyPerObject));
            editor.plan(edit);
        }
        editor.finish()
    }

    fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        (0..self.records.len() as u32).map(|position| self.entry(position))
    }
}

struct Editor<'a> {
    file: &'a Ini,
    text: &'a str,
    line_end: &'a str,
    replacements: Vec<(Range<usize>, String)>,
    /// Lines to insert, by the end of the line that they follow.
    insertions: IndexMap<usize, Vec<String>, ahash::RandomState>,
    /// A header and its lines, by the name in lower case.
    new_sections: IndexMap<String, Vec<String>, ahash::RandomState>,
}

impl<'a> Editor<'a> {
    fn new(file: &'a Ini) -> Self {
        let text = file.text.as_str();
        let line_end = match &text[line_length(text)..] {
            "" if cfg!(windows) => "\r\n",
            "" => "\n",
            rest => &rest[..line_end_length(rest)],
        };
        let (insertions, new_sections) = Default::default();
        Self { file, text, line_end, replacements: Vec::new(), insertions, new_sections }
    }

    fn plan(&mut self, edit: &Edit<'_>) {
        let key = edit.old.first().map_or(edit.key, |entry| entry.key());
        let reused = edit.old.len().min(edit.new.len());
        for (&entry, line) in edit.old.iter().zip(&edit.new) {
            self.rewrite(entry, line, edit.is_typed);
        }
        edit.old[reused..].iter().for_each(|&entry| self.delete(entry, edit.is_typed));

        let added: Vec<_> =
            edit.new[reused..].iter().map(|line| head(key, line) + &self.render(&line.value, false)).collect();
        if added.is_empty() {
            return;
        }
        let lines = match edit.old.last().map(|entry| entry.record().written.end).or_else(|| self.end_of(edit.section))
        {
            Some(end) => self.insertions.entry(self.end_of_line(end as usize)).or_default(),
            None => {
                let header = || vec![format!("[{}]", edit.section)];
                self.new_sections.entry(edit.section.to_ascii_lowercase()).or_insert_with(header)
            }
        };
        lines.extend(added);
    }

    /// A position in the last entry of a section, or else in its header.
    fn end_of(&self, section: &str) -> Option<u32> {
        let (index, id) = (&self.file.index, self.file.section(section)?.id);
        Some(
            index
                .last_in_section(id)
                .map_or(index.header(id).name.end, |last| self.file.records[last as usize].written.end),
        )
    }

    fn end_of_line(&self, position: usize) -> usize {
        position + line_length(&self.text[position..])
    }

    /// Where the entry's value ends, and the comment after it, if any, with the blanks before that.
    fn value_end_and_comment(&self, entry: Entry<'_>, is_typed: bool) -> (usize, &'a str) {
        let written = entry.record().written.range();
        let mut end = written.end;
        if is_typed && line_length(&self.text[written.clone()]) == written.len() {
            end = written.start + syntax::before_semicolon(&self.text[written]).len();
        }
        let tail = &self.text[end..self.end_of_line(end)];
        let comment = tail.trim_start_matches(|c| is_blank(c) || c == '\\');
        match tail[..tail.len() - comment.len()].rsplit_once('\\') {
            _ if comment.is_empty() => (end, ""),
            Some((_, blanks)) => (end, &tail[tail.len() - comment.len() - blanks.len()..]),
            None => (end, tail),
        }
    }

    fn rewrite(&mut self, entry: Entry<'_>, line: &NewLine, is_typed: bool) {
        let record = entry.record();
        let (value_end, comment) = self.value_end_and_comment(entry, is_typed);
        let (start, value_start) = (record.start as usize, record.written.start as usize);
        let same_head = entry.operator() == line.operator
            && entry.index().map(fold_index) == line.index.as_deref().map(fold_index)
            && self.text[start..value_start].contains('=');
        let old_value =
            if is_typed && !record.quoted { syntax::before_semicolon(entry.value()) } else { entry.value() };
        if entry.operator() == line.operator && line.operator == Operator::Clear && entry.index().is_none()
            || same_head && old_value == line.value
        {
            return;
        }

        let would_absorb_comment = match trim(comment).bytes().next() {
            None => false,
            Some(_) if has_open_parenthesis(&line.value) => true,
            Some(b';') if is_typed => false,
            Some(b';' | b'#') => !syntax::ends_plainly(&line.value),
            Some(_) => false,
        };
        let mut text = if same_head { self.text[start..value_start].to_owned() } else { head(entry.key(), line) };
        text += &self.render(&line.value, would_absorb_comment || (record.quoted && !is_typed));
        if comment.starts_with(|c| !is_blank(c)) {
            text.push(' ');
        }
        self.replacements.push((start..self.end_of_line(value_end), text + comment));
    }

    fn delete(&mut self, entry: Entry<'_>, is_typed: bool) {
        let (value_end, comment) = self.value_end_and_comment(entry, is_typed);
        let (start, end) = (entry.record().start as usize, self.end_of_line(value_end));
        let line_start = self.text[..start].rfind(['\n', '\r']).map_or(0, |at| at + 1);
        let comment = trim(comment);
        // After a final backslash only a blank line keeps the next one from being joined.
        let follows_backslash = trim_end(&self.text[..line_start]).ends_with('\\');
        self.replacements.push(match (comment.is_empty(), follows_backslash) {
            (true, false) => (line_start..end + line_end_length(&self.text[end..]), String::new()),
            (true, true) => (line_start..end, String::new()),
            (false, _) => (start..end, comment.to_owned()),
        });
    }

    fn render<'v>(&self, value: &'v str, must_quote: bool) -> Cow<'v, str> {
        let encoding = self.file.encoding;
        if !must_quote && syntax::can_stand_bare(value) && encoding.can_hold(value) {
            return value.into();
        }
        syntax::quote(value, |c| c.is_ascii() || encoding.can_hold(c.encode_utf8(&mut [0; 4]))).into()
    }

    fn finish(mut self) -> String {
        let line_end = self.line_end;
        self.replacements.sort_by_key(|(range, _)| range.start);
        self.insertions.sort_keys();
        let mut insertions = self.insertions.iter().peekable();
        let mut output = String::with_capacity(self.text.len());
        let mut copied = 0;
        let the_end = (self.text.len()..self.text.len(), String::new());
        for (position, (range, replacement)) in self.replacements.iter().chain([&the_end]).enumerate() {
            let is_last = position == self.replacements.len();
            while let Some((&after, lines)) = insertions.next_if(|&(&after, _)| after < range.start || is_last) {
                let next_line = (after + line_end_length(&self.text[after..])).max(copied);
                output += &self.text[copied..next_line];
                copied = next_line;
                append_lines(&mut output, lines, line_end, false);
            }
            output += &self.text[copied..range.start];
            output += replacement;
            copied = range.end;
        }
        self.new_sections.values().for_each(|lines| append_lines(&mut output, lines, line_end, true));
        output
    }
}

/// After one, a comment is read by the rules for values on several lines.
fn has_open_parenthesis(value: &str) -> bool {
    let depth = syntax::unquoted_bytes(value).fold(0_usize, |depth, (_, byte)| match byte {
        b'(' => depth + 1,
        b')' => depth.saturating_sub(1),
        _ => depth,
    });
    depth > 0
}

fn append_lines(output: &mut String, lines: &[String], line_end: &str, set_apart: bool) {
    if !output.is_empty() && !output.ends_with(['\n', '\r']) {
        *output += line_end;
    }
    let content = trim_end(output);
    let has_blank_line = super::value::Lines::new(&output[content.len()..]).count() > 1;
    if !content.is_empty() && !has_blank_line && (set_apart || content.ends_with('\\')) {
        *output += if output.ends_with('\r') { "\r" } else { line_end };
    }
    lines.iter().for_each(|line| output.extend([line, line_end]));
}

/// What comes before the value.
fn head(key: &str, line: &NewLine) -> String {
    let prefix = line.operator.prefix();
    match &line.index {
        Some(index) => format!("{prefix}{key}[{index}]="),
        None => format!("{prefix}{key}="),
    }
}

pub(super) fn check_names(section: &str, key: &str, lines: &[NewLine]) -> Result<()> {
    let is_plain = |name: &str, reserved: &[char]| {
        !name.is_empty() && trim(name) == name && !name.contains(syntax::must_be_escaped) && !name.contains(reserved)
    };
    let is_key = |name: &str| is_plain(name, &['=', ';', '[', ']']) && !name.contains("//");
    if !is_plain(section, &['[', ']']) {
        return Err(error!(InvalidName, "`{section:.60}` cannot be the name of a section"));
    }
    let begins_like_a_key = !syntax::is_comment(key) && Operator::split_off(key).0 == Operator::Set;
    if !is_key(key) || !begins_like_a_key || !lines.iter().all(|line| line.index.as_deref().is_none_or(is_key)) {
        return Err(error!(InvalidName, "`{key:.60}` cannot be the name of a key"));
    }
    Ok(())
}
