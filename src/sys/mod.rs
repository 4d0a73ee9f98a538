//! Safe wrappers over the system.

pub mod access;
pub mod borrow;
pub mod build_id;
pub mod clock;
pub mod descriptor;
mod destination;
pub mod drafts;
pub mod encoding;
pub mod env;
pub mod file;
pub mod fork;
pub mod inputs;
pub mod kernel;
pub mod library;
pub mod pages;
pub mod private_copy;
pub mod python;
pub mod signals;
pub mod stack;
pub mod stall;
pub mod text;
pub mod thread;
pub mod traps;
pub mod twin;
