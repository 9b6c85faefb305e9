//! A console for any program to embed: a line goes in, and text comes out.

mod commands;
mod complete;
mod line;
mod lookup;
mod reports;

#[cfg(feature = "edit")]
use crate::edit::History;
use crate::error::{Printable, Result, error};
#[cfg(feature = "edit")]
use crate::handle::{Obj, Object};
use crate::realm::with_objects;
use crate::reflect::Value;
use line::Line;

/// Gives the property at a path of an object a new value, as a step of the history.
#[cfg(feature = "edit")]
type Setter = fn(&mut History, Obj<Object>, &str, Box<dyn Value>) -> Result<()>;

/// Runs typed lines against the current realm. It does no input or output of its own.
///
/// `help` lists the commands. Whoever types into it can change any object, call any `#[ufunction]`
/// and write files, so keep it from people whom you do not trust with that.
///
/// ```
/// # use uobject::prelude::*;
/// use uobject::inspect::Console;
///
/// #[uclass]
/// struct Door {
///     width: f32,
/// }
///
/// new_object::<Door>(create_package("/Game/Hall")?, "Gate", None)?;
/// let mut console = Console::new();
/// assert_eq!(console.complete("set Gate wi"), ["set Gate width"]);
/// assert_eq!(console.run("set Gate width 2.5")?, "width = 2.5");
/// assert!(console.run("get Gate widht").unwrap_err().to_string().contains("did you mean `width`?"));
/// # Ok::<(), uobject::Error>(())
/// ```
#[doc(alias = "Exec", alias = "UConsole")]
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Console {
    #[cfg(feature = "edit")]
    history: History,
    #[cfg(feature = "edit")]
    setter: Option<Setter>,
    is_read_only: bool,
}

impl Console {
    /// A console with nothing to undo.
    pub fn new() -> Console {
        Console::default()
    }

    /// A console that refuses every command which changes an object or writes a file.
    pub fn read_only() -> Console {
        Console { is_read_only: true, ..Console::default() }
    }

    /// Has `set` hand each new value to `setter`, so that it keeps to the rules of your editor.
    #[cfg(feature = "edit")]
    pub fn set_through(&mut self, setter: Setter) {
        self.setter = Some(setter);
    }

    /// Runs one line. The answer is safe to print on a terminal, and has no line break at its end.
    ///
    /// # Errors
    /// If the line is wrong, with a hint. Nothing changes then. Also if a called function fails,
    /// whose changes are rolled back if the feature `edit` is on.
    pub fn run(&mut self, line: &str) -> Result<String> {
        let Some((command, mut arguments)) = Line::start(line)? else { return Ok(String::new()) };
        if self.is_read_only && !command.only_looks {
            return Err(error!(NotAllowed, "this console is read-only, so it does not run `{}`", command.name));
        }
        // One lock for the whole command, so that no other thread ends what it has found.
        let lines = with_objects(|_| (command.run)(self, &mut arguments))?;
        Ok(lines.iter().map(|line| Printable(line).to_string()).collect::<Vec<_>>().join("\n"))
    }

    /// The ways to finish the last word of `line`, each as a whole line, sorted, and at most 200.
    ///
    /// This completes commands, classes, objects, properties, functions, and values that have a fixed set.
    pub fn complete(&self, line: &str) -> Vec<String> {
        with_objects(|_| complete::complete(line))
    }

    /// The history in which `set` and `call` are recorded. Put your own edits in it too, so that
    /// `undo` takes back whichever came last.
    #[cfg(feature = "edit")]
    pub fn history_mut(&mut self) -> &mut History {
        &mut self.history
    }

    /// Makes a change as one step that can be undone.
    #[cfg(feature = "edit")]
    fn change<R>(&mut self, label: &str, change: impl FnOnce() -> Result<R>) -> Result<R> {
        self.history.transact(label, change)
    }

    #[cfg(not(feature = "edit"))]
    fn change<R>(&mut self, _label: &str, change: impl FnOnce() -> Result<R>) -> Result<R> {
        change()
    }
}
