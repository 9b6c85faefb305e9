//! Ini files, and the class defaults that they set.
