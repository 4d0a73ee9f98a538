//! Matrix products.

use ops::validate::{dims_of, expect_dims};
use ops::{IntegerOperand, Value};
use runtime::kernel::call::Engine;
use tensor::{DType, Result, ensure};

use super::node::{Node, Operator, input_name};
use crate::call::Call;
use crate::promotion::{CUBE_TYPES, type_name};

pub(super) const OPERATORS: &[Operator] = &[
    ("BatchMatMul", batch_matmul),
    ("BatchMatMulV2", batch_matmul),
    ("GEMM", gemm),
    ("MatMul", matmul),
    ("MatMulV2", matmul),
];

/// The first two inputs, which must have one of the types that the cube core takes here.
pub(super) fn cube_operands(b: &mut Call, node: &Node<'_>, allowed: &[DType]) -> Result<[Value; 2]> {
    let operands = node.first()?;
    let (dtype, chip) = (b.shared_dtype(operands)?, b.chip.name);
    ensure!(
        allowed.contains(&dtype) && b.chip_has(dtype),
        "{} is {}, but on {chip} it must be one of {}",
        input_name(0),
        type_name(dtype),
        b.type_list(allowed)
    );
    b.engine = Engine::Cube;
    Ok(operands)
}

/// The sums in float32, or in int32 for int8. `flags` names the attributes that transpose the operands.
fn product(b: &mut Call, node: &Node<'_>, flags: [&str; 2]) -> Result<Value> {
    let mut operands = cube_operands(b, node, &[CUBE_TYPES, &[DType::I8]].concat())?;
    for (operand, flag) in operands.iter_mut().zip(flags) {
        ensure!(b.rank(*operand) >= 2, "{} must have at least 2 dims", b.ty(*operand));
        if node.flag_or(flag, false)? {
            *operand = ops::transpose(b, *operand)?;
        }
    }
    if b.dtype(operands[0]) == DType::I8 {
        let [x, y] = operands.map(|values| IntegerOperand { values, zero_point: None });
        return ops::integer_matmul(b, x, y, [false; 2]);
    }
    ops::matmul_as(b, operands[0], operands[1], DType::F32)
}

fn biased_product(b: &mut Call, node: &Node<'_>, flags: [&str; 2]) -> Result<Vec<Value>> {
    let (sums, dtype) = (product(b, node, flags)?, b.dtype(node.input(0)?));
    let working = b.dtype(sums);
    let bias = node.optional(2).map(|bias| ops::cast(b, bias, working)).transpose()?;
    let y = ops::add_optional(b, sums, bias)?;
    Ok(vec![if dtype.is_float() { ops::narrow(b, y, dtype)? } else { y }])
}

fn expect_matrices(b: &Call, node: &Node<'_>) -> Result<()> {
    node.first::<2>()?.into_iter().try_for_each(|x| dims_of::<2>(b.ty(x), "an operand").map(drop))
}

fn matmul(b: &mut Call, node: &Node<'_>) -> Result<Vec<Value>> {
    expect_matrices(b, node)?;
    biased_product(b, node, ["transpose_x1", "transpose_x2"])
}

fn batch_matmul(b: &mut Call, node: &Node<'_>) -> Result<Vec<Value>> {
    biased_product(b, node, ["adj_x1", "adj_x2"])
}

/// `alpha * a @ b + beta * c`. If `beta` is 0, `c` has no effect even where it is NaN.
fn gemm(b: &mut Call, node: &Node<'_>) -> Result<Vec<Value>> {
    let [_, _, c, alpha, beta] = node.first()?;
    expect_matrices(b, node)?;
    let (sums, dtype) = (product(b, node, ["transpose_a", "transpose_b"])?, b.shared_dtype([c, alpha, beta])?);
    expect_dims(b, c, "c", b.dims(sums))?;
    let working = if dtype.is_float() { DType::F32 } else { b.dtype(sums) };
    let mut factor = |x: Value, name: &str| {
        ensure!(b.ty(x).count() == 1, "{name} must hold one element, but it is {}", b.ty(x));
        ops::reshape(b, x, &[]).and_then(|x| ops::cast(b, x, working))
    };
    let (alpha, beta) = (factor(alpha, "alpha")?, factor(beta, "beta")?);
    let sums = ops::cast(b, sums, working).and_then(|sums| ops::mul(b, sums, alpha))?;
    let addend = ops::cast(b, c, working).and_then(|c| ops::mul(b, c, beta))?;
    let (is_added, zero) = (ops::cast(b, beta, DType::Bool)?, b.scalar(addend, 0.0)?);
    let y = ops::select(b, is_added, addend, zero).and_then(|addend| ops::add(b, sums, addend))?;
    Ok(vec![ops::convert(b, y, dtype)?])
}
