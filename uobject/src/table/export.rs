//! From objects to a sheet.

use std::path::Path;

use csv::{Terminator, WriterBuilder};

use super::cell;
use super::column::Column;
use super::guard::guarded;
use crate::class::{Class, UClass};
use crate::error::{Result, error};
use crate::file::replace_atomically;
use crate::handle::{Obj, Object};
use crate::realm::{ObjectFlags, Package, with_objects};

/// Writes a sheet with one row for each object of the class `T` that lies directly in `package`.
///
/// It is UTF-8 with a byte order mark, and has tabs between its cells if the file's name ends in `.tsv`, else commas.
/// [`import`](super::import) reads it back unchanged. Text that a spreadsheet would take for a formula, a number or
/// a date gets a `'` in front. Transient objects and properties are left out, and so are `instanced` ones.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Blade { damage: u32 }
/// # let folder = tempfile::tempdir()?;
/// # let file = folder.path().join("Weapons.csv");
/// let weapons = create_package("/Game/Weapons")?;
/// new_object::<Blade>(weapons, "Sword", None)?.borrow_mut().damage = 9;
/// uobject::table::export::<Blade>(weapons, &file)?;
/// assert_eq!(std::fs::read_to_string(&file)?.lines().last(), Some("Sword,9"));
/// # uobject::Result::<()>::Ok(())
/// ```
///
/// # Errors
/// If an object is mutably borrowed, a value has no text, or the file cannot be written. An old file stays as it was.
pub fn export<T: UClass>(package: Obj<Package>, file: impl AsRef<Path>) -> Result<()> {
    let file = file.as_ref();
    let records = with_objects(|_| records(T::static_class(), package))?;
    let has_tabs = file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("tsv"));
    replace_atomically(file, |out| {
        // Without the mark, Excel reads a legacy encoding.
        out.write_all("\u{FEFF}".as_bytes())?;
        let delimiter = if has_tabs { b'\t' } else { b',' };
        let mut writer = WriterBuilder::new().delimiter(delimiter).terminator(Terminator::CRLF).from_writer(out);
        records.iter().try_for_each(|record| writer.write_record(record)).map_err(std::io::Error::from)?;
        Ok(writer.flush()?)
    })
}

/// The objects that a sheet of this class stands for.
pub(super) fn rows_in(package: Obj<Package>, class: &'static Class) -> impl Iterator<Item = Obj<Object>> {
    package
        .inner_objects()
        .filter(move |object| object.class().derives_from(class) && !object.flags().contains(ObjectFlags::TRANSIENT))
}

fn records(class: &'static Class, package: Obj<Package>) -> Result<Vec<Vec<String>>> {
    let (defaults, path) = (class.default_object()?, package.try_class().map(|_| package.path())?);
    let columns = Column::all(defaults)?;
    let mut records = vec![Vec::from_iter(["Name".to_owned()].into_iter().chain(columns.iter().map(Column::header)))];
    for row in rows_in(package, class) {
        let cell = |column: &Column| {
            let Some(holder) = column.holder(row) else { return Ok(String::new()) };
            let default = column.holder(defaults).ok_or_else(|| error!(Borrowed, "{defaults} is borrowed"))?;
            cell::write(holder.reflect()?.at(&column.path)?, default.reflect()?.at(&column.path)?, &path)
                .map_err(|cause| cause.context(format_args!("{row}: `{}`", column.header())))
        };
        let name = row.reflect().map(|_| guarded(row.held_name().to_string()));
        records.push([name].into_iter().chain(columns.iter().map(cell)).collect::<Result<_>>()?);
    }
    Ok(records)
}
