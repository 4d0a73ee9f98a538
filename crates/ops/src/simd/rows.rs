//! Softmax, and layer and RMS normalisation.

use std::ops::Range;

use kernels::rows::{Normalization, RowWise};
use kernels::simd::Cpu;
use smallvec::SmallVec;
use tensor::{Order, Result};

use super::{data_input, float_bytes, narrow_cpu_for};
use crate::elementwise::computes_in_float32;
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

/// The instruction set, if SIMD kernels are on and take the node's rows.
fn cpu_for(lowering: &Lowering, node: &Node) -> Option<Cpu> {
    narrow_cpu_for(lowering, node).filter(|_| computes_in_float32(lowering.ty(data_input(node)).dtype))
}

/// The source as dense rows along some axes, a target in the same order, and that order.
fn rows(lowering: &mut Lowering, [source, result]: [Value; 2], axes: Range<usize>) -> Result<([Placement; 2], Order)> {
    let source = lowering.placement(source);
    let kept =
        Some(source.order()).filter(|order| source.merged_stride(axes.clone()) == Some(1) && source.is_dense_in(order));
    let outer = (0..source.rank()).filter(|axis| !axes.contains(axis));
    let order: Order = kept.unwrap_or_else(|| outer.chain(axes.clone()).collect());
    Ok(([lowering.arranged(&source, &order)?, lowering.allocate_whole(result, &order)], order))
}

pub(crate) fn try_softmax(lowering: &mut Lowering, node: &Node) -> Result<bool> {
    let (Some(cpu), &Op::Softmax { axis }) = (cpu_for(lowering, node), &node.op) else { return Ok(false) };
    let ([source, target], _) = rows(lowering, [data_input(node), node.outputs[0]], axis..axis + 1)?;
    let rows = RowWise::new(cpu, source.dims[axis], source.count(), source.dtype.is_half());
    let kernel = Kernel::new([], move |io| {
        rows.softmax(io.workers, io.view(0), io.view_mut(0), io.remaining_scratch());
        Ok(())
    });
    lowering
        .step("softmax", [&source], &target, kernel.in_place([0]).with_scratch(float_bytes(rows.scratch_floats())))
        .map(|()| true)
}

pub(crate) fn try_layer_norm(lowering: &mut Lowering, node: &Node) -> Result<bool> {
    let (Some(cpu), &Op::LayerNorm { axis, epsilon, centred }) = (cpu_for(lowering, node), &node.op) else {
        return Ok(false);
    };
    let (source, result, scale, bias) = (data_input(node), node.outputs[0], node.input(1), node.input(2));
    let axes = axis..lowering.ty(source).rank();
    let norm = NormLayer { source, result, axes, centred, epsilon, scale, bias };
    add_norm(lowering, cpu, norm, node.outputs.get(1).copied()).map(|()| true)
}

pub fn lower_norm(lowering: &mut Lowering, cpu: Cpu, norm: NormLayer) -> Result<()> {
    add_norm(lowering, cpu, norm, None)
}

/// `inverses` is a second result, with the inverse deviation of each row.
fn add_norm(lowering: &mut Lowering, cpu: Cpu, norm: NormLayer, inverses: Option<Value>) -> Result<()> {
    let NormLayer { source, result, axes, centred, epsilon, scale, bias } = norm;
    let ([source, target], order) = rows(lowering, [source, result], axes.clone())?;
    let (len, inverses) = (source.dims[axes].iter().product(), inverses.map(|it| lowering.allocate_whole(it, &order)));
    let mut inputs = SmallVec::<[_; 3]>::from_iter([source]);
    for parameter in scale.into_iter().chain(bias) {
        inputs.push(lowering.row_major(&lowering.placement(parameter))?);
    }
    let rows = RowWise::new(cpu, len, target.count(), inputs.iter().any(|input| input.dtype.is_half()));
    let has_inverses = inverses.is_some();
    let positions = [scale.map(|_| 1), bias.map(|_| inputs.len() - 1)];
    let kernel = Kernel::new([], move |io| {
        let [scale, bias] = positions.map(|position| position.map(|position| io.view(position)));
        let (how, outputs) =
            (Normalization { centred, epsilon, scale, bias }, (io.view_mut(0), has_inverses.then(|| io.view_mut(1))));
        rows.normalize(io.workers, &how, io.view(0), outputs, io.remaining_scratch());
        Ok(())
    });
    let kernel = kernel.in_place([0]).with_scratch(float_bytes(rows.scratch_floats()));
    let name = if centred { "layer norm" } else { "rms norm" };
    lowering.step_with_outputs(name, &inputs, [&target].into_iter().chain(&inverses), kernel)
}
