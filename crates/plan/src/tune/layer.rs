//! Makes a step of a product, a convolution, or a pipeline of convolutions.

use std::ops::Range;

use smallvec::SmallVec;

use super::Emitter;
use super::placed::Placed;
use kernels::chain::MAX_OPERANDS;
use kernels::conv::MOST_STAGES;
use kernels::gemm::Operands;
use ops::{Kernel, Overlap, Packing};
use sys::pool::Workers;

pub enum Weights {
    Packed(Packing),
    Computed(Placed),
}

/// What one product or convolution reads beside its source.
pub struct Parameters {
    pub weights: Weights,
    pub bias: Option<Packing>,
    pub epilogue: Vec<Placed>,
}

type Run = Box<dyn Fn(Workers, &[Operands<'_>]) + Send + Sync>;

pub struct Layer {
    pub name: &'static str,
    /// `run` gets operands for each.
    pub stages: Vec<Parameters>,
    pub scratch_floats: usize,
    pub multiply_adds: usize,
    /// Whether the target may lie on the first operand of the last epilogue.
    pub may_overwrite_addend: bool,
    pub run: Run,
}

/// Where a stage's parameters are among the step's inputs and packings.
struct Slots {
    weights_are_packed: bool,
    weights: usize,
    bias: Option<usize>,
    epilogue: Range<usize>,
}

fn pushed<T>(list: &mut Vec<T>, item: T) -> usize {
    list.push(item);
    list.len() - 1
}

impl Layer {
    pub fn emit(self, emitter: &mut Emitter, source: Placed, target: &Placed) {
        let Self { name, stages, scratch_floats, multiply_adds, may_overwrite_addend, run } = self;
        let (mut inputs, mut packings, mut slots) = (vec![source], Vec::new(), Vec::new());
        for Parameters { weights, bias, epilogue } in stages {
            let (weights_are_packed, weights) = match weights {
                Weights::Packed(packing) => (true, pushed(&mut packings, packing)),
                Weights::Computed(placed) => (false, pushed(&mut inputs, placed)),
            };
            let (bias, first) = (bias.map(|bias| pushed(&mut packings, bias)), inputs.len());
            inputs.extend(epilogue);
            slots.push(Slots { weights_are_packed, weights, bias, epilogue: first..inputs.len() });
        }
        let overlap = match slots.last().filter(|_| may_overwrite_addend) {
            Some(last) => emitter.overlap(&inputs, last.epilogue.start, target),
            None => Overlap::Never,
        };
        let (offsets, target_offset): (Vec<_>, _) = (inputs.iter().map(|input| input.offset).collect(), target.offset);
        let kernel = Kernel::new([], move |io| {
            let (target, scratch) = (io.output_span(0).skip(target_offset), io.scratch_span());
            let inputs: SmallVec<[_; MAX_OPERANDS + MOST_STAGES]> =
                offsets.iter().enumerate().map(|(index, &offset)| io.span(index).skip(offset)).collect();
            let operands = |slots: &Slots| Operands {
                source: inputs[0],
                weights: if slots.weights_are_packed { io.packed_span(slots.weights) } else { inputs[slots.weights] },
                bias: slots.bias.map(|bias| io.packed_span(bias)),
                epilogue: &inputs[slots.epilogue.clone()],
                target,
                scratch,
            };
            run(io.workers, &slots.iter().map(operands).collect::<SmallVec<[_; MOST_STAGES]>>());
            Ok(())
        });
        let kernel = packings
            .into_iter()
            .fold(kernel, Kernel::with_packing)
            .with_scratch(scratch_floats.saturating_mul(size_of::<f32>()))
            .with_flops(multiply_adds.saturating_mul(2));
        emitter.step(name, &inputs, target, kernel.with_overlap(overlap));
    }
}
