//! What reading a sequence becomes once the import has replaced the sequence by the tensors that it is made of.

use super::indices::position;
use crate::arguments::sizes;
use crate::{Attributes, Call, Expansion, Kernel, Term};
use tensor::ensure;
use tensor::{DType, Dims, Result, Tensor, TensorType};

/// Each part of a split that is joined again is planned as a tensor of its own.
const MAX_JOINED_PARTS: usize = 100_000;

/// The type of the concatenation of no tensors, whose element type and rank nothing tells.
pub fn nothing() -> TensorType {
    TensorType::new(DType::Bool, &[0; 8])
}

/// The parts into which SplitToSequence cuts input 0, by the optional input 1.
enum Parts {
    /// All but the last have this length.
    Even(usize),
    Listed(Dims),
}

struct Cut {
    axis: usize,
    size: usize,
    parts: Parts,
}

impl Cut {
    fn of(call: &Call<'_>) -> Result<Self> {
        let data = call.input(0)?;
        let axis = data.axis(call.attributes.int_or("axis", 0)?)?;
        let size = data.dims[axis];
        let Some(split) = call.ints(1)? else { return Ok(Self { axis, size, parts: Parts::Even(1) }) };
        let lens = sizes(&split, "split")?;
        if call.input(1)?.rank() == 0 {
            ensure!(lens[0] > 0, "split is 0");
            return Ok(Self { axis, size, parts: Parts::Even(lens[0]) });
        }
        let total = lens.iter().fold(0usize, |total, &len| total.saturating_add(len));
        ensure!(total == size, "split {split:?} does not add up to the axis's size, {size}");
        Ok(Self { axis, size, parts: Parts::Listed(lens) })
    }

    /// ONNX ignores `keepdims` when a split is given, but PyTorch's `unbind` gives 1, and ONNX Runtime obeys.
    fn drops_axis(&self, call: &Call<'_>) -> Result<bool> {
        Ok(matches!(self.parts, Parts::Even(1)) && !call.attributes.flag_or("keepdims", true)?)
    }

    fn count(&self) -> usize {
        match &self.parts {
            Parts::Even(len) => self.size.div_ceil(*len),
            Parts::Listed(lens) => lens.len(),
        }
    }
}

/// SequenceLength of a SplitToSequence.
pub fn split_count(call: &Call<'_>) -> Result<Kernel> {
    Ok(Kernel::known(vec![Tensor::new(&[], vec![Cut::of(call)?.count() as i64])]))
}

/// SequenceAt, with the position as input 2, of a SplitToSequence.
pub fn split_part(call: &Call<'_>) -> Result<Kernel> {
    let cut = Cut::of(call)?;
    let mut expansion = Expansion::new(call);
    let (data, mut dims) = (expansion.input(0)?, call.input(0)?.dims.clone());
    if let Parts::Even(len) = cut.parts
        && cut.size.is_multiple_of(len)
    {
        // Every part has one shape, so the position may stay unknown until the run.
        dims[cut.axis] = len;
        dims.insert(cut.axis, cut.count());
        if cut.drops_axis(call)? {
            dims.remove(cut.axis + 1);
        }
        let (stacked, index) = (expansion.reshape(data, &dims)?, expansion.reshape(expansion.input(2)?, &[])?);
        let part =
            expansion.apply_with("Gather", &[stacked, index], Attributes::default().with("axis", cut.axis as i64))?;
        return expansion.finish(&[part]);
    }
    let index = position(call.value(2)?.view().scalar_i64()?, cut.count(), 0)?;
    let (start, len) = match &cut.parts {
        Parts::Even(len) => (index * len, *len),
        Parts::Listed(lens) => (lens[..index].iter().sum(), lens[index]),
    };
    let [starts, ends, axes] = [start, start + len, cut.axis].map(|entry| expansion.ints([entry as i64]));
    let part = expansion.apply("Slice", &[data, starts, ends, axes])?;
    expansion.finish(&[part])
}

/// SequenceAt, with the position as input 0, of the other inputs.
pub fn pick(call: &Call<'_>) -> Result<Kernel> {
    let choices = call.all_inputs()?.split_off(1);
    let count = choices.len();
    if call.known(0).is_none() && count > 0 && choices.iter().all(|choice| *choice == choices[0]) {
        return Ok(Kernel::new([choices[0].clone()], move |io| {
            let chosen = io.view(1 + position(io.view(0).scalar_i64()?, count, 0)?);
            io.view_mut(0).bytes.copy_from_slice(chosen.bytes);
            Ok(())
        }));
    }
    let mut expansion = Expansion::new(call);
    let chosen = expansion.input(1 + position(call.value(0)?.view().scalar_i64()?, count, 0)?)?;
    let chosen = expansion.apply("Identity", &[chosen])?;
    expansion.finish(&[chosen])
}

/// ConcatFromSequence, by `join_axis` and `new_axis`, of a SplitToSequence.
pub fn split_join(call: &Call<'_>) -> Result<Kernel> {
    let cut = Cut::of(call)?;
    ensure!(cut.count() <= MAX_JOINED_PARTS, "the sequence has more than {MAX_JOINED_PARTS} tensors");
    let lens: Vec<i64> = match &cut.parts {
        Parts::Even(len) => (0..cut.size).step_by(*len).map(|start| (cut.size - start).min(*len) as i64).collect(),
        Parts::Listed(lens) => lens.iter().map(|&len| len as i64).collect(),
    };
    let axis = call.attributes.required("join_axis", Attributes::int)?;
    let mut expansion = Expansion::new(call);
    let [lens, cut_axes, new_axes] = [lens, vec![cut.axis as i64], vec![axis]].map(|list| expansion.ints(list));
    let along = |axis: i64| Attributes::default().with("axis", axis);
    let mut parts = expansion.node("Split", vec![Some(Term(0)), Some(lens)], along(cut.axis as i64), cut.count())?;
    for part in &mut parts {
        if cut.drops_axis(call)? {
            *part = expansion.apply("Squeeze", &[*part, cut_axes])?;
        }
        if call.attributes.flag_or("new_axis", false)? {
            *part = expansion.apply("Unsqueeze", &[*part, new_axes])?;
        }
    }
    let joined = expansion.apply_with("Concat", &parts, along(axis))?;
    expansion.finish(&[joined])
}

/// Concat of the inputs that are not [`nothing`]. Only a `partial` one may come to nothing itself.
pub fn join(call: &Call<'_>) -> Result<Kernel> {
    let present = |&index: &usize| call.optional(index).is_some_and(|ty| *ty != nothing());
    let parts: Vec<Term> = (0..call.inputs.len()).filter(present).map(Term).collect();
    if parts.is_empty() {
        ensure!(call.attributes.flag_or("partial", false)?, "the sequence is empty");
        return Ok(Kernel::known(vec![Tensor::build(nothing(), |_| Ok(()))?]));
    }
    let mut expansion = Expansion::new(call);
    let joined = expansion.apply_with("Concat", &parts, call.attributes.clone())?;
    expansion.finish(&[joined])
}
