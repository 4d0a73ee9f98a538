//! Trial shapes for a range model. They find its element types and its errors, and prove nothing about its dims.

use std::collections::HashMap;

use crate::signature::{Axis, Port};
use graph::{Declared, Dim, Graph};
use tensor::TensorType;

/// Sizes for an axis with no upper bound: tiny, the multiples of 32 that image models need, and past common windows.
const SIZES: [usize; 7] = [1, 2, 32, 64, 96, 320, 4096];

/// Input types, and the output types that they gave.
pub struct Probe {
    pub inputs: Vec<TensorType>,
    pub outputs: Vec<Option<TensorType>>,
}

/// Input types inside the ranges. Any of them may be one that the model cannot take.
pub fn candidates(graph: &Graph, ports: &[Port]) -> Vec<Vec<TensorType>> {
    let mut candidates = Vec::new();
    let mut add = |size_of: &mut dyn FnMut(Ranged<'_>) -> usize| {
        let candidate = instantiate(graph, ports, size_of);
        if !candidates.contains(&candidate) {
            candidates.push(candidate);
        }
    };
    for size in SIZES {
        add(&mut |axis| axis.high.unwrap_or(size));
    }
    for size in [1, 32] {
        add(&mut |axis| if axis.high.is_some() { 1 } else { size });
        // Shapes that follow the source: its fixed dims, and a different size under each name.
        let mut named = HashMap::new();
        add(&mut |axis| match axis.declared {
            Some(Dim::Fixed(fixed)) => *fixed,
            Some(Dim::Open(name)) if !name.is_empty() => {
                let next = size * (named.len() + 1);
                *named.entry(name.clone()).or_insert(next)
            }
            _ => size * (axis.position + 1),
        });
    }
    add(&mut |axis| if axis.position == 0 { 1 } else { axis.high.unwrap_or(224) });
    add(&mut |axis| axis.high.map_or(3, |high| high.div_ceil(2)));
    candidates
}

struct Ranged<'a> {
    position: usize,
    high: Option<usize>,
    declared: Option<&'a Dim>,
}

fn instantiate(graph: &Graph, ports: &[Port], size_of: &mut dyn FnMut(Ranged<'_>) -> usize) -> Vec<TensorType> {
    let instance = |(port, &id): (&Port, _)| {
        let declared = graph.value(id).declared.as_ref();
        let size = |(position, axis): (usize, &Axis)| match *axis {
            Axis::Range { low, high } => {
                let declared = declared_dim(declared, position);
                size_of(Ranged { position, high, declared }).clamp(low, high.unwrap_or(usize::MAX))
            }
            other => other.fixed().unwrap_or_default(),
        };
        TensorType { dtype: port.dtype, dims: port.axes.iter().flatten().enumerate().map(size).collect() }
    };
    ports.iter().zip(&graph.inputs).map(instance).collect()
}

fn declared_dim(declared: Option<&Declared>, position: usize) -> Option<&Dim> {
    declared?.dims.as_ref()?.get(position)
}
