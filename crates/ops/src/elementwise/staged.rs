//! Element-wise operators of two inputs whose costly part is a SIMD function of the second.

use bytemuck::{cast_slice, cast_slice_mut};
use kernels::elementwise::TILE;
use kernels::fused::FusedOp;
use kernels::simd::vectorized;
use smallvec::SmallVec;

use super::map::Loop;
use super::stage::Stage;
use crate::number::Real;

/// A loop that gives `finish` both inputs, and the value of each stage at the second.
pub fn plain<T: Real, const N: usize>(
    stages: [Stage; N],
    finish: impl Fn(T, T, [T; N]) -> T + Send + Sync + 'static,
) -> Loop {
    Loop::binary(move |x: T, y: T| finish(x, y, stages.map(|stage| stage.at(y))))
}

/// Like [`plain`], with SIMD stages where they are on.
pub fn tuned<const N: usize>(
    stages: [Stage; N],
    finish: impl Fn(f32, f32, [f32; N]) -> f32 + Copy + Send + Sync + 'static,
) -> Loop {
    let programs =
        stages.map(|stage| SmallVec::<[_; 5]>::from_iter([FusedOp::Save].into_iter().chain(stage.after_save())));
    plain(stages, finish).tuned(move |cpu, inputs, output| {
        let (output, mut tiles) = (cast_slice_mut::<_, f32>(output), [[0.0; TILE]; N]);
        let len = output.len().min(TILE);
        let [x, y] = [0, 1].map(|input| &cast_slice::<_, f32>(inputs[input])[..len]);
        tiles.iter_mut().zip(&programs).for_each(|(tile, ops)| kernels::fused::apply(cpu, ops, y, &mut tile[..len]));
        vectorized(
            #[inline(always)]
            || {
                for (at, result) in output[..len].iter_mut().enumerate() {
                    *result = finish(x[at], y[at], std::array::from_fn(|stage| tiles[stage][at]));
                }
            },
        );
    })
}

/// An operator on floats from its stages and one closure, whose first two parameters are named after their `Value`s.
macro_rules! staged {
    ($b:ident, $name:literal, $stages:expr, |$x:ident, $y:ident, $values:pat_param| $body:expr) => {{
        use $crate::elementwise::{map, staged};
        let dtype = map::operand_dtype($b, &[$x, $y])?;
        tensor::ensure!(dtype.is_float(), "expected floats, not {dtype}");
        #[allow(unused_variables, reason = "a closure may need only the stages of its second input")]
        let each = if dtype == tensor::DType::F64 {
            #[allow(dead_code, reason = "not every closure names its type")]
            type T = f64;
            staged::plain($stages, move |$x: f64, $y: f64, $values| $body)
        } else {
            #[allow(dead_code, reason = "not every closure names its type")]
            type T = f32;
            staged::tuned($stages, move |$x: f32, $y: f32, $values| $body)
        };
        map::map($b, $crate::op::Op::Other($name), &[$x, $y], dtype, each.costing(map::COSTLY))
    }};
}

pub(crate) use staged;
