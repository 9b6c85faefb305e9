//! A package as it is stored, which needs neither a realm nor the classes that it was saved from.
//!
//! In memory a document is the binary encoding. JSON is translated to and from it, so values are
//! coded against Rust types in one place only.

pub(crate) mod adopt;
mod binary;
pub(crate) mod builder;
mod check;
mod diff;
pub(crate) mod index;
pub(crate) mod keys;
pub(crate) mod leaf;
pub(crate) mod limits;
mod listing;
pub(crate) mod number;
pub(crate) mod order;
pub(crate) mod outline;
pub(crate) mod past;
pub(crate) mod schema;
pub(crate) mod table;
pub(crate) mod walk;
pub(crate) mod wire;

use std::fmt;
use std::fs::File;
use std::io::{BufWriter, Read, Write};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::json;
use crate::error::{Error, Location, Result, Warning, error};
use crate::file::{check_size, read_limited_from, replace_atomically};
pub(crate) use crate::realm::OWN_PACKAGE;
pub(crate) use check::{check_class_path, check_import, split_import};
pub use diff::Difference;
use limits::MAX_SIZE;
pub use listing::{StoredObject, StoredProperty, StoredReference};
use schema::{Schema, StoredClass};
use table::Header;

/// The version of both formats that this release writes.
pub(crate) const FORMAT_VERSION: u32 = 2;

pub(crate) fn check_version(version: u32) -> Result<()> {
    match version {
        0 => Err(error!(Corrupt, "there is no format version 0")),
        1..=FORMAT_VERSION => Ok(()),
        _ => Err(error!(
            NewerVersion,
            "the package has format version {version}, which is newer than this program's {FORMAT_VERSION}"
        )),
    }
}

/// How a package is stored. Both formats hold the same content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// Compact and fast, with checksums.
    Binary,
    /// Text that can be read, edited, compared and merged.
    Json,
}

impl Format {
    /// JSON if `path` ends in `.json`, in any case; else binary.
    pub fn of_path(path: impl AsRef<Path>) -> Format {
        let path = path.as_ref().as_os_str().as_encoded_bytes();
        if path.last_chunk::<5>().is_some_and(|end| end.eq_ignore_ascii_case(b".json")) {
            Format::Json
        } else {
            Format::Binary
        }
    }
}

/// Declares the members of a class that a file written by hand leaves out.
pub(crate) type FillGaps<'a> = &'a dyn Fn(&mut Schema, &StoredClass) -> Result<()>;

/// The content of a package file, checked from end to end. It needs no realm and none of your classes.
///
/// Use it to list, verify, compare and convert packages. `Display` lists all of it, one value a line.
///
/// ```
/// # use uobject::package::{Document, Format};
/// let json = r#"{"uobject": 2, "package": "/Game/Vault",
///     "objects": {"Chest": {"class": "/Script/game.Chest", "properties": {"gold": 70}}}}"#;
/// let mut binary = Vec::new();
/// Document::read(json.as_bytes())?.write(&mut binary, Format::Binary)?;
///
/// let document = Document::read(&binary[..])?;
/// let chest = document.objects().next().unwrap();
/// assert_eq!(chest.path(), "/Game/Vault.Chest");
/// assert_eq!(chest.properties()[0].text, "70");
/// # uobject::Result::<()>::Ok(())
/// ```
#[doc(alias = "FLinkerLoad")]
pub struct Document {
    /// Of the format. Converting a document keeps it.
    pub(crate) version: u32,
    pub(crate) package: String,
    pub(crate) past: past::Past,
    pub(crate) schema: Schema,
    pub(crate) classes: Vec<StoredClass>,
    pub(crate) strings: Vec<String>,
    pub(crate) imports: Vec<String>,
    /// What its soft references lead to: each path once, in their order, with generations if those are known.
    pub(crate) softs: Vec<String>,
    pub(crate) count: usize,
    table: Vec<u8>,
    pub(crate) data: Vec<u8>,
    format: Format,
    pub(crate) file: Option<Arc<str>>,
    /// The line on which each object starts, if it came from JSON.
    pub(crate) lines: Vec<u32>,
    /// Names the encoding of JSON that is not Unicode.
    pub(crate) warning: Option<Warning>,
    index: OnceLock<Vec<index::Entry>>,
    by_name: OnceLock<order::ByName>,
}

impl Document {
    fn blank() -> Self {
        Self {
            version: FORMAT_VERSION,
            package: String::new(),
            past: past::Past::default(),
            softs: Vec::new(),
            by_name: OnceLock::new(),
            schema: Schema::default(),
            classes: Vec::new(),
            strings: Vec::new(),
            imports: Vec::new(),
            count: 0,
            table: Vec::new(),
            data: Vec::new(),
            format: Format::Binary,
            file: None,
            lines: Vec::new(),
            warning: None,
            index: OnceLock::new(),
        }
    }

    /// Reads a file of either format, whatever its name.
    ///
    /// # Errors
    /// If it cannot be read, is no package, is cut short or damaged, is of a newer format version,
    /// is past a limit, or holds what no program could load, such as a cycle of archetypes.
    pub fn open(path: impl AsRef<Path>) -> Result<Document> {
        let path = path.as_ref();
        Self::read_from(&mut open_file(path)?, Some(path), None)
    }

    /// Reads either format from a stream, to its end.
    ///
    /// # Errors
    /// As for [`open`](Self::open).
    pub fn read(mut reader: impl Read) -> Result<Document> {
        Self::read_from(&mut reader, None, None)
    }

    pub(crate) fn read_from(
        reader: &mut dyn Read,
        path: Option<&Path>,
        fill: Option<FillGaps<'_>>,
    ) -> Result<Document> {
        let file: Option<Arc<str>> = path.map(|path| path.to_string_lossy().into());
        let mut read = || {
            let start = read_up_to(reader, binary::MAGIC.len())?;
            let mut whole = start.chain(&mut *reader);
            if !binary::is_binary(&start) {
                return json::read(read_limited_from(whole, MAX_SIZE)?, file.as_deref(), fill);
            }
            let mut document = binary::read(&mut whole)?;
            document.check()?;
            if document.version == 1 {
                document.softs = document.soft_paths()?.into_iter().map(str::to_owned).collect();
            }
            if fill.is_none() || !document.schema.has_untyped_members() {
                return Ok(document);
            }
            // This was converted from hand-written JSON without its classes, which are known now.
            let mut text = Vec::new();
            document.write(&mut text, Format::Json)?;
            let typed = json::read(text, None, fill).map_err(|error| Error::new(error.kind(), error.message()))?;
            Ok(Document { format: Format::Binary, lines: Vec::new(), ..typed })
        };
        let read = read().and_then(|document| match fill {
            None => check::check_own_path(&document.package).map(|()| document),
            Some(_) => Ok(document),
        });
        match (read, path) {
            (Ok(document), _) => Ok(Document { file, ..document }),
            (Err(error), Some(path)) => Err(error.in_file(path)),
            (Err(error), None) => Err(error),
        }
    }

    /// Writes it to a stream, and flushes that.
    ///
    /// # Errors
    /// If the writer fails, or the result would be past the limit on size.
    pub fn write(&self, writer: impl Write, format: Format) -> Result<()> {
        let mut writer = BufWriter::new(writer);
        let written = match format {
            Format::Binary => binary::write(self, &mut writer),
            Format::Json => json::write(self, &mut writer),
        };
        let written = written.and_then(|()| Ok(writer.flush()?));
        // Dropping it would try again what has just failed.
        let _ = writer.into_parts();
        written
    }

    /// Writes it to a file, in the [format that the name asks for](Format::of_path). An old file
    /// is replaced in one step, so that it stays whole if this fails or the process is killed.
    ///
    /// # Errors
    /// As for [`write`](Self::write).
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        replace_atomically(path.as_ref(), |writer| self.write(writer, Format::of_path(&path)))
    }

    /// The format that it was read from.
    pub fn format(&self) -> Format {
        self.format
    }

    /// What was doubtful about the file: JSON that is not Unicode gets a warning that names the encoding it was read in.
    pub fn warnings(&self) -> &[Warning] {
        self.warning.as_slice()
    }

    /// The path of the package, such as `/Game/Level`.
    pub fn package_path(&self) -> &str {
        &self.package
    }

    #[inline]
    pub(crate) fn class_of(&self, header: Header) -> &StoredClass {
        &self.classes[header.class as usize]
    }

    /// Adds the file, and the line of an object, as far as they are known.
    pub(crate) fn locate(&self, error: Error, object: Option<usize>) -> Error {
        let line = object.and_then(|object| self.lines.get(object).copied());
        match self.file.clone().or_else(|| line.map(|_| json::UNNAMED.into())) {
            Some(file) => error.at(Location::new(file, line, None)),
            None => error,
        }
    }
}

impl fmt::Debug for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Document").field("package", &self.package).field("objects", &self.count).finish_non_exhaustive()
    }
}

fn cannot_read(cause: std::io::Error) -> Error {
    Error::from(cause).context("cannot read")
}

/// Opens a file, unless its size is past the limit.
pub(crate) fn open_file(path: &Path) -> Result<File> {
    let open = || {
        let file = File::open(path).map_err(cannot_read)?;
        check_size(file.metadata().map_err(cannot_read)?.len(), MAX_SIZE).map(|()| file)
    };
    open().map_err(|error| error.in_file(path))
}

/// Reads `length` bytes, or fewer if the stream ends. The buffer grows only with what arrives.
fn read_up_to(reader: &mut dyn Read, length: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    while bytes.len() < length {
        let step = (length - bytes.len()).min(bytes.len().max(1 << 16));
        bytes.reserve_exact(step);
        if reader.take(step as u64).read_to_end(&mut bytes).map_err(cannot_read)? < step {
            break;
        }
    }
    Ok(bytes)
}
