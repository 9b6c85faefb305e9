//! The cells of a CSV file, and which of its rows is the header.

use std::path::Path;

use csv::{ReaderBuilder, StringRecord};

use crate::error::{Error, Location, Result, Warning, error};
use crate::file::{decode_text, read_limited};

const MAX_BYTES: u64 = 64 << 20;
/// As many as a spreadsheet has.
const MAX_COLUMNS: usize = 16_384;
/// How many rows that are not empty may be looked at to find the header.
const MAX_TITLE_ROWS: usize = 100;

pub(super) struct Sheet {
    label: String,
    pub delimiter: u8,
    pub header: Row,
    /// Those below the header, without empty ones and comments.
    pub rows: Vec<Row>,
    /// The column that names the rows.
    pub names: usize,
}

pub(super) struct Row {
    /// As a spreadsheet counts. A cell can have several lines.
    pub number: u32,
    line: u32,
    cells: StringRecord,
    has_open_quote: bool,
}

impl Row {
    pub fn len(&self) -> usize {
        self.cells.len()
    }

    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or_default().trim()
    }

    /// The cells that are not empty, with their columns.
    pub fn filled(&self) -> impl Iterator<Item = (usize, &str)> {
        self.cells.iter().map(str::trim).enumerate().filter(|(_, text)| !text.is_empty())
    }

    /// How much it looks like the header: by the properties that it names, then by its first cell.
    fn likeness(&self, is_property: impl Fn(&str) -> bool) -> (usize, bool) {
        let properties = self.filled().take(MAX_COLUMNS).filter(|&(column, text)| column > 0 && is_property(text));
        (properties.count(), self.filled().next().is_some_and(|(_, text)| heads_names(text)))
    }
}

impl Sheet {
    /// The header, and with it the delimiter, is known by the properties that it names.
    pub fn read(file: &Path, is_property: impl Fn(&str) -> bool, warnings: &mut Vec<Warning>) -> Result<Sheet> {
        let (bytes, label) = (read_limited(file, MAX_BYTES)?, file.to_string_lossy().into_owned());
        if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xD0\xCF\x11\xE0") {
            return Err(error!(Corrupt, "this is a workbook or an archive; save the sheet as CSV").in_file(file));
        }
        let decoded = decode_text(bytes, &label)?;
        warnings.extend(decoded.warning);
        let text = decoded.text.trim_matches(['\u{FEFF}', '\u{1A}']).replace("\r\n", "\n").replace('\r', "\n") + "\n";

        let mut best = None;
        for delimiter in declared_delimiter(&text).map_or(b",;\t|".to_vec(), |only| vec![only]) {
            for row in rows(&text, delimiter).take(MAX_TITLE_ROWS) {
                let likeness = row.likeness(&is_property);
                if likeness > best.as_ref().map_or((0, false), |(best, _, _)| *best) {
                    best = Some((likeness, delimiter, row));
                }
            }
        }
        let Some((_, delimiter, header)) = best else {
            let problem = format!("none of the first {MAX_TITLE_ROWS} rows is a header");
            return Err(error!(Syntax, "{problem}; write `Name` and then a property for each column").in_file(file));
        };
        let mut sheet = Sheet { label, delimiter, header, rows: Vec::new(), names: 0 };
        for row in rows(&text, delimiter).filter(|row| row.number >= sheet.header.number) {
            if row.has_open_quote {
                return Err(sheet.at(&row, error!(Syntax, "row {}: a cell's quote is never closed", row.number)));
            } else if row.len() > MAX_COLUMNS {
                return Err(sheet.at(&row, error!(Limit, "row {} has more than {MAX_COLUMNS} columns", row.number)));
            } else if !row.filled().eq(sheet.header.filled()) {
                sheet.rows.push(row);
            }
        }
        let first_cells = sheet.rows.iter().chain([&sheet.header]).filter_map(|row| row.filled().next());
        sheet.names = first_cells.filter(|(_, text)| !is_comment(text)).map(|(column, _)| column).min().unwrap_or(0);
        // Columns that were put in another order still show which of them has the names.
        let first = sheet.header.cell(sheet.names);
        if is_property(first) && !heads_names(first) {
            let names = sheet.header.filled().find(|(_, text)| heads_names(text) && !is_property(text));
            sheet.names = names.map_or(sheet.names, |(column, _)| column);
        }
        // Another column may well begin with `#`, as a colour does.
        sheet.rows.retain(|row| {
            !is_comment(Some(row.cell(sheet.names)).filter(|name| !name.is_empty()).unwrap_or(row.cell(0)))
        });
        if let Some(last) = sheet.rows.last().filter(|row| is_total(row.cell(sheet.names))) {
            let doubt = error!(Ambiguous, "this row becomes an object too; if it holds sums, put a `#` in front");
            warnings.push(sheet.blame(last, sheet.names, doubt).into());
        }
        Ok(sheet)
    }

    pub fn at(&self, row: &Row, cause: Error) -> Error {
        cause.at(Location::new(self.label.as_str(), Some(row.line), None))
    }

    /// Puts a cell's row, column and text in front of the message.
    pub fn blame(&self, row: &Row, column: usize, cause: Error) -> Error {
        let mut place = format!("row {}, column {}", row.number, letters(column));
        if row.number != self.header.number && !self.header.cell(column).is_empty() {
            place += &format!(" ({:.60})", self.header.cell(column));
        }
        if !row.cell(column).is_empty() {
            place += &format!(", `{:.80}`", row.cell(column));
        }
        self.at(row, cause.context(place))
    }
}

fn heads_names(header: &str) -> bool {
    matches!(&*header.to_lowercase().replace([' ', '_'], ""), "name" | "rowname" | "id" | "key" | "---")
}

fn is_total(name: &str) -> bool {
    matches!(&*name.to_lowercase(), "total" | "totals" | "sum" | "summe" | "gesamt" | "average")
}

/// Whether a row or a column that begins with this cell is left out.
pub(super) fn is_comment(text: &str) -> bool {
    text.starts_with('#') && !super::guard::is_error_value(text)
}

/// What a spreadsheet calls a column.
pub(super) fn letters(column: usize) -> String {
    let last = char::from(b'A' + (column % 26) as u8);
    if column < 26 { last.into() } else { format!("{}{last}", letters(column / 26 - 1)) }
}

/// From a first line such as `sep=;`.
fn declared_delimiter(text: &str) -> Option<u8> {
    let (word, rest) = text.trim_start_matches('"').split_at_checked(4)?;
    rest.bytes().next().filter(|&byte| word.eq_ignore_ascii_case("sep=") && byte.is_ascii() && !b"\n\"".contains(&byte))
}

/// Those that are not empty. Every line of `text` ends in `\n`.
fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = Row> {
    let mut reader =
        ReaderBuilder::new().has_headers(false).flexible(true).delimiter(delimiter).from_reader(text.as_bytes());
    let (mut number, mut line) = (1, 1);
    let next = move || {
        let (start, mut cells) = (reader.position().byte() as usize, StringRecord::new());
        // Text in memory, cut at ASCII characters into rows of any length, cannot fail to be read.
        reader.read_record(&mut cells).ok().filter(|&has_read| has_read)?;
        let written = &text[start..reader.position().byte() as usize];
        let blanks = (written.len() - written.trim_start_matches('\n').len()) as u32;
        let has_open_quote = has_open_quote(&cells, written);
        let row = Row { number: number + blanks, line: line + blanks, cells, has_open_quote };
        (number, line) = (row.number + 1, line + written.matches('\n').count() as u32);
        Some(row)
    };
    std::iter::from_fn(next).filter(|row| row.has_open_quote || row.filled().next().is_some())
}

/// The reader lets a stray quote swallow the rows that follow. A true cell of several lines is quoted as a whole.
fn has_open_quote(cells: &StringRecord, written: &str) -> bool {
    let mut tall = cells.iter().filter(|cell| cell.contains('\n')).map(|cell| cell.trim_end_matches(' '));
    let pass = |rest, cell: &str| Some(str::split_once(rest, &format!("\"{}", cell.replace('"', "\"\"")))?.1);
    tall.try_fold(written, |rest, cell| pass(rest, cell)?.trim_start_matches(' ').strip_prefix('"')).is_none()
}
