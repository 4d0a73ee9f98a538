//! Decides where every tensor lives: in a caller's buffer, among the weights, or in the work block.

use std::collections::HashMap;

use super::compiled::{Base, Slot, Step};
use super::offsets::{self, Lifetime};
use super::typed::{Id, Item, Label, Typed};
use ops::{Body, Kernel, Overlap, Packing};
use tensor::ensure;
use tensor::{ALIGNMENT, Result, TensorType};

/// Keeps sums of block sizes far from overflow.
const MAX_PLANNED_BYTES: u128 = 1 << 60;

pub struct Layout {
    pub steps: Vec<Step>,
    pub input_types: Vec<TensorType>,
    pub output_types: Vec<TensorType>,
    /// The last step that reads each input.
    pub last_reads: Vec<Option<usize>>,
    pub first_writes: Vec<FirstWrite>,
    pub arena_bytes: usize,
    /// The most bytes of the work block that are alive at one step.
    pub peak_bytes: usize,
}

pub struct FirstWrite {
    pub step: usize,
    /// The input that this step may have at the output's address.
    pub shares: Option<usize>,
}

struct Planner {
    typed: Typed,
    /// For each value that owns its memory, the first and last step to touch it.
    spans: Vec<Option<(usize, usize)>>,
    bases: Vec<Option<Base>>,
    packings: Vec<Packing>,
    packing_numbers: HashMap<u128, usize>,
}

pub fn lay_out(typed: Typed, reuse: bool) -> Result<(Layout, Vec<Packing>)> {
    let mut planner =
        Planner { typed, spans: Vec::new(), bases: Vec::new(), packings: Vec::new(), packing_numbers: HashMap::new() };
    planner.nest_views();
    planner.copy_outputs_that_own_no_memory();
    planner.measure_spans();
    if reuse {
        planner.overlap_in_place();
    }
    planner.finish(reuse)
}

/// The inputs that a kernel reads from memory, with their positions.
fn read_inputs(item: &Item) -> impl Iterator<Item = (usize, Id)> + '_ {
    let present = item.inputs.iter().enumerate().filter_map(|(position, id)| Some((position, (*id)?)));
    present.filter(|(position, _)| !item.kernel.unread_inputs.contains(position))
}

impl Planner {
    /// The value that owns the memory of `id`, and the offset in it.
    fn root(&self, mut id: Id) -> (Id, usize) {
        let mut offset = 0;
        while let Some(&(outer, at)) = self.typed.nested.get(&id) {
            (id, offset) = (outer, offset + at);
        }
        (id, offset)
    }

    fn is_whole(&self, id: Id) -> bool {
        self.typed.ty(id).bytes() == self.typed.ty(self.root(id).0).bytes()
    }

    fn nest_views(&mut self) {
        for item in std::mem::take(&mut self.typed.items) {
            match (&item.kernel.body, item.inputs.first()) {
                (Body::View, Some(&Some(source))) => _ = self.typed.nested.insert(item.outputs[0], self.root(source)),
                _ => self.typed.items.push(item),
            }
        }
    }

    /// Steps write straight into the caller's buffers. An output that is an input, a constant, a part of something
    /// or a repeat needs a copy.
    fn copy_outputs_that_own_no_memory(&mut self) {
        self.bases = vec![None; self.typed.values.len()];
        self.typed.inputs.iter().enumerate().for_each(|(input, &id)| self.bases[id] = Some(Base::Input(input)));
        for output in 0..self.typed.outputs.len() {
            let id = self.typed.outputs[output];
            let root = self.root(id).0;
            if self.bases[root].is_none() && self.typed.constant(root).is_none() && self.is_whole(id) {
                self.bases[root] = Some(Base::Output(output));
                continue;
            }
            let ty = self.typed.ty(id).clone();
            let copy = self.typed.add(ty.clone());
            self.bases.push(Some(Base::Output(output)));
            let label = Label { name: format!("output_{output}"), op_type: "Identity".into(), ..Label::default() };
            let kernel = Kernel::new([ty], |_| Ok(())).with_overlap(Overlap::Updates(0));
            self.typed.items.push(Item::internal(label, vec![Some(id)], vec![copy], kernel));
        }
    }

    fn measure_spans(&mut self) {
        self.spans = vec![None; self.typed.values.len()];
        for (step, item) in self.typed.items.iter().enumerate() {
            for id in read_inputs(item).map(|(_, id)| id).chain(item.outputs.iter().copied()) {
                let root = self.root(id).0;
                self.spans[root].get_or_insert((step, step)).1 = step;
            }
        }
    }

    /// The owner of the input that output 0 of a step may lie on, if the step reads that memory in no other way.
    fn overlappable(&self, step: usize) -> Option<Id> {
        let item = &self.typed.items[step];
        let (Overlap::Updates(position) | Overlap::MayOverwrite(position)) = item.kernel.overlap else { return None };
        let input = item.inputs[position]?;
        let root = self.root(input).0;
        let alone = read_inputs(item).all(|(other, id)| other == position || self.root(id).0 != root);
        (alone && self.is_whole(input) && self.is_whole(item.outputs[0])).then_some(root)
    }

    fn overlap_in_place(&mut self) {
        for step in 0..self.typed.items.len() {
            let Some(input) = self.overlappable(step) else { continue };
            let item = &self.typed.items[step];
            let output = self.root(item.outputs[0]).0;
            let (Some((born, last_read)), Some((written, last))) = (self.spans[input], self.spans[output]) else {
                continue;
            };
            // Moving a caller's buffer earlier only pays when it spares a copy.
            let worthwhile = self.bases[output].is_none() || matches!(item.kernel.overlap, Overlap::Updates(_));
            let spare = self.bases[input].is_none() && self.typed.constant(input).is_none() && last_read == step;
            if spare && written == step && worthwhile {
                self.typed.nested.insert(output, (input, 0));
                (self.spans[input], self.spans[output]) = (Some((born, last)), None);
                self.bases[input] = self.bases[output].take();
            }
        }
    }

    fn number(&mut self, packing: Packing) -> usize {
        *self.packing_numbers.entry(packing.key).or_insert_with(|| {
            self.packings.push(packing);
            self.packings.len() - 1
        })
    }

    fn slot(&mut self, id: Id, offsets: &HashMap<Id, usize>) -> Slot {
        let (root, offset) = self.root(id);
        let ty = self.typed.ty(id).clone();
        match (self.bases[root], self.typed.constant(root)) {
            (Some(base), _) => Slot { base, offset, ty },
            (None, Some(tensor)) => Slot { base: Base::Weight(self.number(Packing::verbatim(tensor))), offset, ty },
            (None, None) => Slot { base: Base::Work, offset: offset + offsets[&root], ty },
        }
    }

    fn caller_accesses(&self) -> (Vec<Option<usize>>, Vec<FirstWrite>) {
        let last_reads = self.typed.inputs.iter().map(|&id| self.spans[id].map(|(_, last)| last)).collect();
        let mut first_writes: Vec<_> =
            self.typed.outputs.iter().map(|_| FirstWrite { step: 0, shares: None }).collect();
        for (id, (base, span)) in self.bases.iter().zip(&self.spans).enumerate() {
            if let (&Some(Base::Output(output)), &Some((step, _))) = (base, span) {
                let shared = self.overlappable(step).filter(|_| self.root(self.typed.items[step].outputs[0]).0 == id);
                let shares = match shared.and_then(|root| self.bases[root]) {
                    Some(Base::Input(input)) => Some(input),
                    _ => None,
                };
                first_writes[output] = FirstWrite { step, shares };
            }
        }
        (last_reads, first_writes)
    }

    fn finish(mut self, reuse: bool) -> Result<(Layout, Vec<Packing>)> {
        let in_work =
            |&id: &Id| self.bases[id].is_none() && self.typed.constant(id).is_none() && self.spans[id].is_some();
        let owners: Vec<Id> = (0..self.typed.values.len()).filter(in_work).collect();
        let tensors = owners.iter().filter_map(|&id| Some((self.typed.ty(id).bytes(), self.spans[id]?)));
        let workspaces =
            self.typed.items.iter().enumerate().map(|(step, item)| (item.kernel.scratch_bytes, (step, step)));
        let steps = self.typed.items.len();
        let lifetime = |(bytes, span): (usize, (usize, usize))| {
            let (first, last) = if reuse { span } else { (0, steps) };
            Lifetime { bytes: bytes.min(usize::MAX / 2).next_multiple_of(ALIGNMENT), first, last }
        };
        let blocks: Vec<Lifetime> = tensors.chain(workspaces).map(lifetime).collect();
        let total: u128 = blocks.iter().map(|block| block.bytes as u128).sum();
        ensure!(total <= MAX_PLANNED_BYTES, "the graph's tensors add up to {total} bytes, which cannot be planned");
        let starts = offsets::assign(&blocks);
        let tensor_starts: HashMap<Id, usize> = owners.iter().copied().zip(starts.iter().copied()).collect();

        let (last_reads, first_writes) = self.caller_accesses();
        let types = |ids: &[Id]| ids.iter().map(|&id| self.typed.ty(id).clone()).collect();
        let (input_types, output_types) = (types(&self.typed.inputs), types(&self.typed.outputs));
        let items = std::mem::take(&mut self.typed.items).into_iter().zip(&starts[owners.len()..]);
        let steps = items.map(|(item, &scratch)| self.step(item, scratch, &tensor_starts)).collect();
        let (arena_bytes, peak_bytes) = (offsets::extent(&blocks, &starts), offsets::peak(&blocks));
        Ok((
            Layout { steps, input_types, output_types, last_reads, first_writes, arena_bytes, peak_bytes },
            self.packings,
        ))
    }

    fn step(&mut self, item: Item, scratch: usize, offsets: &HashMap<Id, usize>) -> Step {
        let mut inputs = vec![None; item.inputs.len()];
        read_inputs(&item).for_each(|(position, id)| inputs[position] = Some(self.slot(id, offsets)));
        let updates = match item.kernel.overlap {
            Overlap::Updates(position) => inputs[position].take(),
            _ => None,
        };
        Step {
            label: item.label,
            flops: item.kernel.flops,
            body: item.kernel.body,
            inputs,
            outputs: item.outputs.iter().map(|&id| self.slot(id, offsets)).collect(),
            updates,
            packed: item.kernel.packings.into_iter().map(|packing| self.number(packing)).collect(),
            scratch: scratch..scratch + item.kernel.scratch_bytes,
            results: item.results,
        }
    }
}
