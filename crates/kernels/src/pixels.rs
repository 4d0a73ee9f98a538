//! Turns a row of 8-bit pixels into one channel of floats: unpacking, colour conversion and scaling in one loop.

use super::simd::{Cpu, on_cpu};

/// A row of pixels, each with components 0, 1 and 2.
#[derive(Clone, Copy)]
pub enum PixelRow<'a> {
    /// Only component 0.
    Grey(&'a [u8]),
    Triples(&'a [u8]),
    /// The three components, before or after a byte that is not used.
    Quads {
        bytes: &'a [u8],
        unused_first: bool,
    },
    /// Component 0 of each pixel, and components 1 and 2 of each pair of pixels.
    Subsampled {
        luma: &'a [u8],
        chroma: &'a [u8],
    },
}

/// `(clamp((weights · components + bias) >> 8) - offset) * scale`, where the clamp is to a byte.
#[derive(Clone, Copy)]
pub struct Channel {
    pub weights: [i32; 3],
    pub bias: i32,
    pub offset: f32,
    pub scale: f32,
}

impl Channel {
    /// The row must hold a pixel for each element of `target`.
    pub fn fill(self, cpu: Cpu, row: PixelRow<'_>, target: &mut [f32]) {
        on_cpu!(cpu, |_isa| self.fill_inline(row, target));
    }

    /// Plain loops, which the compiler vectorises for each instruction set.
    #[inline(always)]
    fn fill_inline(self, row: PixelRow<'_>, target: &mut [f32]) {
        match row {
            PixelRow::Grey(bytes) => {
                for (value, &grey) in target.iter_mut().zip(bytes) {
                    *value = self.of([grey, 0, 0]);
                }
            }
            PixelRow::Triples(bytes) => {
                for (value, pixel) in target.iter_mut().zip(bytes.as_chunks::<3>().0) {
                    *value = self.of([pixel[0], pixel[1], pixel[2]]);
                }
            }
            PixelRow::Quads { bytes, unused_first } => {
                let shift = if unused_first { 8 } else { 0 };
                for (value, &pixel) in target.iter_mut().zip(bytes.as_chunks::<4>().0) {
                    let word = u32::from_le_bytes(pixel) >> shift;
                    *value = self.of([word as u8, (word >> 8) as u8, (word >> 16) as u8]);
                }
            }
            PixelRow::Subsampled { luma, chroma } => {
                let (pairs, odd) = target.as_chunks_mut::<2>();
                let (lumas, chromas) = (luma.as_chunks::<2>().0, chroma.as_chunks::<2>().0);
                for ((pair, luma), chroma) in pairs.iter_mut().zip(lumas).zip(chromas) {
                    pair[0] = self.of([luma[0], chroma[0], chroma[1]]);
                    pair[1] = self.of([luma[1], chroma[0], chroma[1]]);
                }
                if let [value] = odd {
                    let last = 2 * pairs.len();
                    *value = self.of([luma[last], chroma[last], chroma[last + 1]]);
                }
            }
        }
    }

    #[inline(always)]
    fn of(self, components: [u8; 3]) -> f32 {
        let sum = self.weights[0] * i32::from(components[0])
            + self.weights[1] * i32::from(components[1])
            + self.weights[2] * i32::from(components[2]);
        (((sum + self.bias) >> 8).clamp(0, 255) as f32 - self.offset) * self.scale
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_instruction_set_agrees_with_one_pixel_at_a_time() {
        let mut random = fastrand::Rng::with_seed(1);
        let bytes: Vec<u8> = (0..400).map(|_| random.u8(..)).collect();
        let channel = Channel { weights: [298, -100, -208], bias: 34_656, offset: 116.3, scale: 0.017 };
        let (luma, chroma) = bytes.split_at(100);
        type PixelAt<'a> = &'a dyn Fn(usize) -> [u8; 3];
        let rows: [(PixelRow<'_>, PixelAt<'_>); 5] = [
            (PixelRow::Grey(&bytes), &|x| [bytes[x], 0, 0]),
            (PixelRow::Triples(&bytes), &|x| [0, 1, 2].map(|part| bytes[3 * x + part])),
            (PixelRow::Quads { bytes: &bytes, unused_first: false }, &|x| [0, 1, 2].map(|part| bytes[4 * x + part])),
            (PixelRow::Quads { bytes: &bytes, unused_first: true }, &|x| [1, 2, 3].map(|part| bytes[4 * x + part])),
            (PixelRow::Subsampled { luma, chroma }, &|x| [luma[x], chroma[x / 2 * 2], chroma[x / 2 * 2 + 1]]),
        ];
        for cpu in Cpu::available() {
            for (row, pixel) in rows {
                for width in [1, 2, 31, 64, 99] {
                    let mut found = vec![f32::NAN; width];
                    channel.fill(cpu, row, &mut found);
                    assert_eq!(found, (0..width).map(|x| channel.of(pixel(x))).collect::<Vec<_>>(), "{}", cpu.name());
                }
            }
        }
    }
}
