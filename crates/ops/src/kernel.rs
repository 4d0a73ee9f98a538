//! An operator's answer to a call: its output types, and how to compute them.

use std::fmt::Debug;

use super::{Io, Recipe};
use tensor::{Result, Tensor, TensorType};

type Run<T> = Box<dyn Fn(&mut Io<'_>) -> Result<T> + Send + Sync>;
type Fill = Box<dyn Fn(&mut [u8]) + Send + Sync>;

pub enum Body {
    /// Writes every element of every output. It is not called when all outputs are empty.
    Run(Run<()>),
    /// The only output is the bytes of input 0 under another type.
    View,
    /// The outputs are known already, as those of Shape are.
    Known(Vec<Tensor>),
    /// The outputs' shapes are known only at run time, as those of NonZero are, so it allocates them itself.
    Dynamic(Run<Vec<Tensor>>),
    /// Other operators compute the outputs.
    Composite(Recipe),
}

/// How output 0 may share memory with an input of the same size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Overlap {
    #[default]
    Never,
    /// Output 0 starts as a copy of this input, which the kernel does not read. Where nothing else needs the input,
    /// the two are one block and nothing is copied.
    Updates(usize),
    /// The kernel works through raw addresses and allows output 0 to lie exactly on this input.
    MayOverwrite(usize),
}

/// Constant data rearranged for a kernel when the model loads. Equal keys share one copy.
pub struct Packing {
    pub key: u128,
    pub bytes: usize,
    /// Fills a zeroed, aligned block of `bytes`.
    pub fill: Fill,
}

impl Packing {
    /// `recipe` and `sources` together must decide every byte that `fill` writes.
    pub fn new<'a>(
        recipe: impl Debug,
        sources: impl IntoIterator<Item = &'a Tensor>,
        bytes: usize,
        fill: impl Fn(&mut [u8]) + Send + Sync + 'static,
    ) -> Self {
        let mut identity = format!("{recipe:?}").into_bytes();
        identity.extend(sources.into_iter().flat_map(|source| source.digest().to_le_bytes()));
        Self { key: xxhash_rust::xxh3::xxh3_128(&identity), bytes, fill: Box::new(fill) }
    }

    /// The tensor's bytes as they are.
    pub fn verbatim(tensor: &Tensor) -> Self {
        let source = tensor.clone();
        Self::new("verbatim", [tensor], tensor.bytes().len(), move |block| block.copy_from_slice(source.bytes()))
    }
}

/// Kernels are also made just to learn shapes, of any size, so making one must cost no more than its constant
/// inputs do: tables that grow with the dims are built in the run.
pub struct Kernel {
    /// Empty for a dynamic kernel.
    pub outputs: Vec<TensorType>,
    pub body: Body,
    pub overlap: Overlap,
    pub scratch_bytes: usize,
    pub packings: Vec<Packing>,
    /// Constant inputs that the run does not read, because a packing or the closure has what it needs of them.
    pub unread_inputs: Vec<usize>,
    /// Floating-point operations in one run, for `softacl bench`; 0 when not counted.
    pub flops: usize,
}

impl Kernel {
    pub fn new(
        outputs: impl IntoIterator<Item = TensorType>,
        run: impl Fn(&mut Io<'_>) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self::of(outputs.into_iter().collect(), Body::Run(Box::new(run)))
    }

    pub fn view(output: TensorType) -> Self {
        Self::of(vec![output], Body::View)
    }

    pub fn known(outputs: Vec<Tensor>) -> Self {
        Self::of(outputs.iter().map(|tensor| tensor.ty().clone()).collect(), Body::Known(outputs))
    }

    pub fn dynamic(run: impl Fn(&mut Io<'_>) -> Result<Vec<Tensor>> + Send + Sync + 'static) -> Self {
        Self::of(Vec::new(), Body::Dynamic(Box::new(run)))
    }

    pub(super) fn of(outputs: Vec<TensorType>, body: Body) -> Self {
        let (packings, unread_inputs) = (Vec::new(), Vec::new());
        Self { outputs, body, overlap: Overlap::Never, scratch_bytes: 0, packings, unread_inputs, flops: 0 }
    }

    pub fn with_overlap(self, overlap: Overlap) -> Self {
        Self { overlap, ..self }
    }

    /// Asks for planned workspace, which [`Io::scratch`] hands over. Its contents are arbitrary.
    pub fn with_scratch(self, scratch_bytes: usize) -> Self {
        Self { scratch_bytes, ..self }
    }

    /// Adds data that [`Io::packed_span`] gives back, numbered in the order added.
    pub fn with_packing(mut self, packing: Packing) -> Self {
        self.packings.push(packing);
        self
    }

    pub fn not_reading(mut self, inputs: impl IntoIterator<Item = usize>) -> Self {
        self.unread_inputs.extend(inputs);
        self
    }

    pub fn with_flops(self, flops: usize) -> Self {
        Self { flops, ..self }
    }
}
