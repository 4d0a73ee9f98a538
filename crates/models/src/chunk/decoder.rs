//! A language model over a sequence of chunks.
//!
//! A cache has a slot for each position. A short step is padded with repeats of its last token, at that token's position
//! and with its mask. The padding so writes only what that token writes, no cache is ever shifted or rolled back, and
//! the last row of logits is always the answer.

use std::sync::Arc;

use parking_lot::Mutex;

use super::Chunk;
use super::interface::{DecoderInterface, InputRoles};
use crate::manager::described::Side;
use error::require;
use error::{Error, Result};
use runtime::memory::Range;
use tensor::DType;

pub struct Decoder {
    chunks: Vec<Arc<Mutex<Chunk>>>,
    interface: DecoderInterface,
    /// How many positions a token sees through `window_mask`, its own included.
    window: usize,
    batch_size: usize,
    /// How many tokens the caches hold.
    position: usize,
    /// The memory of the last token's logits. A swap does not move them.
    logits: Option<Range>,
    /// Keeps the chunks from being released.
    _in_use: Arc<()>,
}

impl Decoder {
    /// Links, chains and initialises the chunks, at their largest batch size. A failure leaves them as they were.
    pub fn new(chunks: Vec<Arc<Mutex<Chunk>>>, window: usize) -> Result<Self> {
        // Chunks are locked in the order of their addresses, so that two calls cannot wait for each other.
        let mut order: Vec<_> = chunks.iter().enumerate().collect();
        order.sort_by_key(|(_, chunk)| Arc::as_ptr(chunk));
        let is_repeated = order.windows(2).any(|pair| Arc::ptr_eq(pair[0].1, pair[1].1));
        require!(!is_repeated, ACL_ERROR_INVALID_PARAM, "a chunk is listed twice");
        let mut locked: Vec<_> = order.into_iter().map(|(index, chunk)| (index, chunk.lock())).collect();
        locked.sort_by_key(|(index, _)| *index);

        let mut staged: Vec<Chunk> = locked.iter().map(|(_, chunk)| Chunk::clone(chunk)).collect();
        let interface = DecoderInterface::of(&staged)?;
        match (interface.roles.iter().any(|roles| roles.window_mask.is_some()), window) {
            (true, 0) => return Err(Error::invalid_param("a chunk has a window_mask input, but slidingWindow is 0")),
            (false, 1..) => {
                return Err(Error::invalid_param("slidingWindow is set, but no chunk has a window_mask input"));
            }
            _ => {}
        }
        let batch_size = interface.batch_sizes[interface.batch_sizes.len() - 1];
        let in_use = Arc::new(());
        let mut hidden_states = None;
        for (index, (chunk, roles)) in staged.iter_mut().zip(&interface.roles).enumerate() {
            (chunk.initial, chunk.decoder) = (batch_size, Arc::downgrade(&in_use));
            let mut prepare = || {
                chunk.require_uninitialized()?;
                roles.caches.iter().zip(1..).try_for_each(|(&input, output)| chunk.link(input, output))?;
                hidden_states.map_or(Ok(()), |buffer_info| chunk.set_input_from_buffer(0, buffer_info))?;
                chunk.initialize()?;
                clear_caches(chunk, roles)?;
                chunk.buffer_info(Side::Output, 0)
            };
            hidden_states = Some(prepare().map_err(|error| in_chunk(error, index))?);
        }
        locked.into_iter().zip(staged).for_each(|((_, mut slot), chunk)| *slot = chunk);
        Ok(Self { chunks, interface, window, batch_size, position: 0, logits: None, _in_use: in_use })
    }

    pub fn batch_size(&self) -> usize {
        self.batch_size
    }

    pub fn position(&self) -> usize {
        self.position
    }

    pub fn context_length(&self) -> usize {
        self.interface.context_length
    }

    pub fn vocabulary_size(&self) -> usize {
        self.interface.vocabulary_size
    }

    /// Swaps every chunk, or none.
    pub fn swap(&mut self, batch_size: usize) -> Result<()> {
        let swap_all = |to| self.each_chunk(|chunk, _| chunk.swap(to));
        swap_all(batch_size).inspect_err(|_| drop(swap_all(self.batch_size)))?;
        self.batch_size = batch_size;
        Ok(())
    }

    /// Takes any number of tokens, each part through the smallest variant that holds it, or else the largest.
    pub fn feed(&mut self, tokens: &[i32]) -> Result<()> {
        self.check_tokens(tokens)?;
        let largest = self.interface.batch_sizes[self.interface.batch_sizes.len() - 1];
        for part in tokens.chunks(largest) {
            self.swap(self.interface.batch_sizes.iter().copied().find(|&size| size >= part.len()).unwrap_or(largest))?;
            self.step(part)?;
        }
        Ok(())
    }

    /// Runs the current variants once. After a failure the position is unchanged, and the step can be repeated.
    pub fn step(&mut self, tokens: &[i32]) -> Result<()> {
        let (count, batch_size) = (tokens.len(), self.batch_size);
        if count > batch_size {
            return Err(Error::invalid_param(format!("{count} tokens do not fit a step of batch size {batch_size}"))
                .with_solution("softaclDecoderFeed takes any number."));
        }
        self.check_tokens(tokens)?;
        let rows = || (0..batch_size).map(|row| row.min(count - 1));
        let positions: Vec<usize> = rows().map(|row| self.position + row).collect();
        let mask = self.mask(&positions, usize::MAX);
        let window_mask = if self.window > 0 { self.mask(&positions, self.window) } else { Vec::new() };

        self.logits = None;
        // The program may have swapped a chunk through its own handle.
        self.swap(batch_size)?;
        write_integers(&self.chunks[0].lock(), 0, rows().map(|row| tokens[row] as usize))?;
        self.each_chunk(|chunk, roles| {
            roles.positions.map_or(Ok(()), |input| write_integers(chunk, input, positions.iter().copied()))?;
            roles.mask.map_or(Ok(()), |input| write(chunk, input, &mask))?;
            roles.window_mask.map_or(Ok(()), |input| write(chunk, input, &window_mask))?;
            chunk.run()
        })?;
        let output = self.chunks[self.chunks.len() - 1].lock().buffer_info(Side::Output, 0)?;
        let row = self.vocabulary_size() * size_of::<f32>();
        self.logits = Some(Range::new(output.allocated.address + output.used - row, row));
        self.position += count;
        Ok(())
    }

    pub fn logits(&self) -> Result<Range> {
        self.logits.ok_or_else(|| {
            Error::invalid_param("there are no logits: no token has been taken, or the last step failed")
        })
    }

    pub fn reset(&mut self) -> Result<()> {
        (self.position, self.logits) = (0, None);
        self.each_chunk(|chunk, roles| clear_caches(chunk, roles))
    }

    fn each_chunk(&self, mut visit: impl FnMut(&mut Chunk, &InputRoles) -> Result<()>) -> Result<()> {
        let mut chunks = self.chunks.iter().zip(&self.interface.roles).enumerate();
        chunks.try_for_each(|(index, (chunk, roles))| visit(&mut chunk.lock(), roles).map_err(|e| in_chunk(e, index)))
    }

    fn check_tokens(&self, tokens: &[i32]) -> Result<()> {
        let (count, held, length) = (tokens.len(), self.position, self.context_length());
        require!(count > 0, ACL_ERROR_INVALID_PARAM, "there are no tokens");
        if count > length - held {
            let message =
                format!("the context is too short: it holds {held} of {length} tokens, and {count} are to come");
            return Err(Error::invalid_param(message)
                .with_solution("Call softaclDecoderReset, or export the model with a longer context."));
        }
        let known = 0..self.vocabulary_size() as i64;
        match tokens.iter().find(|&&token| !known.contains(&token.into())) {
            Some(token) => {
                Err(Error::invalid_param(format!("token {token} is outside the vocabulary of {}", known.end)))
            }
            None => Ok(()),
        }
    }

    /// A row for each position, to be added to the scores: 0 for the last `window` slots up to its own, else -inf.
    fn mask(&self, positions: &[usize], window: usize) -> Vec<f32> {
        let mut mask = vec![f32::NEG_INFINITY; positions.len() * self.context_length()];
        for (row, &position) in mask.chunks_mut(self.context_length()).zip(positions) {
            row[(position + 1).saturating_sub(window)..=position].fill(0.0);
        }
        mask
    }
}

fn in_chunk(error: Error, index: usize) -> Error {
    error.within(format_args!("chunk {index}"))
}

fn clear_caches(chunk: &Chunk, roles: &InputRoles) -> Result<()> {
    for &cache in &roles.caches {
        chunk.buffer_info(Side::Input, cache)?.allocated.resolve()?.fill([0; 4]);
    }
    Ok(())
}

fn write<T: bytemuck::Pod>(chunk: &Chunk, input: usize, values: &[T]) -> Result<()> {
    let address = chunk.buffer_info(Side::Input, input)?.allocated.address;
    Range::new(address, size_of_val(values)).resolve()?.write(bytemuck::cast_slice(values));
    Ok(())
}

fn write_integers(chunk: &Chunk, input: usize, values: impl Iterator<Item = usize>) -> Result<()> {
    match chunk.variant()?.ty(Side::Input, input)?.dtype {
        DType::I32 => write(chunk, input, &values.map(|value| value as i32).collect::<Vec<_>>()),
        _ => write(chunk, input, &values.map(|value| value as i64).collect::<Vec<_>>()),
    }
}
