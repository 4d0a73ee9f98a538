/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_SOFTACL_LOG_H_
#define SOFTACL_SOFTACL_LOG_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../acl/acl.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `aclAppLog` for callers that cannot pass a variable list of arguments. `level` is an `aclLogLevel`.
void softaclAppLogText(int32_t level, const char *func, const char *file, uint32_t line, const char *text);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_SOFTACL_LOG_H_ */
