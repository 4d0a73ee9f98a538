//! File descriptors that belong to the program.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::os::unix::fs::MetadataExt;

/// A descriptor of our own for the same file, and that file's device and inode.
pub fn duplicate_for_writing(descriptor: RawFd) -> io::Result<(File, (u64, u64))> {
    // SAFETY: both calls are harmless on any number, and the copy is new, so nothing else owns it.
    let (file, flags) = unsafe {
        match libc::fcntl(descriptor, libc::F_DUPFD_CLOEXEC, 0) {
            -1 => return Err(io::Error::last_os_error()),
            copy => (File::from_raw_fd(copy), libc::fcntl(copy, libc::F_GETFL)),
        }
    };
    if flags & libc::O_ACCMODE == libc::O_RDONLY {
        return Err(io::Error::other("it is open for reading only"));
    }
    let metadata = file.metadata()?;
    Ok((file, (metadata.dev(), metadata.ino())))
}

/// Closes a descriptor that the program handed over, unless the program has closed it and the number is in new use.
pub fn close_if_same(descriptor: RawFd, identity: (u64, u64)) {
    if duplicate_for_writing(descriptor).is_ok_and(|(_, present)| present == identity) {
        // SAFETY: nothing of ours owns this number.
        unsafe { libc::close(descriptor) };
    }
}

/// Waits until a write can go ahead, also where the program has made the file non-blocking.
pub fn await_room(file: &File) -> io::Result<()> {
    let mut request = libc::pollfd { fd: file.as_raw_fd(), events: libc::POLLOUT, revents: 0 };
    // SAFETY: `request` is valid for the call.
    if unsafe { libc::poll(&mut request, 1, -1) } < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn open_file_limits() -> libc::rlimit {
    let mut limits = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limits` is valid for the call.
    unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &mut limits) };
    limits
}

pub(crate) fn open_file_limit() -> usize {
    open_file_limits().rlim_cur as usize
}

/// Only for our own commands. A failure leaves the limit as it was.
pub fn raise_open_file_limit() {
    let most = open_file_limits().rlim_max;
    // SAFETY: the limits are valid for the call.
    unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &libc::rlimit { rlim_cur: most, rlim_max: most }) };
}
