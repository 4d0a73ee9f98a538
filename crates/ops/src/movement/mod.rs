//! Operators that make, reshape, move or select elements, without computing on them.

pub mod gather;
pub mod generate;
mod indices;
pub mod join;
pub mod pad;
pub mod rank;
pub mod rearrange;
pub mod reshape;
pub mod scatter;
pub mod select;
pub mod sequence;
