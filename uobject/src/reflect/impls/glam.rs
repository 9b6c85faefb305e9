//! The vectors, quaternions and matrices of `glam`.
