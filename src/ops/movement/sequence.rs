//! What reading a sequence becomes once the import has replaced the sequence by the tensors that it is made of.

use super::arguments::sizes;
use super::indices::position;
use crate::ensure;
use crate::ops::{Attributes, Call, Expansion, Kernel};
use crate::tensor::{Dims, Result, Tensor};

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
        if call.optional(1).is_none() && !call.attributes.flag_or("keepdims", true)? {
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
