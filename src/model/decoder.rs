//! A language model over a sequence of chunks.
//!
//! Header: softacl/chunk.h

use parking_lot::Mutex;

use super::chunk::{CHUNKS, softaclChunk};
use crate::prelude::*;
use models::chunk::Decoder;
use runtime::memory::Range;
use runtime::table::Table;

pub struct softaclDecoder;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct softaclDecoderConfig {
    /// `sizeof(softaclDecoderConfig)`, by which later releases tell which fields there are.
    pub structSize: usize,
    /// How many positions a token sees through `window_mask`, its own included; 0 if no chunk has that input.
    pub slidingWindow: usize,
}

#[repr(i32)]
#[derive(Clone, Copy, CheckedBitPattern)]
pub enum softaclDecoderAttr {
    SOFTACL_DECODER_BATCH_SIZE = 0,
    /// How many tokens it has taken since the start or a reset.
    SOFTACL_DECODER_POSITION = 1,
    SOFTACL_DECODER_CONTEXT_LENGTH = 2,
    SOFTACL_DECODER_VOCABULARY_SIZE = 3,
}

static DECODERS: Table<Mutex<Decoder>> = Table::new("decoder", ACL_ERROR_INVALID_PARAM);

fn with_decoder<T>(decoder: *const softaclDecoder, action: impl FnOnce(&mut Decoder) -> Result<T>) -> Result<T> {
    action(&mut DECODERS.get(decoder)?.lock())
}

fn sliding_window(config: In<softaclDecoderConfig>) -> Result<usize> {
    if config.is_null() {
        return Ok(0);
    }
    let size = config.cast::<usize>().read("config")?;
    require!(size == size_of::<softaclDecoderConfig>(), ACL_ERROR_INVALID_PARAM, "structSize {size} is unknown");
    Ok(config.read("config")?.slidingWindow)
}

/// Links the caches of chunks that are not yet initialised, chains them, and initialises them at their largest batch
/// size. `config` may be NULL. The chunks' handles stay valid, and may be destroyed at any time.
///
/// Input 0 takes the tokens, or the chunk before's output 0. Inputs named `mask`, `window_mask` and `positions` are
/// filled for each step. The other inputs are caches, which outputs 1 and up update in order. The last chunk's output 0
/// is the logits.
#[unsafe(no_mangle)]
pub extern "C" fn softaclDecoderCreate(
    chunks: In<*mut softaclChunk>,
    chunkCount: usize,
    config: In<softaclDecoderConfig>,
    decoder: Out<*mut softaclDecoder>,
) -> aclError {
    boundary("softaclDecoderCreate", || {
        decoder.set("decoder", || {
            let chunks = chunks.slice(chunkCount, "chunks")?.iter().map(|&chunk| CHUNKS.get(chunk));
            Ok(DECODERS.create(Mutex::new(Decoder::new(chunks.collect::<Result<_>>()?, sliding_window(config)?)?)))
        })
    })
}

/// Takes any number of tokens, and swaps to the variants that suit it: a prompt goes through the largest, and a single
/// token through the smallest. If the tokens do not all fit the context, none is taken.
#[unsafe(no_mangle)]
pub extern "C" fn softaclDecoderFeed(decoder: *mut softaclDecoder, tokens: In<i32>, count: usize) -> aclError {
    boundary("softaclDecoderFeed", || with_decoder(decoder, |decoder| decoder.feed(tokens.slice(count, "tokens")?)))
}

/// Runs the current variants once, on at most their batch size in tokens. The rest is padded.
#[unsafe(no_mangle)]
pub extern "C" fn softaclDecoderStep(decoder: *mut softaclDecoder, tokens: In<i32>, count: usize) -> aclError {
    boundary("softaclDecoderStep", || with_decoder(decoder, |decoder| decoder.step(tokens.slice(count, "tokens")?)))
}

/// Swaps every chunk, or none.
#[unsafe(no_mangle)]
pub extern "C" fn softaclDecoderSwap(decoder: *mut softaclDecoder, batchSize: usize) -> aclError {
    boundary("softaclDecoderSwap", || with_decoder(decoder, |decoder| decoder.swap(batchSize)))
}

/// Copies the logits of the last token. `capacity` counts floats, and must reach the vocabulary size.
#[unsafe(no_mangle)]
pub extern "C" fn softaclDecoderGetLogits(
    decoder: *const softaclDecoder,
    logits: *mut f32,
    capacity: usize,
) -> aclError {
    boundary("softaclDecoderGetLogits", || {
        let address = address_of(logits, "logits")?;
        with_decoder(decoder, |decoder| {
            let (row, needed) = (decoder.logits()?, decoder.vocabulary_size());
            require!(needed <= capacity, ACL_ERROR_INVALID_PARAM, "there are {needed} logits, and room for {capacity}");
            // SAFETY: the caller's contract: `logits` has room for `capacity` floats.
            unsafe { Range::new(address, row.len).resolve_or_host() }?.copy_from(&row.resolve()?);
            Ok(())
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn softaclDecoderGetAttr(
    decoder: *const softaclDecoder,
    attr: Enum<softaclDecoderAttr>,
    value: Out<usize>,
) -> aclError {
    boundary("softaclDecoderGetAttr", || {
        let read = match attr.get("attr")? {
            softaclDecoderAttr::SOFTACL_DECODER_BATCH_SIZE => Decoder::batch_size,
            softaclDecoderAttr::SOFTACL_DECODER_POSITION => Decoder::position,
            softaclDecoderAttr::SOFTACL_DECODER_CONTEXT_LENGTH => Decoder::context_length,
            softaclDecoderAttr::SOFTACL_DECODER_VOCABULARY_SIZE => Decoder::vocabulary_size,
        };
        value.set("value", || with_decoder(decoder, |decoder| Ok(read(decoder))))
    })
}

/// Zeroes the caches and the position.
#[unsafe(no_mangle)]
pub extern "C" fn softaclDecoderReset(decoder: *mut softaclDecoder) -> aclError {
    boundary("softaclDecoderReset", || with_decoder(decoder, Decoder::reset))
}

#[unsafe(no_mangle)]
pub extern "C" fn softaclDecoderDestroy(decoder: *mut softaclDecoder) -> aclError {
    boundary("softaclDecoderDestroy", || DECODERS.remove(decoder).map(drop))
}
