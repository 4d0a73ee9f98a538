//! Reading files in place, and writing them whole.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use bytes::Bytes;
use memmap2::{Mmap, UncheckedAdvice};
use parking_lot::Mutex;

use super::atomic_file::AtomicFileSet;
pub use super::destination::folder_of;
use super::inputs::note_input;

static MAPPINGS: Mutex<Vec<Weak<Mmap>>> = Mutex::new(Vec::new());

struct Mapping(Arc<Mmap>);

impl AsRef<[u8]> for Mapping {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// Anything but a regular file is refused unopened, since opening a pipe can block for ever.
pub(super) fn open_regular(path: &Path) -> io::Result<File> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    note_input(path);
    File::open(path)
}

/// Maps a regular file, for the length of a call or a command. `Access` has ways that keep writers out.
pub fn map_file(path: &Path) -> io::Result<Bytes> {
    map_open_file(&open_regular(path)?)
}

pub(super) fn map_open_file(file: &File) -> io::Result<Bytes> {
    // SAFETY: the mapping is read-only, and our writers replace files instead of changing them. As with a shared
    // library, others must not rewrite a file while it is being read.
    let mapping = Arc::new(unsafe { Mmap::map(file) }?);
    let mut mappings = MAPPINGS.lock();
    // Forgetting the dead ones only when the list is full keeps the cost per file constant.
    if mappings.len() == mappings.capacity() {
        mappings.retain(|mapping| mapping.strong_count() > 0);
    }
    mappings.push(Arc::downgrade(&mapping));
    Ok(Bytes::from_owner(Mapping(mapping)))
}

/// Takes every mapped file out of the process's resident memory. Pages come back from the file when they are read.
pub fn release_mapped_pages() {
    let live: Vec<_> = MAPPINGS.lock().iter().filter_map(Weak::upgrade).collect();
    for mapping in live {
        // SAFETY: the pages of a read-only file mapping read the same afterwards. A failure only costs memory.
        let _ = unsafe { mapping.unchecked_advise(UncheckedAdvice::DontNeed) };
    }
}

/// Counts bytes that were copied or scanned in mapped files, and releases the pages now and then, so that a large model
/// is never resident twice over.
pub fn note_copied(bytes: usize) {
    const RELEASE_EVERY: usize = 128 << 20;
    static COPIED: AtomicUsize = AtomicUsize::new(0);
    if COPIED.fetch_add(bytes, Relaxed) % RELEASE_EVERY + bytes >= RELEASE_EVERY {
        release_mapped_pages();
    }
}

/// Replaces `path` with what `fill` writes, or leaves it as it was. Mappings of the old file are undisturbed.
pub fn write_whole(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut files = AtomicFileSet::default();
    files.write(path, fill)?;
    files.commit()
}

/// As [`write_whole`], and makes the missing folders once the file is complete.
pub fn write_with_folders(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut files = AtomicFileSet::making_folders();
    files.write(path, fill)?;
    files.commit()
}

/// Creates the folder if need be, and tries whether files can be made in it.
pub fn writable_folder(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)?;
    tempfile::tempfile_in(path).map(drop)
}
