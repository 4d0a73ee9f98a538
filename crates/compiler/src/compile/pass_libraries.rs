//! Finds the libraries of passes in the operator package: `$ASCEND_OPP_PATH/vendors/*/custom_fusion_passes/*.so`.

use std::cell::RefCell;
use std::io;
use std::path::{Path, PathBuf};

use parking_lot::ReentrantMutex;

use super::error::{Code, Refusal, Result};
use crate::plugins::Loader;
use sys::env;
use sys::inputs::note_input;

/// Registers the installed passes for later compiles. Each library is loaded once in a process, and stays.
pub fn load_pass_libraries(loader: Loader) -> Result<()> {
    // Reentrant, so that a library which compiles a model as it registers does not hang.
    static LOADED: ReentrantMutex<RefCell<Vec<PathBuf>>> = ReentrantMutex::new(RefCell::new(Vec::new()));
    let Some(package) = env::path("ASCEND_OPP_PATH") else { return Ok(()) };
    let loaded = LOADED.lock();
    for vendor in entries(&package.join("vendors"))? {
        for path in entries(&vendor.join("custom_fusion_passes"))? {
            if path.extension().is_none_or(|extension| extension != "so") {
                continue;
            }
            let real = path.canonicalize().map_err(|error| unloadable(&path, &error))?;
            note_input(&real);
            if !loaded.borrow().contains(&real) {
                loaded.borrow_mut().push(real.clone());
                loader
                    .register_passes(&real)
                    .map_err(|error| unloadable(&real, &error))
                    .inspect_err(|_| loaded.borrow_mut().retain(|other| *other != real))?;
            }
        }
    }
    Ok(())
}

/// In name order; none if there is no such folder.
fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let listed =
        folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>());
    let mut paths: Vec<_> = listed.map_err(|error| unloadable(folder, &error))?;
    paths.sort();
    Ok(paths)
}

fn unloadable(path: &Path, cause: &dyn std::fmt::Display) -> Refusal {
    Code::PassNotLoaded.because(format!("cannot load passes from {}: {cause}", path.display()))
}
