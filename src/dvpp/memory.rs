//! Memory for DVPP.
//!
//! Header: acl/ops/acl_dvpp.h

use crate::prelude::*;
use crate::rt::memory::{aclrtMallocConfig, aclrtMemMallocPolicy, allocate, check_config};
use media::dvpp::Rules;
use runtime::context;
use runtime::memory::{self, Allocation, Origin, Padding, Policy};

fn allocation(size: usize) -> Result<Allocation> {
    let device = context::current()?.device;
    Rules::current()?;
    Allocation::on_device(device, size, Origin::Dvpp, Policy::HugeFirst, Padding::RoundedWithTail)
}

/// Device memory aligned to 128 bytes. The size is rounded up to 32 bytes, and 32 more are usable.
#[unsafe(no_mangle)]
pub extern "C" fn acldvppMalloc(devPtr: Out<*mut c_void>, size: usize) -> aclError {
    boundary("acldvppMalloc", || allocate(devPtr, size, || allocation(size)))
}

/// Inferred: `acldvppMalloc`; the policy and the attributes change nothing, and `cfg` may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn acldvppMallocWithCfg(
    devPtr: Out<*mut c_void>,
    size: usize,
    _policy: Enum<aclrtMemMallocPolicy>,
    cfg: Out<aclrtMallocConfig>,
) -> aclError {
    boundary("acldvppMallocWithCfg", || {
        check_config(cfg)?;
        allocate(devPtr, size, || allocation(size))
    })
}

/// Frees only memory from `acldvppMalloc`. Does not wait for queued work.
#[unsafe(no_mangle)]
pub extern "C" fn acldvppFree(devPtr: *mut c_void) -> aclError {
    boundary("acldvppFree", || memory::free(address_of(devPtr, "devPtr")?, |origin| origin == Origin::Dvpp))
}
