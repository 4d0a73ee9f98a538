//! The name of an argument in a message.

use std::fmt;

/// An argument as messages name it, such as `self` or `tensors[3]`.
#[derive(Clone, Copy)]
pub struct Name {
    pub(crate) parameter: &'static str,
    pub(crate) index: Option<u32>,
}

impl From<&'static str> for Name {
    fn from(parameter: &'static str) -> Self {
        Self { parameter, index: None }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.parameter)?;
        self.index.map_or(Ok(()), |index| write!(f, "[{index}]"))
    }
}
