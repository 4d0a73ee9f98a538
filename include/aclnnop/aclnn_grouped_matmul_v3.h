/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNNOP_ACLNN_GROUPED_MATMUL_V3_H_
#define SOFTACL_ACLNNOP_ACLNN_GROUPED_MATMUL_V3_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../aclnn/aclnn_base.h"

#endif  /* SOFTACL_ACLNNOP_ACLNN_GROUPED_MATMUL_V3_H_ */
