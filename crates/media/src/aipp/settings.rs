//! AIPP's settings for an image, and their limits. The field names are part of the .om format.

use std::fmt;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use tensor::{DType, TensorType};

pub const MAX_SIDE: i64 = 4096;
pub const MAX_PADDING: i64 = 32;
pub const MATRIX_RANGE: RangeInclusive<i64> = -32677..=32676;
pub const BYTE_RANGE: RangeInclusive<i64> = 0..=255;
pub const MIN_RANGE: RangeInclusive<f32> = 0.0..=255.0;
/// The range of float16.
pub const HALF_RANGE: RangeInclusive<f32> = -65504.0..=65504.0;

/// A rule that settings break.
#[derive(Debug, thiserror::Error)]
#[error("{field}: {problem}")]
pub struct Fault {
    /// The key of the configuration file that is to blame.
    pub field: &'static str,
    pub problem: String,
}

/// Returns a fault of this field, with a formatted problem, unless the condition holds.
#[macro_export]
macro_rules! rule {
    ($condition:expr, $field:expr, $($problem:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::aipp::Fault { field: $field, problem: format!($($problem)+) });
        }
    };
}

pub use rule;

pub fn within<T: PartialOrd + fmt::Display>(
    field: &'static str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<T, Fault> {
    rule!(range.contains(&value), field, "{value} is outside {} to {}", range.start(), range.end());
    Ok(value)
}

/// The numbers are those of `aclAippInputFormat`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PixelFormat {
    Yuv420sp = 1,
    Xrgb8888 = 2,
    Rgb888 = 3,
    Yuv400 = 4,
}

impl PixelFormat {
    pub(crate) const NAMED: [(&str, Self); 4] = [
        ("YUV420SP_U8", Self::Yuv420sp),
        ("XRGB8888_U8", Self::Xrgb8888),
        ("RGB888_U8", Self::Rgb888),
        ("YUV400_U8", Self::Yuv400),
    ];

    pub fn from_number(number: i32) -> Option<Self> {
        Self::NAMED.iter().map(|&(_, format)| format).find(|&format| format as i32 == number)
    }

    pub fn name(self) -> &'static str {
        Self::NAMED[self as usize - 1].0
    }

    /// As a description reports them.
    pub fn channels(self) -> usize {
        match self {
            Self::Yuv420sp | Self::Rgb888 => 3,
            Self::Xrgb8888 => 4,
            Self::Yuv400 => 1,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    pub width: usize,
    pub height: usize,
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} wide and {} high", self.width, self.height)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ColourConversion {
    /// Scaled by 256.
    pub matrix: [[i16; 3]; 3],
    /// Applies to a YUV source only.
    pub input_bias: [u8; 3],
    /// Applies to an RGB source only.
    pub output_bias: [u8; 3],
}

/// The settings that all images of a batch share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    pub format: PixelFormat,
    /// A side of 0 is the model's.
    pub size: Size,
    /// Swaps R with B, or U with V.
    pub swaps_components: bool,
    /// Whether the unused byte of a four-byte pixel comes first.
    pub unused_first: bool,
    pub conversion: Option<ColourConversion>,
}

impl Source {
    /// With each side of 0 replaced by the model's.
    pub fn sized_for(self, model: Size) -> Self {
        let side = |own: usize, models: usize| if own == 0 { models } else { own };
        let size = Size { width: side(self.size.width, model.width), height: side(self.size.height, model.height) };
        Self { size, ..self }
    }

    /// The bytes of a batch, as they lie in memory.
    pub fn stored_type(&self, batch: usize) -> TensorType {
        let Size { width, height } = self.size;
        match self.format {
            PixelFormat::Yuv420sp => TensorType::new(DType::U8, &[batch, height.saturating_add(height / 2), width, 1]),
            other => TensorType::new(DType::U8, &[batch, height, width, other.channels()]),
        }
    }

    fn check(&self) -> Result<(), Fault> {
        within("src_image_size_w", self.size.width, 2..=MAX_SIDE as usize)?;
        within("src_image_size_h", self.size.height, 1..=MAX_SIDE as usize)?;
        self.check_even("src_image_size_w", self.size.width)?;
        self.check_even("src_image_size_h", self.size.height)?;
        let has_colour = self.format != PixelFormat::Yuv400;
        rule!(has_colour || self.conversion.is_none(), "csc_switch", "YUV400_U8 has no colour to convert");
        Ok(())
    }

    fn check_even(&self, field: &'static str, value: usize) -> Result<(), Fault> {
        let is_subsampled = self.format == PixelFormat::Yuv420sp;
        rule!(!is_subsampled || value.is_multiple_of(2), field, "{value} is odd, and YUV420SP_U8 needs it even");
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Crop {
    pub left: usize,
    pub top: usize,
    pub size: Size,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Padding {
    pub left: u8,
    pub right: u8,
    pub top: u8,
    pub bottom: u8,
    pub value: f32,
}

/// The settings that may differ between the images of a batch.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Adjustments {
    pub crop: Option<Crop>,
    pub padding: Option<Padding>,
    pub mean: [u8; 4],
    pub min: [f32; 4],
    pub scale: [f32; 4],
}

/// The range checks keep NaN out.
impl Eq for Adjustments {}

impl Default for Adjustments {
    fn default() -> Self {
        Self { crop: None, padding: None, mean: [0; 4], min: [0.0; 4], scale: [1.0; 4] }
    }
}

impl Adjustments {
    pub fn changes_size(&self) -> bool {
        self.crop.is_some() || self.padding.is_some()
    }

    /// The part of the source that is read.
    pub fn window(&self, source: &Source) -> Crop {
        self.crop.unwrap_or(Crop { left: 0, top: 0, size: source.size })
    }

    /// Checks the source and the crop, and gives the size after padding.
    pub fn result_size(&self, source: &Source) -> Result<Size, Fault> {
        source.check()?;
        let Crop { left, top, size } = self.window(source);
        let axes = [
            ("load_start_pos_w", "crop_size_w", left, size.width, source.size.width),
            ("load_start_pos_h", "crop_size_h", top, size.height, source.size.height),
        ];
        for (start_field, size_field, start, length, whole) in axes {
            source.check_even(start_field, start)?;
            let fits = length > 0 && start.saturating_add(length) <= whole;
            rule!(fits, size_field, "a crop of {length} from {start} does not lie within the source's {whole}");
        }
        let Padding { left, right, top, bottom, .. } = self.padding.unwrap_or_default();
        let padded = |length: usize, before: u8, after: u8| length + usize::from(before) + usize::from(after);
        Ok(Size { width: padded(size.width, left, right), height: padded(size.height, top, bottom) })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Static {
        source: Source,
        adjustments: Adjustments,
    },
    /// The settings come with each run. `max_bytes` bounds the whole batch.
    Dynamic {
        max_bytes: usize,
    },
}

impl From<Fault> for error::Error {
    fn from(fault: Fault) -> Self {
        Self::invalid_param(fault.to_string())
    }
}
