//! Registering passes, and running one outside a compile.
//!
//! Header: softacl/pass.h

use std::sync::Arc;

use super::callback_pass::{self, CallbackPass};
use super::callbacks::{softaclPassCallbacks, softaclPassContext};
use super::data::softaclGraph;
use super::handles::*;
use super::{each, optional_text, refused};
use crate::commands;
use crate::plugins::LOADER;
use crate::prelude::*;
use compiler::compile::Code;
use graph::passes::{
    Context, DEFAULT_OPSET, Editor, Environment, Factory, Instance, Kind, Registration, Stage, apply, registry,
};
use plan::Settings;
use runtime::table::Table;

pub struct softaclPassInstance;

static INSTANCES: Table<Instance> = Table::new("instance", ACL_ERROR_INVALID_PARAM);

#[repr(i32)]
#[derive(Clone, Copy, CheckedBitPattern)]
pub enum softaclPassStage {
    SOFTACL_PASS_BEFORE_INFER_SHAPE = 0,
    SOFTACL_PASS_AFTER_INFER_SHAPE = 1,
    SOFTACL_PASS_AFTER_BUILTIN_FUSION = 2,
    SOFTACL_PASS_AFTER_ORIGIN_GRAPH_OPTIMIZE = 3,
}

#[repr(i32)]
#[derive(Clone, Copy, CheckedBitPattern)]
pub enum softaclPassKind {
    /// Needs `run`.
    SOFTACL_PASS_WHOLE_GRAPH = 0,
    /// Needs `patterns` and `replacement`.
    SOFTACL_PASS_PATTERN = 1,
    /// Needs `replacement` and operator types.
    SOFTACL_PASS_DECOMPOSE = 2,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct softaclPassRegistration {
    /// `sizeof(softaclPassRegistration)`, by which later releases tell which fields there are.
    pub structSize: usize,
    /// Identifies the registration in calls. NULL stands for the name.
    pub key: In<c_char>,
    /// Identifies the pass in switches, counts and messages.
    pub name: In<c_char>,
    pub stage: Enum<softaclPassStage>,
    pub kind: Enum<softaclPassKind>,
    /// Each is "Type", in any domain, or "domain::Type".
    pub opTypes: In<*const c_char>,
    pub opTypeCount: usize,
    pub userData: *mut c_void,
    pub callbacks: softaclPassCallbacks,
}

impl softaclPassRegistration {
    fn decoded_kind(&self) -> Result<Kind> {
        let softaclPassCallbacks { create, destroy, run, patterns, replacement, .. } = self.callbacks;
        require!(create.is_some() && destroy.is_some(), ACL_ERROR_INVALID_PARAM, "a pass needs create and destroy");
        let (kind, is_complete, needs) = match self.kind.get("kind")? {
            softaclPassKind::SOFTACL_PASS_WHOLE_GRAPH => (Kind::WholeGraph, run.is_some(), "run"),
            softaclPassKind::SOFTACL_PASS_PATTERN => {
                (Kind::Pattern, patterns.is_some() && replacement.is_some(), "patterns and replacement")
            }
            softaclPassKind::SOFTACL_PASS_DECOMPOSE => {
                let text = |text: In<c_char>| Ok(text.text("an operator type")?.into_owned());
                let op_types = each(self.opTypes.cast(), self.opTypeCount, "opTypes", text)?;
                (Kind::Decompose(op_types), replacement.is_some(), "replacement")
            }
        };
        require!(is_complete, ACL_ERROR_INVALID_PARAM, "a pass of this kind needs {needs}");
        Ok(kind)
    }
}

/// The pass then runs in every compile of this process. The key and the name must both be new.
#[unsafe(no_mangle)]
pub extern "C" fn softaclPassRegister(registration: In<softaclPassRegistration>) -> aclError {
    boundary("softaclPassRegister", || {
        let size = registration.cast::<usize>().read("registration")?;
        let given: softaclPassRegistration = registration.cast::<c_void>().sized(size, "registration")?;
        let name = given.name.text("name")?.into_owned();
        let key = if given.key.is_null() { name.clone() } else { optional_text(given.key) };
        let stages = [Stage::BeforeInferShape, Stage::AfterInferShape, Stage::AfterBuiltIn, Stage::AfterOptimize];
        let (stage, kind) = (stages[given.stage.get("stage")? as usize], given.decoded_kind()?);
        let (callbacks, user_data) = (given.callbacks, given.userData as usize);
        let create: Factory =
            Box::new(move |context| Ok(Box::new(CallbackPass::create(callbacks, user_data, context)?)));
        registry::register(Registration { key, name, stage, kind, create }).map_err(refused)
    })
}

/// Refused while an instance of the pass is alive, or a compile is to run it.
#[unsafe(no_mangle)]
pub extern "C" fn softaclPassUnregister(key: In<c_char>) -> aclError {
    boundary("softaclPassUnregister", || registry::unregister(&key.text("key")?).map_err(refused))
}

/// Drops every registration but the built-in ones. Instances can still be run and destroyed.
#[unsafe(no_mangle)]
pub extern "C" fn softaclPassClear() -> aclError {
    boundary("softaclPassClear", || {
        registry::clear();
        Ok(())
    })
}

fn standalone_context() -> Arc<Context> {
    let resolver = Arc::new(Settings::default());
    let environment = Environment { resolver, opset: DEFAULT_OPSET, inputs: Vec::new(), options: Default::default() };
    Context::new(Arc::new(environment), "")
}

/// Creates a context for running a pass outside a compile, such as in a test.
#[unsafe(no_mangle)]
pub extern "C" fn softaclPassCreateContext(context: Out<*mut softaclPassContext>) -> aclError {
    boundary("softaclPassCreateContext", || {
        context.set("context", || Ok(CONTEXTS.create(ContextHandle::new(&standalone_context(), true))))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn softaclPassDestroyContext(context: *mut softaclPassContext) -> aclError {
    boundary("softaclPassDestroyContext", || {
        require!(live(&CONTEXTS, context)?.is_owned, ACL_ERROR_INVALID_PARAM, "the context belongs to the compiler");
        CONTEXTS.remove(context).map(drop)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn softaclPassCreateInstance(key: In<c_char>, instance: Out<*mut softaclPassInstance>) -> aclError {
    boundary("softaclPassCreateInstance", || {
        instance.set("instance", || {
            let (registration, context) = (registry::find(&key.text("key")?).map_err(refused)?, standalone_context());
            context.name.lock().clone_from(&registration.name);
            Ok(INSTANCES.create(registration.instantiate(&context).map_err(refused)?))
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn softaclPassDestroyInstance(instance: *mut softaclPassInstance) -> aclError {
    boundary("softaclPassDestroyInstance", || INSTANCES.remove(instance).map(drop))
}

/// Runs the pass on a graph of the caller's, whose nodes must then be looked up afresh. A failure leaves the graph as
/// it was, and its message in the context.
#[unsafe(no_mangle)]
pub extern "C" fn softaclPassRun(
    instance: *mut softaclPassInstance,
    graph: *mut softaclGraph,
    context: *mut softaclPassContext,
) -> aclError {
    boundary("softaclPassRun", || {
        let context = live(&CONTEXTS, context)?.context.clone();
        context.error.lock().clear();
        run_instance(instance, graph, &context).inspect_err(|error| context.error.lock().clone_from(&error.message))
    })
}

fn run_instance(instance: *mut softaclPassInstance, graph: *mut softaclGraph, context: &Arc<Context>) -> Result<()> {
    let (instance, handle) = (INSTANCES.get(instance)?, live(&GRAPHS, graph)?);
    require!(handle.access == Access::Owned, ACL_ERROR_INVALID_PARAM, "the graph belongs to the compiler");
    context.name.lock().clone_from(&instance.registration.name);
    let mut graph = handle.editor.lock().to_graph().map_err(refused)?;
    apply(&instance, &mut graph, context).map_err(|error| refused(error).with_code(ACL_ERROR_GE_FAILURE))?;
    *handle.editor.lock() = Editor::of(&graph, DEFAULT_OPSET, &instance.registration.name).map_err(refused)?;
    Ok(())
}

/// Runs `atc` in this process, for a host language whose passes `load` registers. It starts no Python, and returns
/// the exit status.
#[unsafe(no_mangle)]
pub extern "C" fn softaclAtcMainWithPasses(
    argc: i32,
    argv: In<*const c_char>,
    load: Option<unsafe extern "C" fn(context: *mut softaclPassContext) -> aclError>,
) -> i32 {
    // SAFETY: the C caller's contract.
    let call_load = |context| load.map_or(ACL_SUCCESS, |load| unsafe { load(context) });
    let load_passes = || {
        let loaded = callback_pass::call(&standalone_context(), "cannot load the passes", call_load);
        loaded.map_err(|error| Code::PassNotLoaded.because(error.message))
    };
    commands::run(|words| cli::atc::main_with_passes(words, LOADER, load_passes), argc, &argv.cast())
}
