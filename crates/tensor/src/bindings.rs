//! Gives one step checked access to its tensors.

use std::marker::PhantomData;
use std::ops::Index;

use smallvec::SmallVec;

use crate::borrowed::{TensorMut, TensorRef};
use crate::buffer::Buffer;
use crate::ensure;
use crate::error::{Error, Result};
use crate::shape::TensorType;
use crate::view::{Slot, View, ViewMut};

/// Up to this many buffers and operands are listed on the stack, so that a run allocates nothing.
const INLINE_BUFFERS: usize = 324;
const INLINE_OPERANDS: usize = 36;

/// The buffers of one run, by number. They may overlap.
#[derive(Default)]
pub struct Frame<'a> {
    buffers: SmallVec<[Buffer<'a>; INLINE_BUFFERS]>,
}

impl<'a> Frame<'a> {
    pub fn len(&self) -> usize {
        self.buffers.len()
    }

    pub fn is_empty(&self) -> bool {
        self.buffers.is_empty()
    }

    pub fn push(&mut self, buffer: Buffer<'a>) {
        self.buffers.push(buffer);
    }

    /// Adds a buffer a second time, as for an output that is updated in place.
    pub fn push_alias(&mut self, index: usize) {
        self.buffers.push(self.buffers[index].alias());
    }

    pub fn replace(&mut self, index: usize, buffer: Buffer<'a>) {
        self.buffers[index] = buffer;
    }

    /// Leaves out the bytes of a buffer that come before its first aligned address.
    pub fn align(&mut self, index: usize) {
        self.buffers[index] = self.buffers[index].alias().aligned();
    }

    pub fn swap(&mut self, first: usize, second: usize) {
        self.buffers.swap(first, second);
    }

    /// The bytes of a buffer. No step can write them meanwhile, since that borrows the frame uniquely.
    pub fn bytes(&self, index: usize) -> &[u8] {
        let buffer = &self.buffers[index];
        // SAFETY: the buffer keeps the bytes alive, and the borrow of the frame keeps its other buffers from writing.
        if buffer.is_empty() { &[] } else { unsafe { std::slice::from_raw_parts(buffer.start(), buffer.len()) } }
    }

    /// Overwrites the start of a buffer. Panics if it is read-only or too short.
    pub fn write(&mut self, index: usize, bytes: &[u8]) {
        self.buffers[index].write(bytes);
    }

    /// Copies `len` bytes from one buffer to another. Panics if either is too short, or the target is read-only.
    pub fn copy(&mut self, from: usize, to: usize, len: usize) {
        let (source, target) = (&self.buffers[from], &self.buffers[to]);
        assert!(target.is_writable() && len <= source.len().min(target.len()));
        // SAFETY: both were just checked, and `&mut self` excludes every other use of the frame.
        unsafe { target.start().copy_from(source.start(), len) };
    }
}

impl<'a> Index<usize> for Frame<'a> {
    type Output = Buffer<'a>;

    fn index(&self, index: usize) -> &Buffer<'a> {
        &self.buffers[index]
    }
}

/// The buffer that an input lies in.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    Frame(usize),
    /// A buffer outside the frame, such as a weight.
    Other(&'a Buffer<'a>),
}

#[derive(Clone, Copy)]
struct Operand<'a> {
    view: View<'a>,
    /// Whether its extent meets that of another operand, one of the two being an output.
    is_shared: bool,
}

/// The tensors of one step, checked for bounds, alignment and overlap. Add all outputs first, then the inputs.
pub struct Bindings<'a, 'f> {
    frame: &'a Frame<'f>,
    outputs: SmallVec<[Operand<'a>; INLINE_OPERANDS]>,
    inputs: SmallVec<[Option<Operand<'a>>; INLINE_OPERANDS]>,
}

impl<'a, 'f> Bindings<'a, 'f> {
    /// Borrows the frame uniquely, so that no other step can use it meanwhile.
    pub fn new(frame: &'a mut Frame<'f>) -> Self {
        Self { frame, outputs: SmallVec::new(), inputs: SmallVec::new() }
    }

    /// Adds an output that lies `offset` bytes into a buffer of the frame.
    pub fn add_output(&mut self, buffer: usize, offset: usize, slot: &'a Slot) -> Result<()> {
        assert!(self.inputs.is_empty(), "outputs are added before inputs");
        let (buffer, index) = (&self.frame[buffer], self.outputs.len());
        let view = view_of(buffer, offset, slot).map_err(|error| error.within(format_args!("output {index}")))?;
        ensure!(buffer.is_writable() || view.addresses().is_empty(), "output {index} lies in a read-only buffer");
        ensure!(slot.is_writable(), "output {index} repeats its elements");
        let mut operand = Operand { view, is_shared: false };
        if let Some(other) = self.conflict(&mut operand, false) {
            return Err(Error::invalid(format!("outputs {other} and {index} overlap")));
        }
        self.outputs.push(operand);
        Ok(())
    }

    /// Adds an input. With `in_place`, an output may lie exactly on it.
    pub fn add_input(&mut self, source: Source<'a>, offset: usize, slot: &'a Slot, in_place: bool) -> Result<()> {
        let index = self.inputs.len();
        let buffer = match source {
            Source::Frame(number) => &self.frame[number],
            Source::Other(buffer) => buffer,
        };
        let view = view_of(buffer, offset, slot).map_err(|error| error.within(format_args!("input {index}")))?;
        let mut operand = Operand { view, is_shared: false };
        if let Some(output) = self.conflict(&mut operand, in_place) {
            return Err(Error::invalid(format!("output {output} overlaps input {index}")));
        }
        self.inputs.push(Some(operand));
        Ok(())
    }

    /// Stands for an optional input that is left out.
    pub fn skip_input(&mut self) {
        self.inputs.push(None);
    }

    /// Marks the operands whose extents meet, and returns the first output that may share a byte with the new one.
    fn conflict(&mut self, new: &mut Operand<'a>, in_place: bool) -> Option<usize> {
        for (index, output) in self.outputs.iter_mut().enumerate() {
            if output.view.may_overlap(&new.view) {
                let allowed = in_place && output.view.coincides_with(&new.view);
                if !allowed && !output.view.is_disjoint(&new.view) {
                    return Some(index);
                }
                (output.is_shared, new.is_shared) = (true, true);
            }
        }
        None
    }

    pub fn views(&self) -> Views<'_> {
        Views { inputs: &self.inputs, outputs: &self.outputs }
    }

    pub fn access(&mut self) -> Access<'_> {
        Access { inputs: &self.inputs, outputs: &self.outputs, taken: SmallVec::from_elem(false, self.outputs.len()) }
    }
}

fn view_of<'a>(buffer: &Buffer<'_>, offset: usize, slot: &'a Slot) -> Result<View<'a>> {
    let addresses = buffer.addresses();
    let offset = offset.min(addresses.len());
    slot.check_within(addresses.start + offset..addresses.end)?;
    Ok(View { slot, base: buffer.start().wrapping_add(offset) })
}

/// A step's tensors, for looking at while its kernel does not run.
#[derive(Clone, Copy)]
pub struct Views<'a> {
    inputs: &'a [Option<Operand<'a>>],
    outputs: &'a [Operand<'a>],
}

impl<'a> Views<'a> {
    pub fn inputs(self) -> impl Iterator<Item = Option<View<'a>>> {
        self.inputs.iter().map(|input| Some((*input)?.view))
    }

    pub fn outputs(self) -> impl Iterator<Item = View<'a>> {
        self.outputs.iter().map(|output| output.view)
    }
}

/// Hands out a step's tensors. Each output is given once, so its holder is the only writer.
pub struct Access<'a> {
    inputs: &'a [Option<Operand<'a>>],
    outputs: &'a [Operand<'a>],
    taken: SmallVec<[bool; 64]>,
}

impl<'a> Access<'a> {
    pub fn input(&self, index: usize) -> Option<View<'a>> {
        Some((*self.inputs.get(index)?)?.view)
    }

    /// Panics if the output was taken before.
    pub fn output(&mut self, index: usize) -> ViewMut<'a> {
        ViewMut { view: self.take(index).view, borrow: PhantomData }
    }

    /// Panics unless the input is row-major and no output overlaps it.
    pub fn dense_input(&self, index: usize) -> Option<TensorRef<'a>> {
        let (ty, start, len) = (*self.inputs.get(index)?)?.dense();
        // SAFETY: the bytes are in bounds, alive for `'a`, and written by no output.
        Some(TensorRef { ty, bytes: unsafe { std::slice::from_raw_parts(start, len) } })
    }

    /// Panics unless the output is row-major and overlaps nothing, or if it was taken before.
    pub fn dense_output(&mut self, index: usize) -> TensorMut<'a> {
        let (ty, start, len) = self.take(index).dense();
        // SAFETY: the bytes are in bounds, writable and alive for `'a`, and no other operand or caller has them.
        TensorMut { ty, bytes: unsafe { std::slice::from_raw_parts_mut(start, len) } }
    }

    fn take(&mut self, index: usize) -> Operand<'a> {
        assert!(!std::mem::replace(&mut self.taken[index], true), "the kernel takes output {index} twice");
        self.outputs[index]
    }
}

impl<'a> Operand<'a> {
    fn dense(self) -> (&'a TensorType, *mut u8, usize) {
        let slot = self.view.slot;
        assert!(slot.is_row_major() && !self.is_shared, "a kernel asks for a slice of a strided or shared tensor");
        match slot.extent().len() {
            0 => (slot.ty(), std::ptr::dangling_mut::<u128>().cast(), 0),
            len => (slot.ty(), self.view.as_ptr().cast_mut(), len),
        }
    }
}
