//! Learns what a range model's outputs look like by inferring them at several input shapes.

use std::collections::HashMap;

use crate::graph::{Declared, Dim, Graph};
use crate::model::signature::{Axis, Port};
use crate::tensor::TensorType;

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

/// An axis of an input that can take more than one size.
struct Freedom {
    input: usize,
    position: usize,
    high: Option<usize>,
    open_in_source: bool,
}

impl Freedom {
    fn size_in(&self, probe: &Probe) -> usize {
        probe.inputs[self.input].dims[self.position]
    }

    fn varies_among(&self, probes: &[&Probe]) -> bool {
        probes.windows(2).any(|pair| self.size_in(pair[0]) != self.size_in(pair[1]))
    }
}

fn freedoms(graph: &Graph, ports: &[Port]) -> Vec<Freedom> {
    let mut freedoms = Vec::new();
    for (input, port) in ports.iter().enumerate() {
        let declared = graph.value(graph.inputs[input]).declared.as_ref();
        for (position, axis) in port.axes.iter().flatten().enumerate() {
            if let Axis::Range { low, high } = *axis
                && Some(low) != high
            {
                let open_in_source = matches!(declared_dim(declared, position), Some(Dim::Open(_)));
                freedoms.push(Freedom { input, position, high, open_in_source });
            }
        }
    }
    freedoms
}

fn declared_dim(declared: Option<&Declared>, position: usize) -> Option<&Dim> {
    declared?.dims.as_ref()?.get(position)
}

/// What the probes that succeeded can show.
pub struct Evidence<'a> {
    probes: Vec<&'a Probe>,
    /// Every free axis took more than one size, so an output axis that never moved is fixed.
    all_varied: bool,
    /// The axes that did not vary are open in the source, so its declarations allow for them.
    source_vouches: bool,
    /// The probes with every bounded axis at its bound; none unless every unbounded axis varies among them.
    at_bounds: Vec<&'a Probe>,
}

impl<'a> Evidence<'a> {
    pub fn new(graph: &Graph, ports: &[Port], probes: &'a [Probe]) -> Self {
        let freedoms = freedoms(graph, ports);
        let probes: Vec<_> = probes.iter().collect();
        let is_at_bounds =
            |probe: &&Probe| freedoms.iter().all(|axis| axis.high.is_none_or(|high| axis.size_in(probe) == high));
        let mut at_bounds: Vec<_> = probes.iter().copied().filter(is_at_bounds).collect();
        if !freedoms.iter().all(|axis| axis.high.is_some() || axis.varies_among(&at_bounds)) {
            at_bounds.clear();
        }
        let stuck: Vec<_> = freedoms.iter().filter(|axis| !axis.varies_among(&probes)).collect();
        let source_vouches = probes.len() > 1 && stuck.iter().all(|axis| axis.open_in_source);
        Self { probes, all_varied: stuck.is_empty(), source_vouches, at_bounds }
    }

    /// An output's axes, unless its shape depends on data or its rank varies.
    pub fn axes(&self, output: usize, declared: Option<&Declared>) -> Option<Vec<Axis>> {
        let dims_in = |probe: &&'a Probe| Some(&probe.outputs[output].as_ref()?.dims);
        let seen = self.probes.iter().map(dims_in).collect::<Option<Vec<_>>>()?;
        let at_bounds: Vec<_> = self.at_bounds.iter().filter_map(dims_in).collect();
        let rank = seen.first()?.len();
        let axis = |position: usize| {
            let sizes = || seen.iter().map(|dims| dims[position]);
            let most = sizes().max().unwrap_or_default();
            let vouched = self.source_vouches && declared_dim(declared, position) == Some(&Dim::Fixed(most));
            if (self.all_varied || vouched) && sizes().all(|size| size == most) {
                return Axis::Fixed(most);
            }
            let bounded = !at_bounds.is_empty() && at_bounds.iter().all(|dims| dims[position] == most);
            Axis::Range { low: 0, high: bounded.then_some(most) }
        };
        seen.iter().all(|dims| dims.len() == rank).then(|| (0..rank).map(axis).collect())
    }
}
