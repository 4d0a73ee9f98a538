//! Numbers as operands, and tensors that hold one number.

use bytemuck::{cast_slice_mut, pod_read_unaligned};
use kernels::elementwise as iterator;
use tensor::{DType, Result, Tensor, TensorType, dispatch, ensure, row_major_order};

use crate::engine::{Builder, Kernel, Value};
use crate::op::Op;
use crate::scalar::Scalar;

/// The bytes of a number as an element of `dtype`, followed by zeros.
fn element(dtype: DType, value: Scalar) -> Result<[u8; 8]> {
    let value = if dtype == DType::Bool { Scalar::from(u8::from(value.to::<f64>() != 0.0)) } else { value };
    dispatch!(all, dtype, T => {
        let mut bytes = [0; 8];
        bytes[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value.to::<T>()));
        Ok(bytes)
    })
}

/// A constant of rank 0 and of exactly this type.
pub fn rounded_number(b: &mut Builder, dtype: DType, value: impl Into<Scalar>) -> Result<Value> {
    let bytes = element(dtype, value.into())?;
    let tensor = Tensor::build(TensorType::new(dtype, &[]), |tensor| {
        tensor.bytes.copy_from_slice(&bytes[..dtype.size()]);
        Ok(())
    })?;
    Ok(b.constant(tensor))
}

/// A number as an operand of an element-wise operator on `dtype`. In an eager call it is not rounded to a half.
pub fn number(b: &mut Builder, dtype: DType, value: impl Into<Scalar>) -> Result<Value> {
    rounded_number(b, if dtype.is_half() && !b.is_planned { DType::F32 } else { dtype }, value)
}

/// A tensor that holds one number everywhere.
pub fn full(b: &mut Builder, ty: TensorType, value: impl Into<Scalar>) -> Result<Value> {
    let bytes = element(ty.dtype, value.into())?;
    let kernel = dispatch!(bits, ty.dtype, T => Ok(Kernel::new([], move |io| {
        let bits: T = pod_read_unaligned(&bytes[..size_of::<T>()]);
        iterator::run(io.workers, &[], (io.view_mut(0), None), 1, &|_, y| cast_slice_mut(y).fill(bits));
        Ok(())
    })))?;
    let order = row_major_order(ty.rank());
    let outputs = b.add_unfolded(Op::Other("full"), None::<Value>, [ty], move |lowering, node| {
        let target = lowering.allocate_if(node.outputs[0], &order, |_| true);
        lowering.step("", [], &target, kernel)
    })?;
    Ok(outputs[0])
}

/// Replaces the elements whose indices are all equal. With `wrap`, the diagonal of a tall matrix starts again one row
/// after it ends.
pub fn fill_diagonal(b: &mut Builder, x: Value, value: Scalar, wrap: bool) -> Result<Value> {
    let ty = b.ty(x).clone();
    let is_cube = ty.rank() > 2 && ty.dims.iter().all(|&len| len == ty.dims[0]);
    ensure!(ty.rank() == 2 || is_cube, "expected a matrix, or more dims of one length, not {ty}");
    let (bytes, width) = (element(ty.dtype, value)?, ty.dtype.size());
    let step = ty.dims[1..].iter().fold(1usize, |step, &len| step.saturating_mul(len).saturating_add(1));
    let count = if wrap { usize::MAX } else { ty.dims[1] };
    let kernel = Kernel::new([ty], move |io| {
        let diagonal = io.tensor_mut(0).bytes.chunks_exact_mut(width).step_by(step).take(count);
        diagonal.for_each(|element| element.copy_from_slice(&bytes[..width]));
        Ok(())
    });
    b.add(Op::Other("fill_diagonal"), [x], kernel.updating(0))
}
