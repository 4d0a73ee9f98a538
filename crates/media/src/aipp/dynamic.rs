//! Settings that a program gives at run time, and their form in the model's extra input.
//!
//! That input is a head for the whole batch, then a record for each image. Both end in zeros.

use bytes::{Buf, BufMut};

use super::settings::*;

pub(crate) const HEAD_BYTES: usize = 64;
pub(crate) const IMAGE_BYTES: usize = 96;
/// The head keeps the batch in 16 bits.
pub const MAX_BATCH: usize = u16::MAX as usize;
/// Tells settings from a buffer that was never filled.
const MAGIC: u32 = u32::from_le_bytes(*b"AIPP");

pub fn data_bytes(batch: usize) -> usize {
    HEAD_BYTES.saturating_add(batch.saturating_mul(IMAGE_BYTES))
}

/// The values that the program has set so far.
pub struct Parameters {
    /// An `aclAippInputFormat`, which may be one that AIPP does not take.
    pub format: Option<i32>,
    pub size: Option<Size>,
    pub swaps_components: bool,
    pub unused_first: bool,
    pub conversion: Option<ColourConversion>,
    pub images: Vec<Image>,
}

#[derive(Clone, Default)]
pub struct Image {
    pub adjustments: Adjustments,
    pub scales: bool,
}

impl Parameters {
    pub fn new(batch: usize) -> Self {
        let images = vec![Image::default(); batch];
        Self { format: None, size: None, swaps_components: false, unused_first: false, conversion: None, images }
    }

    /// Checks the settings that need no model, and gives the source.
    pub fn check(&self) -> Result<Source, Fault> {
        let fault = |field, problem: &str| Fault { field, problem: problem.to_owned() };
        let number = self.format.ok_or_else(|| fault("input_format", "aclmdlSetAIPPInputFormat must set it"))?;
        let format = PixelFormat::from_number(number)
            .ok_or_else(|| fault("input_format", "it must be YUV420SP_U8, XRGB8888_U8, RGB888_U8 or YUV400_U8"))?;
        let size = self.size.ok_or_else(|| fault("src_image_size", "aclmdlSetAIPPSrcImageSize must set it"))?;
        let Self { swaps_components, unused_first, conversion, .. } = *self;
        let source = Source { format, size, swaps_components, unused_first, conversion };
        let first = self.images[0].adjustments.result_size(&source)?;
        for (index, image) in self.images.iter().enumerate() {
            rule!(!image.scales, "scfSwitch", "it is on for image {index}, but AIPP does not scale; resize with DVPP");
            let made = image.adjustments.result_size(&source)?;
            rule!(made == first, "crop and padding", "image {index} ends up {made}, but image 0 {first}");
        }
        Ok(source)
    }

    /// The contents of the extra input, given the checked source.
    pub fn encode(&self, source: &Source) -> Vec<u8> {
        let mut data = vec![0; data_bytes(self.images.len())];
        let (head, records) = data.split_at_mut(HEAD_BYTES);
        encode_head(source, self.images.len(), head);
        for (image, record) in self.images.iter().zip(records.chunks_exact_mut(IMAGE_BYTES)) {
            encode_image(&image.adjustments, record);
        }
        data
    }
}

fn encode_head(source: &Source, batch: usize, mut out: &mut [u8]) {
    out.put_u32_le(MAGIC);
    out.put_u16_le(batch as u16);
    out.put_u8(source.format as u8);
    put_size(&mut out, source.size);
    out.put_slice(&[source.swaps_components, source.unused_first, source.conversion.is_some()].map(u8::from));
    let conversion = source.conversion.unwrap_or_default();
    conversion.matrix.as_flattened().iter().for_each(|&weight| out.put_i16_le(weight));
    out.put_slice(&conversion.input_bias);
    out.put_slice(&conversion.output_bias);
}

fn encode_image(adjustments: &Adjustments, mut out: &mut [u8]) {
    let (crop, padding) = (adjustments.crop.unwrap_or_default(), adjustments.padding.unwrap_or_default());
    out.put_slice(&[adjustments.crop.is_some(), adjustments.padding.is_some()].map(u8::from));
    put_size(&mut out, Size { width: crop.left, height: crop.top });
    put_size(&mut out, crop.size);
    out.put_slice(&[padding.left, padding.right, padding.top, padding.bottom]);
    out.put_slice(&adjustments.mean);
    adjustments.min.iter().chain(&adjustments.scale).for_each(|&value| out.put_f32_le(value));
}

fn put_size(out: &mut &mut [u8], size: Size) {
    out.put_u16_le(size.width as u16);
    out.put_u16_le(size.height as u16);
}

fn get_size(fields: &mut &[u8]) -> Size {
    Size { width: fields.get_u16_le().into(), height: fields.get_u16_le().into() }
}

/// The contents of an extra input. A program can write there, so what is read must be checked again.
pub struct Encoded<'a> {
    pub source: Source,
    records: &'a [u8],
}

impl<'a> Encoded<'a> {
    /// `None` unless a setter filled the buffer.
    pub fn read(data: &'a [u8]) -> Option<Self> {
        let mut fields = data.get(..HEAD_BYTES)?;
        let (magic, batch) = (fields.get_u32_le(), usize::from(fields.get_u16_le()));
        let records = data.get(HEAD_BYTES..data_bytes(batch)).filter(|_| magic == MAGIC && batch > 0)?;
        let (format, size) = (PixelFormat::from_number(fields.get_u8().into())?, get_size(&mut fields));
        let [swaps_components, unused_first, converts] = [(); 3].map(|()| fields.get_u8() != 0);
        let matrix = [(); 3].map(|()| [(); 3].map(|()| fields.get_i16_le()));
        let [input_bias, output_bias] = [(); 2].map(|()| [(); 3].map(|()| fields.get_u8()));
        let conversion = converts.then_some(ColourConversion { matrix, input_bias, output_bias });
        Some(Self { source: Source { format, size, swaps_components, unused_first, conversion }, records })
    }

    pub fn batch(&self) -> usize {
        self.records.len() / IMAGE_BYTES
    }

    /// `index` must be below the batch.
    pub fn image(&self, index: usize) -> Adjustments {
        let mut fields = &self.records[index * IMAGE_BYTES..];
        let [crops, pads] = [(); 2].map(|()| fields.get_u8() != 0);
        let [start, size] = [(); 2].map(|()| get_size(&mut fields));
        let [[left, right, top, bottom], mean] = [(); 2].map(|()| [(); 4].map(|()| fields.get_u8()));
        let [min, scale] = [(); 2].map(|()| [(); 4].map(|()| fields.get_f32_le()));
        Adjustments {
            crop: crops.then_some(Crop { left: start.width, top: start.height, size }),
            padding: pads.then_some(Padding { left, right, top, bottom, value: 0.0 }),
            mean,
            min,
            scale,
        }
    }
}
