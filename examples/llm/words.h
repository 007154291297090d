/* Cuts text into the words inside which byte-level BPE merges. */
#ifndef INGOT_EXAMPLES_LLM_WORDS_H
#define INGOT_EXAMPLES_LLM_WORDS_H

#include <stddef.h>

typedef struct splitter splitter;
typedef void word_reader(void *user, const char *word, size_t length);

/* The rule that GGUF names in tokenizer.ggml.pre. It exits if that is not here. */
splitter *splitter_new(const char *name);
void splitter_free(splitter *self);

/* Passes on each word in turn. It exits if the text is not UTF-8. */
void split_words(const splitter *self, const char *text, size_t length, word_reader *read,
                 void *user);

#endif
