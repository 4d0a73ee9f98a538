/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACL_OPS_ACL_DVPP_H_
#define SOFTACL_ACL_OPS_ACL_DVPP_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../acl.h"
#include "../acl_base.h"

#endif  /* SOFTACL_ACL_OPS_ACL_DVPP_H_ */
