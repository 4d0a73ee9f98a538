//! Softmax, and layer and RMS normalisation.

use std::ops::Range;

use kernels::rows::{Normalization, RowWise};
use kernels::simd::Cpu;
use tensor::{Order, Result};

use super::{cpu_for, data_input};
use crate::engine::{Kernel, Lowering, Node, Placement, Value};
use crate::op::Op;

/// The scale and the bias hold one value for each position in `axes`.
pub struct NormLayer {
    pub source: Value,
    pub result: Value,
    pub axes: Range<usize>,
    pub centred: bool,
    pub epsilon: f32,
    pub scale: Option<Value>,
    pub bias: Option<Value>,
}

/// The source as dense rows along some axes, and a target in the same order.
fn rows(
    lowering: &mut Lowering,
    cpu: Cpu,
    [source, result]: [Value; 2],
    axes: Range<usize>,
) -> Result<(RowWise, [Placement; 2])> {
    let source = lowering.placement(source);
    let kept =
        Some(source.order()).filter(|order| source.merged_stride(axes.clone()) == Some(1) && source.is_dense_in(order));
    let outer = (0..source.rank()).filter(|axis| !axes.contains(axis));
    let order: Order = kept.unwrap_or_else(|| outer.chain(axes.clone()).collect());
    let rows = RowWise { cpu, len: source.dims[axes].iter().product() };
    Ok((rows, [lowering.arranged(&source, &order)?, lowering.allocate_whole(result, &order)]))
}

pub(crate) fn try_softmax(lowering: &mut Lowering, node: &Node) -> Result<bool> {
    let (Some(cpu), &Op::Softmax { axis }) = (cpu_for(lowering, node), &node.op) else { return Ok(false) };
    let (rows, [source, target]) = rows(lowering, cpu, [data_input(node), node.outputs[0]], axis..axis + 1)?;
    let kernel = Kernel::new([], move |io| {
        rows.softmax(io.workers, io.view(0), io.view_mut(0));
        Ok(())
    });
    lowering.step("softmax", [&source], &target, kernel.in_place([0])).map(|()| true)
}

pub(crate) fn try_layer_norm(lowering: &mut Lowering, node: &Node) -> Result<bool> {
    let (Some(cpu), &Op::LayerNorm { axis, epsilon, centred }) = (cpu_for(lowering, node), &node.op) else {
        return Ok(false);
    };
    let (source, result, scale, bias) = (data_input(node), node.outputs[0], node.input(1), node.input(2));
    let axes = axis..lowering.ty(source).rank();
    lower_norm(lowering, cpu, NormLayer { source, result, axes, centred, epsilon, scale, bias }).map(|()| true)
}

pub fn lower_norm(lowering: &mut Lowering, cpu: Cpu, norm: NormLayer) -> Result<()> {
    let NormLayer { source, result, axes, centred, epsilon, scale, bias } = norm;
    let (rows, [source, target]) = rows(lowering, cpu, [source, result], axes)?;
    let mut inputs = vec![source];
    for parameter in scale.into_iter().chain(bias) {
        inputs.push(lowering.row_major(&lowering.placement(parameter))?);
    }
    let positions = [scale.map(|_| 1), bias.map(|_| inputs.len() - 1)];
    let kernel = Kernel::new([], move |io| {
        let [scale, bias] = positions.map(|position| position.map(|position| io.view(position)));
        rows.normalize(io.workers, &Normalization { centred, epsilon, scale, bias }, io.view(0), io.view_mut(0));
        Ok(())
    });
    lowering.step(if centred { "layer norm" } else { "rms norm" }, &inputs, &target, kernel.in_place([0]))
}
