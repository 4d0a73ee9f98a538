//! Runs a body again and again, carrying some of its outputs to the next trip and stacking the others.

use std::sync::Arc;

use smallvec::SmallVec;

use super::stacking::{Piece, Pile, Stacking};
use super::{Call, copies_at, run_within, types_at, with_weights_of};
use crate::{OwnedMemory, Plan, Program};
use graph::Dim;
use ops::{Io, Kernel};
use tensor::ensure;
use tensor::{ALIGNMENT, Block, Buffer, DType, Error, ErrorKind, Frame, Result, Tensor, TensorRef, TensorType};

/// The most trips that a loop makes.
#[derive(Clone, Copy, PartialEq)]
pub enum Trips {
    Known(usize),
    /// Which of a Loop's first two inputs are there to decide it.
    Given {
        count: bool,
        condition: bool,
    },
}

impl Trips {
    /// `None` when an input that decides it cannot be read.
    fn limit<'a>(self, read: impl Fn(usize) -> Option<TensorRef<'a>>) -> Option<usize> {
        match self {
            Self::Known(trips) => Some(trips),
            Self::Given { condition: true, .. } if read(1)?.bytes == [0] => Some(0),
            Self::Given { count: true, .. } => Some(read(0)?.data::<i64>()[0].max(0) as usize),
            Self::Given { .. } => Some(usize::MAX),
        }
    }

    pub(super) fn resolved(self, call: &Call<'_>) -> Self {
        self.limit(|position| Some(call.known(position)?.view())).map_or(self, Self::Known)
    }

    fn in_run(self, io: &Io<'_>) -> usize {
        self.limit(|position| io.optional_tensor(position)).expect("a run has all its inputs")
    }
}

/// The program takes the counter, the carried values and the captured ones. It gives the carried values, a piece for
/// each stacking and, if `conditional`, whether to go on.
pub struct Repetition {
    pub program: Program,
    pub trips: Trips,
    pub counter: TensorType,
    /// Positions among the kernel's inputs, as `captured` are.
    pub carried: Vec<usize>,
    pub captured: Vec<usize>,
    pub stackings: Vec<Stacking>,
    pub conditional: bool,
}

/// A repetition whose every trip has the same shapes, so that one plan runs in one set of buffers.
struct Steady {
    plan: Arc<Plan>,
    trips: Trips,
    carried: Vec<usize>,
    captured: Vec<usize>,
    conditional: bool,
    /// For each output: whether it is a carried value that a trip can update where it lies.
    in_place: Vec<bool>,
}

fn check_condition(ty: &TensorType) -> Result<()> {
    ensure!(ty.dtype == DType::Bool && ty.count() == 1, "the body's condition must be one bool, not {ty}");
    Ok(())
}

fn in_trip(trip: usize) -> impl Fn(Error) -> Error {
    move |error| error.within(format_args!("trip {trip} of its body"))
}

impl Repetition {
    pub(super) fn into_kernel(self, call: &Call<'_>) -> Result<Kernel> {
        let types =
            [vec![self.counter.clone()], types_at(call, &self.carried)?, types_at(call, &self.captured)?].concat();
        let plan = match self.program.plan(&types) {
            Ok(plan) => plan,
            // A body that does not suit these shapes does no harm unless it runs.
            Err(error) if error.kind == ErrorKind::Invalid && !matches!(self.trips, Trips::Known(1..)) => {
                return Ok(Kernel::dynamic(move |io| self.run_changing(io)));
            }
            Err(error) => return Err(error.within("body")),
        };
        let kernel = match plan.outputs().filter(|outputs| outputs.starts_with(&types[1..=self.carried.len()])) {
            Some(outputs) => self.steady_kernel(&plan, outputs)?,
            None => Kernel::dynamic(move |io| self.run_changing(io)),
        };
        Ok(with_weights_of(kernel, &plan))
    }

    fn steady_kernel(self, plan: &Arc<Plan>, outputs: &[TensorType]) -> Result<Kernel> {
        let Self { trips, carried, captured, stackings, conditional, .. } = self;
        outputs.last().filter(|_| conditional).map_or(Ok(()), check_condition)?;
        let (states, piece_types) = (outputs[..carried.len()].to_vec(), outputs[carried.len()..].to_vec());
        let in_place = (0..outputs.len())
            .map(|index| index < carried.len() && plan.memory.schedule.can_share(1 + index, index))
            .collect();
        let steady = Steady { plan: plan.clone(), trips, carried, captured, conditional, in_place };
        let scratch_bytes = ALIGNMENT + steady.buffer_sizes().sum::<usize>() + plan.work_bytes();
        let kernel = match trips {
            _ if stackings.is_empty() => steady.into_static(states, Vec::new(), 0),
            Trips::Known(trips) if !conditional => {
                let pieces = stackings.iter().zip(&piece_types).map(|(stacking, ty)| stacking.piece(ty));
                steady.into_static(states, pieces.collect::<Result<_>>()?, trips)
            }
            _ => Kernel::dynamic(move |io| {
                let mut blocks = states.iter().map(|ty| Block::zeroed(ty.bytes())).collect::<Result<Vec<_>>>()?;
                let mut piles: Vec<Pile> = stackings.iter().copied().map(Pile::new).collect();
                let finals = blocks.iter_mut().map(|block| &mut block[..]).collect();
                steady.run(io, finals, &mut |_, index, bytes| {
                    piles[index].push(TensorRef { ty: &piece_types[index], bytes })
                })?;
                let finals = states.iter().zip(blocks).map(|(ty, block)| Ok(Tensor::from_block(ty.clone(), block)));
                finals
                    .chain(piles.into_iter().zip(&piece_types).map(|(pile, ty)| pile.finish(|| Ok(ty.clone()))))
                    .collect()
            }),
        };
        Ok(kernel.with_scratch(scratch_bytes))
    }

    /// Plans each trip for the shapes that it meets.
    fn run_changing(&self, io: &Io<'_>) -> Result<Vec<Tensor>> {
        let mut states = copies_at(io, &self.carried)?;
        let mut piles: Vec<Pile> = self.stackings.iter().copied().map(Pile::new).collect();
        let mut memory = OwnedMemory::default();
        for trip in 0..self.trips.in_run(io) {
            io.control.check()?;
            let counter = [trip as i64];
            let views = self.inputs(io, &counter, &states);
            self.program.run_on(&views, &mut memory, &run_within(io)).map_err(in_trip(trip))?;
            states = memory.take_outputs();
            let others = states.split_off(self.carried.len());
            piles.iter_mut().zip(&others).try_for_each(|(pile, piece)| pile.push(piece.view()))?;
            if let Some(condition) = others.last().filter(|_| self.conditional) {
                check_condition(condition.ty())?;
                if condition.bytes() == [0] {
                    break;
                }
            }
        }
        let numbered = (states.len()..).zip(piles);
        let stacks = numbered.map(|(output, pile)| pile.finish(|| self.unseen_type(io, &states, output)));
        let stacks = stacks.collect::<Result<Vec<_>>>()?;
        Ok([states, stacks].concat())
    }

    fn inputs<'a>(&'a self, io: &Io<'a>, counter: &'a [i64], states: &'a [Tensor]) -> Vec<TensorRef<'a>> {
        let counter = TensorRef { ty: &self.counter, bytes: bytemuck::cast_slice(counter) };
        let captured = self.captured.iter().map(|&position| io.tensor(position));
        [counter].into_iter().chain(states.iter().map(Tensor::view)).chain(captured).collect()
    }

    /// The type of an output of a body that never ran: inferred, or else as declared, with open axes empty.
    fn unseen_type(&self, io: &Io<'_>, states: &[Tensor], output: usize) -> Result<TensorType> {
        let types: Vec<_> = self.inputs(io, &[0], states).iter().map(|view| view.ty.clone()).collect();
        if let Some(inferred) = self.program.infer(&types).ok().and_then(|mut all| all.swap_remove(output)) {
            return Ok(inferred);
        }
        let value = self.program.graph().value(self.program.graph().outputs[output]);
        let unknown = || Error::invalid(format!("the body never ran, and declares no type for '{}'", value.name));
        let declared = value.declared.as_ref().ok_or_else(unknown)?;
        let size = |dim: &Dim| dim.fixed().unwrap_or(0);
        Ok(TensorType { dtype: declared.dtype, dims: declared.dims.iter().flatten().map(size).collect() })
    }
}

type Few<T> = SmallVec<[T; 16]>;
/// Takes the trip, the number of the stacking and the piece.
type Emit<'a> = &'a mut dyn FnMut(usize, usize, &[u8]) -> Result<()>;

impl Steady {
    /// The workspace that each output of a trip needs.
    fn buffer_sizes(&self) -> impl Iterator<Item = usize> {
        let outputs = self.plan.output_types.iter().zip(&self.in_place);
        outputs.map(|(ty, &in_place)| if in_place { 0 } else { ty.bytes().next_multiple_of(ALIGNMENT) })
    }

    fn into_static(self, states: Vec<TensorType>, pieces: Vec<Piece>, trips: usize) -> Kernel {
        let stacks = pieces.iter().map(|piece| piece.stretched(piece.len().saturating_mul(trips)));
        let outputs: Vec<_> = states.into_iter().chain(stacks).collect();
        Kernel::new(outputs, move |io| {
            let carried = self.carried.len();
            let finals = (0..carried).map(|index| io.tensor_mut(index).bytes).collect();
            let mut stacks: Few<_> = (0..pieces.len()).map(|index| io.tensor_mut(carried + index).bytes).collect();
            self.run(io, finals, &mut |trip, index, bytes| {
                let piece = &pieces[index];
                piece.place(bytes, stacks[index], trip * piece.len(), trips * piece.len());
                Ok(())
            })
        })
    }

    /// Leaves the carried values in `finals`. Those not updated in place alternate between there and the workspace.
    fn run(&self, io: &mut Io<'_>, finals: Few<&mut [u8]>, emit: Emit<'_>) -> Result<()> {
        let (types, carried, first_output) = (&self.plan.output_types, finals.len(), self.plan.inputs().len());
        let mut frame = Frame::default();
        frame.push(Buffer::from(io.scratch::<u8>(ALIGNMENT)));
        for (state, &position) in finals.into_iter().zip(&self.carried) {
            state.copy_from_slice(io.tensor(position).bytes);
            frame.push(Buffer::from(state));
        }
        self.captured.iter().for_each(|&position| frame.push(Buffer::from(io.tensor(position).bytes)));
        for (index, bytes) in self.buffer_sizes().enumerate() {
            if self.in_place[index] {
                frame.push_alias(1 + index)
            } else {
                frame.push(Buffer::from(io.scratch::<u8>(bytes)))
            }
        }
        frame.push(Buffer::from(io.remaining_scratch::<u8>()));
        let mut is_swapped = false;
        for trip in 0..self.trips.in_run(io) {
            io.control.check()?;
            frame.write(0, &(trip as i64).to_ne_bytes());
            self.plan.run_steps(&mut frame, &run_within(io)).map_err(in_trip(trip))?;
            (0..carried).for_each(|index| frame.swap(1 + index, first_output + index));
            is_swapped = !is_swapped;
            let pieces = carried..types.len() - usize::from(self.conditional);
            for index in pieces.clone() {
                emit(trip, index - carried, &frame.bytes(first_output + index)[..types[index].bytes()])?;
            }
            if self.conditional && frame.bytes(first_output + pieces.end)[0] == 0 {
                break;
            }
        }
        for index in (0..carried).filter(|&index| is_swapped && !self.in_place[index]) {
            frame.copy(1 + index, first_output + index, types[index].bytes());
        }
        Ok(())
    }
}
