//! Borrowed dense, row-major tensors.

use super::{DType, Element, Result, TensorType, try_collect};
use crate::{dispatch, ensure};

#[derive(Clone, Copy)]
pub struct TensorRef<'a> {
    pub ty: &'a TensorType,
    pub bytes: &'a [u8],
}

impl<'a> TensorRef<'a> {
    /// The elements, as any type of the right width.
    pub fn data<T: Element>(&self) -> &'a [T] {
        debug_assert_eq!(size_of::<T>(), self.ty.dtype.size());
        if self.bytes.is_empty() { &[] } else { bytemuck::cast_slice(self.bytes) }
    }

    /// The elements of an integer or bool tensor, widened.
    pub fn to_i64s(&self) -> Result<Vec<i64>> {
        ensure!(!self.ty.dtype.is_float(), "expected integers, not {}", self.ty);
        dispatch!(all, self.ty.dtype, T => try_collect(self.data::<T>().iter().map(|each| each.as_i64())))
    }

    pub fn to_f64s(&self) -> Result<Vec<f64>> {
        dispatch!(all, self.ty.dtype, T => try_collect(self.data::<T>().iter().map(|each| each.as_f64())))
    }

    /// The only element, whatever the rank.
    pub fn scalar_f64(&self) -> Result<f64> {
        ensure!(self.ty.count() == 1, "expected a single value, not {}", self.ty);
        dispatch!(all, self.ty.dtype, T => Ok(self.data::<T>()[0].as_f64()))
    }

    pub fn scalar_i64(&self) -> Result<i64> {
        ensure!(self.ty.count() == 1, "expected a single value, not {}", self.ty);
        dispatch!(all, self.ty.dtype, T => Ok(self.data::<T>()[0].as_i64()))
    }

    pub fn dtype(&self) -> DType {
        self.ty.dtype
    }
}

pub struct TensorMut<'a> {
    pub ty: &'a TensorType,
    pub bytes: &'a mut [u8],
}

impl<'a> TensorMut<'a> {
    /// The elements, as any type of the right width.
    pub fn into_data<T: Element>(self) -> &'a mut [T] {
        debug_assert_eq!(size_of::<T>(), self.ty.dtype.size());
        if self.bytes.is_empty() { &mut [] } else { bytemuck::cast_slice_mut(self.bytes) }
    }
}
