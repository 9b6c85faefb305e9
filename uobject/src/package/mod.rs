//! Saving and loading packages.
