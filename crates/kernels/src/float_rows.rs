//! Reads and writes the contiguous rows of strided tensors as float32, whatever type they are stored in.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use smallvec::SmallVec;
use sys::pool::Workers;
use tensor::{DType, Dims, View, ViewMut};

/// Converts elements to or from float32.
pub type Convert = fn(&[u8], &mut [u8]);

#[derive(Clone, Copy)]
struct Rows<'a> {
    view: View<'a>,
    convert: Convert,
    len: usize,
}

impl<'a> Rows<'a> {
    fn new(view: View<'a>, convert: Convert) -> Self {
        let (layout, last) = (view.layout(), view.layout().rank() - 1);
        assert!(!view.ty().dtype.is_packed() && (layout.count() == 0 || layout.is_contiguous_along(last)));
        Self { view, convert, len: layout.dims[last] }
    }

    /// The address and the size in bytes of a part of a row. Panics unless the view has those elements.
    #[inline]
    fn locate(&self, index: &[usize], columns: Range<usize>) -> (*mut u8, usize) {
        let (layout, width) = (self.view.layout(), self.view.ty().dtype.size());
        assert!(index.len() + 1 == layout.rank() && columns.end <= self.len);
        if columns.is_empty() {
            return (std::ptr::dangling_mut::<u64>().cast(), 0);
        }
        let mut offset = columns.start as isize;
        for ((&at, &dim), &stride) in index.iter().zip(&layout.dims).zip(&layout.strides) {
            assert!(at < dim || dim == 1);
            offset += if dim == 1 { 0 } else { at as isize * stride };
        }
        (self.view.as_ptr().cast_mut().wrapping_offset(offset * width as isize), columns.len() * width)
    }

    /// # Safety
    /// The view must be that of an output, and no other task may touch the row.
    unsafe fn write(&self, index: &[usize], floats: &[f32]) {
        let (start, len) = self.locate(index, 0..floats.len());
        // SAFETY: `locate` checked the elements; the rest is the caller's contract.
        let stored = unsafe { std::slice::from_raw_parts_mut(start, len) };
        match self.is_float32() {
            true => stored.copy_from_slice(cast_slice(floats)),
            false => (self.convert)(cast_slice(floats), stored),
        }
    }

    fn outer(&self) -> &'a [usize] {
        let dims = &self.view.layout().dims;
        &dims[..dims.len() - 1]
    }

    fn is_float32(&self) -> bool {
        self.view.ty().dtype == DType::F32
    }
}

/// A row is named by its index along all axes but the last. An axis of length 1 takes any index.
#[derive(Clone, Copy)]
pub struct RowReader<'a>(Rows<'a>);

impl<'a> RowReader<'a> {
    /// Panics unless the last axis is contiguous.
    pub fn new(view: View<'a>, widen: Convert) -> Self {
        Self(Rows::new(view, widen))
    }

    pub fn row_len(&self) -> usize {
        self.0.len
    }

    /// Fills `floats` from a row, starting at a column.
    pub fn read(&self, index: &[usize], column: usize, floats: &mut [f32]) {
        let (start, len) = self.0.locate(index, column..column + floats.len());
        // SAFETY: `locate` checked the elements, which no task writes while they are converted.
        let stored = unsafe { std::slice::from_raw_parts(start, len) };
        match self.0.is_float32() {
            true => floats.copy_from_slice(cast_slice(stored)),
            false => (self.0.convert)(stored, cast_slice_mut(floats)),
        }
    }
}

/// Rows are named as for [`RowReader`].
pub struct RowWriter<'a> {
    view: ViewMut<'a>,
    round: Convert,
}

impl<'a> RowWriter<'a> {
    /// Writing panics unless the last axis is contiguous.
    pub fn new(view: ViewMut<'a>, round: Convert) -> Self {
        Self { view, round }
    }

    fn rows(&self) -> Rows<'_> {
        Rows::new(self.view.as_view(), self.round)
    }

    pub fn write(&mut self, index: &[usize], floats: &[f32]) {
        // SAFETY: the writer is borrowed exclusively.
        unsafe { self.rows().write(index, floats) };
    }

    pub fn fill_with_zeros(&mut self) {
        let rows = self.rows();
        let mut index = Dims::from_elem(0, rows.outer().len());
        for _ in 0..rows.view.ty().count() / rows.len.max(1) {
            let (start, len) = rows.locate(&index, 0..rows.len);
            // SAFETY: `locate` checked the elements, and the writer is borrowed exclusively.
            unsafe { start.write_bytes(0, len) };
            advance(&mut index, rows.outer());
        }
    }
}

fn advance(index: &mut [usize], dims: &[usize]) {
    for (at, &dim) in index.iter_mut().zip(dims).rev() {
        *at += 1;
        if *at < dim {
            return;
        }
        *at = 0;
    }
}

/// Computes one row of each output from one row of each input.
pub type RowFunction<'a> = dyn Fn(&[&[f32]], &mut [&mut [f32]]) + Send + Sync + 'a;

/// Calls `function` for each row. The outputs share their leading dims, to which those of the inputs broadcast. An input
/// that is left out gives an empty row. An output may lie exactly on an input. `cost` is the work for one row.
pub fn map(
    workers: Workers,
    inputs: &[Option<RowReader<'_>>],
    outputs: &mut [RowWriter<'_>],
    cost: usize,
    function: &RowFunction<'_>,
) {
    let outputs: SmallVec<[Rows<'_>; 4]> = outputs.iter().map(RowWriter::rows).collect();
    let outer = outputs[0].outer();
    assert!(outputs.iter().all(|output| output.outer() == outer));
    // Float32 rows are used where they lie, except those of an output that may lie on an input.
    let is_direct =
        |rows: &Rows<'_>| rows.is_float32() && !inputs.iter().flatten().any(|it| it.0.view.may_overlap(&rows.view));
    let direct: SmallVec<[bool; 4]> = outputs.iter().map(is_direct).collect();
    let widened = inputs.iter().flatten().filter(|input| !input.0.is_float32()).map(|input| input.0.len).sum::<usize>();
    let staged = outputs.iter().zip(&direct).filter(|(_, direct)| !**direct).map(|(it, _)| it.len).sum::<usize>();

    let count: usize = outer.iter().product();
    let workers = workers.for_cost(count.saturating_mul(cost));
    let task_rows = count.div_ceil(if workers.threads() == 1 { 1 } else { 4 * workers.threads() }).max(1);
    workers.run(count.div_ceil(task_rows), &|task, _| {
        let (mut index, mut position) = (Dims::from_slice(outer), task * task_rows);
        index.iter_mut().rev().for_each(|at| (*at, position) = (position % *at, position / *at));
        let mut buffer = vec![0.0; widened + staged];
        for _ in task * task_rows..count.min((task + 1) * task_rows) {
            let mut free = &mut buffer[..];
            let mut take = |len: usize| free.split_off_mut(..len).expect("the buffer has room for each row");
            let (mut sources, mut targets) = (SmallVec::<[&[f32]; 8]>::new(), SmallVec::<[&mut [f32]; 4]>::new());
            for input in inputs {
                sources.push(match input {
                    None => &[],
                    Some(RowReader(rows)) if rows.is_float32() => {
                        // SAFETY: `locate` checks the row. An output that lies on it is written after the last use.
                        unsafe { std::slice::from_raw_parts(rows.locate(&index, 0..rows.len).0.cast(), rows.len) }
                    }
                    Some(reader) => {
                        let row = take(reader.row_len());
                        reader.read(&index, 0, row);
                        row
                    }
                });
            }
            for (rows, &is_direct) in outputs.iter().zip(&direct) {
                targets.push(match is_direct {
                    // SAFETY: `locate` checks the row, which belongs to this task and lies on no input.
                    true => unsafe {
                        std::slice::from_raw_parts_mut(rows.locate(&index, 0..rows.len).0.cast(), rows.len)
                    },
                    false => take(rows.len),
                });
            }
            function(&sources, &mut targets);
            for ((output, row), _) in outputs.iter().zip(&targets).zip(&direct).filter(|(_, direct)| !**direct) {
                // SAFETY: the row belongs to this task.
                unsafe { output.write(&index, row) };
            }
            advance(&mut index, outer);
        }
    });
}
