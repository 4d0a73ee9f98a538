//! Ways to read a file, by how long its bytes must stay as they are.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;

use super::file::{map_file, map_open_file, open_regular};
use super::private_copy;

/// Each lease holds a descriptor, so small files, and those past this count, are copied instead.
const MOST_LEASES: usize = 128;
const SMALLEST_LEASED: u64 = 64 << 10;
/// The command of `fcntl` that picks a descriptor's signal. The libc crate lacks it.
const F_SETSIG: i32 = 10;

#[derive(Clone, Default)]
pub enum Access {
    /// A mapping, for a result that holds none of the bytes.
    #[default]
    InPlace,
    /// A mapping under a read lease, which makes writers wait, so it must be dropped soon. Only a file's owner gets a
    /// lease, and only on some file systems; otherwise the file is copied.
    Leased(Leases),
    /// A private copy.
    Copied,
}

/// Counts the leases that are held.
#[derive(Clone, Default)]
pub struct Leases(Arc<AtomicUsize>);

impl Leases {
    pub fn count(&self) -> usize {
        self.0.load(Relaxed)
    }
}

struct LeasedFile {
    file: File,
    bytes: Bytes,
    leases: Leases,
}

impl Access {
    pub fn read(&self, path: &Path) -> io::Result<Bytes> {
        match self {
            Self::InPlace => map_file(path),
            Self::Leased(leases) => LeasedFile::new(open_regular(path)?, leases)
                .map_or_else(|| private_copy::of_file(path), |leased| Ok(Bytes::from_owner(leased))),
            Self::Copied => private_copy::of_file(path),
        }
    }
}

impl LeasedFile {
    fn new(file: File, leases: &Leases) -> Option<Self> {
        if leases.count() >= MOST_LEASES || file.metadata().ok()?.len() < SMALLEST_LEASED {
            return None;
        }
        let descriptor = file.as_raw_fd();
        // A waiting writer is announced by SIGIO, which would end the process. Taking the lease makes this process the
        // signal's receiver, so it is SIGURG, which is ignored by default, until the receiver has been cleared.
        // SAFETY: these calls only change the state of a descriptor that we own.
        let is_leased = unsafe {
            libc::fcntl(descriptor, F_SETSIG, libc::SIGURG) == 0
                && libc::fcntl(descriptor, libc::F_SETLEASE, libc::F_RDLCK) == 0
                && libc::fcntl(descriptor, libc::F_SETOWN, 0) == 0
        };
        let bytes = is_leased.then(|| map_open_file(&file).ok())??;
        leases.0.fetch_add(1, Relaxed);
        Some(Self { file, bytes, leases: leases.clone() })
    }
}

impl AsRef<[u8]> for LeasedFile {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for LeasedFile {
    fn drop(&mut self) {
        // Closing would not end the lease if a child had inherited the descriptor.
        // SAFETY: as in `new`.
        unsafe { libc::fcntl(self.file.as_raw_fd(), libc::F_SETLEASE, libc::F_UNLCK) };
        self.leases.0.fetch_sub(1, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::OpenOptionsExt;

    use super::*;

    #[test]
    fn no_writer_reaches_the_bytes_of_a_leased_read() {
        let folder = tempfile::tempdir().unwrap();
        let (path, leases) = (folder.path().join("file"), Leases::default());
        std::fs::write(&path, vec![7; 1 << 20]).unwrap();
        let truncate = || File::options().write(true).truncate(true).custom_flags(libc::O_NONBLOCK).open(&path);
        let bytes = Access::Leased(leases.clone()).read(&path).unwrap();
        assert_eq!(truncate().is_err(), leases.count() == 1);
        assert!(bytes.iter().all(|&byte| byte == 7));
        drop(bytes);
        assert_eq!(leases.count(), 0);
        truncate().unwrap();
    }
}
