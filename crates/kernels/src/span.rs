//! Float memory as tuned kernels take it, and the strided pictures in it.

use std::marker::PhantomData;

/// Floats that other spans may overlap, as the parts of a concatenation do. A kernel states how far it will reach
/// before it gets the address, so a planning mistake is a panic and not a stray access.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    start: *mut f32,
    len: usize,
    borrow: PhantomData<&'a [f32]>,
}

// SAFETY: a kernel's tasks write disjoint parts, and only to the span that they were given as a target.
unsafe impl Sync for Span<'_> {}

impl<'a> Span<'a> {
    /// # Safety
    /// The floats that a kernel touches must be valid for `'a`, and writable if the span is ever a kernel's target.
    pub unsafe fn new(start: *mut f32, len: usize) -> Self {
        Self { start, len, borrow: PhantomData }
    }

    pub fn skip(self, floats: usize) -> Self {
        Self { start: self.reach(floats).wrapping_add(floats), len: self.len - floats, ..self }
    }

    /// The address of at least `floats` floats.
    pub(super) fn reach(self, floats: usize) -> *mut f32 {
        assert!(floats <= self.len, "a kernel would reach {floats} floats into a span of {}", self.len);
        self.start
    }

    /// The address of a box with these `(length, step)` axes.
    pub(super) fn reach_box(self, axes: impl IntoIterator<Item = (usize, usize)>) -> *mut f32 {
        self.reach(axes.into_iter().map(|(len, step)| len.saturating_sub(1) * step).sum::<usize>() + 1)
    }
}

/// The dims and steps of a batch of pictures, in the order batch, height, width, channel.
#[derive(Clone, Copy, Debug)]
pub struct Picture {
    pub dims: [usize; 4],
    pub steps: [usize; 4],
}

impl Picture {
    pub fn channels(&self) -> usize {
        self.dims[3]
    }

    pub fn pixels(&self) -> usize {
        self.dims[..3].iter().product()
    }

    /// The step between pixels, if it is the same across lines and pictures.
    pub fn pixel_step(&self) -> Option<usize> {
        common_step(&self.dims[..3], &self.steps[..3])
    }

    pub(super) fn at(&self, picture: usize, y: usize, x: usize) -> usize {
        picture * self.steps[0] + y * self.steps[1] + x * self.steps[2]
    }

    pub(super) fn start(&self, span: Span<'_>) -> *mut f32 {
        span.reach_box(self.dims.into_iter().zip(self.steps))
    }

    /// Like `start`, for kernels that read or write vectors of channels.
    pub(super) fn channel_last(&self, span: Span<'_>) -> *mut f32 {
        assert!(self.steps[3] == 1 || self.channels() == 1);
        self.start(span)
    }
}

/// The step of the one axis that these axes can be read as.
pub fn common_step(dims: &[usize], steps: &[usize]) -> Option<usize> {
    let mut axes = dims.iter().zip(steps).rev().filter(|(dim, _)| **dim != 1);
    let Some((&dim, &step)) = axes.next() else { return Some(0) };
    axes.try_fold(dim * step, |expected, (&dim, &outer)| (outer == expected).then_some(dim * outer)).map(|_| step)
}

/// The offset of the `index`th position, in row-major order, along axes with these steps.
pub(super) fn offset_of(mut index: usize, dims: &[usize], steps: &[usize]) -> usize {
    let mut offset = 0;
    for (dim, step) in dims.iter().zip(steps).rev() {
        offset += index % dim * step;
        index /= dim;
    }
    offset
}
