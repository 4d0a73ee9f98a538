//! Log entries that are formatted already.
//!
//! Header: softacl/log.h

use crate::prelude::*;
use error::log::{self, Level};

const MAX_ENTRY_BYTES: usize = 1023;
const CUT_MARK: &str = "...[truncated]";

/// `aclAppLog` for callers that cannot pass a variable list of arguments. `level` is an `aclLogLevel`.
#[unsafe(no_mangle)]
pub extern "C" fn softaclAppLogText(level: i32, func: In<c_char>, file: In<c_char>, line: u32, text: In<c_char>) {
    boundary("softaclAppLogText", || {
        let level = [Level::Debug, Level::Info, Level::Warning, Level::Error].get(level as usize);
        if let (Some(&level), Ok(func), Ok(file), Ok(text)) =
            (level, func.text("func"), file.text("file"), text.text("text"))
        {
            let entry = format!("{} {func}:{file}:{line}: \"{text}\"", sys::thread::kernel_id());
            log::write(level, log::APPLICATION, cut(entry));
        }
        Ok(())
    });
}

fn cut(entry: String) -> String {
    if entry.len() <= MAX_ENTRY_BYTES {
        return entry;
    }
    let kept = entry.floor_char_boundary(MAX_ENTRY_BYTES - CUT_MARK.len());
    format!("{}{CUT_MARK}", &entry[..kept])
}
