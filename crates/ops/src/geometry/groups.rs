//! The channel groups of a convolution.

use tensor::{Result, TensorType, ensure};

use crate::number::Number;
use crate::util::product;

/// How the channels are divided. `inputs` and `outputs` count those of one group.
#[derive(Clone, Copy)]
pub(crate) struct Groups {
    pub count: usize,
    pub inputs: usize,
    pub outputs: usize,
}

impl Groups {
    /// The ranks of the input and the weights must have been checked.
    pub fn new(input: &TensorType, weights: &TensorType, count: usize, transposed: bool) -> Result<Self> {
        let (divided, whole) = (weights.dims[0] / count.max(1), weights.dims[1]);
        let (inputs, outputs) = if transposed { (divided, whole) } else { (whole, divided) };
        let fits = count > 0 && product(&[inputs, count]) == input.dims[1] && weights.dims[0].is_multiple_of(count);
        ensure!(fits, "the weights {weights} do not fit the input {input} in {count} group(s)");
        Ok(Self { count, inputs, outputs })
    }

    pub fn all_outputs(&self) -> usize {
        product(&[self.count, self.outputs])
    }

    /// Adds their biases to one group's finished planes. A large bias would round the terms away if it came first.
    pub fn add_bias<T: Number>(&self, group: usize, bias: Option<&[T]>, planes: &mut [T]) {
        let Some(bias) = bias else { return };
        for (&bias, plane) in bias[group * self.outputs..].iter().zip(planes.chunks_mut(planes.len() / self.outputs)) {
            plane.iter_mut().for_each(|sum| *sum = sum.plus(bias));
        }
    }
}
