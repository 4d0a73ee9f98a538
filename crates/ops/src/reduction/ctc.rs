//! The loss of connectionist temporal classification (CTC), and its gradient.
//!
//! A path runs through states that alternate between the blank and the labels. Probabilities are kept as logarithms.

use tensor::{DType, Element, Result, TensorType, dispatch, ensure};

use crate::elementwise::{cast, convert, widen};
use crate::engine::{Builder, Kernel, Value};
use crate::movement::move_axis;
use crate::number::Real;
use crate::op::Op;
use crate::util::{each_row, filled};
use crate::validate::{checked_index, checked_sizes, dims_of, expect_dims};

const IMPOSSIBLE: f64 = f64::NEG_INFINITY;

/// The sizes of a batch whose scores are `[steps, batch, classes]`.
pub struct Ctc {
    dims: [usize; 3],
    blank: usize,
    steps: Vec<usize>,
    /// Where the labels of each sample begin, and their count.
    labels: Vec<[usize; 2]>,
}

impl Ctc {
    /// The labels are a padded row for each sample, or one vector of them all.
    pub fn new(scores: &TensorType, labels: &TensorType, [steps, counts]: [&[i64]; 2], blank: i64) -> Result<Self> {
        let dims @ [most_steps, batch, classes] = dims_of(scores, "the log-probabilities")?;
        let (steps, counts) =
            (checked_sizes("inputLengths", steps, batch, 0)?, checked_sizes("targetLengths", counts, batch, 0)?);
        ensure!(steps.iter().all(|&steps| steps <= most_steps), "inputLengths {steps:?} go beyond {scores}");
        let (fits, row) = match labels.dims[..] {
            [len] => (counts.iter().sum::<usize>() <= len, None),
            [rows, len] => (rows == batch && counts.iter().all(|&count| count <= len), Some(len)),
            _ => (false, None),
        };
        ensure!(fits, "targetLengths {counts:?} do not fit the targets {labels}");
        let labels = counts
            .into_iter()
            .scan(0, |next, count| Some([std::mem::replace(next, *next + row.unwrap_or(count)), count]));
        Ok(Self { dims, blank: checked_index("blank", blank, classes)?, steps, labels: labels.collect() })
    }

    /// The class of each state of a sample.
    fn states(&self, labels: &[i64], sample: usize) -> Result<Vec<usize>> {
        let [first, count] = self.labels[sample];
        let class = |state: usize| {
            if state % 2 == 1 {
                checked_index("class", labels[first + state / 2], self.dims[2])
            } else {
                Ok(self.blank)
            }
        };
        (0..=2 * count).map(class).collect()
    }

    fn scores<'a, T>(&self, all: &'a [T], sample: usize, step: usize) -> &'a [T] {
        &all[(step * self.dims[1] + sample) * self.dims[2]..][..self.dims[2]]
    }

    /// Gives each sample's loss, and the forward variables as `[batch, steps, width]`.
    pub fn loss(self, b: &mut Builder, [scores, labels]: [Value; 2], width: usize) -> Result<[Value; 2]> {
        let (inputs, [steps, batch, _]) = ([widen(b, scores)?, cast(b, labels, DType::I64)?], self.dims);
        let states = self.labels.iter().map(|[_, count]| 2 * count + 1).max().unwrap_or(1);
        ensure!(states <= width && steps > 0, "the forward variables need a step, and {states} states, not {width}");
        let ty = b.ty(inputs[0]);
        let outputs = [ty.with_dims(&[batch]), ty.with_dims(&[batch, steps, width])];
        let kernel = dispatch!(floats, ty.dtype, T => Ok(Kernel::new(outputs, move |io| {
            let (scores, labels) = (io.input::<T>(0), io.input::<i64>(1));
            let mut samples: Vec<_> =
                io.output::<T>(0).iter_mut().zip(io.output::<T>(1).chunks_mut(steps * width)).collect();
            each_row(io.workers, &mut samples, 1, 32 * steps * width, &|sample, outputs| {
                let ((loss, table), states) = (&mut outputs[0], self.states(labels, sample)?);
                table.fill(T::NEG_INFINITY);
                let mut alphas = start(&states)?;
                for (step, row) in table.chunks_mut(width).take(self.steps[sample]).enumerate() {
                    advance(&mut alphas, &states, self.scores(scores, sample, step));
                    row.iter_mut().zip(&alphas).for_each(|(stored, &alpha)| *stored = T::of_f64(alpha));
                }
                **loss = T::of_f64(-alphas.iter().rev().take(2).fold(IMPOSSIBLE, |sum, &alpha| sum.log_add_exp(alpha)));
                Ok(())
            })
        })))?;
        b.add_many(Op::Other("ctc_loss"), inputs, kernel).map(|outputs| [outputs[0], outputs[1]])
    }

    /// The gradient of the scores, given that of each sample's loss. As in PyTorch, it includes that of a log-softmax.
    /// With `zero_infinity`, it is zero for a sample that has no path.
    pub fn backward(
        self,
        b: &mut Builder,
        [gradient, scores, labels]: [Value; 3],
        zero_infinity: bool,
    ) -> Result<Value> {
        let (scores, [steps, batch, classes]) = (widen(b, scores)?, self.dims);
        expect_dims(b, gradient, "the gradient", &[batch])?;
        let inputs = [scores, cast(b, labels, DType::I64)?, convert(b, gradient, b.dtype(scores))?];
        let output = b.ty(scores).with_dims(&[batch, steps, classes]);
        let kernel = dispatch!(floats, output.dtype, T => Ok(Kernel::new([output], move |io| {
            let (scores, labels, gradient) = (io.input::<T>(0), io.input::<i64>(1), io.input::<T>(2));
            each_row(io.workers, io.output::<T>(0), steps * classes, 32, &|sample, result| {
                let (mut states, steps) = (self.states(labels, sample)?, self.steps[sample]);
                let (mut alphas, mut table) = (start(&states)?, filled(&[steps, states.len()], IMPOSSIBLE)?);
                for (step, row) in table.chunks_mut(states.len()).enumerate() {
                    advance(&mut alphas, &states, self.scores(scores, sample, step));
                    row.copy_from_slice(&alphas);
                }
                let total = alphas.iter().rev().take(2).fold(IMPOSSIBLE, |sum, &alpha| sum.log_add_exp(alpha));
                result.fill(0.0);
                if zero_infinity && total == IMPOSSIBLE {
                    return Ok(());
                }
                // The backward variables are the forward ones of the reversed sample.
                states.reverse();
                let (mut betas, mut sums) = (start(&states)?, filled(&[classes], IMPOSSIBLE)?);
                for (step, alphas) in table.chunks(states.len()).enumerate().rev() {
                    let scores = self.scores(scores, sample, step);
                    advance(&mut betas, &states, scores);
                    sums.fill(IMPOSSIBLE);
                    for ((&class, beta), alpha) in states.iter().zip(&betas).zip(alphas.iter().rev()) {
                        sums[class] = sums[class].log_add_exp(alpha + beta);
                    }
                    for ((result, score), sum) in result[step * classes..].iter_mut().zip(scores).zip(&sums) {
                        *result =
                            T::of_f64(score.as_f64().exp() - (sum - total - score.as_f64()).exp()) * gradient[sample];
                    }
                }
                Ok(())
            })
        })))?;
        b.add(Op::Other("ctc_loss_backward"), inputs, kernel).and_then(|result| move_axis(b, result, 0, 1))
    }
}

/// The forward variables before the first step.
fn start(states: &[usize]) -> Result<Vec<f64>> {
    let mut alphas = filled(&[states.len()], IMPOSSIBLE)?;
    alphas[0] = 0.0;
    Ok(alphas)
}

/// A path stays in its state, moves to the next, or skips a blank between two different labels.
fn advance<T: Element>(alphas: &mut [f64], states: &[usize], scores: &[T]) {
    for state in (0..states.len()).rev() {
        let reach = if state >= 2 && states[state] != states[state - 2] { 2 } else { state.min(1) };
        let sum = alphas[state - reach..state].iter().fold(alphas[state], |sum, &alpha| sum.log_add_exp(alpha));
        alphas[state] = sum + scores[states[state]].as_f64();
    }
}
