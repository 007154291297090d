#include "exec/gpu/generate/distances.h"

enum { MOST_TERMS = 16 };

extern const char ig_embedded_byte_sums[];

/* Where the first term's two bytes are. Each of the others has the bytes after the last. */
typedef struct runs {
    int length;
    ig_byte_place starts[2];
} runs;

static const ig_instruction *without_casts(const ig_kernel *kernel, const ig_instruction *value) {
    while (value->op == IG_OP_CAST && value->is_exact) value = ig_operand_of(kernel, value, 0);
    return value;
}

/* Adds the term that comes before those found so far. */
static bool add_term(const ig_body *body, const ig_instruction *term, runs *found) {
    const ig_kernel *kernel = body->layout->kernel;
    if (term->op != IG_OP_DISTANCE || found->length == MOST_TERMS) return false;
    for (int k = 0; k < 2; k++) {
        const ig_instruction *load = without_casts(kernel, ig_operand_of(kernel, term, k));
        ig_byte_place place, later = found->starts[k];
        if (load->dtype != IG_U8 ||
            !ig_find_byte(body, (int)(load - kernel->instructions), &place) ||
            (found->length && (place.window != later.window || place.first != later.first - 1)))
            return false;
        found->starts[k] = place;
    }
    found->length++;
    return true;
}

/* The sum is a chain, with the last term at its root. */
static bool find_runs(const ig_body *body, int index, runs *found) {
    const ig_kernel *kernel = body->layout->kernel;
    const ig_instruction *sum = &kernel->instructions[index];
    *found = (runs){0};
    if (sum->op != IG_OP_REDUCE || sum->combine != IG_OP_ADD || ig_is_float(sum->dtype) ||
        ig_width(sum->dtype) > 4 || !ig_lanes_are_rows(body->layout))
        return false;
    for (sum = without_casts(kernel, ig_operand_of(kernel, sum, 0));
         sum->op == IG_OP_ADD && sum->is_exact;
         sum = without_casts(kernel, ig_operand_of(kernel, sum, 0)))
        if (!add_term(body, without_casts(kernel, ig_operand_of(kernel, sum, 1)), found))
            return false;
    return add_term(body, sum, found) && found->length % 4 == 0;
}

bool ig_sums_distances(const ig_body *body, int index) {
    runs found;
    return find_runs(body, index, &found);
}

/* A lane that is not live has a total of its own, which is never stored. */
void ig_write_distances(const ig_body *body, int index) {
    ig_gpu_builder *builder = body->layout->builder;
    runs found;
    find_runs(body, index, &found);
    ig_include(builder, ig_embedded_byte_sums);
    for (int term = 0; term < found.length; term += 4) {
        ig_phrase words[2];
        for (int k = 0; k < 2; k++)
            words[k] = ig_phrase_of("ig_bytes_at(w%d, %d + lane * %d)", found.starts[k].window,
                                    found.starts[k].first + term, found.starts[k].stride);
        ig_line(builder, "r%d[lane] = ig_distances_u8_u8(%s, %s, r%d[lane]);", index, words[0].text,
                words[1].text, index);
    }
}
