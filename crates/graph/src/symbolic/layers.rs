//! Neural-network layers.

use std::collections::BTreeMap;

use super::arithmetic::{float_ends, truncated};
use super::context::Context;
use super::integer::Int;
use super::value::{axes_or_all, axis_in, broadcast};

type Dims<'a> = Vec<Int<'a>>;

/// The attributes of a sliding window along one spatial axis.
struct Window<'a> {
    /// The distance that the kernel covers, holes included.
    span: Int<'a>,
    stride: i64,
    pad_before: i64,
    pad_after: i64,
    is_same: bool,
}

impl<'a> Window<'a> {
    fn of(c: &Context<'_, 'a>, kernel: &[Int<'a>], axis: usize) -> Option<Self> {
        let entry = |name, index: usize, default| Some(c.attribute_list(name)?.get(index).copied().unwrap_or(default));
        let auto_pad = c.text("auto_pad")?;
        let pad = |index| if matches!(auto_pad, "" | "NOTSET") { entry("pads", index, 0) } else { Some(0) };
        Some(Self {
            span: (*kernel.get(axis)? - 1) * entry("dilations", axis, 1)? + 1,
            stride: entry("strides", axis, 1)?,
            pad_before: pad(axis)?,
            pad_after: pad(kernel.len() + axis)?,
            is_same: auto_pad.starts_with("SAME"),
        })
    }

    /// Rounding up adds a window that overhangs the end, unless that one starts in the padding.
    fn count(&self, size: Int<'a>, rounds_up: bool) -> Int<'a> {
        let slack = size + self.pad_before + self.pad_after - self.span;
        match (self.is_same, rounds_up) {
            (true, _) => size.div_ceil(self.stride),
            (false, false) => slack.div_floor(self.stride) + 1,
            (false, true) => (slack.div_ceil(self.stride) + 1).min((size + self.pad_before).div_ceil(self.stride)),
        }
    }
}

/// `weights` is the position of that input.
pub fn conv<'a>(c: &Context<'_, 'a>, weights: usize) -> Option<Dims<'a>> {
    let ([batch, _, image @ ..], [channels, _, kernel @ ..]) = (c.dims(0)?, c.dims(weights)?) else { return None };
    let side = |(axis, &size)| Some(Window::of(c, kernel, axis)?.count(size, false).at_least(1));
    [Some(*batch), Some(*channels)].into_iter().chain(image.iter().enumerate().map(side)).collect()
}

pub fn conv_transpose<'a>(c: &Context<'_, 'a>) -> Option<Dims<'a>> {
    let ([batch, _, image @ ..], [_, channels, kernel @ ..]) = (c.dims(0)?, c.dims(1)?) else { return None };
    transposed_window(c, [*batch, *channels * c.int("group", 1)?], image, kernel)
}

pub fn max_unpool<'a>(c: &Context<'_, 'a>) -> Option<Dims<'a>> {
    let (leading, image) = c.dims(0)?.split_first_chunk()?;
    if c.has(2) { c.ints(2) } else { transposed_window(c, *leading, image, &c.attribute_ints("kernel_shape")?) }
}

/// The dims after a transposed window.
fn transposed_window<'a>(
    c: &Context<'_, 'a>,
    leading: [Int<'a>; 2],
    image: &[Int<'a>],
    kernel: &[Int<'a>],
) -> Option<Dims<'a>> {
    let asked = c.attribute_list("output_shape")?;
    let side = |(axis, &size): (usize, &Int<'a>)| {
        if !asked.is_empty() {
            return Some(c.constant(asked[asked.len().checked_sub(image.len())? + axis]));
        }
        let (window, extra) = (Window::of(c, kernel, axis)?, c.attribute_list("output_padding")?.get(axis));
        let whole = (size.at_least(1) - 1) * window.stride + window.span + extra.copied().unwrap_or(0);
        let padded = whole - window.pad_before - window.pad_after;
        Some(if window.is_same { whole.min(size * window.stride) } else { padded }.at_least(1))
    };
    leading.map(Some).into_iter().chain(image.iter().enumerate().map(side)).collect()
}

pub fn pool<'a>(c: &Context<'_, 'a>) -> Option<Dims<'a>> {
    let mut dims = c.dims(0)?.to_vec();
    let kernel = c.attribute_ints("kernel_shape")?;
    let first = if c.flag("channels_last", false)? { 1 } else { 2 };
    let image = dims.len().checked_sub(2)?;
    for (axis, size) in dims[first..first + image].iter_mut().enumerate() {
        if c.node.op_type.contains("Global") {
            *size = c.constant(1);
            continue;
        }
        // A kernel that overhangs the padded input by less than a stride still pools it once. Under SAME
        // padding, so may one that lies on an empty axis.
        let window = Window::of(c, &kernel, axis)?;
        let overhanging = if window.is_same { c.constant(1).up_to() } else { window.count(*size, true).max(0).min(1) };
        *size = window.count(*size, c.flag("ceil_mode", false)?).max(overhanging);
    }
    Some(dims)
}

pub fn mat_mul<'a>(c: &Context<'_, 'a>, right: usize) -> Option<Dims<'a>> {
    let operand = |index: usize, side: &str| {
        let mut dims = c.dims(index).filter(|_| c.flag(&format!("transBatch{side}"), false) == Some(false))?.to_vec();
        if let ([.., rows, columns], true) = (&mut dims[..], c.flag(&format!("trans{side}"), false)?) {
            std::mem::swap(rows, columns);
        }
        Some(dims)
    };
    let (left, right) = (operand(0, "A")?, operand(right, "B")?);
    let [(left_batch, left), (right_batch, right)] =
        [&left, &right].map(|all| all.split_at(all.len().saturating_sub(2)));
    let mut dims = broadcast(left_batch, right_batch);
    dims.extend(left.first().filter(|_| left.len() == 2).into_iter().chain(right.get(1)));
    Some(dims)
}

/// Before opset 29 both operands are matrices, even where their rank is not known.
pub fn gemm<'a>(c: &Context<'_, 'a>, right: usize) -> Option<Dims<'a>> {
    let dim = |index: usize, axis: bool| c.dims_of::<2>(index).map_or(c.any_size(), |dims| dims[usize::from(axis)]);
    match mat_mul(c, right) {
        None if c.node.opset < 29 => {
            Some(vec![dim(0, c.flag("transA", false)?), dim(right, !c.flag("transB", false)?)])
        }
        dims => dims,
    }
}

pub fn grouped_mat_mul<'a>(c: &Context<'_, 'a>) -> Option<Dims<'a>> {
    let ([_, down, across], [rows, selections]) = (c.dims_of(1)?, c.dims_of(2)?);
    Some(vec![rows, selections, if c.flag("transB", false)? { down } else { across }])
}

pub fn einsum<'a>(c: &Context<'_, 'a>) -> Option<Dims<'a>> {
    let equation = c.text("equation")?.replace(' ', "").replace("...", ".");
    let (terms, result) =
        equation.split_once("->").map_or((&equation[..], None), |(terms, result)| (terms, Some(result)));
    let mut labels: BTreeMap<char, Dims<'a>> = BTreeMap::new();
    for (index, term) in terms.split(',').enumerate() {
        let mut rest = c.dims(index)?;
        let unnamed = (rest.len() + 1).checked_sub(term.len())?;
        for label in term.chars() {
            let (own, known) =
                (rest.split_off(..if label == '.' { unnamed } else { 1 })?, labels.entry(label).or_default());
            *known = broadcast(known, own);
        }
    }
    let implied: String = labels.keys().filter(|&&label| label == '.' || terms.matches(label).count() == 1).collect();
    Some(result.unwrap_or(&implied).chars().filter_map(|label| labels.get(&label)).flatten().copied().collect())
}

pub fn recurrent<'a>(c: &Context<'_, 'a>) -> Option<Vec<Dims<'a>>> {
    let ([first, second, _], [directions, _, hidden]) = (c.dims_of(0)?, c.dims_of(2)?);
    let (all, last) = match c.flag("layout", false)? {
        true => (vec![first, second, directions, hidden], vec![first, directions, hidden]),
        false => (vec![first, directions, second, hidden], vec![directions, second, hidden]),
    };
    Some(vec![all, last.clone(), last])
}

pub fn attention<'a>(c: &Context<'_, 'a>) -> Option<Vec<Dims<'a>>> {
    let by_head = |index: usize, heads: &str| match *c.dims(index)? {
        [batch, length, width] => {
            let heads = c.constant(c.int(heads, 0)?);
            Some([batch, heads, length, width.div_floor(heads)])
        }
        _ => c.dims_of(index),
    };
    let [batch, heads, queries, _] = by_head(0, "q_num_heads")?;
    let ([_, key_heads, keys, key_width], [.., width]) = (by_head(1, "kv_num_heads")?, by_head(2, "kv_num_heads")?);
    let keys = if c.has(4) { keys + c.dims_of::<4>(4)?[2] } else { keys };
    let result =
        if c.dims(0)?.len() == 3 { vec![batch, queries, heads * width] } else { vec![batch, heads, queries, width] };
    let present = |width| vec![batch, key_heads, keys, width];
    Some(vec![result, present(key_width), present(width), vec![batch, heads, queries, keys]])
}

/// The result, the last state, and the state after each token.
pub fn linear_attention<'a>(c: &Context<'_, 'a>) -> Option<Vec<Dims<'a>>> {
    let ([batch, tokens, queries], [_, _, values]) = (c.dims_of(0)?, c.dims_of(2)?);
    let (query_heads, key_heads) = (c.int("q_num_heads", 0)?, c.int("kv_num_heads", 0)?);
    let (state_heads, output_heads) = match c.int("v_num_heads", 0)? {
        0 => (key_heads, query_heads),
        value_heads => (value_heads, value_heads),
    };
    let state = [c.constant(state_heads), queries.div_floor(query_heads), values.div_floor(state_heads)];
    let result = vec![batch, tokens, state[2] * output_heads];
    Some(vec![result, [&[batch], &state[..]].concat(), [&[batch, tokens], &state[..]].concat()])
}

pub fn causal_conv_with_state<'a>(c: &Context<'_, 'a>) -> Option<Vec<Dims<'a>>> {
    let ([batch, channels, length], [_, _, kernel]) = (c.dims_of(0)?, c.dims_of(1)?);
    Some(vec![vec![batch, channels, length], vec![batch, channels, (kernel - 1) * c.int("dilation", 1)?]])
}

/// Pack and Unpack change one axis. No code takes more than 8 bits, and a last group is filled up.
pub fn bit_packing<'a>(c: &Context<'_, 'a>) -> Option<Dims<'a>> {
    let mut dims = c.dims(0)?.to_vec();
    let axis = c.axis(-1, dims.len())?;
    dims[axis] = if c.node.is("Pack") { (dims[axis] + c.int("group_size", 0)?).up_to() } else { c.scalar(1) };
    Some(dims)
}

/// The result, then the mean and the inverse deviation.
pub fn layer_normalization<'a>(c: &Context<'_, 'a>) -> Option<Vec<Dims<'a>>> {
    let dims = c.dims(0)?;
    let mut statistics = dims.to_vec();
    statistics[c.axis(-1, dims.len())?..].fill(c.constant(1));
    Some(vec![dims.to_vec(), statistics.clone(), statistics])
}

pub fn resize<'a>(c: &Context<'_, 'a>) -> Option<Dims<'a>> {
    let mut dims = c.dims(0)?.to_vec();
    let axes = axes_or_all(c.attribute_list("axes")?, dims.len())?;
    let sizes =
        resized(c, &axes.iter().map(|&axis| dims[axis]).collect::<Vec<_>>()).filter(|all| all.len() == axes.len());
    for (entry, axis) in axes.into_iter().enumerate() {
        dims[axis] = sizes.as_ref().map_or(c.any_size(), |sizes| sizes[entry].at_least(0));
    }
    Some(dims)
}

/// Resize computes in float32, whose rounding is monotonic.
fn resized<'a>(c: &Context<'_, 'a>, dims: &[Int<'a>]) -> Option<Dims<'a>> {
    let is_early = c.node.opset < 11 || c.node.inputs.len() < 3;
    let scales = match c.node.attributes.floats("scales").ok()? {
        Some(scales) => scales.iter().map(|&scale| (scale.into(), scale.into())).collect(),
        None if is_early => c.floats(1)?,
        None if c.has(3) && c.product(c.dims(3)?).range.low > 0 => return resized_to(c, dims, c.ints(3)?),
        None => c.floats(2)?,
    };
    let scaled = |(&dim, (least, most)): (&Int<'a>, (f64, f64))| {
        let ((low, high), times) = (float_ends(dim), |size: f64, scale: f64| f64::from(size as f32 * scale as f32));
        match least == most && least.fract() == 0.0 && (least == 1.0 || high * most <= f64::from(1 << 24)) {
            true => dim * least as i64,
            false => truncated(c.algebra(), (times(low, least), times(high, most))),
        }
    };
    Some(dims.iter().zip(scales).map(scaled).collect())
}

fn resized_to<'a>(c: &Context<'_, 'a>, dims: &[Int<'a>], sizes: Dims<'a>) -> Option<Dims<'a>> {
    let pick = match c.text("keep_aspect_ratio_policy")? {
        "not_larger" => f32::min,
        "not_smaller" => f32::max,
        _ => return Some(sizes),
    };
    // The least and the most that `dim` becomes under the scale of one axis. An empty axis has the scale 1.
    let under = |dim: Int<'a>, from: Int<'a>, to: Int<'a>| {
        let [(low, high), (from_low, from_high), (to_low, to_high)] = [dim, from, to.at_least(0)].map(float_ends);
        let scaled = |size: f64, from: f64, to: f64| (to as f32 / from.max(1.0) as f32 * size as f32).round();
        // Below 2^22, the two roundings on an axis's own scale cancel.
        let is_own = dim == from && to_high < f64::from(1 << 22);
        let most = if is_own { to_high as f32 } else { scaled(high, from_low, to_high) };
        let least = if is_own { to_low as f32 } else { scaled(low, from_high, to_low) };
        let (least, most) = (least.max(0.0), if most.is_nan() { f32::INFINITY } else { most });
        if from_low > 0.0 { (least, most) } else { (0.0, if is_own { most } else { most.max(high as f32) }) }
    };
    let size = |&dim: &Int<'a>| {
        let each = dims.iter().zip(&sizes).map(|(&from, &to)| under(dim, from, to));
        let (least, most) = each.reduce(|one, other| (pick(one.0, other.0), pick(one.1, other.1)))?;
        Some(truncated(c.algebra(), (least.into(), most.into())))
    };
    dims.iter().map(size).collect()
}

pub fn grid_sample<'a>(c: &Context<'_, 'a>) -> Option<Dims<'a>> {
    let [_, grid @ .., _] = c.dims(1)? else { return None };
    Some([c.dims(0)?.get(..2)?, grid].concat())
}

pub fn affine_grid<'a>(c: &Context<'_, 'a>) -> Option<Dims<'a>> {
    let size = c.ints(1)?;
    let [batch, _, image @ ..] = &size[..] else { return None };
    Some([&[*batch], image, &[c.constant(image.len() as i64)]].concat())
}

pub fn col2im<'a>(c: &Context<'_, 'a>) -> Option<Dims<'a>> {
    let [batch, rows, _] = c.dims_of(0)?;
    Some([vec![batch, rows.div_floor(c.product(&c.ints(2)?))], c.ints(1)?].concat())
}

pub fn roi_pool<'a>(c: &Context<'_, 'a>) -> Option<Dims<'a>> {
    let ([_, channels, _, _], [regions, _]) = (c.dims_of(0)?, c.dims_of(1)?);
    let [height, width] = match c.node.is("RoiAlign") {
        true => [c.int("output_height", 1)?, c.int("output_width", 1)?],
        false => c.attribute_list("pooled_shape")?.try_into().ok()?,
    };
    Some(vec![regions, channels, c.constant(height), c.constant(width)])
}

pub fn non_max_suppression<'a>(c: &Context<'_, 'a>) -> Option<Dims<'a>> {
    let most = c.dims_of(1).map(|[batch, classes, boxes]| batch * classes * boxes.min(c.scalar(2).max(0)));
    Some(vec![most.map_or(c.any_size(), Int::up_to), c.constant(3)])
}

pub fn dft<'a>(c: &Context<'_, 'a>) -> Option<Dims<'a>> {
    let mut dims = c.dims(0)?.to_vec();
    let axis = if c.has(2) { c.scalar(2).fixed()? } else { c.int("axis", if c.node.opset < 20 { 1 } else { -2 })? };
    let (axis, inverse, onesided) = (axis_in(axis, dims.len())?, c.flag("inverse", false)?, c.flag("onesided", false)?);
    let whole = if inverse && onesided { (dims[axis] - 1).max(0) * 2 } else { dims[axis] };
    let length = if c.has(1) { c.scalar(1).at_least(1) } else { whole };
    dims[axis] = if onesided && !inverse { length.div_floor(2) + 1 } else { length };
    *dims.last_mut()? = c.constant(if inverse && onesided { 1 } else { 2 });
    Some(dims)
}

pub fn stft<'a>(c: &Context<'_, 'a>) -> Option<Dims<'a>> {
    let &[batch, samples, ..] = c.dims(0)? else { return None };
    let window = if c.has(2) { c.product(c.dims(2)?) } else { samples };
    let length = if c.has(3) { c.scalar(3).at_least(1).at_most(samples) } else { window };
    let bins = if c.flag("onesided", true)? { length.div_floor(2) + 1 } else { length };
    Some(vec![batch, (samples - length).at_least(0).div_floor(c.scalar(1)) + 1, bins, c.constant(2)])
}

/// The loss, then the log-probabilities.
pub fn loss<'a>(c: &Context<'_, 'a>) -> Option<Vec<Dims<'a>>> {
    Some(vec![if c.text("reduction")? == "none" { c.dims(1)?.to_vec() } else { Vec::new() }, c.dims(0)?.to_vec()])
}
