/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACL_ACL_TDT_H_
#define SOFTACL_ACL_ACL_TDT_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "acl_base.h"

#endif  /* SOFTACL_ACL_ACL_TDT_H_ */
