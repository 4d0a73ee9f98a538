//! Builds the tuned graph: tracks where each value lies, and copies it into another order when someone needs that.

use std::collections::{HashMap, HashSet};

use super::concat::Home;
use super::placed::{Order, Placed, permute, row_major};
use crate::Label;
use crate::typed::{Id, Item, Typed};
use kernels::simd::Cpu;
use kernels::strided::{StridedCopy, Strides};
use ops::{Kernel, Overlap};
use sys::pool::Workers;
use tensor::{DType, Result, Tensor, TensorType};

/// Plain operators that treat every element alike, and so can run on data in any order.
const ORDER_BLIND: &[&str] = &[
    "Ceil",
    "Celu",
    "Clip",
    "Cos",
    "Elu",
    "Floor",
    "Log",
    "Mish",
    "Pow",
    "Selu",
    "Sign",
    "Sin",
    "Softplus",
    "Softsign",
    "Sqrt",
    "ThresholdedRelu",
];

pub struct Emitter {
    pub typed: Typed,
    pub cpu: Cpu,
    /// Of the item or group that is being emitted.
    pub label: Label,
    /// Values without an entry lie in their own memory, row-major.
    placed: HashMap<Id, Placed>,
    made_dense: HashSet<Id>,
    outputs: HashSet<Id>,
    copies: HashMap<(Placed, Order), Placed>,
    homes: HashMap<Id, Home>,
    /// Concatenations that a producer has begun to fill.
    pub begun: HashMap<Id, Order>,
}

/// Copies `source` into a window that starts at element `start` of a tensor of `dims`, dense in `order`.
pub fn copy_into(source: &Placed, order: &[usize], start: usize, dims: &[usize]) -> StridedCopy {
    let steps: Strides = permute(&source.steps, order).iter().map(|&step| step as isize).collect();
    StridedCopy::new(
        size_of::<f32>(),
        &permute(&source.dims, order),
        source.offset,
        &steps,
        start,
        &permute(dims, order),
    )
}

impl Emitter {
    pub fn new(typed: Typed, cpu: Cpu, homes: HashMap<Id, Home>) -> Self {
        let (placed, made_dense, copies, begun) = Default::default();
        let outputs = typed.outputs.iter().copied().collect();
        Self { typed, outputs, cpu, label: Label::default(), placed, made_dense, copies, homes, begun }
    }

    pub fn finish(mut self) -> Result<Typed> {
        self.typed.outputs.clone().into_iter().try_for_each(|id| self.make_dense(id))?;
        Ok(self.typed)
    }

    pub fn place(&self, id: Id) -> Placed {
        let ty = self.typed.ty(id);
        self.placed.get(&id).cloned().unwrap_or_else(|| Placed::whole(id, &ty.dims, &row_major(ty.rank())))
    }

    pub fn is_output(&self, id: Id) -> bool {
        self.outputs.contains(&id)
    }

    pub fn is_view(&self, id: Id) -> bool {
        self.placed.contains_key(&id)
    }

    pub fn set(&mut self, id: Id, placed: Placed) {
        self.placed.insert(id, placed);
    }

    fn buffer(&mut self, dims: &[usize], order: &[usize]) -> Placed {
        Placed::whole(self.typed.add(TensorType::new(DType::F32, &permute(dims, order))), dims, order)
    }

    /// Memory of its own for a value that a step is about to write.
    pub fn allocate(&mut self, id: Id, order: &[usize]) -> Placed {
        let dims = self.typed.ty(id).dims.clone();
        let placed = self.buffer(&dims, order);
        self.set(id, placed.clone());
        placed
    }

    /// Like `allocate`, but inside the concatenation that will read the value, if its innermost axis is the joined one.
    pub fn allocate_at_home(&mut self, id: Id, order: &[usize]) -> Placed {
        let Some(Home { joined, axis, first }) =
            self.homes.get(&id).copied().filter(|home| order.last() == Some(&home.axis))
        else {
            return self.allocate(id, order);
        };
        match self.begun.get(&joined) {
            Some(begun) if begun[..] != *order => return self.allocate(id, order),
            Some(_) => {}
            None => {
                self.allocate(joined, order);
                self.begun.insert(joined, Order::from_slice(order));
            }
        }
        let window = self.place(joined).cut(axis, first, self.typed.ty(id).dims[axis], 1);
        self.set(id, window.clone());
        window
    }

    /// Adds a step that reads the bases of `inputs` and writes to the base of `target`.
    pub fn step<'a>(
        &mut self,
        name: &'static str,
        inputs: impl IntoIterator<Item = &'a Placed>,
        target: &Placed,
        kernel: Kernel,
    ) {
        let label = Label { kernel: name, ..self.label.clone() };
        let inputs = inputs.into_iter().map(|input| Some(input.base)).collect();
        self.typed.items.push(Item::internal(label, inputs, vec![target.base], kernel));
    }

    /// `MayOverwrite` if an input and the target are the whole of their bases, element for element.
    pub fn overlap(&self, inputs: &[Placed], position: usize, target: &Placed) -> Overlap {
        let source = &inputs[position];
        let whole = |placed: &Placed| placed.offset == 0 && placed.count() == self.typed.ty(placed.base).count();
        let alike = source.dims == target.dims && source.is_dense_in(&target.order());
        if alike && whole(source) && whole(target) { Overlap::MayOverwrite(position) } else { Overlap::Never }
    }

    /// The same elements, dense in this order.
    pub fn arranged(&mut self, source: &Placed, order: &[usize]) -> Result<Placed> {
        if source.is_dense_in(order) {
            return Ok(Placed { offset: source.offset, ..Placed::whole(source.base, &source.dims, order) });
        }
        let key = (source.clone(), Order::from_slice(order));
        if let Some(copy) = self.copies.get(&key) {
            return Ok(copy.clone());
        }
        let copy = self.copied(source, order)?;
        self.copies.insert(key, copy.clone());
        Ok(copy)
    }

    pub fn copied(&mut self, source: &Placed, order: &[usize]) -> Result<Placed> {
        let (target, copy) = (self.buffer(&source.dims, order), copy_into(source, order, 0, &source.dims));
        if let Some(constant) = self.typed.constant(source.base) {
            let tensor = Tensor::build(self.typed.ty(target.base).clone(), |view| {
                copy.copy(Workers::all(), constant.bytes(), view.bytes);
                Ok(())
            })?;
            self.typed.values[target.base] = tensor.into();
            return Ok(target);
        }
        let kernel = Kernel::new([], move |io| {
            copy.copy(io.workers, io.view(0).bytes, io.view_mut(0).bytes);
            Ok(())
        });
        let label =
            Label { name: self.label.name.clone(), op_type: "Reorder".into(), kernel: "copy", origins: Vec::new() };
        self.typed.items.push(Item::internal(label, vec![Some(source.base)], vec![target.base], kernel));
        Ok(target)
    }

    /// The same elements with one axis contiguous, copied into `order` only if it is not yet.
    pub fn contiguous_along(&mut self, source: Placed, axis: usize, order: &[usize]) -> Result<Placed> {
        if source.is_contiguous_along(axis) { Ok(source) } else { self.arranged(&source, order) }
    }

    /// Makes the value's own id stand for its dense, row-major data.
    fn make_dense(&mut self, id: Id) -> Result<()> {
        if self.is_view(id) && self.made_dense.insert(id) {
            let dense = self.arranged(&self.place(id), &row_major(self.typed.ty(id).rank()))?;
            self.typed.nested.insert(id, (dense.base, dense.offset * size_of::<f32>()));
        }
        Ok(())
    }

    pub fn plain(&mut self, mut item: Item) -> Result<()> {
        if self.keep_order(&mut item) {
            self.typed.items.push(item);
            return Ok(());
        }
        item.reads().try_for_each(|id| self.make_dense(id))?;
        self.typed.items.push(item);
        Ok(())
    }

    /// Points an order-blind operator at the memory of its input as it lies.
    fn keep_order(&mut self, item: &mut Item) -> bool {
        let (Some(input), &[output]) = (item.input(0), &item.outputs[..]) else { return false };
        let scalars_beside = item.reads().skip(1).all(|id| self.typed.ty(id).count() == 1 && !self.is_view(id));
        if !ORDER_BLIND.contains(&item.op)
            || !self.is_view(input)
            || !scalars_beside
            || self.typed.ty(input) != self.typed.ty(output)
        {
            return false;
        }
        let source = self.place(input);
        let order = source.order();
        if !source.is_dense_in(&order) {
            return false;
        }
        let [read, written] = [(); 2].map(|()| self.typed.add(self.typed.ty(input).clone()));
        self.typed.nested.insert(read, (source.base, source.offset * size_of::<f32>()));
        self.set(output, Placed::whole(written, &source.dims, &order));
        (item.inputs[0], item.outputs[0]) = (Some(read), written);
        true
    }
}
