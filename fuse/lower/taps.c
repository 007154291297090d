/* A sum of neighbouring bytes with small constant weights, as in a stencil or a change of colour
 * space, takes up to four of them in one dot product. */
#include <stdlib.h>
#include <string.h>

#include "fuse/lower/sums.h"

enum {
    WORD_BYTES = 4,
    MOST_OTHERS = 2, /* terms that are not bytes */
    LEAST_SAVED = 2, /* taps beyond one for each dot product */
};

typedef struct tap {
    ig_weighted term;
    int stream; /* the first tap whose load differs from this one's only in its offset */
    int64_t offset;
} tap;

static const ig_access *access_at(const ig_builder *builder, int load) {
    return &builder->accesses[ig_instruction_at(builder, load)->access];
}

static bool move_together(const ig_builder *builder, int load, int other) {
    const ig_access *first = access_at(builder, load), *second = access_at(builder, other);
    return first->buffer == second->buffer &&
           ig_dtype_at(builder, load) == ig_dtype_at(builder, other) &&
           !memcmp(first->map.strides, second->map.strides, sizeof first->map.strides);
}

static int by_place(const void *first, const void *second) {
    const tap *a = first, *b = second;
    if (a->stream != b->stream) return a->stream - b->stream;
    if (a->offset != b->offset) return a->offset < b->offset ? -1 : 1;
    return a->term.value - b->term.value;
}

/* How many taps from `first` on one dot product takes. Its weights are all i8 or all u8. */
static int run_length(const tap *first, const tap *end) {
    ig_interval weights = {0, 0};
    const tap *next = first;
    for (; next < end && next->stream == first->stream; next++) {
        weights = ig_interval_union(weights, (ig_interval){next->term.weight, next->term.weight});
        if (ig_interval_width(weights) > 1 || next->offset - first->offset >= WORD_BYTES ||
            (next > first && next->offset == next[-1].offset))
            break;
    }
    return (int)(next - first);
}

static bool repays(const tap *taps, int count) {
    int saved = 0;
    for (int k = 0, length; k < count; k += length) {
        length = run_length(&taps[k], taps + count);
        if (!length) return false;
        saved += length - 1;
    }
    return saved >= LEAST_SAVED;
}

static int add_others(const ig_weighted_sum *sum, const ig_weighted *others, int count) {
    ig_builder *builder = sum->builder;
    int total = ig_emit_constant(builder, IG_I32, sum->constant);
    for (const ig_weighted *term = others; term < others + count; term++)
        total = ig_emit_op(builder, IG_OP_ADD, total,
                           ig_emit_op_scalar(builder, IG_OP_MUL,
                                             ig_emit_cast(builder, term->value, IG_I32),
                                             (ig_bits)term->weight));
    return total;
}

int ig_emit_taps(const ig_weighted_sum *sum) {
    ig_builder *builder = sum->builder;
    tap taps[IG_MOST_TERMS];
    ig_weighted others[MOST_OTHERS];
    int count = 0, other_count = 0;
    if (ig_width(sum->dtype) > 4 || sum->count <= LEAST_SAVED) return IG_NONE;
    for (const ig_weighted *term = sum->terms; term < sum->terms + sum->count; term++) {
        const ig_instruction *load = ig_instruction_at(builder, term->value);
        if (load->op == IG_OP_LOAD && ig_width(load->dtype) == 1) {
            int stream = 0;
            while (stream < count && !move_together(builder, term->value, taps[stream].term.value))
                stream++;
            taps[count++] = (tap){*term, stream, access_at(builder, term->value)->map.offset};
        } else if (other_count < MOST_OTHERS) {
            others[other_count++] = *term;
        } else {
            return IG_NONE;
        }
    }
    qsort(taps, (size_t)count, sizeof *taps, by_place);
    if (!repays(taps, count)) return IG_NONE;
    /* Signed, so that a negative sum keeps its range and narrows exactly. */
    int chain = add_others(sum, others, other_count);
    for (int k = 0; k < count;)
        for (int length = run_length(&taps[k], taps + count), end = k + length; k < end; k++)
            chain = ig_emit_mul_add(builder, IG_I32, taps[k].term.value,
                                    ig_emit_constant(builder, IG_I16, (ig_bits)taps[k].term.weight),
                                    chain, k == end - 1 ? length : 0);
    return ig_emit_cast(builder, chain, sum->dtype);
}
