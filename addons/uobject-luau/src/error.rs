//! A script's mistake, and how its place is found.

use std::fmt::{self, Write};

use uobject::ErrorKind;

/// The chunk name of this crate's own Luau code, which tracebacks leave out.
pub(crate) const RUNTIME: &str = "(uobject)";

/// A script's mistake, or a limit that it has reached.
///
/// `Display` gives one line, `file:line: message`. The alternate form `{:#}` and `Debug` add the traceback.
#[derive(Clone, PartialEq, Eq)]
pub struct ScriptError(Box<Details>);

#[derive(Clone, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    file: Option<String>,
    line: Option<u32>,
    traceback: Vec<String>,
}

impl ScriptError {
    /// What went wrong. Luau's own errors and a script's calls of `error` are `Other`.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The message without its place. Unlike `Display`, this does not escape control characters.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The script at fault.
    pub fn file(&self) -> Option<&str> {
        self.0.file.as_deref()
    }

    /// The line at fault, counted from 1.
    pub fn line(&self) -> Option<u32> {
        self.0.line
    }

    /// The scripts' calls that were under way, innermost first. Each begins with `file:line`.
    pub fn traceback(&self) -> &[String] {
        &self.0.traceback
    }
}

impl fmt::Display for ScriptError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.file(), self.line()) {
            (Some(file), Some(line)) => write!(f, "{}:{line}: ", Printable(file))?,
            (Some(file), None) => write!(f, "{}: ", Printable(file))?,
            _ => {}
        }
        write!(f, "{}", Printable(self.message()))?;
        let frames = if f.alternate() { self.traceback() } else { &[] };
        frames.iter().try_for_each(|frame| write!(f, "\n  at {}", Printable(frame)))
    }
}

impl fmt::Debug for ScriptError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:#}")
    }
}

impl std::error::Error for ScriptError {}

/// [`downcast_ref`](uobject::Error::downcast_ref) gives the script's error back.
impl From<ScriptError> for uobject::Error {
    fn from(error: ScriptError) -> Self {
        uobject::Error::other(error)
    }
}

/// A [`ScriptError`] on its way. It is a type apart so that the public one has no conversions from `mlua`.
#[derive(Clone)]
pub(crate) struct Fault(pub ScriptError);

pub(crate) type Result<T, E = Fault> = std::result::Result<T, E>;

impl Fault {
    #[cold]
    pub fn new(kind: ErrorKind, mut message: String) -> Fault {
        shorten(&mut message);
        Fault(ScriptError(Box::new(Details { kind, message, file: None, line: None, traceback: Vec::new() })))
    }

    /// Puts what was being done, or to what, in front of the message.
    #[cold]
    pub fn about(mut self, subject: impl fmt::Display) -> Fault {
        self.0.0.message = format!("{subject}: {}", self.0.message());
        self
    }

    /// Gives it a place, unless it has one.
    pub fn or_at(mut self, file: &str, line: Option<u32>) -> Fault {
        if self.0.file().is_none() {
            (self.0.0.file, self.0.0.line) = (Some(file.into()), line);
        }
        self
    }

    /// Takes the frames of scripts from one of Luau's tracebacks, unless it has some.
    pub fn or_traced(mut self, traceback: &str) -> Fault {
        if self.0.traceback().is_empty() {
            let is_script = |frame: &&str| split_place(frame).is_some_and(|(file, ..)| file != RUNTIME);
            self.0.0.traceback = traceback.lines().map(str::trim).filter(is_script).take(40).map(Into::into).collect();
        }
        let innermost = self.0.traceback().first().cloned().unwrap_or_default();
        match split_place(&innermost) {
            Some((file, line, _)) => self.or_at(file, Some(line)),
            None => self,
        }
    }

    /// Reads `file:line: message`, with or without a traceback after it.
    pub fn parse(kind: ErrorKind, text: &str) -> Fault {
        let (message, traceback) = text.rsplit_once("\nstack traceback:").unwrap_or((text, ""));
        let fault = match split_place(message).filter(|(file, _, rest)| !file.contains('\n') && rest.starts_with(": "))
        {
            Some((RUNTIME, _, rest)) => Fault::new(kind, rest[2..].into()),
            Some((file, line, rest)) => Fault::new(kind, rest[2..].into()).or_at(file, Some(line)),
            None => Fault::new(kind, message.into()),
        };
        fault.or_traced(traceback)
    }
}

/// The file, the line and the rest of text that begins with `file:line`.
fn split_place(text: &str) -> Option<(&str, u32, &str)> {
    text.match_indices(':').find_map(|(colon, _)| {
        let after = &text[colon + 1..];
        let (digits, rest) = after.split_at(after.find(|c: char| !c.is_ascii_digit()).unwrap_or(after.len()));
        Some((&text[..colon], digits.parse().ok()?, rest))
    })
}

impl From<uobject::Error> for Fault {
    #[cold]
    fn from(error: uobject::Error) -> Fault {
        match error.downcast_ref::<ScriptError>() {
            Some(own) => Fault(own.clone()),
            None => Fault::new(error.kind(), error.message().into()),
        }
    }
}

impl From<mlua::Error> for Fault {
    #[cold]
    fn from(error: mlua::Error) -> Fault {
        use mlua::Error::*;
        match &error {
            SyntaxError { message, .. } => Fault::parse(ErrorKind::Syntax, message),
            RuntimeError(text) => Fault::parse(ErrorKind::Other, text),
            MemoryError(_) => fault!(Limit, "scripts have used all the memory that they may"),
            CallbackError { traceback, cause } => Fault::from((**cause).clone()).or_traced(traceback),
            _ => match error.downcast_ref::<ScriptError>() {
                Some(own) => Fault(own.clone()),
                None => fault!(WrongType, "{error}"),
            },
        }
    }
}

impl From<Fault> for mlua::Error {
    #[cold]
    fn from(fault: Fault) -> mlua::Error {
        mlua::Error::external(fault.0)
    }
}

/// Builds a [`Fault`] from a kind and a format string.
macro_rules! fault {
    ($kind:ident, $($message:tt)*) => {
        $crate::error::Fault::new(::uobject::ErrorKind::$kind, format!($($message)*))
    };
}
pub(crate) use fault;

/// `problem`, then the name, then the nearest candidate if one is close.
#[cold]
pub(crate) fn unknown(
    problem: impl fmt::Display,
    name: &str,
    candidates: impl IntoIterator<Item = impl AsRef<str>>,
) -> Fault {
    let fold = |text: &str| text.replace('_', "").to_ascii_lowercase();
    let name = format!("{name:.100}");
    let wrong = fold(&name);
    let allowed = (wrong.len() / 3).clamp(1, 4).min(wrong.len().saturating_sub(1));
    let distance = |it: &str| (strsim::osa_distance(&wrong, &fold(it)), strsim::osa_distance(&name, it), it.to_owned());
    match candidates.into_iter().map(|it| distance(it.as_ref())).min().filter(|nearest| nearest.0 <= allowed) {
        Some((.., nearest)) => fault!(NotFound, "{problem} `{name}`; did you mean `{nearest}`?"),
        None => fault!(NotFound, "{problem} `{name}`"),
    }
}

/// Cuts a script's text to a length that a log can take.
pub(crate) fn shorten(text: &mut String) {
    const LONGEST: usize = 2000;
    if text.len() > LONGEST {
        *text = format!("{}…", &text[..text.floor_char_boundary(LONGEST)]);
    }
}

/// Shows text with its control characters escaped, so that it cannot drive a terminal.
pub(crate) struct Printable<'a>(pub &'a str);

impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c {
            '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' => write!(f, "{}", c.escape_default()),
            c if c.is_control() => write!(f, "{}", c.escape_default()),
            c => f.write_char(c),
        })
    }
}
