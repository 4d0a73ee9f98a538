//! The launcher's streams: three for each host thread and context.

use std::cell::RefCell;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::context::{Context, DrainPolicy};
use crate::stream::Stream;
use crate::wait_queue::Deadline;
use error::{ACL_ERROR_INTERNAL_ERROR, Error, Result};

/// The streams of threads that have ended, which later threads reuse. Destroying them could block an exit.
static UNOWNED: Mutex<Vec<Streams>> = Mutex::new(Vec::new());

#[derive(Clone)]
pub struct Streams {
    pub(super) control: Arc<Stream>,
    pub(super) schedule: Arc<Stream>,
    /// The compute stream of launches that name none.
    pub compute: Arc<Stream>,
}

struct Owned(RefCell<Vec<Streams>>);

impl Drop for Owned {
    fn drop(&mut self) {
        UNOWNED.lock().append(self.0.get_mut());
    }
}

thread_local! {
    static OWNED: Owned = const { Owned(RefCell::new(Vec::new())) };
}

impl Streams {
    pub fn of_caller(context: &Arc<Context>) -> Result<Self> {
        let find_or_add = |owned: &Owned| {
            let mut owned = owned.0.borrow_mut();
            owned.retain(|streams| streams.control.context.is_alive());
            if let Some(streams) = owned.iter().find(|streams| streams.serves(context)) {
                return Ok(streams.clone());
            }
            let streams = Self::take_unowned(context).map_or_else(|| Self::create(context), Ok)?;
            owned.push(streams.clone());
            Ok(streams)
        };
        OWNED
            .try_with(find_or_add)
            .unwrap_or_else(|_| Err(Error::new(ACL_ERROR_INTERNAL_ERROR, "the thread is ending")))
    }

    /// Waits for `compute`, and for the other two. Only `compute` has errors.
    pub(super) fn synchronize(&self, compute: &Stream) -> Result<()> {
        let outcome = compute.synchronize(Deadline::NEVER);
        self.control.wait(Deadline::NEVER)?;
        self.schedule.wait(Deadline::NEVER)?;
        outcome
    }

    fn serves(&self, context: &Context) -> bool {
        self.control.context.handle == context.handle
    }

    fn take_unowned(context: &Context) -> Option<Self> {
        let mut unowned = UNOWNED.lock();
        unowned.retain(|streams| streams.control.context.is_alive());
        let is_idle = |streams: &Self| {
            [&streams.control, &streams.schedule, &streams.compute].iter().all(|stream| stream.is_idle())
        };
        let index = unowned.iter().position(|streams| streams.serves(context) && is_idle(streams))?;
        let streams = unowned.swap_remove(index);
        // The new owner must not see the previous owner's failure.
        let _ = streams.compute.take_error();
        Some(streams)
    }

    fn create(context: &Arc<Context>) -> Result<Self> {
        match [(); 3].map(|()| Stream::internal(context)) {
            [Ok(control), Ok(schedule), Ok(compute)] => Ok(Self { control, schedule, compute }),
            made => {
                made.iter().flatten().for_each(|stream| drop(stream.close(DrainPolicy::None)));
                Err(made.into_iter().find_map(Result::err).expect("one has failed"))
            }
        }
    }
}
