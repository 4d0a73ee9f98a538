//! Records, waits and resets of events. An ordinary stream queues them. In a capture they join streams, or with the
//! external flag they connect the graph to work outside it.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::graph::{Graph, Phase};
pub use super::task_graph::Operation;
use super::task_graph::{Action, External, Start};
use crate::event::{self, Event, flags};
use crate::stream::{Recorder, Stream};
use error::require;
use error::*;

fn captured_record(event: &Event) -> Option<(Arc<Graph>, usize)> {
    let (capture, record) = event.captured_record()?;
    Some(((capture as Arc<dyn Any + Send + Sync>).downcast().ok()?, record))
}

/// Refuses the kinds of event that the stream cannot store. Returns the graph if the event is to order its lanes.
fn admit(event: &Event, stream: &Stream) -> Result<Option<Arc<Graph>>> {
    match stream.recorder_as::<Graph>() {
        Some(graph) if graph.is_capture() && event.flags != flags::EXTERNAL => {
            require!(
                event.kind == event::Kind::Ex && event.flags != flags::IPC,
                ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
                "a capture takes only events from aclrtCreateEventExWithFlag, and those with ACL_EVENT_EXTERNAL"
            );
            Ok(Some(graph))
        }
        Some(graph) if !graph.is_capture() && event.kind != event::Kind::Flagged => {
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

pub fn record(event: &Arc<Event>, stream: &Arc<Stream>) -> Result<()> {
    // The numbers lie above every address and handle, so that the observer can tell them from other keys.
    static RECORDS: AtomicUsize = AtomicUsize::new(1 << (usize::BITS - 1));
    event.check_stream(stream)?;
    let Some(graph) = admit(event, stream)? else { return event.submit_record(stream) };
    fix_external_flag(event, false)?;
    let record = RECORDS.fetch_add(1, Relaxed);
    graph.state.lock().mark(stream, "event record", Action::Record(record))?;
    event.usage.lock().record = Some((Arc::<Graph>::downgrade(&graph), record));
    Ok(())
}

/// A stream that waits for a captured record joins that capture.
pub fn wait(event: &Arc<Event>, stream: &Arc<Stream>, timeout: Option<Duration>) -> Result<()> {
    event.check_stream(stream)?;
    event.require_sync()?;
    let (graph, record) = match (admit(event, stream)?, captured_record(event)) {
        (None, None) => return event.submit_wait(stream, timeout),
        (Some(own), None) => {
            own.state.lock().check_open()?;
            require!(
                !event.is_recorded(),
                ACL_ERROR_RT_CAPTURE_DEPENDENCY,
                "the event was recorded outside the capture; wait for it before, or with ACL_EVENT_WAIT_EXTERNAL"
            );
            return Ok(());
        }
        (Some(own), Some((graph, _))) if own.handle != graph.handle => {
            own.state.lock().phase = Phase::Invalidated;
            return Err(Error::new(ACL_ERROR_STREAM_CAPTURE_CONFLICT, "the event belongs to another capture"));
        }
        (Some(_), Some(captured)) => captured,
        (None, Some(captured)) => join(stream, &captured.0).map(|()| captured)?,
    };
    graph.state.lock().mark(stream, "event wait", Action::Wait(record))
}

pub fn reset(event: &Arc<Event>, stream: &Arc<Stream>) -> Result<()> {
    event.check_stream(stream)?;
    event.require_sync()?;
    require!(
        event.kind != event::Kind::Ex,
        ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
        "an Ex event needs no reset, and takes none"
    );
    admit(event, stream)?;
    event.submit_reset(stream)
}

fn join(stream: &Stream, graph: &Arc<Graph>) -> Result<()> {
    require!(!stream.is_default(), ACL_ERROR_RT_STREAM_CAPTURE_IMPLICIT, "the default stream cannot join a capture");
    graph.check_context(stream)?;
    stream.attach(|| {
        let mut state = graph.state.lock();
        state.check_open()?;
        state.edit().add_lane(stream, Start::Forked)?;
        Ok(graph.clone())
    })
}

/// A record or a wait with the external flag.
pub fn store_external(event: &Arc<Event>, stream: &Stream, operation: Operation) -> Result<()> {
    let graph = Graph::require_capture(stream)?;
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
