//! Arrays whose length C passes as a signed count.

use std::ffi::c_int;

use error::{Error, Result};

use crate::prelude::In;

pub(super) fn array<'a, T>(elements: &'a In<T>, count: c_int, name: &str) -> Result<&'a [T]> {
    let len =
        usize::try_from(count).map_err(|_| Error::invalid_param(format!("{name} cannot have {count} entries")))?;
    elements.slice(len, name)
}
