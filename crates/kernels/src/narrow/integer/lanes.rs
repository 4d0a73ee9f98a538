//! The x86 instructions for pairs of 16-bit integers.

use std::arch::x86_64::*;
use std::mem::transmute;

use rten_simd::Simd;
use rten_simd::isa::{Avx2Isa, Avx512Isa};
use rten_simd::ops::IntOps;

use crate::shuffle::Shuffle;
use crate::simd::MAX_LANES;

pub(super) const LANE_NUMBERS: [i32; MAX_LANES] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];

pub(super) trait PairLanes: Shuffle {
    /// Like [`crate::simd::Lanes::enter`], with the instruction of `add_products` too.
    fn enter_integer<R>(self, work: impl FnOnce() -> R) -> R;

    /// Adds to each sum the two products of its 16-bit halves in `a` and `b`.
    fn add_products(self, sums: Self::I32, a: Self::I32, b: Self::I32) -> Self::I32;

    /// Lane `i` of the result is lane `lanes[i]` of the vector.
    fn permute(self, vector: Self::F32, lanes: Self::I32) -> Self::F32;
}

impl PairLanes for Avx512Isa {
    #[inline(always)]
    fn enter_integer<R>(self, work: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx512f,avx512vl,avx512bw,avx512dq,avx512vnni,f16c")]
        #[inline(never)]
        fn enabled<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: `IntegerProduct::new` picks this instruction set only where the CPU has VNNI.
        unsafe { enabled(work) }
    }

    #[inline(always)]
    fn add_products(self, sums: Self::I32, a: Self::I32, b: Self::I32) -> Self::I32 {
        // SAFETY: as above.
        unsafe {
            let [sums, a, b] = transmute::<[Self::I32; 3], [__m512i; 3]>([sums, a, b]);
            _mm512_dpwssd_epi32(sums, a, b).into()
        }
    }

    #[inline(always)]
    fn permute(self, vector: Self::F32, lanes: Self::I32) -> Self::F32 {
        // SAFETY: the token exists only where the CPU has this instruction.
        unsafe {
            _mm512_permutexvar_ps(transmute::<Self::I32, __m512i>(lanes), transmute::<Self::F32, __m512>(vector)).into()
        }
    }
}

impl PairLanes for Avx2Isa {
    #[inline(always)]
    fn enter_integer<R>(self, work: impl FnOnce() -> R) -> R {
        crate::simd::Lanes::enter(self, work)
    }

    #[inline(always)]
    fn add_products(self, sums: Self::I32, a: Self::I32, b: Self::I32) -> Self::I32 {
        // SAFETY: the token exists only where the CPU has these instructions.
        unsafe {
            let [sums, a, b] = transmute::<[Self::I32; 3], [__m256i; 3]>([sums, a, b]);
            _mm256_add_epi32(sums, _mm256_madd_epi16(a, b)).into()
        }
    }

    #[inline(always)]
    fn permute(self, vector: Self::F32, lanes: Self::I32) -> Self::F32 {
        // SAFETY: as above.
        unsafe {
            _mm256_permutevar8x32_ps(transmute::<Self::F32, __m256>(vector), transmute::<Self::I32, __m256i>(lanes))
                .into()
        }
    }
}

#[inline(always)]
pub(super) fn planes_of<I: PairLanes, const PLANES: usize>(isa: I, words: I::I32) -> [I::I32; PLANES] {
    let (ops, halves, mut planes) = (isa.i16(), words.reinterpret_cast::<I::I16>(), [words; PLANES]);
    for plane in 0..PLANES {
        let top = match 16 - 16 / PLANES * (plane + 1) {
            0 => halves,
            4 => ops.shift_left::<4>(halves),
            8 => ops.shift_left::<8>(halves),
            _ => ops.shift_left::<12>(halves),
        };
        planes[plane] =
            if PLANES == 2 { ops.shift_right::<8>(top) } else { ops.shift_right::<12>(top) }.reinterpret_cast();
    }
    planes
}

/// Loads a vector of words, or only `count` and zeros after them. The address need not be aligned.
#[inline(always)]
pub(super) unsafe fn load_words<I: PairLanes>(isa: I, from: *const u8, count: usize) -> I::I32 {
    // SAFETY: the caller's contract; x86 loads vectors from any address.
    unsafe { isa.load_some(from.cast(), count).reinterpret_cast() }
}
