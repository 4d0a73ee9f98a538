//! Writing baseline JPEG files.

use jpeg_encoder::{Encoder, ImageBuffer, JpegColorType, SamplingFactor};

use super::geometry::Size;
use super::job::{Rows, Step};
use super::picture::{Descriptor, Picture, buffer};
use super::plane::Plane;
use super::rules::{Generation, LARGE, LEAST_FILE, Rules};
use error::require;
use error::{Error, Result};
use runtime::memory::{Range, Span};

const BEST_LEVEL: u8 = 100;
const HEADER_BYTES: usize = 2048;
/// Black and white noise at the best level takes about two.
const MOST_BYTES_PER_SAMPLE: usize = 3;

/// Looks at the geometry alone, so the descriptor needs no data yet.
pub fn encoded_size_bound(rules: Rules, input: &Descriptor) -> Result<usize> {
    let Picture { format, size, .. } = checked(rules, input).map_err(|error| error.within("the input picture"))?;
    let coded = Size::new(size.width.next_multiple_of(16), size.height.next_multiple_of(16));
    Ok(HEADER_BYTES + MOST_BYTES_PER_SAMPLE * (coded.area() + 2 * coded.reduced(format.subsampling).area()))
}

fn checked(rules: Rules, input: &Descriptor) -> Result<Picture> {
    let picture @ Picture { format, size, strides, .. } = input.picture()?;
    let is_possible = format.is_420() || format.is_packed_422();
    require!(is_possible, ACL_ERROR_INVALID_PARAM, "the encoder takes NV12, NV21 or packed 422, not {format}");
    let most = if rules.generation == Generation::Ascend310B { Size::new(16384, 16384) } else { LARGE };
    rules.check_size(size, LEAST_FILE, most)?;
    let least =
        Size::new((size.width * format.pixel_bytes).next_multiple_of(16), size.rounded_up(format.subsampling).height);
    rules.check_strides(&picture, least, Size::new(16, format.subsampling.down), 2 * most.width)?;
    // The decoder's stride can be larger, since it is that of the height before it was rounded down.
    let allowed = [least.height, size.height.next_multiple_of(2), size.height.next_multiple_of(16)];
    require!(
        allowed.contains(&strides.height) || input.has_decoded_strides,
        ACL_ERROR_INVALID_PARAM,
        "the height stride is {}, but for {size} it must be {} or {}",
        strides.height,
        allowed[0],
        allowed[2]
    );
    Ok(picture)
}

/// `length` is the program's `uint32_t` at `length_address`: the buffer's capacity now, and the file's length later.
pub fn encode(
    rules: Rules,
    input: &Descriptor,
    level: u32,
    file_address: usize,
    (length_address, length): (usize, Span),
) -> Result<Step> {
    let picture = checked(rules, input)
        .and_then(|picture| input.check_buffer(&picture, picture.format.bytes(picture.strides)).map(|()| picture))
        .map_err(|error| error.within("the input picture"))?;
    require!(level > 0 || rules.is_first(), ACL_ERROR_INVALID_PARAM, "{} has no level 0", rules.chip);
    let level = if level == 0 { BEST_LEVEL } else { level as u8 };
    let mut capacity = [0; size_of::<u32>()];
    length.read(&mut capacity);
    let file = buffer(file_address, u32::from_ne_bytes(capacity) as usize).map_err(|error| error.within("the file"))?;
    let watched_length = length.block().map(|_| Range::new(length_address, length.len()));
    let surely_written = [Range::new(file.address, 1)].into_iter().chain(watched_length);
    Ok(Step::new(picture.whole().footprint(), surely_written, move |execution| {
        let bytes = compress(&picture, level)?;
        if bytes.len() > file.len {
            return Err(Error::invalid_param(format!(
                "the file takes {} bytes, but its buffer has {}",
                bytes.len(),
                file.len
            ))
            .with_solution("Set *size to the buffer's capacity; acldvppJpegPredictEncSize says what is enough."));
        }
        let used = Range::new(file.address, bytes.len());
        Rows::from(used).declare_write(execution);
        used.resolve()?.write(&bytes);
        length.write(&(bytes.len() as u32).to_ne_bytes());
        Ok(())
    }))
}

fn compress(picture: &Picture, level: u8) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut encoder = Encoder::new(&mut bytes, level);
    encoder.set_sampling_factor(if picture.format.is_420() { SamplingFactor::F_2_2 } else { SamplingFactor::F_2_1 });
    let image = Image { planes: picture.whole().load()?, chroma_down: picture.format.subsampling.down };
    encoder.encode_image(image).map_err(|cause| Error::invalid_param(cause.to_string()))?;
    Ok(bytes)
}

struct Image {
    planes: Vec<Plane>,
    chroma_down: usize,
}

impl ImageBuffer for Image {
    fn get_jpeg_color_type(&self) -> JpegColorType {
        JpegColorType::Ycbcr
    }

    fn width(&self) -> u16 {
        self.planes[0].size.width as u16
    }

    fn height(&self) -> u16 {
        self.planes[0].size.height as u16
    }

    /// The encoder wants chroma for every pixel, and takes every second one back.
    fn fill_buffers(&self, row: u16, buffers: &mut [Vec<u8>; 4]) {
        let luma = self.planes[0].row(row.into());
        buffers[0].extend_from_slice(luma);
        for (buffer, plane) in buffers.iter_mut().zip(&self.planes).skip(1) {
            let chroma = plane.row(usize::from(row) / self.chroma_down);
            buffer.extend((0..luma.len()).map(|column| chroma[column / 2]));
        }
    }
}
