//! The .om files that share an output name: `NAME.om`, and a range model's `NAME_OS_CPU.om`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use sys::file::folder_of;

/// Whether `file` is the name that atc gives a range model with the output name `stem`.
pub fn is_range_name(file: &OsStr, stem: &OsStr) -> bool {
    let platform = || file.as_bytes().strip_prefix(stem.as_bytes())?.strip_prefix(b"_")?.strip_suffix(b".om");
    platform().is_some_and(|platform| platform.contains(&b'_') && !platform.contains(&b'/'))
}

/// The range models beside `NAME.om`, in name order.
pub fn range_models_beside(plain: &Path) -> Vec<PathBuf> {
    let stem = plain.file_stem().unwrap_or_default();
    let names = folder_of(plain).read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
    let mut paths: Vec<_> =
        names.filter(|name| is_range_name(name, stem)).map(|name| plain.with_file_name(name)).collect();
    paths.sort();
    paths
}

/// Ends the message about a missing `NAME.om`.
pub(super) fn advice(missing: &Path) -> String {
    let is_for_linux = |path: &PathBuf| path.file_name().unwrap_or_default().to_string_lossy().contains("_linux_");
    let found = range_models_beside(missing).into_iter().filter(is_for_linux).map(|path| path.display().to_string());
    match found.collect::<Vec<_>>().join(" or ") {
        found if found.is_empty() => found,
        found => format!("; atc adds a suffix to the name of a range model, so load {found}"),
    }
}
