//! Reading JPEG files into the planes that they store, with no upsampling and no colour conversion.

use exif::{In, Tag};
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::geometry::{Size, Subsampling};
use super::header::Header;
use super::plane::Plane;
use error::require;
use error::{Error, Result};

pub struct Jpeg<'a> {
    decoder: JpegDecoder<ZCursor<&'a [u8]>>,
    /// With the size as it is shown.
    pub header: Header,
    /// As in Exif: 1 is upright, and from 5 on rows and columns change places.
    orientation: u32,
}

fn damaged(cause: DecodeErrors) -> Error {
    Error::invalid_param(format!("it is damaged, or of a kind that cannot be decoded: {}", cause.to_string().trim()))
}

impl<'a> Jpeg<'a> {
    pub fn open(file: &'a [u8]) -> Result<Self> {
        require!(file.starts_with(&[0xff, 0xd8]), ACL_ERROR_INVALID_PARAM, "it does not start as a JPEG file does");
        // The caller has the limits, and cameras leave stray bytes between headers.
        let options = DecoderOptions::default().set_max_width(usize::MAX).set_max_height(usize::MAX);
        let mut decoder = JpegDecoder::new_with_options(ZCursor::new(file), options.set_strict_mode(false));
        decoder.decode_headers().map_err(damaged)?;
        let info = decoder.info().ok_or_else(|| Error::invalid_param("it has no frame header"))?;
        if !info.sof.is_sequential_dct() {
            let kind = if info.sof.is_progressive() { "progressive" } else { "lossless" };
            return Err(Error::invalid_param(format!("it is {kind}, and a card decodes only baseline files"))
                .with_solution("Save the picture as a baseline JPEG."));
        }
        require!(info.pixel_density == 8, ACL_ERROR_INVALID_PARAM, "it has {}-bit samples", info.pixel_density);
        let subsampling = match (info.components, decoder.input_colorspace()) {
            (1, _) => None,
            (3, Some(ColorSpace::YCbCr)) => Some(subsampling(&mut decoder)?),
            (_, colours) => {
                let colours = colours.unwrap_or(ColorSpace::Unknown);
                return Err(Error::invalid_param(format!("its colours are {colours:?}, not YCbCr or grey")));
            }
        };
        let orientation = info.exif_data.and_then(orientation).unwrap_or(1);
        let stored = Size::new(info.width.into(), info.height.into());
        let size = if orientation >= 5 { stored.transposed() } else { stored };
        // Damaged picture data must fail rather than come out grey.
        decoder.set_options(options.set_strict_mode(true));
        Ok(Self { decoder, header: Header { size, components: info.components.into(), subsampling }, orientation })
    }

    /// The upright planes, and their subsampling.
    pub fn decode(mut self) -> Result<(Vec<Plane>, Subsampling)> {
        let mut session = self.decoder.raw_output();
        session.set_input_complete();
        let layout = session.layout().ok_or_else(|| Error::invalid_param("it has no frame header"))?;
        let layout = &layout[..self.header.components];
        let mut planes: Vec<_> =
            layout.iter().map(|each| Plane::filled(Size::new(each.width, each.height), 0)).collect();
        let strides: Vec<_> = layout.iter().map(|each| each.width).collect();
        let mut targets: Vec<_> = planes.iter_mut().map(|plane| plane.samples.as_mut_slice()).collect();
        session.decode_into_planes_strided(&mut targets, &strides).map_err(damaged)?;

        planes.iter_mut().for_each(|plane| set_upright(plane, self.orientation));
        let stored = self.header.subsampling.unwrap_or(Subsampling::S444);
        Ok((planes, if self.orientation >= 5 { stored.transposed() } else { stored }))
    }
}

fn subsampling(decoder: &mut JpegDecoder<ZCursor<&[u8]>>) -> Result<Subsampling> {
    let layout = decoder.raw_output().layout().unwrap_or_default();
    let [luma, u, v, _] = layout.map(|plane| (plane.horizontal_sampling_factor, plane.vertical_sampling_factor));
    let known = [Subsampling::S444, Subsampling::S422, Subsampling::S420, Subsampling::S440];
    known.into_iter().find(|each| u == v && luma == (u.0 * each.across, u.1 * each.down)).ok_or_else(|| {
        Error::invalid_param(format!("its sampling factors {:?} are none of 444, 422, 420 and 440", [luma, u, v]))
    })
}

/// Damaged metadata is no reason to refuse a picture.
fn orientation(metadata: Vec<u8>) -> Option<u32> {
    let fields = exif::Reader::new().continue_on_error(true).read_raw(metadata);
    let fields = fields.or_else(|error| error.distill_partial_result(drop)).ok()?;
    fields.get_field(Tag::Orientation, In::PRIMARY)?.value.get_uint(0).filter(|code| (1..=8).contains(code))
}

fn set_upright(plane: &mut Plane, orientation: u32) {
    if orientation >= 5 {
        *plane = plane.transposed();
    }
    if matches!(orientation, 3 | 4 | 7 | 8) {
        plane.turn_upside_down();
    }
    if orientation.is_multiple_of(2) {
        plane.mirror();
    }
}
