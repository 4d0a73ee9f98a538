//! The code of one step, with what it needs beside its operands.

use std::fmt::Debug;

use smallvec::SmallVec;
use tensor::{Result, Tensor, TensorType};

use super::io::Io;

type Run<T> = Box<dyn Fn(&mut Io<'_>) -> Result<T> + Send + Sync>;
type Fill = Box<dyn Fn(&mut [u8]) + Send + Sync>;

pub(super) enum Body {
    /// Writes every element of every output. It is not called when all outputs are empty.
    Static(Run<()>),
    /// Allocates the outputs itself, because their shapes depend on data.
    Dynamic(Run<Vec<Tensor>>),
}

/// Constant data that is rearranged for a kernel when the model loads. Equal keys share one copy.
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

/// Kernels are also made just to learn shapes, of any size. Making one must therefore cost no more than its constant
/// inputs do: tables that grow with the dims are built in the run.
pub struct Kernel {
    pub(super) outputs: SmallVec<[TensorType; 1]>,
    pub(super) body: Body,
    pub(super) updates: Option<usize>,
    pub(super) in_place: u64,
    pub(super) is_pure: bool,
    pub(super) scratch_bytes: usize,
    pub(super) packings: Vec<Packing>,
    pub(super) unread_inputs: Vec<usize>,
    pub(super) flops: usize,
}

impl Kernel {
    /// A kernel for `Lowering::step` needs no output types, because its placements give them.
    pub fn new(
        outputs: impl IntoIterator<Item = TensorType>,
        run: impl Fn(&mut Io<'_>) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self::of(outputs.into_iter().collect(), Body::Static(Box::new(run)))
    }

    /// A kernel whose output shapes are known only at run time, as those of `non_zero` are.
    pub fn dynamic(run: impl Fn(&mut Io<'_>) -> Result<Vec<Tensor>> + Send + Sync + 'static) -> Self {
        Self::of(SmallVec::new(), Body::Dynamic(Box::new(run)))
    }

    fn of(outputs: SmallVec<[TensorType; 1]>, body: Body) -> Self {
        let (packings, unread_inputs) = (Vec::new(), Vec::new());
        Self {
            outputs,
            body,
            updates: None,
            in_place: 0,
            is_pure: true,
            scratch_bytes: 0,
            packings,
            unread_inputs,
            flops: 0,
        }
    }

    /// Output 0 starts as a copy of this input, which the kernel does not read. Where nothing else needs the input, the
    /// two share their memory and nothing is copied.
    pub fn updating(self, input: usize) -> Self {
        Self { updates: Some(input), ..self }
    }

    /// Lets an output lie exactly on any of these inputs. The kernel must then take both as raw views.
    pub fn in_place(self, inputs: impl IntoIterator<Item = usize>) -> Self {
        let bit = |input: usize| 1u64.unbounded_shl(input as u32);
        Self { in_place: inputs.into_iter().fold(self.in_place, |mask, input| mask | bit(input)), ..self }
    }

    /// Keeps the node from being folded, because it draws random numbers, has state or may never end.
    pub fn impure(self) -> Self {
        Self { is_pure: false, ..self }
    }

    /// Asks for planned workspace, which [`Io::scratch`] hands over. Its contents are arbitrary.
    pub fn with_scratch(self, scratch_bytes: usize) -> Self {
        Self { scratch_bytes, ..self }
    }

    /// Adds data that [`Io::packed`] gives back.
    pub fn with_packing(mut self, packing: Packing) -> Self {
        self.packings.push(packing);
        self
    }

    /// Leaves out constant inputs whose contents a packing or the closure has already.
    pub fn not_reading(mut self, inputs: impl IntoIterator<Item = usize>) -> Self {
        self.unread_inputs.extend(inputs);
        self
    }

    /// The floating-point operations in one run, for `softacl bench`.
    pub fn with_flops(self, flops: usize) -> Self {
        Self { flops, ..self }
    }
}
