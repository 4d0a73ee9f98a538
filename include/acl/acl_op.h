/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACL_ACL_OP_H_
#define SOFTACL_ACL_ACL_OP_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "acl_base.h"
#include "acl_rt.h"
#include "acl_dump.h"

#endif  /* SOFTACL_ACL_ACL_OP_H_ */
