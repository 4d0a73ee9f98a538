//! Calls from a stream into the program, on a thread that it has subscribed or on the context's own.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread::JoinHandle;

use parking_lot::Mutex;

use super::context::Context;
use super::observer::HOST;
use super::stream::{self, Effect, Execution, Stream, Task};
use super::wait_queue::{Deadline, WaitQueue};
use error::require;
use error::*;

const MAX_SUBSCRIBERS: usize = 1024;

pub type Function = Arc<dyn Fn() + Send + Sync>;

/// By `pthread_t`.
static SUBSCRIBERS: Mutex<BTreeMap<u64, Subscriber>> = Mutex::new(BTreeMap::new());

struct Subscriber {
    device: u32,
    streams: usize,
    mailbox: Arc<Mailbox>,
}

/// Where a stream's calls go.
#[derive(Clone, Default)]
pub(super) enum Route {
    #[default]
    Unset,
    Subscribed {
        thread: u64,
        serves: Calls,
        mailbox: Arc<Mailbox>,
    },
    ContextThread(Arc<Mailbox>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Calls {
    Callbacks,
    HostFunctions,
}

#[derive(Default)]
pub(super) struct Mailbox {
    pending: Mutex<VecDeque<Call>>,
    closed: AtomicBool,
    arrival: WaitQueue,
    returned: Arc<WaitQueue>,
    /// Calls that have been posted and have not returned.
    unfinished: AtomicUsize,
}

struct Call {
    function: Function,
    /// The handle of the stream that waits for it, or zero.
    blocked_stream: usize,
    done: Arc<AtomicBool>,
}

impl Mailbox {
    /// Waits for calls and runs those that it finds. False if none came.
    fn deliver(&self, deadline: Deadline) -> bool {
        let poll = || {
            let closed = self.closed.load(SeqCst);
            Some(std::mem::take(&mut *self.pending.lock())).filter(|calls| closed || !calls.is_empty())
        };
        let calls = self.arrival.wait(deadline, poll).unwrap_or_default();
        for call in &calls {
            stream::holding(call.blocked_stream, &*call.function);
            self.unfinished.fetch_sub(1, SeqCst);
            call.done.store(true, SeqCst);
            self.returned.notify();
        }
        !calls.is_empty()
    }

    fn close(&self) {
        self.closed.store(true, SeqCst);
        self.arrival.notify();
        self.returned.notify();
    }

    /// Takes a call back. False if it has been picked up.
    fn withdraw(&self, done: &Arc<AtomicBool>) -> bool {
        let mut pending = self.pending.lock();
        let index = pending.iter().position(|call| Arc::ptr_eq(&call.done, done));
        index.and_then(|index| pending.remove(index)).inspect(|_| _ = self.unfinished.fetch_sub(1, SeqCst)).is_some()
    }
}

struct CallTask {
    name: &'static str,
    function: Function,
    blocks: bool,
    mailbox: Arc<Mailbox>,
}

impl Task for CallTask {
    fn name(&self) -> &str {
        self.name
    }

    fn effects(&self, declare: &mut dyn FnMut(Effect)) {
        declare(Effect::Releases(HOST));
        if self.blocks {
            declare(Effect::Awaits(HOST));
        }
    }

    fn is_open_wait(&self) -> bool {
        self.blocks
    }

    fn run(&self, execution: &Execution<'_>) -> Result<()> {
        let (mailbox, done) = (&self.mailbox, Arc::new(AtomicBool::new(false)));
        let blocked_stream = if self.blocks { execution.stream.handle } else { 0 };
        mailbox.unfinished.fetch_add(1, SeqCst);
        mailbox.pending.lock().push_back(Call { function: self.function.clone(), blocked_stream, done: done.clone() });
        mailbox.arrival.notify();
        if !self.blocks {
            return Ok(());
        }
        let mut orphaned = false;
        let waited = execution.wait(&mailbox.returned, None, || {
            orphaned = mailbox.closed.load(SeqCst) && mailbox.withdraw(&done);
            orphaned || done.load(SeqCst)
        });
        waited.inspect_err(|_| _ = mailbox.withdraw(&done))?;
        require!(!orphaned, ACL_ERROR_RT_STREAM_NO_CB_REG, "the thread was unsubscribed before it ran the call");
        Ok(())
    }
}

pub fn subscribe(thread: u64, stream: &Stream, serves: Calls) -> Result<()> {
    let mut route = stream.callbacks.lock();
    let is_free = matches!(*route, Route::Unset);
    require!(is_free, ACL_ERROR_RT_STREAM_SUBSCRIBE, "stream {} already has a thread for its calls", stream.id);
    let mut subscribers = SUBSCRIBERS.lock();
    let has_room = subscribers.len() < MAX_SUBSCRIBERS || subscribers.contains_key(&thread);
    require!(has_room, ACL_ERROR_RT_THREAD_SUBSCRIBE, "{MAX_SUBSCRIBERS} threads are subscribed already");
    let device = stream.context.device.id;
    let subscriber =
        subscribers.entry(thread).or_insert_with(|| Subscriber { device, streams: 0, mailbox: Arc::default() });
    require!(
        subscriber.device == device,
        ACL_ERROR_RT_THREAD_SUBSCRIBE,
        "the thread serves device {}",
        subscriber.device
    );
    subscriber.streams += 1;
    *route = Route::Subscribed { thread, serves, mailbox: subscriber.mailbox.clone() };
    Ok(())
}

pub fn unsubscribe(thread: u64, stream: &Stream) -> Result<()> {
    let mut route = stream.callbacks.lock();
    let Route::Subscribed { thread: subscribed, .. } = *route else {
        return Err(Error::new(ACL_ERROR_RT_STREAM_SUBSCRIBE, format!("stream {} is not subscribed", stream.id)));
    };
    require!(subscribed == thread, ACL_ERROR_RT_THREAD_SUBSCRIBE, "stream {} is served by another thread", stream.id);
    *route = Route::Unset;
    release(thread);
    Ok(())
}

/// Ends the subscription of a stream that is being destroyed.
pub(super) fn forget(stream: &Stream) {
    if let Route::Subscribed { thread, .. } = std::mem::take(&mut *stream.callbacks.lock()) {
        release(thread);
    }
}

fn release(thread: u64) {
    let mut subscribers = SUBSCRIBERS.lock();
    if let Some(subscriber) = subscribers.get_mut(&thread) {
        subscriber.streams -= 1;
        if subscriber.streams == 0 {
            subscriber.mailbox.close();
            subscribers.remove(&thread);
        }
    }
}

/// Runs the calls that are due on this thread.
pub fn process(timeout: i32) -> Result<()> {
    require!(timeout == -1 || timeout > 0, ACL_ERROR_INVALID_PARAM, "timeout {timeout} is neither -1 nor positive");
    let mailbox = SUBSCRIBERS.lock().get(&sys::thread::posix_id()).map(|subscriber| subscriber.mailbox.clone());
    let Some(mailbox) = mailbox else {
        // Programs spin on this refusal until another thread subscribes them.
        std::thread::yield_now();
        return Err(Error::new(ACL_ERROR_RT_THREAD_SUBSCRIBE, "this thread is not subscribed to any stream"));
    };
    if !mailbox.deliver(Deadline::after_millis(timeout)) {
        require!(!mailbox.closed.load(SeqCst), ACL_ERROR_RT_THREAD_SUBSCRIBE, "this thread has been unsubscribed");
        return Err(Error::new(ACL_ERROR_RT_REPORT_TIMEOUT, format!("no call was pending within {timeout} ms")));
    }
    Ok(())
}

pub fn launch_callback(stream: &Arc<Stream>, function: Function, blocks: bool) -> Result<()> {
    let route = stream.callbacks.lock().clone();
    match route {
        Route::Subscribed { mailbox, serves: Calls::Callbacks, .. } => {
            stream.submit(Arc::new(CallTask { name: "callback", function, blocks, mailbox })).map(drop)
        }
        Route::Unset => {
            Err(Error::new(ACL_ERROR_RT_STREAM_NO_CB_REG, format!("stream {} has no subscriber", stream.id))
                .with_solution("Call aclrtSubscribeReport first, for a thread that loops on aclrtProcessReport."))
        }
        _ => Err(mixed(stream)),
    }
}

pub fn launch_host_function(stream: &Arc<Stream>, function: Function) -> Result<()> {
    let mut route = stream.callbacks.lock();
    let mailbox = match &*route {
        Route::Subscribed { serves: Calls::Callbacks, .. } => return Err(mixed(stream)),
        Route::Subscribed { mailbox, .. } | Route::ContextThread(mailbox) => mailbox.clone(),
        Route::Unset => {
            let mailbox = HostFunctionThread::start(&stream.context)?;
            *route = Route::ContextThread(mailbox.clone());
            mailbox
        }
    };
    drop(route);
    stream.submit(Arc::new(CallTask { name: "host function", function, blocks: true, mailbox })).map(drop)
}

fn mixed(stream: &Stream) -> Error {
    Error::new(
        ACL_ERROR_RT_STREAM_SUBSCRIBE,
        format!("stream {} cannot take both callbacks and host functions", stream.id),
    )
}

/// Runs the host functions of one context, one at a time.
#[derive(Default)]
pub(super) struct HostFunctionThread {
    mailbox: Arc<Mailbox>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl HostFunctionThread {
    fn start(context: &Arc<Context>) -> Result<Arc<Mailbox>> {
        let Self { mailbox, thread } = &context.host_functions;
        let mut thread = thread.lock();
        if thread.is_none() {
            let context = context.clone();
            let serve = move || {
                context.make_current();
                while context.host_functions.mailbox.deliver(Deadline::NEVER) {}
            };
            *thread = Some(sys::thread::spawn("acl-host-func", serve).map_err(|error| {
                Error::new(ACL_ERROR_RT_RESOURCE_ALLOC_FAIL, format!("cannot start a thread: {error}"))
            })?);
        }
        Ok(mailbox.clone())
    }

    pub fn stop(&self) {
        self.mailbox.close();
        // A function of an aborted stream may never return.
        let thread = self.thread.lock().take().filter(|_| self.mailbox.unfinished.load(SeqCst) == 0);
        if let Some(thread) = thread {
            let _ = thread.join();
        }
    }
}
