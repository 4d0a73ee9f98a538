//! What a stream costs: `cargo bench --bench streams`.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use ascendcl as _;

const ROUNDS: usize = 7;
const TASKS: u32 = 20_000;
const IDLE_STREAMS: usize = 1000;
const IDLE_TIME: Duration = Duration::from_secs(1);

unsafe extern "C" {
    safe fn aclrtSetDevice(device: i32) -> i32;
    safe fn aclrtMalloc(block: &mut *mut c_void, size: usize, policy: i32) -> i32;
    safe fn aclrtCreateStream(stream: &mut *mut c_void) -> i32;
    safe fn aclrtValueWrite(word: *mut c_void, value: u64, flag: u32, stream: *mut c_void) -> i32;
    safe fn aclrtSynchronizeStream(stream: *mut c_void) -> i32;
}

fn main() {
    assert_eq!(aclrtSetDevice(0), 0);
    let mut word = null_mut();
    assert_eq!(aclrtMalloc(&mut word, 8, 0), 0);
    let stream = new_stream();
    let submit = |stream| assert_eq!(aclrtValueWrite(word, 1, 0, stream), 0);
    let synchronize = |stream| assert_eq!(aclrtSynchronizeStream(stream), 0);

    for (name, batch) in [("hand-off and reply", 1), ("batches of 100", 100)] {
        let on_stream = || time_per_task(batch, || submit(stream), || synchronize(stream));
        let rounds: Vec<_> = (0..ROUNDS).map(|_| (on_stream(), on_channel(batch))).collect();
        let ours = median(rounds.iter().map(|round| round.0));
        let bare = median(rounds.iter().map(|round| round.1));
        println!("{name}: stream {ours:?}, channel {bare:?} per task, ratio {:.2}", ours.div_duration_f64(bare));
    }

    let streams: Vec<_> = (0..IDLE_STREAMS).map(|_| new_stream()).collect();
    streams.iter().copied().for_each(submit);
    streams.iter().copied().for_each(synchronize);
    thread::sleep(IDLE_TIME / 4);
    let before = cpu_time();
    thread::sleep(IDLE_TIME);
    let used = cpu_time() - before;
    println!(
        "{IDLE_STREAMS} idle streams: {used:?} of CPU in {IDLE_TIME:?}, ratio {:.5}",
        used.div_duration_f64(IDLE_TIME)
    );
}

fn new_stream() -> *mut c_void {
    let mut stream = null_mut();
    assert_eq!(aclrtCreateStream(&mut stream), 0);
    stream
}

fn time_per_task(batch: u32, submit: impl Fn(), synchronize: impl Fn()) -> Duration {
    let start = Instant::now();
    for _ in 0..TASKS / batch {
        (0..batch).for_each(|_| submit());
        synchronize();
    }
    start.elapsed() / TASKS
}

/// Sends boxed closures to a thread that replies after each batch.
fn on_channel(batch: u32) -> Duration {
    let (tasks, inbox) = mpsc::channel::<Box<dyn FnOnce() + Send>>();
    let (reply, replies) = mpsc::channel();
    thread::spawn(move || {
        for (count, task) in (1..).zip(inbox) {
            task();
            if count % batch == 0 {
                reply.send(()).unwrap();
            }
        }
    });
    let submit = || tasks.send(Box::new(move || _ = std::hint::black_box(batch))).unwrap();
    time_per_task(batch, submit, || replies.recv().unwrap())
}

fn median(times: impl Iterator<Item = Duration>) -> Duration {
    let mut times: Vec<_> = times.collect();
    times.sort();
    times[times.len() / 2]
}

fn cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for the write.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
