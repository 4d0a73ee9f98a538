//! Fault injection: makes the nth call or task fail, as `SOFTACL_FAULT` says.

use std::str::FromStr;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::journal::{self, Counter};
use error::*;
use runtime::observer::{FaultInjector, Work};
use runtime::stream::Task;

pub const VARIABLE: &str = "SOFTACL_FAULT";

pub struct Faults(Vec<Fault>);

struct Fault {
    /// As the user wrote it.
    text: String,
    target: Target,
    /// Counted from 1.
    nth: u64,
    persists: bool,
    code: i32,
    seen: AtomicU64,
}

#[derive(PartialEq)]
enum Target {
    Call(String),
    /// Any task that computes or touches memory.
    Task,
    Compute,
    /// Copies and fills.
    Copy,
}

impl FromStr for Faults {
    type Err = String;

    fn from_str(list: &str) -> std::result::Result<Self, String> {
        let items = list.split(',').map(str::trim).filter(|item| !item.is_empty());
        let faults = items.map(|item| Fault::parse(item).map_err(|cause| format!("the fault {item:?} {cause}")));
        faults.collect::<std::result::Result<_, _>>().map(Self)
    }
}

impl Fault {
    fn parse(item: &str) -> std::result::Result<Self, &'static str> {
        let (place, code) = item.split_once('=').ok_or("is not of the form TARGET:N=CODE")?;
        let (target, count) = place.split_once(':').unwrap_or((place, "1"));
        let target = match target.trim() {
            "task" => Target::Task,
            "compute" => Target::Compute,
            "copy" => Target::Copy,
            name if sys::stack::is_exported(name) => Target::Call(name.to_owned()),
            _ => return Err("names neither a function of the library nor task, compute or copy"),
        };
        let (nth, persists) = count.trim().strip_suffix('+').map_or((count.trim(), false), |nth| (nth, true));
        let nth = nth.parse().ok().filter(|&nth| nth > 0).ok_or("needs a count from 1, such as 3 or 3+")?;
        let code =
            match code.trim() {
                "out-of-memory" => ACL_ERROR_RT_MEMORY_ALLOCATION,
                "core-exception" => ACL_ERROR_RT_AICORE_EXCEPTION,
                "dma-error" => ACL_ERROR_RT_SYS_DMA,
                "timeout" => target.timeout_code(),
                number => number.parse().ok().filter(|&code| code != ACL_SUCCESS).ok_or(
                    "needs a code: out-of-memory, core-exception, dma-error, timeout or a number other than 0",
                )?,
            };
        Ok(Self { text: item.to_owned(), target, nth, persists, code, seen: AtomicU64::new(0) })
    }
}

impl Target {
    fn timeout_code(&self) -> i32 {
        match self {
            Self::Call(name) if name.starts_with("aclrtSynchronizeEvent") => ACL_ERROR_RT_EVENT_SYNC_TIMEOUT,
            Self::Call(name) if name.starts_with("aclrtSynchronize") => ACL_ERROR_RT_STREAM_SYNC_TIMEOUT,
            _ => ACL_ERROR_RT_AICORE_TIMEOUT,
        }
    }
}

impl Faults {
    pub fn texts(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|fault| fault.text.clone())
    }

    pub fn admit(&self, call: &str) -> Result<()> {
        self.inject(call, |target| matches!(target, Target::Call(name) if name == call)).map_or(Ok(()), Err)
    }

    /// Every matching fault counts the occasion, even if an earlier one in the list takes it.
    fn inject(&self, name: &str, matches: impl Fn(&Target) -> bool) -> Option<Error> {
        let mut injected = None;
        for fault in self.0.iter().filter(|fault| matches(&fault.target)) {
            let count = fault.seen.fetch_add(1, Relaxed) + 1;
            if count == fault.nth {
                sys::text::print_notice(format_args!("softacl: injecting error {} into {name:?}", fault.code));
                let awaited = journal::joined().map_or(&[][..], |journal| &journal.settings.faults);
                for (index, _) in awaited.iter().enumerate().filter(|(_, text)| **text == fault.text) {
                    journal::count(Counter::Fault(index), 1);
                }
            }
            if count == fault.nth || fault.persists && count > fault.nth {
                injected.get_or_insert_with(|| Error::new(fault.code, format!("a fault injected by {VARIABLE}")));
            }
        }
        injected
    }
}

impl FaultInjector for Faults {
    fn injected_error(&self, task: &dyn Task) -> Option<Error> {
        let work = Work::of(task);
        self.inject(work.name, |target| match target {
            Target::Call(_) => false,
            Target::Task => work.computes || task.is_copy(),
            Target::Compute => work.computes,
            Target::Copy => task.is_copy(),
        })
    }
}
