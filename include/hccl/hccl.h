/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_HCCL_HCCL_H_
#define SOFTACL_HCCL_HCCL_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum HcclResult {
  HCCL_SUCCESS = 0,
  HCCL_E_PARA = 1,
} HcclResult;

typedef enum HcclConfig {
  HCCL_DETERMINISTIC = 0,
} HcclConfig;

typedef union HcclConfigValue {
  int32_t value;
} HcclConfigValue;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// No effect: the setting is stored, but there are no collectives.
enum HcclResult HcclSetConfig(enum HcclConfig config, union HcclConfigValue configValue);

enum HcclResult HcclGetConfig(enum HcclConfig config, union HcclConfigValue *configValue);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_HCCL_HCCL_H_ */
