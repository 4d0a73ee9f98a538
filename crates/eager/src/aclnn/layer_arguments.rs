//! The checks that convolutions, pools, norms and losses share.

use ops::{Value, WindowOptions};
use tensor::{DType, Result, ensure};

use crate::call::{Call, Input, Output};
use crate::promotion::FLOATS;

pub(super) const INDEX_TYPES: &[DType] = &[DType::I64, DType::I32];

/// A tensor that must hold floats.
pub(super) fn floats(b: &Call, x: Input) -> Result<Value> {
    b.expect_type(x, FLOATS).map(|_| x.value)
}

pub(super) fn expect_rank(b: &Call, x: Input, ranks: &[usize]) -> Result<()> {
    let dims = b.dims(x.value);
    ensure!(ranks.contains(&dims.len()), "{} has shape {dims:?}, but its rank must be one of {ranks:?}", x.name);
    Ok(())
}

/// A list with a value for each of `rank` axes. One value serves all axes.
pub(super) fn per_axis(name: &str, values: &[i64], rank: usize) -> Result<Vec<i64>> {
    ensure!(values.len() == 1 || values.len() == rank, "{name} is {values:?}, but it must have 1 or {rank} values");
    Ok(values.iter().copied().cycle().take(rank).collect())
}

/// The lists that describe a sliding window, with a value for each axis.
pub(super) struct WindowLists {
    kernel: Vec<i64>,
    strides: Vec<i64>,
    pads: Vec<i64>,
    dilations: Vec<i64>,
}

impl WindowLists {
    /// Empty strides are the kernel's size. The padding may also be a pair, before and after, for each axis.
    pub fn new(rank: usize, [kernel, strides, padding, dilations]: [&[i64]; 4]) -> Result<Self> {
        let pads = match padding.len() == 2 * rank {
            true => padding.iter().step_by(2).chain(padding.iter().skip(1).step_by(2)).copied().collect(),
            false => per_axis("padding", padding, rank)?.repeat(2),
        };
        Ok(Self {
            kernel: per_axis("kernelSize", kernel, rank)?,
            strides: per_axis("stride", if strides.is_empty() { kernel } else { strides }, rank)?,
            pads,
            dilations: per_axis("dilation", if dilations.is_empty() { &[1] } else { dilations }, rank)?,
        })
    }

    pub fn options(&self, ceil_mode: bool) -> WindowOptions<'_> {
        let Self { kernel, strides, pads, dilations } = self;
        WindowOptions { kernel_shape: kernel, strides, pads, dilations, ceil_mode, ..WindowOptions::default() }
    }
}

/// Stores the gradients that `outputMask` asks for.
pub(super) fn assign_masked<const N: usize>(
    b: &mut Call,
    mask: &[bool],
    outputs: [Option<Output>; N],
    results: [Value; N],
) -> Result<()> {
    ensure!(mask.len() == N, "outputMask has {} values, but it must have {N}", mask.len());
    for index in (0..N).filter(|&index| mask[index]) {
        ensure!(outputs[index].is_some(), "outputMask[{index}] is true, but that output is NULL");
        outputs[index].map_or(Ok(()), |output| output.assign(b, results[index]))?;
    }
    Ok(())
}
