//! The facts that an image file's header gives.

use super::geometry::{Size, Subsampling};

#[derive(Clone, Copy, Debug)]
pub struct Header {
    pub size: Size,
    pub components: usize,
    /// Only a colour JPEG has one.
    pub subsampling: Option<Subsampling>,
}
