//! Running sums and products along an axis.

use super::number::{Number, Real};
use crate::{Call, Io, Kernel};
use tensor::Result;
use tensor::dispatch;
use tensor::ensure;

#[derive(Clone, Copy, Default)]
struct Direction {
    exclusive: bool,
    reverse: bool,
}

fn scan<T: Number>(io: &mut Io<'_>, axis: usize, direction: Direction, start: T, step: impl Fn(T, T) -> T + Sync) {
    let (x, (_, len, inner)) = (io.input::<T>(0), io.view(0).ty.around(axis));
    let block_len = len * inner;
    let row_start = |turn: usize| if direction.reverse { len - 1 - turn } else { turn } * inner;
    io.workers.rows(io.output::<T>(0), block_len, 2, &|first, part| {
        for (y, x) in part.chunks_exact_mut(block_len).zip(x[first * block_len..].chunks_exact(block_len)) {
            let opening = row_start(0)..row_start(0) + inner;
            if direction.exclusive {
                y[opening].fill(start);
            } else {
                y[opening.clone()].copy_from_slice(&x[opening]);
            }
            for turn in 1..len {
                let (previous, current) = (row_start(turn - 1), row_start(turn));
                let added = if direction.exclusive { previous } else { current };
                for column in 0..inner {
                    y[current + column] = step(y[previous + column], x[added + column]);
                }
            }
        }
    });
}

macro_rules! scans {
    ($($operator:ident: $start:ident, $step:ident;)*) => {$(
        pub fn $operator(call: &Call<'_>) -> Result<Kernel> {
            let (x, direction) = (call.input(0)?, checked_direction(call)?);
            dispatch!([F32 => f32, F64 => f64, I32 | U32 => u32, I64 | U64 => u64], x.dtype, T => {
                Ok(Kernel::new([x.clone()], move |io| {
                    let axis = io.view(0).ty.axis(io.view(1).scalar_i64()?)?;
                    scan(io, axis, direction, T::$start, T::$step);
                    Ok(())
                }))
            })
        }
    )*};
}

scans! {
    cum_sum: ZERO, plus;
    cum_prod: ONE, times;
}

fn checked_direction(call: &Call<'_>) -> Result<Direction> {
    let axis = call.input(1)?;
    ensure!(axis.dtype.is_integer() && axis.count() == 1, "the axis must be a single integer, not {axis}");
    if let Some(axis) = call.known(1) {
        call.input(0)?.axis(axis.view().scalar_i64()?)?;
    }
    let flag = |name| call.attributes.flag_or(name, false);
    Ok(Direction { exclusive: flag("exclusive")?, reverse: flag("reverse")? })
}

pub fn log_cum_sum_exp(call: &Call<'_>) -> Result<Kernel> {
    let x = call.input(0)?;
    let axis = x.axis(call.attributes.int_or("axis", 0)?)?;
    dispatch!(floats, x.dtype, T => Ok(Kernel::new([x.clone()], move |io| {
        scan(io, axis, Direction::default(), T::LEAST, T::log_add_exp);
        Ok(())
    })))
}
