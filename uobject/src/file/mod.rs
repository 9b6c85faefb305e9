//! Reading and replacing files, and their text encodings.
#![forbid(unsafe_code)]

mod encoding;
mod read;
mod replace;

pub(crate) use encoding::{Encoding, decode_text};
pub(crate) use read::{check_size, read_limited, read_limited_from};
pub(crate) use replace::replace_atomically;
