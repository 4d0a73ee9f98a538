//! Moves between the lanes of vectors.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

#[cfg(target_arch = "aarch64")]
use rten_simd::isa::ArmNeonIsa;
use rten_simd::isa::GenericIsa;
#[cfg(target_arch = "x86_64")]
use rten_simd::isa::{Avx2Isa, Avx512Isa};
use rten_simd::ops::{BitOps, NumOps};

use crate::raw::{RawView, RawViewMut};
use crate::simd::{Cpu, Lanes, MAX_LANES, on_cpu};

pub(crate) trait Shuffle: Lanes {
    /// `a[0], b[0], a[1], b[1]` and so on, as two vectors.
    #[inline(always)]
    fn interleave(self, a: Self::F32, b: Self::F32) -> [Self::F32; 2] {
        let (ops, mut lanes, mut mixed) = (self.f32(), [[0.0; MAX_LANES]; 2], [0.0; 2 * MAX_LANES]);
        ops.store(a, &mut lanes[0]);
        ops.store(b, &mut lanes[1]);
        for at in 0..2 * Self::LANES {
            mixed[at] = lanes[at % 2][at / 2];
        }
        [ops.load(&mixed), ops.load(&mixed[Self::LANES..])]
    }

    /// Every second float of the two vectors at `from`, which must be readable.
    #[inline(always)]
    unsafe fn load_even(self, from: *const f32) -> Self::F32 {
        let mut vectors = [self.f32().zero(); MAX_LANES];
        // SAFETY: the caller's contract.
        unsafe { (vectors[0], vectors[1]) = (self.f32().load_ptr(from), self.f32().load_ptr(from.add(Self::LANES))) };
        self.transpose(vectors, 2)[0]
    }

    /// Reads the first `count` vectors as a matrix of `LANES` rows and `count` columns, and gives a vector for each
    /// column. `count` must be a constant and a power of two.
    #[inline(always)]
    fn transpose(self, mut vectors: [Self::F32; MAX_LANES], count: usize) -> [Self::F32; MAX_LANES] {
        // A round rotates the bits of each element's index by one. The rounds are written out to keep them unrolled.
        macro_rules! rounds {
            ($($lanes:literal)*) => {$(
                if Self::LANES >= $lanes {
                    let before = vectors;
                    for at in 0..count / 2 {
                        [vectors[2 * at], vectors[2 * at + 1]] = self.interleave(before[at], before[at + count / 2]);
                    }
                }
            )*};
        }
        rounds!(2 4 8 16);
        vectors
    }

    /// Lane `i` of the result is the sum of vector `i`.
    #[inline(always)]
    fn sum_each(self, mut vectors: [Self::F32; MAX_LANES]) -> Self::F32 {
        macro_rules! rounds {
            ($($half:literal)*) => {$(
                if Self::LANES > $half {
                    for at in 0..$half {
                        let [low, high] = self.interleave(vectors[at], vectors[at + $half]);
                        vectors[at] = self.f32().add(low, high);
                    }
                }
            )*};
        }
        rounds!(8 4 2 1);
        vectors[0]
    }
}

/// Writes the columns of a matrix as the rows of another. Each comes with the stride of its rows, and the two must not
/// overlap.
pub(crate) fn transpose_matrix(
    cpu: Cpu,
    [rows, columns]: [usize; 2],
    (from, from_stride): (&[f32], usize),
    (to, to_stride): (RawViewMut<'_>, usize),
) {
    let from = RawView::from(from).checked_box([(rows, from_stride), (columns, 1)]);
    let to = to.checked_box([(columns, to_stride), (rows, 1)]);
    // SAFETY: both matrices were just checked.
    on_cpu!(cpu, |isa| unsafe { transpose_squares(isa, [rows, columns], (from, from_stride), (to, to_stride)) });
}

#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "counted loops unroll into registers")]
unsafe fn transpose_squares<I: Shuffle>(
    isa: I,
    [rows, columns]: [usize; 2],
    (from, from_stride): (*const f32, usize),
    (to, to_stride): (*mut f32, usize),
) {
    for top in (0..rows).step_by(I::LANES) {
        for left in (0..columns).step_by(I::LANES) {
            let mut square = [isa.f32().zero(); MAX_LANES];
            for row in 0..I::LANES {
                // SAFETY: the caller's contract. A short square repeats the last row.
                square[row] =
                    unsafe { isa.load_some(from.add((top + row).min(rows - 1) * from_stride + left), columns - left) };
            }
            let square = isa.transpose(square, I::LANES);
            for column in 0..I::LANES {
                if left + column < columns {
                    // SAFETY: the caller's contract.
                    unsafe { isa.store_some(square[column], to.add((left + column) * to_stride + top), rows - top) };
                }
            }
        }
    }
}

impl Shuffle for GenericIsa {}

#[cfg(target_arch = "aarch64")]
impl Shuffle for ArmNeonIsa {
    #[inline(always)]
    fn interleave(self, a: Self::F32, b: Self::F32) -> [Self::F32; 2] {
        use std::arch::aarch64::{vzip1q_f32, vzip2q_f32};
        // SAFETY: every aarch64 CPU has NEON.
        unsafe { [vzip1q_f32(a, b), vzip2q_f32(a, b)] }
    }
}

#[cfg(target_arch = "x86_64")]
impl Shuffle for Avx512Isa {
    #[inline(always)]
    fn interleave(self, a: Self::F32, b: Self::F32) -> [Self::F32; 2] {
        // SAFETY: the token exists only where the CPU has these instructions.
        unsafe {
            let [a, b] = std::mem::transmute::<[Self::F32; 2], [__m512; 2]>([a, b]);
            let low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
            let high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
            [_mm512_permutex2var_ps(a, low, b).into(), _mm512_permutex2var_ps(a, high, b).into()]
        }
    }
}

#[cfg(target_arch = "x86_64")]
impl Shuffle for Avx2Isa {
    #[inline(always)]
    fn interleave(self, a: Self::F32, b: Self::F32) -> [Self::F32; 2] {
        // SAFETY: the token exists only where the CPU has these instructions.
        unsafe {
            let [a, b] = std::mem::transmute::<[Self::F32; 2], [__m256; 2]>([a, b]);
            let (low, high) = (_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b));
            [_mm256_permute2f128_ps::<0x20>(low, high).into(), _mm256_permute2f128_ps::<0x31>(low, high).into()]
        }
    }
}
