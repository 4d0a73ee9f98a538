//! The output and work memory of one run.

use smallvec::SmallVec;

use super::described::Side;
use super::memory::{GrowingBlock, as_allocation_failure, resolve};
use super::model::Model;
use super::output_block::OutputBlock;
use super::request::{MAX_INLINE_BUFFERS, PlacedOutput, Request};
use error::{Error, Result};
use plan::Memory;
use runtime::allocator::Loan;
use runtime::memory::{Range, Span};
use runtime::observer;
use runtime::stream::Execution;
use tensor::{Block, Buffer, Frame, TensorType};

pub type Spans = SmallVec<[Span; 2 * MAX_INLINE_BUFFERS]>;

/// Hands the engine its output and work memory.
pub struct RunMemory<'a> {
    pub model: &'a Model,
    pub request: &'a Request<'a>,
    pub execution: Option<&'a Execution<'a>>,
    pub lent: Option<Range>,
    pub own: &'a mut GrowingBlock,
    pub spare_blocks: &'a mut Vec<Block>,
    /// Keep all program memory mapped until the run ends. The inputs and variables come first.
    pub spans: &'a mut Spans,
    pub loan: Option<Loan>,
    /// The types of a range model's outputs.
    pub types: Vec<TensorType>,
    pub placed: Vec<PlacedOutput>,
    /// Positions in `spans`: a tied output, and the caller's separate buffer that gets a copy of it.
    pub tied_copies: SmallVec<[(usize, usize); 8]>,
    /// The engine's errors carry no code, so the real one waits here.
    pub refusal: Option<Error>,
}

impl RunMemory<'_> {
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
                self.model.check_outputs_disjoint(self.request, &self.types)?;
            }
        }
        let Some(input) = self.model.tied_input(index) else { return self.callers_output(index, ty) };
        let given = self.request.outputs[index].address;
        let tied_buffer = self.request.inputs.get(input).copied();
        if let Some(tied_buffer) = tied_buffer {
            // A range model's output may outgrow the input, as far as the input's buffer has room.
            self.model.check_size(Side::Input, input, tied_buffer, ty)?;
            let span = resolve(Range::new(tied_buffer.address, ty.bytes().max(self.spans[input].len())))?;
            self.spans[input] = span;
        }
        match tied_buffer {
            Some(range) if given == 0 => self.placed.push(PlacedOutput { output: index, range, block: None }),
            Some(range) if given == range.address => {}
            None if given == 0 && !self.request.allocates => {}
            _ if ty.bytes() == 0 => {}
            _ => {
                self.callers_output(index, ty)?;
                self.tied_copies.push((input, self.spans.len() - 1));
            }
        }
        Ok(self.spans[input].buffer())
    }

    fn callers_output(&mut self, index: usize, ty: &TensorType) -> Result<Buffer<'static>> {
        let (model, mut buffer) = (self.model, self.request.outputs[index]);
        let size = model.signature().outputs[index].bytes.max(ty.bytes());
        if buffer.address == 0 && self.request.allocates && size > 0 {
            // The described size is only a bound, and may be far more than the device has.
            let allocator = model.output_allocator(self.execution);
            let allocate = |size| OutputBlock::allocate(model.device, allocator.as_ref(), size);
            let (block, range) = allocate(size)
                .or_else(|error| if (1..size).contains(&ty.bytes()) { allocate(ty.bytes()) } else { Err(error) })?;
            buffer = range;
            self.placed.push(PlacedOutput { output: index, range, block: Some(block) });
        }
        model.check_output_size(self.request, index, buffer, ty)?;
        if buffer.len < ty.bytes() {
            observer::notify(|observer| observer.outgrew(&model.label(Side::Output, index), buffer.len, ty.bytes()));
        }
        let span = resolve(Range::new(buffer.address, ty.bytes()));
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
        let span = block
            .map(|block| resolve(Range::new(block.address, bytes)).map_err(|error| error.within("the work block")));
        Ok(span.transpose()?.map(|span| span.buffer()))
    }
}

impl Memory for RunMemory<'_> {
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
