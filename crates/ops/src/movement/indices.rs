//! Turns the index tensors of gathers and scatters into checked offsets, before any element moves.

use tensor::{DType, Dims, Element, Error, Result, TensorType, dense_strides, ensure};

use crate::engine::{Io, Kernel};

/// How the indices, always input 1, address runs of elements in the data.
pub struct Addressing {
    scheme: Scheme,
    /// How many runs are addressed.
    count: usize,
    /// The elements in each.
    pub run: usize,
}

enum Scheme {
    /// Each index picks a slice along `axis`.
    Slices { axis: usize, size: usize },
    /// Each index replaces one coordinate of its own position.
    Elements { axis: usize, size: usize, dims: Dims, strides: Dims },
    /// Each tuple of indices gives the coordinates from `first_axis` on, within its batch.
    Tuples { first_axis: usize, sizes: Dims, per_batch: usize },
}

pub fn check_index_type(indices: &TensorType) -> Result<()> {
    ensure!(matches!(indices.dtype, DType::I32 | DType::I64), "indices must be int32 or int64, not {indices}");
    Ok(())
}

/// Resolves an index that counts from the end when negative.
#[inline]
pub fn resolve_index(index: i64, size: usize, axis: usize) -> Result<usize> {
    let position = (if index < 0 { index + size as i64 } else { index }) as usize;
    if position < size { Ok(position) } else { Err(out_of_range(index, size, axis)) }
}

#[cold]
fn out_of_range(index: i64, size: usize, axis: usize) -> Error {
    Error::invalid(format!("index {index} is out of range for axis {axis}, whose size is {size}"))
}

impl Addressing {
    /// Offsets are within one block of `data` from `axis` on.
    pub fn slices(data: &TensorType, indices: &TensorType, axis: usize) -> Result<Self> {
        check_index_type(indices)?;
        let (_, size, run) = data.around(axis);
        Ok(Self { scheme: Scheme::Slices { axis, size }, count: indices.count(), run })
    }

    pub fn elements(data: &TensorType, indices: &TensorType, axis: usize) -> Result<Self> {
        check_index_type(indices)?;
        let inside = |other: usize| other == axis || indices.dims[other] <= data.dims[other];
        let fits = indices.rank() == data.rank() && (0..data.rank()).all(inside);
        ensure!(fits, "indices {indices} do not fit data {data} along the axes other than {axis}");
        let (dims, strides) = (indices.dims.clone(), dense_strides(&data.dims));
        Ok(Self {
            scheme: Scheme::Elements { axis, size: data.dims[axis], dims, strides },
            count: indices.count(),
            run: 1,
        })
    }

    /// Also gives the type of all the addressed slices together.
    pub fn tuples(data: &TensorType, indices: &TensorType, first_axis: usize) -> Result<(Self, TensorType)> {
        check_index_type(indices)?;
        let (&tuple_len, places) = indices.dims.split_last().ok_or_else(|| Error::invalid("indices is a scalar"))?;
        let shared = first_axis <= places.len() && data.dims.starts_with(&places[..first_axis]);
        ensure!(shared, "data {data} and indices {indices} do not share {first_axis} batch dims");
        ensure!(first_axis + tuple_len <= data.rank(), "indices {indices} address more axes than data {data} has");
        let (sizes, slice) = data.dims[first_axis..].split_at(tuple_len);
        let scheme =
            Scheme::Tuples { first_axis, sizes: sizes.into(), per_batch: places[first_axis..].iter().product() };
        let addressing = Self { scheme, count: places.iter().product(), run: slice.iter().product() };
        Ok((addressing, data.with_dims(&[places, slice].concat())))
    }

    /// A kernel that hands `work` the offset of each run, in elements.
    pub fn kernel(
        self,
        output: TensorType,
        work: impl Fn(&mut Io<'_>, &[u64]) -> Result<()> + Send + Sync + 'static,
    ) -> Kernel {
        let scratch_bytes = self.count * size_of::<u64>();
        Kernel::new([output], move |io| self.offsets(io).and_then(|offsets| work(io, offsets)))
            .with_scratch(scratch_bytes)
    }

    fn offsets<'a>(&self, io: &mut Io<'a>) -> Result<&'a [u64]> {
        let (indices, offsets) = (io.tensor(1), io.scratch::<u64>(self.count));
        match indices.dtype() {
            _ if offsets.is_empty() => {}
            DType::I32 => self.resolve(indices.data::<i32>(), offsets)?,
            _ => self.resolve(indices.data::<i64>(), offsets)?,
        }
        Ok(offsets)
    }

    fn resolve<I: Element>(&self, indices: &[I], offsets: &mut [u64]) -> Result<()> {
        match &self.scheme {
            Scheme::Slices { axis, size } => {
                for (offset, index) in offsets.iter_mut().zip(indices) {
                    *offset = (resolve_index(index.as_i64(), *size, *axis)? * self.run) as u64;
                }
            }
            Scheme::Elements { axis, size, dims, strides } => {
                let last = dims.len() - 1;
                let (stride, own_step) = (strides[*axis], usize::from(*axis != last));
                let mut row = Dims::from_elem(0, last);
                for (offsets, indices) in offsets.chunks_mut(dims[last]).zip(indices.chunks(dims[last])) {
                    let start: usize =
                        (0..last).filter(|other| other != axis).map(|other| row[other] * strides[other]).sum();
                    for (column, (offset, index)) in offsets.iter_mut().zip(indices).enumerate() {
                        *offset =
                            (start + column * own_step + resolve_index(index.as_i64(), *size, *axis)? * stride) as u64;
                    }
                    advance(&mut row, dims);
                }
            }
            Scheme::Tuples { first_axis, sizes, per_batch } => {
                let mut indices = indices.iter();
                for (batch, offsets) in offsets.chunks_mut(*per_batch).enumerate() {
                    for offset in offsets {
                        let mut slice = batch;
                        for ((axis, &size), index) in sizes.iter().enumerate().zip(&mut indices) {
                            slice = slice * size + resolve_index(index.as_i64(), size, first_axis + axis)?;
                        }
                        *offset = (slice * self.run) as u64;
                    }
                }
            }
        }
        Ok(())
    }
}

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
