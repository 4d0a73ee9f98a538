/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACLNN_ACLNN_BASE_H_
#define SOFTACL_ACLNN_ACLNN_BASE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "acl_meta.h"

#endif  /* SOFTACL_ACLNN_ACLNN_BASE_H_ */
