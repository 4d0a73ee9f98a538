//! Questions about an item's neighbours, and the record of which items a group has taken.

use super::Emitter;
use crate::Label;
use crate::typed::{Id, Item, Typed};
use kernels::simd::Cpu;
use ops::{Call, Operand};
use tensor::{DType, Result, Tensor};

/// Larger tensors keep their plain kernels, which build no tables while planning.
const MAX_TUNED_ELEMENTS: usize = 1 << 34;

type Emit = Box<dyn FnOnce(&mut Emitter) -> Result<()>>;

/// Items that one step computes. Only the result of the last is visible outside.
pub struct Group {
    pub members: Vec<usize>,
    pub label: Label,
    pub emit: Emit,
}

pub struct Matcher<'a> {
    pub typed: &'a mut Typed,
    pub items: &'a [Item],
    pub cpu: Cpu,
    /// Whether a group may have more than one member.
    pub fuses: bool,
    producers: Vec<Option<usize>>,
    /// An entry for each read, in order.
    readers: Vec<Vec<usize>>,
    is_output: Vec<bool>,
    claimed: Vec<bool>,
}

/// Whether an item is a standard operator that turns float32 data into float32 data, none of it empty.
pub fn is_tunable(typed: &Typed, item: &Item) -> bool {
    let fits = |&id: &Id| typed.ty(id).dtype == DType::F32 && (1..=MAX_TUNED_ELEMENTS).contains(&typed.ty(id).count());
    !item.op.is_empty()
        && !item.outputs.is_empty()
        && item.outputs.iter().all(fits)
        && item.input(0).is_some_and(|id| fits(&id))
}

/// Puts a question to an operator's own code, which knows its attributes and opsets.
pub fn ask<T>(typed: &Typed, item: &Item, question: impl FnOnce(&Call<'_>) -> Result<T>) -> Option<T> {
    let inputs: Vec<Option<Operand>> = item.inputs.iter().map(|id| Some(typed.values[(*id)?].clone())).collect();
    question(&Call { opset: item.opset, attributes: &item.attributes, inputs: &inputs, outputs: item.outputs.len() })
        .ok()
}

impl<'a> Matcher<'a> {
    pub fn new(typed: &'a mut Typed, items: &'a [Item], cpu: Cpu, fuses: bool) -> Self {
        let count = typed.values.len();
        let (mut producers, mut readers, mut is_output) =
            (vec![None; count], vec![Vec::new(); count], vec![false; count]);
        for (position, item) in items.iter().enumerate() {
            item.outputs.iter().for_each(|&id| producers[id] = Some(position));
            item.reads().for_each(|id| readers[id].push(position));
        }
        typed.outputs.iter().for_each(|&id| is_output[id] = true);
        Self { typed, items, cpu, fuses, producers, readers, is_output, claimed: vec![false; items.len()] }
    }

    pub fn is_free(&self, position: usize) -> bool {
        !self.claimed[position] && is_tunable(self.typed, &self.items[position])
    }

    /// Gives the position of the last member.
    pub fn claim(&mut self, members: &[usize]) -> usize {
        members.iter().for_each(|&member| self.claimed[member] = true);
        members.iter().copied().max().expect("a group has a member")
    }

    pub fn into_claims(self) -> Vec<bool> {
        self.claimed
    }

    pub fn dims(&self, id: Id) -> &[usize] {
        &self.typed.ty(id).dims
    }

    pub fn scalar(&self, id: Id) -> Option<f32> {
        let tensor = self.typed.constant(id).filter(|tensor| tensor.ty().count() == 1)?;
        Some(tensor.view().scalar_f64().ok()? as f32)
    }

    pub fn floats(&self, id: Id) -> Option<&Tensor> {
        self.typed.constant(id).filter(|tensor| tensor.dtype() == DType::F32)
    }

    pub fn producer(&self, id: Id) -> Option<usize> {
        self.producers[id]
    }

    /// The readers of a value that may disappear into a group; `None` for one that may not.
    pub fn private_readers(&self, id: Id) -> Option<&[usize]> {
        (self.fuses && !self.is_output[id]).then_some(&self.readers[id])
    }

    /// The free `op` that is the only reader of a value.
    pub fn only_reader(&self, id: Id, op: &str) -> Option<(usize, &'a Item)> {
        let (&reader, rest) = self.private_readers(id)?.split_first()?;
        let fits = rest.iter().all(|&other| other == reader) && self.items[reader].op == op && self.is_free(reader);
        fits.then_some((reader, &self.items[reader]))
    }

    /// The free `op` that makes a value which is read exactly `reads` times.
    pub fn source(&self, id: Id, op: &str, reads: usize) -> Option<(usize, &'a Item)> {
        let producer =
            self.producers[id].filter(|&producer| self.items[producer].op == op && self.is_free(producer))?;
        (self.private_readers(id)?.len() == reads).then_some((producer, &self.items[producer]))
    }

    /// Names the group after `anchor`.
    pub fn group(
        &self,
        anchor: usize,
        mut members: Vec<usize>,
        emit: impl FnOnce(&mut Emitter) -> Result<()> + 'static,
    ) -> Group {
        members.sort_unstable();
        let sources = |&member: &usize| match &self.items[member].label {
            Label { origins, name, .. } if origins.is_empty() => vec![name.clone()],
            Label { origins, .. } => origins.clone(),
        };
        let mut label = self.items[anchor].label.clone();
        let mut origins: Vec<String> = members.iter().flat_map(sources).collect();
        origins.dedup();
        if origins.len() > 1 {
            label.origins = origins;
        }
        Group { members, label, emit: Box::new(emit) }
    }
}

impl Item {
    pub(super) fn input(&self, position: usize) -> Option<Id> {
        *self.inputs.get(position)?
    }

    pub(super) fn pair(&self) -> Option<[Id; 2]> {
        match self.inputs[..] {
            [Some(first), Some(second)] => Some([first, second]),
            _ => None,
        }
    }

    /// The other input of a binary operator.
    pub(super) fn beside(&self, id: Id) -> Option<Id> {
        let [first, second] = self.pair()?;
        if first == id { Some(second) } else { (second == id).then_some(first) }
    }
}
