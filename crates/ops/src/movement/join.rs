//! Concat and Split.

use crate::arguments::sizes;
use crate::{Attributes, Call, Kernel};
use kernels::strided::StridedCopy;
use tensor::ensure;
use tensor::{Dims, Result};

pub fn concat(call: &Call<'_>) -> Result<Kernel> {
    let parts = call.all_inputs()?;
    let width = call.shared_dtype(0..parts.len())?.size();
    // As in ONNX Runtime, an empty input need not agree with the others along the remaining axes.
    let model = *parts.iter().find(|part| part.count() > 0).unwrap_or(&parts[0]);
    let axis = model.axis(call.attributes.required("axis", Attributes::int)?)?;
    let mut output = model.clone();
    output.dims[axis] = 0;
    for part in &parts {
        let agrees = |other: usize| other == axis || part.dims[other] == model.dims[other];
        let fits = part.rank() == model.rank() && (0..model.rank()).all(agrees);
        let ignored = part.rank() == model.rank() && part.count() == 0 && model.count() > 0;
        ensure!(fits || ignored, "{model} and {part} cannot be joined along axis {axis}");
        output.dims[axis] = output.dims[axis].saturating_add(if fits { part.dims[axis] } else { 0 });
    }
    output.check_size()?;
    if output == *parts[0] {
        return Ok(Kernel::view(output));
    }
    let (outer, len, inner) = output.around(axis);
    let mut copies = Vec::new();
    let mut start = 0;
    for (index, part) in parts.iter().enumerate().filter(|(_, part)| part.count() > 0) {
        let row = part.dims[axis] * inner;
        copies
            .push((index, StridedCopy::new(width, &[outer, row], 0, &[row as isize, 1], start, &[outer, len * inner])));
        start += row;
    }
    Ok(Kernel::new([output], move |io| {
        let joined = io.view_mut(0).bytes;
        copies.iter().for_each(|(index, copy)| copy.copy(io.workers, io.view(*index).bytes, joined));
        Ok(())
    }))
}

pub fn split(call: &Call<'_>) -> Result<Kernel> {
    let data = call.input(0)?;
    let axis = data.axis(call.attributes.int_or("axis", 0)?)?;
    let (outer, len, inner) = data.around(axis);
    let lens = split_lens(call, len)?;
    if lens.len() == 1 {
        return Ok(Kernel::view(data.clone()));
    }
    let (mut outputs, mut copies, mut start) = (Vec::new(), Vec::new(), 0);
    for part_len in lens {
        let mut part = data.clone();
        part.dims[axis] = part_len;
        outputs.push(part);
        let strides = [(len * inner) as isize, 1];
        copies.push(StridedCopy::gathering(data.dtype.size(), &[outer, part_len * inner], start, &strides));
        start += part_len * inner;
    }
    let kernel = Kernel::new(outputs, move |io| {
        for (index, copy) in copies.iter().enumerate() {
            copy.copy(io.workers, io.view(0).bytes, io.view_mut(index).bytes);
        }
        Ok(())
    });
    Ok(kernel.not_reading(1..call.inputs.len()))
}

fn split_lens(call: &Call<'_>, len: usize) -> Result<Dims> {
    let parts = call.outputs;
    ensure!(parts > 0, "the node has no outputs");
    if let Some(listed) = call.ints_or_attribute(1, "split")?.filter(|listed| !listed.is_empty()) {
        let lens = sizes(&listed, "split")?;
        ensure!(lens.len() == parts, "split {listed:?} must have an entry for each of the {parts} outputs");
        let total = lens.iter().fold(0usize, |total, &part| total.saturating_add(part));
        ensure!(total == len, "split {listed:?} does not add up to the axis's size, {len}");
        return Ok(lens);
    }
    let asked = call.attributes.int("num_outputs")?;
    ensure!(asked.is_none_or(|asked| asked == parts as i64), "num_outputs differs from the node's {parts} outputs");
    let most = len.div_ceil(parts);
    let divides = if asked.is_some() { most * (parts - 1) <= len } else { len.is_multiple_of(parts) };
    ensure!(divides, "an axis of size {len} cannot be split into {parts} equal parts");
    Ok((0..parts).map(|part| most.min(len - part * most)).collect())
}
