//! Linear maps along one axis, in which each output is a weighted sum of consecutive inputs, and their transposes.

use smallvec::SmallVec;
use tensor::{Result, dispatch};

use crate::engine::{Builder, Kernel, Value};
use crate::number::Real;
use crate::op::Op;
use crate::util::{each_row, filled, product};

/// The inputs of one output position.
#[derive(Clone, Default)]
pub(super) struct Stencil {
    pub first: usize,
    pub len: usize,
    /// The last weight also serves all further inputs.
    pub weights: SmallVec<[f64; 4]>,
}

impl Stencil {
    fn terms<T: Real>(&self) -> impl Iterator<Item = (usize, T)> {
        (0..self.len).map(|tap| (self.first + tap, T::of_f64(self.weights[tap.min(self.weights.len() - 1)])))
    }
}

/// Maps an axis of float32 or float64 from `inputs` positions to `outputs`. Transposed, it maps a gradient back.
pub(super) fn map_axis(
    b: &mut Builder,
    (x, axis): (Value, usize),
    [inputs, outputs]: [usize; 2],
    transposed: bool,
    stencil: impl Fn(usize) -> Stencil + Send + Sync + 'static,
) -> Result<Value> {
    let mut ty = b.ty(x).clone();
    let (before, after, inner) =
        (ty.dims[axis], if transposed { inputs } else { outputs }, product(&ty.dims[axis + 1..]));
    ty.dims[axis] = after;
    let kernel = dispatch!(floats, ty.dtype, T => Ok(Kernel::new([ty], move |io| {
        let (source, mut table) = (io.input::<T>(0), filled(&[outputs], Stencil::default())?);
        table.iter_mut().enumerate().for_each(|(position, entry)| *entry = stencil(position));
        let cost = table.first().map_or(1, |first| 2 * first.len);
        each_row(io.workers, io.output::<T>(0), after * inner, cost, &|outer, target| {
            let source = &source[outer * before * inner..][..before * inner];
            target.fill(0.0);
            for (position, stencil) in table.iter().enumerate() {
                if inner == 1 && !transposed {
                    target[position] =
                        stencil.terms::<T>().fold(0.0, |sum, (input, weight)| sum + weight * source[input]);
                    continue;
                }
                for (input, weight) in stencil.terms::<T>() {
                    let (from, to) = if transposed { (position, input) } else { (input, position) };
                    let pairs = target[to * inner..][..inner].iter_mut().zip(&source[from * inner..]);
                    pairs.for_each(|(sum, value)| *sum += weight * value);
                }
            }
            Ok(())
        })
    })))?;
    b.add(Op::Other("map_axis"), [x], kernel)
}
