//! One pass that updates several tensors, as an optimiser's step does.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytemuck::{cast_slice, cast_slice_mut};
use kernels::elementwise::{self as iterator, MAX_INPUTS};
use smallvec::SmallVec;
use tensor::{DType, Element, Result, TensorType, ensure};

use super::map::{converting, result_order};
use crate::engine::{Builder, Kernel, Value};
use crate::movement::reshape;
use crate::op::Op;

const MAX_STATES: usize = 5;
/// The simple operations for each element of each operand.
const COST: usize = 2;

/// The operands of a pass. Any of them may be absent, and they may differ in element type.
pub struct Update<const STATES: usize, const INPUTS: usize, const NUMBERS: usize> {
    pub name: &'static str,
    /// The tensors that are updated. The first must be present.
    pub states: [Option<Value>; STATES],
    /// Other tensors of the same dims.
    pub inputs: [Option<Value>; INPUTS],
    /// Tensors of one element.
    pub numbers: [Option<Value>; NUMBERS],
}

/// Equally long tiles of the operands, as `T`. That of an absent tensor is empty.
pub struct Tiles<'a, T, const STATES: usize, const INPUTS: usize, const NUMBERS: usize> {
    pub states: [&'a mut [T]; STATES],
    pub inputs: [&'a [T]; INPUTS],
    pub numbers: [Option<T>; NUMBERS],
    /// The body may set it, to tell the caller of something that it saw.
    pub flag: &'a AtomicBool,
}

impl<const S: usize, const I: usize, const N: usize> Update<S, I, N> {
    /// Returns the new states, and the flag as a bool of rank 0. The states can be written where they lie.
    pub fn add<T: Element>(
        mut self,
        b: &mut Builder,
        body: impl Fn(Tiles<'_, T, S, I, N>) + Send + Sync + 'static,
    ) -> Result<([Option<Value>; S], Value)> {
        const { assert!(S <= MAX_STATES && I + N <= MAX_INPUTS) };
        let first = b.ty(self.states[0].expect("the first state is present")).clone();
        for ty in self.states.iter().chain(&self.inputs).flatten().map(|&value| b.ty(value)) {
            ensure!(ty.dims == first.dims && ty.dtype.is_float(), "{ty} must hold floats, in the shape of {first}");
        }
        for number in self.numbers.iter_mut().flatten() {
            *number = reshape(b, *number, &[])?;
        }
        let Self { name, states, inputs, numbers } = self;
        let types: Vec<_> = states.iter().flatten().map(|&state| b.ty(state).clone()).collect();
        let (count, operands) = (types.len(), states.into_iter().chain(inputs).chain(numbers).flatten());
        let on_tiles = move |x: &[&[u8]], y: &mut [&mut [u8]], flag: &AtomicBool| {
            let (mut y, mut x) = (y.iter_mut().map(|y| cast_slice_mut(y)), x.iter().map(|x| cast_slice(x)));
            let states = states.map(|state| state.and_then(|_| y.next()).unwrap_or_default());
            let inputs = inputs.map(|input| input.and_then(|_| x.next()).unwrap_or_default());
            body(Tiles {
                states,
                inputs,
                numbers: numbers.map(|number| Some(number.and_then(|_| x.next())?[0])),
                flag,
            });
        };
        let types = types.into_iter().chain([TensorType::new(DType::Bool, &[])]);
        let results = b.add_unfolded(Op::Other(name), operands, types, move |lowering, node| {
            let sources = node.reads().map(|input| lowering.placement(input));
            let sources: Vec<_> = sources.map(|source| source.with(source.broadcast(&first.dims))).collect();
            let order = result_order(&sources, &first.dims);
            let allocate = |&output: &Value| lowering.allocate_if(output, &order, |_| true);
            let mut targets: Vec<_> = node.outputs[..count].iter().map(allocate).collect();
            let loads = sources.iter().map(|source| converting(source.dtype, T::DTYPE, T::DTYPE));
            let loads = loads.collect::<Result<Vec<_>>>()?;
            let stores = targets.iter().map(|target| converting(T::DTYPE, target.dtype, T::DTYPE));
            let stores = stores.collect::<Result<Vec<_>>>()?;
            targets.push(lowering.allocate(node.outputs[count], &[]));
            let kernel = Kernel::new([], move |io| {
                let x: SmallVec<[_; MAX_INPUTS]> = (count..loads.len()).map(|at| (io.view(at), loads[at])).collect();
                let mut y = SmallVec::<[_; MAX_STATES]>::new();
                for at in 0..count {
                    let (old, mut new) = (io.view(at), io.view_mut(at));
                    if !old.coincides_with(&new.as_view()) {
                        kernels::strided::copy(io.workers, old, new.reborrow());
                    }
                    y.push((new, loads[at].zip(stores[at]).map(Into::into)));
                }
                let (flag, cost) = (AtomicBool::new(false), COST * loads.len());
                iterator::update::<MAX_INPUTS, MAX_STATES>(io.workers, &x, &mut y, cost, &|x, y| on_tiles(x, y, &flag));
                io.output::<u8>(count)[0] = flag.load(Relaxed).into();
                Ok(())
            });
            lowering.step_with_outputs("", &sources, &targets, kernel.in_place(0..sources.len()))
        })?;
        let mut updated = results.iter().copied();
        Ok((states.map(|state| state.and_then(|_| updated.next())), results[count]))
    }
}
