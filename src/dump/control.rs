//! Switching dumps on and off.
//!
//! Header: acl/acl_rt.h

use crate::prelude::*;
use inspect::dump;

/// Models that are loaded from now on can be dumped operator by operator.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlInitDump() -> aclError {
    boundary("aclmdlInitDump", dump::init)
}

/// Takes a JSON file with a `dump` object, which replaces the earlier one.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlSetDump(dumpCfgPath: In<c_char>) -> aclError {
    boundary("aclmdlSetDump", || dump::set(dumpCfgPath.path("dumpCfgPath")))
}

/// Ends dumping. Returns `ACL_ERROR_WRITE_FILE` if a file could not be written meanwhile.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlFinalizeDump() -> aclError {
    boundary("aclmdlFinalizeDump", dump::finalize)
}

/// Refuses: the record is in the private format of the vendor's profiler.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtCacheLastTaskOpInfo(infoPtr: *const c_void, infoSize: usize) -> aclError {
    let _ = (infoPtr, infoSize);
    boundary("aclrtCacheLastTaskOpInfo", || {
        Err(Error::unsupported("softacl's profiler takes no records of the vendor's"))
    })
}
