//! Events and notifies.

use proptest::collection::vec;
use proptest::prelude::*;

use super::support::*;
use crate::capture::events::{record, reset, wait};
use crate::context::DrainPolicy;
use crate::event::Kind;
use crate::notify::{NOTIFIES, Notify};
use crate::wait_queue::Deadline;
use error::*;

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn one_event_orders_any_sequence_of_streams(sequence in vec(0..4usize, 1..60)) {
        let fixture = Fixture::new();
        let (streams, event) = ([(); 4].map(|()| fixture.stream()), fixture.event(Kind::Ex));
        let latch = Latch::block(&streams[sequence[0]]);
        for (number, &index) in sequence.iter().enumerate() {
            wait(&event, &streams[index], None).unwrap();
            fixture.log.submit(&streams[index], number);
            record(&event, &streams[index]).unwrap();
        }
        prop_assert!(!event.is_complete().unwrap());
        latch.open();
        event.synchronize(Deadline::after_millis(60_000)).unwrap();
        prop_assert_eq!(fixture.log.take(), Vec::from_iter(0..sequence.len()));
    }
}

#[test]
fn a_wait_without_a_record_depends_on_the_kind_of_event() {
    let fixture = Fixture::new();
    let (waiting, recording, latch) = (fixture.stream(), fixture.stream(), fixture.event(Kind::Flagged));
    assert_eq!(code(wait(&fixture.event(Kind::Plain), &waiting, None)), ACL_ERROR_RT_PARAM_INVALID);
    wait(&fixture.event(Kind::Ex), &waiting, None).unwrap();
    assert_eq!(synchronize(&waiting), 0);
    for _ in 0..2 {
        wait(&latch, &waiting, None).unwrap();
        assert!(is_blocked(&waiting));
        record(&latch, &recording).unwrap();
        reset(&latch, &waiting).unwrap();
        assert_eq!(synchronize(&waiting), 0);
    }
}

#[test]
fn a_record_that_is_dropped_fails_its_waits() {
    let fixture = Fixture::new();
    let (waiting, recording, event) = (fixture.stream(), fixture.stream(), fixture.event(Kind::Plain));
    Latch::block(&recording);
    record(&event, &recording).unwrap();
    wait(&event, &waiting, None).unwrap();
    recording.destroy(DrainPolicy::None).unwrap();
    assert_eq!([synchronize(&waiting), code(event.synchronize(Deadline::NEVER))], [ACL_ERROR_RT_TASK_ABORT_STOP; 2]);
}

#[test]
fn one_record_of_a_notify_releases_one_wait() {
    let fixture = Fixture::new();
    let (waiting, recording) = (fixture.stream(), fixture.stream());
    let notify = NOTIFIES.get(Notify::create(fixture.context.clone()).unwrap()).unwrap();
    for _ in 0..2 {
        notify.clone().wait_and_reset(&waiting, None).unwrap();
        assert!(is_blocked(&waiting));
        notify.clone().record(&recording).unwrap();
        assert_eq!(synchronize(&waiting), 0);
    }
}
