//! Element types, and the macros that pick a Rust type for one at run time.

use std::fmt;

use half::{bf16, f16};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum DType {
    F32,
    F16,
    BF16,
    F64,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    /// One byte, 0 or 1, read and written as `u8`.
    Bool,
}

/// Each type with its ONNX `TensorProto.DataType` number, name and size.
const TYPES: [(DType, i32, &str, usize); 13] = [
    (DType::F32, 1, "float32", 4),
    (DType::F16, 10, "float16", 2),
    (DType::BF16, 16, "bfloat16", 2),
    (DType::F64, 11, "float64", 8),
    (DType::I8, 3, "int8", 1),
    (DType::I16, 5, "int16", 2),
    (DType::I32, 6, "int32", 4),
    (DType::I64, 7, "int64", 8),
    (DType::U8, 2, "uint8", 1),
    (DType::U16, 4, "uint16", 2),
    (DType::U32, 12, "uint32", 4),
    (DType::U64, 13, "uint64", 8),
    (DType::Bool, 9, "bool", 1),
];

impl DType {
    pub fn from_onnx(number: i64) -> super::Result<Self> {
        let row = TYPES.iter().find(|row| i64::from(row.1) == number);
        row.map(|row| row.0)
            .ok_or_else(|| super::Error::unsupported(format!("ONNX data type {number} is not supported")))
    }

    pub fn to_onnx(self) -> i32 {
        TYPES[self as usize].1
    }

    pub fn name(self) -> &'static str {
        TYPES[self as usize].2
    }

    pub fn size(self) -> usize {
        TYPES[self as usize].3
    }

    pub fn is_half(self) -> bool {
        matches!(self, Self::F16 | Self::BF16)
    }

    pub fn is_float(self) -> bool {
        self.is_half() || matches!(self, Self::F32 | Self::F64)
    }

    pub fn is_integer(self) -> bool {
        !self.is_float() && self != Self::Bool
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A Rust type that tensors hold. Conversions behave as Rust's `as`.
pub trait Element: bytemuck::Pod + PartialOrd + Default + fmt::Debug + Send + Sync {
    const DTYPE: DType;
    fn as_f64(self) -> f64;
    fn as_i64(self) -> i64;
    fn of_f64(value: f64) -> Self;
    fn of_i64(value: i64) -> Self;
}

macro_rules! elements {
    ($($rust:ty => $dtype:ident),*) => {$(
        impl Element for $rust {
            const DTYPE: DType = DType::$dtype;
            #[inline]
            fn as_f64(self) -> f64 {
                num_traits::AsPrimitive::as_(self)
            }
            #[inline]
            fn as_i64(self) -> i64 {
                num_traits::AsPrimitive::as_(self)
            }
            #[inline]
            fn of_f64(value: f64) -> Self {
                num_traits::AsPrimitive::as_(value)
            }
            #[inline]
            fn of_i64(value: i64) -> Self {
                num_traits::AsPrimitive::as_(value)
            }
        }
    )*};
}

elements!(f32 => F32, f16 => F16, bf16 => BF16, f64 => F64, i8 => I8, i16 => I16, i32 => I32, i64 => I64);
elements!(u8 => U8, u16 => U16, u32 => U32, u64 => U64);

/// Evaluates `$body`, a `Result`, with `$T` naming the Rust type of `$dtype`; other types are `Unsupported`.
///
/// The set is `floats` (f32, f64), `integers`, `numbers` (both), `all` (halves and bool, as `u8`, too), `bits` (the
/// unsigned type of the same width, for code that only moves elements) or a list such as `[F32 => f32, U8 => u8]`.
#[macro_export]
macro_rules! dispatch {
    (floats, $($rest:tt)+) => { $crate::dispatch!([F32 => f32, F64 => f64], $($rest)+) };
    (integers, $($rest:tt)+) => {
        $crate::dispatch!(
            [I8 => i8, I16 => i16, I32 => i32, I64 => i64, U8 => u8, U16 => u16, U32 => u32, U64 => u64], $($rest)+)
    };
    (numbers, $($rest:tt)+) => {
        $crate::dispatch!(
            [F32 => f32, F64 => f64, I8 => i8, I16 => i16, I32 => i32, I64 => i64, U8 => u8, U16 => u16, U32 => u32,
             U64 => u64], $($rest)+)
    };
    (all, $($rest:tt)+) => {
        $crate::dispatch!(
            [F32 => f32, F16 => half::f16, BF16 => half::bf16, F64 => f64, I8 => i8, I16 => i16, I32 => i32,
             I64 => i64, U8 | Bool => u8, U16 => u16, U32 => u32, U64 => u64], $($rest)+)
    };
    (bits, $($rest:tt)+) => {
        $crate::dispatch!(
            [I8 | U8 | Bool => u8, F16 | BF16 | I16 | U16 => u16, F32 | I32 | U32 => u32, F64 | I64 | U64 => u64],
            $($rest)+)
    };
    ([$($($variant:ident)|+ => $rust:ty),+], $dtype:expr, $T:ident => $body:expr) => {
        match $dtype {
            $($($crate::tensor::DType::$variant)|+ => {
                type $T = $rust;
                $body
            })+
            #[allow(unreachable_patterns)]
            other => Err($crate::tensor::Error::unsupported(format!("{other} is not supported here"))),
        }
    };
}
