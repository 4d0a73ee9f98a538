//! The options of the operator compiler.
//!
//! Header: acl/acl_op_compiler.h

use std::collections::BTreeMap;

use parking_lot::Mutex;

use crate::prelude::*;

#[repr(i32)]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, CheckedBitPattern)]
pub enum aclCompileOpt {
    ACL_PRECISION_MODE = 0,
    ACL_AICORE_NUM = 1,
    ACL_AUTO_TUNE_MODE = 2,
    ACL_OP_SELECT_IMPL_MODE = 3,
    ACL_OPTYPELIST_FOR_IMPLMODE = 4,
    ACL_OP_DEBUG_LEVEL = 5,
    ACL_DEBUG_DIR = 6,
    ACL_OP_COMPILER_CACHE_MODE = 7,
    ACL_OP_COMPILER_CACHE_DIR = 8,
    ACL_OP_PERFORMANCE_MODE = 9,
    ACL_OP_JIT_COMPILE = 10,
    ACL_OP_DETERMINISTIC = 11,
    ACL_CUSTOMIZE_DTYPES = 12,
    ACL_OP_PRECISION_MODE = 13,
    ACL_ALLOW_HF32 = 14,
    ACL_PRECISION_MODE_V2 = 15,
    ACL_OP_DEBUG_OPTION = 16,
}

#[repr(i32)]
#[derive(Clone, Copy, CheckedBitPattern)]
pub enum aclCompileFlag {
    ACL_OP_COMPILE_DEFAULT = 0,
    ACL_OP_COMPILE_FUZZ = 1,
}

pub type aclOpCompileFlag = aclCompileFlag;

static OPTIONS: Mutex<BTreeMap<aclCompileOpt, Vec<u8>>> = Mutex::new(BTreeMap::new());

/// Compiling just in time starts as disabled, so that clients choose the aclnn operators.
fn value_of(opt: Enum<aclCompileOpt>) -> Result<Vec<u8>> {
    let opt = opt.get("opt")?;
    let default = if opt == aclCompileOpt::ACL_OP_JIT_COMPILE { "disable" } else { "" };
    Ok(OPTIONS.lock().get(&opt).cloned().unwrap_or_else(|| default.into()))
}

/// No effect: the value is only stored, for `aclGetCompileopt`.
#[unsafe(no_mangle)]
pub extern "C" fn aclSetCompileopt(opt: Enum<aclCompileOpt>, value: In<c_char>) -> aclError {
    boundary("aclSetCompileopt", || {
        OPTIONS.lock().insert(opt.get("opt")?, value.c_str("value")?.to_bytes().to_vec());
        Ok(())
    })
}

/// Inferred: the size counts the final zero.
#[unsafe(no_mangle)]
pub extern "C" fn aclGetCompileoptSize(opt: Enum<aclCompileOpt>) -> usize {
    boundary_or("aclGetCompileoptSize", 0, || Ok(value_of(opt)?.len() + 1))
}

/// An option that was never set is empty, but `ACL_OP_JIT_COMPILE` is `disable`.
#[unsafe(no_mangle)]
pub extern "C" fn aclGetCompileopt(opt: Enum<aclCompileOpt>, value: Out<c_char>, length: usize) -> aclError {
    boundary("aclGetCompileopt", || value.write_text(&value_of(opt)?, length, "value", ACL_ERROR_INVALID_PARAM))
}

/// No effect: every operator takes any shape without a new compile.
#[unsafe(no_mangle)]
pub extern "C" fn aclopSetCompileFlag(flag: Enum<aclOpCompileFlag>) -> aclError {
    boundary("aclopSetCompileFlag", || flag.get("flag").map(drop))
}
