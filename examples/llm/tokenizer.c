#include "tokenizer.h"

#include <err.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <uthash.h>

#include "merge.h"
#include "words.h"

#define KEY(name) "tokenizer.ggml." name
#define SPACE_MARK "\xE2\x96\x81" /* SentencePiece's stand-in for a space */

enum { NORMAL = 1, UNKNOWN, CONTROL, USER_DEFINED, UNUSED, BYTE }; /* the types of token */
enum { BYTES = 256, NONE = -1 };

/* Finds a text's place in a list. */
typedef struct text_index {
    UT_hash_handle hh;
} text_index;

struct tokenizer {
    const ig_archive *file;
    const ig_metadata *tokens;
    const int32_t *types;
    text_index *vocabulary;
    int32_t *markers; /* ended by NONE */
    bool adds_first;
    /* SentencePiece merges into the token with the best score. */
    const float *scores;
    /* BPE makes the earliest merge of a list. Its tokens spell each byte as a printable letter. */
    splitter *words;
    text_index *merges;
    bool takes_whole_words;
    int letters[BYTES];
    unsigned char bytes[2 * BYTES]; /* of each letter */
};

typedef struct encoding {
    const tokenizer *tokenizer;
    int32_t *tokens;
    int count;
    char *spelling; /* of the text in hand, as the vocabulary would have it */
    char *pair;     /* two of its symbols, as the list of merges would have them */
} encoding;

/* The first item is the table's head. */
static text_index *index_texts(const ig_metadata *list) {
    text_index *items = allocate(list->count, sizeof *items), *head = NULL;
    for (size_t i = 0; i < list->count; i++)
        HASH_ADD_KEYPTR(hh, head, list->texts[i], list->lengths[i], &items[i]);
    return items;
}

static int32_t find_text(const text_index *items, const char *text, size_t length) {
    const text_index *found;
    HASH_FIND(hh, items, text, length, found);
    return found ? (int32_t)(found - items) : NONE;
}

static void free_index(text_index *items) {
    text_index *head = items;
    HASH_CLEAR(hh, head);
    free(items);
}

static const ig_metadata *texts_of(const ig_archive *file, const char *key) {
    const ig_metadata *list = ig_archive_value(file, key);
    if (!list || !list->texts || !list->count) errx(1, "the file has no %s", key);
    return list;
}

static const void *for_each_token(const tokenizer *self, const char *key, ig_dtype dtype) {
    const ig_metadata *list = ig_archive_value(self->file, key);
    if (!list || list->dtype != dtype || list->count != self->tokens->count)
        errx(1, "the file has no %s with an %s for each token", key, ig_dtype_name(dtype));
    return list->numbers;
}

/* A byte that is printable in Latin-1 is its own letter. The others take those from 256 on. */
static void open_bpe(tokenizer *self) {
    const char *rule = ig_archive_text(self->file, KEY("pre"), "default");
    self->words = splitter_new(rule);
    self->merges = index_texts(texts_of(self->file, KEY("merges")));
    self->takes_whole_words = !strcmp(rule, "llama-bpe");
    for (int byte = 0, next = BYTES; byte < BYTES; byte++) {
        bool is_printable = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
        self->letters[byte] = is_printable ? byte : next++;
        self->bytes[self->letters[byte]] = (unsigned char)byte;
    }
}

static void list_markers(tokenizer *self) {
    int32_t *marker = self->markers = allocate(self->tokens->count + 1, sizeof *marker);
    for (size_t i = 0; i < self->tokens->count; i++)
        if (self->types[i] >= UNKNOWN && self->types[i] <= USER_DEFINED) *marker++ = (int32_t)i;
    *marker = NONE;
}

tokenizer *tokenizer_new(const ig_archive *file) {
    const char *kind = ig_archive_text(file, KEY("model"), "none");
    bool is_bpe = !strcmp(kind, "gpt2");
    if (!is_bpe && strcmp(kind, "llama") != 0)
        errx(1, "the tokenizer is %s, and this program has only gpt2 and llama", kind);
    tokenizer *self = allocate(1, sizeof *self);
    self->file = file;
    self->tokens = texts_of(file, KEY("tokens"));
    self->types = for_each_token(self, KEY("token_type"), IG_I32);
    self->vocabulary = index_texts(self->tokens);
    list_markers(self);
    if (is_bpe)
        open_bpe(self);
    else
        self->scores = for_each_token(self, KEY("scores"), IG_F32);
    self->adds_first =
        ig_archive_number(file, KEY("add_bos_token"), !is_bpe || self->takes_whole_words) != 0;
    return self;
}

void tokenizer_free(tokenizer *self) {
    splitter_free(self->words);
    free_index(self->merges);
    free_index(self->vocabulary);
    free(self->markers);
    free(self);
}

static void add(encoding *out, int32_t token) {
    if (token != NONE) out->tokens[out->count++] = token;
}

/* SentencePiece spells what it has no token for in bytes. */
static void add_symbol(encoding *out, const char *symbol, size_t length) {
    const tokenizer *self = out->tokenizer;
    int32_t token = find_text(self->vocabulary, symbol, length);
    add(out, token);
    for (size_t i = 0; token == NONE && self->scores && i < length; i++) {
        char name[sizeof "<0xFF>"];
        snprintf(name, sizeof name, "<0x%02X>", (unsigned char)symbol[i]);
        add(out, find_text(self->vocabulary, name, strlen(name)));
    }
}

static void add_merged(encoding *out, size_t length, pair_cost *cost) {
    size_t *ends = merge_symbols(out->spelling, length, cost, out);
    for (size_t at = 0; at < length; at = ends[at])
        add_symbol(out, out->spelling + at, ends[at] - at);
    free(ends);
}

static float rank_of_pair(const void *user, const char *left, const char *middle, const char *end) {
    const encoding *out = user;
    char *gap = mempcpy(out->pair, left, middle - left);
    *gap = ' ';
    memcpy(gap + 1, middle, end - middle);
    int32_t rank = find_text(out->tokenizer->merges, out->pair, end - left + 1);
    return rank == NONE ? INFINITY : (float)rank;
}

static void add_word(void *user, const char *word, size_t length) {
    encoding *out = user;
    const tokenizer *self = out->tokenizer;
    size_t spelt = 0;
    for (size_t i = 0; i < length; i++) {
        int letter = self->letters[(unsigned char)word[i]];
        if (letter >= 0x80) out->spelling[spelt++] = (char)(0xC0 | letter >> 6);
        out->spelling[spelt++] = (char)(letter >= 0x80 ? 0x80 | (letter & 0x3F) : letter);
    }
    int32_t whole =
        self->takes_whole_words ? find_text(self->vocabulary, out->spelling, spelt) : NONE;
    add(out, whole);
    if (whole == NONE) add_merged(out, spelt, rank_of_pair);
}

static float loss_of_pair(const void *user, const char *left, const char *middle, const char *end) {
    (void)middle;
    const tokenizer *self = ((const encoding *)user)->tokenizer;
    int32_t token = find_text(self->vocabulary, left, end - left);
    return token == NONE ? INFINITY : -self->scores[token];
}

static void add_sentences(encoding *out, const char *text, size_t length) {
    bool adds_space = ig_archive_number(out->tokenizer->file, KEY("add_space_prefix"), true) != 0;
    char *end = stpcpy(out->spelling, adds_space ? SPACE_MARK : "");
    for (size_t i = 0; i < length; i++)
        end = text[i] == ' ' ? stpcpy(end, SPACE_MARK) : mempcpy(end, &text[i], 1);
    add_merged(out, end - out->spelling, loss_of_pair);
}

/* The longest marker that the text starts with, or NONE. */
static int32_t marker_at(const tokenizer *self, const char *text) {
    int32_t found = NONE;
    size_t longest = 0;
    for (const int32_t *marker = self->markers; *marker != NONE; marker++) {
        const char *spelling = self->tokens->texts[*marker];
        size_t length = self->tokens->lengths[*marker];
        if (length > longest && *text == *spelling && strnlen(text, length) == length &&
            !memcmp(text, spelling, length)) {
            found = *marker;
            longest = length;
        }
    }
    return found;
}

static int32_t token_named(const tokenizer *self, const char *key, int32_t otherwise) {
    double token = ig_archive_number(self->file, key, otherwise);
    return token >= 0 && token < (double)self->tokens->count ? (int32_t)token : NONE;
}

int32_t *encode(const tokenizer *self, const char *text, int *count) {
    size_t room = 2 * sizeof SPACE_MARK * (strlen(text) + 1); /* for a mark before each byte too */
    encoding out = {self, allocate(room, sizeof(int32_t)), 0, allocate(room, 1), allocate(room, 1)};
    if (self->adds_first) add(&out, token_named(self, KEY("bos_token_id"), 1));
    while (*text) {
        size_t length = 0;
        while (text[length] && marker_at(self, text + length) == NONE) length++;
        if (self->words)
            split_words(self->words, text, length, add_word, &out);
        else if (length)
            add_sentences(&out, text, length);
        int32_t marker = marker_at(self, text + length);
        add(&out, marker);
        text += length + (marker == NONE ? 0 : self->tokens->lengths[marker]);
    }
    free(out.spelling);
    free(out.pair);
    *count = out.count;
    return out.tokens;
}

static void print_letters(const tokenizer *self, const unsigned char *text, FILE *stream) {
    for (; *text; text++) {
        int letter = *text;
        if (letter >= 0xC0 && text[1]) letter = (letter & 0x1F) << 6 | (*++text & 0x3F);
        putc(self->bytes[letter % sizeof self->bytes], stream);
    }
}

static void print_sentence_piece(const char *text, FILE *stream) {
    for (const char *mark; (mark = strstr(text, SPACE_MARK)); text = mark + strlen(SPACE_MARK))
        fprintf(stream, "%.*s ", (int)(mark - text), text);
    fputs(text, stream);
}

void print_token(const tokenizer *self, int32_t token, FILE *stream) {
    if ((size_t)token >= self->tokens->count) return; /* some models pad their logits */
    const char *text = self->tokens->texts[token];
    int type = self->types[token];
    if (type == USER_DEFINED) fputs(text, stream);
    if (type == BYTE && text[0] == '<') putc((int)strtol(text + 1, NULL, 16), stream);
    if (type == NORMAL && self->words) print_letters(self, (const unsigned char *)text, stream);
    if (type == NORMAL && !self->words) print_sentence_piece(text, stream);
}

/* A file's keys often leave out one of the markers that end a turn. */
bool is_last(const tokenizer *self, int32_t token) {
    static const char *const keys[] = {KEY("eos_token_id"), KEY("eot_token_id"),
                                       KEY("eom_token_id")};
    static const char *const markers[] = {"<|endoftext|>", "<|end_of_text|>", "<|im_end|>",
                                          "<|eot_id|>"};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        if (token == token_named(self, keys[i], NONE)) return true;
    for (size_t i = 0; i < sizeof markers / sizeof *markers; i++)
        if (token == find_text(self->vocabulary, markers[i], strlen(markers[i]))) return true;
    return false;
}
