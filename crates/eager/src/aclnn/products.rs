//! Matrix products of floats.

use ops::Value;
use tensor::{DType, Dims, Result, ensure};

use crate::call::{Call, Input, Ints, Output, Scalar, about};
use crate::promotion::{ALL_TYPES, CUBE_TYPES};

/// The matrix product, by NumPy's rules for vectors and batches. The operands may differ in type. Sums are in float32.
///
/// Header: aclnnop/aclnn_matmul.h
pub fn aclnnMatmul(b: &mut Call, self_: Input, other: Input, out: Output, cubeMathType: i8) -> Result<()> {
    b.use_cube_core(self_, other, cubeMathType)?;
    let dtype = b.expect_type(out.as_input(), CUBE_TYPES)?;
    let product = ops::matmul_as(b, self_.value, other.value, dtype).map_err(about(self_, other))?;
    out.assign(b, product)
}

/// The product of two matrices.
///
/// Header: aclnnop/aclnn_mm.h
pub fn aclnnMm(b: &mut Call, self_: Input, mat2: Input, out: Output, cubeMathType: i8) -> Result<()> {
    expect_ranks::<2, 2>(b, self_, mat2)?;
    aclnnMatmul(b, self_, mat2, out, cubeMathType)
}

/// The products of two batches of matrices. A batch of one broadcasts.
///
/// Header: aclnnop/aclnn_batch_matmul.h
pub fn aclnnBatchMatMul(b: &mut Call, self_: Input, mat2: Input, out: Output, cubeMathType: i8) -> Result<()> {
    expect_ranks::<3, 3>(b, self_, mat2)?;
    aclnnMatmul(b, self_, mat2, out, cubeMathType)
}

/// The product of a matrix and a vector.
///
/// Header: aclnnop/aclnn_mv.h
pub fn aclnnMv(b: &mut Call, self_: Input, vec: Input, out: Output, cubeMathType: i8) -> Result<()> {
    expect_ranks::<2, 1>(b, self_, vec)?;
    aclnnMatmul(b, self_, vec, out, cubeMathType)
}

/// The dot product of two vectors of one type.
///
/// Header: aclnnop/aclnn_dot.h
pub fn aclnnDot(b: &mut Call, self_: Input, tensor: Input, out: Output) -> Result<()> {
    use DType::{BF16, F16, F32, I8, I32, U8};
    let dtype = b.expect_type(self_, &[F32, F16, BF16, I8, I32, U8])?;
    b.expect_type_of(self_, &[tensor, out.as_input()])?;
    expect_ranks::<1, 1>(b, self_, tensor)?;
    let working = if dtype.is_float() { dtype } else { I32 };
    let (x, y) = (ops::cast(b, self_.value, working)?, ops::cast(b, tensor.value, working)?);
    let product = ops::matmul(b, x, y).map_err(about(self_, tensor))?;
    out.assign(b, product)
}

fn expect_ranks<const LEFT: usize, const RIGHT: usize>(b: &Call, x: Input, y: Input) -> Result<()> {
    b.dims_at_rank::<LEFT>(x).and(b.dims_at_rank::<RIGHT>(y)).map(drop)
}

/// Stores `beta * addend + alpha * matmul(x, y)`. With a `beta` of 0, the addend is not read.
fn add_product(
    b: &mut Call,
    addend: Input,
    [x, y]: [Input; 2],
    [beta, alpha]: [Scalar; 2],
    out: Output,
    math_type: i8,
) -> Result<()> {
    b.use_cube_core(x, y, math_type)?;
    b.expect_type(addend, CUBE_TYPES)?;
    let dtype = b.expect_type(out.as_input(), CUBE_TYPES)?;
    let result = ops::addmm_as(b, [x.value, y.value], Some(addend.value), [alpha.to_f64(), beta.to_f64()], dtype);
    out.assign(b, result.map_err(|error| error.within(format_args!("{}, {} and {}", addend.name, x.name, y.name)))?)
}

/// `beta * self + alpha * mat1 @ mat2`.
///
/// Header: aclnnop/aclnn_addmm.h
pub fn aclnnAddmm(
    b: &mut Call,
    self_: Input,
    mat1: Input,
    mat2: Input,
    beta: Scalar,
    alpha: Scalar,
    out: Output,
    cubeMathType: i8,
) -> Result<()> {
    expect_ranks::<2, 2>(b, mat1, mat2)?;
    add_product(b, self_, [mat1, mat2], [beta, alpha], out, cubeMathType)
}

/// `aclnnAddmm` in place.
///
/// Header: aclnnop/aclnn_addmm.h
pub fn aclnnInplaceAddmm(
    b: &mut Call,
    selfRef: Output,
    mat1: Input,
    mat2: Input,
    beta: Scalar,
    alpha: Scalar,
    cubeMathType: i8,
) -> Result<()> {
    aclnnAddmm(b, selfRef.as_input(), mat1, mat2, beta, alpha, selfRef, cubeMathType)
}

/// `beta * self + alpha * mat @ vec`.
///
/// Header: aclnnop/aclnn_addmv.h
pub fn aclnnAddmv(
    b: &mut Call,
    self_: Input,
    mat: Input,
    vec: Input,
    alpha: Scalar,
    beta: Scalar,
    out: Output,
    cubeMathType: i8,
) -> Result<()> {
    expect_ranks::<2, 1>(b, mat, vec)?;
    add_product(b, self_, [mat, vec], [beta, alpha], out, cubeMathType)
}

/// `beta * self + alpha * batch1 @ batch2`.
///
/// Header: aclnnop/aclnn_baddbmm.h
pub fn aclnnBaddbmm(
    b: &mut Call,
    self_: Input,
    batch1: Input,
    batch2: Input,
    beta: Scalar,
    alpha: Scalar,
    out: Output,
    cubeMathType: i8,
) -> Result<()> {
    expect_ranks::<3, 3>(b, batch1, batch2)?;
    add_product(b, self_, [batch1, batch2], [beta, alpha], out, cubeMathType)
}

/// `beta * self`, plus `alpha` times the sum of the products of two batches of matrices.
///
/// Header: aclnnop/aclnn_addbmm.h
pub fn aclnnAddbmm(
    b: &mut Call,
    self_: Input,
    batch1: Input,
    batch2: Input,
    beta: Scalar,
    alpha: Scalar,
    out: Output,
    cubeMathType: i8,
) -> Result<()> {
    let ([count, rows, depth], right) = (b.dims_at_rank(batch1)?, b.dims_at_rank::<3>(batch2)?);
    ensure!(
        right[..2] == [count, depth],
        "batch2 has shape {right:?}, but batch1 has shape {:?}",
        [count, rows, depth]
    );
    // Laid end to end along the inner dim, the batches make one product.
    let (left, inner) = (ops::move_axis(b, batch1.value, 0, 1)?, count.saturating_mul(depth));
    let left = Input { value: ops::reshape(b, left, &[rows, inner])?, ..batch1 };
    let right = Input { value: b.reshaped(batch2, &[inner, right[2]])?, ..batch2 };
    add_product(b, self_, [left, right], [beta, alpha], out, cubeMathType)
}

/// `beta * self`, plus `alpha` times the outer product of two vectors.
///
/// Header: aclnnop/aclnn_addr.h
pub fn aclnnAddr(
    b: &mut Call,
    self_: Input,
    vec1: Input,
    vec2: Input,
    beta: Option<Scalar>,
    alpha: Option<Scalar>,
    out: Output,
) -> Result<()> {
    let ([rows], [columns]) = (b.dims_at_rank(vec1)?, b.dims_at_rank(vec2)?);
    let (first, _) = b.promote(vec1, vec2, ALL_TYPES)?;
    let (addend, _) = b.promote(self_, Input { value: first, ..vec1 }, ALL_TYPES)?;
    let dtype = b.dtype(addend);
    let factor = |given: Option<Scalar>| given.map_or(Ok(ops::Scalar::from(1u8)), |given| given.factor_for(dtype));
    let (beta, alpha) = (factor(beta)?, factor(alpha)?);
    let working = match dtype {
        DType::F16 | DType::BF16 => DType::F32,
        DType::Bool => DType::I32,
        _ => dtype,
    };
    let (x, y, addend) =
        (ops::cast(b, vec1.value, working)?, ops::cast(b, vec2.value, working)?, ops::cast(b, self_.value, working)?);
    let addend = ops::broadcast_to(b, addend, &[rows, columns]).map_err(|error| error.within(self_.name))?;
    let (column, mut result) = (ops::unsqueeze(b, x, 1)?, b.scalar(x, 0.0)?);
    if beta.to::<f64>() != 0.0 {
        result = ops::add_scaled(b, result, addend, beta)?;
    }
    let outer = ops::mul(b, column, y)?;
    let result = ops::add_scaled(b, result, outer, alpha)?;
    let result = ops::convert(b, result, dtype)?;
    out.assign(b, result)
}

/// `aclnnAddr` in place.
///
/// Header: aclnnop/aclnn_addr.h
pub fn aclnnInplaceAddr(
    b: &mut Call,
    selfRef: Output,
    vec1: Input,
    vec2: Input,
    beta: Option<Scalar>,
    alpha: Option<Scalar>,
) -> Result<()> {
    aclnnAddr(b, selfRef.as_input(), vec1, vec2, beta, alpha, selfRef)
}

/// A batched product with the axes of its operands and result permuted. With a `batchSplitFactor` above 1, `out` is
/// `[factor, M, B * N / factor]`. `scale` is not supported.
///
/// Header: aclnnop/aclnn_transpose_batch_matmul.h
pub fn aclnnTransposeBatchMatMul(
    b: &mut Call,
    input: Input,
    weight: Input,
    bias: Option<Input>,
    scale: Option<Input>,
    permX1: Ints,
    permX2: Ints,
    permY: Ints,
    cubeMathType: i8,
    batchSplitFactor: i64,
    out: Output,
) -> Result<()> {
    b.refuse_given(&[scale])?;
    b.use_cube_core(input, weight, cubeMathType)?;
    expect_ranks::<3, 3>(b, input, weight)?;
    let (bias, dtype) = (b.given(bias, CUBE_TYPES)?.map(|bias| bias.value), b.expect_type(out.as_input(), CUBE_TYPES)?);
    let permute = |b: &mut Call, x: Value, name: &str, order: Ints| {
        let order: Result<Dims> = ops::validate::sizes(order, name);
        order.and_then(|order| ops::permute(b, x, &order)).map_err(|error| error.within(name))
    };
    let operands = [permute(b, input.value, "permX1", permX1)?, permute(b, weight.value, "permX2", permX2)?];
    let product = ops::addmm_as(b, operands, bias, [1.0; 2], dtype).map_err(about(input, weight))?;
    let mut result = permute(b, product, "permY", permY)?;
    let (parts, dims) = (super::fused::size("batchSplitFactor", batchSplitFactor, 1)?, b.ty(result).dims.clone());
    if parts > 1 {
        ensure!(dims[1].is_multiple_of(parts), "batchSplitFactor is {parts}, which does not divide {}", dims[1]);
        let split = ops::reshape(b, result, &[dims[0], parts, dims[1] / parts * dims[2]])?;
        result = ops::move_axis(b, split, 1, 0)?;
    }
    out.assign(b, result)
}

/// No effect: softacl multiplies a weight as it lies. The descriptor stays ND.
///
/// Header: aclnnop/aclnn_trans_matmul_weight.h
pub fn aclnnTransMatmulWeight(b: &mut Call, weightRef: Output) -> Result<()> {
    b.expect_type(weightRef.as_input(), &[DType::F16, DType::BF16, DType::I8, DType::F32]).map(drop)
}

/// Copies `src`. Every tensor stays strided on softacl, whichever format was asked for.
///
/// Header: aclnnop/aclnn_npu_format_cast.h
pub fn aclnnNpuFormatCast(b: &mut Call, src: Input, dst: Output) -> Result<()> {
    b.expect_type_of(src, &[dst.as_input()])?;
    dst.assign(b, src.value)
}
