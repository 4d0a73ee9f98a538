/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_ACL_ACL_TDT_QUEUE_H_
#define SOFTACL_ACL_ACL_TDT_QUEUE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "acl_base.h"

#define ACL_TDT_QUEUE_PERMISSION_MANAGE 1

#define ACL_TDT_QUEUE_PERMISSION_DEQUEUE 2

#define ACL_TDT_QUEUE_PERMISSION_ENQUEUE 4

#define ACL_TDT_QUEUE_ROUTE_UNBIND 0

#define ACL_TDT_QUEUE_ROUTE_BIND 1

#define ACL_TDT_QUEUE_ROUTE_BIND_ABNORMAL 2

typedef enum acltdtQueueAttrType {
  ACL_TDT_QUEUE_NAME_PTR = 0,
  ACL_TDT_QUEUE_DEPTH_UINT32 = 1,
} acltdtQueueAttrType;

typedef enum acltdtQueueRouteParamType {
  ACL_TDT_QUEUE_ROUTE_SRC_UINT32 = 0,
  ACL_TDT_QUEUE_ROUTE_DST_UINT32 = 1,
  ACL_TDT_QUEUE_ROUTE_STATUS_INT32 = 2,
} acltdtQueueRouteParamType;

typedef enum acltdtQueueRouteQueryInfoParamType {
  ACL_TDT_QUEUE_ROUTE_QUERY_MODE_ENUM = 0,
  ACL_TDT_QUEUE_ROUTE_QUERY_SRC_ID_UINT32 = 1,
  ACL_TDT_QUEUE_ROUTE_QUERY_DST_ID_UINT32 = 2,
} acltdtQueueRouteQueryInfoParamType;

typedef enum acltdtAllocBufType {
  ACL_TDT_NORMAL_MEM = 0,
  ACL_TDT_DVPP_MEM = 1,
} acltdtAllocBufType;

typedef enum acltdtQueueRouteQueryMode {
  ACL_TDT_QUEUE_ROUTE_QUERY_SRC = 0,
  ACL_TDT_QUEUE_ROUTE_QUERY_DST = 1,
  ACL_TDT_QUEUE_ROUTE_QUERY_SRC_AND_DST = 2,
  ACL_TDT_QUEUE_ROUTE_QUERY_ABNORMAL = 100,
} acltdtQueueRouteQueryMode;

typedef struct acltdtQueueRoute acltdtQueueRoute;

typedef struct acltdtQueueRouteList acltdtQueueRouteList;

typedef struct acltdtQueueRouteQueryInfo acltdtQueueRouteQueryInfo;

typedef struct tagMemQueueAttr tagMemQueueAttr;

typedef void *acltdtBuf;

typedef struct tagMemQueueAttr acltdtQueueAttr;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Its valid length starts at 0.
aclError acltdtAllocBuf(size_t size, uint32_t type, acltdtBuf *buf);

// Frees its chain too. A data area lasts until its last handle is freed.
aclError acltdtFreeBuf(acltdtBuf buf);

// Gives the buf and its chain to the queue. At the timeout it returns `ACL_ERROR_FAILURE`, and the caller keeps them.
aclError acltdtEnqueue(uint32_t qid, acltdtBuf buf, int32_t timeout);

// The caller must free the buf. At the timeout it returns `ACL_ERROR_FAILURE`.
aclError acltdtDequeue(uint32_t qid, acltdtBuf *buf, int32_t timeout);

// The address and the capacity of the data area.
aclError acltdtGetBufData(acltdtBuf buf, void **dataPtr, size_t *size);

aclError acltdtGetBufDataLen(acltdtBuf buf, size_t *len);

aclError acltdtSetBufDataLen(acltdtBuf buf, size_t len);

// Reads from the 96 bytes of user data.
aclError acltdtGetBufUserData(acltdtBuf buf, void *dataPtr, size_t size, size_t offset);

// Writes into the 96 bytes of user data.
aclError acltdtSetBufUserData(acltdtBuf buf, const void *dataPtr, size_t size, size_t offset);

// A new handle on the same data area, with a copy of the valid length and the user data.
aclError acltdtCopyBufRef(acltdtBuf buf, acltdtBuf *newBuf);

// A chain has at most 128 bufs, its head included.
aclError acltdtAppendBufChain(acltdtBuf headBuf, acltdtBuf buf);

// Counts the head.
aclError acltdtGetBufChainNum(acltdtBuf headBuf, uint32_t *num);

// Index 0 is the head. The result is borrowed.
aclError acltdtGetBufFromChain(acltdtBuf headBuf, uint32_t index, acltdtBuf *buf);

// No name, and a depth of 8.
acltdtQueueAttr *acltdtCreateQueueAttr(void);

aclError acltdtDestroyQueueAttr(const acltdtQueueAttr *attr);

// For the name, `param` points to a `char *`, whose text is copied.
aclError acltdtSetQueueAttr(acltdtQueueAttr *attr, enum acltdtQueueAttrType type, size_t len, const void *param);

// The name is a pointer into `attr`.
aclError acltdtGetQueueAttr(const acltdtQueueAttr *attr,
                            enum acltdtQueueAttrType type,
                            size_t len,
                            size_t *paramRetSize,
                            void *param);

// `attr` may be NULL. A queue of depth n, from 2 to 8192, holds n items.
aclError acltdtCreateQueue(const acltdtQueueAttr *attr, uint32_t *qid);

// Discards its items. A queue at either end of a bound route is refused.
aclError acltdtDestroyQueue(uint32_t qid);

// Queues a copy of host or device memory, with up to 96 bytes of user data.
aclError acltdtEnqueueData(uint32_t qid,
                           const void *data,
                           size_t dataSize,
                           const void *userData,
                           size_t userDataSize,
                           int32_t timeout,
                           uint32_t _rsv);

// Copies one whole item out. If it does not fit, it stays queued and `retDataSize` says what is needed.
aclError acltdtDequeueData(uint32_t qid,
                           void *data,
                           size_t dataSize,
                           size_t *retDataSize,
                           void *userData,
                           size_t userDataSize,
                           int32_t timeout);

// Refuses: queues are not shared between processes, as on current cards.
aclError acltdtGrantQueue(uint32_t _qid, int32_t _pid, uint32_t _permission, int32_t _timeout);

// Refuses: queues are not shared between processes, as on current cards.
aclError acltdtAttachQueue(uint32_t _qid, int32_t _timeout, uint32_t *permission);

struct acltdtQueueRoute *acltdtCreateQueueRoute(uint32_t srcId, uint32_t dstId);

aclError acltdtDestroyQueueRoute(const struct acltdtQueueRoute *route);

// Each value has 4 bytes.
aclError acltdtGetQueueRouteParam(const struct acltdtQueueRoute *route,
                                  enum acltdtQueueRouteParamType type,
                                  size_t len,
                                  size_t *paramRetSize,
                                  void *param);

struct acltdtQueueRouteList *acltdtCreateQueueRouteList(void);

aclError acltdtDestroyQueueRouteList(const struct acltdtQueueRouteList *routeList);

// Copies the route into the list.
aclError acltdtAddQueueRoute(struct acltdtQueueRouteList *routeList, const struct acltdtQueueRoute *route);

// Copies an entry of the list into `route`.
aclError acltdtGetQueueRoute(const struct acltdtQueueRouteList *routeList,
                             size_t index,
                             struct acltdtQueueRoute *route);

size_t acltdtGetQueueRouteNum(const struct acltdtQueueRouteList *routeList);

// Fails unless every entry binds; those that do stay bound. Each destination of a source gets every item.
aclError acltdtBindQueueRoutes(struct acltdtQueueRouteList *qRouteList);

aclError acltdtUnbindQueueRoutes(struct acltdtQueueRouteList *qRouteList);

struct acltdtQueueRouteQueryInfo *acltdtCreateQueueRouteQueryInfo(void);

aclError acltdtDestroyQueueRouteQueryInfo(const struct acltdtQueueRouteQueryInfo *info);

// The values are checked by the query.
aclError acltdtSetQueueRouteQueryInfo(struct acltdtQueueRouteQueryInfo *param,
                                      enum acltdtQueueRouteQueryInfoParamType type,
                                      size_t len,
                                      const void *value);

// Empties the list, and fills it with the bound routes that match.
aclError acltdtQueryQueueRoutes(const struct acltdtQueueRouteQueryInfo *queryInfo,
                                struct acltdtQueueRouteList *qRouteList);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_ACL_ACL_TDT_QUEUE_H_ */
