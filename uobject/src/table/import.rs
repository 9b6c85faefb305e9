//! From a sheet to objects.

use std::path::Path;

use ahash::AHashMap;

use super::cell::{self, content_kind};
use super::column::Column;
use super::export::rows_in;
use super::guard::unguarded;
use super::number::{Notation, is_number};
use super::sheet::{Row, Sheet, is_comment, letters};
use crate::class::{Class, Creatable};
use crate::edit::atomically;
use crate::error::{Error, Result, Warning, error};
use crate::handle::{Obj, Object};
use crate::name::Name;
use crate::realm::{ObjectFlags, Package, find_object};
use crate::reflect::Kind;
use crate::template::ObjectBuilder;

/// How many bad cells one error points to.
const MAX_FAULTS: usize = 10;

/// Gives `package` one object of the class `T` for each row of a CSV sheet, named by the first column.
///
/// The header names a property for each further column. Cells are property text, a list may leave out its
/// parentheses, an empty cell means the default, and a reference may be the name of another row. The encoding, the
/// delimiter and the way in which numbers are written are recognised.
///
/// An object that exists is updated in place, so handles to it stay good, and properties that have no column keep
/// their values. The whole import is one [edit](crate::edit::atomically), and so a part of any open transaction.
///
/// The warnings name the columns that were not used, and the objects whose rows have gone. Those stay in the package.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Blade { damage: u32 }
/// # let folder = tempfile::tempdir()?;
/// # let file = folder.path().join("Weapons.csv");
/// std::fs::write(&file, "Name,Damage\nDagger,4\nSword,9\n")?;
/// let weapons = create_package("/Game/Weapons")?;
/// let warnings = uobject::table::import::<Blade>(weapons, &file)?;
/// assert!(warnings.is_empty());
/// assert_eq!(find_object::<Blade>(weapons, "Sword").unwrap().borrow().damage, 9);
/// # uobject::Result::<()>::Ok(())
/// ```
///
/// # Errors
/// If the file cannot be read or has no header, a name is bad or taken, or a cell is bad or ambiguous. The error names
/// the row, the column and the text. Nothing changes then.
#[doc(alias = "UDataTable", alias = "CreateTableFromCSVString")]
pub fn import<T: Creatable>(package: Obj<Package>, file: impl AsRef<Path>) -> Result<Vec<Warning>> {
    import_class(T::static_class(), package, file.as_ref())
}

fn import_class(class: &'static Class, package: Obj<Package>, file: &Path) -> Result<Vec<Warning>> {
    package.try_class()?;
    let (defaults, mut warnings) = (class.default_object()?, Vec::new());
    // Else no header would seem to name a property.
    drop(defaults.reflect()?);
    let sheet = Sheet::read(file, |header| Column::named(defaults, header).is_ok(), &mut warnings)?;
    let columns = columns(&sheet, defaults, &mut warnings)?;
    check_stray_cells(&sheet, &mut warnings)?;
    let numbers = columns.iter().filter(|(_, column)| is_number(content_kind(column.ty)));
    let numbers = numbers.flat_map(|&(at, _)| sheet.rows.iter().map(move |row| unguarded(row.cell(at))));
    let import = Import { notation: Notation::of(sheet.delimiter, numbers), path: package.path(), class, package };

    atomically(|| {
        // All objects come first, so that a cell can refer to a later row.
        let mut row_of = AHashMap::new();
        let mut objects = Vec::new();
        for row in &sheet.rows {
            let blame = |cause| sheet.blame(row, sheet.names, cause);
            let object = import.object_named(unguarded(row.cell(sheet.names))).map_err(blame)?;
            if let Some(earlier) = row_of.insert(object, row.number) {
                return Err(blame(error!(NameTaken, "row {earlier} has this name too")));
            }
            objects.push(object);
        }
        let cells = sheet.rows.iter().zip(objects).flat_map(|row| columns.iter().map(move |column| (row, column)));
        let faults = cells.filter_map(|((row, object), (at, column))| {
            import.fill(object, column, row.cell(*at)).err().map(|cause| (row, *at, cause))
        });
        report(&sheet, faults)?;
        warnings.extend(rows_in(package, class).filter(|object| !row_of.contains_key(object)).map(|gone| {
            Warning::from(error!(NotFound, "there is no row for {gone}; it stays until you destroy it").in_file(file))
        }));
        Ok(warnings)
    })
}

/// The columns that set something, with their positions.
fn columns(sheet: &Sheet, defaults: Obj<Object>, warnings: &mut Vec<Warning>) -> Result<Vec<(usize, Column)>> {
    let mut columns: Vec<(usize, Column)> = Vec::new();
    for (at, header) in sheet.header.filled().filter(|&(at, header)| at != sheet.names && !is_comment(header)) {
        let blame = |cause| sheet.blame(&sheet.header, at, cause);
        match Column::named(defaults, header) {
            Ok(column) => match columns.iter().find(|(_, other)| other.overlaps(&column)) {
                Some((other, _)) => return Err(blame(error!(Ambiguous, "column {} sets this too", letters(*other)))),
                None => columns.push((at, column)),
            },
            Err(cause) => warnings.push(blame(cause.context("the column is left out")).into()),
        }
    }
    // Names under a header such as `id` fill that property too, unless it has a column of its own.
    let named = Column::named(defaults, sheet.header.cell(sheet.names)).ok();
    let named = named.filter(|column| !columns.iter().any(|(_, other)| other.overlaps(column)));
    columns.extend(named.map(|column| (sheet.names, column)));
    Ok(columns)
}

/// Tells of the first cell in each column that has no header.
fn check_stray_cells(sheet: &Sheet, warnings: &mut Vec<Warning>) -> Result<()> {
    let mut is_told = vec![false; sheet.header.len()];
    for row in &sheet.rows {
        for (at, _) in row.filled().filter(|&(at, _)| at != sheet.names && sheet.header.cell(at).is_empty()) {
            let Some(is_told) = is_told.get_mut(at) else {
                let delimiter = char::from(sheet.delimiter);
                let cause = error!(Syntax, "the row is longer than the header; quote a cell that holds {delimiter:?}");
                return Err(sheet.blame(row, at, cause));
            };
            if !std::mem::replace(is_told, true) {
                warnings
                    .push(sheet.blame(row, at, error!(NotFound, "the column is left out: it has no header")).into());
            }
        }
    }
    Ok(())
}

/// The first fault in full, and where the next ones are.
fn report<'s>(sheet: &Sheet, mut faults: impl Iterator<Item = (&'s Row, usize, Error)>) -> Result<()> {
    let Some((row, column, first)) = faults.next() else { return Ok(()) };
    let others = faults.take(MAX_FAULTS - 1).map(|(row, column, _)| format!("{}{}", letters(column), row.number));
    let cause = match Vec::from_iter(others).join(", ") {
        others if others.is_empty() => first,
        others => Error::new(first.kind(), format!("{} (see also {others})", first.message())),
    };
    Err(sheet.blame(row, column, cause))
}

struct Import {
    class: &'static Class,
    package: Obj<Package>,
    /// The package's.
    path: String,
    notation: Notation,
}

impl Import {
    fn object_named(&self, name: &str) -> Result<Obj<Object>> {
        if name.is_empty() || name.eq_ignore_ascii_case("None") {
            return Err(error!(InvalidName, "the row needs a name"));
        }
        let name = Name::for_object(name)?;
        match find_object::<Object>(self.package, name) {
            Some(object) if object.class().derives_from(self.class) => Ok(object),
            Some(other) => Err(error!(NameTaken, "{other} is of the class {}, not {}", other.class(), self.class)),
            // Often nothing refers to a row until it is looked up by name.
            None => {
                let builder = ObjectBuilder::<Object>::new().class(self.class).flags(ObjectFlags::STANDALONE);
                builder.outer(self.package).name(name).build()
            }
        }
    }

    /// Writes only what differs, so that an unchanged sheet leaves no undo step and no dirty package.
    fn fill(&self, row: Obj<Object>, column: &Column, cell: &str) -> Result<()> {
        let (holder, path) = (column.holder(row), column.path.as_str());
        if cell.is_empty() {
            return holder
                .map_or(Ok(()), |holder| if holder.is_overridden(path)? { holder.revert(path) } else { Ok(()) });
        }
        let holder = holder.ok_or_else(|| error!(NotFound, "{row} is borrowed, or no longer has this subobject"))?;
        let default = holder.archetype().unwrap_or(holder).reflect()?.at(path)?.to_boxed();
        let value = cell::read(&*default, cell, self.notation, &self.path)?;
        let is_set = holder.reflect()?.at(path)?.same(&*value);
        // A cell that repeats the default is still on record, unless it is a whole struct, whose members are.
        if is_set
            && (!default.same(&*value) || matches!(value.kind(), Kind::Struct(_)) || holder.is_overridden(path)?)
        {
            return Ok(());
        }
        holder.edit_value(path, &*value)
    }
}
