//! Chunks: consecutive parts of a large model, each compiled for a few token batch sizes.
//!
//! A [`Chunk`] owns its input and output buffers, which outlive the variant that is loaded. A [`Decoder`] runs a
//! sequence of chunks as a language model.

mod buffer;
mod decoder;
mod interface;
mod variants;

use std::fmt::Write;
use std::sync::{Arc, Weak};

use buffer::Buffer;
pub use decoder::Decoder;
use smallvec::SmallVec;
use variants::Variant;
pub use variants::{Residency, Variants};

use super::manager::described::{ModelDesc, Side};
use super::manager::load::loading_context;
use super::manager::{MAX_INLINE_BUFFERS, Shapes};
use error::require;
use error::{Error, Result};
use runtime::context;
use runtime::memory::{self, Range, Span};

/// A change that can fail halfway is made on a clone, which shares the buffers and loaded variants.
#[derive(Clone)]
pub struct Chunk {
    variants: Variants,
    /// The batch size that `initialize` loads and allocates for.
    initial: usize,
    /// `None` until the chunk is initialised.
    current: Option<usize>,
    inputs: Vec<Option<Buffer>>,
    outputs: Vec<Option<Buffer>>,
    /// For each output, the input whose buffer it shares.
    links: Vec<Option<usize>>,
    /// Alive while a decoder relies on the buffers.
    decoder: Weak<()>,
}

/// A buffer as callers see it.
#[derive(Clone, Copy)]
pub struct BufferInfo {
    pub allocated: Range,
    pub used: usize,
}

impl Chunk {
    pub fn new(variants: Variants, initial: usize) -> Result<Self> {
        let variant = variants.get(initial).map_err(|error| error.within("the initial batch size"))?;
        let (inputs, outputs) = (variant.types(Side::Input).len(), variant.types(Side::Output).len());
        Ok(Self {
            variants,
            initial,
            current: None,
            inputs: vec![None; inputs],
            outputs: vec![None; outputs],
            links: vec![None; outputs],
            decoder: Weak::new(),
        })
    }

    /// Makes an output share an input's buffer.
    pub fn link(&mut self, input: usize, output: usize) -> Result<()> {
        self.require_uninitialized()?;
        self.variants.all().try_for_each(|variant| variant.check_link(input, output))?;
        let mut linked = self.clone();
        if let Some(other) = linked.links[output].replace(input).filter(|&other| other != input) {
            return Err(Error::invalid_param(format!("output {output} is linked to input {other} already")));
        }
        linked.check_outputs_disjoint()?;
        *self = linked;
        Ok(())
    }

    /// Adopts the buffer before the chunk is initialised, and copies its used bytes afterwards.
    pub fn set_input_from_buffer(&mut self, index: usize, buffer_info: BufferInfo) -> Result<()> {
        let BufferInfo { allocated, used } = buffer_info;
        require!(used <= allocated.len, ACL_ERROR_INVALID_PARAM, "the buffer uses {used} of {} bytes", allocated.len);
        if self.current.is_some() {
            return self.set_input(index, &Range::new(allocated.address, used).resolve()?);
        }
        let variant = self.variants.get(self.initial)?;
        variant.check_size(Side::Input, index, allocated.len)?;
        require!(self.inputs[index].is_none(), ACL_ERROR_INVALID_PARAM, "input {index} has adopted a buffer already");
        let mut adopting = self.clone();
        adopting.inputs[index] = Some(Buffer::adopt(allocated, variant.ty(Side::Input, index)?.dtype)?);
        adopting.check_outputs_disjoint()?;
        *self = adopting;
        Ok(())
    }

    /// Allocates, zeroed, the buffers that were not adopted, and loads the initial variant or all of them.
    pub fn initialize(&mut self) -> Result<()> {
        self.require_uninitialized()?;
        let (device, variant) = (loading_context()?.device, self.variants.get(self.initial)?);
        let mut ready = self.clone();
        for (buffer, ty) in ready.inputs.iter_mut().zip(variant.types(Side::Input)) {
            if buffer.is_none() {
                *buffer = Some(Buffer::allocate(device, ty.bytes())?);
            }
        }
        for (index, ty) in variant.types(Side::Output).iter().enumerate() {
            ready.outputs[index] = match self.links[index] {
                Some(input) => ready.inputs[input].clone(),
                None => Some(Buffer::allocate(device, ty.bytes())?),
            };
        }
        ready.check_fit(variant)?;
        ready.variants.load_first(self.initial, device)?;
        ready.current = Some(self.initial);
        *self = ready;
        Ok(())
    }

    pub fn batch_size(&self) -> Result<usize> {
        let unready =
            || Error::invalid_param("the chunk is not initialised").with_solution("Call softaclChunkInitialize.");
        self.current.ok_or_else(unready)
    }

    pub fn buffer_info(&self, side: Side, index: usize) -> Result<BufferInfo> {
        let used = self.variant()?.ty(side, index)?.bytes();
        let allocated = self.buffers(side)[index].as_ref().map(Buffer::range).unwrap_or_default();
        Ok(BufferInfo { allocated, used })
    }

    /// Copies to the start of an input's buffer.
    pub fn set_input(&self, index: usize, source: &Span) -> Result<()> {
        let allocated = self.buffer_info(Side::Input, index)?.allocated;
        let (given, room) = (source.len(), allocated.len);
        require!(given <= room, ACL_ERROR_INVALID_PARAM, "{given} bytes do not fit the {room} of input {index}");
        Range::new(allocated.address, given).resolve()?.copy_from(source);
        memory::announce_write();
        Ok(())
    }

    pub fn run(&mut self) -> Result<()> {
        let batch_size = self.batch_size()?;
        context::current()?.check_fault()?;
        let model = self.variants.load(batch_size)?;
        let [inputs, outputs] = [&self.inputs, &self.outputs].map(|buffers| {
            buffers.iter().flatten().map(Buffer::range).collect::<SmallVec<[Range; MAX_INLINE_BUFFERS]>>()
        });
        let request = model.request(&inputs, &outputs, &Shapes::default(), false)?;
        model.run(&request).map(drop)
    }

    /// Switches the variant. The buffers keep their addresses and contents, and a failure changes nothing.
    pub fn swap(&mut self, batch_size: usize) -> Result<()> {
        let current = self.batch_size()?;
        if batch_size != current {
            self.check_fit(self.variants.get(batch_size)?).map_err(|error| {
                error.with_solution("Start the chunk with its largest variant, which sizes the buffers.")
            })?;
            self.variants.switch(current, batch_size)?;
            self.current = Some(batch_size);
        }
        Ok(())
    }

    pub fn described(&self) -> Result<Arc<ModelDesc>> {
        Ok(self.variant()?.described.clone())
    }

    /// A line for each input and output.
    pub fn summary(&self) -> Result<String> {
        let variant = self.variant()?;
        let mut text = format!("batch size {} of {:?}\n", variant.batch_size, self.variants.batch_sizes());
        for side in [Side::Input, Side::Output] {
            for (index, ty) in variant.types(side).iter().enumerate() {
                let BufferInfo { allocated, used } = self.buffer_info(side, index)?;
                let is_adopted = self.buffers(side)[index].as_ref().is_some_and(Buffer::is_adopted);
                let note = match self.links.get(index).filter(|_| side == Side::Output) {
                    Some(Some(input)) => format!(", linked to input {input}"),
                    _ if is_adopted => ", adopted".to_owned(),
                    _ => String::new(),
                };
                _ = writeln!(text, "{}: {ty}, {used} of {} bytes{note}", variant.label(side, index), allocated.len);
            }
        }
        Ok(text)
    }

    /// Unloads, frees its own buffers, and forgets links and adopted buffers.
    pub fn release(&mut self) -> Result<()> {
        self.batch_size()?;
        require!(self.decoder.strong_count() == 0, ACL_ERROR_INVALID_PARAM, "a decoder is using the chunk");
        *self = Self::new(self.variants.unloaded(), self.initial)?;
        Ok(())
    }

    fn variant(&self) -> Result<&Variant> {
        self.variants.get(self.batch_size()?)
    }

    fn buffers(&self, side: Side) -> &[Option<Buffer>] {
        match side {
            Side::Input => &self.inputs,
            Side::Output => &self.outputs,
        }
    }

    fn require_uninitialized(&self) -> Result<()> {
        require!(self.current.is_none(), ACL_ERROR_INVALID_PARAM, "the chunk is initialised already");
        Ok(())
    }

    fn check_fit(&self, variant: &Variant) -> Result<()> {
        for side in [Side::Input, Side::Output] {
            for (index, buffer) in self.buffers(side).iter().flatten().enumerate() {
                variant.check_size(side, index, buffer.range().len)?;
            }
        }
        Ok(())
    }

    /// Two outputs in one place would overwrite each other.
    fn check_outputs_disjoint(&self) -> Result<()> {
        let links: Vec<_> =
            self.links.iter().enumerate().filter_map(|(output, input)| Some((output, (*input)?))).collect();
        for (position, &(output, input)) in links.iter().enumerate() {
            for &(earlier, other) in &links[..position] {
                let adopted = self.inputs[input].as_ref().zip(self.inputs[other].as_ref());
                let collide = input == other || adopted.is_some_and(|(first, second)| first.overlaps(second));
                require!(!collide, ACL_ERROR_INVALID_PARAM, "outputs {earlier} and {output} would share one buffer");
            }
        }
        Ok(())
    }
}
