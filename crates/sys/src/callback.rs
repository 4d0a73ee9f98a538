//! Calls into the program's callbacks.
//!
//! While Python shuts down, it ends any other thread that needs its lock with `pthread_exit`. Unwinding the library's
//! frames would abort the process, and a stream would never finish its task. So such a callback is cut short, and later
//! ones are left out. Both count as having returned 0.

use std::ffi::c_void;

use super::float_env::as_caller;
use super::python;

const MOST_ARGUMENTS: usize = 4;

unsafe extern "C" {
    fn softacl_call_back(
        callback: usize,
        words: *const [usize; MOST_ARGUMENTS],
        survives_thread_exit: extern "C" fn() -> bool,
    ) -> usize;
}

/// A value that C passes in one integer register.
pub trait Argument {
    fn into_word(self) -> usize;
}

/// A value that C returns in one integer register, or none.
pub trait ReturnValue {
    fn from_word(word: usize) -> Self;
}

#[macro_export]
macro_rules! arguments {
    ($($kind:ty),+) => {
        $(impl $crate::callback::Argument for $kind {
            fn into_word(self) -> usize {
                self as usize
            }
        })+
    };
}
pub use arguments;

arguments!(i32, u32, usize);

impl<T> Argument for *const T {
    fn into_word(self) -> usize {
        self as usize
    }
}

impl<T> Argument for *mut T {
    fn into_word(self) -> usize {
        self as usize
    }
}

impl ReturnValue for () {
    fn from_word(_: usize) {}
}

impl ReturnValue for i32 {
    fn from_word(word: usize) -> Self {
        word as Self
    }
}

impl ReturnValue for *mut c_void {
    fn from_word(word: usize) -> Self {
        word as Self
    }
}

pub trait Callback<Arguments> {
    type Output;

    fn call_back(self, arguments: Arguments) -> Self::Output;
}

macro_rules! callback {
    ($($kind:ident $index:tt),+) => {
        impl<$($kind: Argument),+, R: ReturnValue> Callback<($($kind,)+)> for extern "C" fn($($kind),+) -> R {
            type Output = R;

            fn call_back(self, arguments: ($($kind,)+)) -> R {
                let mut words = [0; MOST_ARGUMENTS];
                $(words[$index] = arguments.$index.into_word();)+
                if python::refuses_callback(self as usize) {
                    return R::from_word(0);
                }
                // SAFETY: the function is safe to call with these arguments, and ignores the other registers.
                R::from_word(as_caller(|| unsafe { softacl_call_back(self as usize, &words, python::is_finalizing) }))
            }
        }
    };
}

callback!(A 0);
callback!(A 0, B 1);
callback!(A 0, B 1, C 2);
callback!(A 0, B 1, C 2, D 3);
