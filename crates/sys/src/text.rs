//! Output of text: to C, and to the terminal, where a reader that has gone away is no reason to fail.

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

/// `say` for a line that holds names from files. Only its blank lines before and after stay line breaks.
pub fn say_line(text: &str) {
    let (before, inner) = text.split_at(text.len() - text.trim_start_matches('\n').len());
    let (inner, after) = inner.split_at(inner.trim_end_matches('\n').len());
    say(&format!("{before}{}{after}", one_line(inner)));
}

/// Prints a line on standard error, in one write, so that the lines of several processes do not mix.
pub fn print_notice(text: impl Display) {
    let _ = io::stderr().write_all(line(&text.to_string()).as_bytes());
}

/// Such as "1 error" and "2 processes".
pub fn counted(number: u64, noun: &str) -> String {
    let ending = if noun.ends_with('s') { "es" } else { "s" };
    format!("{number} {noun}{}", if number == 1 { "" } else { ending })
}

/// For text from users and files within a log or a report, where a line break would start another record.
pub fn one_line(text: impl Display) -> String {
    let mut escaped = String::new();
    for each in text.to_string().chars() {
        match each.is_control() && each != '\t' || matches!(each, '\u{2028}' | '\u{2029}') {
            true => escaped.extend(each.escape_default()),
            false => escaped.push(each),
        }
    }
    escaped
}

/// Names come from files, and must not steer the terminal.
fn line(text: &str) -> String {
    text.replace(|each: char| each.is_control() && each != '\n', "\u{fffd}") + "\n"
}
