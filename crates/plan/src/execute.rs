//! Runs one plan's steps on the caller's memory.

use std::ptr::NonNull;
use std::sync::Arc;

use smallvec::SmallVec;

use super::compiled::{Base, Plan, Slot, Step};
use super::weights::Packed;
use super::{Memory, Observer, StepView};
use graph::ValueId;
use ops::{Body, Bound, Io, Signals};
use sys::pool::Workers;
use tensor::ensure;
use tensor::{ALIGNMENT, Block, Region, Result, Tensor, TensorType};

#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub workers: Workers,
    /// Checked before every step.
    pub signals: &'a dyn Signals,
    pub observer: Option<&'a dyn Observer>,
}

impl Default for Run<'_> {
    fn default() -> Self {
        Self { workers: Workers::all(), signals: &(), observer: None }
    }
}

/// Held on the stack up to counts that few models pass, so that a run allocates nothing.
type Regions = SmallVec<[Region; 160]>;
type Bounds<'a> = SmallVec<[Bound<'a>; 32]>;

struct Frame<'a> {
    inputs: &'a [Region],
    outputs: &'a [Region],
    weights: &'a [Arc<Packed>],
    work: Region,
}

impl Plan {
    /// Runs a plan whose [`Plan::outputs`] are known. A buffer may be given as both an input and an output.
    pub fn run(&self, inputs: &[Region], memory: &mut dyn Memory, run: &Run<'_>) -> Result<()> {
        ensure!(self.remainder.is_none(), "a shape in this model depends on data");
        self.execute(inputs, memory, run).map(drop)
    }

    /// Gives the results of the dynamic steps.
    pub(super) fn execute(
        &self,
        given: &[Region],
        memory: &mut dyn Memory,
        run: &Run<'_>,
    ) -> Result<Vec<(ValueId, Tensor)>> {
        let layout = &self.layout;
        ensure!(
            given.len() == layout.input_types.len(),
            "{} inputs are given for {}",
            given.len(),
            layout.input_types.len()
        );
        let weights = self.packed()?;
        let (mut inputs, mut outputs) = (Regions::new(), Regions::new());
        for (index, (region, ty)) in given.iter().zip(&layout.input_types).enumerate() {
            inputs.push(region.fitted(ty, "input", index)?);
        }
        for (index, ty) in layout.output_types.iter().enumerate() {
            outputs.push(memory.output(index, ty)?.fitted(ty, "output", index)?);
        }
        let work = memory.work(self.work_bytes())?.aligned();
        ensure!(
            work.len() >= layout.arena_bytes,
            "the work block is smaller than the {} bytes needed",
            self.work_bytes()
        );
        let mut copies = Vec::new();
        self.protect_inputs(&mut inputs, &outputs, memory.spare_blocks().unwrap_or(&mut copies))?;

        let frame = Frame { inputs: &inputs, outputs: &outputs, weights, work };
        let mut results = Vec::new();
        for (index, step) in layout.steps.iter().enumerate() {
            run.signals.check()?;
            frame.run_step(index, step, run, &mut results).map_err(|error| error.within(&step.label))?;
        }
        Ok(results)
    }

    /// Whether one buffer can be this input and this output without being moved aside.
    pub(super) fn can_share(&self, input: usize, output: usize) -> bool {
        let write = &self.layout.first_writes[output];
        self.layout.last_reads[input]
            .is_none_or(|read| read < write.step || read == write.step && write.shares == Some(input))
    }

    /// Moves aside each input that an output would overwrite before its last use.
    fn protect_inputs(&self, inputs: &mut [Region], outputs: &[Region], copies: &mut Vec<Block>) -> Result<()> {
        for (index, (input, last_read)) in inputs.iter_mut().zip(&self.layout.last_reads).enumerate() {
            let Some(last_read) = *last_read else { continue };
            let clobbered = outputs.iter().zip(&self.layout.first_writes).any(|(output, write)| {
                let in_place =
                    || write.step == last_read && write.shares == Some(index) && output.address() == input.address();
                output.overlaps(*input) && write.step <= last_read && !in_place()
            });
            if clobbered {
                copies.resize_with(copies.len().max(index + 1), Block::default);
                if copies[index].len() < input.len() {
                    copies[index] = Block::zeroed(input.len())?;
                }
                let copy = &mut copies[index][..input.len()];
                // SAFETY: no step has run yet, and the caller keeps the copy for the whole run.
                unsafe {
                    copy.copy_from_slice(input.bytes());
                    *input = Region::of(copy);
                }
            }
        }
        Ok(())
    }
}

impl Frame<'_> {
    fn bind<'a>(&self, slot: &'a Slot) -> (&'a TensorType, NonNull<u8>) {
        let base = match slot.base {
            Base::Input(index) => self.inputs[index],
            Base::Output(index) => self.outputs[index],
            Base::Weight(index) => self.weights[index].region,
            Base::Work => self.work,
        };
        // SAFETY: the layout placed the slot inside its base, whose size `execute` checked.
        (&slot.ty, unsafe { base.start().add(slot.offset) })
    }

    fn run_step(&self, index: usize, step: &Step, run: &Run<'_>, results: &mut Vec<(ValueId, Tensor)>) -> Result<()> {
        let inputs: Bounds<'_> = step.inputs.iter().map(|slot| Some(self.bind(slot.as_ref()?))).collect();
        let outputs: Bounds<'_> = step.outputs.iter().map(|slot| Some(self.bind(slot))).collect();
        let Some(observer) = run.observer else { return self.call_kernel(step, &inputs, &outputs, run, results) };
        let view = StepView { index, step, inputs: &inputs, outputs: &outputs };
        observer.before(&view);
        let outcome = self.call_kernel(step, &inputs, &outputs, run, results);
        outcome.inspect(|()| observer.after(&view)).inspect_err(|error| observer.failed(&view, error))
    }

    fn call_kernel<'a>(
        &self,
        step: &'a Step,
        inputs: &[Bound<'a>],
        outputs: &[Bound<'a>],
        run: &Run<'_>,
        results: &mut Vec<(ValueId, Tensor)>,
    ) -> Result<()> {
        if let Some(source) = &step.updates {
            let ((ty, from), (_, to)) = (self.bind(source), self.bind(&step.outputs[0]));
            if from != to {
                // SAFETY: both slots hold `ty`, and they are either one block or apart.
                let (from, to) = unsafe {
                    (
                        std::slice::from_raw_parts(from.as_ptr(), ty.bytes()),
                        std::slice::from_raw_parts_mut(to.as_ptr(), ty.bytes()),
                    )
                };
                run.workers.for_cost(to.len() / 8).rows(to, ALIGNMENT, 1, &|line, part| {
                    part.copy_from_slice(&from[line * ALIGNMENT..][..part.len()]);
                });
            }
        }
        // SAFETY: weights are never written after packing.
        let packed: SmallVec<[&[u8]; 8]> =
            step.packed.iter().map(|&index| unsafe { self.weights[index].region.bytes() }).collect();
        let scratch = self.work.part(step.scratch.clone());
        // SAFETY: the layout keeps a step's outputs and workspace apart from everything else that is alive, and
        // `protect_inputs` does the same for the caller's buffers.
        let mut io = unsafe {
            let scratch = std::slice::from_raw_parts_mut(scratch.address(), scratch.len());
            Io::new(inputs, outputs, &packed, scratch, run.workers, run.signals)
        };
        match &step.body {
            Body::Run(kernel) if step.outputs.iter().any(|slot| slot.ty.count() > 0) => kernel(&mut io),
            Body::Dynamic(kernel) => {
                let tensors = kernel(&mut io)?;
                let listed = step.results.len();
                ensure!(
                    tensors.len() >= listed,
                    "the node lists {listed} outputs, but the operator has {}",
                    tensors.len()
                );
                results
                    .extend(step.results.iter().zip(tensors).filter_map(|(value, tensor)| Some(((*value)?, tensor))));
                Ok(())
            }
            _ => Ok(()),
        }
    }
}
