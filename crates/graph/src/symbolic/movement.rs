//! Operators that make, reshape, move or select elements.

use super::arithmetic::truncated;
use super::context::Context;
use super::integer::Int;
use super::interval::Interval;
use super::value::{Element, Known, Symbolic, axes_or_all, axis_in, broadcast, small_count};
use tensor::DType;

pub fn shape<'a>(c: &Context<'_, 'a>) -> Known<'a> {
    let dims = c.dims(0)?;
    let rank = dims.len() as i64;
    let clamp = |bound: i64| (if bound < 0 { bound + rank } else { bound }).clamp(0, rank) as usize;
    let (start, end) = (clamp(c.int("start", 0)?), clamp(c.int("end", rank)?));
    let dims = &dims[start..end.max(start)];
    Some(Symbolic::of_ints(vec![c.constant(dims.len() as i64)], DType::I64, dims))
}

pub fn size<'a>(c: &Context<'_, 'a>) -> Known<'a> {
    Some(Symbolic::of_ints(Vec::new(), DType::I64, &[c.dims(0).map_or(c.any_size(), |dims| c.product(dims))]))
}

pub fn reshape<'a>(c: &Context<'_, 'a>) -> Known<'a> {
    let Some(shape) = c.list(1, "shape") else { return c.dims(1).and_then(|_| c.inference.varying_rank()) };
    let (input, copies_zeros) = (c.input(0), !c.flag("allowzero", false)?);
    let count = input.map_or(c.any_size(), |input| c.product(&input.dims));
    let inferred = shape.iter().position(|size| size.fixed() == Some(-1));
    let stated = |(axis, &size): (usize, &Int<'a>)| {
        let copied = input.map_or(Some(c.any_size()), |input| input.dims.get(axis).copied());
        match copied.filter(|_| copies_zeros && size.range.contains(0)) {
            _ if Some(axis) == inferred => c.constant(1),
            _ if inferred.is_none() && size.range.low < 0 => c.any_size(),
            Some(copied) if size.fixed().is_some() => copied,
            Some(copied) => size.at_least(0).either(copied),
            None => size.at_least(copies_zeros.into()),
        }
    };
    let mut dims: Vec<_> = shape.iter().enumerate().map(stated).collect();
    if count.range.low > 0 {
        dims.iter_mut().for_each(|dim| *dim = dim.at_least(1).at_most(count));
    }
    let Some(input) = input else {
        inferred.inspect(|&axis| dims[axis] = count);
        return Some(Symbolic::new(dims));
    };
    if let Some(axis) = inferred {
        let others = c.product(&dims);
        let mut size = count.div_floor(others);
        if copies_zeros && others.range.low <= 0 {
            // Beside an empty axis, the size is the one that keeps the product of the axes that are not empty.
            let occupied = |dims: &[Int<'a>]| c.product(&dims.iter().map(|dim| dim.max(1)).collect::<Vec<_>>());
            size = size.either(occupied(&input.dims).div_floor(occupied(&dims)));
        }
        dims[axis] = size;
    }
    Some(input.reshaped(dims))
}

pub fn flatten<'a>(c: &Context<'_, 'a>) -> Known<'a> {
    let Some(input) = c.input(0) else { return Some(Symbolic::new(vec![c.any_size(), c.any_size()])) };
    let rank = input.dims.len();
    let (before, after) = input.dims.split_at(if c.int("axis", 1)? == rank as i64 { rank } else { c.axis(1, rank)? });
    Some(input.reshaped(vec![c.product(before), c.product(after)]))
}

pub fn squeeze<'a>(c: &Context<'_, 'a>) -> Known<'a> {
    let (input, listed) = (c.input(0)?, c.fixed_list(1, "axes")?);
    if listed.is_empty() && input.dims.iter().any(|dim| dim.fixed().is_none() && dim.range.contains(1)) {
        return c.inference.varying_rank();
    }
    let axes = axes_or_all(&listed, input.dims.len())?;
    let stays = |(axis, dim): &(usize, &Int<'a>)| !axes.contains(axis) || listed.is_empty() && dim.fixed() != Some(1);
    Some(input.reshaped(input.dims.iter().enumerate().filter(stays).map(|(_, &dim)| dim).collect()))
}

pub fn unsqueeze<'a>(c: &Context<'_, 'a>) -> Known<'a> {
    let (input, axes) = (c.input(0)?, c.fixed_list(1, "axes")?);
    let rank = input.dims.len() + axes.len();
    let axes: Vec<_> = axes.iter().map(|&axis| axis_in(axis, rank)).collect::<Option<_>>()?;
    let mut rest = input.dims.iter().copied();
    let dims = (0..rank).map(|axis| if axes.contains(&axis) { Some(c.constant(1)) } else { rest.next() });
    Some(input.reshaped(dims.collect::<Option<_>>()?))
}

pub fn transpose<'a>(c: &Context<'_, 'a>) -> Known<'a> {
    let (input, listed) = (c.input(0)?, c.attribute_list("perm")?);
    let mut order = axes_or_all(listed, input.dims.len())?;
    if listed.is_empty() {
        order.reverse();
    }
    Some(input.gathered(order.iter().map(|&axis| input.dims[axis]).collect(), |position| {
        (0..order.len()).map(|axis| Some(position[order.iter().position(|&from| from == axis)?])).collect()
    }))
}

/// An empty part need not agree with the others along the remaining axes, and then adds nothing.
pub fn concat<'a>(c: &Context<'_, 'a>, inputs: impl Iterator<Item = usize>) -> Known<'a> {
    let parts: Vec<_> = inputs.map(|index| c.input(index)).collect::<Option<_>>()?;
    let rank = parts.first()?.dims.len();
    let axis = c.axis(0, rank).filter(|_| parts.iter().all(|part| part.dims.len() == rank))?;
    let filled: Vec<_> = parts.iter().filter(|part| part.dims.iter().all(|dim| dim.range.low > 0)).collect();
    let shared = |other: usize| {
        let required = filled.iter().map(|part| part.dims[other]).reduce(Int::unified);
        required.or_else(|| parts.iter().map(|part| part.dims[other]).reduce(Int::either))
    };
    let mut dims: Vec<_> = (0..rank).map(shared).collect::<Option<_>>()?;
    let agreed: Vec<_> = (0..rank).map(|other| parts.iter().all(|part| part.dims[other] == dims[other])).collect();
    dims[axis] = parts.iter().fold(c.constant(0), |sum, part| {
        let counts = (0..rank).all(|other| other == axis || agreed[other] || part.dims[other].range.low > 0);
        sum + if counts { part.dims[axis] } else { part.dims[axis].up_to() }
    });
    let elements = || {
        let (blocks, mut elements) = (small_count(&dims).and(small_count(&dims[..axis]))?, Vec::new());
        for block in 0..blocks {
            for (index, part) in parts.iter().enumerate() {
                let unknown = || Some(c.ints(index)?.into_iter().map(Element::Int).collect());
                let own: Vec<_> = part.elements.as_ref().map(|(_, own)| own.clone()).or_else(unknown)?;
                elements.extend(&own[block * own.len() / blocks..(block + 1) * own.len() / blocks]);
            }
        }
        let dtype = parts.iter().find_map(|part| part.elements.as_ref())?.0;
        (!dtype.is_float() || parts.iter().all(|part| part.elements.is_some())).then_some((dtype, elements))
    };
    Some(Symbolic { elements: elements(), dims })
}

/// `input` with `len` entries along the axis, taken from `first` on at every `step`.
fn strided_slice<'a>(input: &Symbolic<'a>, axis: usize, first: Int<'a>, len: Int<'a>, step: i64) -> Symbolic<'a> {
    let mut dims = input.dims.clone();
    dims[axis] = len;
    input.gathered(dims, |position| {
        let mut position = position.to_vec();
        position[axis] =
            usize::try_from(i128::from(first.fixed()?) + position[axis] as i128 * i128::from(step)).ok()?;
        Some(position)
    })
}

pub fn split<'a>(c: &Context<'_, 'a>) -> Option<Vec<Known<'a>>> {
    let (input, parts) = (c.input(0)?, c.node.outputs.len() as i64);
    let axis = c.axis(0, input.dims.len())?;
    let size = input.dims[axis];
    let lens: Vec<_> = match c.list(1, "split") {
        None => (0..parts).map(|_| size.up_to()).collect(),
        Some(lens) if !lens.is_empty() => lens.into_iter().map(|len| len.at_least(0).at_most(size)).collect(),
        Some(_) if c.int("num_outputs", 0)? == 0 => vec![size.div_floor(parts); parts as usize],
        Some(_) => {
            let most = size.div_ceil(parts);
            let last = (size - most * (parts - 1)).at_least(0).at_most(size.div_floor(parts));
            (1..=parts).map(|part| if part == parts { last } else { most }).collect()
        }
    };
    let mut end = c.constant(0);
    let part = |len: Int<'a>| {
        let first = end;
        end = first + len;
        Some(strided_slice(input, axis, first, len, 1))
    };
    Some(lens.into_iter().map(part).collect())
}

pub fn slice<'a>(c: &Context<'_, 'a>) -> Known<'a> {
    let input = c.input(0)?;
    let exact = || {
        let (starts, ends) = (c.list(1, "starts")?, c.list(2, "ends")?);
        let (axes, steps) = (c.fixed_list(3, "axes")?, c.list(4, "steps")?);
        let mut result = input.clone();
        for (entry, (&start, &end)) in starts.iter().zip(&ends).enumerate() {
            let axis = axis_in(axes.get(entry).copied().unwrap_or(entry as i64), input.dims.len())?;
            let (size, step) = (input.dims[axis], steps.get(entry).map_or(Some(1), |step| step.fixed()));
            let (first, len) = step.map_or((size.up_to(), size.up_to()), |step| sliced(c, size, start, end, step));
            result = strided_slice(&result, axis, first, len, step.unwrap_or(1));
        }
        Some(result)
    };
    exact().or_else(|| Some(Symbolic::new(input.dims.iter().map(|dim| dim.up_to()).collect())))
}

/// The first index and the number of indices that a slice takes from an axis.
fn sliced<'a>(c: &Context<'_, 'a>, size: Int<'a>, start: Int<'a>, end: Int<'a>, step: i64) -> (Int<'a>, Int<'a>) {
    let clamped = |index: Int<'a>, low: i64, high: Int<'a>| match index.range {
        Interval { low: least, .. } if least >= 1 << 62 => high,
        Interval { high: most, .. } if most <= -(1 << 62) => c.constant(low),
        Interval { low: 0.., .. } => index.min(high),
        Interval { high: ..0, .. } => (index + size).max(low),
        _ => index.max(0).min(high).either((index.min(-1) + size).max(low)),
    };
    if step < 0 {
        // The largest integer means "to the end" in this direction too.
        let open = [i64::MAX, i32::MAX.into()].into_iter().any(|largest| end.range.contains(largest.into()));
        let (first, last) = (clamped(start, 0, size - 1), clamped(end, -1, size - 1));
        let last = if !open {
            last
        } else if end.fixed().is_some() {
            c.constant(-1)
        } else {
            last.either(c.constant(-1))
        };
        return (first, (first - last).min(size).max(0).div_ceil(step.saturating_neg()));
    }
    let first = clamped(start, 0, size);
    let mut distance = (clamped(end, 0, size) - first).max(0).at_most(size);
    if start.range.high < 0 {
        distance = distance.at_most(-start);
    }
    if start.range.low >= 0 && end.range.low >= 0 || start.range.high < 0 && end.range.high < 0 {
        distance = distance.at_most((end - start).max(0));
    }
    (first, distance.div_ceil(step))
}

pub fn gather<'a>(c: &Context<'_, 'a>) -> Known<'a> {
    let (data, indices) = (c.input(0)?, c.input(1)?);
    let (axis, rank) = (c.axis(0, data.dims.len())?, indices.dims.len());
    let dims = [&data.dims[..axis], &indices.dims, &data.dims[axis + 1..]].concat();
    Some(data.gathered(dims, |position| {
        let at = &position[axis..axis + rank];
        let index = indices.gathered(Vec::new(), |_| Some(at.to_vec())).elements?.1[0].int()?.fixed()?;
        let index = axis_in(index, data.dims[axis].fixed()? as usize)?;
        Some([&position[..axis], &[index], &position[axis + rank..]].concat())
    }))
}

pub fn gather_nd<'a>(c: &Context<'_, 'a>) -> Option<Vec<Int<'a>>> {
    let (data, (depth, leading)) = (c.dims(0)?, c.dims(1)?.split_last()?);
    let indexed = depth.fixed().or_else(|| c.inference.varying_rank())?.checked_add(c.int("batch_dims", 0)?)?;
    Some([leading, data.get(usize::try_from(indexed).ok()?..)?].concat())
}

/// A list of sizes. One whose length varies makes the rank vary.
fn sizes<'a>(c: &Context<'_, 'a>, index: usize) -> Option<Vec<Int<'a>>> {
    let list = c.list(index, "shape").or_else(|| c.dims(index).and_then(|_| c.inference.varying_rank()))?;
    Some(list.into_iter().map(|size| size.at_least(0)).collect())
}

pub fn expand<'a>(c: &Context<'_, 'a>) -> Known<'a> {
    let input = c.input(0)?;
    Some(input.broadcast_to(broadcast(&input.dims, &sizes(c, 1)?)))
}

pub fn constant_of_shape<'a>(c: &Context<'_, 'a>) -> Known<'a> {
    let dims = sizes(c, 0)?;
    let Some(value) = c.node.attributes.tensor("value").ok()? else { return Some(Symbolic::new(dims)) };
    Some(Symbolic::of_tensor(c.algebra(), value).reshaped(Vec::new()).broadcast_to(dims))
}

pub fn tile<'a>(c: &Context<'_, 'a>) -> Option<Vec<Int<'a>>> {
    let (dims, repeats) = (c.dims(0)?, sizes(c, 1)?);
    (dims.len() == repeats.len()).then(|| dims.iter().zip(repeats).map(|(&dim, times)| dim * times).collect())
}

pub fn range<'a>(c: &Context<'_, 'a>) -> Known<'a> {
    if let [Some(start), Some(limit), Some(delta)] = [0, 1, 2].map(|index| c.floats(index)?.first().copied()) {
        let count = |distance: f64| (distance / delta.0).ceil().max(0.0);
        let (one, other) = (count(limit.0 - start.1), count(limit.1 - start.0));
        let ends = if delta.0 == delta.1 { (one.min(other), one.max(other)) } else { (0.0, f64::INFINITY) };
        return Some(Symbolic::new(vec![truncated(c.algebra(), ends)]));
    }
    let [start, limit, delta] = [0, 1, 2].map(|index| c.scalar(index));
    let count = match delta.range {
        Interval { low: 1.., .. } => (limit - start).max(0).div_ceil(delta),
        Interval { high: ..0, .. } => (start - limit).max(0).div_ceil(-delta),
        _ => c.any_size(),
    };
    let dtype = c.input(0).and_then(|start| start.elements.as_ref()).map(|(dtype, _)| *dtype);
    let ints = small_count(&[count]).map(|count| (0..count as i64).map(|step| Element::Int(start + delta * step)));
    Some(Symbolic {
        dims: vec![count],
        elements: dtype.filter(|dtype| !dtype.is_float()).zip(ints.map(Vec::from_iter)),
    })
}

pub fn pad<'a>(c: &Context<'_, 'a>) -> Option<Vec<Int<'a>>> {
    let mut dims = c.dims(0)?.to_vec();
    let axes = c.fixed_list(3, "axes").and_then(|axes| axes_or_all(&axes, dims.len()));
    let Some((axes, pads)) = axes.zip(c.list(1, "pads")).filter(|(axes, pads)| pads.len() == 2 * axes.len()) else {
        return Some(dims.iter().map(|_| c.any_size()).collect());
    };
    for (entry, &axis) in axes.iter().enumerate() {
        dims[axis] = (dims[axis] + pads[entry] + pads[axes.len() + entry]).at_least(0);
    }
    Some(dims)
}

pub fn center_crop_pad<'a>(c: &Context<'_, 'a>) -> Option<Vec<Int<'a>>> {
    let mut dims = c.dims(0)?.to_vec();
    let axes = axes_or_all(c.attribute_list("axes")?, dims.len())?;
    axes.into_iter().zip(sizes(c, 1)?).for_each(|(axis, size)| dims[axis] = size);
    Some(dims)
}

pub fn move_blocks<'a>(c: &Context<'_, 'a>) -> Option<Vec<Int<'a>>> {
    let ([batch, channels, height, width], side) = (c.dims_of(0)?, c.constant(c.int("blocksize", 1)?));
    Some(match c.node.is("DepthToSpace") {
        true => vec![batch, channels.div_floor(side * side), height * side, width * side],
        false => vec![batch, channels * side * side, height.div_floor(side), width.div_floor(side)],
    })
}

pub fn one_hot<'a>(c: &Context<'_, 'a>) -> Option<Vec<Int<'a>>> {
    let mut dims = c.dims(0)?.to_vec();
    let float = c.floats(1).and_then(|depth| depth.first().copied());
    let depth = float.map_or(c.scalar(1), |depth| truncated(c.algebra(), depth));
    dims.insert(c.axis(-1, dims.len() + 1)?, depth.at_least(1));
    Some(dims)
}

pub fn top_k<'a>(c: &Context<'_, 'a>) -> Option<Vec<Int<'a>>> {
    let mut dims = c.dims(0)?.to_vec();
    let axis = c.axis(-1, dims.len())?;
    let k = if c.has(1) { c.scalar(1) } else { c.constant(c.int("k", 0)?) };
    dims[axis] = k.at_least(0).at_most(dims[axis]);
    Some(dims)
}

pub fn non_zero<'a>(c: &Context<'_, 'a>) -> Option<Vec<Int<'a>>> {
    let Some(dims) = c.dims(0) else { return Some(vec![c.any_size(), c.any_size()]) };
    Some(vec![c.constant(dims.len().max(1) as i64), c.product(dims).up_to()])
}

/// The data's dims and the `axis` attribute; with no such attribute, the data is taken as flat.
fn along_or_flat<'a>(c: &Context<'_, 'a>) -> Option<(Vec<Int<'a>>, usize)> {
    match c.node.attributes.int("axis").ok()? {
        Some(axis) => Some((c.dims(0)?.to_vec(), axis_in(axis, c.dims(0)?.len())?)),
        None => Some((vec![c.dims(0).map_or(c.any_size(), |dims| c.product(dims))], 0)),
    }
}

pub fn compress<'a>(c: &Context<'_, 'a>) -> Option<Vec<Int<'a>>> {
    let (mut dims, axis) = along_or_flat(c)?;
    dims[axis] = c.dims(1).map_or(dims[axis], |condition| c.product(condition).min(dims[axis])).up_to();
    Some(dims)
}

pub fn unique<'a>(c: &Context<'_, 'a>) -> Option<Vec<Vec<Int<'a>>>> {
    let (mut dims, axis) = along_or_flat(c)?;
    let (size, distinct) = (dims[axis], dims[axis].up_to());
    dims[axis] = distinct;
    Some(vec![dims, vec![distinct], vec![size], vec![distinct]])
}

/// SequenceLength and SequenceAt of a SplitToSequence, as the import lowers them.
pub fn split_sequence<'a>(c: &Context<'_, 'a>) -> Known<'a> {
    let mut dims = c.dims(0)?.to_vec();
    let axis = c.axis(0, dims.len())?;
    let (size, is_even) = (dims[axis], !c.has(1) || c.dims(1)?.is_empty());
    let len = if c.has(1) { c.scalar(1).at_least(1) } else { c.constant(1) };
    if c.node.op_type == "SplitCount" {
        let count = if is_even { size.div_ceil(len) } else { c.product(c.dims(1)?) };
        return Some(Symbolic::of_ints(Vec::new(), DType::I64, &[count]));
    }
    if is_even && len.range.contains(1) && !c.flag("keepdims", true)? {
        len.fixed().or_else(|| c.inference.varying_rank())?;
        dims.remove(axis);
    } else if is_even {
        dims[axis] = if size.div_floor(len) * len == size { len } else { len.min(size).up_to() };
    } else {
        let listed = c.ints(1).zip(c.scalar(2).fixed()).and_then(|(lens, at)| Some(lens[axis_in(at, lens.len())?]));
        dims[axis] = listed.map_or(size.up_to(), |len| len.at_least(0).at_most(size));
    }
    Some(Symbolic::new(dims))
}
