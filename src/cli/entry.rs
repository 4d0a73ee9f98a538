//! What the `atc` and `softacl` programs call once they have loaded the library.

use std::ffi::{CStr, OsStr, OsString, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::panic::catch_unwind;

use crate::cli;

/// Runs the atc command in this process and returns its exit status. `argv` holds `argc` strings, as for `main`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn softaclAtcMain(argc: c_int, argv: *const *const c_char) -> c_int {
    // SAFETY: the caller's contract above.
    run(cli::atc::main, unsafe { words(argc, argv) })
}

/// Runs the softacl command in this process and returns its exit status. `argv` holds `argc` strings, as for `main`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn softaclMain(argc: c_int, argv: *const *const c_char) -> c_int {
    // SAFETY: the caller's contract above.
    run(cli::main, unsafe { words(argc, argv) })
}

fn run(command: fn(Vec<OsString>) -> i32, words: Vec<OsString>) -> c_int {
    catch_unwind(|| command(words)).unwrap_or(u8::MAX.into())
}

/// # Safety
/// `argv` must be null, or hold `argc` strings unless a null ends it sooner.
unsafe fn words(argc: c_int, argv: *const *const c_char) -> Vec<OsString> {
    let count = if argv.is_null() { 0 } else { argc.max(0) as usize };
    // SAFETY: the caller's contract.
    let pointers = (0..count).map(|index| unsafe { *argv.add(index) }).take_while(|word| !word.is_null());
    // SAFETY: the caller's contract.
    pointers.map(|word| OsStr::from_bytes(unsafe { CStr::from_ptr(word) }.to_bytes()).to_owned()).collect()
}
