//! The checker's handler for `SIGSEGV`, which stays in front of every handler that the program installs.
//!
//! A program's handler often passes a fault on to the one that it replaced, which was ours. So each of the program's
//! handlers gets an entry point of its own in front of it, and the chain never loops.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr::{null, null_mut};

use once_cell::sync::OnceCell;

use super::imports;

const LAYERS: usize = 16;
/// Code that itself runs on the alternate stack never gets off it.
const MOST_REDELIVERIES: u32 = 100;

pub struct Fault {
    pub address: usize,
    /// False also where the processor does not say.
    pub is_write: bool,
}

pub struct Handler {
    /// Whether the address is the handler's. It may run on a small alternate stack.
    pub claims: fn(usize) -> bool,
    /// Returns whether it has opened the address, so that the access can be tried again. It runs on the thread's own stack.
    pub handle: fn(&Fault) -> bool,
}

type Entry = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

macro_rules! entries {
    ($($layer:literal)+) => { [$(entry::<$layer>),+] };
}

static ENTRIES: [Entry; LAYERS] = entries!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
/// The action to which each entry point passes the faults that are not ours.
static NEXT_ACTIONS: [OnceCell<libc::sigaction>; LAYERS] = [const { OnceCell::new() }; LAYERS];
static HANDLER: OnceCell<Handler> = OnceCell::new();

thread_local! {
    static REDELIVERIES: Cell<u32> = const { Cell::new(0) };
}

pub fn catch_faults(handler: Handler) {
    if HANDLER.set(handler).is_ok() {
        stay_in_front();
        // SAFETY: each replacement has the signature and the effect of the function that it stands for.
        unsafe {
            imports::redirect(&[
                (c"sigaction", sigaction_then_return_to_front as *const () as usize),
                (c"signal", signal_then_return_to_front as *const () as usize),
                (c"__sysv_signal", sysv_signal_then_return_to_front as *const () as usize),
            ]);
        }
    }
}

/// Takes the signal back if the program has installed a handler. False if it has had too many different ones.
pub fn stay_in_front() -> bool {
    let present = present_action();
    if is_ours(&present) {
        let wanted = libc::SA_SIGINFO | libc::SA_ONSTACK;
        // `signal` restores a handler without its flags.
        if present.sa_flags & wanted != wanted {
            install(libc::sigaction { sa_flags: wanted, ..present });
        }
        return true;
    }
    let is_present =
        |action: &libc::sigaction| (action.sa_sigaction, action.sa_flags) == (present.sa_sigaction, present.sa_flags);
    let Some(layer) = NEXT_ACTIONS.iter().position(|next| is_present(next.get_or_init(|| present))) else {
        return false;
    };
    let sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | present.sa_flags & libc::SA_NODEFER;
    install(libc::sigaction { sa_sigaction: ENTRIES[layer] as usize, sa_flags, ..present });
    true
}

fn is_ours(action: &libc::sigaction) -> bool {
    ENTRIES.iter().any(|&entry| entry as usize == action.sa_sigaction)
}

fn present_action() -> libc::sigaction {
    // SAFETY: all zeros is a valid action, and the call only writes to it.
    unsafe {
        let mut action = std::mem::zeroed();
        libc::sigaction(libc::SIGSEGV, null(), &mut action);
        action
    }
}

fn install(action: libc::sigaction) {
    // SAFETY: callers pass one of `ENTRIES`, which have the signature that SA_SIGINFO asks for.
    unsafe { libc::sigaction(libc::SIGSEGV, &action, null_mut()) };
}

unsafe extern "C" fn sigaction_then_return_to_front(
    signal: c_int,
    action: *const libc::sigaction,
    old: *mut libc::sigaction,
) -> c_int {
    // SAFETY: the program's own arguments.
    let result = unsafe { libc::sigaction(signal, action, old) };
    if signal == libc::SIGSEGV && result == 0 {
        stay_in_front();
    }
    result
}

unsafe extern "C" fn signal_then_return_to_front(signal: c_int, handler: usize) -> usize {
    // SAFETY: the program's own arguments.
    unsafe { replace_handler(signal, handler, libc::signal) }
}

/// In strict ISO C, glibc's `signal` is this function.
unsafe extern "C" fn sysv_signal_then_return_to_front(signal: c_int, handler: usize) -> usize {
    unsafe extern "C" {
        fn __sysv_signal(signal: c_int, handler: usize) -> usize;
    }
    // SAFETY: the program's own arguments.
    unsafe { replace_handler(signal, handler, __sysv_signal) }
}

unsafe fn replace_handler(
    signal: c_int,
    handler: usize,
    replace: unsafe extern "C" fn(c_int, usize) -> usize,
) -> usize {
    // SAFETY: the caller's contract.
    let old = unsafe { replace(signal, handler) };
    if signal != libc::SIGSEGV {
        return old;
    }
    stay_in_front();
    // The program may call the result with one argument, which an entry point cannot take.
    let layer = ENTRIES.iter().position(|&entry| entry as usize == old);
    layer.and_then(|layer| NEXT_ACTIONS[layer].get()).map_or(old, |next| next.sa_sigaction)
}

unsafe extern "C" fn entry<const LAYER: usize>(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes valid pointers.
    unsafe { on_signal(LAYER, signal, info, context) }
}

unsafe fn on_signal(layer: usize, signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let (Some(handler), Some(next)) = (HANDLER.get(), NEXT_ACTIONS[layer].get()) else { return };
    // SAFETY: the pointers are those of a signal, and the other action's flags give its handler's signature.
    unsafe {
        let errno = *libc::__errno_location();
        let (was_sent, address) = ((*info).si_code <= 0, (*info).si_addr() as usize);
        if !was_sent
            && (handler.claims)(address)
            && (leave_alternate_stack() || (handler.handle)(&Fault { address, is_write: is_write(context.cast()) }))
        {
            *libc::__errno_location() = errno;
            return;
        }
        let is_function = ![libc::SIG_DFL, libc::SIG_IGN].contains(&next.sa_sigaction);
        if !is_function || next.sa_flags & libc::SA_RESETHAND != 0 {
            libc::signal(signal, libc::SIG_DFL);
        }
        if is_function {
            // A handler of one argument ignores the other two.
            std::mem::transmute::<usize, Entry>(next.sa_sigaction)(signal, info, context);
        } else if was_sent {
            libc::raise(signal);
        }
    }
}

/// An alternate stack can be too small for a report. There, this returns true, and the access that is then tried again
/// faults on the thread's own stack.
fn leave_alternate_stack() -> bool {
    // SAFETY: all zeros is a valid description, and the call only writes to it.
    let is_on_it = unsafe {
        let mut stack: libc::stack_t = std::mem::zeroed();
        libc::sigaltstack(null(), &mut stack) == 0 && stack.ss_flags & libc::SS_ONSTACK != 0
    };
    let (present, redeliveries) = (present_action(), REDELIVERIES.take());
    if is_on_it && is_ours(&present) && redeliveries < MOST_REDELIVERIES {
        REDELIVERIES.set(redeliveries + 1);
        install(libc::sigaction { sa_flags: present.sa_flags & !libc::SA_ONSTACK, ..present });
        return true;
    }
    if redeliveries > 0 {
        stay_in_front();
    }
    false
}

#[cfg(target_arch = "x86_64")]
unsafe fn is_write(context: *const libc::ucontext_t) -> bool {
    const WRITE_BIT: i64 = 2;
    // SAFETY: the caller passes the context of a fault.
    unsafe { (*context).uc_mcontext.gregs[libc::REG_ERR as usize] & WRITE_BIT != 0 }
}

#[cfg(not(target_arch = "x86_64"))]
unsafe fn is_write(_: *const libc::ucontext_t) -> bool {
    false
}
