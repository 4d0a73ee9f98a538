//! Batches of small copies and fills in a replay. Each is faster than the checks around a task, so they share those.

use crate::memory::{Range, Span};

/// These limits keep a batch to some microseconds, so aborts, frees and value waits are not noticeably late.
pub(crate) const MAX_TASKS: usize = 256;
const MAX_TASK_BYTES: usize = 4 << 10;
const KEPT_BLOCKS: usize = 8;

/// The memory of one batch.
#[derive(Default)]
pub struct CopyBatch {
    pub sources: SpanCache,
    pub targets: SpanCache,
}

/// The blocks that were used last, which need no second search.
#[derive(Default)]
pub struct SpanCache {
    spans: [Option<Span>; KEPT_BLOCKS],
    searches: usize,
}

impl SpanCache {
    /// `None` for a range that is too large for a batch, or does not resolve.
    #[inline]
    pub fn resolve(&mut self, range: Range) -> Option<&Span> {
        if range.len > MAX_TASK_BYTES {
            return None;
        }
        let kept = self.spans.iter_mut().position(|span| span.as_mut().is_some_and(|span| span.move_to(range)));
        let index = kept.unwrap_or_else(|| self.search(range));
        self.spans[index].as_ref()
    }

    fn search(&mut self, range: Range) -> usize {
        let index = self.searches % KEPT_BLOCKS;
        self.searches += 1;
        self.spans[index] = range.resolve().ok();
        index
    }
}
