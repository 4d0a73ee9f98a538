//! Order, failure and abort.

use std::sync::Arc;

use super::support::*;
use crate::callback;
use crate::exception::{CALLBACKS, Exception, Slot};
use crate::stream;
use crate::wait_queue::Deadline;
use error::*;

#[test]
fn a_stream_keeps_its_order_and_blocks_no_other() {
    let fixture = Fixture::new();
    let (first, second, log) = (fixture.stream(), fixture.stream(), &fixture.log);
    let latch = Latch::block(&first);
    (1..500).for_each(|number| log.submit(&first, number));
    log.submit(&second, 0);
    assert_eq!(synchronize(&second), 0);
    assert_eq!(code(first.synchronize(Deadline::after_millis(1))), ACL_ERROR_RT_STREAM_SYNC_TIMEOUT);
    latch.open();
    assert_eq!(synchronize(&first), 0);
    assert_eq!(log.take(), Vec::from_iter(0..500));
}

#[test]
fn the_first_failure_is_returned_once_and_each_reaches_the_callbacks() {
    let fixture = Fixture::new();
    let (stream, failed) = (fixture.stream(), Log::default());
    let (id, log) = (stream.id, failed.clone());
    let note = move |exception: Exception| {
        if exception.id.stream == id {
            log.push(exception.id.task as usize);
        }
    };
    CALLBACKS.set(Slot::Registered(stream.handle), Some(note));
    submit_failure(&stream, ACL_ERROR_RT_AICORE_EXCEPTION);
    fixture.log.submit(&stream, 7);
    submit_failure(&stream, ACL_ERROR_RT_SYS_DMA);
    assert_eq!([synchronize(&stream), synchronize(&stream)], [ACL_ERROR_RT_AICORE_EXCEPTION, 0]);
    assert_eq!((fixture.log.take(), failed.take()), (vec![7], vec![1, 3]));
}

#[test]
fn a_panic_fails_only_its_task() {
    let fixture = Fixture::new();
    let stream = fixture.stream();
    submit(&stream, |_| panic!("the test's task panicked"));
    fixture.log.submit(&stream, 1);
    assert_ne!(synchronize(&stream), 0);
    assert_eq!(fixture.log.take(), [1]);
}

#[test]
fn stopping_on_failure_drops_the_work_of_the_whole_context() {
    let (fixture, other) = (Fixture::new(), Fixture::new());
    let (failing, blocked) = (fixture.stream(), fixture.stream());
    failing.set_stop_on_failure(true).unwrap();
    Latch::block(&blocked);
    fixture.log.submit(&blocked, 1);
    submit_failure(&failing, ACL_ERROR_RT_SYS_DMA);
    assert_eq!([synchronize(&failing), synchronize(&blocked), synchronize(&failing)], [ACL_ERROR_RT_SYS_DMA; 3]);
    assert_eq!(fixture.log.take(), [0; 0]);
    assert_eq!(code(stream::synchronize_all(&other.context, Deadline::NEVER)), 0);
}

#[test]
fn an_abort_drops_queued_tasks_and_leaves_the_stream_usable() {
    let fixture = Fixture::new();
    let stream = fixture.stream();
    Latch::block(&stream);
    fixture.log.submit(&stream, 1);
    stream.abort(Error::new(ACL_ERROR_RT_STREAM_ABORT, "aborted"));
    assert!(stream.await_abort(Deadline::NEVER));
    fixture.log.submit(&stream, 2);
    assert_eq!((synchronize(&stream), fixture.log.take()), (0, vec![2]));
}

#[test]
fn a_host_function_runs_in_order_and_cannot_wait_for_its_own_stream() {
    let fixture = Fixture::new();
    let stream = fixture.stream();
    let (own, log) = (stream.clone(), fixture.log.clone());
    fixture.log.submit(&stream, 1);
    callback::launch_host_function(&stream, Arc::new(move || log.push(synchronize(&own) as usize))).unwrap();
    fixture.log.submit(&stream, 2);
    assert_eq!(synchronize(&stream), 0);
    assert_eq!(fixture.log.take(), [1, ACL_ERROR_RT_FEATURE_NOT_SUPPORT as usize, 2]);
}
