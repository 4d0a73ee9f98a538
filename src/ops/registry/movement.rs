//! Operators that make, reshape, move or select elements.

use super::Operator;

pub const OPERATORS: &[Operator] = &[];
