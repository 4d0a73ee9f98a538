//! Operators that only change how memory is read, and so need no step.

use super::Emitter;
use super::matcher::ask;
use super::placed::{Order, Placed, row_major};
use crate::typed::{Item, Typed};
use ops::Body;
use ops::movement::rearrange::cuts;
use tensor::Result;

pub fn emit(emitter: &mut Emitter, item: &Item) -> Result<bool> {
    let Some(source) = item.input(0).map(|id| emitter.place(id)) else { return Ok(false) };
    if matches!(item.kernel.body, Body::View) {
        let dims = emitter.typed.ty(item.outputs[0]).dims.clone();
        let reshaped = match source.reshaped(&dims) {
            Some(reshaped) => reshaped,
            None => {
                let dense = emitter.arranged(&source, &row_major(source.rank()))?;
                Placed { offset: dense.offset, ..Placed::whole(dense.base, &dims, &row_major(dims.len())) }
            }
        };
        emitter.set(item.outputs[0], reshaped);
        return Ok(true);
    }
    let Some(views) = views(&emitter.typed, item, source) else { return Ok(false) };
    item.outputs.iter().zip(views).for_each(|(&id, view)| emitter.set(id, view));
    Ok(true)
}

/// Where the outputs lie, given where input 0 does.
pub fn views(typed: &Typed, item: &Item, source: Placed) -> Option<Vec<Placed>> {
    let (rank, output) = (source.rank(), typed.ty(item.outputs[0]));
    let axis = || typed.ty(item.input(0)?).axis(item.attributes.int_or("axis", 0).ok()?).ok();
    match item.op {
        "Transpose" => {
            let listed = |perm: &[i64]| perm.iter().map(|axis| axis.rem_euclid(rank as i64) as usize).collect();
            let order: Order = item.attributes.ints("perm").ok()?.map_or_else(|| (0..rank).rev().collect(), listed);
            Some(vec![source.transposed(&order)])
        }
        "Slice" => {
            let mut cuts = ask(typed, item, cuts)?.into_iter();
            let sliced = cuts
                .try_fold(source, |view, cut| Some(view.cut(cut.axis, cut.first, cut.len, cut.step.try_into().ok()?)));
            Some(vec![sliced?])
        }
        "Split" => {
            let axis = axis()?;
            let part = |first: &mut usize, &id| {
                let len = typed.ty(id).dims[axis];
                *first += len;
                Some(source.clone().cut(axis, *first - len, len, 1))
            };
            Some(item.outputs.iter().scan(0, part).collect())
        }
        "Gather" => {
            let (axis, index) = (axis()?, typed.constant(item.input(1)?)?.view().scalar_i64().ok()?);
            let len = source.dims[axis] as i64;
            let first = (-len..len).contains(&index).then(|| index.rem_euclid(len) as usize)?;
            Some(vec![source.cut(axis, first, 1, 1).reshaped(&output.dims)?])
        }
        "Expand" => Some(vec![source.broadcast(&output.dims)]),
        _ => None,
    }
}
