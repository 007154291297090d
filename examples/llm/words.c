#include "words.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "merge.h"

enum { MOST_PATTERNS = 4 };

/* The expressions that the models were trained with. PCRE2's own \s would take in U+180E. */
#define SPACES "\\p{Z}\\t-\\r\\x85"
#define SYMBOLS " ?[^" SPACES "\\p{L}\\p{N}]+"
#define GAP "[" SPACES "]+(?![^" SPACES "])|[" SPACES "]+"
#define GPT_2 "'(?:[stmd]|re|ve|ll)| ?\\p{L}+| ?\\p{N}+|" SYMBOLS "|" GAP
#define LLAMA_3(digits)                                                                            \
    "'(?:[sStTmMdD]|[rRvV][eE]|[lL]{2})|[^\\r\\n\\p{L}\\p{N}]?\\p{L}+|\\p{N}{1," #digits "}"       \
    "|" SYMBOLS "[\\r\\n]*|[" SPACES "]*[\\r\\n]+|" GAP

/* Each pattern cuts the pieces that the one before it leaves, into its matches and their gaps. */
static const struct rule {
    const char *name, *patterns[MOST_PATTERNS + 1];
} rules[] = {
    {"smollm", {"\\p{N}", GPT_2}},
    {"llama-bpe", {LLAMA_3(3)}},
    {"qwen2", {LLAMA_3(1)}},
    {"gpt-2", {GPT_2}},
    {"default", {"[\\p{P}$+<=>^~|]+", GPT_2, "\\p{N}+", "[0-9]{3}"}},
};

struct splitter {
    pcre2_code *pattern;
    pcre2_match_data *match;
    splitter *next;
};

static void fail(int error) {
    PCRE2_UCHAR message[128];
    pcre2_get_error_message(error, message, sizeof message);
    errx(1, "cannot cut the text into words: %s", (const char *)message);
}

static splitter *compile(const char *const *patterns) {
    splitter *first = NULL;
    for (splitter **link = &first; *patterns; patterns++, link = &(*link)->next) {
        splitter *self = *link = allocate(1, sizeof *self);
        int error;
        size_t offset;
        self->pattern = pcre2_compile((PCRE2_SPTR)*patterns, PCRE2_ZERO_TERMINATED,
                                      PCRE2_UTF | PCRE2_UCP, &error, &offset, NULL);
        if (!self->pattern) fail(error);
        self->match = pcre2_match_data_create(1, NULL);
    }
    return first;
}

splitter *splitter_new(const char *name) {
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++)
        if (!strcmp(name, rules[i].name)) return compile(rules[i].patterns);
    errx(1, "the pre-tokenizer is %s, which this program lacks", name);
}

void splitter_free(splitter *self) {
    for (splitter *next; self; self = next) {
        next = self->next;
        pcre2_match_data_free(self->match);
        pcre2_code_free(self->pattern);
        free(self);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): it goes as deep as there are patterns. */
void split_words(const splitter *self, const char *text, size_t length, word_reader *read,
                 void *user) {
    if (!self && length) read(user, text, length);
    for (size_t done = 0; self && done < length;) {
        int status = pcre2_match(self->pattern, (PCRE2_SPTR)text, length, done,
                                 done ? PCRE2_NO_UTF_CHECK : 0, self->match, NULL);
        if (status < 0 && status != PCRE2_ERROR_NOMATCH) fail(status);
        const size_t *found = pcre2_get_ovector_pointer(self->match);
        size_t start = status < 0 ? length : found[0], end = status < 0 ? length : found[1];
        split_words(self->next, text + done, start - done, read, user);
        split_words(self->next, text + start, end - start, read, user);
        done = end;
    }
}
