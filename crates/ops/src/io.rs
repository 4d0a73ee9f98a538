//! The memory and threads that a kernel is given for one run.

use std::any::Any;
use std::ptr::NonNull;
use std::sync::Arc;

use parking_lot::Mutex;
use smallvec::SmallVec;

use kernels::Span;
use sys::pool::Workers;
use tensor::{Element, Result, TensorType, View, ViewMut};

/// What a long or stateful kernel may ask of whoever started the run.
pub trait Signals: Sync {
    /// Fails once the run should end, because of an abort or a timeout.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// The running model's operator state, of a type that the model manager and its custom operators agree on.
    fn state(&self) -> Option<&dyn Any> {
        None
    }
}

impl Signals for () {}

/// The state of a random operator between runs. Its first run seeds it.
pub type Series = Arc<Mutex<Option<fastrand::Rng>>>;

/// A tensor at a raw address.
pub type Bound<'a> = Option<(&'a TensorType, NonNull<u8>)>;

/// Views outlive the borrow of the `Io`, so a kernel can hold its inputs and outputs side by side.
pub struct Io<'a> {
    pub workers: Workers,
    pub signals: &'a dyn Signals,
    /// For a seeded random operator: the series that it shares with its node's other kernels.
    pub series: Option<Series>,
    inputs: &'a [Bound<'a>],
    outputs: &'a [Bound<'a>],
    taken: SmallVec<[bool; 64]>,
    packed: &'a [&'a [u8]],
    scratch: &'a mut [u8],
}

impl<'a> Io<'a> {
    /// # Safety
    /// For `'a`, every address must be aligned and valid for its type's bytes, and outputs must overlap nothing
    /// else, except as the kernel's `Overlap` allows.
    pub unsafe fn new(
        inputs: &'a [Bound<'a>],
        outputs: &'a [Bound<'a>],
        packed: &'a [&'a [u8]],
        scratch: &'a mut [u8],
        workers: Workers,
        signals: &'a dyn Signals,
    ) -> Self {
        Self {
            workers,
            signals,
            series: None,
            inputs,
            outputs,
            taken: SmallVec::from_elem(false, outputs.len()),
            packed,
            scratch,
        }
    }

    pub fn input_count(&self) -> usize {
        self.inputs.len()
    }

    pub fn optional_view(&self, index: usize) -> Option<View<'a>> {
        let (ty, address) = (*self.inputs.get(index)?)?;
        // SAFETY: the contract of `new`.
        Some(View { ty, bytes: unsafe { std::slice::from_raw_parts(address.as_ptr(), ty.bytes()) } })
    }

    /// An input whose presence was checked when the kernel was made.
    pub fn view(&self, index: usize) -> View<'a> {
        self.optional_view(index).expect("the kernel reads an input that it was not given")
    }

    pub fn input<T: Element>(&self, index: usize) -> &'a [T] {
        self.view(index).data()
    }

    pub fn optional<T: Element>(&self, index: usize) -> Option<&'a [T]> {
        Some(self.optional_view(index)?.data())
    }

    fn take(&mut self, index: usize) -> (&'a TensorType, NonNull<u8>) {
        let first_time = !std::mem::replace(&mut self.taken[index], true);
        self.outputs[index].filter(|_| first_time).expect("the kernel takes an output twice")
    }

    /// Hands over an output, once. Its contents are arbitrary.
    pub fn view_mut(&mut self, index: usize) -> ViewMut<'a> {
        let (ty, address) = self.take(index);
        // SAFETY: the contract of `new`; taking it above keeps the slice unique.
        ViewMut { ty, bytes: unsafe { std::slice::from_raw_parts_mut(address.as_ptr(), ty.bytes()) } }
    }

    pub fn output<T: Element>(&mut self, index: usize) -> &'a mut [T] {
        self.view_mut(index).into_data()
    }

    /// A float32 input for a tuned kernel. Unlike a slice, it may overlap the output.
    pub fn span(&self, index: usize) -> Span<'a> {
        let (ty, address) = self.inputs[index].expect("the kernel reads an input that it was not given");
        // SAFETY: the contract of `new`.
        unsafe { Span::new(address.as_ptr().cast(), ty.bytes() / size_of::<f32>()) }
    }

    pub fn output_span(&mut self, index: usize) -> Span<'a> {
        let (ty, address) = self.take(index);
        // SAFETY: the contract of `new`.
        unsafe { Span::new(address.as_ptr().cast(), ty.bytes() / size_of::<f32>()) }
    }

    pub fn packed_span(&self, index: usize) -> Span<'a> {
        let packed = self.packed[index];
        // SAFETY: packed weights outlive the run, and kernels only read them.
        unsafe { Span::new(packed.as_ptr().cast_mut().cast(), packed.len() / size_of::<f32>()) }
    }

    /// Hands over the rest of the workspace.
    pub fn scratch_span(&mut self) -> Span<'a> {
        let floats = self.scratch::<f32>(self.scratch.len() / size_of::<f32>());
        // SAFETY: the slice is ours for `'a`.
        unsafe { Span::new(floats.as_mut_ptr(), floats.len()) }
    }

    /// Hands over the next `count` elements of the workspace. Take wider types first, to keep them aligned.
    pub fn scratch<T: Element>(&mut self, count: usize) -> &'a mut [T] {
        let (taken, rest) = std::mem::take(&mut self.scratch).split_at_mut(count * size_of::<T>());
        self.scratch = rest;
        if count == 0 { &mut [] } else { bytemuck::cast_slice_mut(taken) }
    }
}
