//! Reading PNG files as 8-bit planes.

use std::io::Cursor;

use png::{Decoder, DecodingError, Reader, Transformations};

use super::geometry::Size;
use super::header::Header;
use super::plane::{Plane, gather};
use error::{Error, Result};

pub struct Png<'a> {
    reader: Reader<Cursor<&'a [u8]>>,
    pub header: Header,
}

fn damaged(cause: DecodingError) -> Error {
    Error::invalid_param(format!("it is damaged, or no PNG file: {cause}"))
}

impl<'a> Png<'a> {
    pub fn open(file: &'a [u8]) -> Result<Self> {
        let mut decoder = Decoder::new(Cursor::new(file));
        decoder.set_transformations(Transformations::normalize_to_color8());
        decoder.set_ignore_text_chunk(true);
        decoder.set_ignore_iccp_chunk(true);
        let reader = decoder.read_info().map_err(damaged)?;
        let size = Size::new(reader.info().width as usize, reader.info().height as usize);
        let components = reader.output_color_type().0.samples();
        Ok(Self { reader, header: Header { size, components, subsampling: None } })
    }

    /// The first `count` of R, G, B and A.
    pub fn decode(mut self, count: usize) -> Result<Vec<Plane>> {
        let Header { size, components, .. } = self.header;
        let mut pixels = vec![0; size.area() * components];
        self.reader.next_frame(&mut pixels).map_err(damaged)?;
        let offsets = if components < 3 { [0, 0, 0, 1] } else { [0, 1, 2, 3] };
        let plane = |&offset: &usize| {
            let mut plane = Plane::filled(size, 0);
            gather(&pixels[offset..], components, &mut plane.samples);
            plane
        };
        Ok(offsets[..count].iter().map(plane).collect())
    }
}
