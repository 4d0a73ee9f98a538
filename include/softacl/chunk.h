/* softacl. Generated from the Rust sources by `make generate`; do not edit. */

#ifndef SOFTACL_SOFTACL_CHUNK_H_
#define SOFTACL_SOFTACL_CHUNK_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "../acl/acl.h"

// Keeps every variant loaded, so that a swap costs nothing. Otherwise one is loaded at a time.
#define SOFTACL_CHUNK_ALL_RESIDENT 1

typedef enum softaclDecoderAttr {
  SOFTACL_DECODER_BATCH_SIZE = 0,
  // How many tokens it has taken since the start or a reset.
  SOFTACL_DECODER_POSITION = 1,
  SOFTACL_DECODER_CONTEXT_LENGTH = 2,
  SOFTACL_DECODER_VOCABULARY_SIZE = 3,
} softaclDecoderAttr;

typedef struct softaclChunk softaclChunk;

typedef struct softaclDecoder softaclDecoder;

typedef struct softaclChunkVariant {
  // How many tokens one run takes.
  size_t batchSize;
  // An .om file with fixed shapes.
  const char *modelPath;
} softaclChunkVariant;

typedef struct softaclChunkBuffer {
  // Device memory.
  void *address;
  // In bytes; fixed once the chunk is initialised.
  size_t allocated;
  // In bytes; follows the current variant.
  size_t used;
} softaclChunkBuffer;

typedef struct softaclDecoderConfig {
  // `sizeof(softaclDecoderConfig)`, by which later releases tell which fields there are.
  size_t structSize;
  // How many positions a token sees through `window_mask`, its own included; 0 if no chunk has that input.
  size_t slidingWindow;
} softaclDecoderConfig;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Reads what the files say about their inputs and outputs, and loads nothing. `flags` are `SOFTACL_CHUNK_` flags.
//
// The buffers are sized for `initialBatchSize`, so it should be the largest. 0 means the only variant, or else 1.
aclError softaclChunkCreate(const struct softaclChunkVariant *variants,
                            size_t variantCount,
                            size_t initialBatchSize,
                            uint32_t flags,
                            struct softaclChunk **chunk);

// Makes an output share an input's buffer, before the chunk is initialised. Their sizes must be equal.
//
// A run gives what separate buffers would. A cache that the graph updates in part is not copied.
aclError softaclChunkLink(struct softaclChunk *chunk, size_t inputIndex, size_t outputIndex);

// Loads the initial variant on the current device, and allocates, zeroed, the buffers that were not adopted.
aclError softaclChunkInitialize(struct softaclChunk *chunk);

// Copies host or device memory to the start of an input's buffer, up to its allocated size.
aclError softaclChunkSetInput(struct softaclChunk *chunk, size_t index, const void *data, size_t size);

// Before the chunk is initialised, adopts the buffer, which stays its owner's to free. Afterwards, copies its used
// bytes.
aclError softaclChunkSetInputFromBuffer(struct softaclChunk *chunk,
                                        size_t index,
                                        const struct softaclChunkBuffer *buffer);

aclError softaclChunkGetInput(const struct softaclChunk *chunk, size_t index, struct softaclChunkBuffer *buffer);

aclError softaclChunkGetOutput(const struct softaclChunk *chunk, size_t index, struct softaclChunkBuffer *buffer);

// Runs the current variant on the calling thread.
aclError softaclChunkRun(struct softaclChunk *chunk);

// Switches to another variant. The buffers keep their addresses and contents.
//
// If there is no such variant, or it needs more than was allocated, or fails to load, the chunk stays as it was.
aclError softaclChunkSwap(struct softaclChunk *chunk, size_t batchSize);

aclError softaclChunkGetBatchSize(const struct softaclChunk *chunk, size_t *batchSize);

// Fills a description from `aclmdlCreateDesc` with the current variant's counts, names, types and dims.
aclError softaclChunkGetDesc(const struct softaclChunk *chunk, aclmdlDesc *modelDesc);

// A line for each input and output, with its index, name, type, shape and bytes.
//
// `size` gets the bytes needed, the final zero included. With a `capacity` of 0 that is all; too small a one fails.
aclError softaclChunkGetSummary(const struct softaclChunk *chunk, char *text, size_t capacity, size_t *size);

// Unloads, frees the chunk's own buffers, and forgets its links and adopted buffers. It can be initialised again.
aclError softaclChunkRelease(struct softaclChunk *chunk);

// Ends the handle, and releases the chunk as soon as no decoder uses it.
aclError softaclChunkDestroy(struct softaclChunk *chunk);

// Links the caches of chunks that are not yet initialised, chains them, and initialises them at their largest batch
// size. `config` may be NULL. The chunks' handles stay valid, and may be destroyed at any time.
//
// Input 0 takes the tokens, or the chunk before's output 0. Inputs named `mask`, `window_mask` and `positions` are
// filled for each step. The other inputs are caches, which outputs 1 and up update in order. The last chunk's output 0
// is the logits.
aclError softaclDecoderCreate(struct softaclChunk *const *chunks,
                              size_t chunkCount,
                              const struct softaclDecoderConfig *config,
                              struct softaclDecoder **decoder);

// Takes any number of tokens, and swaps to the variants that suit it: a prompt goes through the largest, and a single
// token through the smallest. If the tokens do not all fit the context, none is taken.
aclError softaclDecoderFeed(struct softaclDecoder *decoder, const int32_t *tokens, size_t count);

// Runs the current variants once, on at most their batch size in tokens. The rest is padded.
aclError softaclDecoderStep(struct softaclDecoder *decoder, const int32_t *tokens, size_t count);

// Swaps every chunk, or none.
aclError softaclDecoderSwap(struct softaclDecoder *decoder, size_t batchSize);

// Copies the logits of the last token. `capacity` counts floats, and must reach the vocabulary size.
aclError softaclDecoderGetLogits(const struct softaclDecoder *decoder, float *logits, size_t capacity);

aclError softaclDecoderGetAttr(const struct softaclDecoder *decoder, enum softaclDecoderAttr attr, size_t *value);

// Zeroes the caches and the position.
aclError softaclDecoderReset(struct softaclDecoder *decoder);

aclError softaclDecoderDestroy(struct softaclDecoder *decoder);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SOFTACL_SOFTACL_CHUNK_H_ */
