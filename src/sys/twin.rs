//! Memory that is mapped twice, so that the program's view can be closed while the library's stays open.

use std::ops::Range;
use std::ptr::null_mut;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// Each takes up to four of the 65,530 mappings that Linux allows a process.
const MOST: usize = 10_000;

static LIVE: AtomicUsize = AtomicUsize::new(0);

/// Both views have a spare page at each end, which in the program's view is closed.
pub struct Twin {
    front: usize,
    back: usize,
    total: usize,
}

pub fn page_size() -> usize {
    // SAFETY: has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

impl Twin {
    /// Zeroed, and open.
    pub fn new(len: usize) -> Option<Self> {
        let total = len.checked_next_multiple_of(page_size())?.checked_add(2 * page_size())?;
        if LIVE.load(Relaxed) >= MOST {
            return None;
        }
        let flags = libc::MAP_SHARED | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: only new mappings are made. Remapping no bytes of a shared mapping gives a second view of it.
        let twin = unsafe {
            let back = libc::mmap(null_mut(), total, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0);
            if back == libc::MAP_FAILED {
                return None;
            }
            let front = libc::mremap(back, 0, total, libc::MREMAP_MAYMOVE);
            if front == libc::MAP_FAILED {
                libc::munmap(back, total);
                return None;
            }
            Self { front: front as usize, back: back as usize, total }
        };
        LIVE.fetch_add(1, Relaxed);
        twin.close(twin.extent());
        twin.open(twin.pages()).then_some(twin)
    }

    /// The program's view, without the spare pages.
    pub fn pages(&self) -> Range<usize> {
        self.front + page_size()..self.front + self.total - page_size()
    }

    /// The program's view, with the spare pages.
    pub fn extent(&self) -> Range<usize> {
        self.front..self.front + self.total
    }

    /// Where the library finds an address of the program's view.
    pub fn behind(&self, address: usize) -> usize {
        self.back + (address - self.front)
    }

    /// Opens at least the pages that hold these addresses.
    pub fn open(&self, addresses: Range<usize>) -> bool {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // Splitting a mapping can fail where changing all of it cannot.
        self.protect(addresses, access) || self.protect(self.extent(), access)
    }

    /// If it fails, the pages stay open.
    pub fn close(&self, pages: Range<usize>) {
        self.protect(pages, libc::PROT_NONE);
    }

    fn protect(&self, addresses: Range<usize>, access: i32) -> bool {
        assert!(self.front <= addresses.start && addresses.end <= self.front + self.total);
        let start = addresses.start - addresses.start % page_size();
        // SAFETY: the pages are in the program's view, to which no reference exists.
        unsafe { libc::mprotect(start as *mut _, addresses.end - start, access) == 0 }
    }

    /// Gives the memory back to the system, and keeps its addresses.
    pub fn discard(&self) {
        // SAFETY: this zeroes the bytes, to which no reference exists.
        unsafe { libc::madvise(self.back as *mut _, self.total, libc::MADV_REMOVE) };
    }

    /// A hash of the bytes at these addresses of the program's view, open or not.
    pub fn digest(&self, addresses: Range<usize>) -> u64 {
        assert!(self.front <= addresses.start && addresses.end <= self.front + self.total);
        // SAFETY: the bytes are mapped. If the program writes them meanwhile, only the hash is affected.
        let bytes = unsafe { std::slice::from_raw_parts(self.behind(addresses.start) as *const u8, addresses.len()) };
        xxhash_rust::xxh3::xxh3_64(bytes)
    }
}

impl Drop for Twin {
    fn drop(&mut self) {
        for view in [self.front, self.back] {
            // SAFETY: mapped in `new` with this length.
            unsafe { libc::munmap(view as *mut _, self.total) };
        }
        LIVE.fetch_sub(1, Relaxed);
    }
}

/// A hash of memory that is the program's own. `None` if it has been unmapped, which the kernel's copy survives.
pub fn digest_foreign(addresses: Range<usize>) -> Option<u64> {
    let mut hasher = xxhash_rust::xxh3::Xxh3::new();
    let mut buffer = vec![0_u8; addresses.len().min(1 << 16)];
    for start in addresses.clone().step_by(buffer.len().max(1)) {
        let len = buffer.len().min(addresses.end - start);
        let target = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: len };
        let source = libc::iovec { iov_base: start as *mut _, iov_len: len };
        // SAFETY: writes at most `len` bytes to the buffer; the kernel checks the source.
        if unsafe { libc::process_vm_readv(libc::getpid(), &target, 1, &source, 1, 0) } != len as isize {
            return None;
        }
        hasher.update(&buffer[..len]);
    }
    Some(hasher.digest())
}
