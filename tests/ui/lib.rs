//! Each misuse of the macros and types, with the message that it gives.
#![cfg(test)]

#[test]
fn misuse_gives_one_clear_error() {
    trybuild::TestCases::new().compile_fail("*/*.rs");
}
