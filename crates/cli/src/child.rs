//! Running the user's program, for commands that report on it afterwards.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};

use sys::{process, traps};

const KILLED_BY_SIGNAL: i32 = 128;

/// An interrupt ends the program, and not the command that waits for it.
pub fn run(program: &mut Command) -> Result<ExitStatus, String> {
    let ending = program.spawn().and_then(|child| {
        traps::relay_signals(child.id());
        process::wait_for(child.id())
    });
    ending.map_err(|error| format!("cannot run {}: {error}", program.get_program().display()))
}

/// The exit status, as a shell reports it.
pub fn status(ending: ExitStatus) -> i32 {
    ending.code().unwrap_or_else(|| KILLED_BY_SIGNAL + ending.signal().unwrap_or(0))
}
