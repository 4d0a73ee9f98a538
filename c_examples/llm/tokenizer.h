// Hugging Face's tokenizers library, through the small Rust crate in tokenizer/.
// A failure prints its cause on stderr, and returns false or NULL.
#ifndef EXAMPLES_TOKENIZER_H
#define EXAMPLES_TOKENIZER_H

#include <cstddef>
#include <cstdint>

struct Tokenizer;

extern "C" {
// `path` is a tokenizer.json.
Tokenizer *tokenizer_open(const char *path);

bool tokenizer_encode(const Tokenizer *tokenizer, const char *text, bool add_special_tokens,
                      void (*sink)(void *user, const uint32_t *tokens, size_t count), void *user);

// Takes the next token of a stream, and hands over whatever whole characters it completes.
bool tokenizer_decode_next(Tokenizer *tokenizer, uint32_t token,
                           void (*sink)(void *user, const char *text, size_t size), void *user);

void tokenizer_close(Tokenizer *tokenizer);
}

#endif
