//! Standard output and standard error.

use std::fmt::{Display, Write as _};
use std::io::{self, BufWriter, StdoutLock, Write};

use serde_json::{Value, json};
use uobject::{Error, Location, Result};

/// Remembers that the reader has gone, however the error is wrapped on its way back.
struct Stdout {
    stream: StdoutLock<'static>,
    is_closed: bool,
}

impl Stdout {
    fn watch<T>(&mut self, act: impl FnOnce(&mut StdoutLock<'static>) -> io::Result<T>) -> io::Result<T> {
        act(&mut self.stream).inspect_err(|cause| self.is_closed |= cause.kind() == io::ErrorKind::BrokenPipe)
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.watch(|stream| stream.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.watch(Write::flush)
    }
}

/// Writes to standard output. A reader that has seen enough, such as `head`, is no error.
pub fn print(write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let mut out = BufWriter::new(Stdout { stream: io::stdout().lock(), is_closed: false });
    match write(&mut out).and_then(|()| Ok(out.flush()?)) {
        Err(cause) if !out.get_ref().is_closed => Err(Error::other(format!("cannot print: {}", cause.message()))),
        _ => Ok(()),
    }
}

pub fn print_lines(lines: impl IntoIterator<Item: Display>) -> Result<()> {
    print(|out| Ok(lines.into_iter().try_for_each(|line| writeln!(out, "{line}"))?))
}

pub fn print_json(value: &Value) -> Result<()> {
    print_lines([printable_json(&value.to_string())])
}

pub fn complain(error: &dyn Display) {
    // There is nowhere left to report that this failed.
    let _ = writeln!(io::stderr(), "uobject: {error}");
}

/// Control characters, and those that reorder the text around them.
fn drives_a_terminal(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

fn escape_with(text: &str, escape: impl Fn(&mut String, char) -> std::fmt::Result) -> String {
    text.chars().fold(String::with_capacity(text.len()), |mut escaped, c| {
        let _ = if drives_a_terminal(c) { escape(&mut escaped, c) } else { escaped.write_char(c) };
        escaped
    })
}

pub fn printable(text: impl Display) -> String {
    escape_with(&text.to_string(), |out, c| write!(out, "{}", c.escape_default()))
}

/// JSON on one line has such characters only inside strings, where an escape means the same.
pub fn printable_json(json: &str) -> String {
    escape_with(json, |out, c| write!(out, "\\u{:04x}", u32::from(c)))
}

pub fn fault_json(message: &str, location: Option<&Location>) -> Value {
    json!({
        "message": message,
        "file": location.map(Location::file),
        "line": location.and_then(Location::line),
        "column": location.and_then(Location::column),
    })
}
