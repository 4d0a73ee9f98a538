//! Safe wrappers over the system.

pub mod clock;
pub mod file;
pub mod fork;
pub mod pages;
pub mod thread;
