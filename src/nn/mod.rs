//! The aclnn interface: descriptors, and operators that run in two phases.

pub mod descriptors;
pub mod operators;
