//! Running sums and products along an axis.

use tensor::{DType, Result, dispatch, ensure};

use crate::elementwise::{cast, in_float32, widen};
use crate::engine::{Builder, Io, Kernel, Value};
use crate::number::{Number, Real};
use crate::op::Op;
use crate::util::each_row;

#[derive(Clone, Copy, Default)]
pub struct ScanOrder {
    /// Leaves each element out of its own result.
    pub exclusive: bool,
    pub reverse: bool,
}

macro_rules! scans {
    ($($name:ident: $set:tt, $start:ident, $step:ident;)*) => {$(
        /// The axis is a single integer, which may be computed. It counts from the end when negative.
        pub fn $name(b: &mut Builder, x: Value, axis: Value, order: ScanOrder) -> Result<Value> {
            let ty = b.ty(axis);
            ensure!(ty.dtype.is_integer() && ty.count() == 1, "the axis must be a single integer, not {ty}");
            if let Some(axis) = b.known(axis) {
                b.ty(x).axis(axis.view().scalar_i64()?)?;
            }
            in_float32(b, [x], |b, [x]| dispatch!($set, b.dtype(x), T => {
                let kernel = Kernel::new([b.ty(x).clone()], move |io| scan(io, order, T::$start, T::$step));
                b.add(Op::Other(stringify!($name)), [x, axis], kernel)
            }))
        }
    )*};
}

scans! {
    cumsum: [F32 => f32, F64 => f64, I32 | U32 => u32, I64 | U64 => u64], ZERO, plus;
    cumprod: [F32 => f32, F64 => f64, I32 | U32 => u32, I64 | U64 => u64], ONE, times;
    log_cumsum_exp: floats, LEAST, log_add_exp;
}

fn scan<T: Number>(io: &mut Io<'_>, order: ScanOrder, start: T, step: impl Fn(T, T) -> T + Sync) -> Result<()> {
    let axis = io.tensor(0).ty.axis(io.tensor(1).scalar_i64()?)?;
    let (x, (_, len, inner)) = (io.input::<T>(0), io.tensor(0).ty.around(axis));
    let block_len = len * inner;
    let row_start = |index: usize| if order.reverse { len - 1 - index } else { index } * inner;
    io.workers.rows(io.output::<T>(0), block_len, 2, &|first, part| {
        for (y, x) in part.chunks_exact_mut(block_len).zip(x[first * block_len..].chunks_exact(block_len)) {
            let first_row = row_start(0)..row_start(0) + inner;
            if order.exclusive {
                y[first_row].fill(start);
            } else {
                y[first_row.clone()].copy_from_slice(&x[first_row]);
            }
            for index in 1..len {
                let (previous, current) = (row_start(index - 1), row_start(index));
                let added = if order.exclusive { previous } else { current };
                for column in 0..inner {
                    y[current + column] = step(y[previous + column], x[added + column]);
                }
            }
        }
    });
    Ok(())
}

/// The int64 index of the largest or smallest element so far along an axis. NaN wins, and so does the last of ties.
pub fn running_arg_extreme(b: &mut Builder, x: Value, axis: usize, largest: bool) -> Result<Value> {
    let x = if b.dtype(x) == DType::Bool { cast(b, x, DType::U8) } else { widen(b, x) }?;
    let (output, (_, len, inner)) = (b.ty(x).with_dtype(DType::I64), b.ty(x).around(axis));
    let kernel = dispatch!(numbers, b.dtype(x), T => Ok(Kernel::new([output], move |io| {
        let x = io.input::<T>(0);
        each_row(io.workers, io.output::<i64>(0), len * inner, 4, &|block, indices| {
            let x = &x[block * len * inner..];
            indices[..inner].fill(0);
            for (position, index) in (inner..).zip((1..len as i64).flat_map(|index| std::iter::repeat_n(index, inner))) {
                let held = indices[position - inner];
                let (new, best) = (x[position], x[position - (index - held) as usize * inner]);
                let leads = new.is_unordered() || if largest { new >= best } else { new <= best };
                indices[position] = if leads { index } else { held };
            }
            Ok(())
        })
    })))?;
    b.add(Op::Other("running_arg_extreme"), [x], kernel)
}
