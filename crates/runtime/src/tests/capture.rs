//! Capture and replay.

use std::sync::Arc;

use proptest::collection::vec;
use proptest::prelude::*;

use super::support::*;
use crate::capture::events::{record, wait};
use crate::capture::modes::Mode;
use crate::capture::{BranchKind, CONDITIONS, GRAPHS, Graph, conditions, recording};
use crate::context::DrainPolicy;
use crate::event::Kind;
use crate::stream::Stream;
use error::*;

fn capture(stream: &Stream, submit: impl FnOnce()) -> Result<Arc<Graph>> {
    recording::begin(stream, Mode::Global)?;
    submit();
    GRAPHS.get(recording::end(stream)?)
}

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn each_replay_keeps_the_order_that_events_made(sequence in vec(0..3usize, 1..30)) {
        let fixture = Fixture::new();
        let (streams, event) = ([(); 3].map(|()| fixture.stream()), fixture.event(Kind::Ex));
        let graph = capture(&streams[0], || {
            for (number, &index) in sequence.iter().enumerate() {
                record(&event, &streams[0]).unwrap();
                wait(&event, &streams[index], None).unwrap();
                fixture.log.submit(&streams[index], number);
                record(&event, &streams[index]).unwrap();
                wait(&event, &streams[0], None).unwrap();
            }
        });
        let graph = graph.unwrap();
        prop_assert!(streams.iter().all(|stream| synchronize(stream) == 0) && fixture.log.take().is_empty());
        (0..3).for_each(|_| graph.submit(&streams[1]).unwrap());
        prop_assert_eq!(synchronize(&streams[1]), 0);
        prop_assert_eq!(fixture.log.take(), Vec::from_iter(0..sequence.len()).repeat(3));
    }
}

#[test]
fn the_host_cannot_wait_for_what_is_being_captured() {
    let fixture = Fixture::new();
    let (stream, event) = (fixture.stream(), fixture.event(Kind::Ex));
    let refuse = || {
        record(&event, &stream).unwrap();
        assert_eq!([synchronize(&stream), code(stream.destroy(DrainPolicy::None))], [ACL_ERROR_RT_STREAM_CAPTURED; 2]);
        assert_eq!(code(event.is_complete()), ACL_ERROR_RT_EVENT_CAPTURED);
    };
    capture(&stream, refuse).unwrap();
    assert_eq!([synchronize(&stream), code(event.is_complete())], [0; 2]);
}

#[test]
fn a_capture_with_an_unjoined_stream_is_discarded() {
    let fixture = Fixture::new();
    let (origin, forked, event) = (fixture.stream(), fixture.stream(), fixture.event(Kind::Ex));
    let fork = || record(&event, &origin).and_then(|()| wait(&event, &forked, None)).unwrap();
    assert_eq!(code(capture(&origin, fork)), ACL_ERROR_RT_STREAM_UNJOINED);
    assert!(!origin.is_recording() && !forked.is_recording());
}

#[test]
fn a_failed_task_ends_its_replay_only() {
    let fixture = Fixture::new();
    let stream = fixture.stream();
    let tasks = || {
        fixture.log.submit(&stream, 1);
        submit_failure(&stream, ACL_ERROR_RT_SYS_DMA);
        fixture.log.submit(&stream, 2);
    };
    capture(&stream, tasks).unwrap().submit(&stream).unwrap();
    fixture.log.submit(&stream, 3);
    assert_eq!((synchronize(&stream), fixture.log.take()), (ACL_ERROR_RT_SYS_DMA, vec![1, 3]));
}

#[test]
fn a_while_body_repeats_until_its_word_is_zero() {
    let fixture = Fixture::new();
    let (stream, inner, log) = (fixture.stream(), fixture.stream(), fixture.log.clone());
    let add_loop = || {
        let outer = Graph::capturing(&stream).unwrap();
        let condition = CONDITIONS.get(conditions::create_condition(&outer, 3, true).unwrap()).unwrap();
        let word = condition.range();
        let bodies = conditions::add(&stream, condition, BranchKind::While, 1).unwrap();
        recording::begin_into(&inner, &GRAPHS.get(bodies[0]).unwrap(), Mode::Global).unwrap();
        submit(&inner, move |execution| {
            let left: u64 = execution.read(word.address)?;
            log.push(left as usize);
            word.resolve().map(|span| span.write(&(left - 1).to_ne_bytes()))
        });
        recording::end(&inner).unwrap();
    };
    let graph = capture(&stream, add_loop).unwrap();
    (0..2).for_each(|_| graph.submit(&stream).unwrap());
    assert_eq!((synchronize(&stream), fixture.log.take()), (0, vec![3, 2, 1, 3, 2, 1]));
}
