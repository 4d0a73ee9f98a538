//! Destroying contexts and resetting devices.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use super::support::*;
use crate::capture::built::{self, LABELS};
use crate::capture::{GRAPHS, modes, recording};
use crate::context::{self, Context, DrainPolicy, Stage};
use crate::event::{EVENTS, Event, Kind, flags};
use crate::machine::device;
use crate::memory::Allocation;
use crate::notify::{NOTIFIES, Notify};
use crate::stream::{self, Stream};
use crate::{queue, setup};
use error::*;

#[test]
fn a_context_finishes_its_work_and_destroys_only_its_own_objects() {
    let fixtures = [Fixture::new(), Fixture::new()];
    let are_alive = fixtures.each_ref().map(|fixture @ Fixture { context, .. }| {
        let (stream, event) = (fixture.stream(), fixture.event(Kind::Plain));
        let (notify, label) = (Notify::create(context.clone()).unwrap(), built::create_label(context).unwrap());
        recording::begin(&stream, modes::Mode::Relaxed).unwrap();
        let graph = recording::end(&stream).unwrap();
        (0..100).for_each(|number| fixture.log.submit(&stream, number));
        move || {
            [
                stream::get(stream.handle).is_ok(),
                EVENTS.get(event.handle).is_ok(),
                NOTIFIES.get(notify).is_ok(),
                LABELS.get(label).is_ok(),
                GRAPHS.get(graph).is_ok(),
            ]
        }
    });
    let Fixture { context, log } = &fixtures[1];
    setup::destroy_context(context.handle).unwrap();
    assert_eq!(log.take().len(), 100);
    assert_eq!(are_alive.map(|are_alive| are_alive()), [[true; 5], [false; 5]]);
    assert!(context::peek().is_none());
    assert_eq!(code(Stream::create(context, 0, 0)), ACL_ERROR_RT_CONTEXT_NULL);
    assert_eq!(code(Event::create(context.clone(), Kind::Ex, flags::SYNC)), ACL_ERROR_RT_CONTEXT_NULL);
}

#[test]
fn a_registered_teardown_runs_once_after_the_streams_have_closed() {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    let teardown: context::Teardown = |context: &Context, _: DrainPolicy| {
        assert!(stream::of_context(context).is_empty());
        CALLS.fetch_add(1, SeqCst);
    };
    let fixture = Fixture::new();
    (0..2).for_each(|_| fixture.context.on_teardown(Stage::Handles, teardown));
    drop(fixture);
    assert_eq!(CALLS.load(SeqCst), 1);
}

/// No other test uses device 1.
#[test]
fn the_last_reset_releases_the_device_and_a_forced_one_ends_a_stuck_wait() {
    let device = device(1).unwrap();
    let context = setup::set_device(device).unwrap();
    assert_eq!(setup::set_device(device).unwrap().handle, context.handle);
    Allocation::for_program(device, 100).unwrap().hand_over();
    let queue = queue::create(device, b"", 2).unwrap();
    Latch::block(&Stream::create(&context, 0, 0).unwrap());
    setup::reset_device(device, false).unwrap();
    assert!(context.is_alive() && device.memory.used() > 0 && queue::check(device, queue).is_ok());
    setup::reset_device(device, true).unwrap();
    assert!(!context.is_alive() && queue::check(device, queue).is_err());
    assert_eq!([device.memory.used(), device.streams.used()], [0; 2]);
    assert_eq!(code(setup::reset_device(device, false)), ACL_ERROR_RT_CONTEXT_RELEASE_ERROR);
}
