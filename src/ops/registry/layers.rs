//! Neural-network layers.

use super::Operator;

pub const OPERATORS: &[Operator] = &[];
