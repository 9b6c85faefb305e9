//! Calls that are typed as a line of text.

use super::Function;
use super::arguments::{Values, filled, left_out};
use super::function::call_with;
use crate::error::{Result, error};
use crate::handle::Obj;
use crate::property::{Finder, next_word, object_at, read_span_finding, to_text};
use crate::reflect::{Kind, Type};

/// # Console commands
impl<T: ?Sized> Obj<T> {
    /// Runs a console command, such as `give sword 2`, and returns the result as property text.
    ///
    /// The command is a function's name and then its arguments as property text, parted by white
    /// space. A last parameter that is a string takes the rest of the line, unless that is quoted.
    /// A function that returns nothing gives an empty string.
    ///
    /// # Errors
    /// As for [`call`](Self::call). An error in an argument gives its column.
    #[doc(alias = "CallFunctionByNameWithArguments", alias = "Exec")]
    pub fn call_text(&self, command: &str) -> Result<String> {
        self.call_text_finding(command, object_at)
    }

    pub(crate) fn call_text_finding(&self, command: &str, find: Finder) -> Result<String> {
        let command = command.trim_end();
        let name = command.split_whitespace().next().unwrap_or_default();
        let after_name = command.len() - command.trim_start().len() + name.len();
        let result = call_with(self.erase(), name, |function| read_arguments(function, command, after_name, find))?;
        if result.ty() == Type::of::<()>() { Ok(String::new()) } else { to_text(&*result) }
    }
}

fn read_arguments(function: &Function, command: &str, mut offset: usize, find: Finder) -> Result<Values> {
    let parameters = function.parameters();
    let mut values = Values::new();
    for parameter in parameters {
        let rest = command[offset..].trim_start();
        let is_last = values.len() + 1 == parameters.len();
        values.push(if rest.is_empty() {
            left_out(parameter)?
        } else if is_last && is_string(parameter.ty()) && !rest.starts_with('"') {
            offset = command.len();
            filled(parameter, |value| value.set_text(rest))?
        } else {
            filled(parameter, |value| {
                let word = next_word(command, offset)?;
                offset = word.end;
                read_span_finding(value, command, word, find)
            })?
        });
    }
    match command[offset..].trim_start() {
        "" => Ok(values),
        extra => {
            let column = command[..command.len() - extra.len()].chars().count() + 1;
            Err(error!(Syntax, "column {column}: expected no more arguments, found `{extra:.20}`"))
        }
    }
}

fn is_string(ty: &Type) -> bool {
    match ty.kind() {
        Kind::Option(content) => is_string(content),
        kind => matches!(kind, Kind::Text),
    }
}
