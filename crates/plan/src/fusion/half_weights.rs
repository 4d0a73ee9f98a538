//! Lets matrix products pack float16 and bfloat16 constants directly, so that no float32 copy is ever made.

use std::collections::{HashMap, HashSet};

use ops::Op;
use ops::engine::{Value, evaluate};
use ops::simd::takes;
use tensor::{DType, Result};

use crate::typed::TypedGraph;

/// Removes each cast that widens a constant. If only SIMD products read the result, directly or through a permutation,
/// they get the halves instead. Any other such cast is computed now.
pub fn resolve_casts(graph: &mut TypedGraph, has_simd: bool) -> Result<()> {
    let TypedGraph { values, nodes, outputs, .. } = graph;
    // Going backwards, all readers of a value are seen before its producer.
    let mut needs_float32: HashSet<Value> = outputs.iter().copied().collect();
    for node in nodes.iter().rev() {
        let ty = |value: Value| &values[value.0].ty;
        let takes_halves = |position: usize, input: Value| match (&node.op, position) {
            (Op::MatMul { .. }, 1) => {
                let is_one_matrix =
                    ty(input).dims.split_last_chunk::<2>().is_some_and(|it| it.0.iter().all(|&dim| dim == 1));
                has_simd && is_one_matrix && node.reads().take(1).chain([node.outputs[0]]).all(|value| takes(ty(value)))
            }
            (Op::Permute(_), _) => !needs_float32.contains(&node.outputs[0]),
            _ => false,
        };
        let wide: Vec<_> =
            (0..).zip(node.reads()).filter(|&(position, input)| !takes_halves(position, input)).collect();
        needs_float32.extend(wide.into_iter().map(|(_, input)| input));
    }
    // For each value that stays narrow, the one that its readers get.
    let mut halves: HashMap<Value, Value> = HashMap::new();
    for mut each in std::mem::take(nodes) {
        let (source, result) = (each.input(0), each.outputs.first().copied());
        let is_half_constant = |value: &Value| values[value.0].value.as_ref().is_some_and(|it| it.dtype().is_half());
        match (&each.op, source, result) {
            (Op::Cast, Some(source), Some(result))
                if is_half_constant(&source) && values[result.0].ty.dtype == DType::F32 =>
            {
                if needs_float32.contains(&result) {
                    values[result.0].value = evaluate(each.node, values)?.pop();
                } else {
                    halves.insert(result, source);
                }
                continue;
            }
            (Op::Permute(_), Some(source), Some(result)) if halves.contains_key(&source) => {
                values[result.0].ty.dtype = values[halves[&source].0].ty.dtype;
                halves.insert(result, result);
            }
            _ => {}
        }
        each.node.inputs.iter_mut().flatten().for_each(|input| *input = *halves.get(input).unwrap_or(input));
        nodes.push(each);
    }
    Ok(())
}
