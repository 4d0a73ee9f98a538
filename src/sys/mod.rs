//! Safe wrappers over the system.

pub mod borrow;
pub mod clock;
pub mod descriptor;
pub mod drafts;
pub mod env;
pub mod file;
pub mod fork;
pub mod kernel;
pub mod library;
pub mod pages;
pub mod python;
pub mod stack;
pub mod stall;
pub mod text;
pub mod thread;
pub mod traps;
pub mod twin;
