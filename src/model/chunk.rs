//! Chunks: models in several token batch sizes, over buffers that outlive a swap.
//!
//! Header: softacl/chunk.h

use parking_lot::Mutex;

use super::desc::{aclmdlDesc, fill};
use crate::plugins::LOADER;
use crate::prelude::*;
use models::chunk::{BufferInfo, Chunk, Residency, Variants};
use models::manager::described::Side;
use runtime::memory::Range;
use runtime::table::Table;
use sys::text::c_text;

/// Keeps every variant loaded, so that a swap costs nothing. Otherwise one is loaded at a time.
pub const SOFTACL_CHUNK_ALL_RESIDENT: u32 = 1;

pub struct softaclChunk;

#[repr(C)]
pub struct softaclChunkVariant {
    /// How many tokens one run takes.
    pub batchSize: usize,
    /// An .om file with fixed shapes.
    pub modelPath: In<c_char>,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct softaclChunkBuffer {
    /// Device memory.
    pub address: *mut c_void,
    /// In bytes; fixed once the chunk is initialised.
    pub allocated: usize,
    /// In bytes; follows the current variant.
    pub used: usize,
}

pub(super) static CHUNKS: Table<Mutex<Chunk>> = Table::new("chunk", ACL_ERROR_INVALID_PARAM);

fn with_chunk<T>(chunk: *const softaclChunk, action: impl FnOnce(&mut Chunk) -> Result<T>) -> Result<T> {
    action(&mut CHUNKS.get(chunk)?.lock())
}

fn buffer_of(chunk: *const softaclChunk, side: Side, index: usize, buffer: Out<softaclChunkBuffer>) -> Result<()> {
    buffer.set("buffer", || {
        let BufferInfo { allocated, used } = with_chunk(chunk, |chunk| chunk.buffer_info(side, index))?;
        Ok(softaclChunkBuffer { address: allocated.address as *mut c_void, allocated: allocated.len, used })
    })
}

/// Reads what the files say about their inputs and outputs, and loads nothing. `flags` are `SOFTACL_CHUNK_` flags.
///
/// The buffers are sized for `initialBatchSize`, so it should be the largest. 0 means the only variant, or else 1.
#[unsafe(no_mangle)]
pub extern "C" fn softaclChunkCreate(
    variants: In<softaclChunkVariant>,
    variantCount: usize,
    initialBatchSize: usize,
    flags: u32,
    chunk: Out<*mut softaclChunk>,
) -> aclError {
    boundary("softaclChunkCreate", || {
        chunk.set("chunk", || {
            let unknown = flags & !SOFTACL_CHUNK_ALL_RESIDENT;
            require!(unknown == 0, ACL_ERROR_INVALID_PARAM, "flags {unknown:#x} are unknown");
            let residency = if flags == 0 { Residency::One } else { Residency::All };
            let listed = variants.slice(variantCount, "variants")?.iter();
            let files = listed.map(|variant| Ok((variant.batchSize, variant.modelPath.path("modelPath")?)));
            let files = files.collect::<Result<Vec<_>>>()?;
            let initial = match (initialBatchSize, &files[..]) {
                (0, &[(only, _)]) => only,
                _ => initialBatchSize.max(1),
            };
            Ok(CHUNKS.create(Mutex::new(Chunk::new(Variants::read(&files, residency, LOADER)?, initial)?)))
        })
    })
}

/// Makes an output share an input's buffer, before the chunk is initialised. Their sizes must be equal.
///
/// A run gives what separate buffers would. A cache that the graph updates in part is not copied.
#[unsafe(no_mangle)]
pub extern "C" fn softaclChunkLink(chunk: *mut softaclChunk, inputIndex: usize, outputIndex: usize) -> aclError {
    boundary("softaclChunkLink", || with_chunk(chunk, |chunk| chunk.link(inputIndex, outputIndex)))
}

/// Loads the initial variant on the current device, and allocates, zeroed, the buffers that were not adopted.
#[unsafe(no_mangle)]
pub extern "C" fn softaclChunkInitialize(chunk: *mut softaclChunk) -> aclError {
    boundary("softaclChunkInitialize", || with_chunk(chunk, Chunk::initialize))
}

/// Copies host or device memory to the start of an input's buffer, up to its allocated size.
#[unsafe(no_mangle)]
pub extern "C" fn softaclChunkSetInput(
    chunk: *mut softaclChunk,
    index: usize,
    data: *const c_void,
    size: usize,
) -> aclError {
    boundary("softaclChunkSetInput", || {
        // SAFETY: the caller's contract: `data` has `size` bytes.
        let source = unsafe { Range::new(address_of(data, "data")?, size).resolve_or_host() }?;
        with_chunk(chunk, |chunk| chunk.set_input(index, &source))
    })
}

/// Before the chunk is initialised, adopts the buffer, which stays its owner's to free. Afterwards, copies its used
/// bytes.
#[unsafe(no_mangle)]
pub extern "C" fn softaclChunkSetInputFromBuffer(
    chunk: *mut softaclChunk,
    index: usize,
    buffer: In<softaclChunkBuffer>,
) -> aclError {
    boundary("softaclChunkSetInputFromBuffer", || {
        let softaclChunkBuffer { address, allocated, used } = buffer.read("buffer")?;
        let buffer_info =
            BufferInfo { allocated: Range::new(address_of(address, "the buffer's address")?, allocated), used };
        with_chunk(chunk, |chunk| chunk.set_input_from_buffer(index, buffer_info))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn softaclChunkGetInput(
    chunk: *const softaclChunk,
    index: usize,
    buffer: Out<softaclChunkBuffer>,
) -> aclError {
    boundary("softaclChunkGetInput", || buffer_of(chunk, Side::Input, index, buffer))
}

#[unsafe(no_mangle)]
pub extern "C" fn softaclChunkGetOutput(
    chunk: *const softaclChunk,
    index: usize,
    buffer: Out<softaclChunkBuffer>,
) -> aclError {
    boundary("softaclChunkGetOutput", || buffer_of(chunk, Side::Output, index, buffer))
}

/// Runs the current variant on the calling thread.
#[unsafe(no_mangle)]
pub extern "C" fn softaclChunkRun(chunk: *mut softaclChunk) -> aclError {
    boundary("softaclChunkRun", || with_chunk(chunk, Chunk::run))
}

/// Switches to another variant. The buffers keep their addresses and contents.
///
/// If there is no such variant, or it needs more than was allocated, or fails to load, the chunk stays as it was.
#[unsafe(no_mangle)]
pub extern "C" fn softaclChunkSwap(chunk: *mut softaclChunk, batchSize: usize) -> aclError {
    boundary("softaclChunkSwap", || with_chunk(chunk, |chunk| chunk.swap(batchSize)))
}

#[unsafe(no_mangle)]
pub extern "C" fn softaclChunkGetBatchSize(chunk: *const softaclChunk, batchSize: Out<usize>) -> aclError {
    boundary("softaclChunkGetBatchSize", || {
        batchSize.set("batchSize", || with_chunk(chunk, |chunk| chunk.batch_size()))
    })
}

/// Fills a description from `aclmdlCreateDesc` with the current variant's counts, names, types and dims.
#[unsafe(no_mangle)]
pub extern "C" fn softaclChunkGetDesc(chunk: *const softaclChunk, modelDesc: *mut aclmdlDesc) -> aclError {
    boundary("softaclChunkGetDesc", || fill(modelDesc, || with_chunk(chunk, |chunk| chunk.described())))
}

/// A line for each input and output, with its index, name, type, shape and bytes.
///
/// `size` gets the bytes needed, the final zero included. With a `capacity` of 0 that is all; too small a one fails.
#[unsafe(no_mangle)]
pub extern "C" fn softaclChunkGetSummary(
    chunk: *const softaclChunk,
    text: Out<c_char>,
    capacity: usize,
    size: Out<usize>,
) -> aclError {
    boundary("softaclChunkGetSummary", || {
        let summary = c_text(&with_chunk(chunk, |chunk| chunk.summary())?).into_bytes_with_nul();
        let needed = summary.len();
        size.required("size")?.write(needed);
        if capacity > 0 {
            require!(needed <= capacity, ACL_ERROR_INVALID_PARAM, "the summary needs {needed} bytes, not {capacity}");
            text.cast().required("text")?.write_all(&summary);
        }
        Ok(())
    })
}

/// Unloads, frees the chunk's own buffers, and forgets its links and adopted buffers. It can be initialised again.
#[unsafe(no_mangle)]
pub extern "C" fn softaclChunkRelease(chunk: *mut softaclChunk) -> aclError {
    boundary("softaclChunkRelease", || with_chunk(chunk, Chunk::release))
}

/// Ends the handle, and releases the chunk as soon as no decoder uses it.
#[unsafe(no_mangle)]
pub extern "C" fn softaclChunkDestroy(chunk: *mut softaclChunk) -> aclError {
    boundary("softaclChunkDestroy", || CHUNKS.remove(chunk).map(drop))
}
