//! Kernels, the tasks that a card has engines for, and tile programs.

pub mod arguments;
pub mod binary;
mod descriptions;
pub mod engines;
pub mod launch;
pub mod tile;
