//! The files that a command has read, which none of its outputs may replace.

use std::cell::RefCell;
use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

thread_local! {
    /// Devices and inodes, so that another spelling or a link is the same file. `None` outside a command.
    static INPUTS: RefCell<Option<HashSet<(u64, u64)>>> = const { RefCell::new(None) };
}

/// Runs a command on this thread. Each file that it maps counts as an input.
pub fn protecting_inputs<T>(command: impl FnOnce() -> T) -> T {
    let outer = INPUTS.replace(Some(HashSet::new()));
    let outcome = command();
    INPUTS.set(outer);
    outcome
}

pub fn note_input(path: &Path) {
    let _ = INPUTS.try_with(|inputs| {
        if let Some(inputs) = &mut *inputs.borrow_mut() {
            inputs.extend(fs::metadata(path).ok().filter(Metadata::is_file).map(|file| (file.dev(), file.ino())));
        }
    });
}

pub fn refuse_input(output: &Path) -> io::Result<()> {
    let is_among =
        |inputs: &HashSet<_>| fs::metadata(output).is_ok_and(|file| inputs.contains(&(file.dev(), file.ino())));
    match INPUTS.try_with(|inputs| inputs.borrow().as_ref().is_some_and(is_among)) {
        Ok(true) => Err(io::Error::other("it is an input of this command; name another file")),
        _ => Ok(()),
    }
}
