/* The two tokenizers of the Llama family, from a GGUF's metadata: byte-level BPE, and
 * SentencePiece. These functions exit, naming the cause, if they fail. */
#ifndef INGOT_EXAMPLES_LLM_TOKENIZER_H
#define INGOT_EXAMPLES_LLM_TOKENIZER_H

#include <ingot.h>

typedef struct tokenizer tokenizer;

/* It borrows from the archive. */
tokenizer *tokenizer_new(const ig_archive *file);
void tokenizer_free(tokenizer *self);

/* The tokens of UTF-8 text, which the caller frees. A marker such as <|im_start|> is one token. */
int32_t *encode(const tokenizer *self, const char *text, int *count);

/* Writes a token's bytes, which may be a part of a character. A marker has none. */
void print_token(const tokenizer *self, int32_t token, FILE *stream);

/* Whether the token ends a text or a turn. */
bool is_last(const tokenizer *self, int32_t token);

#endif
