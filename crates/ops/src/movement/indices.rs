//! The ways in which index tensors address elements. Gathers and scatters share them.

use kernels::indexed::{Indexing, checked_position};
use smallvec::SmallVec;
use tensor::{DType, Dims, Error, Result, TensorType, View, broadcast_dims, ensure};

use super::views::{reshape, slice};
use crate::engine::{Builder, Io, Kernel, Lowering, Placement, Value};
use crate::validate::expect_axis;

/// The elements of a tensor that some indices pick. A negative index counts from the end.
#[derive(Clone)]
pub struct Addressing {
    indexing: Indexing,
    /// Each with the axis of the picked tensor at which its own axes end.
    indices: SmallVec<[(Value, usize); 2]>,
    dims: Dims,
}

pub fn check_index_type(indices: &TensorType) -> Result<()> {
    ensure!(matches!(indices.dtype, DType::I32 | DType::I64), "indices must be int32 or int64, not {indices}");
    Ok(())
}

/// Resolves an index that counts from the end when negative.
#[inline]
pub fn resolve_index(index: i64, size: usize, axis: usize) -> Result<usize> {
    checked_position(index, size, axis, true)
}

impl Addressing {
    /// Each index picks a slice along `axis`, which the axes of `indices` replace.
    pub fn slices(b: &Builder, x: Value, indices: Value, axis: usize) -> Result<Self> {
        expect_axis(b.ty(x), axis)?;
        Self::advanced(b, x, &[(axis, indices)])
    }

    /// NumPy's advanced indexing, with indices for some axes, in rising order. They broadcast against each other. Their
    /// axes replace the indexed ones if those are neighbours, and else come first.
    pub fn advanced(b: &Builder, x: Value, indices: &[(usize, Value)]) -> Result<Self> {
        let (data, indexed): (_, SmallVec<[usize; 2]>) = (b.ty(x), indices.iter().map(|&(axis, _)| axis).collect());
        let mut shared = Dims::new();
        for &(axis, index) in indices {
            expect_axis(data, axis).and_then(|()| check_index_type(b.ty(index)))?;
            shared = broadcast_dims(&shared, b.dims(index))?;
        }
        let are_neighbours = indexed.windows(2).all(|pair| pair[0] + 1 == pair[1]);
        let first = indexed.first().copied().filter(|_| are_neighbours).unwrap_or(0);
        let mut walked: SmallVec<[_; 6]> = (0..data.rank()).filter(|axis| !indexed.contains(axis)).map(Some).collect();
        let mut dims: Dims = walked.iter().flatten().map(|&axis| data.dims[axis]).collect();
        walked.insert_many(first, shared.iter().map(|_| None));
        dims.insert_from_slice(first, &shared);
        let indices = indices.iter().map(|&(_, index)| (index, first + shared.len())).collect();
        Ok(Self { indexing: Indexing { walked, indexed, wraps: true }, indices, dims })
    }

    /// Each index replaces the coordinate along `axis` of its own position.
    pub fn elements(b: &Builder, x: Value, indices: Value, axis: usize) -> Result<Self> {
        Self::replacing(b, x, b.dims(indices), &[(axis, indices)])
    }

    /// Each position within `dims` has its coordinates along some axes replaced by indices, which broadcast to `dims`.
    pub fn replacing(b: &Builder, x: Value, dims: &[usize], indices: &[(usize, Value)]) -> Result<Self> {
        let (data, indexed): (_, SmallVec<[usize; 2]>) = (b.ty(x), indices.iter().map(|&(axis, _)| axis).collect());
        let inside = |axis: usize| indexed.contains(&axis) || dims[axis] <= data.dims[axis];
        let fits = dims.len() == data.rank() && (0..data.rank()).all(inside);
        ensure!(fits, "indices of shape {dims:?} do not fit data {data} along the axes other than {indexed:?}");
        for &(axis, index) in indices {
            expect_axis(data, axis).and_then(|()| check_index_type(b.ty(index)))?;
            crate::validate::expect_broadcast("indices", b.dims(index), &data.with_dims(dims))?;
        }
        let walked = (0..dims.len()).map(|axis| Some(axis).filter(|axis| !indexed.contains(axis))).collect();
        let indices = indices.iter().map(|&(_, index)| (index, dims.len())).collect();
        Ok(Self { indexing: Indexing { walked, indexed, wraps: true }, indices, dims: dims.into() })
    }

    /// The last axis of `indices` holds coordinates, which address the axes after the first `batch_dims`.
    pub fn tuples(b: &mut Builder, x: Value, indices: Value, batch_dims: usize) -> Result<Self> {
        let (data, given) = (b.ty(x).clone(), b.ty(indices).clone());
        check_index_type(&given)?;
        let (&tuple_len, places) = given.dims.split_last().ok_or_else(|| Error::invalid("indices is a scalar"))?;
        let shared = batch_dims <= places.len() && data.dims.starts_with(&places[..batch_dims]);
        ensure!(shared, "data {data} and indices {given} do not share {batch_dims} batch dims");
        let end = batch_dims + tuple_len;
        ensure!(end <= data.rank(), "indices {given} address more axes than data {data} has");
        let coordinate = |entry: usize| {
            let column = slice(b, indices, places.len(), entry..entry + 1)?;
            Ok((reshape(b, column, places)?, places.len()))
        };
        let indices = (0..tuple_len).map(coordinate).collect::<Result<_>>()?;
        let batches = (0..places.len()).map(|axis| (axis < batch_dims).then_some(axis));
        let walked = batches.chain((end..data.rank()).map(Some)).collect();
        let indexing = Indexing { walked, indexed: (batch_dims..end).collect(), wraps: true };
        Ok(Self { indexing, indices, dims: places.iter().chain(&data.dims[end..]).copied().collect() })
    }

    /// Makes a negative index an error.
    pub fn non_negative(mut self) -> Self {
        self.indexing.wraps = false;
        self
    }

    /// The dims of the picked elements.
    pub fn dims(&self) -> &[usize] {
        &self.dims
    }

    /// A node's inputs: these operands, then the indices.
    pub(super) fn after(&self, operands: &[Value]) -> SmallVec<[Value; 4]> {
        operands.iter().copied().chain(self.indices.iter().map(|&(index, _)| index)).collect()
    }

    /// Adds a step that reads `operand`, then `indices`. `run` is given the indices, and workspace for their offsets.
    pub(super) fn lower(
        self,
        lowering: &mut Lowering,
        operand: Placement,
        indices: impl Iterator<Item = Value>,
        target: &Placement,
        run: Run,
    ) -> Result<()> {
        let (mut inputs, mut table) = (SmallVec::<[Placement; 3]>::new(), Dims::from_elem(1, self.dims.len()));
        inputs.push(operand);
        for (index, &(_, end)) in indices.zip(&self.indices) {
            let mut index = lowering.placement(index);
            index.layout = index.at_rank(end);
            index.layout.dims.resize(table.len(), 1);
            index.layout.strides.resize(table.len(), 0);
            // An index that repeats along an axis is resolved once for that axis.
            for (axis, len) in index.layout.dims.iter_mut().enumerate() {
                *len = if index.layout.strides[axis] == 0 { 1.min(*len) } else { *len };
                table[axis] = if *len == 1 { table[axis] } else { *len };
            }
            inputs.push(index);
        }
        inputs[1..].iter_mut().for_each(|index| index.layout = index.broadcast(&table));
        let count = if self.dims.contains(&0) { 0 } else { crate::util::product(&table) };
        let (indexing, on_stack) = (self.indexing, count <= STACK_OFFSETS);
        let kernel = Kernel::new([], move |io| {
            let indices: SmallVec<[_; 2]> = (1..io.input_count()).map(|position| io.view(position)).collect();
            let mut stack = [0; STACK_OFFSETS];
            let offsets = if on_stack { &mut stack[..count] } else { io.scratch(count) };
            run(&indexing, io, &indices, offsets)
        });
        lowering.step("", &inputs, target, kernel.with_scratch(if on_stack { 0 } else { count * size_of::<i64>() }))
    }
}

/// Up to this many indices need no workspace.
const STACK_OFFSETS: usize = 64;

pub(super) type Run = fn(&Indexing, &mut Io<'_>, &[View<'_>], &mut [i64]) -> Result<()>;

/// Steps coordinates to the next position in row-major order.
pub fn advance(coordinates: &mut [usize], dims: &[usize]) {
    for (axis, coordinate) in coordinates.iter_mut().enumerate().rev() {
        *coordinate += 1;
        if *coordinate < dims[axis] {
            return;
        }
        *coordinate = 0;
    }
}
