//! Types and folds as much of a graph as the known shapes and values allow.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;

use super::backlog::{Backlog, MOST_WAITING, Remainder};
use super::typed::{Id, Item, Label, Typed};
use super::{Settings, control};
use graph::{FoldLimit, Graph, Node, Resolver, Subgraph, ValueId};
use ops::{Attributes, Body, Call, Kernel, Operand, Recipe, evaluate, registry};
use tensor::{DType, ErrorKind, Result, Tensor, TensorType};

/// Constants up to this size are compared by content, so that nodes which differ only in copies of one merge.
const SMALL_CONSTANT: usize = 256;

pub struct Specialized {
    pub typed: Typed,
    /// The graph's values that the typed graph's inputs are.
    pub reads: Vec<ValueId>,
    /// The types of the graph's outputs, as far as they are known. A plan that leaves nodes unseen lists none.
    pub output_types: Vec<Option<TensorType>>,
    pub remainder: Option<Remainder>,
}

/// Weights that an expansion cast or transposed, kept so that each new shape does not redo the work.
#[derive(Default)]
pub struct Conversions(Mutex<HashMap<(u128, String), Tensor>>);

/// One use of an operator, before it has a kernel.
struct Use<'a> {
    label: Label,
    op: &'static str,
    opset: i64,
    attributes: &'a Attributes,
    inputs: Vec<Option<Id>>,
    pure: bool,
}

struct Specializer<'a> {
    graph: &'a Graph,
    settings: &'a Settings,
    conversions: &'a Conversions,
    typed: Typed,
    ids: HashMap<ValueId, Id>,
    /// What the run's earlier plans learned. A value is taken from here when a node first reads it.
    earlier: Option<&'a HashMap<ValueId, Operand>>,
    reads: Vec<ValueId>,
    small_constants: HashMap<(TensorType, u128), Id>,
    /// Constants that do not depend on shapes.
    weights: BTreeSet<Id>,
    /// The latest item with each operator and inputs.
    twins: HashMap<(&'static str, Vec<Option<Id>>), usize>,
    /// The float32 results behind halves that an expansion narrowed, so that chains of such operators stay wide.
    wide: HashMap<Id, Id>,
}

/// Where in a run a plan starts.
pub enum Start<'a> {
    /// At the graph's inputs, which become the typed graph's, in order.
    Inputs(&'a [TensorType]),
    /// After another plan, with all that the run's plans have learned.
    After(&'a Remainder, &'a HashMap<ValueId, Operand>),
}

pub fn specialize(
    graph: &Graph,
    start: Start<'_>,
    settings: &Settings,
    conversions: &Conversions,
) -> Result<Specialized> {
    let mut specializer = Specializer {
        graph,
        settings,
        conversions,
        typed: Typed::default(),
        ids: HashMap::new(),
        earlier: None,
        reads: Vec::new(),
        small_constants: HashMap::new(),
        weights: BTreeSet::new(),
        twins: HashMap::new(),
        wide: HashMap::new(),
    };
    let (mut waiting, mut deciding) = (Vec::new(), BTreeSet::new());
    let (backlog, next) = match start {
        Start::Inputs(types) => {
            graph.inputs.iter().zip(types).for_each(|(&value, ty)| _ = specializer.add_given(value, ty.clone().into()));
            (0..graph.nodes.len()).try_for_each(|node| specializer.add_or_defer(node, &mut waiting, &mut deciding))?;
            (Arc::new(Backlog::new(graph, std::mem::take(&mut waiting))), 0)
        }
        Start::After(before, earlier) => {
            specializer.earlier = Some(earlier);
            before.waiting.iter().try_for_each(|&node| specializer.add_or_defer(node, &mut waiting, &mut deciding))?;
            let mut next = before.next;
            while let Some(&node) = before.backlog.nodes.get(next).filter(|_| waiting.len() < MOST_WAITING) {
                specializer.add_or_defer(node, &mut waiting, &mut deciding)?;
                next += 1;
            }
            (before.backlog.clone(), next)
        }
    };
    let deciding = deciding.into_iter().collect();
    let (carried, learned, released) = Default::default();
    Ok(specializer.finish(Remainder { waiting, backlog, next, carried, learned, released, deciding }))
}

impl<'a> Specializer<'a> {
    fn add_or_defer(
        &mut self,
        position: usize,
        waiting: &mut Vec<usize>,
        deciding: &mut BTreeSet<ValueId>,
    ) -> Result<()> {
        let node = &self.graph.nodes[position];
        if !self.add_node(node, deciding).map_err(|error| error.within(node.label()))? {
            waiting.push(position);
        }
        Ok(())
    }

    /// A value from before this plan. Unless its contents are known, it becomes an input of the typed graph.
    fn add_given(&mut self, value: ValueId, operand: Operand) -> Id {
        let is_input = operand.value.is_none();
        let id = self.typed.add(operand);
        self.ids.insert(value, id);
        if is_input {
            self.reads.push(value);
            self.typed.inputs.push(id);
        }
        id
    }

    fn is_earlier(&self, value: ValueId) -> bool {
        self.earlier.is_some_and(|earlier| earlier.contains_key(&value))
    }

    fn is_known(&self, value: ValueId) -> bool {
        self.ids.contains_key(&value) || self.is_earlier(value) || self.graph.value(value).constant.is_some()
    }

    fn id_of(&mut self, value: ValueId) -> Option<Id> {
        if let Some(&id) = self.ids.get(&value) {
            return Some(id);
        }
        if let Some(operand) = self.earlier.and_then(|earlier| earlier.get(&value)) {
            return Some(self.add_given(value, operand.clone()));
        }
        let id = self.add_constant(self.graph.value(value).constant.clone()?);
        self.weights.insert(id);
        self.ids.insert(value, id);
        Some(id)
    }

    fn add_constant(&mut self, tensor: Tensor) -> Id {
        if tensor.bytes().len() > SMALL_CONSTANT {
            return self.typed.add(tensor);
        }
        *self.small_constants.entry((tensor.ty().clone(), tensor.digest())).or_insert_with(|| self.typed.add(tensor))
    }

    fn operands(&self, inputs: &[Option<Id>]) -> Vec<Option<Operand>> {
        inputs.iter().map(|id| Some(self.typed.values[(*id)?].clone())).collect()
    }

    /// False when the node has to wait for a later plan.
    fn add_node(&mut self, node: &'a Node, deciding: &mut BTreeSet<ValueId>) -> Result<bool> {
        if !node.reads().all(|value| self.is_known(value)) {
            return Ok(false);
        }
        let inputs: Vec<_> = node.operands().map(|value| self.id_of(value?)).collect();
        let operands = self.operands(&inputs);
        let call =
            Call { opset: node.opset, attributes: &node.attributes, inputs: &operands, outputs: node.outputs.len() };
        let prepared = match node.is("If").then(|| control::taken_branch(node, &call)).transpose()?.flatten() {
            Some(branch) if self.inline(node, branch).map_err(|error| error.within(&branch.role))? => return Ok(true),
            Some(branch) => control::planned_when_run(node, &branch.role, &call, self.settings),
            None => self.settings.prepare(node, &call),
        };
        let kernel = match prepared {
            Ok(kernel) => kernel,
            Err(error) => {
                let ErrorKind::NeedsValue(index) = error.kind else { return Err(error) };
                let unknown = node.operands().nth(index).flatten().filter(|_| call.known(index).is_none());
                deciding.insert(unknown.ok_or(error)?);
                return Ok(false);
            }
        };
        let label =
            Label { name: node.name.clone(), op_type: node.op_type.clone(), kernel: "", origins: node.origins.clone() };
        let op =
            registry::find("", &node.op_type).filter(|_| node.domain.is_empty()).map_or("", |operator| operator.name);
        let pure = self.settings.is_pure(node);
        let used = Use { label, op, opset: node.opset, attributes: &node.attributes, inputs, pure };
        let items = self.typed.items.len();
        let outputs = self.add_use(used, kernel, &operands)?;
        if let Some(item) =
            self.typed.items[items..].last_mut().filter(|item| matches!(item.kernel.body, Body::Dynamic(_)))
        {
            item.results = node.outputs.clone();
        }
        self.ids.extend(node.outputs.iter().zip(outputs).filter_map(|(value, id)| Some(((*value)?, id))));
        Ok(true)
    }

    /// Adds the nodes of an If's branch in its place. False, with nothing added, when a shape in it depends on data.
    fn inline(&mut self, node: &Node, branch: &'a Subgraph) -> Result<bool> {
        let captured = branch.graph.inputs.iter().zip(&branch.captures);
        let ids = captured.filter_map(|(&input, &outer)| Some((input, self.id_of(outer)?))).collect();
        let outer = (
            std::mem::replace(&mut self.graph, &branch.graph),
            std::mem::replace(&mut self.ids, ids),
            self.earlier.take(),
        );
        let items = self.typed.items.len();
        let mut complete = true;
        for inner in &branch.graph.nodes {
            complete = complete
                && self.add_node(inner, &mut BTreeSet::new()).map_err(|error| error.within(inner.label()))?
                && inner.outputs.iter().flatten().all(|output| self.ids.contains_key(output));
        }
        let results: Vec<_> = branch.graph.outputs.iter().map(|&output| self.id_of(output)).collect();
        (self.graph, self.ids, self.earlier) = outer;
        if complete {
            self.ids.extend(node.outputs.iter().zip(results).filter_map(|(value, id)| value.zip(id)));
        } else if self.typed.items.len() > items {
            self.typed.items.truncate(items);
            self.twins.retain(|_, twin| *twin < items);
        }
        Ok(complete)
    }

    fn add_use(&mut self, used: Use<'_>, kernel: Kernel, operands: &[Option<Operand>]) -> Result<Vec<Id>> {
        if let Body::Composite(recipe) = kernel.body {
            return self.splice(&used, recipe);
        }
        // Packing reads a Gemm's weights in either order, so transposing them first would only cost a copy.
        let left_to_packing = self.settings.tuned && used.op == "Transpose" && used.label.op_type == "Gemm";
        let foldable =
            used.pure && !left_to_packing && FoldLimit::LOADED.admits(&used.label.op_type, &kernel, operands);
        if foldable || matches!(kernel.body, Body::Known(_)) {
            return self.fold(&used, kernel, operands);
        }
        if let (Body::View, Some(&Some(source))) = (&kernel.body, used.inputs.first())
            && *self.typed.ty(source) == kernel.outputs[0]
        {
            return Ok(vec![source]);
        }
        if self.settings.rewrites && used.pure && !used.op.is_empty() && !kernel.outputs.is_empty() {
            let key = (used.op, used.inputs.clone());
            if let Some(twin) = self.twins.get(&key).map(|&twin| &self.typed.items[twin])
                && (twin.opset, &twin.attributes, &twin.kernel.outputs)
                    == (used.opset, used.attributes, &kernel.outputs)
            {
                return Ok(twin.outputs.clone());
            }
            self.twins.insert(key, self.typed.items.len());
        }
        let outputs: Vec<Id> = kernel.outputs.iter().map(|ty| self.typed.add(ty.clone())).collect();
        let Use { label, op, opset, attributes, inputs, .. } = used;
        let (attributes, results) = (attributes.clone(), Vec::new());
        self.typed.items.push(Item { label, op, opset, attributes, inputs, outputs: outputs.clone(), results, kernel });
        Ok(outputs)
    }

    fn fold(&mut self, used: &Use<'_>, kernel: Kernel, operands: &[Option<Operand>]) -> Result<Vec<Id>> {
        let weight = match (used.op, &used.inputs[..]) {
            ("Cast" | "Transpose", &[Some(id)]) if self.weights.contains(&id) => self.typed.constant(id),
            _ => None,
        };
        let Some(weight) = weight else {
            return Ok(evaluate(kernel, operands)?.into_iter().map(|tensor| self.add_constant(tensor)).collect());
        };
        let key = (weight.digest(), format!("{} {} {:?}", weight.ty(), used.op, used.attributes));
        let remembered = self.conversions.0.lock().get(&key).cloned();
        let converted = remembered.map_or_else(|| evaluate(kernel, operands).map(|mut all| all.swap_remove(0)), Ok)?;
        self.conversions.0.lock().insert(key, converted.clone());
        let id = self.add_constant(converted);
        self.weights.insert(id);
        Ok(vec![id])
    }

    fn splice(&mut self, outer: &Use<'_>, recipe: Recipe) -> Result<Vec<Id>> {
        let mut ids = outer.inputs.clone();
        for term in &recipe.terms[ids.len()..] {
            ids.push(term.as_ref().and_then(|operand| operand.value.clone()).map(|tensor| self.add_constant(tensor)));
        }
        for node in recipe.nodes {
            let inputs: Vec<_> = node.inputs.iter().map(|term| ids[term.as_ref()?.0]).collect();
            let operands = self.operands(&inputs);
            let call = Call {
                opset: node.opset,
                attributes: &node.attributes,
                inputs: &operands,
                outputs: node.outputs.len(),
            };
            let kernel = node.operator.prepare(&call)?;
            let op = if node.operator.domain.is_empty() { node.operator.name } else { "" };
            let cast =
                inputs.first().copied().flatten().filter(|_| op == "Cast").map(|from| (from, kernel.outputs[0].dtype));
            let outputs = match cast {
                Some((from, DType::F32)) if self.wide.contains_key(&from) => vec![self.wide[&from]],
                _ => {
                    let (label, pure) = (outer.label.clone(), !node.operator.is_random());
                    let used = Use { label, op, opset: node.opset, attributes: &node.attributes, inputs, pure };
                    self.add_use(used, kernel, &operands)?
                }
            };
            if let Some((from, to)) = cast
                && to.is_half()
                && self.typed.ty(from).dtype == DType::F32
                && !outer.op.starts_with("Cast")
            {
                self.wide.insert(outputs[0], from);
            }
            node.outputs.iter().zip(outputs).for_each(|(term, id)| ids[term.0] = Some(id));
        }
        Ok(recipe.results.iter().filter_map(|term| ids[term.0]).collect())
    }

    fn finish(mut self, mut remainder: Remainder) -> Specialized {
        let saw_all_nodes = self.earlier.is_none() || remainder.next == remainder.backlog.nodes.len();
        let wanted = if saw_all_nodes { &self.graph.outputs[..] } else { &[] };
        let outputs: Vec<_> = wanted.iter().map(|&value| self.id_of(value)).collect();
        let output_types = outputs.iter().map(|id| Some(self.typed.ty((*id)?).clone())).collect();
        let complete = outputs.into_iter().collect::<Option<Vec<Id>>>().filter(|_| saw_all_nodes);
        let remainder = match complete {
            Some(outputs) => {
                self.typed.outputs = outputs;
                None
            }
            None => {
                self.hand_over(&mut remainder);
                Some(remainder)
            }
        };
        self.typed.remove_dead();
        Specialized { typed: self.typed, reads: self.reads, output_types, remainder }
    }

    /// Records the values that this plan adds to those that later plans read, and the ones that it was last to read.
    fn hand_over(&mut self, remainder: &mut Remainder) {
        let graph = self.graph;
        let awaited: HashSet<_> = remainder.waiting.iter().flat_map(|&node| graph.nodes[node].reads()).collect();
        let entered: HashSet<_> = self.reads.iter().collect();
        let mut values: Vec<_> = self.ids.iter().map(|(&value, &id)| (value, id)).collect();
        values.sort_unstable();
        for (value, id) in values.into_iter().filter(|&(value, _)| graph.value(value).constant.is_none()) {
            let is_read_later = awaited.contains(&value) || remainder.backlog.is_read_from(remainder.next, value);
            match (self.is_earlier(value), is_read_later) {
                (true, false) => remainder.released.push(value),
                (false, true) => {
                    let operand = self.typed.values[id].clone();
                    if operand.value.is_none() && !entered.contains(&value) {
                        remainder.carried.push(value);
                        self.typed.outputs.push(id);
                    }
                    remainder.learned.push((value, operand));
                }
                _ => {}
            }
        }
    }
}
