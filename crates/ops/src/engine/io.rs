//! The memory and threads that a kernel is given for one run.

use std::any::Any;

use sys::pool::Workers;
use tensor::{Access, Element, Result, TensorMut, TensorRef, View, ViewMut};

/// What a long or stateful kernel may ask of the caller that started the run.
pub trait RunControl: Sync {
    /// Fails once the run should end, because of an abort or a timeout.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// The running model's operator state, of a type that the model manager and its custom operators agree on.
    fn state(&self) -> Option<&dyn Any> {
        None
    }
}

impl RunControl for () {}

/// What all steps of a run share.
#[derive(Clone, Copy)]
pub struct RunContext<'a> {
    pub workers: Workers,
    pub control: &'a dyn RunControl,
}

impl Default for RunContext<'_> {
    fn default() -> Self {
        Self { workers: Workers::all(), control: &() }
    }
}

/// A step's tensors. They outlive the borrow of the `Io`, so a kernel can hold its inputs and outputs side by side.
///
/// A kernel that was added with `Builder::add` gets dense slices. One that was lowered over strided operands takes
/// [`Io::view`] and [`Io::view_mut`].
pub struct Io<'a> {
    pub workers: Workers,
    pub control: &'a dyn RunControl,
    /// Its inputs are followed by the packed constants.
    access: Access<'a>,
    inputs: usize,
    scratch: &'a mut [u8],
}

const MISSING: &str = "the kernel reads an input that it was not given";

impl<'a> Io<'a> {
    pub(super) fn new(access: Access<'a>, inputs: usize, scratch: &'a mut [u8], context: RunContext<'a>) -> Self {
        Self { workers: context.workers, control: context.control, access, inputs, scratch }
    }

    pub fn input_count(&self) -> usize {
        self.inputs
    }

    pub fn optional_tensor(&self, index: usize) -> Option<TensorRef<'a>> {
        (index < self.inputs).then(|| self.access.dense_input(index))?
    }

    /// An input whose presence was checked when the kernel was made.
    pub fn tensor(&self, index: usize) -> TensorRef<'a> {
        self.optional_tensor(index).expect(MISSING)
    }

    pub fn input<T: Element>(&self, index: usize) -> &'a [T] {
        self.tensor(index).data()
    }

    pub fn optional<T: Element>(&self, index: usize) -> Option<&'a [T]> {
        Some(self.optional_tensor(index)?.data())
    }

    /// Hands over an output, once. Its contents are arbitrary.
    pub fn tensor_mut(&mut self, index: usize) -> TensorMut<'a> {
        self.access.dense_output(index)
    }

    pub fn output<T: Element>(&mut self, index: usize) -> &'a mut [T] {
        self.tensor_mut(index).into_data()
    }

    pub fn optional_view(&self, index: usize) -> Option<View<'a>> {
        self.access.input(index)
    }

    pub fn view(&self, index: usize) -> View<'a> {
        self.optional_view(index).expect(MISSING)
    }

    pub fn view_mut(&mut self, index: usize) -> ViewMut<'a> {
        self.access.output(index)
    }

    /// The bytes of a packing, numbered in the order in which they were added to the kernel.
    pub fn packed(&self, index: usize) -> &'a [u8] {
        self.access.dense_input(self.inputs + index).expect(MISSING).bytes
    }

    /// Hands over the next `count` elements of the workspace. Take wider types first, to keep them aligned.
    pub fn scratch<T: Element>(&mut self, count: usize) -> &'a mut [T] {
        let (taken, rest) = std::mem::take(&mut self.scratch).split_at_mut(count * size_of::<T>());
        self.scratch = rest;
        if count == 0 { &mut [] } else { bytemuck::cast_slice_mut(taken) }
    }

    pub fn remaining_scratch<T: Element>(&mut self) -> &'a mut [T] {
        self.scratch(self.scratch.len() / size_of::<T>())
    }
}
