//! What the fuzz targets share.

#[allow(dead_code, reason = "the golden files, which seed the corpus, hold these classes")]
#[path = "../../tests/tests/package/classes.rs"]
mod classes;
pub mod level;
pub mod mutate;
pub mod package;
#[path = "../../tests/tests/package/reseal.rs"]
mod reseal;
