//! Loading a document under a path of the library's own, for as long as one piece of work needs it.

use super::gather::Context;
use super::{Loaded, build};
use crate::change::{forget_needless_absentees, unload};
use crate::error::{Result, error};
use crate::package::Document;
use crate::package::save::CLIPBOARD;
use crate::realm::{OnExit, Package, find_by_path, with_objects};

/// The packages that it needs are loaded too, and stay.
pub(crate) fn load_aside<R>(mut document: Document, path: &str, work: impl FnOnce(&Loaded) -> Result<R>) -> Result<R> {
    with_objects(|_| {
        if find_by_path::<Package>(path).is_some() {
            return Err(error!(NotAllowed, "{path} is in use; wait until the call that runs this hook has ended"));
        }
        // Its objects stand in for no others.
        document.past.moved.clear();
        let loaded = build(Context::of_current_realm().gather((document, None), Some(path))?)?;
        let unloading = OnExit(|| _ = unload(loaded.package().erase()).map(|()| forget_needless_absentees()));
        let result = work(&loaded);
        // Their ends may panic, and Rust would leak a value that is being returned.
        drop(unloading);
        drop(loaded);
        result
    })
}

/// The same for text from the clipboard.
pub(crate) fn paste_aside<R>(text: &str, work: impl FnOnce(&Loaded) -> Result<R>) -> Result<R> {
    load_aside(Context::of_current_realm().read(&mut text.as_bytes(), None)?, CLIPBOARD, work)
}
