//! PyTorch's rules for mixing element types, and the names that aclnn's messages give them.

use tensor::DType::{self, *};

pub const FLOATS: &[DType] = &[F32, F16, BF16, F64];
/// The types that the cube core multiplies.
pub const CUBE_TYPES: &[DType] = &[F32, F16, BF16];
pub const ALL_TYPES: &[DType] = &[F32, F16, BF16, F64, I8, I16, I32, I64, U8, U16, U32, U64, Bool];

#[derive(PartialEq, PartialOrd)]
enum Category {
    Boolean,
    Integer,
    Float,
}

fn category(dtype: DType) -> Category {
    match dtype {
        Bool => Category::Boolean,
        _ if dtype.is_float() => Category::Float,
        _ => Category::Integer,
    }
}

/// The common type of two tensors, if they have one.
pub fn promote(a: DType, b: DType) -> Option<DType> {
    Some(match (a, b) {
        _ if a == b => a,
        (U16 | U32 | U64, _) | (_, U16 | U32 | U64) => return None,
        (F16, BF16) | (BF16, F16) => F32,
        (I8, U8) | (U8, I8) => I16,
        _ if (category(a), a.size()) > (category(b), b.size()) => a,
        _ => b,
    })
}

/// A scalar changes a tensor's type only if it is of a higher category, and then to that category's default type.
pub fn promote_with_scalar(tensor: DType, scalar: DType) -> DType {
    match category(scalar) {
        lower if lower <= category(tensor) => tensor,
        Category::Float => F32,
        _ => I64,
    }
}

/// Whether a result may be stored in an output. A float cannot become an integer, and a number cannot become a bool.
pub fn can_cast(result: DType, output: DType) -> bool {
    category(result) <= category(output)
}

/// Such as `DT_INT32`.
pub fn type_name(dtype: DType) -> String {
    match dtype {
        F32 => "DT_FLOAT".into(),
        F64 => "DT_DOUBLE".into(),
        _ => format!("DT_{}", dtype.name().to_uppercase()),
    }
}
