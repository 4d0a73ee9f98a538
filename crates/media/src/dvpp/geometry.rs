//! Rectangles, and how many pixels share a chroma sample.

use std::fmt;

/// Pixels for each sample, across and down: 1 or 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Subsampling {
    pub across: usize,
    pub down: usize,
}

impl Subsampling {
    pub const S444: Self = Self { across: 1, down: 1 };
    pub const S422: Self = Self { across: 2, down: 1 };
    pub const S440: Self = Self { across: 1, down: 2 };
    pub const S420: Self = Self { across: 2, down: 2 };

    /// The subsampling of one component: only the second and third are ever subsampled.
    pub fn of_component(self, component: usize) -> Self {
        if matches!(component, 1 | 2) { self } else { Self::S444 }
    }

    pub fn transposed(self) -> Self {
        Self { across: self.down, down: self.across }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    pub width: usize,
    pub height: usize,
}

impl Size {
    pub const fn new(width: usize, height: usize) -> Self {
        Self { width, height }
    }

    pub fn area(self) -> usize {
        self.width * self.height
    }

    pub fn fits_in(self, other: Self) -> bool {
        self.width <= other.width && self.height <= other.height
    }

    /// The samples that cover these pixels.
    pub fn reduced(self, by: Subsampling) -> Self {
        Self::new(self.width.div_ceil(by.across), self.height.div_ceil(by.down))
    }

    pub fn rounded_up(self, to: Subsampling) -> Self {
        Self::new(self.width.next_multiple_of(to.across), self.height.next_multiple_of(to.down))
    }

    pub fn rounded_down(self, to: Subsampling) -> Self {
        Self::new(self.width / to.across * to.across, self.height / to.down * to.down)
    }

    pub fn transposed(self) -> Self {
        Self::new(self.height, self.width)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}x{}", self.width, self.height)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    pub left: usize,
    pub top: usize,
    pub size: Size,
}

impl Region {
    pub fn whole(size: Size) -> Self {
        Self { left: 0, top: 0, size }
    }

    /// The samples that any of these pixels uses.
    pub fn reduced(self, by: Subsampling) -> Self {
        let (left, top) = (self.left / by.across, self.top / by.down);
        let end = Size::new(self.left + self.size.width, self.top + self.size.height).reduced(by);
        Self { left, top, size: Size::new(end.width - left, end.height - top) }
    }
}

/// A region as the program states it, unchecked. All four sides are inclusive.
#[derive(Clone, Copy, Debug)]
pub struct Roi {
    pub left: u32,
    pub right: u32,
    pub top: u32,
    pub bottom: u32,
}

impl fmt::Display for Roi {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "(left {}, right {}, top {}, bottom {})", self.left, self.right, self.top, self.bottom)
    }
}
