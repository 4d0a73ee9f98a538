//! Reading files in place, and writing them whole.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use bytes::Bytes;
use memmap2::Mmap;

/// Maps a regular file. Anything else is refused unopened, since opening a pipe can block for ever.
pub fn map_file(path: &Path) -> io::Result<Bytes> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    // SAFETY: the mapping is read-only, and our writers replace files instead of changing them. As with a shared
    // library, others must not rewrite a file while it is in use.
    unsafe { Mmap::map(&File::open(path)?) }.map(Bytes::from_owner)
}

/// Replaces `path` with what `fill` writes, or leaves it as it was. Mappings of the old file are undisturbed.
pub fn write_whole(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let draft = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder_of(path))?;
    let mut out = BufWriter::new(draft.as_file());
    fill(&mut out)?;
    out.into_inner()?.sync_data()?;
    draft.persist(path)?;
    Ok(())
}

/// Makes `link` a symbolic link to `target` in one step, whatever was there.
pub fn replace_with_link(link: &Path, target: &Path) -> io::Result<()> {
    Ok(tempfile::Builder::new().make_in(folder_of(link), |draft| symlink(target, draft))?.persist(link)?)
}

/// The folder that a file lies in; `.` for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
