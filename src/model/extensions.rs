//! The model manager's functions that AscendCL does not have.
//!
//! Header: softacl/model.h

use super::dataset::aclmdlDataset;
use super::execute::with_request;
use super::load::{file_source, memory_source, queue_bindings};
use crate::prelude::*;
use compiler::custom::allow_embedded_code;
use models::manager::load::LoadOptions;
use models::manager::online::load_onnx;
use models::manager::output_block::return_to_allocator;
use models::manager::queue_bindings::QueueBindings;
use models::manager::queued::load_with_queues;
use models::manager::source::Source;
use models::manager::{Results, registry};
use runtime::memory::Range;
use runtime::{messages, stream};

/// In place of an output or status queue: the items are dropped.
pub const SOFTACL_NO_QUEUE: u32 = 0xFFFFFFFF;
/// Every item starts with a `softaclQueueHeader`. Those of inputs are checked, and those of outputs are filled in.
pub const SOFTACL_QUEUE_HEADERS: u32 = 1;
/// Inputs with the same request id form a run, in whatever order they arrive. It implies `SOFTACL_QUEUE_HEADERS`.
pub const SOFTACL_QUEUE_MATCH_IDS: u32 = 2;

#[repr(C)]
pub struct softaclQueueConfig {
    /// `sizeof(softaclQueueConfig)`, by which later releases tell which fields there are.
    pub structSize: usize,
    pub inputQ: In<u32>,
    pub inputQNum: usize,
    pub outputQ: In<u32>,
    pub outputQNum: usize,
    /// Gets a `softaclQueueStatus` for each request; or `SOFTACL_NO_QUEUE`.
    pub statusQ: u32,
    /// `SOFTACL_QUEUE_` flags.
    pub flags: u32,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct softaclMemoryRange {
    pub address: *mut c_void,
    pub size: usize,
}

/// Called once for each accepted request, in order, on the model's worker.
/// After a failure, `aclGetRecentErrMsg` says why.
pub type softaclModelListener =
    Option<extern "C" fn(modelId: u32, result: aclError, output: *mut aclmdlDataset, userData: *mut c_void)>;

fn load_online(source: Source<'_>, flags: In<*const c_char>, count: usize, on: aclrtStream) -> Result<u32> {
    let flags = flags.cast::<In<c_char>>();
    let words = flags.slice(count, "flags")?.iter().map(|word| word.text("a flag").map(String::from));
    let words = words.collect::<Result<_>>()?;
    let stream = (!on.is_null()).then(|| stream::for_submission(on)).transpose()?;
    load_onnx(source, words, &LoadOptions { stream, ..LoadOptions::default() }).map(registry::insert)
}

/// Writes as many items as fit, and returns how many there are.
fn write_list<T: Copy>(list: Out<T>, capacity: usize, items: &[T]) -> Result<usize> {
    if capacity > 0 {
        list.required("the array")?.write_all(&items[..capacity.min(items.len())]);
    }
    Ok(items.len())
}

fn configured_bindings(config: In<softaclQueueConfig>) -> Result<QueueBindings> {
    let size = config.cast::<usize>().read("config")?;
    require!(size == size_of::<softaclQueueConfig>(), ACL_ERROR_INVALID_PARAM, "structSize {size} is unknown");
    let &softaclQueueConfig { inputQ, inputQNum, outputQ, outputQNum, statusQ, flags, .. } =
        &config.slice(1, "config")?[0];
    let unknown = flags & !(SOFTACL_QUEUE_HEADERS | SOFTACL_QUEUE_MATCH_IDS);
    require!(unknown == 0, ACL_ERROR_INVALID_PARAM, "flags {unknown:#x} are unknown");
    let matches_ids = flags & SOFTACL_QUEUE_MATCH_IDS != 0;
    Ok(QueueBindings {
        status: statusQ,
        has_headers: flags != 0,
        matches_ids,
        ..queue_bindings(inputQ, inputQNum, outputQ, outputQNum)?
    })
}

/// Compiles an ONNX file in this process and loads it. `flags` are atc's, such as `--input_shape=x:1,3`.
///
/// With a stream, submitted requests run on it, and its allocator, if any, supplies the weight and work memory.
#[unsafe(no_mangle)]
pub extern "C" fn softaclModelLoadOnnx(
    modelPath: In<c_char>,
    flags: In<*const c_char>,
    flagCount: usize,
    stream: aclrtStream,
    modelId: Out<u32>,
) -> aclError {
    boundary("softaclModelLoadOnnx", || {
        modelId.set("modelId", || load_online(file_source(&modelPath)?, flags, flagCount, stream))
    })
}

/// The bytes may be freed after the call. They cannot refer to external data.
#[unsafe(no_mangle)]
pub extern "C" fn softaclModelLoadOnnxFromMem(
    model: In<c_void>,
    modelSize: usize,
    flags: In<*const c_char>,
    flagCount: usize,
    stream: aclrtStream,
    modelId: Out<u32>,
) -> aclError {
    boundary("softaclModelLoadOnnxFromMem", || {
        modelId.set("modelId", || load_online(memory_source(&model.cast(), modelSize)?, flags, flagCount, stream))
    })
}

/// `aclmdlLoadFromFileWithQ`, with headers, request ids and a status queue.
#[unsafe(no_mangle)]
pub extern "C" fn softaclModelLoadWithQueues(
    modelPath: In<c_char>,
    config: In<softaclQueueConfig>,
    modelId: Out<u32>,
) -> aclError {
    boundary("softaclModelLoadWithQueues", || {
        let queues = configured_bindings(config)?;
        modelId.set("modelId", || load_with_queues(file_source(&modelPath)?, &LoadOptions::default(), queues))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn softaclModelLoadFromMemWithQueues(
    model: In<c_void>,
    modelSize: usize,
    config: In<softaclQueueConfig>,
    modelId: Out<u32>,
) -> aclError {
    boundary("softaclModelLoadFromMemWithQueues", || {
        let queues = configured_bindings(config)?;
        modelId.set("modelId", || {
            load_with_queues(memory_source(&model.cast(), modelSize)?, &LoadOptions::default(), queues)
        })
    })
}

/// Gives the model a worker that serves submitted requests in order. At most `queueDepth` may wait.
#[unsafe(no_mangle)]
pub extern "C" fn softaclModelStart(modelId: u32, queueDepth: usize) -> aclError {
    boundary("softaclModelStart", || registry::get(modelId)?.start(queueDepth))
}

/// Waits for the running request, and fails those that wait. Unloading does the same. Harmless if not started.
#[unsafe(no_mangle)]
pub extern "C" fn softaclModelStop(modelId: u32) -> aclError {
    boundary("softaclModelStop", || registry::get(modelId)?.stop())
}

/// Queues a run with the datasets of `aclmdlExecute`, and returns at once. The memory and `output` must last until the
/// listener is called. `ACL_ERROR_RT_QUEUE_FULL` means that it may be tried again.
#[unsafe(no_mangle)]
pub extern "C" fn softaclModelSubmit(
    modelId: u32,
    input: *const aclmdlDataset,
    output: *mut aclmdlDataset,
    listener: softaclModelListener,
    userData: *mut c_void,
) -> aclError {
    boundary("softaclModelSubmit", || {
        let listener = listener.ok_or_else(|| Error::null("listener"))?;
        let (output_handle, user_data) = (output as usize, userData as usize);
        with_request(modelId, input, output, true, |request, sink| {
            let model = sink.model.clone();
            let complete = move |outcome: Result<Results<'_>>| {
                let delivered = outcome.and_then(|results| sink.deliver(results));
                let result = delivered.as_ref().map_or_else(|error| error.code, |()| ACL_SUCCESS);
                delivered.unwrap_or_else(|error| messages::record("softaclModelSubmit", error));
                listener.call_back((modelId, result, output_handle as *mut _, user_data as *mut _));
            };
            model.submit(request, Box::new(complete))
        })
    })
}

/// `softaclModelSubmit`, returning the request's own result.
#[unsafe(no_mangle)]
pub extern "C" fn softaclModelSubmitAndWait(
    modelId: u32,
    input: *const aclmdlDataset,
    output: *mut aclmdlDataset,
) -> aclError {
    boundary("softaclModelSubmitAndWait", || {
        with_request(modelId, input, output, true, |request, sink| sink.deliver(sink.model.submit_and_wait(request)?))
    })
}

/// How many submitted requests wait, and whether one is running.
#[unsafe(no_mangle)]
pub extern "C" fn softaclModelGetBacklog(modelId: u32, waiting: Out<usize>, running: Out<bool>) -> aclError {
    boundary("softaclModelGetBacklog", || {
        let (waiting, running) = (waiting.required("waiting")?, running.required("running")?);
        let (count, is_running) = registry::get(modelId)?.backlog();
        waiting.write(count);
        running.write(is_running);
        Ok(())
    })
}

/// From 0, the most urgent, to 7. It applies to runs that start later.
#[unsafe(no_mangle)]
pub extern "C" fn softaclModelSetPriority(modelId: u32, priority: i32) -> aclError {
    boundary("softaclModelSetPriority", || registry::get(modelId)?.set_priority(priority))
}

#[unsafe(no_mangle)]
pub extern "C" fn softaclModelGetPriority(modelId: u32, priority: Out<i32>) -> aclError {
    boundary("softaclModelGetPriority", || priority.set("priority", || Ok(registry::get(modelId)?.priority().into())))
}

/// Whether some shape of the model is known only at run time.
#[unsafe(no_mangle)]
pub extern "C" fn softaclModelIsRanged(modelId: u32, isRanged: Out<bool>) -> aclError {
    boundary("softaclModelIsRanged", || isRanged.set("isRanged", || Ok(registry::get(modelId)?.signature().ranged)))
}

/// The gear that was last set for the model, or else its largest. `count` gets the number of its values, which is 0 for
/// a model without gears, and `values` the first `capacity` of them.
#[unsafe(no_mangle)]
pub extern "C" fn softaclModelGetCurrentGear(
    modelId: u32,
    values: Out<usize>,
    capacity: usize,
    count: Out<usize>,
) -> aclError {
    boundary("softaclModelGetCurrentGear", || {
        count.set("count", || write_list(values, capacity, registry::get(modelId)?.current_gear()))
    })
}

/// The indexes of the inputs that a gear model's `--input_shape` named, in that flag's order, which is the order of
/// `aclmdlSetInputDynamicDims`. `count` gets their number, and `indexes` the first `capacity` of them.
#[unsafe(no_mangle)]
pub extern "C" fn softaclModelGetGearInputs(
    modelId: u32,
    indexes: Out<usize>,
    capacity: usize,
    count: Out<usize>,
) -> aclError {
    boundary("softaclModelGetGearInputs", || {
        count.set("count", || {
            let model = registry::get(modelId)?;
            write_list(indexes, capacity, model.signature().gears.as_ref().map_or(&[], |gears| &gears.named_inputs))
        })
    })
}

/// The bytes of work memory that a run uses; 0 for a range model.
#[unsafe(no_mangle)]
pub extern "C" fn softaclModelGetPeakMemory(modelId: u32, size: Out<usize>) -> aclError {
    boundary("softaclModelGetPeakMemory", || size.set("size", || Ok(registry::get(modelId)?.peak_work_bytes())))
}

/// Moves the work memory of a static or gear model to another block. The old one is never touched again.
#[unsafe(no_mangle)]
pub extern "C" fn softaclModelSetWorkMemory(modelId: u32, workPtr: *mut c_void, workSize: usize) -> aclError {
    boundary("softaclModelSetWorkMemory", || {
        let block = Range::new(address_of(workPtr, "workPtr")?, workSize);
        registry::get(modelId)?.move_work(block)
    })
}

/// Lets later runs take each output that they allocate from the allocator that is registered on their stream. For
/// `aclmdlExecute`, that is the stream that the model was loaded on. Without an allocator, a run allocates as
/// `aclrtMalloc` does. It is off by default. While it is on, free these outputs with `softaclModelFreeOutput`.
#[unsafe(no_mangle)]
pub extern "C" fn softaclModelUseStreamAllocator(modelId: u32, enabled: bool) -> aclError {
    boundary("softaclModelUseStreamAllocator", || {
        registry::get(modelId).map(|model| model.use_stream_allocator(enabled))
    })
}

/// Frees an output that a run allocated: through the allocator that it came from, or else as `aclrtFree` does. The
/// model and the stream may be gone.
#[unsafe(no_mangle)]
pub extern "C" fn softaclModelFreeOutput(output: *mut c_void) -> aclError {
    boundary("softaclModelFreeOutput", || {
        let address = address_of(output, "output")?;
        if return_to_allocator(address) { Ok(()) } else { crate::rt::memory::free(address) }
    })
}

/// Tells the model that an address range has new backing. `count` gets the number of parts of it that the model uses,
/// and `parts` the first `capacity` of them.
#[unsafe(no_mangle)]
pub extern "C" fn softaclModelNotifyRemap(
    modelId: u32,
    address: *mut c_void,
    size: usize,
    parts: Out<softaclMemoryRange>,
    capacity: usize,
    count: Out<usize>,
) -> aclError {
    boundary("softaclModelNotifyRemap", || {
        count.set("count", || {
            let used = registry::get(modelId)?.parts_in_use(Range::new(address_of(address, "address")?, size));
            let to_c = |part: &Range| softaclMemoryRange { address: part.address as *mut c_void, size: part.len };
            write_list(parts, capacity, &used.iter().map(to_c).collect::<Vec<_>>())
        })
    })
}

/// Describes the model and its tasks. `size` gets the bytes needed, the final zero included; `text` may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn softaclModelGetDebugJson(
    modelId: u32,
    text: Out<c_char>,
    capacity: usize,
    size: Out<usize>,
) -> aclError {
    boundary("softaclModelGetDebugJson", || {
        let size = size.required("size")?;
        let json = registry::get(modelId)?.debug_json() + "\0";
        size.write(json.len());
        let Some(text) = text.cast().optional() else { return Ok(()) };
        require!(capacity >= json.len(), ACL_ERROR_INVALID_PARAM, "capacity is {capacity}, below {}", json.len());
        text.write_all(json.as_bytes());
        Ok(())
    })
}

/// Lets later loads run the libraries of custom operators that model files carry.
/// Allow it only for files that you trust.
#[unsafe(no_mangle)]
pub extern "C" fn softaclAllowEmbeddedCode(allowed: bool) -> aclError {
    boundary("softaclAllowEmbeddedCode", || {
        allow_embedded_code(allowed);
        Ok(())
    })
}
