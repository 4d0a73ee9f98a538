//! Signals and the end of the process, for the checker and the commands alone: otherwise signals are the host's.

use std::ffi::{c_int, c_void};

use once_cell::sync::OnceCell;

pub struct Fault {
    pub address: usize,
    /// False also where the processor does not say.
    pub is_write: bool,
}

/// Returns whether it has opened the address, so that the access can be tried again.
pub type Handler = fn(&Fault) -> bool;

static HANDLERS: OnceCell<(Handler, libc::sigaction)> = OnceCell::new();
static AT_END: OnceCell<fn()> = OnceCell::new();

/// Faults that `handler` declines go where they went before. It runs on the faulting thread's own stack.
pub fn catch_faults(handler: Handler) {
    // SAFETY: all zeros is a valid action, and `on_fault` has the signature that SA_SIGINFO asks for.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGSEGV, std::ptr::null(), &mut action);
        if HANDLERS.set((handler, action)).is_ok() {
            action.sa_sigaction = on_fault as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO;
            libc::sigaction(libc::SIGSEGV, &action, std::ptr::null_mut());
        }
    }
}

unsafe extern "C" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let Some((handler, previous)) = HANDLERS.get() else { return };
    // SAFETY: the kernel passes valid pointers, and the previous action's flags give its handler's signature.
    unsafe {
        let errno = *libc::__errno_location();
        let was_sent = (*info).si_code <= 0;
        if !was_sent && handler(&Fault { address: (*info).si_addr() as usize, is_write: is_write(context.cast()) }) {
            *libc::__errno_location() = errno;
            return;
        }
        let is_function = ![libc::SIG_DFL, libc::SIG_IGN].contains(&previous.sa_sigaction);
        if !is_function || previous.sa_flags & libc::SA_RESETHAND != 0 {
            libc::signal(signal, libc::SIG_DFL);
        }
        if is_function {
            // A handler of one argument ignores the other two.
            type Action = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
            std::mem::transmute::<usize, Action>(previous.sa_sigaction)(signal, info, context);
        } else if was_sent {
            libc::raise(signal);
        }
    }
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

/// Calls `last` at exit, after the program's `atexit` handlers and static destructors.
pub fn at_end(last: fn()) {
    extern "C" fn run() {
        AT_END.get().inspect(|last| last());
    }
    #[used]
    #[unsafe(link_section = ".fini_array")]
    static DESTRUCTOR: extern "C" fn() = run;
    // The reference keeps the linker from dropping the entry.
    std::hint::black_box(&DESTRUCTOR);
    let _ = AT_END.set(last);
}

/// Ends the process without running its handlers, but with what it has printed.
pub fn halt(status: i32) -> ! {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
        fn ftrylockfile(file: *mut libc::FILE) -> c_int;
    }
    // SAFETY: `stdout` is the C library's, and is only flushed if no other thread is stuck in it.
    unsafe {
        if ftrylockfile(stdout) == 0 {
            libc::fflush(stdout);
        }
        libc::_exit(status)
    }
}

/// For a parent that must outlive its child: the terminal's signals reach the child anyway, and others are passed on.
pub fn relay_signals(child: u32) {
    static CHILD: OnceCell<libc::pid_t> = OnceCell::new();
    extern "C" fn relay(signal: c_int) {
        // SAFETY: `kill` may be called in a handler.
        CHILD.get().inspect(|child| _ = unsafe { libc::kill(**child, signal) });
    }
    let _ = CHILD.set(child as libc::pid_t);
    // SAFETY: `relay` has a handler's signature.
    unsafe {
        libc::signal(libc::SIGINT, libc::SIG_IGN);
        libc::signal(libc::SIGQUIT, libc::SIG_IGN);
        libc::signal(libc::SIGTERM, relay as *const () as usize);
        libc::signal(libc::SIGHUP, relay as *const () as usize);
    }
}
