//! `fork` copies locks but no threads, so the child of a process that has used the runtime must stay out of it.

use std::sync::Once;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

static INHERITED: AtomicBool = AtomicBool::new(false);

/// From now on, `is_inherited` holds in every forked child.
pub fn mark_in_use() {
    extern "C" fn in_child() {
        INHERITED.store(true, Relaxed);
    }
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        // SAFETY: the handler only stores to an atomic, and the library is never unmapped.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    });
}

pub fn is_inherited() -> bool {
    INHERITED.load(Relaxed)
}
