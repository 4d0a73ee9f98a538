//! Watching the steps of a run.

use std::ptr::NonNull;

use super::{Memory, Run, Step};
use ops::Bound;
use tensor::{Error, Region, Result, TensorType, View};

/// A step with the addresses that it has in one run. Tuned steps may keep tensors in a layout of their own.
pub struct StepView<'a> {
    pub index: usize,
    pub step: &'a Step,
    pub inputs: &'a [Bound<'a>],
    pub outputs: &'a [Bound<'a>],
}

impl StepView<'_> {
    /// The inputs that are present. After the step, one that it worked on in place holds the result.
    pub fn input_views(&self) -> Vec<View<'_>> {
        Self::views(self.inputs)
    }

    pub fn output_views(&self) -> Vec<View<'_>> {
        Self::views(self.outputs)
    }

    fn views<'a>(tensors: &[Bound<'a>]) -> Vec<View<'a>> {
        // SAFETY: a run shows a step to its observer only while no kernel runs, and each address holds its type.
        let view = |&(ty, at): &(&'a TensorType, NonNull<u8>)| View {
            ty,
            bytes: unsafe { Region::new(at.as_ptr(), ty.bytes()).bytes() },
        };
        tensors.iter().flatten().map(view).collect()
    }
}

pub trait Observer: Sync {
    fn before(&self, _step: &StepView<'_>) {}
    fn after(&self, _step: &StepView<'_>) {}
    fn failed(&self, _step: &StepView<'_>, _error: &Error) {}
}

/// An observer that may compute a run in its own way.
pub trait Inspector: Observer {
    /// `None` if the plan is to run after all.
    fn take_over(
        &self,
        types: &[TensorType],
        inputs: &[Region],
        memory: &mut dyn Memory,
        run: &Run<'_>,
    ) -> Option<Result<()>>;
}
