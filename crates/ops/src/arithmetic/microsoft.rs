//! The fused operators that ONNX Runtime's optimiser writes into exports, expressed through standard ones.

use super::normalize::{Trailing, trailing};
use crate::{Attributes, Call, Expansion, Kernel, Term};
use tensor::ensure;
use tensor::{DType, Result, Tensor};

fn activated(call: &Call<'_>, op_type: &'static str, attributes: Attributes) -> Result<Kernel> {
    let mut steps = Expansion::new(call);
    let x = steps.input(0)?;
    let biased = steps.plus_input(x, 1)?;
    let y = steps.apply_with(op_type, &[biased], attributes)?;
    steps.finish(&[y])
}

/// Both Gelu and BiasGelu.
pub fn gelu(call: &Call<'_>) -> Result<Kernel> {
    activated(call, "Gelu", Attributes::default())
}

pub fn fast_gelu(call: &Call<'_>) -> Result<Kernel> {
    activated(call, "Gelu", Attributes::default().with("approximate", "tanh".to_owned()))
}

pub fn quick_gelu(call: &Call<'_>) -> Result<Kernel> {
    activated(call, "Swish", Attributes::default().with("alpha", call.attributes.float_or("alpha", 1.702)?))
}

pub fn simplified_layer_normalization(call: &Call<'_>) -> Result<Kernel> {
    if call.outputs > 1 {
        return trailing(call, Trailing::Rms);
    }
    let mut steps = Expansion::new(call);
    let y = steps.apply_with("RMSNormalization", &[steps.input(0)?, steps.input(1)?], call.attributes.clone())?;
    steps.finish(&[y])
}

fn epsilon_of(call: &Call<'_>) -> Result<Attributes> {
    Ok(Attributes::default().with("epsilon", call.attributes.float_or("epsilon", 1e-12)?))
}

pub fn skip_layer_normalization(call: &Call<'_>) -> Result<Kernel> {
    skip_normalization(call, Trailing::Layer)
}

pub fn skip_simplified_layer_normalization(call: &Call<'_>) -> Result<Kernel> {
    skip_normalization(call, Trailing::Rms)
}

/// Its outputs are the result, the mean, the inverse deviation, and the sum that was normalised.
fn skip_normalization(call: &Call<'_>, kind: Trailing) -> Result<Kernel> {
    call.shared_dtype(0..5)?;
    let mut steps = Expansion::new(call);
    let (op_type, shift, bias) = match kind {
        Trailing::Layer => ("LayerNormalization", steps.optional(3), 4),
        Trailing::Rms => ("SimplifiedLayerNormalization", None, 3),
    };
    let sum = steps.apply("Add", &[steps.input(0)?, steps.input(1)?])?;
    let sum = steps.plus_input(sum, bias)?;
    let inputs = vec![Some(sum), Some(steps.input(2)?), shift];
    let mut results = steps.node(op_type, inputs.clone(), epsilon_of(call)?, 1)?;
    if call.outputs > 1 {
        // Exports list the statistics only to reach the sum. From a node of their own, they cost nothing when unread.
        let with_statistics =
            steps.node(op_type, inputs, epsilon_of(call)?, 2 + usize::from(kind == Trailing::Layer))?;
        if kind == Trailing::Rms {
            let dims = steps.ty(with_statistics[1]).dims.clone();
            results.push(zeros(&mut steps, DType::F32, &dims)?);
        }
        results.extend(&with_statistics[1..]);
        results.push(sum);
    }
    steps.finish(&results[..call.outputs.clamp(1, 4)])
}

fn zeros(steps: &mut Expansion, dtype: DType, dims: &[usize]) -> Result<Term> {
    let (zero, shape) = (steps.constant(Tensor::scalar(dtype, 0.0)?), steps.ints(dims.iter().map(|&dim| dim as i64)));
    steps.apply("Expand", &[zero, shape])
}

/// Its outputs are the result, each sequence's length by the mask, and the sum that was normalised.
pub fn embed_layer_normalization(call: &Call<'_>) -> Result<Kernel> {
    let (ids, position_table) = (call.input(0)?, call.input(3)?);
    ensure!(ids.rank() == 2, "the token ids must be [batch, sequence], not {ids}");
    let (batch, length) = (ids.dims[0], ids.dims[1]);
    let mut steps = Expansion::new(call);
    let words = steps.apply("Gather", &[steps.input(2)?, steps.input(0)?])?;
    let positions = match steps.optional(8) {
        Some(positions) => steps.apply("Gather", &[steps.input(3)?, positions])?,
        None => {
            let enough = position_table.rank() == 2 && position_table.dims[0] >= length;
            ensure!(enough, "the position embedding {position_table} does not cover {length} tokens");
            let (start, end) = (steps.ints([0]), steps.ints([length as i64]));
            steps.apply("Slice", &[steps.input(3)?, start, end])?
        }
    };
    let mut sum = steps.apply("Add", &[words, positions])?;
    if let Some(segment_ids) = steps.optional(1) {
        let segments = steps.apply("Gather", &[steps.input(4)?, segment_ids])?;
        sum = steps.apply("Add", &[sum, segments])?;
    }
    let y = steps.apply_with("LayerNormalization", &[sum, steps.input(5)?, steps.input(6)?], epsilon_of(call)?)?;
    let lengths = match steps.optional(7) {
        Some(mask) => {
            let axes = steps.ints([1]);
            steps.apply_with("ReduceSum", &[mask, axes], Attributes::default().with("keepdims", 0))?
        }
        None => zeros(&mut steps, DType::I32, &[batch])?,
    };
    steps.finish(&[y, lengths, sum][..call.outputs.clamp(1, 3)])
}
