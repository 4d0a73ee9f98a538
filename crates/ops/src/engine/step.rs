//! One call of a kernel.

use tensor::Slot;

use super::kernel::Body;
use super::value::Value;

/// A tensor within the memory that `base` owns.
#[derive(Clone, Debug)]
pub struct StepOperand {
    pub base: Value,
    pub slot: Slot,
}

pub struct Step {
    /// The name of its SIMD kernel; empty for the operator's reference kernel.
    pub kernel: &'static str,
    /// The caller's number for the node that it comes from.
    pub origin: usize,
    /// Whether it only copies an operand into another layout or buffer.
    pub is_copy: bool,
    pub flops: usize,
    pub inputs: Vec<Option<StepOperand>>,
    pub outputs: Vec<StepOperand>,
    pub packed: Vec<StepOperand>,
    pub scratch: Option<Box<StepOperand>>,
    /// A bit for each input that an output may lie on.
    pub(super) in_place: u64,
    pub(super) body: Body,
}

impl Step {
    pub fn is_dynamic(&self) -> bool {
        matches!(self.body, Body::Dynamic(_))
    }

    pub fn reads(&self) -> impl Iterator<Item = &StepOperand> {
        self.inputs.iter().flatten().chain(&self.packed)
    }

    pub fn writes(&self) -> impl Iterator<Item = &StepOperand> {
        self.outputs.iter().chain(self.scratch.as_deref())
    }

    pub(super) fn allows_in_place(&self, input: usize) -> bool {
        self.in_place.unbounded_shr(input as u32) & 1 == 1
    }

    /// Whether an output may start where some memory does that the step reads. `is_shared` picks the inputs in it.
    pub fn may_overwrite(&self, output: usize, is_shared: impl Fn(&StepOperand) -> bool) -> bool {
        let Some(output) = self.outputs.get(output).map(|output| &output.slot) else { return false };
        let coincides =
            |input: &Slot| input.extent() == output.extent() && input.layout().has_strides_of(output.layout());
        let mut inputs = self.inputs.iter().enumerate().filter_map(|(index, input)| Some((index, input.as_ref()?)));
        inputs.all(|(index, input)| !is_shared(input) || self.allows_in_place(index) && coincides(&input.slot))
    }
}
