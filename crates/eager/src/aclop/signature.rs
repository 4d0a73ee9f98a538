//! The description of one operator, as a call or a compiled file gives it.

use std::fmt;

use ops::validate::sizes;
use tensor::{DType, Error, Result, Tensor, TensorType, ensure};

use super::attributes::Attributes;
use crate::promotion::type_name;

/// The type and the format of an optional input that is left out.
pub(super) const UNDEFINED: i32 = -1;
pub(super) const UNKNOWN_DIM: i64 = -1;
/// The only dim of a tensor whose rank is unknown.
pub(super) const UNKNOWN_RANK: i64 = -2;
pub(super) const NCHW: i32 = 0;
pub(super) const NHWC: i32 = 1;
pub(super) const ND: i32 = 2;
pub(super) const HWCN: i32 = 16;

/// The formats whose elements lie in row-major order.
pub(super) const PLAIN_FORMATS: &[(&str, i32)] = &[
    ("NCHW", NCHW),
    ("NHWC", NHWC),
    ("ND", ND),
    ("HWCN", HWCN),
    ("NDHWC", 27),
    ("NCDHW", 30),
    ("NC", 35),
    ("NCL", 47),
];
pub(super) const CHIP_FORMATS: &[(&str, i32)] = &[
    ("NC1HWC0", 3),
    ("FRACTAL_Z", 4),
    ("NC1HWC0_C04", 12),
    ("FRACTAL_NZ", 29),
    ("NDC1HWC0", 32),
    ("FRACTAL_Z_3D", 33),
];

fn format_name(format: i32) -> String {
    let found = PLAIN_FORMATS.iter().chain(CHIP_FORMATS).find(|known| known.1 == format);
    found.map_or_else(|| format.to_string(), |known| known.0.to_owned())
}

/// An input or an output. The type and the format are AscendCL's numbers.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Operand {
    pub data_type: i32,
    pub format: i32,
    pub dims: Vec<i64>,
    /// The lowest and the highest value of each dim, or only of each unknown dim. A highest value of -1 is no limit.
    pub ranges: Vec<[i64; 2]>,
    /// The elements of an input, if the host knows them.
    pub contents: Option<Vec<u8>>,
    /// Whether its buffer is in host memory.
    pub is_on_host: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Signature {
    pub op_type: String,
    pub inputs: Vec<Operand>,
    pub outputs: Vec<Operand>,
    pub attributes: Attributes,
}

impl Operand {
    /// A tensor in the format ND.
    pub fn new(data_type: i32, dims: &[i64]) -> Self {
        Self { data_type, format: ND, dims: dims.to_vec(), ..Self::default() }
    }

    /// Applies the format and the dims that a desc gives for its storage, where they change the order of the elements.
    pub fn stored_as(mut self, format: i32, dims: Option<&[i64]>) -> Self {
        let is_plain = PLAIN_FORMATS.iter().any(|plain| plain.1 == format) || format == UNDEFINED;
        if !is_plain {
            self.format = format;
        } else if let Some(dims) = dims
            && ![self.format, ND, UNDEFINED].contains(&format)
            && self.format != ND
            && dims != self.dims
        {
            (self.format, self.dims) = (format, dims.to_vec());
        }
        self
    }

    pub(super) fn is_absent(&self) -> bool {
        self.data_type == UNDEFINED
    }

    pub fn is_static(&self) -> bool {
        self.dims.iter().all(|&dim| dim >= 0)
    }

    /// The lowest and the highest value of each dim. An unknown dim without a range may have any value.
    pub(super) fn bounds(&self) -> Vec<[i64; 2]> {
        let (is_for_all, mut ranges) = (self.ranges.len() == self.dims.len(), self.ranges.iter().copied());
        let bound = |&dim: &i64| {
            let range = if is_for_all || dim < 0 { ranges.next() } else { None };
            if dim < 0 { range.unwrap_or([0, -1]) } else { [dim; 2] }
        };
        self.dims.iter().map(bound).collect()
    }

    pub(super) fn dtype(&self) -> Result<DType> {
        let is_plain = self.format == UNDEFINED || PLAIN_FORMATS.iter().any(|plain| plain.1 == self.format);
        ensure!(is_plain, "the format {} is not supported; use a plain one, such as ND", format_name(self.format));
        DType::from_acl(self.data_type)
            .ok_or_else(|| Error::invalid(format!("the data type {} is not supported", self.data_type)))
    }

    pub(super) fn ty(&self) -> Result<TensorType> {
        ensure!(self.is_static(), "the shape {:?} has an unknown dim", self.dims);
        let ty = TensorType::new(self.dtype()?, &sizes(&self.dims, "the shape")?);
        ty.check_size().map(|()| ty)
    }

    /// The size of its elements in bytes.
    pub fn bytes(&self) -> Result<usize> {
        Ok(self.ty()?.bytes())
    }

    pub(super) fn constant(&self) -> Result<Option<Tensor>> {
        let Some(contents) = &self.contents else { return Ok(None) };
        let ty = self.ty()?;
        let (needed, given) = (ty.bytes(), contents.len());
        ensure!(needed <= given, "{ty} needs {needed} bytes, but its constant has {given}");
        Tensor::from_bytes(ty, contents[..needed].to_vec().into()).map(Some)
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_absent() {
            return f.write_str("left out");
        }
        let dtype = DType::from_acl(self.data_type).map_or_else(|| format!("type {}", self.data_type), type_name);
        write!(f, "{dtype} {} {:?}", format_name(self.format), self.dims)?;
        if self.ranges.is_empty() { Ok(()) } else { write!(f, " in the ranges {:?}", self.ranges) }
    }
}

impl Signature {
    pub(super) fn operands(&self) -> impl Iterator<Item = &Operand> {
        self.inputs.iter().chain(&self.outputs)
    }

    pub fn is_static(&self) -> bool {
        self.operands().all(Operand::is_static)
    }
}
