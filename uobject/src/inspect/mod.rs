//! The inspector and the console.
