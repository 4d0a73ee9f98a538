//! A pass's callbacks, and the functions that they can call on their context and their match.
//!
//! Header: softacl/pass.h

use super::data::{softaclGraph, softaclNode, softaclNodeIo};
use super::handles::*;
use super::{each, refused};
use crate::prelude::*;
use graph::passes::{Comparisons, Pattern, Port};

/// A pattern's constants match only constants of equal value.
pub const SOFTACL_MATCH_CONST_VALUES: u32 = 1;
/// A pattern's nodes match only nodes that set the same values for the attributes that they set.
pub const SOFTACL_MATCH_ATTRS: u32 = 2;

pub struct softaclPassContext;
pub struct softaclMatch;

/// Any result but `ACL_SUCCESS` stops the compile. The handles that a callback receives end when it returns.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct softaclPassCallbacks {
    /// Required. Makes the object that the others receive, for one run on one model. NULL is a failure.
    pub create: Option<unsafe extern "C" fn(userData: *mut c_void, context: *mut softaclPassContext) -> *mut c_void>,
    /// Required. Called exactly once for each object.
    pub destroy: Option<unsafe extern "C" fn(object: *mut c_void)>,
    /// Called for the main graph, and then for each subgraph.
    pub run: Option<
        unsafe extern "C" fn(
            object: *mut c_void,
            graph: *mut softaclGraph,
            context: *mut softaclPassContext,
        ) -> aclError,
    >,
    /// Calls `softaclPassAddPattern` for each pattern.
    pub patterns: Option<unsafe extern "C" fn(object: *mut c_void, context: *mut softaclPassContext) -> aclError>,
    /// Optional. Sets `*accepted` to false to leave a match as it is.
    pub meetRequirements: Option<
        unsafe extern "C" fn(
            object: *mut c_void,
            found: *const softaclMatch,
            context: *mut softaclPassContext,
            accepted: *mut bool,
        ) -> aclError,
    >,
    /// Creates a graph with the inputs and outputs of the match. The compiler destroys it, also after a failure.
    pub replacement: Option<
        unsafe extern "C" fn(
            object: *mut c_void,
            found: *const softaclMatch,
            context: *mut softaclPassContext,
            replacement: *mut *mut softaclGraph,
        ) -> aclError,
    >,
}

/// For a decompose pass: its one node, with that node's inputs and outputs.
#[repr(C)]
pub struct softaclMatchInfo {
    /// It can only be read.
    pub graph: *const softaclGraph,
    pub patternName: *const c_char,
    /// The operators, in the order in which the pattern's were added.
    pub nodes: *const softaclNode,
    pub nodeCount: usize,
    pub inputs: *const softaclNodeIo,
    pub inputCount: usize,
    pub outputs: *const softaclNodeIo,
    pub outputCount: usize,
    pub captured: *const softaclNodeIo,
    pub capturedCount: usize,
}

#[unsafe(no_mangle)]
pub extern "C" fn softaclMatchGetInfo(found: *const softaclMatch, info: Out<softaclMatchInfo>) -> aclError {
    boundary("softaclMatchGetInfo", || {
        let handle = live(&MATCHES, found)?;
        let (graph, found) = (std::ptr::without_provenance(handle.graph), &handle.found);
        reading(graph, |editor, retained| {
            let tensors = |ports: &[Port]| retained.list(ports.iter().map(|&port| io_of(editor, Some(port))).collect());
            info.required("info")?.write(softaclMatchInfo {
                graph,
                patternName: retained.text(&found.pattern_name),
                nodes: retained.list(found.nodes.iter().map(|&id| node_handle(editor, id)).collect()),
                nodeCount: found.nodes.len(),
                inputs: retained.list(found.inputs.iter().map(|&port| io_of(editor, port)).collect()),
                inputCount: found.inputs.len(),
                outputs: tensors(&found.outputs),
                outputCount: found.outputs.len(),
                captured: tensors(&found.captured),
                capturedCount: found.captured.len(),
            });
            Ok(())
        })
    })
}

/// For the `patterns` callback. The graph is copied. `flags` combines `SOFTACL_MATCH_` values.
#[unsafe(no_mangle)]
pub extern "C" fn softaclPassAddPattern(
    context: *mut softaclPassContext,
    pattern: *const softaclGraph,
    captured: In<softaclNodeIo>,
    capturedCount: usize,
    flags: u32,
) -> aclError {
    boundary("softaclPassAddPattern", || {
        let known = flags & !(SOFTACL_MATCH_CONST_VALUES | SOFTACL_MATCH_ATTRS) == 0;
        require!(known, ACL_ERROR_INVALID_PARAM, "flags {flags:#x} has unknown bits");
        let comparisons = Comparisons {
            constant_values: flags & SOFTACL_MATCH_CONST_VALUES != 0,
            attributes: flags & SOFTACL_MATCH_ATTRS != 0,
        };
        let graph = copy_of(pattern)?;
        let captured = each(captured, capturedCount, "captured", |tensor| tensor_of(&graph, tensor))?;
        let place = format!("pattern '{}'", graph.name);
        let pattern = Pattern::new(graph, captured, comparisons).map_err(|error| refused(error.within(place)))?;
        let misplaced = || Error::invalid_param("patterns can only be added in the patterns callback");
        live(&CONTEXTS, context)?.patterns.lock().as_mut().ok_or_else(misplaced)?.push(pattern);
        Ok(())
    })
}

/// For a whole-graph pass: counts one fusion, and records that `after` do the work of `before`, which may be gone.
#[unsafe(no_mangle)]
pub extern "C" fn softaclPassReportFuse(
    context: *mut softaclPassContext,
    graph: *mut softaclGraph,
    before: In<softaclNode>,
    beforeCount: usize,
    after: In<softaclNode>,
    afterCount: usize,
) -> aclError {
    boundary("softaclPassReportFuse", || {
        let handle = live(&CONTEXTS, context)?;
        editing(graph, |editor| {
            let before = each(before, beforeCount, "before", |node| past_node_id(editor, node))?;
            let after = each(after, afterCount, "after", |node| node_id(editor, node))?;
            editor.note_fusion(&before, &after).map_err(refused)
        })?;
        handle.context.count(1, 1);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn softaclPassGetName(context: *const softaclPassContext, name: Out<*const c_char>) -> aclError {
    boundary("softaclPassGetName", || {
        let handle = live(&CONTEXTS, context)?;
        name.set("name", || Ok(handle.retained.text(&handle.context.name.lock())))
    })
}

/// Changes the name in this run's messages and counts.
#[unsafe(no_mangle)]
pub extern "C" fn softaclPassSetName(context: *mut softaclPassContext, name: In<c_char>) -> aclError {
    boundary("softaclPassSetName", || {
        *live(&CONTEXTS, context)?.context.name.lock() = name.text("name")?.into_owned();
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn softaclPassGetErrorMessage(
    context: *const softaclPassContext,
    message: Out<*const c_char>,
) -> aclError {
    boundary("softaclPassGetErrorMessage", || {
        let handle = live(&CONTEXTS, context)?;
        message.set("message", || Ok(handle.retained.text(&handle.context.error.lock())))
    })
}

/// Says why the callback is about to fail. Without it, the user is shown the thread's recent error messages.
#[unsafe(no_mangle)]
pub extern "C" fn softaclPassSetErrorMessage(context: *mut softaclPassContext, message: In<c_char>) -> aclError {
    boundary("softaclPassSetErrorMessage", || {
        *live(&CONTEXTS, context)?.context.error.lock() = message.text("message")?.into_owned();
        Ok(())
    })
}

/// The value of one of atc's flags, such as "soc_version"; NULL if it is not set.
#[unsafe(no_mangle)]
pub extern "C" fn softaclPassGetOption(
    context: *const softaclPassContext,
    name: In<c_char>,
    value: Out<*const c_char>,
) -> aclError {
    boundary("softaclPassGetOption", || {
        let handle = live(&CONTEXTS, context)?;
        let found = handle.context.environment.options.get(&*name.text("name")?);
        value.set("value", || Ok(found.map_or(std::ptr::null(), |found| handle.retained.text(found))))
    })
}
