/* Chunks: buffers, links, adoption, swaps and misuse, on the models of models/chunks.py. */
#include "models.h"

#include <softacl/chunk.h>
#include <sys/mman.h>

#define REFUSED(call, cause)                  \
    do {                                      \
        EXPECT(call, ACL_ERROR_INVALID_PARAM); \
        CHECK(message_has(cause));            \
    } while (0)

enum { ROW = 4 * sizeof(float), MIB = 1 << 20 };
static const softaclChunkVariant TALLY[] = {{1, "tally1.om"}, {3, "tally3.om"}};
static const float ROWS[12] = {1, 2, 3, 4, 10, 20, 30, 40, 100, 200, 300, 400};

static softaclChunk *create(const softaclChunkVariant *variants, size_t count, size_t initial, uint32_t flags) {
    softaclChunk *chunk = NULL;
    OK(softaclChunkCreate(variants, count, initial, flags, &chunk));
    return chunk;
}

static softaclChunkBuffer input(softaclChunk *chunk, size_t index) {
    softaclChunkBuffer buffer;
    OK(softaclChunkGetInput(chunk, index, &buffer));
    return buffer;
}

static softaclChunkBuffer output(softaclChunk *chunk, size_t index) {
    softaclChunkBuffer buffer;
    OK(softaclChunkGetOutput(chunk, index, &buffer));
    return buffer;
}

static float element(softaclChunkBuffer buffer, size_t index) {
    float value = 0;
    OK(aclrtMemcpy(&value, sizeof value, (float *)buffer.address + index, sizeof value, ACL_MEMCPY_DEVICE_TO_HOST));
    return value;
}

static size_t batch_size(softaclChunk *chunk) {
    size_t size = 0;
    OK(softaclChunkGetBatchSize(chunk, &size));
    return size;
}

static size_t free_bytes(void) {
    size_t left = 0, total = 0;
    OK(aclrtGetMemInfo(ACL_HBM_MEM, &left, &total));
    return left;
}

static void a_swap_keeps_addresses_and_contents(uint32_t flags) {
    softaclChunk *chunk = create(TALLY, 2, 3, flags);
    OK(softaclChunkLink(chunk, 1, 1));
    OK(softaclChunkInitialize(chunk));
    softaclChunkBuffer x = input(chunk, 0), y = output(chunk, 0), total = input(chunk, 1);
    CHECK(output(chunk, 1).address == total.address && x.allocated == 3 * ROW && x.used == 3 * ROW);
    OK(softaclChunkSetInput(chunk, 0, ROWS, sizeof ROWS));
    OK(softaclChunkRun(chunk));
    CHECK(element(y, 11) == 400 && element(total, 3) == 444);

    OK(softaclChunkSwap(chunk, 1));
    OK(softaclChunkSwap(chunk, 1));
    CHECK(input(chunk, 0).address == x.address && output(chunk, 0).address == y.address);
    CHECK(input(chunk, 0).allocated == 3 * ROW && input(chunk, 0).used == ROW && output(chunk, 0).used == ROW);
    OK(softaclChunkRun(chunk));
    CHECK(element(y, 3) == 448 && element(y, 11) == 400 && element(total, 3) == 448);

    char text[400];
    size_t size = 0;
    OK(softaclChunkGetSummary(chunk, NULL, 0, &size));
    REFUSED(softaclChunkGetSummary(chunk, text, size - 1, &size), "the summary needs");
    OK(softaclChunkGetSummary(chunk, text, sizeof text, &size));
    EXPECT(size, strlen(text) + 1);
    OK(strcmp(text,
              "batch size 1 of [1, 3]\n"
              "input 0 ('x'): float32[1, 4], 16 of 48 bytes\n"
              "input 1 ('total'): float32[4], 16 of 16 bytes\n"
              "output 0 ('y'): float32[1, 4], 16 of 48 bytes\n"
              "output 1 ('new_total'): float32[4], 16 of 16 bytes, linked to input 1\n"));
    aclmdlDesc *desc = aclmdlCreateDesc();
    OK(softaclChunkGetDesc(chunk, desc));
    CHECK(aclmdlGetNumInputs(desc) == 2 && aclmdlGetOutputSizeByIndex(desc, 0) == ROW);
    OK(aclmdlDestroyDesc(desc));

    OK(softaclChunkSwap(chunk, 3));
    OK(softaclChunkRun(chunk));
    CHECK(element(y, 11) == 848 && element(total, 3) == 892);
    OK(softaclChunkDestroy(chunk));
}

static void an_adopted_buffer_stays_its_owners(void) {
    size_t before = free_bytes();
    softaclChunk *first = create(TALLY, 2, 3, 0), *second = create(TALLY, 2, 3, 0);
    OK(softaclChunkInitialize(first));
    softaclChunkBuffer handed = output(first, 0), small = output(first, 1);
    REFUSED(softaclChunkSetInputFromBuffer(second, 0, &small), "needs 48 bytes, but its buffer has 16");
    softaclChunkBuffer on_host = {(void *)ROWS, sizeof ROWS, sizeof ROWS};
    CHECK(softaclChunkSetInputFromBuffer(second, 0, &on_host) != ACL_SUCCESS && message_has("not device"));
    OK(softaclChunkSetInputFromBuffer(second, 0, &handed));
    REFUSED(softaclChunkSetInputFromBuffer(second, 0, &handed), "has adopted a buffer already");
    OK(softaclChunkInitialize(second));
    CHECK(input(second, 0).address == handed.address);

    OK(softaclChunkSetInput(first, 0, ROWS, sizeof ROWS));
    OK(softaclChunkRun(first));
    OK(softaclChunkSetInputFromBuffer(second, 1, &small));
    CHECK(input(second, 1).address != small.address);
    OK(softaclChunkRun(second));
    CHECK(element(output(second, 0), 11) == 844);

    OK(softaclChunkRelease(second));
    CHECK(element(handed, 11) == 400);
    OK(softaclChunkSetInputFromBuffer(second, 0, &handed));
    OK(softaclChunkInitialize(second));
    OK(softaclChunkDestroy(first));
    CHECK(softaclChunkRun(second) != ACL_SUCCESS && message_has("has been freed"));
    OK(softaclChunkDestroy(second));
    EXPECT(free_bytes(), before);
}

static void bad_variants_are_refused(void) {
    softaclChunk *chunk = NULL;
    const softaclChunkVariant twice[] = {TALLY[0], TALLY[0]}, unlike[] = {TALLY[0], {2, "heavy2.om"}};
    const softaclChunkVariant geared = {1, "tally_gears.om"}, missing = {1, "missing.om"}, zero = {0, "tally1.om"};
    REFUSED(softaclChunkCreate(TALLY, 0, 0, 0, &chunk), "at least one variant");
    REFUSED(softaclChunkCreate(TALLY, 2, 2, 0, &chunk), "no variant has batch size 2");
    REFUSED(softaclChunkCreate(TALLY, 2, 3, 6, &chunk), "flags 0x6");
    REFUSED(softaclChunkCreate(twice, 2, 1, 0, &chunk), "listed twice");
    REFUSED(softaclChunkCreate(unlike, 2, 1, 0, &chunk), "but those of batch size 1");
    REFUSED(softaclChunkCreate(&geared, 1, 1, 0, &chunk), "gears or ranges");
    REFUSED(softaclChunkCreate(&zero, 1, 0, 0, &chunk), "must be positive");
    EXPECT(softaclChunkCreate(&missing, 1, 1, 0, &chunk), ACL_ERROR_GE_EXEC_MODEL_PATH_INVALID);
    CHECK(chunk == NULL);

    const softaclChunkVariant stateful[] = {{1, "counter1.om"}, {2, "counter2.om"}};
    chunk = create(stateful, 2, 2, 0);
    REFUSED(softaclChunkInitialize(chunk), "variables, which a swap would lose");
    OK(softaclChunkDestroy(chunk));
    REFUSED(softaclChunkRun(chunk), "chunk");
}

static void misuse_leaves_the_chunk_usable(void) {
    softaclChunk *chunk = create(TALLY, 2, 0, 0);
    softaclChunkBuffer buffer;
    REFUSED(softaclChunkRun(chunk), "not initialised");
    REFUSED(softaclChunkSwap(chunk, 1), "not initialised");
    REFUSED(softaclChunkGetInput(chunk, 0, &buffer), "not initialised");
    REFUSED(softaclChunkSetInput(chunk, 0, ROWS, ROW), "not initialised");
    REFUSED(softaclChunkRelease(chunk), "not initialised");
    REFUSED(softaclChunkLink(chunk, 2, 0), "there is no input 2");
    REFUSED(softaclChunkLink(chunk, 0, 2), "there is no output 2");
    REFUSED(softaclChunkLink(chunk, 0, 1), "at batch size 3, input 0 ('x') is float32[3, 4]");
    OK(softaclChunkLink(chunk, 1, 1));
    OK(softaclChunkInitialize(chunk));
    REFUSED(softaclChunkInitialize(chunk), "initialised already");
    REFUSED(softaclChunkLink(chunk, 0, 0), "initialised already");
    REFUSED(softaclChunkGetOutput(chunk, 2, &buffer), "there is no output 2");
    REFUSED(softaclChunkSetInput(chunk, 0, ROWS, ROW + 1), "17 bytes do not fit the 16");
    REFUSED(softaclChunkSwap(chunk, 2), "no variant has batch size 2");
    REFUSED(softaclChunkSwap(chunk, 3), "needs 48 bytes, but its buffer has 16");
    EXPECT(batch_size(chunk), 1);
    OK(softaclChunkSetInput(chunk, 0, ROWS, ROW));
    OK(softaclChunkRun(chunk));
    CHECK(element(input(chunk, 1), 3) == 4);
    OK(softaclChunkDestroy(chunk));
}

static void two_outputs_cannot_share_a_buffer(void) {
    softaclChunk *chunk = create(TALLY, 1, 0, 0);
    softaclChunkBuffer shared = {device_bytes(ROW), ROW, ROW};
    OK(softaclChunkLink(chunk, 0, 0));
    REFUSED(softaclChunkLink(chunk, 0, 1), "outputs 0 and 1 would share");
    REFUSED(softaclChunkLink(chunk, 1, 0), "linked to input 0 already");
    OK(softaclChunkLink(chunk, 1, 1));
    OK(softaclChunkSetInputFromBuffer(chunk, 0, &shared));
    REFUSED(softaclChunkSetInputFromBuffer(chunk, 1, &shared), "outputs 0 and 1 would share");
    OK(softaclChunkInitialize(chunk));
    OK(softaclChunkDestroy(chunk));
    OK(aclrtFree(shared.address));
}

static void a_failed_swap_stays_on_the_old_variant(void) {
    const softaclChunkVariant variants[] = {{1, "passing.om"}, TALLY[1]};
    unlink("passing.om");
    OK(symlink("tally1.om", "passing.om"));
    softaclChunk *chunk = create(variants, 2, 3, 0);
    OK(softaclChunkInitialize(chunk));
    OK(unlink("passing.om"));
    EXPECT(softaclChunkSwap(chunk, 1), ACL_ERROR_GE_EXEC_MODEL_PATH_INVALID);
    OK(symlink("tally3.om", "passing.om"));
    REFUSED(softaclChunkSwap(chunk, 1), "have changed");
    OK(aclrtSetDevice(1));
    REFUSED(softaclChunkSwap(chunk, 1), "the chunk is on device 0");
    OK(aclrtSetDevice(0));
    EXPECT(batch_size(chunk), 3);
    OK(softaclChunkSetInput(chunk, 0, ROWS, sizeof ROWS));
    OK(softaclChunkRun(chunk));
    CHECK(element(output(chunk, 1), 0) == 111);
    OK(softaclChunkDestroy(chunk));
}

static void variants_hold_one_copy_of_their_weights(uint32_t flags) {
    const softaclChunkVariant variants[] = {{1, "heavy1.om"}, {2, "heavy2.om"}};
    size_t before = free_bytes();
    softaclChunk *chunk = create(variants, 2, 2, flags);
    EXPECT(free_bytes(), before);
    OK(softaclChunkInitialize(chunk));
    OK(softaclChunkSwap(chunk, 1));
    EXPECT((before - free_bytes()) / MIB, 4);
    OK(softaclChunkRelease(chunk));
    EXPECT(free_bytes(), before);
    OK(softaclChunkDestroy(chunk));
}

/* All but the first rows of the cache are read-only, so a run that copied it would crash. */
static void a_cache_is_updated_in_place(const char *path) {
    const softaclChunkVariant only = {1, path};
    softaclChunk *chunk = create(&only, 1, 0, 0);
    OK(softaclChunkLink(chunk, 0, 0));
    OK(softaclChunkInitialize(chunk));
    softaclChunkBuffer cache = input(chunk, 0), slot = input(chunk, 1), entry = input(chunk, 2), sum = output(chunk, 1);
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    void *guarded = (void *)(((uintptr_t)cache.address / page + 2) * page);
    OK(mprotect(guarded, MIB / 2, PROT_READ));
    OK(softaclChunkSetInput(chunk, 2, ROWS, ROW));
    OK(softaclChunkRun(chunk));
    CHECK(element(sum, 0) == 10);

    write_word(slot.address, 1);
    aclmdlDataset *inputs = add_buffer(dataset_at(cache.address, cache.used), slot.address, slot.used);
    aclmdlDataset *outputs = add_buffer(dataset_at(cache.address, cache.used), sum.address, sum.used);
    OK(aclmdlExecute(load(path), add_buffer(inputs, entry.address, entry.used), outputs));
    CHECK(element(sum, 0) == 20 && element(cache, 256 + 3) == 4);
    OK(mprotect(guarded, MIB / 2, PROT_READ | PROT_WRITE));
    OK(softaclChunkDestroy(chunk));
}

int main(void) {
    start_in(MODELS_DIR);
    for (uint32_t flags = 0; flags <= SOFTACL_CHUNK_ALL_RESIDENT; flags++) {
        a_swap_keeps_addresses_and_contents(flags);
        variants_hold_one_copy_of_their_weights(flags);
    }
    an_adopted_buffer_stays_its_owners();
    bad_variants_are_refused();
    misuse_leaves_the_chunk_usable();
    two_outputs_cannot_share_a_buffer();
    a_failed_swap_stays_on_the_old_variant();
    a_cache_is_updated_in_place("cache_ScatterND.om");
    a_cache_is_updated_in_place("cache_TensorScatter.om");
    return 0;
}
