//! Sampling an image at the points of a grid.

use ops::geometry::Interpolation;
use ops::{GridPadding, GridSampler, Value};
use tensor::{Result, ensure};

use super::layer_arguments::{assign_masked, expect_rank, floats};
use crate::call::{Bools, Call, Input, Ints, Output, about};
use crate::promotion::FLOATS;

/// Checks the arguments, and converts the input and the grid to one type.
fn sampler(
    b: &mut Call,
    [input, grid]: [Input; 2],
    rank: usize,
    (mode, padding, align_corners): (i64, i64, bool),
) -> Result<(Value, Value, GridSampler)> {
    expect_rank(b, input, &[rank + 2])?;
    let last_mode = if rank == 2 { 2 } else { 1 };
    ensure!((0..=last_mode).contains(&mode), "interpolationMode is {mode}, but it must be 0 to {last_mode}");
    ensure!((0..=2).contains(&padding), "paddingMode is {padding}, but it must be 0 to 2");
    let interpolation = [Interpolation::Linear, Interpolation::Nearest, Interpolation::Cubic][mode as usize];
    let padding = [GridPadding::Zeros, GridPadding::Border, GridPadding::Reflection][padding as usize];
    b.promote(input, grid, FLOATS).map(|(x, points)| (x, points, GridSampler { interpolation, padding, align_corners }))
}

/// The grid that applies a batch of affine matrices to images of dims `size`.
///
/// Header: aclnnop/aclnn_affine_grid.h
pub fn aclnnAffineGrid(b: &mut Call, theta: Input, size: Ints, alignCorners: bool, out: Output) -> Result<()> {
    let matrices = floats(b, theta).and_then(|theta| ops::widen(b, theta))?;
    ops::affine_grid(b, matrices, size, alignCorners).and_then(|grid| out.assign(b, grid))
}

/// Reads an image at the points of a grid.
///
/// Header: aclnnop/aclnn_grid_sampler2d.h
pub fn aclnnGridSampler2D(
    b: &mut Call,
    input: Input,
    grid: Input,
    interpolationMode: i64,
    paddingMode: i64,
    alignCorners: bool,
    out: Output,
) -> Result<()> {
    let (x, points, sampler) = sampler(b, [input, grid], 2, (interpolationMode, paddingMode, alignCorners))?;
    ops::grid_sample(b, x, points, sampler).map_err(about(input, grid)).and_then(|y| out.assign(b, y))
}

/// The gradients of `aclnnGridSampler2D` that `outputMask` asks for.
///
/// Header: aclnnop/aclnn_grid_sampler2d_backward.h
pub fn aclnnGridSampler2DBackward(
    b: &mut Call,
    gradOutput: Input,
    input: Input,
    grid: Input,
    interpolationMode: i64,
    paddingMode: i64,
    alignCorners: bool,
    outputMask: Bools,
    gradInput: Option<Output>,
    gradGrid: Option<Output>,
) -> Result<()> {
    let (x, points, sampler) = sampler(b, [input, grid], 2, (interpolationMode, paddingMode, alignCorners))?;
    let gradient = floats(b, gradOutput)?;
    let gradients = ops::grid_sample_backward(b, [gradient, x, points], sampler)?;
    assign_masked(b, outputMask, [gradInput, gradGrid], gradients)
}

/// Reads a volume at the points of a grid.
///
/// Header: aclnnop/aclnn_grid_sampler3d.h
pub fn aclnnGridSampler3D(
    b: &mut Call,
    input: Input,
    grid: Input,
    interpolationMode: i64,
    paddingMode: i64,
    alignCorners: bool,
    out: Output,
) -> Result<()> {
    let (x, points, sampler) = sampler(b, [input, grid], 3, (interpolationMode, paddingMode, alignCorners))?;
    ops::grid_sample(b, x, points, sampler).map_err(about(input, grid)).and_then(|y| out.assign(b, y))
}

/// The gradients of `aclnnGridSampler3D` that `outputMask` asks for.
///
/// Header: aclnnop/aclnn_grid_sampler3d_backward.h
pub fn aclnnGridSampler3DBackward(
    b: &mut Call,
    gradOutput: Input,
    input: Input,
    grid: Input,
    interpolationMode: i64,
    paddingMode: i64,
    alignCorners: bool,
    outputMask: Bools,
    gradInput: Option<Output>,
    gradGrid: Option<Output>,
) -> Result<()> {
    let (x, points, sampler) = sampler(b, [input, grid], 3, (interpolationMode, paddingMode, alignCorners))?;
    let gradient = floats(b, gradOutput)?;
    let gradients = ops::grid_sample_backward(b, [gradient, x, points], sampler)?;
    assign_masked(b, outputMask, [gradInput, gradGrid], gradients)
}
