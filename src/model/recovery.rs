//! Recovering models after a fault.
//!
//! Header: acl/acl_mdl.h

use crate::prelude::*;
use models::manager::recovery::recover_all;
use runtime::machine::device;

/// Moves the current device's models into the current context, under their old ids. It fails on the first whose lent
/// memory or queues are gone.
#[unsafe(no_mangle)]
pub extern "C" fn aclRecoverAllHcclTasks(deviceId: i32) -> aclError {
    boundary("aclRecoverAllHcclTasks", || recover_all(device(deviceId)?))
}
