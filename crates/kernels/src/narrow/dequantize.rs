//! Turns a cache-sized block of int8 or int4 weights into floats.

use std::ops::Range;
use std::slice::{from_raw_parts, from_raw_parts_mut};

use tensor::{DType, int4_in};

use super::matrix::Matrix;
use crate::simd::{CACHE_LINE, Cpu, Lanes, on_cpu};

/// How far ahead a pass over row-major weights asks for them.
const AHEAD_ROWS: usize = 16;

/// A matrix whose element `[k, n]` is `(values[k, n] + offset[k / group, n]) * scale[k / group, n]`.
#[derive(Clone, Copy)]
pub(super) struct Quantized {
    pub values: Matrix,
    pub scale: Matrix,
    pub offset: Option<Matrix>,
    pub group: usize,
}

impl Quantized {
    /// For a block of at most these rows and columns.
    pub fn scratch_floats([rows, columns]: [usize; 2]) -> usize {
        (rows + 2) * columns
    }

    /// Gives the block as floats, in the order of the values.
    ///
    /// # Safety
    /// The matrix must have these rows and columns, and `scratch` must have room for them.
    pub unsafe fn dequantize(&self, cpu: Cpu, rows: Range<usize>, columns: Range<usize>, scratch: *mut f32) -> Matrix {
        let by_depth = self.values.strides[0] == 1;
        let strides = if by_depth { [1, rows.len()] } else { [columns.len(), 1] };
        // SAFETY: the caller's contract.
        on_cpu!(cpu, |isa| unsafe {
            let floats = from_raw_parts_mut(scratch, Self::scratch_floats([rows.len(), columns.len()]));
            if by_depth {
                self.by_columns(isa, rows, columns, floats)
            } else {
                self.by_rows((cpu, isa), rows, columns, floats)
            }
        });
        Matrix::of_floats(scratch, strides)
    }

    #[inline(always)]
    unsafe fn by_columns<I: Lanes>(&self, isa: I, rows: Range<usize>, columns: Range<usize>, floats: &mut [f32]) {
        let (first_group, count) = (rows.start / self.group, columns.len());
        // SAFETY: the contract of `dequantize`.
        unsafe {
            for (column, mut line) in columns.zip(floats.chunks_exact_mut(rows.len())) {
                prefetch(isa, self.values.at(rows.start, column + count), line.len());
                widen_integers(self.values.at(rows.start, column), line);
                let (mut group, mut len) = (first_group, (first_group + 1) * self.group - rows.start);
                while !line.is_empty() {
                    let (part, rest) = line.split_at_mut(len.min(line.len()));
                    let scale = self.scale.get(group, column);
                    let offset = if let Some(offset) = self.offset { offset.get(group, column) } else { 0.0 };
                    for weight in part {
                        *weight = (*weight + offset) * scale;
                    }
                    (line, group, len) = (rest, group + 1, self.group);
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn by_rows<I: Lanes>(
        &self,
        (cpu, isa): (Cpu, I),
        rows: Range<usize>,
        columns: Range<usize>,
        floats: &mut [f32],
    ) {
        let (lines, parameters) = floats.split_at_mut(rows.len() * columns.len());
        let (scales, offsets) = parameters.split_at_mut(columns.len());
        offsets.fill(0.0);
        let (mut group_end, count) = (0, rows.len().min(AHEAD_ROWS));
        // SAFETY: the contract of `dequantize`.
        unsafe {
            for (row, line) in rows.zip(lines.chunks_exact_mut(columns.len())) {
                if row >= group_end {
                    let group = row / self.group;
                    group_end = (group + 1) * self.group;
                    self.scale.widen_row(cpu, group, columns.clone(), scales.as_mut_ptr());
                    if let Some(offset) = self.offset {
                        offset.widen_row(cpu, group, columns.clone(), offsets.as_mut_ptr());
                    }
                }
                prefetch(isa, self.values.at(row + count, columns.start), line.len());
                widen_integers(self.values.at(row, columns.start), line);
                for ((weight, scale), offset) in line.iter_mut().zip(&*scales).zip(&*offsets) {
                    *weight = (*weight + offset) * scale;
                }
            }
        }
    }
}

/// Asks for `len` contiguous integers from the start of a matrix on. They need not exist.
#[inline(always)]
fn prefetch<I: Lanes>(isa: I, from: Matrix, len: usize) {
    for line in (0..from.dtype.bytes_of(len)).step_by(CACHE_LINE) {
        isa.prefetch(from.start::<u8>().wrapping_add(line));
    }
}

/// Widens the contiguous integers from the start of a matrix on.
#[inline(always)]
unsafe fn widen_integers(from: Matrix, mut to: &mut [f32]) {
    let mut bytes = from.start::<u8>();
    // SAFETY: the caller checked that there is an integer for each float.
    unsafe {
        if from.dtype == DType::I8 {
            let values = from_raw_parts(bytes.cast::<i8>(), to.len());
            for (to, &value) in to.iter_mut().zip(values) {
                *to = value.into();
            }
            return;
        }
        if !from.starts_byte() {
            to[0] = int4_in(*bytes, 1).into();
            (bytes, to) = (bytes.add(1), &mut to[1..]);
        }
        let (pairs, last) = to.as_chunks_mut::<2>();
        let count = pairs.len();
        for (pair, &byte) in pairs.iter_mut().zip(from_raw_parts(bytes, count)) {
            *pair = [int4_in(byte, 0).into(), int4_in(byte, 1).into()];
        }
        if let [last] = last {
            *last = int4_in(*bytes.add(count), 0).into();
        }
    }
}
