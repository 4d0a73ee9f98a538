//! Conversion between YUV and RGB.

use super::plane::Plane;
use error::{Error, Result};
use sys::pool::Workers;

const FRACTION_BITS: u32 = 16;
/// The shares of red and of blue in luma, for BT.601, BT.709 and BT.2020.
const STANDARDS: [(f64, f64); 3] = [(0.299, 0.114), (0.2126, 0.0722), (0.2627, 0.0593)];

/// Each standard in turn, first in full range and then in narrow range.
#[derive(Clone, Copy, Debug, Default)]
pub struct Matrix(u32);

impl Matrix {
    pub fn with_code(code: u32) -> Result<Self> {
        let is_known = (code as usize) < STANDARDS.len() * 2;
        is_known.then_some(Self(code)).ok_or_else(|| Error::invalid_param(format!("{code} is no acldvppCscMatrix")))
    }

    pub fn code(self) -> u32 {
        self.0
    }

    /// Red's, green's and blue's share in luma.
    fn shares(self) -> [f64; 3] {
        let (red, blue) = STANDARDS[self.0 as usize / 2];
        [red, 1.0 - red - blue, blue]
    }

    /// The Y, U and V of black, and the part of the byte that luma and that chroma span.
    fn range(self) -> ([f64; 3], f64, f64) {
        match self.0 % 2 {
            0 => ([0.0, 128.0, 128.0], 1.0, 1.0),
            _ => ([16.0, 128.0, 128.0], 219.0 / 255.0, 224.0 / 255.0),
        }
    }

    pub fn rgb_to_yuv(self) -> [Mix; 3] {
        let ([red, green, blue], (black, luma, chroma)) = (self.shares(), self.range());
        let u = [-red, -green, 1.0 - blue].map(|weight| weight * chroma / (2.0 - 2.0 * blue));
        let v = [1.0 - red, -green, -blue].map(|weight| weight * chroma / (2.0 - 2.0 * red));
        [Mix::new(self.shares().map(|share| share * luma), black[0]), Mix::new(u, black[1]), Mix::new(v, black[2])]
    }

    pub fn yuv_to_rgb(self) -> [Mix; 3] {
        let ([red, green, blue], (black, luma, chroma)) = (self.shares(), self.range());
        let (u_in_blue, v_in_red) = ((2.0 - 2.0 * blue) / chroma, (2.0 - 2.0 * red) / chroma);
        [[0.0, v_in_red], [-u_in_blue * blue / green, -v_in_red * red / green], [u_in_blue, 0.0]]
            .map(|[u, v]| Mix::new([1.0 / luma, u, v], -(black[0] / luma + black[1] * u + black[2] * v)))
    }
}

/// One component as a weighted sum of the three of the other colour space, in fixed point.
pub struct Mix {
    weights: [i32; 3],
    offset: i32,
}

impl Mix {
    fn new(weights: [f64; 3], offset: f64) -> Self {
        let fixed = |value: f64| (value * f64::from(1 << FRACTION_BITS)).round() as i32;
        Self { weights: weights.map(fixed), offset: fixed(offset + 0.5) }
    }

    pub fn of_pixel(&self, pixel: [u8; 3]) -> u8 {
        let term = |index: usize| self.weights[index] * i32::from(pixel[index]);
        ((term(0) + term(1) + term(2) + self.offset) >> FRACTION_BITS).clamp(0, 255) as u8
    }

    /// Takes three planes of one size.
    pub fn of_planes(&self, planes: &[Plane]) -> Plane {
        let mut mixed = Plane::filled(planes[0].size, 0);
        Workers::all().rows(&mut mixed.samples, 1, 1, &|start, samples| {
            let [first, second, third] = [0, 1, 2].map(|index| &planes[index].samples[start..][..samples.len()]);
            for (index, sample) in samples.iter_mut().enumerate() {
                *sample = self.of_pixel([first[index], second[index], third[index]]);
            }
        });
        mixed
    }
}
