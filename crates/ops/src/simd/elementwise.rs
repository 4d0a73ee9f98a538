//! Several element-wise operators as one pass.

use kernels::fused::{FusedElementwise, FusedOp, MAX_OPERANDS};
use kernels::simd::Cpu;
use smallvec::SmallVec;
use tensor::{Layout, Result};

use super::forward;
use crate::elementwise::map::result_order;
use crate::engine::{Kernel, Lowering, Value};

/// Element-wise operations that lead to `result`. Their `Source::Operand`s index `operands`.
#[derive(Clone)]
pub struct FusedOps {
    pub ops: Vec<FusedOp>,
    pub operands: Vec<Value>,
    pub result: Value,
}

impl FusedOps {
    pub fn none(result: Value) -> Self {
        Self { ops: Vec::new(), operands: Vec::new(), result }
    }
}

/// The source has the result's dims, and the operands broadcast to them.
pub fn lower_fused(lowering: &mut Lowering, cpu: Cpu, source: Value, fused: FusedOps) -> Result<()> {
    let FusedOps { ops, operands, result } = fused;
    let dims = lowering.ty(result).dims.clone();
    let mut inputs = Vec::new();
    for value in [source].into_iter().chain(operands) {
        let input = forward(lowering, value)?;
        inputs.push(input.with(input.at_rank(dims.len())));
    }
    let order = result_order(&inputs, &dims);
    let innermost = order.iter().copied().rfind(|&axis| dims[axis] > 1);
    if let Some(axis) = innermost {
        for input in inputs.iter_mut().filter(|input| input.strides[axis] != 0) {
            *input = lowering.contiguous_along(input.clone(), axis, &order)?;
        }
    }
    let target = match innermost.filter(|axis| order.last() == Some(axis)) {
        Some(axis) => {
            let suits = |layout: &Layout| layout.is_contiguous_along(axis) && !layout.has_negative_stride();
            lowering.allocate_if(result, &order, suits)
        }
        None => lowering.allocate_whole(result, &order),
    };
    let flops = target.count() * ops.len();
    let pass = FusedElementwise::new(cpu, ops, inputs.iter().map(|input| &input.layout), &target, &order);
    let kernel = Kernel::new([], move |io| {
        let inputs: SmallVec<[_; MAX_OPERANDS + 1]> = (0..io.input_count()).map(|index| io.view(index)).collect();
        pass.run(io.workers, &inputs, io.view_mut(0));
        Ok(())
    });
    lowering.step("chain", &inputs, &target, kernel.in_place(0..inputs.len()).with_flops(flops))
}
