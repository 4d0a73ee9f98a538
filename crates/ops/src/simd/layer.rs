//! Makes a step of a matrix product, a convolution, or a pipeline of convolutions.

use std::ops::Range;

use kernels::conv::MOST_STAGES;
use kernels::fused::{Epilogue, FusedOp, GridStrides, MAX_OPERANDS, Source};
use kernels::layer::{Operands, Parameters, Weights};
use kernels::simd::MAX_LANES;
use smallvec::SmallVec;
use sys::pool::Workers;
use tensor::{Result, Tensor, with_innermost};

use super::{FusedOps, float_bytes};
use crate::engine::{Kernel, Lowering, Packing, Placement, Value};

/// The work that follows a layer's sums: a bias for each column, and then element-wise operations.
///
/// Each operand must vary along all of the result's rows or along none. The columns are a convolution's channels.
pub struct PostOps {
    pub bias: Option<Vec<f32>>,
    pub fused: FusedOps,
}

impl PostOps {
    pub fn none(result: Value) -> Self {
        Self { bias: None, fused: FusedOps::none(result) }
    }
}

pub(super) enum LayerWeights {
    Packed(Packing),
    Computed(Placement),
}

/// Where a stage's parameters are among the step's inputs and packings.
struct Positions {
    weights_are_packed: bool,
    weights: usize,
    bias: Option<usize>,
    epilogue: Range<usize>,
}

/// Collects the inputs and packings of a step. The source is input 0.
pub(super) struct LayerStep {
    inputs: SmallVec<[Placement; 2]>,
    packings: Vec<Packing>,
    stages: SmallVec<[Positions; 1]>,
}

/// The facts about a planned kernel that its step needs.
pub(super) struct KernelInfo {
    pub name: &'static str,
    pub scratch_floats: usize,
    pub multiply_adds: usize,
    /// Whether the target may lie on the first operand of the last epilogue.
    pub may_overwrite_addend: bool,
}

/// The kernel's form of some operations, and their operands in an order that it can read. `axis` holds the columns.
pub(super) fn epilogue(lowering: &mut Lowering, fused: &FusedOps, axis: usize) -> Result<(Epilogue, Vec<Placement>)> {
    let (mut ops, mut strides, mut operands) = (fused.ops.clone(), Vec::new(), Vec::new());
    for op in &mut ops {
        let FusedOp::Combine(_, Source::Operand(index)) = op else { continue };
        let dims = lowering.ty(fused.result).dims.clone();
        let order = with_innermost(dims.len(), axis);
        let strides_of = |operand: &Placement| GridStrides::of(&operand.broadcast(&dims).permuted(&order));
        let mut operand = lowering.placement(fused.operands[*index]);
        operand.layout = operand.at_rank(dims.len());
        if strides_of(&operand).is_none() {
            operand = lowering.arranged(&operand, &order)?;
        }
        *index = operands.len();
        strides.push(strides_of(&operand).expect("the operand varies along all rows or none"));
        operands.push(operand);
    }
    Ok((Epilogue::new(ops, strides), operands))
}

impl LayerStep {
    pub fn new(source: Placement) -> Self {
        Self { inputs: SmallVec::from_iter([source]), packings: Vec::new(), stages: SmallVec::new() }
    }

    pub fn add_stage(&mut self, weights: LayerWeights, bias: Option<&[f32]>, epilogue: Vec<Placement>) {
        let weights_are_packed = matches!(weights, LayerWeights::Packed(_));
        let position = if weights_are_packed { self.packings.len() } else { self.inputs.len() };
        match weights {
            LayerWeights::Packed(packing) => self.packings.push(packing),
            LayerWeights::Computed(placement) => self.inputs.push(placement),
        }
        let bias = bias.map(|bias| {
            self.packings.push(Packing::verbatim(&Tensor::vector([bias, &[0.0; MAX_LANES]].concat())));
            self.packings.len() - 1
        });
        let first = self.inputs.len();
        self.inputs.extend(epilogue);
        self.stages.push(Positions { weights_are_packed, weights: position, bias, epilogue: first..self.inputs.len() });
    }

    /// Adds the step. `run` gets the parameters of each stage.
    pub fn finish(
        self,
        lowering: &mut Lowering,
        target: &Placement,
        info: KernelInfo,
        run: impl Fn(Workers, Operands<'_>, &[Parameters<'_>]) + Send + Sync + 'static,
    ) -> Result<()> {
        let Self { inputs, packings, stages } = self;
        let addend = stages.last().filter(|_| info.may_overwrite_addend).map(|last| last.epilogue.start);
        let kernel = Kernel::new([], move |io| {
            let operands = Operands { source: io.view(0), target: io.view_mut(0), scratch: io.remaining_scratch() };
            let views: SmallVec<[_; MAX_OPERANDS + MOST_STAGES]> =
                (0..io.input_count()).map(|index| io.view(index)).collect();
            let packed = |index: usize| bytemuck::cast_slice(io.packed(index));
            let parameters = |stage: &Positions| Parameters {
                weights: match stage.weights_are_packed {
                    true => Weights::Packed(packed(stage.weights)),
                    false => Weights::Strided(views[stage.weights]),
                },
                bias: stage.bias.map(packed),
                epilogue: &views[stage.epilogue.clone()],
            };
            run(io.workers, operands, &stages.iter().map(parameters).collect::<SmallVec<[_; MOST_STAGES]>>());
            Ok(())
        });
        let kernel = packings.into_iter().fold(kernel, Kernel::with_packing).in_place(addend);
        let kernel = kernel.with_scratch(float_bytes(info.scratch_floats));
        lowering.step(info.name, &inputs, target, kernel.with_flops(info.multiply_adds.saturating_mul(2)))
    }
}
