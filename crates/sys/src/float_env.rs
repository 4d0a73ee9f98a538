//! The floating-point environment: rounding mode, traps, flush-to-zero and the sticky flags.
//!
//! The library computes in the default environment, and the program gets its own back as it left it.

use std::cell::Cell;
use std::hint::black_box;

use registers::Environment;

thread_local! {
    /// The environment that the innermost `isolated` will restore.
    static OUTER: Cell<Environment> = const { Cell::new(Environment::DEFAULT) };
}

/// Runs `work` in the default environment, and then restores the present one, flags included.
///
/// It wraps each call from the program, and the program's code that is part of a run, such as a custom operator.
pub fn isolated<T>(work: impl FnOnce() -> T) -> T {
    struct Restore(Environment);
    impl Drop for Restore {
        fn drop(&mut self) {
            OUTER.replace(self.0).install();
        }
    }
    let present = Environment::read();
    let _restore = Restore(OUTER.replace(present));
    if !present.has_default_modes() {
        Environment::DEFAULT.install();
    }
    // The compiler takes arithmetic to be free of effects, and could otherwise move it across the switches.
    black_box(black_box(work)())
}

/// Runs a program's callback in the environment that this thread called the library with, or else in the default one.
/// The program sees the callback's changes to it when that call returns.
pub(crate) fn as_caller<T>(callback: impl FnOnce() -> T) -> T {
    OUTER.get().install();
    let result = black_box(black_box(callback)());
    OUTER.set(Environment::read());
    Environment::DEFAULT.install();
    result
}

#[cfg(target_arch = "x86_64")]
mod registers {
    use std::arch::asm;

    const SSE_FLAGS: u32 = 0x3f;
    /// The exception flags, the stack fault and their summary.
    const X87_FLAGS: u16 = 0xff;

    #[derive(Clone, Copy)]
    pub struct Environment {
        mxcsr: u32,
        x87_control: u16,
        x87_flags: u16,
    }

    impl Environment {
        pub const DEFAULT: Self = Self { mxcsr: 0x1f80, x87_control: 0x37f, x87_flags: 0 };

        pub fn read() -> Self {
            let (mut mxcsr, mut x87_control) = (0u32, 0u16);
            let status: u16;
            // SAFETY: the instructions only store registers, to these variables.
            unsafe {
                asm!("stmxcsr [{}]", "fnstcw [{}]", "fnstsw ax", in(reg) &raw mut mxcsr, in(reg) &raw mut x87_control,
                    out("ax") status, options(nostack));
            }
            Self { mxcsr, x87_control, x87_flags: status & X87_FLAGS }
        }

        pub fn has_default_modes(self) -> bool {
            (self.mxcsr & !SSE_FLAGS, self.x87_control) == (Self::DEFAULT.mxcsr, Self::DEFAULT.x87_control)
        }

        /// Writes only the registers that differ, since writing is slow.
        pub fn install(self) {
            let present = Self::read();
            if present.mxcsr != self.mxcsr {
                // SAFETY: the value was read from the register or is its default, so no reserved bit is set.
                unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const self.mxcsr, options(nostack)) };
            }
            if (present.x87_control, present.x87_flags) != (self.x87_control, self.x87_flags) {
                let mut image = [0u16; 14];
                // SAFETY: the image has the 28 bytes that both instructions use, and only modes and flags change.
                unsafe {
                    asm!("fnstenv [{}]", in(reg) image.as_mut_ptr(), options(nostack));
                    (image[0], image[2]) = (self.x87_control, image[2] & !X87_FLAGS | self.x87_flags);
                    asm!("fldenv [{}]", in(reg) image.as_ptr(), options(nostack));
                }
            }
        }
    }
}

#[cfg(target_arch = "aarch64")]
mod registers {
    use std::arch::asm;

    #[derive(Clone, Copy)]
    pub struct Environment {
        fpcr: u64,
        fpsr: u64,
    }

    impl Environment {
        pub const DEFAULT: Self = Self { fpcr: 0, fpsr: 0 };

        pub fn read() -> Self {
            let (fpcr, fpsr);
            // SAFETY: the instructions only read registers.
            unsafe { asm!("mrs {}, fpcr", "mrs {}, fpsr", out(reg) fpcr, out(reg) fpsr, options(nostack)) };
            Self { fpcr, fpsr }
        }

        pub fn has_default_modes(self) -> bool {
            self.fpcr == Self::DEFAULT.fpcr
        }

        /// Writes the control register only if it differs, since that is slow.
        pub fn install(self) {
            // SAFETY: the values were read from the registers or are their defaults.
            unsafe {
                if Self::read().fpcr != self.fpcr {
                    asm!("msr fpcr, {}", in(reg) self.fpcr, options(nostack));
                }
                asm!("msr fpsr, {}", in(reg) self.fpsr, options(nostack));
            }
        }
    }
}

/// The C library's own functions serve every other processor. On the two above they cost more than a whole short call.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod registers {
    use std::ffi::c_int;

    /// Larger than any `fenv_t`.
    type Image = [u64; 8];

    unsafe extern "C" {
        fn fegetenv(image: *mut Image) -> c_int;
        fn fesetenv(image: *const Image) -> c_int;
    }

    #[derive(Clone, Copy)]
    pub struct Environment(Option<Image>);

    impl Environment {
        pub const DEFAULT: Self = Self(None);

        pub fn read() -> Self {
            let mut image = Image::default();
            // SAFETY: the image has room.
            unsafe { fegetenv(&mut image) };
            Self(Some(image))
        }

        pub fn has_default_modes(self) -> bool {
            self.0.is_none()
        }

        pub fn install(self) {
            const FE_DFL_ENV: *const Image = std::ptr::without_provenance(usize::MAX);
            // SAFETY: `fegetenv` wrote the image.
            unsafe { fesetenv(self.0.as_ref().map_or(FE_DFL_ENV, std::ptr::from_ref)) };
        }
    }
}
