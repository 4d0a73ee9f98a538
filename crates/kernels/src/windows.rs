//! The windowed allocator: workspace for a step that is cut into slices.

use std::sync::atomic::{AtomicUsize, Ordering};

use smallvec::SmallVec;

use super::Span;
use super::simd::MAX_LANES;
use sys::pool::Workers;

/// At most one slice per thread is in flight, so a step needs that many equal blocks however many slices it has.
/// Slices use them in turn.
#[derive(Clone, Copy, Debug)]
pub(super) struct Windows {
    floats: usize,
    workers: Workers,
}

/// The block that a slice was given.
pub(super) struct Window<'a> {
    pub start: *mut f32,
    pub thread: usize,
    holds: &'a AtomicUsize,
}

impl Window<'_> {
    /// Whether an earlier slice of this run left the block filled for `tag`. From now on it counts as such.
    pub fn already_holds(&self, tag: usize) -> bool {
        self.holds.swap(tag, Ordering::Relaxed) == tag
    }
}

impl Windows {
    pub fn new(floats: usize, workers: Workers) -> Self {
        Self { floats: floats.next_multiple_of(MAX_LANES), workers }
    }

    pub fn floats(&self) -> usize {
        self.floats.saturating_mul(self.workers.threads())
    }

    pub fn run(&self, workers: Workers, scratch: Span<'_>, slices: usize, work: &(dyn Fn(usize, Window<'_>) + Sync)) {
        let tags: SmallVec<[AtomicUsize; 64]> =
            (0..self.workers.threads()).map(|_| AtomicUsize::new(usize::MAX)).collect();
        workers.at_most(tags.len()).run(slices, &|slice, thread| {
            work(
                slice,
                Window { start: scratch.skip(thread * self.floats).reach(self.floats), thread, holds: &tags[thread] },
            );
        });
    }
}
