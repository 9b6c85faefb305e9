//! Each misuse of the macros and types, with the message that it gives.
#![cfg(test)]

#[test]
fn misuse_gives_one_clear_error() {
    trybuild::TestCases::new().compile_fail("*/*.rs");
}

/// Each file of `virtuals` with its mistakes put right, so that those are all that it fails for.
#[allow(dead_code, reason = "they only have to compile")]
#[path = "virtuals/twins"]
mod twins {
    mod declarations;
    mod escapes;
    mod overrides;
    mod receivers;
    mod upcasts;
}
