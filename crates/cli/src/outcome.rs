//! The result of a subcommand.

use std::error::Error;

use sys::text::print_notice;

/// The exit status, or the error.
pub type Outcome = Result<i32, Box<dyn Error>>;

pub fn print_error(text: &str) {
    print_notice(format_args!("softacl: {text}"));
}
