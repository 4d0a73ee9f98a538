//! The single operators that the process has loaded.
//!
//! Header: acl/acl_op.h

use eager::aclop::{Registry, Signature};
use once_cell::sync::Lazy;
use parking_lot::RwLock;

use crate::prelude::*;

static REGISTRY: Lazy<RwLock<Registry>> = Lazy::new(RwLock::default);

pub(super) fn add(model: Signature) {
    REGISTRY.write().add(model);
}

pub(super) fn find(call: &Signature) -> Result<()> {
    REGISTRY.read().find(call)
}
