//! The profiler's lifecycle.
//!
//! Header: acl/acl_prof.h

pub mod marks;
pub mod subscription;

use std::ptr::null_mut;

use super::prelude::*;
use inspect::profile::{self, Selection, kinds};
use runtime::machine::device;
use runtime::table::Table;

pub const ACL_PROF_ACL_API: u64 = 0x1;
pub const ACL_PROF_TASK_TIME: u64 = 0x2;
pub const ACL_PROF_AICORE_METRICS: u64 = 0x4;
pub const ACL_PROF_AICPU: u64 = 0x8;
pub const ACL_PROF_L2CACHE: u64 = 0x10;
pub const ACL_PROF_HCCL_TRACE: u64 = 0x20;
pub const ACL_PROF_TRAINING_TRACE: u64 = 0x40;
pub const ACL_PROF_MSPROFTX: u64 = 0x80;
pub const ACL_PROF_RUNTIME_API: u64 = 0x100;
pub const ACL_PROF_TASK_TIME_L0: u64 = 0x800;
pub const ACL_PROF_TASK_MEMORY: u64 = 0x1000;
pub const ACL_PROF_OP_ATTR: u64 = 0x4000;
pub const ACL_PROF_AICORE_SHAPE: u64 = 0x800000000;

const CALL_BITS: u64 = ACL_PROF_ACL_API | ACL_PROF_RUNTIME_API;
const TASK_BITS: u64 = ACL_PROF_TASK_TIME | ACL_PROF_TASK_TIME_L0 | ACL_PROF_AICORE_METRICS | ACL_PROF_AICPU;
/// Accepted, though they add nothing on a CPU.
const OTHER_BITS: u64 = ACL_PROF_L2CACHE
    | ACL_PROF_HCCL_TRACE
    | ACL_PROF_TRAINING_TRACE
    | ACL_PROF_TASK_MEMORY
    | ACL_PROF_OP_ATTR
    | ACL_PROF_AICORE_SHAPE;
const MOST_DEVICES: u32 = 64;
const LONGEST_PATH: usize = 4096;
const LONGEST_SETTING: usize = 256;

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclprofAicoreMetrics {
    ACL_AICORE_ARITHMETIC_UTILIZATION = 0,
    ACL_AICORE_PIPE_UTILIZATION = 1,
    ACL_AICORE_MEMORY_BANDWIDTH = 2,
    ACL_AICORE_L0B_AND_WIDTH = 3,
    ACL_AICORE_RESOURCE_CONFLICT_RATIO = 4,
    ACL_AICORE_MEMORY_UB = 5,
    ACL_AICORE_L2_CACHE = 6,
    ACL_AICORE_PIPE_EXECUTE_UTILIZATION = 7,
    ACL_AICORE_MEMORY_ACCESS = 8,
    ACL_AICORE_NONE = 255,
}

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclprofConfigType {
    ACL_PROF_ARGS_MIN = 0,
    ACL_PROF_STORAGE_LIMIT = 1,
    ACL_PROF_SYS_HARDWARE_MEM_FREQ = 3,
    ACL_PROF_LLC_MODE = 4,
    ACL_PROF_SYS_IO_FREQ = 5,
    ACL_PROF_SYS_INTERCONNECTION_FREQ = 6,
    ACL_PROF_DVPP_FREQ = 7,
    ACL_PROF_HOST_SYS = 8,
    ACL_PROF_HOST_SYS_USAGE = 9,
    ACL_PROF_HOST_SYS_USAGE_FREQ = 10,
    ACL_PROF_LOW_POWER_FREQ = 11,
    ACL_PROF_SYS_MEM_SERVICEFLOW = 12,
    ACL_PROF_SYS_CPU_FREQ = 13,
    ACL_PROF_OPTYPE = 14,
    ACL_PROF_NTS_METRICS = 15,
    ACL_PROF_PATH = 16,
    ACL_PROF_ARGS_MAX = 17,
}

pub struct aclprofConfig;
pub struct aclprofStopConfig;
pub struct aclprofAicoreEvents;

static CONFIGS: Table<Selection> = Table::new("profiling configuration", ACL_ERROR_INVALID_PARAM);

/// Checks a string that comes with its length.
fn check_length(text: &In<c_char>, length: usize, longest: usize, name: &str) -> Result<()> {
    let actual = text.c_str(name)?.count_bytes();
    require!(
        (1..=longest).contains(&actual),
        ACL_ERROR_INVALID_PARAM,
        "{name} has {actual} bytes, and must have 1 to {longest}"
    );
    require!(
        length == actual,
        ACL_ERROR_INVALID_PARAM,
        "{name} has {actual} bytes, but its length is given as {length}"
    );
    Ok(())
}

/// The results go to a new `PROF_*` folder under the path, which is created if need be.
#[unsafe(no_mangle)]
pub extern "C" fn aclprofInit(profilerResultPath: In<c_char>, length: usize) -> aclError {
    boundary("aclprofInit", || {
        profile::require_control()?;
        check_length(&profilerResultPath, length, LONGEST_PATH, "profilerResultPath")?;
        profile::init(profilerResultPath.path("profilerResultPath")?)
    })
}

/// Returns `ACL_ERROR_PROFILING_FAILURE` if results could not be written; profiling ends all the same.
#[unsafe(no_mangle)]
pub extern "C" fn aclprofFinalize() -> aclError {
    boundary("aclprofFinalize", profile::finalize)
}

/// No effect: the settings are checked, but they control hardware samplers that only a card has.
#[unsafe(no_mangle)]
pub extern "C" fn aclprofSetConfig(
    configType: Enum<aclprofConfigType>,
    config: In<c_char>,
    configLength: usize,
) -> aclError {
    boundary("aclprofSetConfig", || {
        profile::require_control()?;
        let kind = configType.get("configType")?;
        let is_bound = matches!(kind, aclprofConfigType::ACL_PROF_ARGS_MIN | aclprofConfigType::ACL_PROF_ARGS_MAX);
        require!(!is_bound, ACL_ERROR_INVALID_PARAM, "{kind:?} is no setting");
        check_length(&config, configLength, LONGEST_SETTING, "config")
    })
}

/// `dataTypeConfig` is a mask of the `ACL_PROF_` bits, and `aicoreEvents` must be NULL. Returns NULL on failure.
#[unsafe(no_mangle)]
pub extern "C" fn aclprofCreateConfig(
    deviceIdList: Out<u32>,
    deviceNums: u32,
    aicoreMetrics: Enum<aclprofAicoreMetrics>,
    aicoreEvents: *const aclprofAicoreEvents,
    dataTypeConfig: u64,
) -> *mut aclprofConfig {
    boundary_or("aclprofCreateConfig", null_mut(), || {
        let is_count = (1..=MOST_DEVICES).contains(&deviceNums);
        require!(is_count, ACL_ERROR_INVALID_PARAM, "deviceNums is {deviceNums}, and must be 1 to {MOST_DEVICES}");
        require!(aicoreEvents.is_null(), ACL_ERROR_INVALID_PARAM, "aicoreEvents must be NULL");
        let mut devices = deviceIdList.as_input().slice(deviceNums as usize, "deviceIdList")?.to_vec();
        devices.iter().try_for_each(|&id| device(id).map(drop))?;
        devices.sort_unstable();
        require!(devices.is_sorted_by(|a, b| a < b), ACL_ERROR_INVALID_PARAM, "deviceIdList names a device twice");
        let groups = [(CALL_BITS, kinds::CALLS), (TASK_BITS, kinds::TASKS), (ACL_PROF_MSPROFTX, kinds::MARKS)];
        let kinds = groups.into_iter().filter(|(bits, _)| dataTypeConfig & bits != 0).map(|(_, kind)| kind).sum();
        let metrics = aicoreMetrics.get("aicoreMetrics")? as i32;
        Ok(CONFIGS.create(Selection { devices, kinds, mask: dataTypeConfig, metrics }))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclprofDestroyConfig(profilerConfig: *const aclprofConfig) -> aclError {
    boundary("aclprofDestroyConfig", || CONFIGS.remove(profilerConfig).map(drop))
}

/// Configurations with different devices may be started at the same time.
#[unsafe(no_mangle)]
pub extern "C" fn aclprofStart(profilerConfig: *const aclprofConfig) -> aclError {
    boundary("aclprofStart", || {
        let selection = CONFIGS.get(profilerConfig)?;
        let unknown = selection.mask & !(CALL_BITS | TASK_BITS | ACL_PROF_MSPROFTX | OTHER_BITS);
        require!(unknown == 0, ACL_ERROR_PROF_MODULES_UNSUPPORTED, "dataTypeConfig has the unknown bits {unknown:#x}");
        profile::start(&selection)
    })
}

/// Takes a configuration equal to that of the start. Tasks that are still queued are not recorded.
#[unsafe(no_mangle)]
pub extern "C" fn aclprofStop(profilerConfig: *const aclprofConfig) -> aclError {
    boundary("aclprofStop", || profile::stop(&*CONFIGS.get(profilerConfig)?))
}
