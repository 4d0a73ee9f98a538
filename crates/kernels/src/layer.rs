//! The memory that a matrix product or a convolution reads and writes in one run.

use tensor::{View, ViewMut};

use crate::nhwc::Nhwc;
use crate::raw::{RawView, RawViewMut};
use crate::simd::MAX_LANES;

pub struct Operands<'a> {
    pub source: View<'a>,
    pub target: ViewMut<'a>,
    pub scratch: &'a mut [f32],
}

#[derive(Clone, Copy)]
pub enum Weights<'a> {
    Packed(&'a [f32]),
    /// The right operand of a matrix product that packs it as it goes.
    Strided(View<'a>),
}

/// The inputs of a layer beside its source.
pub struct Parameters<'a> {
    pub weights: Weights<'a>,
    /// Followed by [`MAX_LANES`] floats of padding.
    pub bias: Option<&'a [f32]>,
    pub epilogue: &'a [View<'a>],
}

/// Operands and parameters in the form that the tasks of a run share.
#[derive(Clone, Copy)]
pub(crate) struct RawOperands<'a> {
    pub source: RawView<'a>,
    pub weights: RawView<'a>,
    pub bias: Option<&'a [f32]>,
    pub epilogue: &'a [View<'a>],
    pub target: RawViewMut<'a>,
    pub scratch: RawViewMut<'a>,
}

impl Operands<'_> {
    /// Panics unless the source and the target are apart, and lie as was planned.
    pub(crate) fn expect_images(&self, source: Nhwc, target: Nhwc) {
        let views = [self.source, self.target.as_view()];
        assert!(views.map(|view| Nhwc::of(view.layout())) == [source, target] && !views[0].coincides_with(&views[1]));
    }
}

impl<'a> Weights<'a> {
    fn raw(self) -> RawView<'a> {
        match self {
            Self::Packed(floats) => floats.into(),
            Self::Strided(view) => RawView::of(view),
        }
    }
}

impl<'a> RawOperands<'a> {
    pub fn new(operands: Operands<'a>, &Parameters { weights, bias, epilogue }: &Parameters<'a>) -> Self {
        let (source, target) = (RawView::of(operands.source), RawViewMut::of(operands.target));
        Self { source, weights: weights.raw(), bias, epilogue, target, scratch: operands.scratch.into() }
    }

    pub fn with(self, &Parameters { weights, bias, epilogue }: &Parameters<'a>) -> Self {
        Self { weights: weights.raw(), bias, epilogue, ..self }
    }

    pub fn bias_address(&self, columns: usize) -> *const f32 {
        self.bias.map_or(std::ptr::null(), |bias| bias[..columns + MAX_LANES].as_ptr())
    }
}
