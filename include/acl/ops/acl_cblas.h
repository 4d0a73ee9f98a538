/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACL_OPS_ACL_CBLAS_H_
#define SOFTACL_ACL_OPS_ACL_CBLAS_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../acl_rt.h"
#include "../acl_op.h"
#include "../acl_mdl.h"

typedef enum aclTransType {
  ACL_TRANS_N = 0,
  ACL_TRANS_T = 1,
  ACL_TRANS_NZ = 2,
  ACL_TRANS_NZ_T = 3,
} aclTransType;

typedef enum aclComputeType {
  ACL_COMPUTE_HIGH_PRECISION = 0,
  ACL_COMPUTE_LOW_PRECISION = 1,
} aclComputeType;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Queues `C = alpha * op(A) * op(B) + beta * C`, where op(A) is m x k and op(B) is k x n.
// The leading dimensions must be -1.
//
// Inferred: `alpha` and `beta` are in device memory, and have the type of C.
aclError aclblasGemmEx(enum aclTransType transA,
                       enum aclTransType transB,
                       enum aclTransType transC,
                       int m,
                       int n,
                       int k,
                       const void *alpha,
                       const void *matrixA,
                       int lda,
                       aclDataType dataTypeA,
                       const void *matrixB,
                       int ldb,
                       aclDataType dataTypeB,
                       const void *beta,
                       void *matrixC,
                       int ldc,
                       aclDataType dataTypeC,
                       enum aclComputeType type,
                       aclrtStream stream);

// `aclblasGemmEx` for one column: `y = alpha * op(A) * x + beta * y`. The increments must be -1.
//
// Inferred: op(A) is m x n.
aclError aclblasGemvEx(enum aclTransType transA,
                       int m,
                       int n,
                       const void *alpha,
                       const void *a,
                       int lda,
                       aclDataType dataTypeA,
                       const void *x,
                       int incx,
                       aclDataType dataTypeX,
                       const void *beta,
                       void *y,
                       int incy,
                       aclDataType dataTypeY,
                       enum aclComputeType type,
                       aclrtStream stream);

// Inferred: `aclopExecWithHandle` takes A, B, C, alpha and beta as inputs, and one output.
aclError aclblasCreateHandleForGemmEx(enum aclTransType transA,
                                      enum aclTransType transB,
                                      enum aclTransType transC,
                                      int m,
                                      int n,
                                      int k,
                                      aclDataType dataTypeA,
                                      aclDataType dataTypeB,
                                      aclDataType dataTypeC,
                                      enum aclComputeType type,
                                      aclopHandle **handle);

aclError aclblasCreateHandleForGemvEx(enum aclTransType transA,
                                      int m,
                                      int n,
                                      aclDataType dataTypeA,
                                      aclDataType dataTypeX,
                                      aclDataType dataTypeY,
                                      enum aclComputeType type,
                                      aclopHandle **handle);

// `aclblasGemmEx` for float16.
aclError aclblasHgemm(enum aclTransType transA,
                      enum aclTransType transB,
                      enum aclTransType transC,
                      int m,
                      int n,
                      int k,
                      const aclFloat16 *alpha,
                      const aclFloat16 *matrixA,
                      int lda,
                      const aclFloat16 *matrixB,
                      int ldb,
                      const aclFloat16 *beta,
                      aclFloat16 *matrixC,
                      int ldc,
                      enum aclComputeType type,
                      aclrtStream stream);

// `aclblasGemvEx` for float16.
aclError aclblasHgemv(enum aclTransType transA,
                      int m,
                      int n,
                      const aclFloat16 *alpha,
                      const aclFloat16 *a,
                      int lda,
                      const aclFloat16 *x,
                      int incx,
                      const aclFloat16 *beta,
                      aclFloat16 *y,
                      int incy,
                      enum aclComputeType type,
                      aclrtStream stream);

aclError aclblasCreateHandleForHgemm(enum aclTransType transA,
                                     enum aclTransType transB,
                                     enum aclTransType transC,
                                     int m,
                                     int n,
                                     int k,
                                     enum aclComputeType type,
                                     aclopHandle **handle);

aclError aclblasCreateHandleForHgemv(enum aclTransType transA,
                                     int m,
                                     int n,
                                     enum aclComputeType type,
                                     aclopHandle **handle);

// `aclblasGemmEx` for int8, with results in int32.
aclError aclblasS8gemm(enum aclTransType transA,
                       enum aclTransType transB,
                       enum aclTransType transC,
                       int m,
                       int n,
                       int k,
                       const int32_t *alpha,
                       const int8_t *matrixA,
                       int lda,
                       const int8_t *matrixB,
                       int ldb,
                       const int32_t *beta,
                       int32_t *matrixC,
                       int ldc,
                       enum aclComputeType type,
                       aclrtStream stream);

// `aclblasGemvEx` for int8, with results in int32.
aclError aclblasS8gemv(enum aclTransType transA,
                       int m,
                       int n,
                       const int32_t *alpha,
                       const int8_t *a,
                       int lda,
                       const int8_t *x,
                       int incx,
                       const int32_t *beta,
                       int32_t *y,
                       int incy,
                       enum aclComputeType type,
                       aclrtStream stream);

aclError aclblasCreateHandleForS8gemm(enum aclTransType transA,
                                      enum aclTransType transB,
                                      enum aclTransType transC,
                                      int m,
                                      int n,
                                      int k,
                                      enum aclComputeType type,
                                      aclopHandle **handle);

aclError aclblasCreateHandleForS8gemv(enum aclTransType transA,
                                      int m,
                                      int n,
                                      enum aclComputeType type,
                                      aclopHandle **handle);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACL_OPS_ACL_CBLAS_H_ */
