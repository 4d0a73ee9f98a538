//! Capturing streams, and updating captured kernels. Every function here refuses a NULL stream.
//!
//! Header: acl/acl_rt.h

use std::ptr::null_mut;
use std::sync::Arc;

use crate::prelude::*;
use runtime::capture::groups::{self, GROUPS};
use runtime::capture::modes::{self, Mode};
use runtime::capture::recording::{self, Status};
use runtime::stream::{self, Stream};

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclmdlRICaptureMode {
    ACL_MODEL_RI_CAPTURE_MODE_GLOBAL = 0,
    ACL_MODEL_RI_CAPTURE_MODE_THREAD_LOCAL = 1,
    ACL_MODEL_RI_CAPTURE_MODE_RELAXED = 2,
}

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclmdlRICaptureStatus {
    ACL_MODEL_RI_CAPTURE_STATUS_NONE = 0,
    ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE = 1,
    ACL_MODEL_RI_CAPTURE_STATUS_INVALIDATED = 2,
}

pub(super) fn non_null_stream(stream: aclrtStream) -> Result<Arc<Stream>> {
    stream::for_submission(address_of(stream, "stream")?)
}

pub(super) fn capture_mode(mode: Enum<aclmdlRICaptureMode>) -> Result<Mode> {
    use aclmdlRICaptureMode::*;
    Ok(match mode.get_or("mode", ACL_ERROR_RT_PARAM_INVALID)? {
        ACL_MODEL_RI_CAPTURE_MODE_GLOBAL => Mode::Global,
        ACL_MODEL_RI_CAPTURE_MODE_THREAD_LOCAL => Mode::ThreadLocal,
        ACL_MODEL_RI_CAPTURE_MODE_RELAXED => Mode::Relaxed,
    })
}

/// From here on the stream's asynchronous work is stored, and not run.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlRICaptureBegin(stream: aclrtStream, mode: Enum<aclmdlRICaptureMode>) -> aclError {
    boundary("aclmdlRICaptureBegin", || recording::begin(&*non_null_stream(stream)?, capture_mode(mode)?))
}

/// A capture that cannot be completed is discarded, and gives NULL.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlRICaptureEnd(stream: aclrtStream, modelRI: Out<aclmdlRI>) -> aclError {
    boundary("aclmdlRICaptureEnd", || {
        modelRI.required("modelRI")?.write(null_mut());
        modelRI.set("modelRI", || Ok(recording::end(&*non_null_stream(stream)?)? as aclmdlRI))
    })
}

/// One of the results may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlRICaptureGetInfo(
    stream: aclrtStream,
    status: Out<aclmdlRICaptureStatus>,
    modelRI: Out<aclmdlRI>,
) -> aclError {
    use aclmdlRICaptureStatus::*;
    boundary("aclmdlRICaptureGetInfo", || {
        let (status, model) = (status.optional(), modelRI.optional());
        require!(status.is_some() || model.is_some(), ACL_ERROR_INVALID_PARAM, "status and modelRI are both NULL");
        let (state, handle) = match recording::status(&*stream::get(stream)?) {
            None => (ACL_MODEL_RI_CAPTURE_STATUS_NONE, 0),
            Some((Status::Active, handle)) => (ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE, handle),
            Some((Status::Invalidated, handle)) => (ACL_MODEL_RI_CAPTURE_STATUS_INVALIDATED, handle),
        };
        status.inspect(|status| status.write(state));
        model.inspect(|model| model.write(handle as aclmdlRI));
        Ok(())
    })
}

/// Swaps the calling thread's mode with `*mode`.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlRICaptureThreadExchangeMode(mode: Out<aclmdlRICaptureMode>) -> aclError {
    use aclmdlRICaptureMode::*;
    boundary("aclmdlRICaptureThreadExchangeMode", || {
        let wanted = capture_mode(mode.as_input().cast().read("mode")?)?;
        mode.set("mode", || match modes::exchange(wanted) {
            Mode::Global => Ok(ACL_MODEL_RI_CAPTURE_MODE_GLOBAL),
            Mode::ThreadLocal => Ok(ACL_MODEL_RI_CAPTURE_MODE_THREAD_LOCAL),
            Mode::Relaxed => Ok(ACL_MODEL_RI_CAPTURE_MODE_RELAXED),
        })
    })
}

/// The kernels that the capturing stream is given next form a group, which can be updated.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlRICaptureTaskGrpBegin(stream: aclrtStream) -> aclError {
    boundary("aclmdlRICaptureTaskGrpBegin", || recording::begin_group(&*non_null_stream(stream)?))
}

/// The model owns the handle.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlRICaptureTaskGrpEnd(stream: aclrtStream, handle: Out<aclrtTaskGrp>) -> aclError {
    boundary("aclmdlRICaptureTaskGrpEnd", || {
        handle.set("handle", || Ok(recording::end_group(&*non_null_stream(stream)?)? as aclrtTaskGrp))
    })
}

/// The kernels that the stream is given next replace the group's, one for one, and are not run.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlRICaptureTaskUpdateBegin(stream: aclrtStream, handle: aclrtTaskGrp) -> aclError {
    boundary("aclmdlRICaptureTaskUpdateBegin", || groups::begin_update(&*non_null_stream(stream)?, GROUPS.get(handle)?))
}

/// The replacement takes effect in this stream's order, and lasts.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlRICaptureTaskUpdateEnd(stream: aclrtStream) -> aclError {
    boundary("aclmdlRICaptureTaskUpdateEnd", || groups::end_update(&non_null_stream(stream)?))
}
