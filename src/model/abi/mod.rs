//! C types that the model manager itself reads and writes. The build puts them in the headers that they name.

// The names are C's.
#![allow(non_camel_case_types, non_snake_case)]

pub mod custom_op;
pub mod queue_items;
