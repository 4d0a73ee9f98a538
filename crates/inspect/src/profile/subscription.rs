//! Sends the operator times of chosen models to a file descriptor of the program's, usually a pipe.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::fs::File;
use std::io::Write;
use std::os::fd::RawFd;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, SyncSender, TrySendError};
use std::time::Duration;

use bytemuck::{Pod, Zeroable};
use parking_lot::{Mutex, RwLock};

use error::log::{self, Level};
use error::require;
use error::*;
use plan::Label;

/// The number of runs that may wait for a slow reader. Later ones are dropped, since a model must not hang on its profile.
const WAITING_RUNS: usize = 4096;
/// The time that the last unsubscribe waits for the reader. The remaining records are still written afterwards.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);
const MAGIC: u32 = u32::from_le_bytes(*b"sop1");

/// One operator's run. Texts end in a zero, and times are nanoseconds of the monotonic clock.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Record {
    magic: u32,
    pub model: u32,
    pub start: u64,
    pub end: u64,
    /// In decimal.
    pub thread: [u8; 16],
    name: [u8; 256],
    op_type: [u8; 64],
}

impl Record {
    pub(super) fn new(model: u32, label: &Label, start: Duration, end: Duration) -> Self {
        Self {
            magic: MAGIC,
            model,
            start: start.as_nanos() as u64,
            end: end.as_nanos() as u64,
            thread: field(&sys::thread::kernel_id().to_string()),
            name: field(&label.name),
            op_type: field(&label.op_type),
        }
    }

    /// Takes one record from the bytes that the program has read.
    pub fn at(bytes: &[u8], index: usize) -> Result<Self> {
        let mut records = bytes.chunks_exact(size_of::<Self>());
        let missing = Error::invalid_param(format!("there is no record {index}; the count is {}", records.len()));
        let record: Self = bytemuck::pod_read_unaligned(records.nth(index).ok_or(missing)?);
        let is_whole = record.magic == MAGIC && record.thread.ends_with(&[0]);
        require!(is_whole, ACL_ERROR_INVALID_PARAM, "opInfo does not hold records of a subscription");
        Ok(record)
    }

    pub fn name(&self) -> &CStr {
        CStr::from_bytes_until_nul(&self.name).unwrap_or_default()
    }

    pub fn op_type(&self) -> &CStr {
        CStr::from_bytes_until_nul(&self.op_type).unwrap_or_default()
    }
}

fn field<const N: usize>(text: &str) -> [u8; N] {
    let (mut field, length) = ([0; N], text.floor_char_boundary(N - 1));
    field[..length].copy_from_slice(&text.as_bytes()[..length]);
    field
}

/// A descriptor that one or more models write to.
pub(super) struct Sink {
    descriptor: RawFd,
    /// Tells whether the descriptor still stands for the same file.
    identity: (u64, u64),
    runs: SyncSender<Vec<Record>>,
    /// Runs that found no room, since the last unsubscribe.
    dropped: AtomicUsize,
    /// Disconnects when the writing thread ends.
    ended: Mutex<Option<Receiver<()>>>,
}

struct Subscription {
    sink: Arc<Sink>,
    wants_times: bool,
}

static SUBSCRIPTIONS: RwLock<BTreeMap<u32, Subscription>> = RwLock::new(BTreeMap::new());

pub(super) fn exists() -> bool {
    !SUBSCRIPTIONS.read().is_empty()
}

pub(super) fn sink(model: u32) -> Option<Arc<Sink>> {
    SUBSCRIPTIONS.read().get(&model).filter(|each| each.wants_times).map(|each| each.sink.clone())
}

pub(super) fn add(model: u32, descriptor: RawFd, wants_times: bool) -> Result<()> {
    let mut subscriptions = SUBSCRIPTIONS.write();
    require!(
        !subscriptions.contains_key(&model),
        ACL_ERROR_PROF_REPEAT_SUBSCRIBE,
        "model {model} is subscribed already"
    );
    let shared = subscriptions.values().find(|each| each.sink.descriptor == descriptor);
    let sink = shared.map_or_else(|| Sink::open(descriptor), |each| Ok(each.sink.clone()))?;
    subscriptions.insert(model, Subscription { sink, wants_times });
    Ok(())
}

/// The last model of a descriptor closes it, which is how a reader learns of the end. If runs were dropped, the
/// subscription ends all the same, and the error says that the records are incomplete.
pub fn unsubscribe(model: u32) -> Result<()> {
    let mut subscriptions = SUBSCRIPTIONS.write();
    let unknown = || Error::new(ACL_ERROR_INVALID_MODEL_ID, format!("model {model} is not subscribed"));
    let Subscription { sink, .. } = subscriptions.remove(&model).ok_or_else(unknown)?;
    let is_last = subscriptions.values().all(|each| !Arc::ptr_eq(&each.sink, &sink));
    drop(subscriptions);
    let (dropped, descriptor) = (sink.dropped.swap(0, Relaxed), sink.descriptor);
    if is_last {
        sys::descriptor::close_if_same(sink.descriptor, sink.identity);
        let ended = sink.ended.lock().take();
        drop(sink);
        let _ = ended.map(|ended| ended.recv_timeout(DRAIN_TIMEOUT));
    }
    require!(
        dropped == 0,
        ACL_ERROR_PROFILING_FAILURE,
        "the times of {dropped} runs were dropped, since descriptor {descriptor} was not read in time"
    );
    Ok(())
}

pub(super) fn end_all() {
    let models: Vec<_> = SUBSCRIPTIONS.read().keys().copied().collect();
    models.into_iter().for_each(|model| _ = unsubscribe(model));
}

impl Sink {
    fn open(descriptor: RawFd) -> Result<Arc<Self>> {
        let unusable = |error| Error::invalid_param(format!("cannot write to descriptor {descriptor}: {error}"));
        let (file, identity) = sys::descriptor::duplicate_for_writing(descriptor).map_err(unusable)?;
        let ((runs, waiting), (alive, ended)) = (mpsc::sync_channel(WAITING_RUNS), mpsc::channel());
        // On a thread of ours, a reader that has gone raises no SIGPIPE.
        let serve = move || {
            write_runs(file, &waiting);
            drop(alive);
        };
        sys::thread::spawn("acl-subscriber", serve)
            .map_err(|error| Error::new(ACL_ERROR_PROFILING_FAILURE, error.to_string()))?;
        Ok(Arc::new(Self { descriptor, identity, runs, dropped: AtomicUsize::new(0), ended: Mutex::new(Some(ended)) }))
    }

    pub fn send(&self, run: Vec<Record>) {
        if let Err(TrySendError::Full(_)) = self.runs.try_send(run) {
            self.dropped.fetch_add(1, Relaxed);
            let text = format_args!("a run's times are dropped: descriptor {} is not being read", self.descriptor);
            log::write(Level::Warning, log::ENGINE, text);
        }
    }
}

/// Each record is a write of its own, which a pipe never splits.
fn write_runs(mut file: File, runs: &Receiver<Vec<Record>>) {
    let mut write =
        |record: Record| sys::descriptor::await_room(&file).and_then(|()| file.write_all(bytemuck::bytes_of(&record)));
    if let Err(error) = runs.iter().flatten().try_for_each(&mut write) {
        log::write(Level::Error, log::ENGINE, format_args!("cannot write a subscribed model's times: {error}"));
    }
}
