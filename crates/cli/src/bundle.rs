//! `softacl bundle`.

use std::path::{Path, PathBuf};

use crate::outcome::Outcome;
use compiler::compiled::CompiledModel;
use models::manager::bundle;
use sys::file::write_with_folders;

pub fn run(output: &Path, models: &[PathBuf]) -> Outcome {
    let read = |path: &PathBuf| CompiledModel::open(path).map_err(|error| format!("{}: {error}", path.display()));
    let members = models.iter().map(read).collect::<Result<Vec<_>, _>>()?;
    let written = write_with_folders(output, |out| bundle::write(&members, out));
    written.map_err(|error| format!("cannot write {}: {error}", output.display()))?;
    Ok(0)
}
