//! BLAS products, which are calls of the operator GEMM. All matrices are dense and row-major.
//!
//! Header: acl/ops/acl_cblas.h

use std::ffi::c_int;

use eager::aclop::{Attribute, Invocation, Operand, Signature};
use runtime::memory::Range;
use tensor::DType::{self, F16, F32, I8, I32};

use super::execute::{aclopHandle, create_handle};
use super::operands::submit;
use crate::prelude::*;

#[repr(i32)]
#[derive(Clone, Copy, CheckedBitPattern)]
pub enum aclTransType {
    ACL_TRANS_N = 0,
    ACL_TRANS_T = 1,
    ACL_TRANS_NZ = 2,
    ACL_TRANS_NZ_T = 3,
}

#[repr(i32)]
#[derive(Clone, Copy, PartialEq, CheckedBitPattern)]
pub enum aclComputeType {
    ACL_COMPUTE_HIGH_PRECISION = 0,
    ACL_COMPUTE_LOW_PRECISION = 1,
}

const HALVES: [DType; 3] = [F16; 3];
const BYTES: [DType; 3] = [I8, I8, I32];

fn is_transposed(name: &str, mode: Enum<aclTransType>) -> Result<bool> {
    match mode.get(name)? {
        aclTransType::ACL_TRANS_N => Ok(false),
        aclTransType::ACL_TRANS_T => Ok(true),
        _ => Err(Error::invalid_param(format!("{name} asks for the chip layout NZ, which is not supported"))),
    }
}

/// The types of A, B and C.
fn types(given: [Enum<aclDataType>; 3]) -> Result<[DType; 3]> {
    let supported = [HALVES, [F16, F16, F32], [I8, I8, F32], BYTES];
    let numbers = given.map(Enum::raw);
    supported.into_iter().find(|types| types.map(DType::to_acl) == numbers).ok_or_else(|| {
        let allowed = "float16 must give float16 or float32, and int8 must give float32 or int32";
        Error::invalid_param(format!("the data types are {numbers:?}, but {allowed}"))
    })
}

fn gemm(
    [a, b, c]: [Enum<aclTransType>; 3],
    [m, n, k]: [c_int; 3],
    types: [DType; 3],
    precision: Enum<aclComputeType>,
) -> Result<Signature> {
    let (flips_a, flips_b) = (is_transposed("transA", a)?, is_transposed("transB", b)?);
    require!(!is_transposed("transC", c)?, ACL_ERROR_INVALID_PARAM, "transC must be ACL_TRANS_N");
    require!(m > 0 && n > 0 && k > 0, ACL_ERROR_INVALID_PARAM, "the sizes {:?} must all be positive", [m, n, k]);
    let is_precise = precision.get("type")? == aclComputeType::ACL_COMPUTE_HIGH_PRECISION;
    require!(is_precise, ACL_ERROR_INVALID_PARAM, "type must be ACL_COMPUTE_HIGH_PRECISION");
    let ([a, b, c], [m, n, k]) = (types.map(DType::to_acl), [m, n, k].map(i64::from));
    let matrix =
        |dtype, rows, columns, flips| Operand::new(dtype, &if flips { [columns, rows] } else { [rows, columns] });
    let (result, factor) = (matrix(c, m, n, false), Operand::new(c, &[]));
    Ok(Signature {
        op_type: "GEMM".into(),
        inputs: vec![matrix(a, m, k, flips_a), matrix(b, k, n, flips_b), result.clone(), factor.clone(), factor],
        outputs: vec![result],
        attributes: [("transpose_a", Attribute::Bool(flips_a)), ("transpose_b", Attribute::Bool(flips_b))].into(),
    })
}

fn gemv(
    a: Enum<aclTransType>,
    [m, n]: [c_int; 2],
    types: [DType; 3],
    precision: Enum<aclComputeType>,
) -> Result<Signature> {
    let plain = Enum::from_raw(aclTransType::ACL_TRANS_N as i32);
    gemm([a, plain, plain], [m, 1, n], types, precision)
}

/// `addresses` are those of A, B, C, alpha and beta. `strides` has the leading dimensions or the increments.
fn multiply(
    signature: Signature,
    addresses: [usize; 5],
    strides: [(&str, c_int); 3],
    stream: aclrtStream,
) -> Result<()> {
    for (name, stride) in strides {
        require!(stride == -1, ACL_ERROR_INVALID_PARAM, "{name} is {stride}, but it must be -1, for dense data");
    }
    let mut inputs = Vec::new();
    for ((input, address), name) in
        signature.inputs.iter().zip(addresses).zip(["A", "B or x", "C or y", "alpha", "beta"])
    {
        inputs.push(Range::new(address_of(address as *const u8, name)?, input.bytes()?));
    }
    submit(Invocation { signature, outputs: vec![inputs[2]], inputs }, stream)
}

/// Queues `C = alpha * op(A) * op(B) + beta * C`, where op(A) is m x k and op(B) is k x n.
/// The leading dimensions must be -1.
///
/// Inferred: `alpha` and `beta` are in device memory, and have the type of C.
#[unsafe(no_mangle)]
pub extern "C" fn aclblasGemmEx(
    transA: Enum<aclTransType>,
    transB: Enum<aclTransType>,
    transC: Enum<aclTransType>,
    m: c_int,
    n: c_int,
    k: c_int,
    alpha: In<c_void>,
    matrixA: In<c_void>,
    lda: c_int,
    dataTypeA: Enum<aclDataType>,
    matrixB: In<c_void>,
    ldb: c_int,
    dataTypeB: Enum<aclDataType>,
    beta: In<c_void>,
    matrixC: *mut c_void,
    ldc: c_int,
    dataTypeC: Enum<aclDataType>,
    r#type: Enum<aclComputeType>,
    stream: aclrtStream,
) -> aclError {
    boundary("aclblasGemmEx", || {
        let signature = gemm([transA, transB, transC], [m, n, k], types([dataTypeA, dataTypeB, dataTypeC])?, r#type)?;
        let addresses = [matrixA.address(), matrixB.address(), matrixC.addr(), alpha.address(), beta.address()];
        multiply(signature, addresses, [("lda", lda), ("ldb", ldb), ("ldc", ldc)], stream)
    })
}

/// `aclblasGemmEx` for one column: `y = alpha * op(A) * x + beta * y`. The increments must be -1.
///
/// Inferred: op(A) is m x n.
#[unsafe(no_mangle)]
pub extern "C" fn aclblasGemvEx(
    transA: Enum<aclTransType>,
    m: c_int,
    n: c_int,
    alpha: In<c_void>,
    a: In<c_void>,
    lda: c_int,
    dataTypeA: Enum<aclDataType>,
    x: In<c_void>,
    incx: c_int,
    dataTypeX: Enum<aclDataType>,
    beta: In<c_void>,
    y: *mut c_void,
    incy: c_int,
    dataTypeY: Enum<aclDataType>,
    r#type: Enum<aclComputeType>,
    stream: aclrtStream,
) -> aclError {
    boundary("aclblasGemvEx", || {
        let signature = gemv(transA, [m, n], types([dataTypeA, dataTypeX, dataTypeY])?, r#type)?;
        let addresses = [a.address(), x.address(), y.addr(), alpha.address(), beta.address()];
        multiply(signature, addresses, [("lda", lda), ("incx", incx), ("incy", incy)], stream)
    })
}

/// Inferred: `aclopExecWithHandle` takes A, B, C, alpha and beta as inputs, and one output.
#[unsafe(no_mangle)]
pub extern "C" fn aclblasCreateHandleForGemmEx(
    transA: Enum<aclTransType>,
    transB: Enum<aclTransType>,
    transC: Enum<aclTransType>,
    m: c_int,
    n: c_int,
    k: c_int,
    dataTypeA: Enum<aclDataType>,
    dataTypeB: Enum<aclDataType>,
    dataTypeC: Enum<aclDataType>,
    r#type: Enum<aclComputeType>,
    handle: Out<*mut aclopHandle>,
) -> aclError {
    boundary("aclblasCreateHandleForGemmEx", || {
        handle.set("handle", || {
            create_handle(gemm([transA, transB, transC], [m, n, k], types([dataTypeA, dataTypeB, dataTypeC])?, r#type)?)
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclblasCreateHandleForGemvEx(
    transA: Enum<aclTransType>,
    m: c_int,
    n: c_int,
    dataTypeA: Enum<aclDataType>,
    dataTypeX: Enum<aclDataType>,
    dataTypeY: Enum<aclDataType>,
    r#type: Enum<aclComputeType>,
    handle: Out<*mut aclopHandle>,
) -> aclError {
    boundary("aclblasCreateHandleForGemvEx", || {
        handle.set("handle", || create_handle(gemv(transA, [m, n], types([dataTypeA, dataTypeX, dataTypeY])?, r#type)?))
    })
}

/// `aclblasGemmEx` for float16.
#[unsafe(no_mangle)]
pub extern "C" fn aclblasHgemm(
    transA: Enum<aclTransType>,
    transB: Enum<aclTransType>,
    transC: Enum<aclTransType>,
    m: c_int,
    n: c_int,
    k: c_int,
    alpha: In<aclFloat16>,
    matrixA: In<aclFloat16>,
    lda: c_int,
    matrixB: In<aclFloat16>,
    ldb: c_int,
    beta: In<aclFloat16>,
    matrixC: *mut aclFloat16,
    ldc: c_int,
    r#type: Enum<aclComputeType>,
    stream: aclrtStream,
) -> aclError {
    boundary("aclblasHgemm", || {
        let signature = gemm([transA, transB, transC], [m, n, k], HALVES, r#type)?;
        let addresses = [matrixA.address(), matrixB.address(), matrixC.addr(), alpha.address(), beta.address()];
        multiply(signature, addresses, [("lda", lda), ("ldb", ldb), ("ldc", ldc)], stream)
    })
}

/// `aclblasGemvEx` for float16.
#[unsafe(no_mangle)]
pub extern "C" fn aclblasHgemv(
    transA: Enum<aclTransType>,
    m: c_int,
    n: c_int,
    alpha: In<aclFloat16>,
    a: In<aclFloat16>,
    lda: c_int,
    x: In<aclFloat16>,
    incx: c_int,
    beta: In<aclFloat16>,
    y: *mut aclFloat16,
    incy: c_int,
    r#type: Enum<aclComputeType>,
    stream: aclrtStream,
) -> aclError {
    boundary("aclblasHgemv", || {
        let signature = gemv(transA, [m, n], HALVES, r#type)?;
        let addresses = [a.address(), x.address(), y.addr(), alpha.address(), beta.address()];
        multiply(signature, addresses, [("lda", lda), ("incx", incx), ("incy", incy)], stream)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclblasCreateHandleForHgemm(
    transA: Enum<aclTransType>,
    transB: Enum<aclTransType>,
    transC: Enum<aclTransType>,
    m: c_int,
    n: c_int,
    k: c_int,
    r#type: Enum<aclComputeType>,
    handle: Out<*mut aclopHandle>,
) -> aclError {
    boundary("aclblasCreateHandleForHgemm", || {
        handle.set("handle", || create_handle(gemm([transA, transB, transC], [m, n, k], HALVES, r#type)?))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclblasCreateHandleForHgemv(
    transA: Enum<aclTransType>,
    m: c_int,
    n: c_int,
    r#type: Enum<aclComputeType>,
    handle: Out<*mut aclopHandle>,
) -> aclError {
    boundary("aclblasCreateHandleForHgemv", || {
        handle.set("handle", || create_handle(gemv(transA, [m, n], HALVES, r#type)?))
    })
}

/// `aclblasGemmEx` for int8, with results in int32.
#[unsafe(no_mangle)]
pub extern "C" fn aclblasS8gemm(
    transA: Enum<aclTransType>,
    transB: Enum<aclTransType>,
    transC: Enum<aclTransType>,
    m: c_int,
    n: c_int,
    k: c_int,
    alpha: In<i32>,
    matrixA: In<i8>,
    lda: c_int,
    matrixB: In<i8>,
    ldb: c_int,
    beta: In<i32>,
    matrixC: *mut i32,
    ldc: c_int,
    r#type: Enum<aclComputeType>,
    stream: aclrtStream,
) -> aclError {
    boundary("aclblasS8gemm", || {
        let signature = gemm([transA, transB, transC], [m, n, k], BYTES, r#type)?;
        let addresses = [matrixA.address(), matrixB.address(), matrixC.addr(), alpha.address(), beta.address()];
        multiply(signature, addresses, [("lda", lda), ("ldb", ldb), ("ldc", ldc)], stream)
    })
}

/// `aclblasGemvEx` for int8, with results in int32.
#[unsafe(no_mangle)]
pub extern "C" fn aclblasS8gemv(
    transA: Enum<aclTransType>,
    m: c_int,
    n: c_int,
    alpha: In<i32>,
    a: In<i8>,
    lda: c_int,
    x: In<i8>,
    incx: c_int,
    beta: In<i32>,
    y: *mut i32,
    incy: c_int,
    r#type: Enum<aclComputeType>,
    stream: aclrtStream,
) -> aclError {
    boundary("aclblasS8gemv", || {
        let signature = gemv(transA, [m, n], BYTES, r#type)?;
        let addresses = [a.address(), x.address(), y.addr(), alpha.address(), beta.address()];
        multiply(signature, addresses, [("lda", lda), ("incx", incx), ("incy", incy)], stream)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclblasCreateHandleForS8gemm(
    transA: Enum<aclTransType>,
    transB: Enum<aclTransType>,
    transC: Enum<aclTransType>,
    m: c_int,
    n: c_int,
    k: c_int,
    r#type: Enum<aclComputeType>,
    handle: Out<*mut aclopHandle>,
) -> aclError {
    boundary("aclblasCreateHandleForS8gemm", || {
        handle.set("handle", || create_handle(gemm([transA, transB, transC], [m, n, k], BYTES, r#type)?))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclblasCreateHandleForS8gemv(
    transA: Enum<aclTransType>,
    m: c_int,
    n: c_int,
    r#type: Enum<aclComputeType>,
    handle: Out<*mut aclopHandle>,
) -> aclError {
    boundary("aclblasCreateHandleForS8gemv", || {
        handle.set("handle", || create_handle(gemv(transA, [m, n], BYTES, r#type)?))
    })
}
