//! The types in which graphs cross the interface.
//!
//! Header: softacl/pass.h
//!
//! ```c
//! // Passes: rewrites of a model's graph, which the compiler runs. Operators have their ONNX names and meaning.
//! //
//! // In a graph, each input is a "Data" node, each constant a "Constant" node, and one "NetOutput" node reads the
//! // outputs. Pointers that a function hands out last as long as the graph or context that they came from.
//!
//! // A library in $ASCEND_OPP_PATH/vendors/NAME/custom_fusion_passes/ defines this, and registers its passes in it.
//! #ifdef __cplusplus
//! extern "C"
//! #endif
//! __attribute__((visibility("default"))) aclError softaclRegisterPasses(void);
//! ```

use bytes::Bytes;

use super::retained::Retained;
use super::{each, refused};
use crate::prelude::*;
use graph::Attribute;
use graph::{Declared, Dim};
use tensor::{Block, DType, Tensor};

pub struct softaclGraph;

/// A node of one graph, or of a copy of it. 0 is no node.
pub type softaclNode = u64;

/// One output of a node, that is, a tensor; or one input, where a function says so. With node 0, a left-out input.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct softaclNodeIo {
    pub node: softaclNode,
    pub index: usize,
}

/// A type, and for a constant its dense, row-major elements.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct softaclGraphTensor {
    /// An `aclDataType`; `ACL_DT_UNDEFINED` if nothing is known.
    pub dataType: i32,
    /// -1 if it is not known.
    pub rank: i32,
    /// -1 for an axis whose size is not fixed.
    pub dims: *const i64,
    /// NULL unless the tensor is a constant.
    pub data: *const c_void,
    /// The size of the data, in bytes.
    pub size: usize,
}

#[repr(i32)]
#[derive(Clone, Copy, CheckedBitPattern)]
pub enum softaclAttrKind {
    /// The node has no such attribute.
    SOFTACL_ATTR_NONE = 0,
    SOFTACL_ATTR_INT = 1,
    SOFTACL_ATTR_FLOAT = 2,
    SOFTACL_ATTR_STRING = 3,
    SOFTACL_ATTR_TENSOR = 4,
    SOFTACL_ATTR_INTS = 5,
    SOFTACL_ATTR_FLOATS = 6,
    SOFTACL_ATTR_STRINGS = 7,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct softaclAttr {
    pub kind: Enum<softaclAttrKind>,
    /// 1 for a single value.
    pub count: usize,
    /// An array of `int64_t`, `float`, `const char *` or `softaclGraphTensor`.
    pub values: *const c_void,
}

const UNKNOWN: i32 = -1;

// SAFETY: it only carries pointers to C, which are never followed on this side once it is kept.
unsafe impl Send for softaclGraphTensor {}

impl softaclGraphTensor {
    pub(super) fn describing(declared: Option<&Declared>, constant: Option<Tensor>, retained: &Retained) -> Self {
        let size_of = |dim: &Dim| dim.fixed().map_or(UNKNOWN.into(), |size| size as i64);
        let dims = declared.and_then(|declared| declared.dims.as_ref());
        let described = Self {
            dataType: declared.map_or(UNKNOWN, |declared| declared.dtype.to_acl()),
            rank: dims.map_or(UNKNOWN, |dims| dims.len() as i32),
            dims: retained.list(dims.into_iter().flatten().map(size_of).collect()),
            data: constant.as_ref().map_or(std::ptr::null(), |tensor| tensor.bytes().as_ptr().cast()),
            size: constant.as_ref().map_or(0, |tensor| tensor.bytes().len()),
        };
        retained.keep(constant);
        described
    }

    /// The type in a tensor that the caller filled in.
    ///
    /// # Safety
    /// A C caller must have supplied its pointers.
    pub(super) unsafe fn declared(&self) -> Result<Option<Declared>> {
        if self.dataType == UNKNOWN {
            return Ok(None);
        }
        let unknown = || Error::invalid_param(format!("graphs cannot hold data type {}", self.dataType));
        let dim = |size: i64| Ok(usize::try_from(size).map_or(Dim::Open(String::new()), Dim::Fixed));
        // SAFETY: the caller's contract.
        let dims = unsafe { In::from_caller(self.dims) };
        let dims = usize::try_from(self.rank).ok().map(|rank| each(dims, rank, "dims", dim));
        let declared = Declared { dtype: DType::from_acl(self.dataType).ok_or_else(unknown)?, dims: dims.transpose()? };
        declared.fixed().map_or(Ok(()), |ty| ty.check_size()).map_err(refused)?;
        Ok(Some(declared))
    }

    /// Copies a value that the caller filled in.
    ///
    /// # Safety
    /// A C caller must have supplied its pointers.
    pub(super) unsafe fn constant(&self) -> Result<Tensor> {
        // SAFETY: the caller's contract.
        let (declared, data) = unsafe { (self.declared()?, In::from_caller(self.data.cast::<u8>())) };
        let ty = declared.and_then(|declared| declared.fixed());
        let ty = ty.ok_or_else(|| Error::invalid_param("a constant needs a data type and fixed dims"))?;
        require!(self.size == ty.bytes(), ACL_ERROR_INVALID_PARAM, "{ty} has {} bytes, not {}", ty.bytes(), self.size);
        let mut block = Block::copy_of(data.slice(self.size, "data")?).map_err(refused)?;
        if ty.dtype == DType::Bool {
            block.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
        }
        Tensor::from_bytes(ty, Bytes::from_owner(block)).map_err(refused)
    }
}

impl softaclAttr {
    pub(super) fn describing(attribute: Option<&Attribute>, retained: &Retained) -> Self {
        use softaclAttrKind::*;
        fn listed<T: Send + 'static>(kind: softaclAttrKind, values: Vec<T>, retained: &Retained) -> softaclAttr {
            softaclAttr { kind: Enum::from_raw(kind as i32), count: values.len(), values: retained.list(values).cast() }
        }
        let address = |text: &String| retained.text(text).expose_provenance();
        match attribute {
            None => listed(SOFTACL_ATTR_NONE, Vec::<i64>::new(), retained),
            Some(Attribute::Int(value)) => listed(SOFTACL_ATTR_INT, vec![*value], retained),
            Some(Attribute::Float(value)) => listed(SOFTACL_ATTR_FLOAT, vec![*value], retained),
            Some(Attribute::Text(value)) => listed(SOFTACL_ATTR_STRING, vec![address(value)], retained),
            Some(Attribute::Ints(values)) => listed(SOFTACL_ATTR_INTS, values.clone(), retained),
            Some(Attribute::Floats(values)) => listed(SOFTACL_ATTR_FLOATS, values.clone(), retained),
            Some(Attribute::Texts(values)) => {
                listed(SOFTACL_ATTR_STRINGS, values.iter().map(address).collect(), retained)
            }
            Some(Attribute::Tensor(tensor)) => {
                let described =
                    softaclGraphTensor::describing(Some(&tensor.ty().into()), Some(tensor.clone()), retained);
                listed(SOFTACL_ATTR_TENSOR, vec![described], retained)
            }
        }
    }

    /// Copies a value that the caller filled in.
    ///
    /// # Safety
    /// A C caller must have supplied its pointers.
    pub(super) unsafe fn attribute(&self) -> Result<Option<Attribute>> {
        use softaclAttrKind::*;
        // SAFETY: the caller's contract, which also covers the pointers among the values.
        let (values, constant) =
            unsafe { (In::from_caller(self.values), |tensor: softaclGraphTensor| tensor.constant()) };
        let text = |text: In<c_char>| Ok(text.text("a string")?.into_owned());
        Ok(Some(match self.kind.get("kind")? {
            SOFTACL_ATTR_NONE => return Ok(None),
            SOFTACL_ATTR_INT => Attribute::Int(values.cast().read("values")?),
            SOFTACL_ATTR_FLOAT => Attribute::Float(values.cast().read("values")?),
            SOFTACL_ATTR_STRING => Attribute::Text(text(values.cast().read("values")?)?),
            SOFTACL_ATTR_TENSOR => Attribute::Tensor(constant(values.cast().read("values")?)?),
            SOFTACL_ATTR_INTS => Attribute::Ints(each(values.cast(), self.count, "values", Ok)?),
            SOFTACL_ATTR_FLOATS => Attribute::Floats(each(values.cast(), self.count, "values", Ok)?),
            SOFTACL_ATTR_STRINGS => Attribute::Texts(each(values.cast(), self.count, "values", text)?),
        }))
    }
}
