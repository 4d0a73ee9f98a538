//! Recurrent layers: one product applies the input weights to all steps at once, and a primitive runs the recurrence.

use bytemuck::{cast_slice, cast_slice_mut};
use kernels::rows::add_row_products;
use kernels::simd::Cpu;
use tensor::{DType, Result, dispatch, ensure};

use super::matmul::{dot, matmul};
use super::rnn_activation::RnnActivation;
use crate::engine::{Builder, Io, Kernel, Value};
use crate::movement::{move_axis, reshape, transpose};
use crate::number::Real;
use crate::op::Op;
use crate::util::{each_row, product, zeros};
use crate::validate::{checked_index, checked_size, dims_of, expect_dims, expect_dtype};

#[derive(Clone, Copy, PartialEq)]
pub enum RnnCell {
    Simple,
    /// Its gates are in the order update, reset, candidate.
    Gru {
        linear_before_reset: bool,
    },
    /// Its gates are in the order input, output, forget, candidate. With `input_forget`, forget is one minus input.
    Lstm {
        input_forget: bool,
    },
}

impl RnnCell {
    fn gates_and_default_activations(self) -> (usize, &'static [RnnActivation]) {
        use RnnActivation::{Sigmoid, Tanh};
        match self {
            Self::Simple => (1, &[Tanh]),
            Self::Gru { .. } => (3, &[Sigmoid, Tanh]),
            Self::Lstm { .. } => (4, &[Sigmoid, Tanh, Tanh]),
        }
    }
}

pub struct RnnOptions {
    pub cell: RnnCell,
    /// The default follows from the recurrent weights.
    pub hidden_size: Option<i64>,
    /// For each direction, whether it runs from the last step to the first.
    pub backwards: &'static [bool],
    /// Those of each direction in turn, or none for the cell's defaults.
    pub activations: Vec<RnnActivation>,
    /// Limits the input of each gate's activation.
    pub clip: Option<f32>,
    /// Puts the batch axis first in the input, in the states and in the results.
    pub batch_first: bool,
}

/// Each has an entry for every direction along its first axis.
pub struct RnnWeights {
    pub input: Value,
    pub recurrent: Value,
    /// The input biases, followed by the recurrent ones.
    pub bias: Option<Value>,
    pub peepholes: Option<Value>,
}

/// Runs over `[steps, batch, features]`. Gives the hidden state at every step, as `[steps, directions, batch, hidden]`,
/// the last hidden state, and an LSTM's last cell state. `initial` holds those two states at the start.
pub fn rnn(
    b: &mut Builder,
    x: Value,
    weights: RnnWeights,
    lengths: Option<Value>,
    mut initial: [Option<Value>; 2],
    options: RnnOptions,
) -> Result<Vec<Value>> {
    let RnnOptions { cell, hidden_size, backwards, mut activations, clip, batch_first } = options;
    let ((gates, defaults), directions) = (cell.gates_and_default_activations(), backwards.len());
    let [_, _, hidden] = dims_of(b.ty(weights.recurrent), "R")?;
    let hidden = checked_size("hidden_size", hidden_size.unwrap_or(hidden as i64), 1)?;
    let (width, [first, second, features]) = (gates * hidden, dims_of(b.ty(x), "X")?);
    let (steps, batch) = if batch_first { (second, first) } else { (first, second) };
    expect_dims(b, weights.recurrent, "R", &[directions, width, hidden])?;
    expect_dims(b, weights.input, "W", &[directions, width, features])?;
    expect_dims(b, weights.bias, "B", &[directions, 2 * width])?;
    expect_dims(b, weights.peepholes, "P", &[directions, 3 * hidden])?;
    expect_dims(b, lengths, "'sequence_lens'", &[batch])?;
    expect_dtype(b, lengths, "'sequence_lens'", DType::I32)?;
    let (state, batch_axis) = (b.ty(x).with_dims(&[directions, batch, hidden]), usize::from(!batch_first));
    for initial in initial.iter_mut().flatten() {
        dims_of::<3>(b.ty(*initial), "an initial state")?;
        *initial = move_axis(b, *initial, batch_axis, 1)?;
        expect_dims(b, *initial, "an initial state", &state.dims)?;
    }
    if activations.is_empty() {
        activations = defaults.repeat(directions);
    }
    let needed = directions * defaults.len();
    ensure!(activations.len() >= needed, "'activations' must name {needed} functions");
    ensure!(clip.is_none_or(|clip| clip > 0.0), "'clip' must be positive");

    let projection = reshape(b, weights.input, &[directions * width, features])?;
    let projection = transpose(b, projection)?;
    let projected = matmul(b, x, projection)?;
    let projected = move_axis(b, projected, batch_axis, 1)?;
    let floats = [Some(projected), Some(weights.recurrent), weights.bias, initial[0], initial[1], weights.peepholes];
    let mut outputs = vec![state.with_dims(&[steps, directions, batch, hidden]), state.clone()];
    outputs.extend(matches!(cell, RnnCell::Lstm { .. }).then_some(state));
    let layer = Recurrence { cell, steps, batch, hidden, width, backwards, activations, clip };
    let kernel =
        dispatch!(floats, b.shared_dtype(floats)?, T => Ok(Kernel::new(outputs, move |io| layer.run::<T>(io))))?;
    let kernel = kernel.with_flops(product(&[2, b.ty(projected).count(), hidden]));
    let results = b.add_many(Op::Other("rnn"), floats.into_iter().chain([lengths]), kernel)?;
    results.into_iter().map(|y| if batch_first { move_axis(b, y, b.rank(y) - 2, 0) } else { Ok(y) }).collect()
}

struct Recurrence {
    cell: RnnCell,
    steps: usize,
    batch: usize,
    hidden: usize,
    /// Of all gates together.
    width: usize,
    backwards: &'static [bool],
    activations: Vec<RnnActivation>,
    clip: Option<f32>,
}

/// One sequence in one direction. Lanes do not depend on each other.
struct Lane<'a, T> {
    hidden: &'a mut [T],
    cell_state: &'a mut [T],
    /// Its part of the first result at each step.
    outputs: Vec<&'a mut [T]>,
}

/// The parameters of one direction.
struct Direction<'a, T> {
    weights: &'a [T],
    bias: &'a [T],
    peepholes: Option<&'a [T]>,
    activations: &'a [RnnActivation],
}

impl<T: Real> Direction<'_, T> {
    /// Adds the recurrent term of the gate rows from `first` on.
    fn recur(&self, first: usize, state: &[T], sums: &mut [T]) {
        if T::DTYPE == DType::F32 {
            let (matrix, vector) = (cast_slice(&self.weights[first * state.len()..]), cast_slice(state));
            add_row_products(Cpu::chosen(), matrix, vector, cast_slice_mut(sums));
            return sums.iter_mut().zip(&self.bias[first..]).for_each(|(sum, &bias)| *sum = *sum + bias);
        }
        let rows = self.weights[first * state.len()..].chunks(state.len()).zip(&self.bias[first..]);
        sums.iter_mut().zip(rows).for_each(|(sum, (row, &bias))| *sum = *sum + dot(row, state) + bias);
    }
}

fn add_products<T: Real>(sums: &mut [T], left: &[T], right: &[T]) {
    sums.iter_mut().zip(left.iter().zip(right)).for_each(|(sum, (&left, &right))| *sum = *sum + left * right);
}

fn multiply<T: Real>(products: &mut [T], factors: &[T]) {
    products.iter_mut().zip(factors).for_each(|(product, &factor)| *product = *product * factor);
}

impl Recurrence {
    fn run<T: Real>(&self, io: &mut Io<'_>) -> Result<()> {
        let Self { steps, batch, hidden, width, .. } = *self;
        let (directions, per_direction) = (self.backwards.len(), self.cell.gates_and_default_activations().1.len());
        let mut lanes = self.lanes::<T>(io);
        let no_bias = zeros::<T>(&[directions, 2 * width])?;
        let (projected, weights, biases) = (io.input::<T>(0), io.input::<T>(1), io.optional(2).unwrap_or(&no_bias));
        let (lengths, peepholes, control) = (io.optional::<i32>(6), io.optional::<T>(5), io.control);
        let initial = [3, 4].map(|index| io.optional::<T>(index));
        each_row(io.workers, &mut lanes, 1, product(&[steps, width, hidden]), &|index, lanes| {
            let (lane, side, item) = (&mut lanes[0], index / batch, index % batch);
            let length = lengths.map_or(steps as i64, |lengths| lengths[item].into());
            let length = checked_index("sequence length", length, steps + 1)?;
            for (state, initial) in [&mut *lane.hidden, &mut *lane.cell_state].into_iter().zip(initial) {
                match initial.filter(|_| length > 0) {
                    Some(initial) => state.copy_from_slice(&initial[index * hidden..][..state.len()]),
                    None => state.fill(T::zero()),
                }
            }
            let (input_bias, bias) = biases[side * 2 * width..].split_at(width);
            let direction = Direction {
                weights: &weights[side * width * hidden..],
                bias,
                peepholes: peepholes.map(|peepholes| &peepholes[side * 3 * hidden..]),
                activations: &self.activations[side * per_direction..],
            };
            let (mut gates, mut spare) = (zeros::<T>(&[width])?, zeros::<T>(&[hidden])?);
            for done in 0..length {
                control.check()?;
                let step = if self.backwards[side] { length - 1 - done } else { done };
                let terms = projected[((step * batch + item) * directions + side) * width..].iter().zip(input_bias);
                gates.iter_mut().zip(terms).for_each(|(gate, (&term, &bias))| *gate = term + bias);
                match self.cell {
                    RnnCell::Simple => self.step_simple(&direction, &mut gates, lane),
                    RnnCell::Gru { .. } => self.step_gru(&direction, &mut gates, &mut spare, lane),
                    RnnCell::Lstm { .. } => self.step_lstm(&direction, &mut gates, lane),
                }
                lane.outputs[step].copy_from_slice(lane.hidden);
            }
            lane.outputs[length..].iter_mut().for_each(|output| output.fill(T::zero()));
            Ok(())
        })
    }

    fn lanes<'a, T: Real>(&self, io: &mut Io<'a>) -> Vec<Lane<'a, T>> {
        let cell_states = if matches!(self.cell, RnnCell::Lstm { .. }) { io.output::<T>(2) } else { &mut [] };
        let mut cell_states = cell_states.chunks_mut(self.hidden);
        let start = |hidden| Lane { hidden, cell_state: cell_states.next().unwrap_or_default(), outputs: Vec::new() };
        let mut lanes: Vec<_> = io.output::<T>(1).chunks_mut(self.hidden).map(start).collect();
        for (output, lane) in io.output::<T>(0).chunks_mut(self.hidden).zip((0..lanes.len()).cycle()) {
            lanes[lane].outputs.push(output);
        }
        lanes
    }

    fn step_simple<T: Real>(&self, direction: &Direction<'_, T>, gates: &mut [T], lane: &mut Lane<'_, T>) {
        direction.recur(0, lane.hidden, gates);
        direction.activations[0].apply(self.clip, gates);
        lane.hidden.copy_from_slice(gates);
    }

    fn step_gru<T: Real>(
        &self,
        direction: &Direction<'_, T>,
        gates: &mut [T],
        spare: &mut [T],
        lane: &mut Lane<'_, T>,
    ) {
        let (switches, candidate) = gates.split_at_mut(2 * self.hidden);
        direction.recur(0, lane.hidden, switches);
        direction.activations[0].apply(self.clip, switches);
        let (update, reset) = switches.split_at_mut(self.hidden);
        if self.cell == (RnnCell::Gru { linear_before_reset: true }) {
            spare.fill(T::zero());
            direction.recur(2 * self.hidden, lane.hidden, spare);
            add_products(candidate, reset, spare);
        } else {
            multiply(reset, lane.hidden);
            direction.recur(2 * self.hidden, reset, candidate);
        }
        direction.activations[1].apply(self.clip, candidate);
        for (state, (&kept, &new)) in lane.hidden.iter_mut().zip(update.iter().zip(&*candidate)) {
            *state = (T::one() - kept) * new + kept * *state;
        }
    }

    fn step_lstm<T: Real>(&self, direction: &Direction<'_, T>, gates: &mut [T], lane: &mut Lane<'_, T>) {
        direction.recur(0, lane.hidden, gates);
        let (first_half, second_half) = gates.split_at_mut(2 * self.hidden);
        let ((input, output), (forget, candidate)) =
            (first_half.split_at_mut(self.hidden), second_half.split_at_mut(self.hidden));
        let open = |gate: &mut [T], peephole: usize, cell_state: &[T]| {
            if let Some(peepholes) = direction.peepholes {
                add_products(gate, &peepholes[peephole * self.hidden..], cell_state);
            }
            direction.activations[0].apply(self.clip, gate);
        };
        open(input, 0, lane.cell_state);
        if self.cell == (RnnCell::Lstm { input_forget: true }) {
            forget.iter_mut().zip(&*input).for_each(|(forget, &input)| *forget = T::one() - input);
        } else {
            open(forget, 2, lane.cell_state);
        }
        direction.activations[1].apply(self.clip, candidate);
        multiply(lane.cell_state, forget);
        add_products(lane.cell_state, input, candidate);
        open(output, 1, lane.cell_state);
        lane.hidden.copy_from_slice(lane.cell_state);
        direction.activations[2].apply(None, lane.hidden);
        multiply(lane.hidden, output);
    }
}

#[cfg(test)]
mod tests {
    use tensor::Tensor;

    use super::*;
    use crate::testing::run;

    #[test]
    fn unit_weights_sum_each_sequence_in_both_directions() {
        let inputs = [Tensor::new(&[1, 3, 1], vec![1f32, 2.0, 4.0]), Tensor::new(&[2, 1, 1], vec![1f32; 2])];
        let result = run(inputs, |b, [x, ones]| {
            let weights = RnnWeights { input: ones, recurrent: ones, bias: None, peepholes: None };
            let (cell, activations) = (RnnCell::Simple, vec![RnnActivation::Relu; 2]);
            let options = RnnOptions {
                cell,
                hidden_size: None,
                backwards: &[false, true],
                activations,
                clip: None,
                batch_first: true,
            };
            Ok(rnn(b, x, weights, None, [None; 2], options)?[0])
        });
        assert_eq!(result.unwrap(), Tensor::new(&[1, 3, 2, 1], vec![1f32, 7.0, 3.0, 6.0, 7.0, 4.0]));
    }
}
