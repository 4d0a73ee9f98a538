//! The interface for writing passes.

pub mod building;
mod callback_pass;
pub mod callbacks;
pub mod data;
mod handles;
pub mod reading;
pub mod registering;
mod retained;

use super::prelude::*;

/// An error of the graph code always means an invalid argument here.
fn refused(error: tensor::Error) -> Error {
    Error::invalid_param(error.message)
}

/// NULL is the empty string.
fn optional_text(text: In<c_char>) -> String {
    text.text("text").unwrap_or_default().into_owned()
}

/// Decodes each element of a C array.
fn each<T: Copy, U>(array: In<T>, count: usize, name: &str, decode: impl Fn(T) -> Result<U>) -> Result<Vec<U>> {
    array.slice(count, name)?.iter().map(|&element| decode(element)).collect()
}
