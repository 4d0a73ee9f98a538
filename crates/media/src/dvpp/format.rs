//! Pixel formats: where each component's samples lie.

use std::fmt;

use super::geometry::{Size, Subsampling};
use error::{Error, Result};

/// Asks a decoder for the file's own format.
pub const UNKNOWN: i32 = 10000;
pub const GREY: i32 = 0;
pub const NV12: i32 = 1;
pub const NV21: i32 = 2;
pub const RGB: i32 = 12;
pub const RGBA: i32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Y, and after it pairs of U and V.
    SemiPlanar,
    /// Grey, or Y, U and V side by side.
    PackedYuv,
    PackedRgb,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Format {
    pub code: i32,
    name: &'static str,
    pub layout: Layout,
    pub subsampling: Subsampling,
    /// In the first plane.
    pub pixel_bytes: usize,
    /// The first byte of Y, U and V, or of R, G, B and A, in a row of its plane.
    pub offsets: &'static [usize],
}

const fn semi_planar(code: i32, name: &'static str, subsampling: Subsampling, offsets: &'static [usize]) -> Format {
    Format { code, name, layout: Layout::SemiPlanar, subsampling, pixel_bytes: 1, offsets }
}

const fn packed_422(code: i32, name: &'static str, offsets: &'static [usize]) -> Format {
    Format { code, name, layout: Layout::PackedYuv, subsampling: Subsampling::S422, pixel_bytes: 2, offsets }
}

const fn packed(code: i32, name: &'static str, layout: Layout, offsets: &'static [usize]) -> Format {
    Format { code, name, layout, subsampling: Subsampling::S444, pixel_bytes: offsets.len(), offsets }
}

const U_FIRST: &[usize] = &[0, 0, 1];
const V_FIRST: &[usize] = &[0, 1, 0];

static FORMATS: [Format; 20] = [
    packed(GREY, "YUV_400", Layout::PackedYuv, &[0]),
    semi_planar(NV12, "YUV_SEMIPLANAR_420", Subsampling::S420, U_FIRST),
    semi_planar(NV21, "YVU_SEMIPLANAR_420", Subsampling::S420, V_FIRST),
    semi_planar(3, "YUV_SEMIPLANAR_422", Subsampling::S422, U_FIRST),
    semi_planar(4, "YVU_SEMIPLANAR_422", Subsampling::S422, V_FIRST),
    semi_planar(5, "YUV_SEMIPLANAR_444", Subsampling::S444, U_FIRST),
    semi_planar(6, "YVU_SEMIPLANAR_444", Subsampling::S444, V_FIRST),
    packed_422(7, "YUYV_PACKED_422", &[0, 1, 3]),
    packed_422(8, "UYVY_PACKED_422", &[1, 0, 2]),
    packed_422(9, "YVYU_PACKED_422", &[0, 3, 1]),
    packed_422(10, "VYUY_PACKED_422", &[1, 2, 0]),
    packed(11, "YUV_PACKED_444", Layout::PackedYuv, &[0, 1, 2]),
    packed(RGB, "RGB_888", Layout::PackedRgb, &[0, 1, 2]),
    packed(13, "BGR_888", Layout::PackedRgb, &[2, 1, 0]),
    packed(14, "ARGB_8888", Layout::PackedRgb, &[1, 2, 3, 0]),
    packed(15, "ABGR_8888", Layout::PackedRgb, &[3, 2, 1, 0]),
    packed(RGBA, "RGBA_8888", Layout::PackedRgb, &[0, 1, 2, 3]),
    packed(17, "BGRA_8888", Layout::PackedRgb, &[2, 1, 0, 3]),
    semi_planar(1000, "YUV_SEMIPLANAR_440", Subsampling::S440, U_FIRST),
    semi_planar(1001, "YVU_SEMIPLANAR_440", Subsampling::S440, V_FIRST),
];

impl Format {
    pub fn with_code(code: i32) -> Result<&'static Self> {
        let found = FORMATS.iter().find(|format| format.code == code);
        found.ok_or_else(|| Error::invalid_param(format!("pixel format {code} is none of 0 to 17, 1000 and 1001")))
    }

    pub fn semi_planar_v_first(subsampling: Subsampling) -> Option<&'static Self> {
        FORMATS.iter().find(|format| format.offsets == V_FIRST && format.subsampling == subsampling)
    }

    pub fn components(&self) -> usize {
        self.offsets.len()
    }

    pub fn is_rgb(&self) -> bool {
        self.layout == Layout::PackedRgb
    }

    pub fn is_420(&self) -> bool {
        self.subsampling == Subsampling::S420
    }

    pub fn is_packed_422(&self) -> bool {
        self.layout == Layout::PackedYuv && self.subsampling == Subsampling::S422
    }

    /// The value of a component that the source lacks: opaque alpha, or colourless chroma.
    pub fn neutral_level(&self) -> u8 {
        if self.is_rgb() { u8::MAX } else { 128 }
    }

    /// Of a picture with these strides, in bytes and rows.
    pub fn bytes(&self, strides: Size) -> usize {
        let Subsampling { across, down } = self.subsampling;
        let chroma = if self.layout == Layout::SemiPlanar { strides.area() * 2 / (across * down) } else { 0 };
        strides.area() + chroma
    }
}

impl fmt::Display for Format {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "PIXEL_FORMAT_{}", self.name)
    }
}
