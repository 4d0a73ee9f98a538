//! Operators that make, reshape, move or select elements, without computing on them. They take every element type.

mod concat;
mod gather;
mod generate;
mod indices;
mod pad;
mod scatter;
mod select;
mod sort;
#[cfg(test)]
mod tests;
mod views;

pub use concat::*;
pub use gather::*;
pub use generate::*;
pub use indices::resolve_index;
pub use pad::*;
pub use scatter::*;
pub use select::*;
pub use sort::*;
pub use views::*;
