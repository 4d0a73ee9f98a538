//! Runs a model rounded and unrounded side by side, and measures how far apart each layer's results are.

use super::Precision;
use crate::nodewise::Nodewise;
use plan::{Program, Run};
use tensor::dispatch;
use tensor::{DType, Element, Result, Tensor};

/// Between exact and rounded tensors. The sums are over the places where both are finite.
#[derive(Default)]
pub struct Drift {
    /// The greatest finite magnitude among the exact values.
    pub largest: f64,
    pub worst_error: f64,
    /// Infinities and NaNs where the exact value is finite.
    pub lost: usize,
    /// Zeros where the exact value is not zero.
    pub vanished: usize,
    pub shapes_differ: bool,
    exact_squares: f64,
    rounded_squares: f64,
    error_squares: f64,
    products: f64,
}

pub struct Layer {
    pub name: String,
    pub op_type: String,
    /// `None` if it is not rounded.
    pub format: Option<DType>,
    pub drift: Drift,
    /// The count of numbers that did not fit the format, and the greatest magnitude that the rounding met.
    pub overflows: usize,
    pub largest: f32,
    pub large_weights: usize,
}

pub struct Comparison {
    pub layers: Vec<Layer>,
    pub outputs: Vec<Drift>,
    /// The reason why the rounded run ended early, as when an infinity became an index.
    pub failure: Option<String>,
}

pub fn compare(program: &Program, precision: &Precision, inputs: Vec<Tensor>, saturates: bool) -> Result<Comparison> {
    let (exact, rounded) = (Nodewise::new(program, None)?, Nodewise::new(program, Some(precision))?);
    let (mut exact, mut rounded) = (exact.start(inputs.clone(), false), rounded.start(inputs, saturates));
    let (run, mut layers) = (Run::default(), Vec::new());
    while let Some(expected) = exact.step(&run)? {
        let actual = match rounded.step(&run) {
            Ok(Some(actual)) => actual,
            ended => {
                let failure = ended.err().map(|error| error.to_string());
                return Ok(Comparison { layers, outputs: Vec::new(), failure });
            }
        };
        layers.push(Layer {
            name: actual.node.name.clone(),
            op_type: actual.node.op_type.clone(),
            format: actual.rounding.map(|rounding| rounding.format),
            drift: Drift::between(&expected.outputs, &actual.outputs)?,
            overflows: actual.overflows,
            largest: actual.largest,
            large_weights: actual.large_weights,
        });
    }
    let pairs = exact.outputs().into_iter().zip(rounded.outputs());
    let outputs = pairs.map(|(exact, rounded)| Drift::between(&[exact], &[rounded])).collect::<Result<_>>()?;
    Ok(Comparison { layers, outputs, failure: None })
}

impl Comparison {
    /// A division by a number that rounded to zero counts too.
    pub fn first_overflow(&self) -> Option<&Layer> {
        self.layers.iter().find(|layer| layer.overflows > 0 || layer.drift.lost > 0)
    }
}

impl Drift {
    fn between(exact: &[Tensor], rounded: &[Tensor]) -> Result<Self> {
        let mut drift = Self::default();
        for (exact, rounded) in exact.iter().zip(rounded) {
            if exact.ty() != rounded.ty() {
                drift.shapes_differ = true;
                continue;
            }
            dispatch!(all, exact.dtype(), T => {
                let pairs = exact.data::<T>().iter().zip(rounded.data::<T>());
                pairs.for_each(|(exact, rounded)| drift.add(exact.as_f64(), rounded.as_f64()));
                Ok(())
            })?;
        }
        Ok(drift)
    }

    fn add(&mut self, exact: f64, rounded: f64) {
        if !exact.is_finite() {
            return;
        }
        self.largest = self.largest.max(exact.abs());
        if !rounded.is_finite() {
            self.lost += 1;
            return;
        }
        let error = (rounded - exact).abs();
        self.worst_error = self.worst_error.max(error);
        self.vanished += usize::from(rounded == 0.0 && exact != 0.0);
        self.exact_squares += exact * exact;
        self.rounded_squares += rounded * rounded;
        self.error_squares += error * error;
        self.products += exact * rounded;
    }

    /// The norm of the error over that of the exact values.
    pub fn relative_error(&self) -> f64 {
        if self.error_squares == 0.0 { 0.0 } else { (self.error_squares / self.exact_squares).sqrt() }
    }

    pub fn cosine(&self) -> f64 {
        let norms = self.exact_squares.sqrt() * self.rounded_squares.sqrt();
        if norms > 0.0 { self.products / norms } else { f64::from(self.error_squares == 0.0) }
    }
}
