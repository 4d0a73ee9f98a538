//! Starts a command that lives in the shared library. A process must hold one runtime only, or a plug-in would
//! register with the wrong one, so the programs link none of it.

use std::error::Error;
use std::ffi::{CStr, CString, c_char, c_int};
use std::os::unix::ffi::OsStringExt;
use std::process::ExitCode;

use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY};

type Entry = unsafe extern "C" fn(c_int, *const *const c_char) -> c_int;

pub fn launch(entry: &CStr) -> ExitCode {
    match call(entry) {
        Ok(status) => ExitCode::from(status as u8),
        Err(error) => {
            let cause = error.source().map(|cause| format!(": {cause}")).unwrap_or_default();
            eprintln!("cannot start softacl's library: {error}{cause}");
            ExitCode::from(u8::MAX)
        }
    }
}

fn call(entry: &CStr) -> Result<c_int, Box<dyn Error>> {
    let program = std::env::current_exe()?;
    // Where a toolkit keeps it, then where cargo does.
    let places = ["../lib64/libascendcl.so", "libascendcl.so"].map(|place| program.with_file_name(place));
    let path = places.iter().find(|path| path.exists()).ok_or(format!("{} is missing", places[0].display()))?;
    let words = std::env::args_os().map(|word| CString::new(word.into_vec())).collect::<Result<Vec<_>, _>>()?;
    let pointers: Vec<_> = words.iter().map(|word| word.as_ptr()).collect();
    // SAFETY: the library is our own, its entry points have this signature, and `words` outlives the call.
    unsafe {
        let library = Library::open(Some(path), RTLD_LAZY | RTLD_GLOBAL)?;
        let main = *library.get::<Entry>(entry)?;
        // Its worker threads may outlive the command.
        library.into_raw();
        Ok(main(pointers.len() as c_int, pointers.as_ptr()))
    }
}
