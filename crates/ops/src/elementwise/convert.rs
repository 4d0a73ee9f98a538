//! Loops that convert a tile between any two element types.

use bytemuck::{cast_slice, cast_slice_mut};
use half::{bf16, f16};
use kernels::gemm::Format;
use kernels::halves;
use kernels::simd::Cpu;
use num_traits::AsPrimitive;
use tensor::{DType, Element, Result, dispatch};

pub type Convert = fn(&[u8], &mut [u8]);

#[inline(always)]
fn each<A: Element, Y: Element>(from: &[u8], to: &mut [u8], convert: impl Fn(A) -> Y) {
    cast_slice_mut(to).iter_mut().zip(cast_slice(from)).for_each(|(to, &from)| *to = convert(from));
}

pub fn conversion(from: DType, to: DType) -> Result<Convert> {
    use DType::{BF16, Bool, F16, F32, I32, U64};
    match (from, to) {
        (F16, F32) => Ok(|x, y| halves::widen(Cpu::chosen(), Format::F16, x, cast_slice_mut(y))),
        (BF16, F32) => Ok(|x, y| halves::widen(Cpu::chosen(), Format::BF16, x, cast_slice_mut(y))),
        (F32, F16) => Ok(|x, y| halves::round(Cpu::chosen(), Format::F16, cast_slice(x), y)),
        (F32, BF16) => Ok(|x, y| halves::round(Cpu::chosen(), Format::BF16, cast_slice(x), y)),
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
