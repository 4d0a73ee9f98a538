/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_SOFTACL_MACHINE_CODE_H_
#define SOFTACL_SOFTACL_MACHINE_CODE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../acl/acl.h"

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Refuses: a CPU cannot run Ascend machine code.
aclError aclrtGetFunctionAddr(aclrtFuncHandle _funcHandle, void **_aicAddr, void **_aivAddr);

// Refuses: a CPU cannot run Ascend machine code.
aclError rtDevBinaryRegister(const void *_binary, void **_handle);

// Refuses: a CPU cannot run Ascend machine code.
aclError rtFunctionRegister(void *_binHandle,
                            const void *_stubFunc,
                            const char *_stubName,
                            const void *_devFunc,
                            uint32_t _funcMode);

// Refuses: a CPU cannot run Ascend machine code.
aclError rtKernelLaunch(const void *_stubFunc,
                        uint32_t _blockDim,
                        void *_args,
                        uint32_t _argsSize,
                        void *_smDesc,
                        aclrtStream _stream);

// Refuses: a CPU cannot run Ascend machine code.
aclError rtGetC2cCtrlAddr(uint64_t *_addr, uint32_t *_len);

// Refuses: the profiler takes no raw records.
aclError MsprofRegisterCallback(uint32_t _moduleId, void *_handle);

// Refuses: the profiler takes no raw records.
aclError MsprofReportApi(uint32_t _flag, const void *_api);

// Refuses: the profiler takes no raw records.
aclError MsprofReportCompactInfo(uint32_t _flag, const void *_data, uint32_t _length);

// Refuses: the profiler takes no raw records.
aclError MsprofReportAdditionalInfo(uint32_t _flag, const void *_data, uint32_t _length);

// Refuses: the profiler takes no raw records. The result is `UINT64_MAX`.
uint64_t MsprofGetHashId(const char *_text, size_t _length);

// Refuses: the profiler takes no raw records. The result is `UINT64_MAX`.
uint64_t MsprofSysCycleTime(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_SOFTACL_MACHINE_CODE_H_ */
