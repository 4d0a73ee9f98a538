//! The single operators that the process has loaded.
//!
//! Header: acl/acl_op.h

use std::path::{Path, PathBuf};

use bytes::Bytes;
use compiler::om::{Container, OmError};
use eager::aclop::{Description, Registry, Signature};
use once_cell::sync::Lazy;
use parking_lot::RwLock;

use crate::args::bytes_at;
use crate::prelude::*;

/// How far below its folder `aclopSetModelDir` looks.
const FOLDER_LEVELS: u32 = 2;

#[derive(Default)]
struct Loaded {
    registry: Registry,
    has_folder: bool,
}

static LOADED: Lazy<RwLock<Loaded>> = Lazy::new(RwLock::default);

pub(super) fn add(model: Signature) {
    LOADED.write().registry.add(model);
}

pub(super) fn find(call: &Signature) -> Result<()> {
    LOADED.read().registry.find(call)
}

pub(crate) fn unload_all() {
    *LOADED.write() = Loaded::default();
}

/// `None` for a model that is not a single operator.
fn read(container: std::result::Result<Container, OmError>) -> std::result::Result<Option<Signature>, OmError> {
    let parse = |element| Description::parse(&element).map_err(|error| OmError::Corrupt(error.message));
    Ok(container?.single_operator()?.map(parse).transpose()?.map(|description| description.signature))
}

fn list_files(folder: &Path, levels: u32, files: &mut Vec<PathBuf>) -> Result<()> {
    let unreadable =
        |error| Error::new(ACL_ERROR_READ_MODEL_FAILURE, format!("cannot read {}: {error}", folder.display()));
    for entry in folder.read_dir().map_err(unreadable)? {
        let path = entry.map_err(unreadable)?.path();
        if path.is_dir() && levels > 0 {
            list_files(&path, levels - 1, files)?;
        } else if path.is_file() && path.extension().is_some_and(|ending| ending == "om") {
            files.push(path);
        }
    }
    Ok(())
}

/// Loads the single operators in a folder, and two levels below it. Other models are skipped. It succeeds only once.
#[unsafe(no_mangle)]
pub extern "C" fn aclopSetModelDir(modelDir: In<c_char>) -> aclError {
    boundary("aclopSetModelDir", || {
        let (folder, mut loaded) = (modelDir.path("modelDir")?, LOADED.write());
        require!(!loaded.has_folder, ACL_ERROR_REPEAT_INITIALIZE, "a folder of operators has been set already");
        let (mut files, mut models) = (Vec::new(), Vec::new());
        list_files(folder, FOLDER_LEVELS, &mut files)?;
        for file in files {
            let explain = |error: OmError| format!("{}: {error}", file.display());
            match read(Container::open(&file)) {
                Ok(model) => models.extend(model),
                // Programs keep the vendor's files in the same folder.
                Err(error @ OmError::Foreign(_)) => log::write(log::Level::Warning, log::API, explain(error)),
                Err(error) => return Err(Error::new(ACL_ERROR_READ_MODEL_FAILURE, explain(error))),
            }
        }
        models.into_iter().for_each(|model| loaded.registry.add(model));
        loaded.has_folder = true;
        Ok(())
    })
}

/// Loads one single operator from the bytes of its .om file, which the program may then free.
#[unsafe(no_mangle)]
pub extern "C" fn aclopLoad(model: In<c_void>, modelSize: usize) -> aclError {
    boundary("aclopLoad", || {
        let image = Bytes::copy_from_slice(bytes_at(&model.cast(), modelSize, "model")?);
        let other = || Error::invalid_param("the model is not a single operator; load it with aclmdlLoadFromMem");
        read(Container::parse(image))?.map(add).ok_or_else(other)
    })
}

/// No effect: a loaded operator is only a description, so none is ever evicted.
#[unsafe(no_mangle)]
pub extern "C" fn aclopSetMaxOpQueueNum(maxOpNum: u64) -> aclError {
    boundary("aclopSetMaxOpQueueNum", || {
        require!(maxOpNum > 0, ACL_ERROR_INVALID_PARAM, "maxOpNum must not be 0");
        Ok(())
    })
}
