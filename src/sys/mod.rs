//! Safe wrappers over the system.

pub mod file;
