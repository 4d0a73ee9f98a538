//! The program's own log entries.
//!
//! Header: acl/acl_base_rt.h
//!
//! ```c
//! typedef enum aclLogLevel {
//!   ACL_DEBUG = 0,
//!   ACL_INFO = 1,
//!   ACL_WARNING = 2,
//!   ACL_ERROR = 3,
//! } aclLogLevel;
//!
//! // Writes a printf-style entry to the process log.
//! #ifdef __cplusplus
//! extern "C"
//! #endif
//! void aclAppLog(aclLogLevel logLevel, const char *func, const char *file, uint32_t line, const char *fmt, ...);
//!
//! #define ACL_APP_LOG(level, fmt, ...) aclAppLog(level, __func__, __FILE__, __LINE__, fmt, ##__VA_ARGS__)
//! ```

mod text;

unsafe extern "C" {
    fn softacl_format_app_log();
}

/// A shared library made by Rust hides the symbols of C objects, so this passes its arguments on untouched.
/// cbindgen:ignore
#[unsafe(naked)]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aclAppLog() {
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!("jmp {}", sym softacl_format_app_log);
    #[cfg(target_arch = "aarch64")]
    std::arch::naked_asm!("b {}", sym softacl_format_app_log);
}
