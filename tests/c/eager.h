/* Shared by the tests of eager operators. Include check.h first. */
#ifndef SOFTACL_TESTS_EAGER_H
#define SOFTACL_TESTS_EAGER_H

#include <aclnnop/aclnn_add.h>

enum { ROWS = 4, COLUMNS = 8 };

/* Every second column of a ROWS x COLUMNS matrix, from column `first` on. */
static inline aclTensor *alternate_columns(void *matrix, aclDataType type, int64_t first) {
    const int64_t dims[] = {ROWS, COLUMNS / 2}, strides[] = {COLUMNS, 2}, storage = ROWS * COLUMNS;
    return aclCreateTensor(dims, 2, type, strides, first, ACL_FORMAT_ND, &storage, 1, matrix);
}

static inline aclTensor *vector_at(void *data, aclDataType type, int64_t length) {
    return aclCreateTensor(&length, 1, type, NULL, 0, ACL_FORMAT_ND, &length, 1, data);
}

/* Phase one of out = self + alpha * other. It destroys the descriptors, which the executor must not need. */
static inline aclOpExecutor *prepare_add(aclTensor *self, aclTensor *other, float alpha, aclTensor *out, uint64_t *size) {
    aclOpExecutor *executor = NULL;
    aclScalar *factor = aclCreateScalar(&alpha, ACL_FLOAT);
    OK(aclnnAddGetWorkspaceSize(self, other, factor, out, size, &executor));
    OK(aclDestroyScalar(factor));
    OK(aclDestroyTensor(self));
    OK(aclDestroyTensor(other));
    OK(aclDestroyTensor(out));
    return executor;
}

/* Both phases, for tensors of one type. */
static inline aclnnStatus queue_add(aclTensor *self, aclTensor *other, float alpha, aclTensor *out, aclrtStream stream) {
    uint64_t size = 1;
    aclOpExecutor *executor = prepare_add(self, other, alpha, out, &size);
    EXPECT(size, 0);
    return aclnnAdd(NULL, 0, executor, stream);
}

/* The odd columns of `target` become the even columns of `source` plus `alpha` times its odd ones, in bfloat16. */
static inline void add_column_pairs(void *source, float alpha, void *target, aclrtStream stream) {
    OK(queue_add(alternate_columns(source, ACL_BF16, 0), alternate_columns(source, ACL_BF16, 1), alpha,
                 alternate_columns(target, ACL_BF16, 1), stream));
}

#endif
