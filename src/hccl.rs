//! HCCL's settings, which torch_npu applies at its start even in a single process. There are no collectives.
//!
//! Header: hccl/hccl.h

use std::sync::atomic::{AtomicI32, Ordering};

use crate::prelude::*;

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HcclResult {
    HCCL_SUCCESS = 0,
    HCCL_E_PARA = 1,
}

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum HcclConfig {
    HCCL_DETERMINISTIC = 0,
}

#[repr(C)]
pub union HcclConfigValue {
    pub value: i32,
}

static DETERMINISTIC: AtomicI32 = AtomicI32::new(0);

fn hccl_boundary(call: &str, body: impl FnOnce() -> Result<()>) -> HcclResult {
    if boundary(call, body) == ACL_SUCCESS { HcclResult::HCCL_SUCCESS } else { HcclResult::HCCL_E_PARA }
}

/// No effect: the setting is stored, but there are no collectives.
#[unsafe(no_mangle)]
pub extern "C" fn HcclSetConfig(config: Enum<HcclConfig>, configValue: HcclConfigValue) -> HcclResult {
    hccl_boundary("HcclSetConfig", || {
        config.get("config")?;
        // SAFETY: `value` is the union's only field.
        let value = unsafe { configValue.value };
        require!((0..=2).contains(&value), ACL_ERROR_INVALID_PARAM, "configValue is {value}, but must be 0, 1 or 2");
        DETERMINISTIC.store(value, Ordering::Relaxed);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn HcclGetConfig(config: Enum<HcclConfig>, configValue: Out<HcclConfigValue>) -> HcclResult {
    hccl_boundary("HcclGetConfig", || {
        config.get("config")?;
        configValue.set("configValue", || Ok(HcclConfigValue { value: DETERMINISTIC.load(Ordering::Relaxed) }))
    })
}
