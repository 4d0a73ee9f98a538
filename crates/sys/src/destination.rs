//! The destination of an output path, once its symbolic links are followed.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::descriptor::duplicate_for_writing;

/// The kernel's own limit.
const MOST_LINKS: usize = 40;

pub enum Destination {
    /// A pipe, a device or an open descriptor. It is written to, and never replaced.
    Stream(File),
    /// A regular file, or a name that is free.
    File { path: PathBuf, existing: Option<Metadata> },
}

impl Destination {
    /// As in a shell, a named pipe waits here for its reader.
    pub fn of(path: &Path) -> io::Result<Self> {
        let mut path = path.to_owned();
        for _ in 0..MOST_LINKS {
            let existing = match fs::symlink_metadata(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::File { path, existing: None }),
                existing => existing?,
            };
            if existing.is_file() {
                return Ok(Self::File { path, existing: Some(existing) });
            }
            if !existing.is_symlink() {
                return File::options().write(true).open(path).map(Self::Stream);
            }
            let folder = folder_of(&path).canonicalize()?;
            if folder.starts_with("/proc") && folder.ends_with("fd") {
                return open_descriptor(&folder, &path).map(Self::Stream);
            }
            path = folder.join(fs::read_link(&path)?);
        }
        Err(io::Error::from_raw_os_error(libc::ELOOP))
    }
}

/// The folder that a file lies in; `.` for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// `/dev/stdout` leads to such a link. A descriptor of our own is shared, so that its other writers keep their place.
fn open_descriptor(folder: &Path, link: &Path) -> io::Result<File> {
    let number = link.file_name().and_then(|name| name.to_str()?.parse().ok());
    match number.filter(|_| fs::canonicalize("/proc/self").is_ok_and(|own| folder.starts_with(own))) {
        Some(number) => Ok(duplicate_for_writing(number)?.0),
        None => File::options().append(true).open(link),
    }
}
