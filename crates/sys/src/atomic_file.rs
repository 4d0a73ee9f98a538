//! The one writer of output files. Files that belong together are replaced all or not at all.
//!
//! A pending file has no name until the commit, so a process that is killed leaves nothing behind. Whenever a temporary name
//! exists, the signals that would end the process wait.

use std::ffi::CString;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use tempfile::{Builder, NamedTempFile, TempPath};

use super::descriptor::open_file_limit;
use super::destination::{Destination, folder_of};
use super::inputs::refuse_input;
use super::signals::{BlockedSignals, without_write_signals};

const OWN_DESCRIPTORS: &str = "/proc/self/fd";

/// Finished files, each on the file system of the path that it is for. Dropping them deletes them.
#[derive(Default)]
pub struct AtomicFileSet {
    files: Vec<(PendingFile, PathBuf)>,
    makes_folders: bool,
    replaced_link: Option<PathBuf>,
    /// Last, so that the pending files are deleted before a signal is delivered.
    blocked: Option<BlockedSignals>,
}

enum PendingFile {
    Unnamed(File),
    /// The file system has no unnamed files, or descriptors are running out.
    Named(TempPath),
}

/// The change that a commit has made at a path.
enum Change {
    MadeFolder,
    MadeFile,
    /// With a hard link to the earlier file.
    Replaced(TempPath),
    /// The earlier file was not kept.
    Final,
}

impl AtomicFileSet {
    /// Missing folders are made by the commit.
    pub fn making_folders() -> Self {
        Self { makes_folders: true, ..Self::default() }
    }

    /// The symbolic link at this path is replaced, and not followed.
    pub fn replace_link(&mut self, link: &Path) {
        self.replaced_link = Some(link.to_owned());
    }

    /// A pipe or a device gets its bytes at once. A file keeps its mode and, if that is permitted, its owner.
    pub fn write(&mut self, path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        let destination = if self.replaced_link.as_deref() == Some(path) {
            Destination::File { path: path.to_owned(), existing: None }
        } else {
            refuse_input(path)?;
            Destination::of(path)?
        };
        let write_to = |file: &File| {
            without_write_signals(|| {
                let mut out = BufWriter::new(file);
                fill(&mut out)?;
                out.flush()
            })
        };
        let (path, existing) = match destination {
            Destination::Stream(stream) => return write_to(&stream),
            Destination::File { path, existing } => (path, existing),
        };
        let (file, name) = self.create(&path, existing.as_ref())?;
        write_to(&file)?;
        file.sync_data()?;
        self.files.push((name.map_or(PendingFile::Unnamed(file), PendingFile::Named), path));
        Ok(())
    }

    fn create(&mut self, path: &Path, existing: Option<&Metadata>) -> io::Result<(File, Option<TempPath>)> {
        let missing = if self.makes_folders { missing_folders(path) } else { Vec::new() };
        let folder = folder_of(missing.last().copied().unwrap_or(path));
        let mode = existing.map_or(0o666, |existing| existing.mode() & 0o777);
        let can_link = self.files.len() < open_file_limit() / 2 && Path::new(OWN_DESCRIPTORS).is_dir();
        let open = || File::options().write(true).mode(mode).custom_flags(libc::O_TMPFILE).open(folder).ok();
        let (file, name) = match can_link.then(open).flatten() {
            Some(file) => (file, None),
            None => {
                self.blocked.get_or_insert_with(BlockedSignals::terminating);
                let (file, name) =
                    Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder)?.into_parts();
                (file, Some(name))
            }
        };
        if let Some(existing) = existing {
            // Only root may give a file away, and some file systems have no owners or modes.
            let _ = fchown(&file, Some(existing.uid()), Some(existing.gid()))
                .or_else(|_| fchown(&file, None, Some(existing.gid())));
            let _ = file.set_permissions(existing.permissions());
        }
        Ok((file, name))
    }

    /// Puts the pending files in place, in order. If one fails, what those before it changed is put back.
    pub fn commit(mut self) -> io::Result<()> {
        self.blocked.get_or_insert_with(BlockedSignals::terminating);
        let mut changes = Vec::new();
        let mut files = std::mem::take(&mut self.files).into_iter();
        while let Some((pending, path)) = files.next() {
            if let Err(error) = self.place(pending, path, files.len() == 0, &mut changes) {
                drop(files);
                changes.into_iter().rev().for_each(|(change, path)| change.undo(&path));
                return Err(error);
            }
        }
        Ok(())
    }

    fn place(
        &self,
        pending: PendingFile,
        path: PathBuf,
        is_last: bool,
        changes: &mut Vec<(Change, PathBuf)>,
    ) -> io::Result<()> {
        for folder in missing_folders(&path).into_iter().rev().filter(|_| self.makes_folders) {
            match fs::create_dir(folder) {
                Ok(()) => changes.push((Change::MadeFolder, folder.to_owned())),
                Err(_) if folder.is_dir() => {}
                Err(error) => return Err(error),
            }
        }
        // Nothing can fail after the last.
        let change = if is_last { Change::Final } else { Change::before_writing(&path) };
        match pending {
            PendingFile::Named(name) => name.persist(&path)?,
            PendingFile::Unnamed(file) => match link(&file, &path) {
                // A link cannot take the place of a file, but a rename can.
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                    beside(&path, |name| link(&file, name))?.persist(&path)?;
                }
                linked => linked?,
            },
        }
        changes.push((change, path));
        Ok(())
    }
}

impl Change {
    fn before_writing(path: &Path) -> Self {
        match beside(path, |spare| fs::hard_link(path, spare)) {
            Ok(spare) => Self::Replaced(spare),
            Err(error) if error.kind() == ErrorKind::NotFound => Self::MadeFile,
            Err(_) => Self::Final,
        }
    }

    /// The failure that led here is the one to report.
    fn undo(self, path: &Path) {
        match self {
            Self::MadeFolder => _ = fs::remove_dir(path),
            Self::MadeFile => _ = fs::remove_file(path),
            Self::Replaced(spare) => _ = spare.persist(path),
            Self::Final => {}
        }
    }
}

/// The folders above `path` that do not exist, innermost first.
fn missing_folders(path: &Path) -> Vec<&Path> {
    path.ancestors().skip(1).take_while(|folder| !folder.as_os_str().is_empty() && !folder.exists()).collect()
}

/// Gives an unnamed file its first name.
fn link(file: &File, name: &Path) -> io::Result<()> {
    let from = CString::new(format!("{OWN_DESCRIPTORS}/{}", file.as_raw_fd()))?;
    let to = CString::new(name.as_os_str().as_bytes())?;
    // SAFETY: both paths are C strings.
    let status =
        unsafe { libc::linkat(libc::AT_FDCWD, from.as_ptr(), libc::AT_FDCWD, to.as_ptr(), libc::AT_SYMLINK_FOLLOW) };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Lets `make` create something under a free name in the folder of `path`.
fn beside(path: &Path, make: impl FnMut(&Path) -> io::Result<()>) -> io::Result<TempPath> {
    Builder::new().make_in(folder_of(path), make).map(NamedTempFile::into_temp_path)
}
