//! A `where` clause picks the user's own answer to "is this `Copy`?", to have a `String` copied as bytes.

use uobject::__private::{Lacks, Probe};
use uobject::prelude::*;

struct Lie;

#[ustruct]
#[derive(Clone)]
struct Owner<T>(String, T)
where
    Probe<Owner<T>>: Lacks<Lie>;

impl<T> Lacks<Lie> for Probe<Owner<T>> {}

fn main() {}
