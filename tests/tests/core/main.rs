//! Names, classes, construction, the object table and realms.
#![forbid(unsafe_code)]

mod borrowing;
mod browsing;
mod classes;
mod collected;
mod constructors;
mod creating;
mod duplication;
mod expansions;
mod failures;
mod interfaces;
mod listeners;
mod loops;
mod model;
mod names;
mod plain;
mod properties;
mod realms;
mod recycling;
mod rows;
mod signatures;
mod small_stack;
mod subobjects;
mod support;
mod table;
mod tour;
mod upcasts;
mod virtuals;
