//! Image processing: AIPP and DVPP.

pub mod dvpp;
pub mod aipp;
