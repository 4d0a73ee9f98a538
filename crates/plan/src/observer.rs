//! Watching the steps of a run.

use ops::engine::{RunContext, Step};
use tensor::{Buffer, Error, Result, TensorType, View, Views};

use crate::memory::Memory;
use crate::typed::Label;

/// How a plan is run.
#[derive(Clone, Copy, Default)]
pub struct Run<'a> {
    /// Its control is checked before every step.
    pub context: RunContext<'a>,
    pub observer: Option<&'a dyn Observer>,
}

/// A step with the addresses that it has in one run.
pub struct StepView<'a> {
    pub index: usize,
    pub label: &'a Label,
    pub step: &'a Step,
    pub(crate) views: Views<'a>,
}

impl StepView<'_> {
    /// The inputs that are present. After the step, one that it worked on in place holds the result.
    pub fn inputs(&self) -> impl Iterator<Item = View<'_>> {
        self.views.inputs().take(self.step.inputs.len()).flatten()
    }

    pub fn outputs(&self) -> impl Iterator<Item = View<'_>> {
        self.views.outputs().take(self.step.outputs.len())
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
        inputs: &[Buffer<'_>],
        memory: &mut dyn Memory,
        run: &Run<'_>,
    ) -> Option<Result<()>>;
}
