//! A product as passes over the depth of one panel at a time.

use std::ops::Range;

use super::panels::Panels;
use super::rows::{Finish, Rows, Segment};
use super::tile::Pass;
use crate::format::Format;
use crate::halves::widen_run;

/// The depth of one pass, whose part of a panel stays in the second-level cache while all rows go by. Each pass is
/// summed from zero, so the depth also bounds the rounding error: 1024 roundings stay below 1e-4.
pub(crate) const PASS_DEPTH: usize = 1024;
/// Up to this many rows read half-width weights directly. More rows widen a pass's part once, and share it.
const NARROW_ROWS: usize = 4;

/// A product of rows made of scattered segments with a packed matrix.
pub(crate) struct Product {
    pub panels: Panels,
    pub(super) passes: Vec<Vec<Segment>>,
}

/// The addresses of one product.
#[derive(Clone, Copy)]
pub(crate) struct Addresses {
    pub left: Rows<*const f32>,
    pub packed: *const u8,
    pub target: Rows,
    /// Readable for whole vectors, or null.
    pub bias: *const f32,
    pub finish: Finish,
    /// Room for `Product::scratch_floats`.
    pub scratch: *mut f32,
}

impl Product {
    /// The segments' lengths must add up to the panels' depth.
    pub fn new(panels: Panels, segments: impl IntoIterator<Item = Segment>) -> Self {
        let pass_count = panels.depth.div_ceil(PASS_DEPTH).max(1);
        let limit = panels.depth.div_ceil(pass_count).next_multiple_of(16);
        let (mut passes, mut pass, mut room) = (Vec::new(), Vec::<Segment>::new(), limit);
        for mut segment in segments {
            while segment.len > 0 {
                if room == 0 {
                    passes.push(std::mem::take(&mut pass));
                    room = limit;
                }
                let len = segment.len.min(room);
                match pass.last_mut().filter(|last| last.offset + last.len == segment.offset) {
                    Some(last) => last.len += len,
                    None => pass.push(Segment { offset: segment.offset, len }),
                }
                segment = Segment { offset: segment.offset + len, len: segment.len - len };
                room -= len;
            }
        }
        passes.push(pass);
        Self { panels, passes }
    }

    /// For rows that are contiguous.
    pub fn dense(panels: Panels) -> Self {
        Self::new(panels, [Segment { offset: 0, len: panels.depth }])
    }

    /// Whether the target is written only once, after its addend was read, so that the two may be one block.
    pub fn is_one_pass(&self) -> bool {
        self.passes.len() == 1
    }

    /// For a task of at most this many rows.
    pub fn scratch_floats(&self, rows: usize) -> usize {
        let panels = &self.panels;
        match panels.format {
            Format::BF16 | Format::F16 if rows > NARROW_ROWS => panels.depth.min(PASS_DEPTH) * panels.width(),
            _ => 0,
        }
    }

    /// Computes one panel's columns of some rows.
    ///
    /// # Safety
    /// The addresses must be valid for those rows and columns, and no other task may touch that part of the target.
    pub unsafe fn panel(&self, at: &Addresses, panel: usize, rows: Range<usize>) {
        let (panels, columns) = (&self.panels, self.panels.columns_of(panel));
        let width = columns.len().next_multiple_of(panels.cpu.lanes());
        let mut right = at.packed.wrapping_add(panels.offset_of(panel));
        for (index, segments) in self.passes.iter().enumerate() {
            let floats = segments.iter().map(|segment| segment.len).sum::<usize>() * width;
            let next = right.wrapping_add(floats * panels.format.size());
            let is_last = index + 1 == self.passes.len();
            let mut pass = Pass {
                left: at.left,
                segments,
                right,
                format: panels.format,
                target: Rows { start: at.target.start.wrapping_add(columns.start), ..at.target },
                columns: columns.len(),
                adds_to_target: index > 0,
                bias: if is_last && !at.bias.is_null() {
                    at.bias.wrapping_add(columns.start)
                } else {
                    std::ptr::null()
                },
                finish: if is_last { at.finish } else { Finish::default() },
                upcoming: next,
            };
            // SAFETY: the caller's contract.
            unsafe {
                if self.scratch_floats(rows.len()) > 0 {
                    widen_run(panels.cpu, panels.format, right, at.scratch, floats);
                    (pass.right, pass.format) = (at.scratch.cast(), Format::F32);
                }
                pass.run(panels.cpu, rows.clone());
            }
            right = next;
        }
    }
}
