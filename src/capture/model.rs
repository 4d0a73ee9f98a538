//! Running, describing and destroying a captured or built model.
//!
//! Header: acl/acl_rt.h

use crate::prelude::*;
use crate::rt::callback::aclrtCallback;
use runtime::capture::{GRAPHS, debug};
use runtime::stream;
use runtime::wait_queue::Deadline;

/// Adds each kernel's arguments.
pub const ACL_MDLRI_DEBUG_JSON_PRINT_VERBOSE: u32 = 1;

pub type aclmdlRITask = *mut c_void;

/// Queues the whole model as one task. Replays of one model never overlap, and a failed task ends its replay.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlRIExecuteAsync(modelRI: aclmdlRI, stream: aclrtStream) -> aclError {
    boundary("aclmdlRIExecuteAsync", || GRAPHS.get(modelRI)?.submit(&stream::for_submission(stream)?))
}

/// Runs the model and waits. `timeout` is -1, or a positive number of milliseconds.
///
/// Inferred: the published tables do not list the signature.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlRIExecute(modelRI: aclmdlRI, timeout: i32) -> aclError {
    boundary("aclmdlRIExecute", || GRAPHS.get(modelRI)?.submit_and_wait(Deadline::for_synchronize(timeout)?))
}

/// Stops the run of a built model, which then fails with `ACL_ERROR_RT_MODEL_ABORT_NORMAL`.
///
/// Inferred: the published tables do not list the signature.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlRIAbort(modelRI: aclmdlRI) -> aclError {
    boundary("aclmdlRIAbort", || GRAPHS.get(modelRI)?.abort())
}

/// Waits up to 10 s for its replays. Streams that are still bound are unbound.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlRIDestroy(modelRI: aclmdlRI) -> aclError {
    boundary("aclmdlRIDestroy", || GRAPHS.get(modelRI)?.destroy())
}

/// Inferred: the published tables do not list the signature.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlRIDestroyRegisterCallback(
    modelRI: aclmdlRI,
    func: aclrtCallback,
    userData: *mut c_void,
) -> aclError {
    let data = userData as usize;
    boundary("aclmdlRIDestroyRegisterCallback", || {
        let function = func.ok_or_else(|| Error::null("func"))?;
        GRAPHS
            .get(modelRI)?
            .on_destroy
            .set(function as usize, Some(move |()| function.call_back((data as *mut c_void,))));
        Ok(())
    })
}

/// Inferred: the published tables do not list the signature.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlRIDestroyUnregisterCallback(modelRI: aclmdlRI, func: aclrtCallback) -> aclError {
    boundary("aclmdlRIDestroyUnregisterCallback", || {
        let function = func.ok_or_else(|| Error::null("func"))?;
        GRAPHS.get(modelRI).map(|graph| graph.on_destroy.remove(function as usize))
    })
}

/// Inferred: a serial number in the process.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlRIGetId(modelRI: aclmdlRI, modelRIId: Out<u32>) -> aclError {
    boundary("aclmdlRIGetId", || modelRIId.set("modelRIId", || Ok(GRAPHS.get(modelRI)?.id)))
}

/// The name is cut at 512 bytes.
///
/// Inferred: the published tables do not list the signature.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlRISetName(modelRI: aclmdlRI, name: In<c_char>) -> aclError {
    boundary("aclmdlRISetName", || {
        GRAPHS.get(modelRI)?.set_name(name.c_str("name")?.to_bytes());
        Ok(())
    })
}

/// Inferred: the published tables do not list the signature.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlRIGetName(modelRI: aclmdlRI, maxLen: u32, name: Out<c_char>) -> aclError {
    boundary("aclmdlRIGetName", || {
        name.write_text(&GRAPHS.get(modelRI)?.name(), maxLen as usize, "name", ACL_ERROR_RT_PARAM_INVALID)
    })
}

/// `*count` is the room in `array`, and becomes the number of handles.
fn list(handles: &[usize], array: Out<*mut c_void>, count: Out<u32>) -> Result<()> {
    let (room, needed) = (count.as_input().read("the count")? as usize, handles.len());
    count.set("the count", || Ok(needed as u32))?;
    if let Some(array) = array.cast::<usize>().optional() {
        require!(needed <= room, ACL_ERROR_RT_INSUFFICIENT_INPUT_ARRAY, "the array holds {room} of {needed} handles");
        array.write_all(handles);
    }
    Ok(())
}

/// With a NULL array it gives only the count.
///
/// Inferred: the published tables do not list the signature.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlRIGetStreams(modelRI: aclmdlRI, streams: Out<aclrtStream>, numStreams: Out<u32>) -> aclError {
    boundary("aclmdlRIGetStreams", || list(&GRAPHS.get(modelRI)?.streams(), streams, numStreams))
}

/// For a stream that `aclmdlRIGetStreams` gave. With a NULL array it gives only the count.
///
/// Inferred: the published tables do not list the signature.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlRIGetTasksByStream(
    stream: aclrtStream,
    tasks: Out<aclmdlRITask>,
    numTasks: Out<u32>,
) -> aclError {
    boundary("aclmdlRIGetTasksByStream", || list(&debug::tasks_of(stream::get(stream)?.handle)?, tasks, numTasks))
}

/// Writes a trace with one box for each task, for Perfetto. Its times are not measured.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlRIDebugJsonPrint(modelRI: aclmdlRI, path: In<c_char>, flags: u32) -> aclError {
    boundary("aclmdlRIDebugJsonPrint", || {
        GRAPHS.get(modelRI)?.write_trace(path.path("path")?, flags & ACL_MDLRI_DEBUG_JSON_PRINT_VERBOSE != 0)
    })
}

/// Logs each task at the INFO level.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlRIDebugPrint(modelRI: aclmdlRI) -> aclError {
    boundary("aclmdlRIDebugPrint", || GRAPHS.get(modelRI).map(|graph| graph.write_to_log()))
}
