//! One run of a model, on the calling thread.

use std::any::Any;
use std::borrow::Cow;

use once_cell::sync::OnceCell;
use smallvec::SmallVec;

use super::described::Side;
use super::failure::FailureRecorder;
use super::memory::{GrowingBlock, Work, as_allocation_failure, reach};
use super::priority::{SCHEDULER, Turn};
use super::{Model, Request};
use compiler::plugins::OperatorStates;
use error::{Error, Result};
use ops::engine::{RunContext, RunControl};
use plan::{Memory, Observer, Run};
use runtime::allocator::Loan;
use runtime::memory::{self, Allocation, Range, Span};
use runtime::observer;
use runtime::observer::Subject;
use runtime::stream::Execution;
use sys::pool::Workers;
use tensor::{Block, Buffer, ErrorKind, Frame, TensorType};

pub struct Results<'a> {
    pub types: Cow<'a, [TensorType]>,
    /// The outputs that the caller gave no address for.
    pub placed: Vec<Placed>,
}

pub struct Placed {
    pub output: usize,
    pub range: Range,
    /// `None` when the output lies in the input that it is tied to.
    pub allocation: Option<Allocation>,
}

impl Results<'_> {
    pub fn into_owned(self) -> Results<'static> {
        Results { types: self.types.into_owned().into(), placed: self.placed }
    }
}

impl Model {
    /// Runs outside any stream. If an operator fails, or any run of a queue-driven model, the exception callbacks hear.
    pub fn run(&self, request: &Request<'_>) -> Result<Results<'_>> {
        observer::notify(|observer| {
            let mut effects = Vec::new();
            self.effects(request, &mut |effect| effects.push(effect));
            let name = &self.described.name;
            observer.performing(&observer::Work { name, computes: true, model: Some(self.id), effects });
        });
        let recorder = FailureRecorder::new(self, None);
        let outcome = self.run_observed(request, None, &recorder);
        memory::announce_write();
        outcome.inspect_err(|error| {
            let operator = recorder.into_failure();
            if operator.is_some() || self.queues.get().is_some() {
                self.report_failure(operator, error);
            }
        })
    }

    /// Runs as a stream's task, which reports a failure itself.
    pub(super) fn run_as_task(&self, request: &Request<'_>, execution: &Execution<'_>) -> Result<Results<'_>> {
        let recorder = FailureRecorder::new(self, Some(execution.stream.id));
        let outcome = self.run_observed(request, Some(execution), &recorder);
        outcome.inspect_err(|_| self.failures.record(execution.id(), recorder.into_failure()))
    }

    fn run_observed(
        &self,
        request: &Request<'_>,
        execution: Option<&Execution<'_>>,
        recorder: &FailureRecorder<'_>,
    ) -> Result<Results<'_>> {
        let mut work = self.work.lock();
        let updates = self.engine.ties.iter().any(|tie| tie.input >= request.inputs.len());
        let _writing = updates.then(|| self.scope.access.write());
        let _reading = (!updates && !self.variables.is_empty()).then(|| self.scope.access.read());
        let priority = self.priority().max(execution.map_or(0, |execution| execution.stream.priority() as u8));
        let preemption = Preemption {
            turn: SCHEDULER.enter(priority),
            execution,
            states: &self.scope.operator_states,
            ended: OnceCell::new(),
        };
        let subject = Subject {
            name: &self.described.name,
            id: self.id,
            device: self.device,
            task: execution.map(Execution::id),
        };
        let inspector = self.inspection.begin(subject, self.engine.source(), recorder)?;
        let observer = inspector.as_deref().map_or(recorder as &dyn Observer, |inspector| inspector);
        let run =
            Run { context: RunContext { workers: Workers::all(), control: &preemption }, observer: Some(observer) };

        let types = self.input_types(request);
        let mut spans = Spans::new();
        let mut inputs = SmallVec::<[Buffer<'_>; MOST_BUFFERS]>::new();
        let Work { lent, spare_blocks, converted, own, .. } = &mut *work;
        converted.resize_with(self.signature().aipp.len(), Default::default);
        let mut converted = converted.iter_mut();
        for (index, (buffer, ty)) in request.inputs.iter().chain(&self.variables).zip(types).enumerate() {
            if let Some(image) = self.signature().image_input(index) {
                let tensors =
                    converted.next().expect("each image input has a block").reserve(self.device, ty.bytes())?;
                self.convert_images(image, *buffer, ty, &request.aipp_data, tensors, run.context.workers)?;
                inputs.push(Buffer::from(&*tensors));
                // No output is tied to an image, so its span only keeps the others at their positions.
                spans.push(reach(Range::new(buffer.address, 0))?);
                continue;
            }
            let span =
                reach(Range::new(buffer.address, ty.bytes())).map_err(|error| match request.inputs.get(index) {
                    Some(_) => error.within(self.label(Side::Input, index)),
                    None => error.within("the block of variables"),
                })?;
            inputs.push(span.buffer());
            spans.push(span);
        }
        let mut supply = Supply {
            model: self,
            request,
            execution,
            lent: *lent,
            own,
            spare_blocks,
            spans: &mut spans,
            loan: None,
            types: Vec::new(),
            placed: Vec::new(),
            echoes: SmallVec::new(),
            refusal: None,
        };
        let inspected = inspector.as_ref().and_then(|inspector| inspector.take_over(types, &inputs, &mut supply, &run));
        let outcome = inspected.unwrap_or_else(|| match &self.engine.program {
            Some(program) => program.run(types, &inputs, &mut supply, &run),
            None => self.engine.plans[request.gear].run(&inputs, &mut supply, &run),
        });
        self.engine.release_sources();
        outcome
            .map_err(|error| supply.refusal.take().or(preemption.ended.into_inner()).unwrap_or_else(|| error.into()))?;
        for &(from, to) in &supply.echoes {
            supply.spans[to].copy_from(&supply.spans[from]);
        }
        let types = self.static_output_types(request).map_or(Cow::Owned(supply.types), Cow::Borrowed);
        Ok(Results { types, placed: supply.placed })
    }
}

/// Up to this many inputs, and as many outputs, are listed on the stack, so that a run allocates nothing.
pub const MOST_BUFFERS: usize = 160;
type Spans = SmallVec<[Span; 2 * MOST_BUFFERS]>;

/// Between two steps, ends an aborted run and lets more urgent ones go first.
struct Preemption<'a> {
    turn: Turn<'static>,
    execution: Option<&'a Execution<'a>>,
    states: &'a OperatorStates,
    /// Why the stream ended the run.
    ended: OnceCell<Error>,
}

impl RunControl for Preemption<'_> {
    fn check(&self) -> tensor::Result<()> {
        let stop = |error| tensor::Error::new(ErrorKind::Stopped, &self.ended.get_or_init(|| error).message);
        self.execution.map_or(Ok(()), Execution::next_operator).map_err(stop)?;
        if self.turn.give_way() {
            self.execution.inspect(|execution| execution.restart_timeout());
        }
        Ok(())
    }

    fn state(&self) -> Option<&dyn Any> {
        Some(self.states)
    }
}

/// Hands the engine its output and work memory.
struct Supply<'a> {
    model: &'a Model,
    request: &'a Request<'a>,
    execution: Option<&'a Execution<'a>>,
    lent: Option<Range>,
    own: &'a mut GrowingBlock,
    spare_blocks: &'a mut Vec<Block>,
    /// Keep all program memory mapped until the run ends. The inputs and variables come first.
    spans: &'a mut Spans,
    loan: Option<Loan>,
    /// Of a range model's outputs.
    types: Vec<TensorType>,
    placed: Vec<Placed>,
    /// Positions in `spans`: a tied output, and the caller's separate buffer that gets a copy of it.
    echoes: SmallVec<[(usize, usize); 8]>,
    /// The engine's errors carry no code, so the real one waits here.
    refusal: Option<Error>,
}

impl Supply<'_> {
    fn hold(&mut self, span: Span) -> Buffer<'static> {
        let held = span.buffer();
        self.spans.push(span);
        held
    }

    fn place_output(&mut self, index: usize, ty: &TensorType) -> Result<Buffer<'static>> {
        if self.model.engine.program.is_some() {
            self.types.push(ty.clone());
            // Every output is placed before the first step writes one.
            if self.types.len() == self.request.outputs.len() {
                self.model.check_outputs_apart(self.request, &self.types)?;
            }
        }
        let Some(input) = self.model.tied_input(index) else { return self.callers_output(index, ty) };
        let given = self.request.outputs[index].address;
        let home = self.request.inputs.get(input).copied();
        if let Some(home) = home {
            // A range model's output may outgrow the input, as far as the input's buffer has room.
            self.model.check_room(Side::Input, input, home, ty)?;
            let span = reach(Range::new(home.address, ty.bytes().max(self.spans[input].len())))?;
            self.spans[input] = span;
        }
        match home {
            Some(range) if given == 0 => self.placed.push(Placed { output: index, range, allocation: None }),
            Some(range) if given == range.address => {}
            None if given == 0 && !self.request.allocates => {}
            _ if ty.bytes() == 0 => {}
            _ => {
                self.callers_output(index, ty)?;
                self.echoes.push((input, self.spans.len() - 1));
            }
        }
        Ok(self.spans[input].buffer())
    }

    fn callers_output(&mut self, index: usize, ty: &TensorType) -> Result<Buffer<'static>> {
        let (model, mut buffer) = (self.model, self.request.outputs[index]);
        let size = model.signature().outputs[index].bytes.max(ty.bytes());
        if buffer.address == 0 && self.request.allocates && size > 0 {
            // The described size is only a bound, and may be far more than the device has.
            let allocate = |size| Allocation::for_program(model.device, size).map(|allocation| (allocation, size));
            let (allocation, size) = allocate(size)
                .or_else(|error| if (1..size).contains(&ty.bytes()) { allocate(ty.bytes()) } else { Err(error) })
                .map_err(as_allocation_failure)?;
            buffer = Range::new(allocation.address(), size);
            self.placed.push(Placed { output: index, range: buffer, allocation: Some(allocation) });
        }
        model.check_output_room(self.request, index, buffer, ty)?;
        if buffer.len < ty.bytes() {
            observer::notify(|observer| observer.outgrew(&model.label(Side::Output, index), buffer.len, ty.bytes()));
        }
        let span = reach(Range::new(buffer.address, ty.bytes()));
        Ok(self.hold(span.map_err(|error| error.within(model.label(Side::Output, index)))?))
    }

    /// The program's block or the allocator's. `None` if the model's own is to be used.
    fn borrow_work(&mut self, bytes: usize) -> Result<Option<Buffer<'static>>> {
        let on_stream = self.execution.filter(|_| self.model.engine.program.is_some() && bytes > 0);
        let block = match on_stream.and_then(|execution| execution.stream.allocator()) {
            Some(allocator) => {
                self.loan = None;
                Some(self.loan.insert(allocator.borrow(bytes).map_err(as_allocation_failure)?).range)
            }
            None => self.lent.filter(|block| block.len >= bytes),
        };
        let span =
            block.map(|block| reach(Range::new(block.address, bytes)).map_err(|error| error.within("the work block")));
        Ok(span.transpose()?.map(|span| span.buffer()))
    }
}

impl Memory for Supply<'_> {
    fn supply<'m>(
        &'m mut self,
        outputs: &[TensorType],
        work_bytes: usize,
        frame: &mut Frame<'m>,
    ) -> tensor::Result<&'m mut Vec<Block>> {
        let placed = outputs
            .iter()
            .enumerate()
            .try_for_each(|(index, ty)| self.place_output(index, ty).map(|buffer| frame.push(buffer)));
        let work = placed.and_then(|()| self.borrow_work(work_bytes)).and_then(|borrowed| match borrowed {
            Some(buffer) => Ok(buffer),
            None => self.own.reserve(self.model.device, work_bytes).map(Buffer::from),
        });
        frame.push(work.map_err(|error| tensor::Error::invalid(&self.refusal.insert(error).message))?);
        Ok(self.spare_blocks)
    }
}
