/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACL_ACL_H_
#define SOFTACL_ACL_ACL_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "acl_rt.h"
#include "acl_op.h"
#include "acl_mdl.h"

#endif  /* SOFTACL_ACL_ACL_H_ */
