/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACL_ACL_BASE_MDL_H_
#define SOFTACL_ACL_ACL_BASE_MDL_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "acl_base_rt.h"

#endif  /* SOFTACL_ACL_ACL_BASE_MDL_H_ */
