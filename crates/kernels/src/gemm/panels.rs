//! The packed form of a product's right operand: panels of a few vectors of columns, each stored row after row.

use std::ops::Range;

use half::f16;
use rten_simd::ops::BitOps;

use crate::simd::{Cpu, Lanes, on_cpu};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    F32,
    BF16,
    F16,
}

impl Format {
    /// The narrowest format that holds every value exactly.
    pub fn narrowest(values: &[f32]) -> Self {
        let all = |exact: fn(f32) -> bool| {
            values.chunks(256).all(|part| part.iter().fold(true, |all, &value| all & exact(value)))
        };
        if all(|value| value.to_bits() & 0xffff == 0) {
            Self::BF16
        } else if all(|value| f16_bits(value).1) {
            Self::F16
        } else {
            Self::F32
        }
    }

    pub fn size(self) -> usize {
        if self == Self::F32 { 4 } else { 2 }
    }
}

/// A value as float16, and whether that is exact. Unlike a rounding conversion, this vectorises on any CPU.
#[inline(always)]
fn f16_bits(value: f32) -> (u16, bool) {
    let (sign, size) = ((value.to_bits() >> 16) as u16 & 0x8000, value.abs());
    if size < f16::MIN_POSITIVE.to_f32_const() {
        // Adding a half leaves exactly the precision of a subnormal float16 in the low bits.
        let shifted = size + 0.5;
        (sign | shifted.to_bits() as u16, shifted - 0.5 == size)
    } else {
        let rebased = size.to_bits().wrapping_sub((127 - 15) << 23);
        (sign | (rebased >> 13) as u16, rebased & 0x1fff == 0 && size <= f16::MAX.to_f32_const())
    }
}

#[derive(Clone, Copy)]
pub struct Panels {
    pub cpu: Cpu,
    pub depth: usize,
    pub columns: usize,
    pub format: Format,
    vectors: usize,
}

impl std::fmt::Debug for Panels {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { depth, columns, format, vectors, .. } = self;
        write!(f, "{depth}x{columns} {format:?} by {vectors}x{}", self.cpu.lanes())
    }
}

impl Panels {
    /// The layout depends on the matrix alone, so that every batch size shares it.
    pub fn new(cpu: Cpu, depth: usize, columns: usize, format: Format) -> Self {
        let total = columns.div_ceil(cpu.lanes());
        let vectors = match cpu.tile_vectors() {
            most if total <= most => total,
            // Three vectors are as fast as four; take them where they divide the columns more evenly.
            4 if !total.is_multiple_of(8) && total < 64 && (total.is_multiple_of(3) || total % 12 == 5) => 3,
            most => most,
        };
        Self { cpu, depth, columns, format, vectors }
    }

    pub fn width(&self) -> usize {
        self.vectors * self.cpu.lanes()
    }

    /// The height of a full tile of sums.
    pub fn tile_rows(&self) -> usize {
        if self.vectors == self.cpu.tile_vectors() { 6 } else { 8 }
    }

    pub fn count(&self) -> usize {
        self.columns.div_ceil(self.width())
    }

    pub fn columns_of(&self, panel: usize) -> Range<usize> {
        panel * self.width()..self.columns.min((panel + 1) * self.width())
    }

    /// In bytes.
    pub fn offset_of(&self, panel: usize) -> usize {
        panel * self.width() * self.depth * self.format.size()
    }

    pub fn bytes(&self) -> usize {
        self.columns.next_multiple_of(self.cpu.lanes()) * self.depth * self.format.size()
    }

    /// Calls `fill(columns, panel, width)` on each panel of a float32 block, whose rows are `width` apart.
    pub fn each_panel(&self, block: &mut [f32], mut fill: impl FnMut(Range<usize>, &mut [f32], usize)) {
        let matrix = &mut block[..self.bytes() / size_of::<f32>()];
        for (panel, floats) in matrix.chunks_mut((self.width() * self.depth).max(1)).enumerate() {
            let columns = self.columns_of(panel);
            fill(columns.clone(), floats, columns.len().next_multiple_of(self.cpu.lanes()));
        }
    }

    /// Packs a matrix whose element `(row, column)` is `source[row * steps[0] + column * steps[1]]`.
    pub fn pack(&self, source: &[f32], steps: [usize; 2], block: &mut [u8]) {
        match self.format {
            Format::F32 => self.pack_as(source, steps, bytemuck::cast_slice_mut(block), |value| value),
            Format::BF16 => {
                self.pack_as(source, steps, bytemuck::cast_slice_mut(block), |value| (value.to_bits() >> 16) as u16)
            }
            Format::F16 => self.pack_as(source, steps, bytemuck::cast_slice_mut(block), |value| f16_bits(value).0),
        }
    }

    fn pack_as<T: Copy + Default>(
        &self,
        source: &[f32],
        steps: [usize; 2],
        block: &mut [T],
        convert: impl Fn(f32) -> T,
    ) {
        // A few rows at a time cross all panels, so that either order of the source is read a cache line at a time.
        const BAND: usize = 32;
        for first in (0..self.depth).step_by(BAND) {
            let rows = BAND.min(self.depth - first);
            for panel in 0..self.count() {
                let columns = self.columns_of(panel);
                let width = columns.len().next_multiple_of(self.cpu.lanes());
                let band = &mut block[panel * self.width() * self.depth + first * width..][..rows * width];
                let source = &source[first * steps[0] + columns.start * steps[1]..];
                if width > columns.len() {
                    band.fill(T::default());
                }
                if steps[1] == 1 {
                    for (row, target) in band.chunks_exact_mut(width).enumerate() {
                        let values = &source[row * steps[0]..][..columns.len()];
                        target.iter_mut().zip(values).for_each(|(target, &value)| *target = convert(value));
                    }
                    continue;
                }
                let blocked = if steps[0] == 1 { [rows / 4 * 4, columns.len() / 4 * 4] } else { [0, 0] };
                for lane in (0..blocked[1]).step_by(4) {
                    let lines =
                        [0, 1, 2, 3].map(|next| source[(lane + next) * steps[1]..][..blocked[0]].as_chunks::<4>().0);
                    for (index, four_rows) in band.chunks_exact_mut(4 * width).enumerate() {
                        let square = lines.map(|line| line[index]);
                        for row in 0..4 {
                            four_rows[row * width + lane..][..4]
                                .copy_from_slice(&square.map(|line| convert(line[row])));
                        }
                    }
                }
                for lane in 0..columns.len() {
                    for row in if lane < blocked[1] { blocked[0] } else { 0 }..rows {
                        band[row * width + lane] = convert(source[row * steps[0] + lane * steps[1]]);
                    }
                }
            }
        }
    }

    /// # Safety
    /// Both addresses must be valid for `floats` elements, a whole number of vectors.
    pub(super) unsafe fn widen(&self, from: *const u8, to: *mut f32, floats: usize) {
        // SAFETY: the caller's contract.
        on_cpu!(self.cpu, |isa| unsafe { widen(isa, self.format, from.cast(), to, floats) });
    }
}

#[inline(always)]
unsafe fn widen<I: Lanes>(isa: I, format: Format, from: *const u16, to: *mut f32, floats: usize) {
    for at in (0..floats).step_by(I::LANES) {
        // SAFETY: the contract of `Panels::widen`.
        unsafe {
            let wide = if format == Format::BF16 { isa.load_bf16(from.add(at)) } else { isa.load_f16(from.add(at)) };
            isa.f32().store_ptr(wide, to.add(at));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exactly_the_finite_halves_are_exact() {
        for half in (0..=u16::MAX).map(f16::from_bits).filter(|half| half.is_finite()) {
            assert_eq!(f16_bits(half.to_f32()), (half.to_bits(), true));
            assert!(!f16_bits(half.to_f32().next_up()).1, "just above {half}");
        }
        assert!([f32::NAN, f32::INFINITY, 65536.0].into_iter().all(|value| !f16_bits(value).1));
    }
}
