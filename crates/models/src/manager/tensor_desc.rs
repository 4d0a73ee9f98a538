//! A caller's description of one tensor.

use std::ffi::CString;

use compiler::signature::Format;
use tensor::TensorType;

/// The only dim of a tensor whose rank is unknown.
const UNKNOWN_RANK: i64 = -2;

/// The `aclFormat` number.
pub fn format_number(format: Format) -> i32 {
    match format {
        Format::Nchw => 0,
        Format::Nhwc => 1,
        Format::Nd => 2,
        Format::Nc1hwc0 => 3,
        Format::Ndhwc => 27,
        Format::Ncdhw => 30,
    }
}

/// The type and format are AscendCL's numbers, unchecked: callers pass anything, and expect to read it back.
#[derive(Clone, Debug, Default)]
pub struct TensorDesc {
    pub data_type: i32,
    pub format: i32,
    pub dims: Vec<i64>,
    pub name: CString,
    pub shape_range: Vec<[i64; 2]>,
    /// The tensor's address, if it describes an operand of a failed operator.
    pub address: usize,
    pub operand: OperandSettings,
}

/// Settings that only a single-operator call reads. No getter reports them.
#[derive(Clone, Debug, Default)]
pub struct OperandSettings {
    pub storage_format: Option<i32>,
    pub storage_dims: Option<Vec<i64>>,
    pub constant: Vec<u8>,
    pub placement: i32,
    pub dynamic_input: CString,
    pub value_range: Vec<[i64; 2]>,
}

impl TensorDesc {
    pub fn of(ty: &TensorType, format: Format) -> Self {
        let mut desc = Self::default();
        desc.describe(ty, format);
        desc
    }

    /// Reuses the room for dims, so that repeated runs allocate nothing.
    pub fn describe(&mut self, ty: &TensorType, format: Format) {
        (self.data_type, self.format) = (ty.dtype.to_acl(), format_number(format));
        self.dims.clear();
        self.dims.extend(ty.dims.iter().map(|&dim| dim as i64));
    }

    pub fn rank(&self) -> Option<usize> {
        (self.dims.first() != Some(&UNKNOWN_RANK)).then_some(self.dims.len())
    }

    /// `None` when a dim is unknown or the product overflows.
    pub fn element_count(&self) -> Option<usize> {
        self.dims.iter().try_fold(1_usize, |count, &dim| count.checked_mul(dim.try_into().ok()?))
    }
}
