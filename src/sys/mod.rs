//! Safe wrappers over the system.

pub mod clock;
pub mod descriptor;
pub mod file;
pub mod fork;
pub mod library;
pub mod pages;
pub mod thread;
