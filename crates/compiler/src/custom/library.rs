//! Loaded libraries of operators: one copy for equal bytes, which goes with its last user.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::{Arc, Weak};

use bytes::Bytes;
use parking_lot::Mutex;

use super::OPT_IN;
use crate::custom_op::{SOFTACL_OP_VERSION, softaclOp, softaclOpCall, softaclOpLibrary};
use sys::library::LoadedImage;
use tensor::ensure;
use tensor::{Error, Result};

pub type Callback = unsafe extern "C" fn(*mut softaclOpCall) -> c_int;

pub struct Operator {
    domain: String,
    op_type: String,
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
    pub fn shared(image: &[u8], may_load: bool) -> Result<Arc<Self>> {
        static LOADED: Mutex<Vec<Weak<Library>>> = Mutex::new(Vec::new());
        let mut loaded = LOADED.lock();
        loaded.retain(|library| library.strong_count() > 0);
        if let Some(library) = loaded.iter().filter_map(Weak::upgrade).find(|library| library.image == image) {
            return Ok(library);
        }
        ensure!(may_load, "it is native code; if you trust the file, set {OPT_IN}=1 or call softaclAllowEmbeddedCode");
        let library = Arc::new(Self::load(image)?);
        loaded.push(Arc::downgrade(&library));
        Ok(library)
    }

    fn load(image: &[u8]) -> Result<Self> {
        let unloadable = |error| Error::invalid(format!("it cannot be loaded: {error}"));
        // SAFETY: the user has agreed to run this code, whose side of the interface softacl/custom_op.h states.
        let (code, table) = unsafe {
            let code = LoadedImage::load(image).map_err(unloadable)?;
            let entry: unsafe extern "C" fn() -> *const softaclOpLibrary =
                code.symbol("softaclGetOpLibrary").map_err(unloadable)?;
            (code, entry().as_ref())
        };
        let &softaclOpLibrary { version, ops, opCount } =
            table.ok_or_else(|| Error::invalid("softaclGetOpLibrary returned NULL"))?;
        ensure!(version == SOFTACL_OP_VERSION, "its version is {version}, and this release knows {SOFTACL_OP_VERSION}");
        ensure!(!ops.is_null() && opCount > 0, "it has no operators");
        // SAFETY: as above.
        let listed = unsafe { std::slice::from_raw_parts(ops, opCount) };
        let operators = listed.iter().map(Operator::read).collect::<Result<_>>()?;
        Ok(Self { image: Bytes::copy_from_slice(image), operators, _code: code })
    }

    pub fn position(&self, domain: &str, op_type: &str) -> Option<usize> {
        self.operators.iter().position(|operator| operator.domain == domain && operator.op_type == op_type)
    }
}

impl Operator {
    fn read(op: &softaclOp) -> Result<Self> {
        // SAFETY: the library's strings end in a zero.
        let text = |at: *const c_char| (!at.is_null()).then(|| unsafe { CStr::from_ptr(at) }.to_string_lossy().into());
        let op_type: String = text(op.opType).ok_or_else(|| Error::invalid("an operator has no opType"))?;
        let (Some(infer), Some(compute)) = (op.infer, op.compute) else {
            return Err(Error::invalid(format!("operator {op_type} lacks infer or compute")));
        };
        let domain = text(op.domain).unwrap_or_default();
        Ok(Self { domain, op_type, infer, compute, create_state: op.createState, destroy_state: op.destroyState })
    }
}
