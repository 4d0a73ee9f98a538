//! Image processing: AIPP and DVPP.

pub mod aipp;
pub mod dvpp;
