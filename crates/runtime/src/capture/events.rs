//! Events on streams that store their tasks: those that join streams, and those that cross the graph's boundary.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use super::task_graph::{Action, Start};
use super::{Graph, Phase, Role};
use crate::event::{self, Event, flags};
use crate::stream::{Stream, Task};
use error::require;
use error::*;

/// How captures have used an event.
#[derive(Default)]
pub struct Usage {
    /// The graph and number of the latest record, if that was captured.
    captured: Option<(Weak<Graph>, usize)>,
    is_external: Option<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Record,
    Wait,
}

/// An operation on an Ex event that each replay performs as if the program had, when it queued the replay.
#[derive(Clone)]
pub struct External {
    event: Arc<Event>,
    operation: Operation,
}

impl External {
    /// `None` for a wait that has no record to wait for.
    pub(super) fn task(&self, stream: &Stream) -> Option<Arc<dyn Task>> {
        match self.operation {
            Operation::Record => Some(self.event.deferred_record(stream)),
            Operation::Wait => self.event.deferred_wait(),
        }
    }
}

/// The open capture that holds the event's latest record, and that record's number.
fn captured_record(event: &Event) -> Option<(Arc<Graph>, usize)> {
    let (graph, record) = event.usage.lock().captured.clone()?;
    Some((graph.upgrade().filter(|graph| graph.is_capturing())?, record))
}

pub(crate) fn refuse_captured(event: &Event) -> Result<()> {
    require!(captured_record(event).is_none(), ACL_ERROR_RT_EVENT_CAPTURED, "the event's record is being captured");
    Ok(())
}

/// Refuses the kinds of event that the stream cannot store. Returns the graph if the event is to order its lanes.
pub(crate) fn admit(event: &Event, stream: &Stream) -> Result<Option<Arc<Graph>>> {
    match stream.role() {
        Some(Role::Capturing(graph)) if event.flags != flags::EXTERNAL => {
            require!(
                event.kind == event::Kind::Ex && event.flags != flags::IPC,
                ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
                "a capture takes only events from aclrtCreateEventExWithFlag, and those with ACL_EVENT_EXTERNAL"
            );
            Ok(Some(graph))
        }
        Some(Role::Bound(_)) if event.kind != event::Kind::Flagged => {
            Err(Error::unsupported("a bound stream takes only events from aclrtCreateEventWithFlag"))
        }
        _ => Ok(None),
    }
}

fn fix_external_flag(event: &Event, is_external: bool) -> Result<()> {
    let is_same = *event.usage.lock().is_external.get_or_insert(is_external) == is_external;
    require!(
        is_same,
        ACL_ERROR_RT_PARAM_INVALID,
        "captures cannot use one event both with and without the external flag"
    );
    Ok(())
}

/// Whether a capture has taken the record.
pub(crate) fn record(event: &Event, stream: &Stream) -> Result<bool> {
    // Above every address and handle, so that observers can tell these from other objects that are awaited.
    static RECORDS: AtomicUsize = AtomicUsize::new(1 << (usize::BITS - 1));
    let Some(graph) = admit(event, stream)? else {
        event.usage.lock().captured = None;
        return Ok(false);
    };
    fix_external_flag(event, false)?;
    let record = RECORDS.fetch_add(1, Relaxed);
    graph.state.lock().mark(stream, "event record", Action::Record(record))?;
    event.usage.lock().captured = Some((Arc::downgrade(&graph), record));
    Ok(true)
}

/// Whether a capture has taken the wait. A stream that waits for a captured record joins that capture.
pub(crate) fn wait(event: &Event, stream: &Stream) -> Result<bool> {
    let (graph, record) = match (admit(event, stream)?, captured_record(event)) {
        (None, None) => return Ok(false),
        (Some(own), None) => {
            own.state.lock().check_open()?;
            require!(
                !event.is_recorded(),
                ACL_ERROR_RT_CAPTURE_DEPENDENCY,
                "the event was recorded outside the capture; wait for it before, or with ACL_EVENT_WAIT_EXTERNAL"
            );
            return Ok(true);
        }
        (Some(own), Some((graph, _))) if own.handle != graph.handle => {
            own.state.lock().phase = Phase::Invalidated;
            return Err(Error::new(ACL_ERROR_STREAM_CAPTURE_CONFLICT, "the event belongs to another capture"));
        }
        (Some(_), Some(captured)) => captured,
        (None, Some(captured)) => join(stream, &captured.0).map(|()| captured)?,
    };
    graph.state.lock().mark(stream, "event wait", Action::Wait(record)).map(|()| true)
}

fn join(stream: &Stream, graph: &Arc<Graph>) -> Result<()> {
    require!(!stream.is_default(), ACL_ERROR_RT_STREAM_CAPTURE_IMPLICIT, "the default stream cannot join a capture");
    graph.check_context(stream)?;
    stream.assume(|| {
        let mut state = graph.state.lock();
        state.check_open()?;
        state.edit().add_lane(stream, Start::Forked)?;
        Ok(Role::Capturing(graph.clone()))
    })
}

/// A record or a wait with the external flag.
pub fn store_external(event: &Arc<Event>, stream: &Stream, operation: Operation) -> Result<()> {
    let graph = stream.require_capture()?;
    event.check_stream(stream)?;
    let is_eligible = event.kind == event::Kind::Ex && event.flags == flags::SYNC;
    require!(
        is_eligible,
        ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
        "the external flag needs an Ex event with only ACL_EVENT_SYNC"
    );
    require!(!graph.is_body(), ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "a conditional body takes no external flag");
    fix_external_flag(event, true)?;
    let mut state = graph.state.lock();
    let is_first = state.task_graph.externals.iter().all(|external| external.event.handle != event.handle);
    require!(is_first, ACL_ERROR_RT_PARAM_INVALID, "the model already has an external operation on this event");
    let name = if operation == Operation::Record { "external event record" } else { "external event wait" };
    let index = state.task_graph.externals.len();
    state.mark(stream, name, Action::External(index))?;
    state.edit().externals.push(External { event: event.clone(), operation });
    Ok(())
}
