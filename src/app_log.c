/* The variadic half of aclAppLog, which Rust cannot define. log/mod.rs jumps here and is called back. */
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>

void softaclAppLogText(int level, const char *func, const char *file, uint32_t line, const char *text);

__attribute__((visibility("hidden"))) void softacl_format_app_log(int level, const char *func, const char *file,
                                                                  uint32_t line, const char *format, ...) {
    /* Longer than a log entry, so the callee sees when it must mark a cut. */
    char text[1100];
    if (format == NULL) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (length >= 0) {
        softaclAppLogText(level, func, file, line, text);
    }
}
