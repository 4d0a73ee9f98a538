//! Tensor data in files beside the model.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use bytes::Bytes;

use super::limits::ExpansionBudget;
use super::proto::StringEntry;
use sys::encoding::encode_name;
use sys::file::{folder_of, map_file};
use tensor::ensure;
use tensor::{Error, Result};

pub struct ExternalData {
    /// The folders that may hold the data after links are resolved. Locations are relative to the first.
    folders: Vec<PathBuf>,
    files: HashMap<String, Bytes>,
    /// The bytes of those files, less those handed out. Tensors that overlap use up more than there is.
    unclaimed: usize,
}

impl ExternalData {
    /// Download caches keep a model and its data as links into one store, so a model that is itself a link may have
    /// its data beside its target.
    pub fn beside(model: Option<&Path>) -> Self {
        let named = model.and_then(|path| folder_of(path).canonicalize().ok());
        let real = model.and_then(|path| Some(path.canonicalize().ok()?.parent()?.to_owned()));
        Self { folders: named.into_iter().chain(real).collect(), files: HashMap::new(), unclaimed: 0 }
    }

    /// The bytes that `entries` point to, for a tensor of `needed` bytes.
    pub fn read(&mut self, entries: &[StringEntry], needed: usize, budget: &mut ExpansionBudget) -> Result<Bytes> {
        let entry = |key: &str| entries.iter().find(|entry| entry.key == key).map(|entry| entry.value.as_str());
        let number = |key: &str| {
            let invalid = |_| Error::invalid(format!("its external data has an invalid {key}"));
            entry(key).map(|text| text.parse::<usize>().map_err(invalid)).transpose()
        };
        let location = entry("location").ok_or_else(|| Error::invalid("its external data has no location"))?;
        if !self.files.contains_key(location) {
            let file = self.open(location).map_err(|error| error.within(format_args!("external data '{location}'")))?;
            self.unclaimed += file.len();
            self.files.insert(location.to_owned(), file);
        }
        let file = &self.files[location];
        let start = number("offset")?.unwrap_or(0);
        let end = start.saturating_add(number("length")?.filter(|&length| length > 0).unwrap_or(needed));
        ensure!(end <= file.len(), "external data '{location}' has {} bytes, but {end} are needed", file.len());
        budget.spend((end - start).saturating_sub(self.unclaimed))?;
        self.unclaimed = self.unclaimed.saturating_sub(end - start);
        Ok(file.slice(start..end))
    }

    fn open(&self, location: &str) -> Result<Bytes> {
        let folder = self.folders.first().ok_or_else(|| Error::invalid("a model in memory has no folder for it"))?;
        let descends =
            Path::new(location).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        ensure!(descends, "it must lie inside the model's folder");
        let unreadable = |error| Error::invalid(format!("cannot read it in {}: {error}", folder.display()));
        let path = folder.join(OsStr::from_bytes(&encode_name(location))).canonicalize().map_err(unreadable)?;
        ensure!(self.folders.iter().any(|folder| path.starts_with(folder)), "it links outside the model's folder");
        let file = map_file(&path).map_err(unreadable)?;
        ensure!(!is_git_lfs_pointer(&file), "{LFS_ADVICE}");
        Ok(file)
    }
}

pub const LFS_ADVICE: &str = "it is a Git LFS pointer, not the file itself; run `git lfs pull`";

/// Whether this is the pointer file that a clone made without Git LFS has for a large file.
pub fn is_git_lfs_pointer(file: &[u8]) -> bool {
    file.starts_with(b"version https://git-lfs")
}
