//! Many edits that leave one undo step.

use uobject::edit::History;
use uobject::{Obj, Object, Result};

use crate::Action;
use crate::edit::perform;

/// Makes a run of edits one undo step, by having each replace the one before. Drop it when the drag ends.
///
/// No transaction stays open between the edits. So what a running program writes meanwhile is no part of the step, and
/// a drag that never ends blocks nothing. If something else adds or undoes a step, the next edit starts a new one.
#[derive(Debug, Default)]
pub struct Drag {
    /// The history's revision after this drag's step.
    made: Option<u64>,
}

impl Drag {
    /// Like [`edit`](crate::edit), in place of this drag's last edit.
    ///
    /// # Errors
    /// As for [`edit`](crate::edit). The last edit then stays.
    pub fn edit(&mut self, history: &mut History, objects: &[Obj<Object>], path: &str, action: &Action) -> Result<()> {
        self.transact(history, &action.label(path), || perform(objects, path, action))
    }

    /// Like [`History::transact`], in place of this drag's last edit. `change` sees the values from before the drag.
    ///
    /// # Errors
    /// As for [`History::transact`] and [`History::undo`]. The last edit then stays.
    pub fn transact(&mut self, history: &mut History, label: &str, change: impl FnOnce() -> Result<()>) -> Result<()> {
        let has_undone = self.take_back(history)?;
        let before = history.revision();
        if let Err(error) = history.transact(label, change) {
            return if has_undone { history.redo().and(Err(error)) } else { Err(error) };
        }
        self.made = Some(history.revision()).filter(|&after| after != before);
        Ok(())
    }

    /// Undoes the drag's step, as the Escape key should.
    ///
    /// # Errors
    /// As for [`History::undo`].
    pub fn cancel(self, history: &mut History) -> Result<()> {
        self.take_back(history).map(drop)
    }

    fn take_back(&self, history: &mut History) -> Result<bool> {
        if self.made == Some(history.revision()) && !history.is_open() { history.undo() } else { Ok(false) }
    }
}
