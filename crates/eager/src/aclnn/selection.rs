//! Operators whose results have a size that depends on data. Each output comes at its largest size, and gets its shape
//! in phase two.

use ops::{Grouping, UniquePart};
use tensor::{DType, Result, broadcast_dims, ensure};

use super::axes::expect_type_of;
use crate::call::{Call, Input, Output, about};

fn non_zero(b: &mut Call, x: Input, row_per_element: bool, out: Output) -> Result<()> {
    b.expect_type(out.as_input(), &[DType::I64])?;
    let coordinates = ops::non_zero_coordinates(b, x.value, row_per_element)?;
    b.assign_deferred(&[out], coordinates)
}

/// The coordinates of the elements that are not zero, as `[count, dims]`.
///
/// Header: aclnnop/aclnn_nonzero.h
pub fn aclnnNonzero(b: &mut Call, self_: Input, out: Output) -> Result<()> {
    non_zero(b, self_, true, out)
}

/// The coordinates of the elements that are not zero, as `[dims, count]`.
///
/// Header: aclnnop/aclnn_nonzero_v2.h
pub fn aclnnNonzeroV2(b: &mut Call, self_: Input, out: Output) -> Result<()> {
    non_zero(b, self_, false, out)
}

/// The elements where `mask` holds, as a vector. The two inputs broadcast.
///
/// Header: aclnnop/aclnn_masked_select.h
pub fn aclnnMaskedSelect(b: &mut Call, self_: Input, mask: Input, out: Output) -> Result<()> {
    expect_type_of(b, self_, out.as_input())?;
    b.expect_type(mask, &[DType::Bool, DType::U8])?;
    let dims = broadcast_dims(b.dims(self_.value), b.dims(mask.value)).map_err(about(self_, mask))?;
    let flags = ops::cast(b, mask.value, DType::Bool)?;
    let (x, flags) = (ops::broadcast_to(b, self_.value, &dims)?, ops::broadcast_to(b, flags, &dims)?);
    let x = ops::flatten(b, x)?;
    let selected = ops::compress(b, x, flags, 0)?;
    b.assign_deferred(&[out], selected)
}

/// `optional` holds the outputs for the inverse and the counts, where those are wanted.
fn distinct(
    b: &mut Call,
    x: Input,
    dim: Option<i64>,
    grouping: Grouping,
    values: Output,
    optional: [Option<Output>; 2],
) -> Result<()> {
    expect_type_of(b, x, values.as_input())?;
    ensure!(dim.is_none() || b.rank(x.value) > 0, "{} has no dims, so dim names none", x.name);
    let axis = dim.map(|dim| b.axis(x, "dim", dim)).transpose()?;
    let (mut parts, mut outputs) = (vec![UniquePart::Values], vec![values]);
    for (part, output) in [UniquePart::Inverse, UniquePart::Counts].into_iter().zip(optional) {
        if let Some(output) = output {
            b.expect_type(output.as_input(), &[DType::I64])?;
            parts.push(part);
            outputs.push(output);
        }
    }
    let results = ops::unique_parts(b, x.value, axis, grouping, false, parts)?;
    b.assign_deferred(&outputs, results)
}

/// The distinct elements, always sorted, and the place of each element among them.
///
/// Header: aclnnop/aclnn_unique.h
pub fn aclnnUnique(
    b: &mut Call,
    self_: Input,
    sorted: bool,
    returnInverse: bool,
    values: Output,
    inverse: Output,
) -> Result<()> {
    aclnnUnique2(b, self_, sorted, returnInverse, false, values, inverse, inverse)
}

/// Like `aclnnUnique`, with the count of each distinct element.
///
/// Header: aclnnop/aclnn_unique2.h
pub fn aclnnUnique2(
    b: &mut Call,
    self_: Input,
    sorted: bool,
    returnInverse: bool,
    returnCounts: bool,
    y: Output,
    yInverse: Output,
    yCounts: Output,
) -> Result<()> {
    // With the counts, torch_npu may hand out the inverse although it was not asked for.
    let has_inverse = returnInverse || returnCounts && b.dims(yInverse.as_input().value) == b.dims(self_.value);
    let _ = sorted;
    distinct(b, self_, None, Grouping::Sorted, y, [has_inverse.then_some(yInverse), returnCounts.then_some(yCounts)])
}

/// The distinct slices along `dim`, always sorted, the place of each slice among them, and their counts.
///
/// Header: aclnnop/aclnn_unique_dim.h
pub fn aclnnUniqueDim(
    b: &mut Call,
    self_: Input,
    sorted: bool,
    returnInverse: bool,
    dim: i64,
    y: Output,
    yInverse: Output,
    yCounts: Output,
) -> Result<()> {
    let (has_inverse, _) = (returnInverse || b.ty(yInverse.as_input().value).count() > 0, sorted);
    distinct(b, self_, Some(dim), Grouping::Sorted, y, [has_inverse.then_some(yInverse), Some(yCounts)])
}

/// The first of each run of equal slices along `dim`, or of equal elements if `dim` is 1000.
///
/// Header: aclnnop/aclnn_unique_consecutive.h
pub fn aclnnUniqueConsecutive(
    b: &mut Call,
    self_: Input,
    returnInverse: bool,
    returnCounts: bool,
    dim: i64,
    y: Output,
    yInverse: Output,
    yCounts: Output,
) -> Result<()> {
    let optional = [returnInverse.then_some(yInverse), returnCounts.then_some(yCounts)];
    distinct(b, self_, (dim != 1000).then_some(dim), Grouping::Consecutive, y, optional)
}
