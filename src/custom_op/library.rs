//! Loading a library of custom operators, and reading its table.

use std::ffi::{CStr, c_char, c_int, c_void};

use bytes::Bytes;

use super::types::{SOFTACL_OP_VERSION, softaclOp, softaclOpCall, softaclOpLibrary};
use sys::library::LoadedImage;
use tensor::ensure;
use tensor::{Error, Result};

pub type Callback = unsafe extern "C" fn(*mut softaclOpCall) -> c_int;

pub struct Operator {
    pub domain: String,
    pub op_type: String,
    pub infer: Callback,
    pub compute: Callback,
    pub create_state: Option<unsafe extern "C" fn() -> *mut c_void>,
    pub destroy_state: Option<unsafe extern "C" fn(*mut c_void)>,
}

pub struct Library {
    pub image: Bytes,
    pub operators: Vec<Operator>,
    _code: LoadedImage,
}

impl Library {
    /// # Safety
    /// This runs the library's code, which must follow softacl/custom_op.h.
    pub unsafe fn load(image: &[u8]) -> Result<Self> {
        let unloadable = |error| Error::invalid(format!("it cannot be loaded: {error}"));
        // SAFETY: the caller's contract.
        let (code, table) = unsafe {
            let code = LoadedImage::load(image).map_err(unloadable)?;
            let entry: unsafe extern "C" fn() -> *const softaclOpLibrary =
                code.symbol("softaclGetOpLibrary").map_err(unloadable)?;
            (code, entry().as_ref())
        };
        let &softaclOpLibrary { version, ops, opCount } =
            table.ok_or_else(|| Error::invalid("softaclGetOpLibrary returned NULL"))?;
        let is_known = (1..=SOFTACL_OP_VERSION).contains(&version);
        ensure!(is_known, "its version is {version}, and this release knows 1 to {SOFTACL_OP_VERSION}");
        ensure!(!ops.is_null() && opCount > 0, "it has no operators");
        // SAFETY: as above.
        let operators = unsafe { std::slice::from_raw_parts(ops, opCount).iter().map(|op| Operator::read(op)) };
        let operators = operators.collect::<Result<_>>()?;
        Ok(Self { image: Bytes::copy_from_slice(image), operators, _code: code })
    }
}

impl Operator {
    /// # Safety
    /// The strings of `op` must be null or end in a zero.
    unsafe fn read(op: &softaclOp) -> Result<Self> {
        // SAFETY: the caller's contract.
        let text = |at: *const c_char| (!at.is_null()).then(|| unsafe { CStr::from_ptr(at) }.to_string_lossy().into());
        let op_type: String = text(op.opType).ok_or_else(|| Error::invalid("an operator has no opType"))?;
        let (Some(infer), Some(compute)) = (op.infer, op.compute) else {
            return Err(Error::invalid(format!("operator {op_type} lacks infer or compute")));
        };
        let domain = text(op.domain).unwrap_or_default();
        Ok(Self { domain, op_type, infer, compute, create_state: op.createState, destroy_state: op.destroyState })
    }
}
