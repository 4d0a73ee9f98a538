//! A pass whose code is behind C callbacks.

use std::sync::Arc;

use super::callbacks::{softaclPassCallbacks, softaclPassContext};
use super::handles::*;
use super::retained::Retained;
use crate::prelude::{ACL_ERROR_FAILURE, ACL_SUCCESS, aclError, c_void};
use graph::Graph;
use graph::passes::{Context, Editor, Match, Pass, Pattern, SharedEditor, edit};
use runtime::messages;
use sys::float_env::isolated;
use tensor::{Error, Result};

/// The registration's contract: the callbacks have the signatures in the header and stay
/// loaded, and the object is the one that `create` made. No lock is held during one.
pub struct CallbackPass {
    callbacks: softaclPassCallbacks,
    /// An exposed address.
    object: usize,
}

/// Runs a callback with a context handle of its own, and explains its failure.
pub fn call(
    context: &Arc<Context>,
    name: &str,
    callback: impl FnOnce(*mut softaclPassContext) -> aclError,
) -> Result<()> {
    call_with(&ScopedHandle::new(&CONTEXTS, ContextHandle::new(context, false)), name, callback)
}

fn call_with(
    scoped: &ScopedHandle<ContextHandle>,
    name: &str,
    callback: impl FnOnce(*mut softaclPassContext) -> aclError,
) -> Result<()> {
    let status = isolated(|| callback(scoped.pointer()));
    if status == ACL_SUCCESS {
        return Ok(());
    }
    let stated = Some(scoped.object.context.error.lock().clone()).filter(|message| !message.is_empty());
    let cause = stated.or_else(messages::take).unwrap_or_else(|| format!("it failed, with code {status}"));
    Err(Error::invalid(format!("{name}: {}", cause.trim_end())))
}

fn scoped_graph(editor: &SharedEditor, access: Access) -> ScopedHandle<GraphHandle> {
    ScopedHandle::new(&GRAPHS, GraphHandle { editor: editor.clone(), access, retained: Retained::default() })
}

fn scoped_match(editor: &SharedEditor, found: &Match) -> (ScopedHandle<MatchHandle>, ScopedHandle<GraphHandle>) {
    let graph = scoped_graph(editor, Access::ReadOnly);
    (ScopedHandle::new(&MATCHES, MatchHandle { graph: graph.handle, found: found.clone() }), graph)
}

fn required<T>(callback: Option<T>) -> T {
    callback.expect("registering checks the callbacks that the kind needs")
}

impl CallbackPass {
    pub fn create(callbacks: softaclPassCallbacks, user_data: usize, context: &Arc<Context>) -> Result<Self> {
        let mut object = std::ptr::null_mut();
        call(context, "create", |context| {
            // SAFETY: the registration's contract.
            object = unsafe { required(callbacks.create)(user_data as *mut c_void, context) };
            if object.is_null() { ACL_ERROR_FAILURE } else { ACL_SUCCESS }
        })?;
        Ok(Self { callbacks, object: object as usize })
    }

    fn object(&self) -> *mut c_void {
        self.object as *mut c_void
    }
}

impl Drop for CallbackPass {
    fn drop(&mut self) {
        // SAFETY: the registration's contract.
        unsafe { isolated(|| required(self.callbacks.destroy)(self.object())) }
    }
}

impl Pass for CallbackPass {
    fn run(&self, graph: &mut Graph, _: bool, context: &Arc<Context>) -> Result<()> {
        edit(graph, context, |editor| {
            let graph = scoped_graph(editor, Access::Editable);
            // SAFETY: the registration's contract.
            call(context, "run", |context| unsafe {
                required(self.callbacks.run)(self.object(), graph.pointer(), context)
            })
        })
    }

    fn patterns(&self, context: &Arc<Context>) -> Result<Vec<Pattern>> {
        let scoped = ScopedHandle::new(&CONTEXTS, ContextHandle::new(context, false));
        *scoped.object.patterns.lock() = Some(Vec::new());
        // SAFETY: the registration's contract.
        call_with(&scoped, "patterns", |context| unsafe { required(self.callbacks.patterns)(self.object(), context) })?;
        Ok(scoped.object.patterns.lock().take().unwrap_or_default())
    }

    fn accepts(&self, graph: &SharedEditor, found: &Match, context: &Arc<Context>) -> Result<bool> {
        let Some(callback) = self.callbacks.meetRequirements else { return Ok(true) };
        let (found, _graph) = scoped_match(graph, found);
        let mut accepted = true;
        // SAFETY: the registration's contract.
        let ask = |context| unsafe { callback(self.object(), found.pointer(), context, &mut accepted) };
        call(context, "meet_requirements", ask)?;
        Ok(accepted)
    }

    fn replacement(&self, graph: &SharedEditor, found: &Match, context: &Arc<Context>) -> Result<Editor> {
        let (found, _graph) = scoped_match(graph, found);
        let (callback, mut made) = (required(self.callbacks.replacement), std::ptr::null_mut());
        // SAFETY: the registration's contract.
        let ask = |context| unsafe { callback(self.object(), found.pointer(), context, &mut made) };
        let outcome = call(context, "replacement", ask);
        let taken = take_graph(made);
        outcome?;
        let taken =
            taken.map_err(|error| Error::invalid(format!("it gave no replacement graph of its own: {error}")))?;
        Ok(std::mem::replace(&mut *taken.editor.lock(), Editor::new("")))
    }
}
