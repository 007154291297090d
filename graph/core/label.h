/* What the user calls a tensor or a scope. */
#ifndef INGOT_GRAPH_CORE_LABEL_H
#define INGOT_GRAPH_CORE_LABEL_H

#include <stdbool.h>
#include <stdlib.h>

enum { IG_LONGEST_LABEL = 256 }; /* bytes that are shown; Graphviz refuses very long strings */

/* A path, as "layer 3/attention/scores": the labels of the scopes in which a tensor was recorded,
 * and then its own if it has one. It never changes, and the tensors of a scope share it. */
typedef struct ig_label {
    size_t references;
    size_t scope_length; /* of the scopes' part of the text */
    char text[];
} ig_label;

/* All of these take NULL for no label. */

/* The scopes' part of `outer`, and then `text`. NULL, with no error, if memory runs out. */
ig_label *ig_label_new(const ig_label *outer, const char *text);
bool ig_same_scope(const ig_label *a, const ig_label *b);

static inline ig_label *ig_label_hold(ig_label *label) {
    if (label) label->references++;
    return label;
}

static inline void ig_label_release(ig_label *label) {
    if (label && --label->references == 0) free(label);
}

/* The part that ig_name gave, or NULL. */
static inline const char *ig_own_label(const ig_label *label) {
    if (!label || !label->text[label->scope_length]) return NULL;
    return label->text + label->scope_length + (label->scope_length > 0);
}

typedef struct ig_printable_text {
    char text[4 * IG_LONGEST_LABEL + 8];
} ig_printable_text;

/* The start of a user's text as UTF-8, with `\x01` for a control character or a malformed byte. */
ig_printable_text ig_printable(const char *text, bool keeps_newlines);

#endif
