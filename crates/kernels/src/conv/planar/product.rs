//! One pass of a matrix product over slices.

use crate::format::Format;
use crate::gemm::{Finish, Pass, Rows, Segment};
use crate::raw::{RawView, RawViewMut};
use crate::simd::Cpu;

/// Sets `sums`, or adds to them, the product of `left` with a panel whose rows are padded to whole vectors. `left` and
/// `sums` come with the strides of their rows. `segments` are the parts of each left row that count.
pub(super) fn multiply(
    cpu: Cpu,
    [rows, columns]: [usize; 2],
    (left, left_stride): (&[f32], usize),
    segments: &[Segment],
    panel: &[f32],
    (sums, sums_stride): (&mut [f32], usize),
    adds_to_target: bool,
) {
    let depth: usize = segments.iter().map(|segment| segment.len).sum();
    let reach = segments.iter().map(|segment| segment.offset + segment.len).max().unwrap_or(0);
    let right = RawView::from(panel).checked(depth * columns.next_multiple_of(cpu.lanes())).cast();
    let pass = Pass {
        left: Rows::evenly(RawView::from(left).checked((rows - 1) * left_stride + reach), left_stride),
        segments,
        right,
        format: Format::F32,
        target: Rows::evenly(RawViewMut::from(sums).checked((rows - 1) * sums_stride + columns), sums_stride),
        columns,
        adds_to_target,
        bias: std::ptr::null(),
        finish: Finish::default(),
        upcoming: right,
    };
    // SAFETY: all three matrices were just checked.
    unsafe { pass.run(cpu, 0..rows) };
}
