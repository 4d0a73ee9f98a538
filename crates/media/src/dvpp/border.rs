//! Margins around a picture.

use super::geometry::{Size, Subsampling};
use super::plane::Plane;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fill {
    #[default]
    Constant,
    /// aaa|abc
    Replicate,
    /// cba|abc
    Reflect,
    /// dcb|abc
    Reflect101,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Border {
    pub fill: Fill,
    /// For `Constant`: Y, U, V or R, G, B. The fourth is reserved.
    pub values: [f64; 4],
    pub left: u32,
    pub right: u32,
    pub top: u32,
    pub bottom: u32,
}

impl Border {
    /// The sum of both margins of each axis.
    pub(super) fn margins(&self) -> Size {
        Size::new(self.left as usize + self.right as usize, self.top as usize + self.bottom as usize)
    }

    /// The same border counted in samples, unless a margin would split one.
    pub(super) fn reduced(&self, by: Subsampling) -> Option<Self> {
        let divided = |margin: u32, by: usize| margin.is_multiple_of(by as u32).then_some(margin / by as u32);
        let (left, right) = (divided(self.left, by.across)?, divided(self.right, by.across)?);
        Some(Self { left, right, top: divided(self.top, by.down)?, bottom: divided(self.bottom, by.down)?, ..*self })
    }

    pub(super) fn around(&self, inner: &Plane, constant: u8) -> Plane {
        let (Size { width, height }, margins, left) = (inner.size, self.margins(), self.left as usize);
        let size = Size::new(width + margins.width, height + margins.height);
        Plane::from_rows(size, |row, samples| {
            let Some(source) = self.source(row as isize - self.top as isize, height).map(|row| inner.row(row)) else {
                return samples.fill(constant);
            };
            samples[left..left + width].copy_from_slice(source);
            for column in (0..left).chain(left + width..size.width) {
                let copied = self.source(column as isize - left as isize, width);
                samples[column] = copied.map_or(constant, |column| source[column]);
            }
        })
    }

    /// The index, among `len` samples, of the one that shows at a position that may lie outside them.
    fn source(&self, position: isize, len: usize) -> Option<usize> {
        let last = len as isize - 1;
        let folded = |period: isize, mirror: isize| {
            let position = position.rem_euclid(period.max(1));
            position.min(mirror - position)
        };
        let index = match self.fill {
            Fill::Constant => (0..=last).contains(&position).then_some(position)?,
            Fill::Replicate => position.clamp(0, last),
            Fill::Reflect => folded(2 * last + 2, 2 * last + 1),
            Fill::Reflect101 => folded(2 * last, 2 * last),
        };
        Some(index as usize)
    }
}
