//! The addresses, sizes and shapes of one run, and its results.

use std::borrow::Cow;

use super::output_block::OutputBlock;
use runtime::memory::Range;
use tensor::{Dims, TensorType};

/// Up to this many inputs, and as many outputs, are listed on the stack, so that a run allocates nothing.
pub const MAX_INLINE_BUFFERS: usize = 160;

/// The input shapes that a caller has set.
#[derive(Default)]
pub struct Shapes {
    /// The values that a gear setter recorded.
    pub gear: Option<Dims>,
    /// The dims of each input. The list may be shorter than the inputs.
    pub dims: Vec<Option<Vec<i64>>>,
}

impl Shapes {
    pub(super) fn of_input(&self, index: usize) -> Option<&[i64]> {
        self.dims.get(index)?.as_deref()
    }
}

pub struct Request<'a> {
    /// The graph's own inputs, without the extra ones.
    pub(super) inputs: Cow<'a, [Range]>,
    /// The extra inputs that hold dynamic AIPP settings.
    pub(super) aipp_data: Cow<'a, [Range]>,
    pub(super) outputs: Cow<'a, [Range]>,
    pub(super) gear: usize,
    /// For a range model: the types of its inputs, then of its variables.
    pub(super) types: Vec<TensorType>,
    /// Whether an output with a null address is to be allocated.
    pub(super) allocates: bool,
}

impl Request<'_> {
    pub fn into_owned(self) -> Request<'static> {
        let Self { inputs, aipp_data, outputs, gear, types, allocates } = self;
        let [inputs, aipp_data, outputs] = [inputs, aipp_data, outputs].map(|ranges| ranges.into_owned().into());
        Request { inputs, aipp_data, outputs, gear, types, allocates }
    }
}

pub struct Results<'a> {
    pub types: Cow<'a, [TensorType]>,
    /// The outputs that the caller gave no address for.
    pub placed: Vec<PlacedOutput>,
}

pub struct PlacedOutput {
    pub output: usize,
    pub range: Range,
    /// `None` when the output lies in the input that it is tied to.
    pub block: Option<OutputBlock>,
}

impl Results<'_> {
    pub fn into_owned(self) -> Results<'static> {
        Results { types: self.types.into_owned().into(), placed: self.placed }
    }
}
