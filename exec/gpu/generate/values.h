/* Where the values of a kernel's instructions are, in the source that body.h writes. */
#ifndef INGOT_EXEC_GPU_GENERATE_VALUES_H
#define INGOT_EXEC_GPU_GENERATE_VALUES_H

#include "exec/gpu/generate/layout.h"

typedef struct ig_body ig_body;

/* How a value can be computed, and in which forms the source has it. */
typedef struct ig_form {
    enum {
        IG_NO_WORD,
        IG_FROM_WORDS,
        IG_FROM_LANES /* the loop over lanes leaves its values in the array o<n> */
    } word_source;
    bool can_pair;
    bool in_words, in_pairs, in_lanes; /* see words.h, pairs.h and body.h */
    bool keeps_pairs;                  /* its lanes or its stores are taken from them */
} ig_form;

struct ig_body {
    const ig_gpu_layout *layout;
    const ig_stage *stage;
    const bool *chosen;      /* for each instruction, whether to write it; NULL for all */
    const ig_phrase *staged; /* for each access, its element in shared memory or ""; may be NULL */
    const char *presence;    /* a condition without which no lane is live, or NULL */
    const char *store_guard; /* a condition on the stores, or NULL */
    bool shared_row;         /* other threads run the same point, so must load before it stores */
    /* Writes a REDUCE, ARG_REDUCE, SCAN or SCATTER inside the loop over lanes. */
    void (*write_sink)(const ig_body *body, int index);
    const void *context; /* for `write_sink` */
    /* ig_write_body sets these. */
    const struct ig_windows *windows;
    const ig_form *forms; /* for each instruction */
};

/* Whether each lane has a row of its own, rather than a point of one row. */
static inline bool ig_lanes_are_rows(const ig_gpu_layout *layout) {
    return !ig_is_row_axis(layout->kernel, layout->last);
}

/* The length of the arrays that hold row values, and their index inside the loop over lanes. */
static inline int ig_row_slots(const ig_gpu_layout *layout) {
    return ig_lanes_are_rows(layout) ? layout->lanes : 1;
}
static inline const char *ig_row_slot(const ig_gpu_layout *layout) {
    return ig_lanes_are_rows(layout) ? "lane" : "0";
}

static inline int ig_lanes_of(const ig_body *body) {
    return body->stage->per_point ? body->layout->lanes : ig_row_slots(body->layout);
}

/* Starts the loop over lanes, which declares `lane` and `live`. */
void ig_begin_lanes(const ig_body *body);

/* Whether it is a constant, or a load of one element for all lanes. Such values are declared before
 * the loop. */
bool ig_is_uniform(const ig_body *body, int index);

/* Whether `count` lanes may be added in one word. A lane that is not live can hold anything, so
 * none may lie below a live one, and carry into it. */
bool ig_may_share_word(const ig_gpu_layout *layout, int count);

bool ig_is_in_stage(const ig_body *body, int index);

/* The name of an instruction's operand. */
ig_phrase ig_operand(const ig_body *body, int index, int which);

/* A lane's byte is number `first + lane * stride` in the array of words w<window>. */
typedef struct ig_byte_place {
    int window, first, stride;
} ig_byte_place;

/* False unless the instruction is a load of bytes whose lanes were read together. */
bool ig_find_byte(const ig_body *body, int index, ig_byte_place *place);

#endif
