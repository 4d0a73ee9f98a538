//! The driver of every reduction: it folds the middle axis of a tensor seen as `[outer, len, inner]`.

use tensor::{Element, TensorType};

use crate::engine::Kernel;

/// Independent partial results of a row, which let the compiler use SIMD.
const LANES: usize = 8;
/// The number of neighbouring results that are accumulated together, on the stack.
const COLUMNS: usize = 128;

/// Folds a row in any order.
#[inline]
pub fn fold_row<T: Copy, A: Copy>(row: &[T], start: A, step: impl Fn(A, T) -> A, merge: impl Fn(A, A) -> A) -> A {
    let (groups, rest) = row.as_chunks::<LANES>();
    let mut total = start;
    if !groups.is_empty() {
        let mut lanes = [start; LANES];
        for group in groups {
            for lane in 0..LANES {
                lanes[lane] = step(lanes[lane], group[lane]);
            }
        }
        for lane in lanes {
            total = merge(total, lane);
        }
    }
    for &x in rest {
        total = step(total, x);
    }
    total
}

/// The sum of `term` over a row, in float64 so that long rows keep their digits.
#[inline]
pub fn sum_of<T: Element>(row: &[T], term: impl Fn(f64) -> f64) -> f64 {
    fold_row(row, 0.0, |sum, x| sum + term(x.as_f64()), |a, b| a + b)
}

/// A reduction's output type, and the last two dims of its input as `[outer, len, inner]`.
pub struct Extent {
    pub output: TensorType,
    pub len: usize,
    pub inner: usize,
}

/// A reduction of input 0 whose running state is an `A`.
pub struct Fold<A, Y, Step> {
    pub start: A,
    pub step: Step,
    /// Joins two partial results; `None` when the elements must be taken in order.
    pub merge: Option<fn(A, A) -> A>,
    /// Makes the result from the state and the element count.
    pub finish: fn(A, usize) -> Y,
}

impl<A: Copy + Send + Sync + 'static, Y: Element, Step> Fold<A, Y, Step> {
    pub fn over<T: Element>(self, extent: Extent) -> Kernel
    where
        Step: Fn(A, T) -> A + Send + Sync + 'static,
    {
        let Extent { output, len, inner } = extent;
        let (start, finish) = (self.start, self.finish);
        // Fills neighbouring results. `x` starts at the first element of the first result.
        let fill = move |x: &[u8], results: &mut [u8]| {
            let (x, results): (&[T], &mut [Y]) = (bytemuck::cast_slice(x), bytemuck::cast_slice_mut(results));
            if inner == 1 { self.rows(x, len, results) } else { self.columns(x, len, inner, results) }
        };
        if len == 0 {
            let empty = finish(start, 0);
            return filled(output, bytemuck::bytes_of(&empty).to_vec());
        }
        drive(Extent { output, len, inner }, Box::new(fill))
    }

    fn rows<T: Element>(&self, x: &[T], len: usize, results: &mut [Y])
    where
        Step: Fn(A, T) -> A,
    {
        for (result, row) in results.iter_mut().zip(x.chunks_exact(len)) {
            let state = match self.merge {
                Some(merge) if len >= 4 * LANES => fold_row(row, self.start, &self.step, merge),
                _ => row.iter().fold(self.start, |state, &x| (self.step)(state, x)),
            };
            *result = (self.finish)(state, len);
        }
    }

    fn columns<T: Element>(&self, x: &[T], len: usize, inner: usize, results: &mut [Y])
    where
        Step: Fn(A, T) -> A,
    {
        let mut states = [self.start; COLUMNS];
        for row in 0..len {
            let row = &x[row * inner..][..results.len()];
            for column in 0..row.len().min(COLUMNS) {
                states[column] = (self.step)(states[column], row[column]);
            }
        }
        for column in 0..results.len() {
            results[column] = (self.finish)(states[column], len);
        }
    }
}

fn filled(output: TensorType, element: Vec<u8>) -> Kernel {
    Kernel::new([output], move |io| {
        io.tensor_mut(0).bytes.chunks_exact_mut(element.len()).for_each(|result| result.copy_from_slice(&element));
        Ok(())
    })
}

type Fill = Box<dyn Fn(&[u8], &mut [u8]) + Send + Sync>;

fn drive(Extent { output, len, inner }: Extent, fill: Fill) -> Kernel {
    let result_width = output.dtype.size();
    Kernel::new([output], move |io| {
        let (x, width) = (io.tensor(0).bytes, io.tensor(0).dtype().size());
        let workers = io.workers.for_cost(x.len() / width);
        workers.rows(io.tensor_mut(0).bytes, result_width, len, &|mut position, mut results| {
            while !results.is_empty() {
                let (block, column) = (position / inner, position % inner);
                let left = results.len() / result_width;
                let count = if inner == 1 { left } else { left.min(inner - column).min(COLUMNS) };
                let (part, rest) = results.split_at_mut(count * result_width);
                fill(&x[(block * len * inner + column) * width..], part);
                (position, results) = (position + count, rest);
            }
        });
        Ok(())
    })
}
