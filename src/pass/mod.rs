//! The interface for writing passes, and what its files share.

pub mod building;
mod callback_pass;
pub mod callbacks;
pub mod data;
mod handles;
pub mod reading;
pub mod registering;

use super::prelude::*;

/// The graph code refuses only what the caller asked for.
fn refused(error: tensor::Error) -> Error {
    Error::invalid_param(error.message)
}

/// NULL is the empty string.
fn optional_text(text: In<c_char>) -> String {
    text.text("text").unwrap_or_default().into_owned()
}
