//! Moving samples between a region of a picture in device memory and planes. Nothing outside the region is touched.

use std::ops::Range as Indices;

use super::format::Layout;
use super::geometry::{Region, Size, Subsampling};
use super::job::Rows;
use super::picture::Picture;
use super::plane::{Plane, gather, scatter};
use crate::error::Result;
use crate::runtime::memory::{Range, Span};

#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub picture: Picture,
    pub region: Region,
}

/// Components that lie side by side in the same rows.
struct Group {
    components: Indices<usize>,
    /// The pixels of the smallest pattern that repeats, and its length.
    unit: Subsampling,
    unit_bytes: usize,
    /// From the start of the picture.
    offset: usize,
    pitch: usize,
}

impl Window {
    fn groups(&self) -> impl Iterator<Item = Group> {
        let Picture { format, strides, .. } = self.picture;
        let (unit, pitch) = (format.subsampling, strides.width);
        if format.layout != Layout::SemiPlanar {
            let unit_bytes = format.pixel_bytes * unit.across;
            let all = Group { components: 0..format.components(), unit, unit_bytes, offset: 0, pitch };
            return [all].into_iter().chain(None);
        }
        let luma = Group { components: 0..1, unit: Subsampling::S444, unit_bytes: 1, offset: 0, pitch };
        let chroma =
            Group { components: 1..3, unit, unit_bytes: 2, offset: strides.area(), pitch: pitch * 2 / unit.across };
        [luma].into_iter().chain(Some(chroma))
    }

    fn rows_of(&self, group: &Group) -> Rows {
        let units = self.region.reduced(group.unit);
        let address = self.picture.address + group.offset + units.top * group.pitch + units.left * group.unit_bytes;
        let first = Range::new(address, units.size.width * group.unit_bytes);
        Rows { first, pitch: group.pitch, count: units.size.height }
    }

    /// Where a component's first sample is in each of `rows_of`, and how far apart its samples are.
    fn place(&self, group: &Group, component: usize) -> (usize, usize) {
        let format = self.picture.format;
        let across = format.subsampling.of_component(component).across;
        let step = group.unit_bytes * across / group.unit.across;
        let skipped = self.region.left % group.unit.across / across;
        (format.offsets[component] + skipped * step, step)
    }

    /// The bytes of the region.
    pub fn footprint(&self) -> impl Iterator<Item = Rows> {
        self.groups().map(|group| self.rows_of(&group))
    }

    pub fn size_of(&self, component: usize) -> Size {
        self.region.reduced(self.picture.format.subsampling.of_component(component)).size
    }

    /// Each component, not read yet.
    pub fn samples(&self) -> Result<Vec<Samples>> {
        let mut all = Vec::new();
        for group in self.groups() {
            for component in group.components.clone() {
                let span = self.rows_of(&group).extent().resolve()?;
                let (offset, step) = self.place(&group, component);
                all.push(Samples { span, offset, pitch: group.pitch, step, size: self.size_of(component) });
            }
        }
        Ok(all)
    }

    pub fn load(&self) -> Result<Vec<Plane>> {
        Ok(self.samples()?.iter().map(Samples::load).collect())
    }

    /// Takes one plane of `size_of` for each component.
    pub fn store(&self, planes: &[Plane]) -> Result<()> {
        for group in self.groups() {
            let rows = self.rows_of(&group);
            let span = rows.extent().resolve()?;
            let mut bytes = vec![0; rows.first.len];
            // An odd edge of packed 422 shares its unit with the luma of a pixel outside.
            let shares_units = self.picture.format.is_packed_422() && bytes.len() > self.region.size.width * 2;
            for row in 0..rows.count {
                if group.components.len() == 1 {
                    span.write_at(row * rows.pitch, planes[0].row(row));
                    continue;
                }
                if shares_units {
                    span.read_at(row * rows.pitch, &mut bytes);
                }
                for component in group.components.clone() {
                    let (offset, step) = self.place(&group, component);
                    scatter(planes[component].row(row), step, &mut bytes[offset..]);
                }
                span.write_at(row * rows.pitch, &bytes);
            }
        }
        Ok(())
    }
}

/// One component of a window.
pub struct Samples {
    span: Span,
    offset: usize,
    pitch: usize,
    pub step: usize,
    pub size: Size,
}

impl Samples {
    pub fn row_buffer(&self) -> Vec<u8> {
        vec![0; (self.size.width - 1) * self.step + 1]
    }

    /// Fills a `row_buffer`, in which the samples are then `step` apart.
    pub fn read_row(&self, row: usize, buffer: &mut [u8]) {
        self.span.read_at(self.offset + row * self.pitch, buffer);
    }

    pub fn load(&self) -> Plane {
        let mut buffer = self.row_buffer();
        Plane::from_rows(self.size, |row, samples| {
            self.read_row(row, &mut buffer);
            gather(&buffer, self.step, samples);
        })
    }
}
