//! Convolutions of planar (NCHW) images, for weights that change between runs.

mod convolution;
mod geometry;
mod patches;
mod product;
mod weight_gradient;

pub use convolution::{PlanarConvolution, PlanarInputs};
pub use geometry::PlanarGeometry;
pub use weight_gradient::WeightGradient;
