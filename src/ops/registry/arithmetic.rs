//! Element-wise operators, casts and reductions.

use super::Operator;

pub const OPERATORS: &[Operator] = &[];
