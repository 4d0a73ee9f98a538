//! The system's clocks.

use std::time::{Duration, SystemTime};

/// The longest tick of a Linux kernel.
pub const COARSE_TICK: Duration = Duration::from_millis(10);

pub fn since_boot() -> Duration {
    read(libc::CLOCK_MONOTONIC)
}

/// Several times quicker to read, and behind by up to `COARSE_TICK`.
pub fn coarse_since_boot() -> Duration {
    read(libc::CLOCK_MONOTONIC_COARSE)
}

fn read(clock: libc::clockid_t) -> Duration {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `now` is valid for the write, and these clocks always exist.
    unsafe { libc::clock_gettime(clock, &mut now) };
    Duration::new(now.tv_sec as u64, now.tv_nsec as u32)
}

/// Local time as `YYYY-MM-DD-hh:mm:ss.mmm.uuu`.
pub fn timestamp() -> String {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    // SAFETY: all zeros is a valid `tm`, and both pointers are valid for the call.
    let local = unsafe {
        let mut local: libc::tm = std::mem::zeroed();
        libc::localtime_r(&(now.as_secs() as _), &mut local);
        local
    };
    let date = format!("{}-{:02}-{:02}", local.tm_year + 1900, local.tm_mon + 1, local.tm_mday);
    let time = format!("{:02}:{:02}:{:02}", local.tm_hour, local.tm_min, local.tm_sec);
    format!("{date}-{time}.{:03}.{:03}", now.subsec_millis(), now.subsec_micros() % 1000)
}

/// Local time as `YYYYMMDDhhmmss`.
pub fn compact_timestamp() -> String {
    timestamp().chars().take_while(|&letter| letter != '.').filter(char::is_ascii_digit).collect()
}
