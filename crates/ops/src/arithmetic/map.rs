//! The driver of every element-wise operator.
//!
//! It cuts the output into tiles and hands a [`Loop`] one dense slice of each operand, copying a broadcast operand
//! into a small buffer first. An operator thus costs one plain loop per element type, whatever the shapes.

use smallvec::SmallVec;

use crate::{Call, Io, Kernel};
use tensor::dispatch;
use tensor::ensure;
use tensor::{DType, Dims, Element, Result, Tensor, TensorType, broadcast_dims, broadcast_strides};

/// Rough costs of an element, in simple operations.
pub const CHEAP: usize = 1;
pub const COSTLY: usize = 16;

const TILE: usize = 512;
const MAX_OPERANDS: usize = 3;

/// Computes a stretch of the output from equally long stretches of the operands.
pub type Loop = Box<dyn Fn(&[&[u8]], &mut [u8]) + Send + Sync>;

pub fn unary<A: Element, Y: Element>(function: impl Fn(A) -> Y + Send + Sync + 'static) -> Loop {
    Box::new(move |operands, output| {
        let (a, y): (&[A], &mut [Y]) = (bytemuck::cast_slice(operands[0]), bytemuck::cast_slice_mut(output));
        for index in 0..y.len().min(a.len()) {
            y[index] = function(a[index]);
        }
    })
}

pub fn binary<A: Element, B: Element, Y: Element>(function: impl Fn(A, B) -> Y + Send + Sync + 'static) -> Loop {
    Box::new(move |operands, output| {
        let (a, b): (&[A], &[B]) = (bytemuck::cast_slice(operands[0]), bytemuck::cast_slice(operands[1]));
        let y: &mut [Y] = bytemuck::cast_slice_mut(output);
        for index in 0..y.len().min(a.len()).min(b.len()) {
            y[index] = function(a[index], b[index]);
        }
    })
}

pub fn ternary<A: Element, B: Element, C: Element, Y: Element>(
    function: impl Fn(A, B, C) -> Y + Send + Sync + 'static,
) -> Loop {
    Box::new(move |operands, output| {
        let (a, b): (&[A], &[B]) = (bytemuck::cast_slice(operands[0]), bytemuck::cast_slice(operands[1]));
        let (c, y): (&[C], &mut [Y]) = (bytemuck::cast_slice(operands[2]), bytemuck::cast_slice_mut(output));
        for index in 0..y.len().min(a.len()).min(b.len()).min(c.len()) {
            y[index] = function(a[index], b[index], c[index]);
        }
    })
}

/// The kernel of a one-input operator that keeps its type, for a `dispatch!` set of types.
macro_rules! map_each {
    ($set:tt, $call:expr, $cost:expr, |$x:ident: $T:ident| $body:expr) => {{
        let dtype = $call.input(0)?.dtype;
        let each = tensor::dispatch!($set, dtype, $T => Ok(super::map::unary(move |$x: $T| -> $T { $body })))?;
        Ok(super::map::Map::broadcasting($call, 1, dtype, each)?.costing($cost).into_kernel())
    }};
}
pub(super) use map_each;

/// Fails unless a parameter of `dims` can be repeated to the shape of `target`.
pub fn check_stretches(name: &str, dims: &[usize], target: &TensorType) -> Result<()> {
    let fits = broadcast_dims(dims, &target.dims).is_ok_and(|both| both == target.dims);
    ensure!(fits, "{name} of shape {dims:?} does not broadcast to {target}");
    Ok(())
}

enum Source {
    Input(usize),
    Fixed(Tensor),
}

struct Operand {
    source: Source,
    dtype: DType,
    /// The size and stride of each of the output's axes, innermost first, with neighbours merged where possible.
    /// There is at least one, and its stride is 0 or 1.
    axes: SmallVec<[(usize, usize); 4]>,
}

impl Operand {
    fn new(source: Source, ty: &TensorType, output: &[usize]) -> Self {
        let mut axes = SmallVec::<[(usize, usize); 4]>::new();
        for (&size, stride) in output.iter().zip(broadcast_strides(&ty.dims, output.len())).rev() {
            match axes.last_mut() {
                _ if size == 1 => {}
                Some((inner, step)) if inner.saturating_mul(*step) == stride => *inner = inner.saturating_mul(size),
                _ => axes.push((size, stride)),
            }
        }
        if axes.is_empty() {
            axes.push((1, 1));
        }
        Self { source, dtype: ty.dtype, axes }
    }

    /// Where the operand keeps the element for a position in the output.
    fn offset(&self, mut position: usize) -> usize {
        let mut offset = 0;
        for &(size, stride) in &self.axes {
            offset += position % size * stride;
            position /= size;
        }
        offset
    }

    /// The elements for `len` positions from `start`.
    fn tile<'a>(&self, bytes: &'a [u8], start: usize, len: usize, buffer: &'a mut Buffer) -> &'a [u8] {
        let (width, (run, step)) = (self.dtype.size(), self.axes[0]);
        let (offset, in_one_run) = (self.offset(start), start % run + len <= run);
        if in_one_run && step == 1 {
            return &bytes[offset * width..][..len * width];
        }
        let tile =
            &mut bytemuck::cast_slice_mut(buffer.words.get_or_insert_with(bytemuck::Zeroable::zeroed))[..len * width];
        // Only the last tile is short, so a buffer that was filled before is long enough.
        let repeated = in_one_run.then_some(offset);
        if repeated.is_none() || repeated != buffer.repeated {
            let gathered: Result<()> = dispatch!(bits, self.dtype, T => {
                self.gather::<T>(bytemuck::cast_slice(bytes), start, bytemuck::cast_slice_mut(tile));
                Ok(())
            });
            gathered.expect("every type has a width");
        }
        buffer.repeated = repeated;
        tile
    }

    fn gather<T: Copy>(&self, elements: &[T], mut position: usize, mut tile: &mut [T]) {
        let (run, step) = self.axes[0];
        let (rows, row_stride) = self.axes.get(1).copied().unwrap_or((1, 0));
        while !tile.is_empty() {
            let mut column = position % run;
            let mut row_start = self.offset(position - column);
            for _ in position / run % rows..rows {
                let (part, rest) = tile.split_at_mut(tile.len().min(run - column));
                match step {
                    0 => part.fill(elements[row_start]),
                    _ => part.copy_from_slice(&elements[row_start + column..][..part.len()]),
                }
                if rest.is_empty() {
                    return;
                }
                (position, row_start, column) = (position + part.len(), row_start + row_stride, 0);
                tile = rest;
            }
        }
    }
}

/// Room for a tile of a broadcast operand.
#[derive(Default)]
struct Buffer {
    words: Option<[u64; TILE]>,
    /// The offset of the element that fills it, when just one does.
    repeated: Option<usize>,
}

/// An element-wise computation of output 0.
pub struct Map {
    output: TensorType,
    operands: SmallVec<[Operand; MAX_OPERANDS]>,
    each: Loop,
    cost: usize,
}

impl Map {
    /// One with no operands yet. Each that is added must broadcast to `output`.
    pub fn new(output: TensorType, each: Loop) -> Self {
        Self { output, operands: SmallVec::new(), each, cost: CHEAP }
    }

    /// One that reads all of the call's `arity` inputs, broadcast against each other.
    pub fn broadcasting(call: &Call<'_>, arity: usize, result: DType, each: Loop) -> Result<Self> {
        let inputs = call.all_inputs()?;
        ensure!(inputs.len() == arity, "the node has {} inputs, but the operator takes {arity}", inputs.len());
        let dims = inputs.iter().try_fold(Dims::new(), |dims, input| broadcast_dims(&dims, &input.dims))?;
        let map = Self::new(TensorType { dtype: result, dims }, each);
        Ok(inputs.into_iter().enumerate().fold(map, |map, (index, ty)| map.reading(index, ty)))
    }

    /// Adds an input as the next operand, seen as `ty`.
    pub fn reading(mut self, index: usize, ty: &TensorType) -> Self {
        self.operands.push(Operand::new(Source::Input(index), ty, &self.output.dims));
        self
    }

    pub fn reading_fixed(mut self, tensor: Tensor) -> Self {
        self.operands.push(Operand::new(Source::Fixed(tensor.clone()), tensor.ty(), &self.output.dims));
        self
    }

    pub fn costing(self, cost: usize) -> Self {
        Self { cost, ..self }
    }

    pub fn into_kernel(self) -> Kernel {
        self.guarded_by(|_| Ok(()))
    }

    /// A kernel that first lets `guard` refuse the data.
    pub fn guarded_by(self, guard: fn(&Io<'_>) -> Result<()>) -> Kernel {
        Kernel::new([self.output.clone()], move |io| {
            guard(io)?;
            self.run(io);
            Ok(())
        })
    }

    fn run(&self, io: &mut Io<'_>) {
        let mut sources: [&[u8]; MAX_OPERANDS] = [&[]; MAX_OPERANDS];
        for (bytes, operand) in sources.iter_mut().zip(&self.operands) {
            *bytes = match &operand.source {
                Source::Input(index) => io.view(*index).bytes,
                Source::Fixed(tensor) => tensor.bytes(),
            };
        }
        let width = self.output.dtype.size();
        let workers = io.workers.for_cost(self.output.count().saturating_mul(self.cost));
        workers.rows(io.view_mut(0).bytes, TILE * width, self.cost, &|first, part| {
            let mut buffers: [Buffer; MAX_OPERANDS] = Default::default();
            for (number, output) in (first..).zip(part.chunks_mut(TILE * width)) {
                let mut tiles = sources;
                for ((tile, operand), buffer) in tiles.iter_mut().zip(&self.operands).zip(&mut buffers) {
                    *tile = operand.tile(tile, number * TILE, output.len() / width, buffer);
                }
                (self.each)(&tiles, output);
            }
        });
    }
}
