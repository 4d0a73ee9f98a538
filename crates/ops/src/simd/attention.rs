//! Attention as one step.

use kernels::attention::{Attention, AttentionInputs};
use kernels::simd::Cpu;
use tensor::{Result, row_major_order};

use super::{cpu_for, float_bytes, forward, takes, with_contiguous_rows};
use crate::engine::{Kernel, Lowering, Node, Value};
use crate::op::Op;

pub struct AttentionLayer {
    pub inputs: AttentionInputs<Value>,
    /// Whether the keys have a row for each key, instead of a column.
    pub keys_are_rows: bool,
    pub result: Value,
    pub scale: f32,
    /// Gives zeros instead of NaN for a query whose keys are all masked.
    pub zero_masked_rows: bool,
}

pub(crate) fn try_attention(lowering: &mut Lowering, node: &Node) -> Result<bool> {
    let cpu = cpu_for(lowering, node).filter(|_| node.reads().all(|input| takes(lowering.ty(input))));
    let (Some(cpu), &Op::Attention { scale, zero_masked_rows }) = (cpu, &node.op) else { return Ok(false) };
    let [queries, keys, values] = [0, 1, 2].map(|position| node.input(position).expect("only the mask is optional"));
    let (inputs, result) = (AttentionInputs { queries, keys, values, mask: node.input(3) }, node.outputs[0]);
    let layer = AttentionLayer { inputs, keys_are_rows: true, result, scale: scale as f32, zero_masked_rows };
    lower_attention(lowering, cpu, &layer).map(|()| true)
}

pub fn lower_attention(lowering: &mut Lowering, cpu: Cpu, layer: &AttentionLayer) -> Result<()> {
    let queries = with_contiguous_rows(lowering, lowering.placement(layer.inputs.queries))?;
    let (mut keys, values) = (forward(lowering, layer.inputs.keys)?, forward(lowering, layer.inputs.values)?);
    let last = keys.rank() - 1;
    if layer.keys_are_rows {
        keys.layout.dims.swap(last - 1, last);
        keys.layout.strides.swap(last - 1, last);
    }
    let with_all_keys = |mask: Value| {
        let mask = lowering.placement(mask);
        let outer = &mask.dims[..mask.rank().saturating_sub(1)];
        with_contiguous_rows(lowering, mask.with(mask.broadcast(&[outer, &keys.dims[last..]].concat())))
    };
    let mask = layer.inputs.mask.map(with_all_keys).transpose()?;
    // The result keeps the order of the queries, so that merging the heads again is only a view.
    let rank = lowering.ty(layer.result).rank();
    let order = Some(queries.order()).filter(|order| order.len() == rank && order[rank - 1] == rank - 1);
    let target = lowering.allocate_whole(layer.result, &order.unwrap_or_else(|| row_major_order(rank)));
    let layouts = AttentionInputs { queries: &*queries, keys: &*keys, values: &*values, mask: mask.as_deref() };
    let attention = Attention::new(cpu, layouts, &target, layer.scale, layer.zero_masked_rows);
    let (scratch_bytes, flops) = (float_bytes(attention.scratch_floats()), attention.multiply_adds().saturating_mul(2));
    let kernel = Kernel::new([], move |io| {
        let mask = (io.input_count() > 3).then(|| io.view(3));
        let inputs = AttentionInputs { queries: io.view(0), keys: io.view(1), values: io.view(2), mask };
        attention.run(io.workers, inputs, io.view_mut(0), io.remaining_scratch());
        Ok(())
    });
    let inputs = [&queries, &keys, &values].into_iter().chain(&mask);
    lowering.step("attention", inputs, &target, kernel.with_scratch(scratch_bytes).with_flops(flops))
}
