//! The innermost loop of a paired product, which needs every vector register and so is written in assembly.
//!
//! A compiler would also spread each left-hand float over a register first, which takes an adder's turn. A load that
//! is part of the instruction does not.

use std::arch::x86_64::{__m512, _mm512_setzero_ps};
use std::mem::transmute_copy;

use super::stage::{CHUNK_FLOATS, ROW_FLOATS};
use super::{LANES, Levels, TILE_ROWS, TILE_VECTORS};
use crate::kernels::simd::CACHE_LINE;

impl Levels {
    /// Adds `(a0 + b1)(a1 + b0) + a2 b2` to the sums for every level.
    ///
    /// # Safety
    /// `V` must wrap one AVX-512 register, and the tile and the panel must be valid.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "counted loops over several arrays unroll into registers")]
    pub(super) unsafe fn add_to<V: Copy, const ROWS: usize, const VECTORS: usize>(
        &self,
        sums: &mut [[V; VECTORS]; ROWS],
    ) {
        // SAFETY: the caller's contract.
        unsafe {
            let mut registers = [[_mm512_setzero_ps(); TILE_VECTORS]; TILE_ROWS];
            for row in 0..ROWS {
                for vector in 0..VECTORS {
                    registers[row][vector] = transmute_copy(&sums[row][vector]);
                }
            }
            self.run::<ROWS, VECTORS>(&mut registers);
            for row in 0..ROWS {
                for vector in 0..VECTORS {
                    sums[row][vector] = transmute_copy(&registers[row][vector]);
                }
            }
        }
    }

    /// Registers 0 to 23 are the sums, 24 to 29 the weights of the three thirds, and 30 and 31 the two factors.
    /// Each row's pair stands beside the plain product of a far row, so that neither waits for the other.
    #[target_feature(enable = "avx512f,avx512vl,avx512bw,avx512dq,f16c")]
    #[inline]
    unsafe fn run<const ROWS: usize, const VECTORS: usize>(&self, sums: &mut [[__m512; TILE_VECTORS]; TILE_ROWS]) {
        #[rustfmt::skip]
        macro_rules! products {
            ($row:literal $sum:tt, $far_row:literal $far_sum:tt, $vector:literal, $b0:literal $b1:literal $b2:literal) => { concat!(
                ".if {rows} > ", $row, " && {vectors} > ", $vector, "\n",
                "vaddps zmm30, zmm", $b1, ", dword ptr [{left} + {row} * ", $row, "]{{1to16}}\n",
                "vaddps zmm31, zmm", $b0, ", dword ptr [{left} + {row} * ", $row, " + 64]{{1to16}}\n",
                "vfmadd231ps ", $sum, ", zmm30, zmm31\n",
                ".endif\n",
                ".if {rows} > ", $far_row, " && {vectors} > ", $vector, "\n",
                "vfmadd231ps ", $far_sum, ", zmm", $b2, ", dword ptr [{left} + {row} * ", $far_row, " + 128]{{1to16}}\n",
                ".endif",
            ) };
        }
        macro_rules! levels {
            ($($row:literal $first:tt $second:tt, $far_row:literal $far_first:tt $far_second:tt;)*) => {
                std::arch::asm!(
                    ".p2align 6",
                    "2:",
                    "vmovups zmm24, [{right}]",
                    "vmovups zmm25, [{right} + 64 * {vectors}]",
                    "vmovups zmm26, [{right} + 128 * {vectors}]",
                    ".if {vectors} > 1",
                    "vmovups zmm27, [{right} + 64]",
                    "vmovups zmm28, [{right} + 192]",
                    "vmovups zmm29, [{right} + 320]",
                    ".endif",
                    "prefetcht1 [{fetch}]",
                    "cmp {fetch_step}, {line}",
                    "jbe 3f",
                    ".irp further, 1, 2, 3, 4, 5",
                    "prefetcht1 [{fetch} + \\further * {line}]",
                    ".endr",
                    "3:",
                    $(
                        products!($row $first, $far_row $far_first, 0, 24 25 26),
                        products!($row $second, $far_row $far_second, 1, 27 28 29),
                    )*
                    "add {right}, 192 * {vectors}",
                    "add {fetch}, {fetch_step}",
                    "add {left}, 4",
                    "inc {level}",
                    "test {level:l}, {lanes} - 1",
                    "jnz 4f",
                    "add {left}, {to_next_chunk}",
                    "4:",
                    "cmp {level}, {count}",
                    "jb 2b",
                    rows = const ROWS,
                    vectors = const VECTORS,
                    lanes = const LANES,
                    line = const CACHE_LINE,
                    row = const ROW_FLOATS * size_of::<f32>(),
                    to_next_chunk = const (CHUNK_FLOATS - LANES) * size_of::<f32>(),
                    left = inout(reg) self.left => _,
                    right = inout(reg) self.right => _,
                    level = inout(reg) 0usize => _,
                    count = in(reg) self.count,
                    fetch = inout(reg) self.fetch.start => _,
                    fetch_step = in(reg) self.fetch.step,
                    $(inout($first) sums[$row][0], inout($second) sums[$row][1],)*
                    out("zmm24") _, out("zmm25") _, out("zmm26") _, out("zmm27") _,
                    out("zmm28") _, out("zmm29") _, out("zmm30") _, out("zmm31") _,
                    options(nostack, readonly),
                )
            };
        }
        assert!(self.count > 0);
        // SAFETY: the contract of `add_to`; a prefetch never faults.
        unsafe {
            levels! {
                0 "zmm0" "zmm1", 6 "zmm12" "zmm13";
                1 "zmm2" "zmm3", 7 "zmm14" "zmm15";
                2 "zmm4" "zmm5", 8 "zmm16" "zmm17";
                3 "zmm6" "zmm7", 9 "zmm18" "zmm19";
                4 "zmm8" "zmm9", 10 "zmm20" "zmm21";
                5 "zmm10" "zmm11", 11 "zmm22" "zmm23";
                6 "zmm12" "zmm13", 0 "zmm0" "zmm1";
                7 "zmm14" "zmm15", 1 "zmm2" "zmm3";
                8 "zmm16" "zmm17", 2 "zmm4" "zmm5";
                9 "zmm18" "zmm19", 3 "zmm6" "zmm7";
                10 "zmm20" "zmm21", 4 "zmm8" "zmm9";
                11 "zmm22" "zmm23", 5 "zmm10" "zmm11";
            }
        }
    }
}
