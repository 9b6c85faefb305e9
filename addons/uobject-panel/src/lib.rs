//! The model of a property panel that uobject's editors share.
#![forbid(unsafe_code)]
