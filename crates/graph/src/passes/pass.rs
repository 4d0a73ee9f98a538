//! The interface of a pass, its registration and its context.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;

use super::editor::{Editor, SharedEditor};
use super::pattern::{Match, Pattern};
use crate::ir::Graph;
use crate::resolver::Resolver;
use tensor::ensure;
use tensor::{Error, Result, TensorType};

/// In running order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    BeforeInferShape,
    AfterInferShape,
    /// Only for the compiler's own passes.
    BuiltIn,
    AfterBuiltIn,
    AfterOptimize,
}

pub enum Kind {
    WholeGraph,
    Pattern,
    /// For nodes of these types, each written as `Type` or `domain::Type`.
    Decompose(Vec<String>),
}

/// A pass implements the methods of its [`Kind`]; no others are called.
pub trait Pass: Send + Sync {
    fn run(&self, _graph: &mut Graph, _is_main: bool, _context: &Arc<Context>) -> Result<()> {
        Ok(())
    }

    fn patterns(&self, _context: &Arc<Context>) -> Result<Vec<Pattern>> {
        Ok(Vec::new())
    }

    fn accepts(&self, _graph: &SharedEditor, _found: &Match, _context: &Arc<Context>) -> Result<bool> {
        Ok(true)
    }

    fn replacement(&self, _graph: &SharedEditor, _found: &Match, _context: &Arc<Context>) -> Result<Editor> {
        Err(Error::invalid("it gives no replacement"))
    }
}

pub type Factory = Box<dyn Fn(&Arc<Context>) -> Result<Box<dyn Pass>> + Send + Sync>;

pub struct Registration {
    pub key: String,
    pub name: String,
    pub stage: Stage,
    pub kind: Kind,
    pub create: Factory,
}

pub struct Instance {
    /// Declared first, so that it is destroyed while its registration is still pinned.
    pub(super) pass: Box<dyn Pass>,
    pub registration: Arc<Registration>,
}

impl Registration {
    pub fn is_built_in(&self) -> bool {
        self.stage == Stage::BuiltIn
    }

    pub fn instantiate(self: Arc<Self>, context: &Arc<Context>) -> Result<Instance> {
        Ok(Instance { pass: (self.create)(context)?, registration: self })
    }
}

/// The data that all passes of one compile share.
pub struct Environment {
    pub resolver: Arc<dyn Resolver>,
    /// The model's version of the ONNX domain.
    pub opset: i64,
    /// The types of the main graph's inputs, where they are fixed.
    pub inputs: Vec<Option<TensorType>>,
    /// The compiler's flags.
    pub options: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    pub match_times: usize,
    pub effect_times: usize,
}

/// One run of one pass.
pub struct Context {
    pub environment: Arc<Environment>,
    /// The name in messages and counts, which the pass may change.
    pub name: Mutex<String>,
    /// The reason that the pass gives for its failure.
    pub error: Mutex<String>,
    pub counts: Mutex<Counts>,
}

impl Context {
    pub fn new(environment: Arc<Environment>, name: &str) -> Arc<Self> {
        Arc::new(Self {
            environment,
            name: Mutex::new(name.to_owned()),
            error: Mutex::default(),
            counts: Mutex::default(),
        })
    }

    pub fn count(&self, matches: usize, effects: usize) {
        let mut counts = self.counts.lock();
        counts.match_times += matches;
        counts.effect_times += effects;
    }
}

/// Lets `work` edit the graph, then checks the result and drops what no output needs. A failure changes nothing.
pub fn edit(graph: &mut Graph, context: &Context, work: impl FnOnce(&SharedEditor) -> Result<()>) -> Result<()> {
    let effects = context.counts.lock().effect_times;
    let shared = Arc::new(Mutex::new(Editor::of(graph, context.environment.opset, &context.name.lock())?));
    work(&shared)?;
    let editor = shared.lock();
    if !editor.changed {
        return Ok(());
    }
    let mut edited = editor.to_graph().map_err(|error| error.within("it left the graph broken"))?;
    let same_ports = (edited.inputs.len(), edited.outputs.len()) == (graph.inputs.len(), graph.outputs.len());
    ensure!(same_ports, "it changed the number of the graph's inputs or outputs");
    (edited.variables, edited.ties) = (graph.variables.clone(), graph.ties.clone());
    edited.validate()?;
    crate::remove_dead(&mut edited);
    *graph = edited;
    // A pass that edits without reporting it counts once.
    if context.counts.lock().effect_times == effects {
        context.count(1, 1);
    }
    Ok(())
}
