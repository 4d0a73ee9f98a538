//! `softacl bundle`.

use std::fs;
use std::path::{Path, PathBuf};

use super::Outcome;
use crate::model::compiled::CompiledModel;
use crate::model::manager::bundle;
use crate::sys::file::{folder_of, write_whole};

pub fn run(output: &Path, models: &[PathBuf]) -> Outcome {
    let read = |path: &PathBuf| CompiledModel::open(path).map_err(|error| format!("{}: {error}", path.display()));
    let members = models.iter().map(read).collect::<Result<Vec<_>, _>>()?;
    let written =
        fs::create_dir_all(folder_of(output)).and_then(|()| write_whole(output, |out| bundle::write(&members, out)));
    written.map_err(|error| format!("cannot write {}: {error}", output.display()))?;
    Ok(0)
}
