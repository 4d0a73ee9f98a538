//! Bytes that nothing outside the library can change.
//!
//! A large copy is a mapped file that has no name, so its pages need not stay resident. Where no such file can be
//! written, the copy is held in memory.

use std::fs::{File, Metadata};
use std::io::{self, BufWriter, Read, Seek, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::{SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use parking_lot::Mutex;

use super::env;
use super::file::{map_open_file, open_regular};
use super::signals::without_write_signals;

const IN_A_FILE_FROM: usize = 64 << 10;
/// The coarsest clock of a file system. A file that is younger could change again and keep its times.
const TIMESTAMP_SECONDS: i64 = 2;

/// A file's device, inode, length and time of last change.
type Version = (u64, u64, u64, i64, i64);

/// Loads of one version of a file share a copy.
static COPIES: Mutex<Vec<(Version, Weak<Bytes>)>> = Mutex::new(Vec::new());

struct Shared(Arc<Bytes>);

impl AsRef<[u8]> for Shared {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

fn version(file: &Metadata) -> Version {
    (file.dev(), file.ino(), file.len(), file.ctime(), file.ctime_nsec())
}

pub(crate) fn of_file(path: &Path) -> io::Result<Bytes> {
    let mut source = open_regular(path)?;
    let metadata = source.metadata()?;
    let is_large = metadata.len() >= IN_A_FILE_FROM as u64;
    let now = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_secs() as i64);
    let shared_as = (is_large && metadata.ctime() + TIMESTAMP_SECONDS < now).then(|| version(&metadata));
    let known = |wanted| COPIES.lock().iter().filter(|(key, _)| *key == wanted).find_map(|(_, copy)| copy.upgrade());
    if let Some(copy) = shared_as.and_then(known) {
        return Ok(Bytes::from_owner(Shared(copy)));
    }
    // Between files, the kernel does the copy, and some file systems only share the blocks.
    let copy = |file: &mut File| source.rewind().and_then(|()| io::copy(&mut source, file)).map(drop);
    let copy = Arc::new(match is_large.then(|| in_a_file(copy)).flatten() {
        Some(copy) => copy,
        None => {
            let mut bytes = Vec::new();
            source.rewind()?;
            source.read_to_end(&mut bytes)?;
            bytes.into()
        }
    });
    if let Some(version) = shared_as {
        let mut copies = COPIES.lock();
        copies.retain(|(_, copy)| copy.strong_count() > 0);
        copies.push((version, Arc::downgrade(&copy)));
    }
    Ok(Bytes::from_owner(Shared(copy)))
}

pub fn of_bytes(bytes: &[u8]) -> io::Result<Bytes> {
    let mapped = (bytes.len() >= IN_A_FILE_FROM).then(|| in_a_file(|file| file.write_all(bytes)));
    mapped.flatten().map_or_else(|| in_memory(|out| out.write_all(bytes)), Ok)
}

/// Holds the bytes that `fill` writes. `fill` may be called again if there is no room.
pub fn of_output(fill: impl Fn(&mut dyn Write) -> io::Result<()>) -> io::Result<Bytes> {
    let buffered = |file: &mut File| {
        let mut out = BufWriter::new(file);
        fill(&mut out).and_then(|()| out.flush())
    };
    in_a_file(buffered).map_or_else(|| in_memory(&fill), Ok)
}

fn in_a_file(mut fill: impl FnMut(&mut File) -> io::Result<()>) -> Option<Bytes> {
    // /tmp comes last, since it is often held in memory.
    let mut folders = env::path("TMPDIR").into_iter().chain(["/var/tmp", "/tmp"].map(PathBuf::from));
    folders.find_map(|folder| {
        let mut file = tempfile::tempfile_in(folder).ok()?;
        without_write_signals(|| fill(&mut file)).and_then(|()| map_open_file(&file)).ok()
    })
}

fn in_memory(fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<Bytes> {
    let mut buffer = FallibleBuffer(Vec::new());
    fill(&mut buffer)?;
    Ok(buffer.0.into())
}

/// A vector whose growth can fail without ending the process.
struct FallibleBuffer(Vec<u8>);

impl Write for FallibleBuffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.try_reserve(bytes.len())?;
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
