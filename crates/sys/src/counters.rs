//! Counters at the start of a file, which several processes share. They need no descriptor, and survive a crash.

use std::fs::File;
use std::io;
use std::sync::atomic::AtomicU64;

use memmap2::{Advice, MmapOptions, MmapRaw};

pub struct SharedCounters(MmapRaw);

impl SharedCounters {
    pub const COUNT: usize = 512;
    pub const BYTES: usize = Self::COUNT * size_of::<u64>();

    /// The mapping keeps a lock on `file` alive. A forked child inherits neither, and must not use or drop this value.
    pub fn map(file: &File) -> io::Result<Self> {
        if file.metadata()?.len() < Self::BYTES as u64 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let mapping = MmapOptions::new().len(Self::BYTES).map_raw(file)?;
        mapping.advise(Advice::DontFork)?;
        Ok(Self(mapping))
    }

    pub fn get(&self, index: usize) -> &AtomicU64 {
        assert!(index < Self::COUNT);
        // SAFETY: the word is aligned and mapped, and every process reaches it atomically.
        unsafe { AtomicU64::from_ptr(self.0.as_mut_ptr().cast::<u64>().add(index)) }
    }
}
