//! State that lasts across runs and belongs to one model, or to all members of a bundle.

use std::collections::BTreeMap;

use parking_lot::RwLock;

use super::memory::{as_allocation_failure, resolve};
use compiler::plugins::OperatorStates;
use error::Result;
use error::require;
use graph::Graph;
use runtime::device::Device;
use runtime::memory::{Allocation, Range};
use tensor::{ALIGNMENT, Tensor};

/// Variables with their first values. Graphs that use one name share one variable.
#[derive(Default)]
pub struct Variables(BTreeMap<String, Tensor>);

impl Variables {
    /// The first graph that has a variable gives its first value.
    pub fn of<'a>(graphs: impl IntoIterator<Item = &'a Graph>) -> Result<Self> {
        let mut variables = BTreeMap::new();
        for graph in graphs {
            for (name, variable) in variable_names(graph).zip(&graph.variables) {
                let first = variables.entry(name.to_owned()).or_insert_with(|| variable.initial.clone());
                let (ty, other) = (first.ty(), variable.initial.ty());
                require!(ty == other, ACL_ERROR_INVALID_PARAM, "variable '{name}' is both {ty} and {other}");
            }
        }
        Ok(Self(variables))
    }

    /// The size of a block, at any address, that holds them all; 0 if there are none.
    pub fn bytes(&self) -> usize {
        let padded = self.0.values().map(|initial| initial.bytes().len().next_multiple_of(ALIGNMENT));
        padded.reduce(|sum, bytes| sum + bytes).map_or(0, |sum| sum + ALIGNMENT)
    }
}

fn variable_names(graph: &Graph) -> impl Iterator<Item = &str> {
    graph.variables.iter().map(|variable| graph.value(graph.inputs[variable.input]).name.as_str())
}

pub struct Scope {
    places: BTreeMap<String, Range>,
    _storage: Option<Allocation>,
    /// A run that updates a variable excludes every other run of the scope.
    pub access: RwLock<()>,
    pub operator_states: OperatorStates,
}

impl Scope {
    /// Writes the first values into the lent block, or into device memory of its own.
    pub fn new(device: &'static Device, variables: &Variables, lent: Option<Range>) -> Result<Self> {
        let bytes = variables.bytes();
        let mut storage = None;
        let start = match lent {
            Some(Range { address, len }) => {
                require!(len >= bytes, ACL_ERROR_INVALID_PARAM, "the variables need {bytes} bytes, but {len} are lent");
                address
            }
            None if bytes == 0 => 0,
            None => storage.insert(Allocation::for_library(device, bytes).map_err(as_allocation_failure)?).address(),
        };
        let mut places = BTreeMap::new();
        let mut end = start;
        for (name, initial) in &variables.0 {
            let place = Range::new(end.next_multiple_of(ALIGNMENT), initial.bytes().len());
            resolve(place)?.write(initial.bytes());
            places.insert(name.clone(), place);
            end = place.end();
        }
        Ok(Self { places, _storage: storage, access: RwLock::default(), operator_states: OperatorStates::default() })
    }

    /// The storage of each variable of a graph that the scope was made for.
    pub fn places(&self, graph: &Graph) -> Vec<Range> {
        variable_names(graph).map(|name| self.places[name]).collect()
    }
}
