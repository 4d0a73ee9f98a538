//! Products with a third fewer multiplications, for CPUs whose adders would otherwise idle beside the multipliers.
//!
//! Winograd's identity `a0 b0 + a1 b1 = (a0 + b1)(a1 + b0) - a0 a1 - b0 b1` trades a multiplication for two additions,
//! since the last two terms belong to a row or a column alone. The depth is cut into thirds: the first two are paired
//! so, and the last is multiplied as usual, which keeps both kinds of unit busy.
//!
//! Adding an activation to a weight is accurate only if they are of a size. So powers of two bring the weights' rows and
//! columns near 1 when they are packed (`balance`), and each left-hand row as the run goes (`stage`). A row's result
//! depends on no other row.

mod balance;
#[cfg(target_arch = "x86_64")]
mod levels;
mod stage;
mod tile;

pub use balance::looks_trained;

use super::Panels;
use crate::kernels::simd::{Cpu, MAX_LANES};

pub(super) const TILE_ROWS: usize = 12;
pub(super) const TILE_VECTORS: usize = 2;
/// The kernels are compiled for the widest vectors only.
const LANES: usize = MAX_LANES;

/// The length of a third. It stays short of the exact one, which in a 3x3 convolution would pair each channel with
/// itself, and so square the few large ones.
fn third_of(depth: usize) -> usize {
    (depth - 1) / 3
}

/// Whether a row saves clearly more cycles than staging it takes.
pub(super) fn pays(cpu: Cpu, depth: usize, columns: usize) -> bool {
    let saved = (depth / 4).saturating_sub(3).saturating_mul(columns.div_ceil(LANES));
    cpu.has_spare_adders() && saved > depth + 80
}

/// The work of one tile of sums: a level is one step through all three thirds of the depth.
struct Levels {
    left: *const f32,
    right: *const f32,
    count: usize,
    fetch: Fetch,
}

/// Weights to fetch from memory meanwhile: a cache line in each level, or six if `step` is longer than one.
#[derive(Clone, Copy)]
struct Fetch {
    start: *const u8,
    step: usize,
}

/// What follows balanced panels in their block. A weight is its balanced value times the scales of its row and column.
#[derive(Clone, Copy)]
struct Tables {
    depth_scales: *mut f32,
    depth_inverses: *mut f32,
    column_scales: *mut f32,
    column_inverses: *mut f32,
    /// The sum of `b0 b1` down each column.
    column_terms: *mut f32,
}

impl Panels {
    pub(super) fn table_floats(&self) -> usize {
        2 * self.depth.next_multiple_of(LANES) + 3 * self.columns.next_multiple_of(LANES)
    }

    fn tables(&self, packed: *const u8) -> Tables {
        let (depth, columns) = (self.depth.next_multiple_of(LANES), self.columns.next_multiple_of(LANES));
        let at = |floats: usize| packed.wrapping_add(self.matrix_bytes()).cast::<f32>().cast_mut().wrapping_add(floats);
        Tables {
            depth_scales: at(0),
            depth_inverses: at(depth),
            column_scales: at(2 * depth),
            column_inverses: at(2 * depth + columns),
            column_terms: at(2 * depth + 2 * columns),
        }
    }
}

/// The power of two nearest to `size`, and its inverse. Both are 0 for 0, so that what is all zeros stays so.
#[inline(always)]
fn power_near(size: f32) -> [f32; 2] {
    let exponent = (size * std::f32::consts::SQRT_2).to_bits() >> 23 & 0xff;
    let exponent = if size.is_finite() { exponent.clamp(1, 253) } else { 127 };
    if size == 0.0 { [0.0; 2] } else { [exponent, 254 - exponent].map(|exponent| f32::from_bits(exponent << 23)) }
}
