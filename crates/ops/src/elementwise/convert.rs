//! Loops that convert a tile between any two element types.

use bytemuck::{cast_slice, cast_slice_mut};
use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};
use num_traits::AsPrimitive;
use tensor::{DType, Element, Result, dispatch};

pub type Convert = fn(&[u8], &mut [u8]);

#[inline(always)]
fn each<A: Element, Y: Element>(from: &[u8], to: &mut [u8], convert: impl Fn(A) -> Y) {
    cast_slice_mut(to).iter_mut().zip(cast_slice(from)).for_each(|(to, &from)| *to = convert(from));
}

fn half_to_f32<T: Element>(from: &[u8], to: &mut [u8])
where
    [T]: HalfFloatSliceExt,
{
    cast_slice::<u8, T>(from).convert_to_f32_slice(cast_slice_mut(to));
}

fn f32_to_half<T: Element>(from: &[u8], to: &mut [u8])
where
    [T]: HalfFloatSliceExt,
{
    cast_slice_mut::<u8, T>(to).convert_from_f32_slice(cast_slice(from));
}

pub fn conversion(from: DType, to: DType) -> Result<Convert> {
    use DType::{BF16, Bool, F16, F32, I32, U64};
    match (from, to) {
        (F16, F32) => Ok(half_to_f32::<f16>),
        (BF16, F32) => Ok(half_to_f32::<bf16>),
        (F32, F16) => Ok(f32_to_half::<f16>),
        (F32, BF16) => Ok(f32_to_half::<bf16>),
        (Bool, _) => dispatch!(all, to, Y => Ok(|x, y| each(x, y, |x: u8| Y::of_i64((x != 0).into())))),
        (_, Bool) => dispatch!(all, from, A => Ok(|x, y| each(x, y, |x: A| u8::from(x != A::default())))),
        _ if to.is_float() => dispatch!(all, from, A => {
            dispatch!([F16 => f16, BF16 => bf16, F32 => f32, F64 => f64], to, Y => Ok(|x, y| each::<A, Y>(x, y, A::as_)))
        }),
        _ if from.is_integer() => {
            dispatch!(integers, from, A => dispatch!(bits, to, Y => Ok(|x, y| each::<A, Y>(x, y, A::as_))))
        }
        // As in C on common machines, a float that lies just outside a narrow type wraps around.
        _ => dispatch!([F16 => f16, BF16 => bf16, F32 => f32, F64 => f64], from, A => match to {
            I32 => Ok(|x, y| each::<A, i32>(x, y, A::as_)),
            U64 => Ok(|x, y| each(x, y, |x: A| if x < A::default() { x.as_i64() as u64 } else { x.as_() })),
            _ => dispatch!(bits, to, Y => Ok(|x, y| each(x, y, |x: A| Y::of_i64(x.as_i64())))),
        }),
    }
}
