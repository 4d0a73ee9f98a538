//! RNN, GRU and LSTM.
//!
//! A node expands into one MatMul, which applies the input weights to all steps at once, and a node of the same
//! operator, marked [`PROJECTED`], which takes that product as its input and runs the recurrence.

use bytemuck::{cast_slice, cast_slice_mut};

use super::gate::Gate;
use super::matmul::dot;
use super::support::{checked_index, checked_size, each_row, expect_dims, expect_dtype, product, zeros};
use crate::arguments::{choice, dims_of};
use crate::arithmetic::number::Real;
use crate::{Attributes, Call, Expansion, Io, Kernel, Term};
use kernels::rows::add_row_products;
use kernels::simd::Cpu;
use tensor::dispatch;
use tensor::ensure;
use tensor::{DType, Result};

const PROJECTED: &str = "projected";
const INITIAL_STATES: [usize; 2] = [5, 6];

#[derive(Clone, Copy, PartialEq)]
enum Cell {
    Simple,
    Gru,
    Lstm,
}

impl Cell {
    /// The operator's name, its number of gates, and its default activations.
    fn facts(self) -> (&'static str, usize, &'static [&'static str]) {
        match self {
            Self::Simple => ("RNN", 1, &["Tanh"]),
            Self::Gru => ("GRU", 3, &["Sigmoid", "Tanh"]),
            Self::Lstm => ("LSTM", 4, &["Sigmoid", "Tanh", "Tanh"]),
        }
    }
}

pub fn rnn(call: &Call<'_>) -> Result<Kernel> {
    prepare(call, Cell::Simple)
}

pub fn gru(call: &Call<'_>) -> Result<Kernel> {
    prepare(call, Cell::Gru)
}

pub fn lstm(call: &Call<'_>) -> Result<Kernel> {
    prepare(call, Cell::Lstm)
}

pub fn check(attributes: &Attributes) -> Result<()> {
    Gate::list(attributes, &[]).and(backwards(attributes)).map(drop)
}

/// For each direction, whether it runs from the last step to the first.
fn backwards(attributes: &Attributes) -> Result<&'static [bool]> {
    let directions = [("forward", &[false][..]), ("reverse", &[true]), ("bidirectional", &[false, true])];
    choice(attributes, "direction", &directions)
}

fn prepare(call: &Call<'_>, cell: Cell) -> Result<Kernel> {
    let ((_, gates, defaults), backwards) = (cell.facts(), backwards(call.attributes)?);
    let [_, _, hidden] = dims_of(call.input(2)?, "R")?;
    let hidden = checked_size("hidden_size", call.attributes.int_or("hidden_size", hidden as i64)?, 1)?;
    let (directions, width) = (backwards.len(), gates * hidden);
    expect_dims(call, 2, "R", &[directions, width, hidden])?;
    if !call.attributes.flag_or(PROJECTED, false)? {
        return project(call, cell, directions, width);
    }
    let (input, [steps, batch, _]) = (call.input(0)?, dims_of(call.input(0)?, "X")?);
    let state = input.with_dims(&[directions, batch, hidden]);
    expect_dims(call, 0, "X", &[steps, batch, directions * width])?;
    expect_dims(call, 3, "B", &[directions, 2 * width])?;
    expect_dims(call, 4, "'sequence_lens'", &[batch])?;
    expect_dtype(call, 4, "'sequence_lens'", DType::I32)?;
    INITIAL_STATES.iter().try_for_each(|&index| expect_dims(call, index, "an initial state", &state.dims))?;
    expect_dims(call, 7, "P", &[directions, 3 * hidden])?;
    let (activations, needed) =
        (Gate::list(call.attributes, &defaults.repeat(directions))?, directions * defaults.len());
    ensure!(activations.len() >= needed, "'activations' must name {needed} functions");
    let layer = Recurrence {
        cell,
        steps,
        batch,
        hidden,
        width,
        backwards,
        activations,
        linear_before_reset: call.attributes.flag_or("linear_before_reset", false)?,
        input_forget: call.attributes.flag_or("input_forget", false)?,
    };
    let mut outputs = vec![input.with_dims(&[steps, directions, batch, hidden]), state.clone()];
    outputs.extend((cell == Cell::Lstm).then_some(state));
    let flops = product(&[2, input.count(), hidden]);
    dispatch!(floats, call.shared_dtype([0, 2, 3, 5, 6, 7])?, T => {
        Ok(Kernel::new(outputs, move |io| layer.run::<T>(io)).with_flops(flops))
    })
}

fn project(call: &Call<'_>, cell: Cell, directions: usize, width: usize) -> Result<Kernel> {
    let ([_, _, features], _) = (dims_of(call.input(0)?, "X")?, call.input(1)?);
    expect_dims(call, 1, "W", &[directions, width, features])?;
    let mut graph = Expansion::new(call);
    let mut inputs: Vec<Option<Term>> = (0..call.inputs.len()).map(|index| graph.optional(index)).collect();
    let weights = graph.reshape(Term(1), &[directions * width, features])?;
    let weights = graph.transpose(weights, &[1, 0])?;
    (inputs[0], inputs[1]) = (Some(graph.apply("MatMul", &[Term(0), weights])?), None);
    let batch_first = call.attributes.flag_or("layout", false)?;
    for (index, term) in inputs.iter_mut().enumerate() {
        if let Some(term) = term.as_mut().filter(|_| batch_first && (index == 0 || INITIAL_STATES.contains(&index))) {
            *term = graph.transpose(*term, &[1, 0, 2])?;
        }
    }
    let attributes = call.attributes.clone().with(PROJECTED, 1);
    let mut outputs = graph.node(cell.facts().0, inputs, attributes, call.outputs.max(1))?;
    for (index, term) in outputs.iter_mut().enumerate().filter(|_| batch_first) {
        *term = graph.transpose(*term, if index == 0 { &[2, 0, 1, 3] } else { &[1, 0, 2] })?;
    }
    graph.finish(&outputs)
}

struct Recurrence {
    cell: Cell,
    steps: usize,
    batch: usize,
    hidden: usize,
    /// Of all gates together.
    width: usize,
    backwards: &'static [bool],
    activations: Vec<Gate>,
    linear_before_reset: bool,
    input_forget: bool,
}

/// One sequence in one direction. Lanes do not depend on each other.
struct Lane<'a, T> {
    hidden: &'a mut [T],
    memory: &'a mut [T],
    /// Its part of Y at each step.
    outputs: Vec<&'a mut [T]>,
}

/// The parameters of one direction.
struct Direction<'a, T> {
    weights: &'a [T],
    bias: &'a [T],
    peepholes: Option<&'a [T]>,
    activations: &'a [Gate],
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
        let (directions, per_direction) = (self.backwards.len(), self.cell.facts().2.len());
        let mut lanes = self.lanes::<T>(io);
        let no_bias = zeros::<T>(&[directions, 2 * width])?;
        let (projected, weights, biases) = (io.input::<T>(0), io.input::<T>(2), io.optional(3).unwrap_or(&no_bias));
        let (lengths, peepholes, signals) = (io.optional::<i32>(4), io.optional::<T>(7), io.signals);
        let initial = INITIAL_STATES.map(|index| io.optional::<T>(index));
        each_row(io.workers, &mut lanes, 1, product(&[steps, width, hidden]), &|index, lanes| {
            let (lane, side, item) = (&mut lanes[0], index / batch, index % batch);
            let length = lengths.map_or(steps as i64, |lengths| lengths[item].into());
            let length = checked_index("sequence length", length, steps + 1)?;
            for (state, initial) in [&mut *lane.hidden, &mut *lane.memory].into_iter().zip(initial) {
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
                signals.check()?;
                let step = if self.backwards[side] { length - 1 - done } else { done };
                let terms = projected[((step * batch + item) * directions + side) * width..].iter().zip(input_bias);
                gates.iter_mut().zip(terms).for_each(|(gate, (&term, &bias))| *gate = term + bias);
                match self.cell {
                    Cell::Simple => Self::step_simple(&direction, &mut gates, lane),
                    Cell::Gru => self.step_gru(&direction, &mut gates, &mut spare, lane),
                    Cell::Lstm => self.step_lstm(&direction, &mut gates, lane),
                }
                lane.outputs[step].copy_from_slice(lane.hidden);
            }
            lane.outputs[length..].iter_mut().for_each(|output| output.fill(T::zero()));
            Ok(())
        })
    }

    fn lanes<'a, T: Real>(&self, io: &mut Io<'a>) -> Vec<Lane<'a, T>> {
        let memories = if self.cell == Cell::Lstm { io.output::<T>(2) } else { &mut [] };
        let mut memories = memories.chunks_mut(self.hidden);
        let start = |hidden| Lane { hidden, memory: memories.next().unwrap_or_default(), outputs: Vec::new() };
        let mut lanes: Vec<_> = io.output::<T>(1).chunks_mut(self.hidden).map(start).collect();
        for (output, lane) in io.output::<T>(0).chunks_mut(self.hidden).zip((0..lanes.len()).cycle()) {
            lanes[lane].outputs.push(output);
        }
        lanes
    }

    fn step_simple<T: Real>(direction: &Direction<'_, T>, gates: &mut [T], lane: &mut Lane<'_, T>) {
        direction.recur(0, lane.hidden, gates);
        direction.activations[0].apply(gates);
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
        direction.activations[0].apply(switches);
        let (update, reset) = switches.split_at_mut(self.hidden);
        if self.linear_before_reset {
            spare.fill(T::zero());
            direction.recur(2 * self.hidden, lane.hidden, spare);
            add_products(candidate, reset, spare);
        } else {
            multiply(reset, lane.hidden);
            direction.recur(2 * self.hidden, reset, candidate);
        }
        direction.activations[1].apply(candidate);
        for (state, (&kept, &new)) in lane.hidden.iter_mut().zip(update.iter().zip(&*candidate)) {
            *state = (T::one() - kept) * new + kept * *state;
        }
    }

    fn step_lstm<T: Real>(&self, direction: &Direction<'_, T>, gates: &mut [T], lane: &mut Lane<'_, T>) {
        direction.recur(0, lane.hidden, gates);
        let (first_half, second_half) = gates.split_at_mut(2 * self.hidden);
        let ((input, output), (forget, candidate)) =
            (first_half.split_at_mut(self.hidden), second_half.split_at_mut(self.hidden));
        let open = |gate: &mut [T], peephole: usize, memory: &[T]| {
            if let Some(peepholes) = direction.peepholes {
                add_products(gate, &peepholes[peephole * self.hidden..], memory);
            }
            direction.activations[0].apply(gate);
        };
        open(input, 0, lane.memory);
        if self.input_forget {
            forget.iter_mut().zip(&*input).for_each(|(forget, &input)| *forget = T::one() - input);
        } else {
            open(forget, 2, lane.memory);
        }
        direction.activations[1].apply(candidate);
        multiply(lane.memory, forget);
        add_products(lane.memory, input, candidate);
        open(output, 1, lane.memory);
        lane.hidden.copy_from_slice(lane.memory);
        direction.activations[2].unclipped().apply(lane.hidden);
        multiply(lane.hidden, output);
    }
}
