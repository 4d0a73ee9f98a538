//! Text on its way out: to C, and to the terminal, where a reader that has gone away is no reason to fail.

use std::ffi::CString;
use std::fmt::Display;
use std::io::{self, Write};

/// Cut at the first zero, as C would read it.
pub fn c_text(text: &str) -> CString {
    CString::new(text.split('\0').next().unwrap_or_default()).unwrap_or_default()
}

/// Prints a line on standard output.
pub fn say(text: &str) {
    let _ = io::stdout().write_all(line(text).as_bytes());
}

/// Prints a line on standard error, in one write, so that the lines of several processes do not mix.
pub fn tell(text: impl Display) {
    let _ = io::stderr().write_all(line(&text.to_string()).as_bytes());
}

/// Names come from files, and must not steer the terminal.
fn line(text: &str) -> String {
    text.replace(|each: char| each.is_control() && each != '\n', "\u{fffd}") + "\n"
}
