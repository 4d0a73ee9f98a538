//! Contexts.
//!
//! Header: acl/acl_rt.h

use crate::prelude::*;
use runtime::machine::device;
use runtime::{context, setup};

/// The new context, which has a default stream of its own, becomes the thread's current one.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtCreateContext(context: Out<aclrtContext>, deviceId: i32) -> aclError {
    boundary("aclrtCreateContext", || {
        context.set("context", || Ok(setup::create_context(device(deviceId)?)?.handle as aclrtContext))
    })
}

/// Waits for its work, and destroys its streams, events and notifies. Threads that used it are left with none.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtDestroyContext(context: aclrtContext) -> aclError {
    boundary("aclrtDestroyContext", || setup::destroy_context(context))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtSetCurrentContext(context: aclrtContext) -> aclError {
    boundary("aclrtSetCurrentContext", || context::get(context).map(|context| context.make_current()))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetCurrentContext(context: Out<aclrtContext>) -> aclError {
    boundary("aclrtGetCurrentContext", || context.set("context", || Ok(context::current()?.handle as aclrtContext)))
}

/// The stream that NULL stands for.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtCtxGetCurrentDefaultStream(stream: Out<aclrtStream>) -> aclError {
    boundary("aclrtCtxGetCurrentDefaultStream", || {
        stream.set("stream", || Ok(context::current()?.default_stream() as aclrtStream))
    })
}

/// `active` is 1 while the device is set. `flags` must be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetPrimaryCtxState(deviceId: i32, flags: Out<u32>, active: Out<i32>) -> aclError {
    boundary("aclrtGetPrimaryCtxState", || {
        require!(flags.optional().is_none(), ACL_ERROR_INVALID_PARAM, "flags is reserved, and must be NULL");
        active.set("active", || Ok(device(deviceId)?.is_set().into()))
    })
}
