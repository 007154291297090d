#include "exec/gpu/generate/taps.h"

#include <stdlib.h>

enum {
    MOST_TERMS = 256, /* met while taking one sum apart */
    MOST_OTHERS = 2,  /* terms that are not bytes */
    LEAST_SAVED = 2,  /* taps beyond one for each dot product */
};

extern const char ig_embedded_byte_sums[];

typedef struct term {
    int index;
    int64_t weight; /* within the range of an i32 */
} term;

typedef struct tap {
    ig_byte_place place;
    ig_dtype dtype;
    int64_t weight;
} tap;

typedef struct weighted_sum {
    int tap_count, other_count;
    tap taps[IG_MAX_ACCESSES];
    term others[MOST_OTHERS];
} weighted_sum;

static bool is_constant(const ig_kernel *kernel, int index) {
    return kernel->instructions[index].op == IG_OP_CONSTANT;
}

static bool is_linear(const ig_kernel *kernel, const ig_instruction *instruction) {
    ig_op op = instruction->op;
    bool scales = op == IG_OP_MUL || op == IG_OP_LEFT_SHIFT;
    return op == IG_OP_ADD || op == IG_OP_SUB ||
           (scales && is_constant(kernel, instruction->operands[1]));
}

static bool ends_a_sum(const ig_kernel *kernel, int index) {
    const ig_instruction *sum = &kernel->instructions[index];
    if (!is_linear(kernel, sum) || ig_is_float(sum->dtype) || ig_width(sum->dtype) > 4)
        return false;
    for (const ig_instruction *user = sum + 1;
         user < kernel->instructions + kernel->instruction_count; user++)
        for (int i = 0; i < 3; i++)
            if (user->operands[i] == index && !is_linear(kernel, user)) return true;
    return false;
}

static bool add_tap(const ig_body *body, weighted_sum *sum, term part) {
    const ig_instruction *instructions = body->layout->kernel->instructions;
    int load = instructions[part.index].op == IG_OP_CAST ? instructions[part.index].operands[0]
                                                         : part.index;
    tap found = {.dtype = instructions[load].dtype, .weight = part.weight};
    if (sum->tap_count == IG_MAX_ACCESSES || !ig_find_byte(body, load, &found.place)) return false;
    sum->taps[sum->tap_count++] = found;
    return true;
}

static bool is_in_stage(const ig_stage *stage, int index) {
    for (int i = 0; i < stage->count; i++)
        if (stage->instructions[i] == index) return true;
    return false;
}

/* False if the sum has too many terms, or reaches a value of another stage. */
static bool take_apart(const ig_body *body, int index, weighted_sum *sum) {
    const ig_kernel *kernel = body->layout->kernel;
    term terms[MOST_TERMS] = {{index, 1}};
    for (int next = 0, count = 1; next < count; next++) {
        term part = terms[next];
        const ig_instruction *instruction = &kernel->instructions[part.index];
        if (count + 2 > MOST_TERMS || instruction->op == IG_OP_REDUCE ||
            !is_in_stage(body->stage, part.index))
            return false;
        if (!is_linear(kernel, instruction)) {
            if (add_tap(body, sum, part)) continue;
            if (sum->other_count == MOST_OTHERS) return false;
            sum->others[sum->other_count++] = part;
        } else if (instruction->op == IG_OP_ADD || instruction->op == IG_OP_SUB) {
            terms[count++] = (term){instruction->operands[0], part.weight};
            terms[count++] = (term){instruction->operands[1],
                                    instruction->op == IG_OP_SUB ? -part.weight : part.weight};
        } else {
            uint64_t factor = kernel->instructions[instruction->operands[1]].immediate;
            if (instruction->op == IG_OP_LEFT_SHIFT)
                factor = UINT64_C(1) << factor % (8U * (unsigned)ig_width(instruction->dtype));
            terms[count++] =
                (term){instruction->operands[0], (int32_t)((uint64_t)part.weight * factor)};
        }
    }
    return true;
}

static int by_place(const void *first, const void *second) {
    const tap *a = first, *b = second;
    int order = a->place.window - b->place.window;
    if (order == 0) order = a->place.first - b->place.first;
    if (order == 0) order = (int)a->dtype - (int)b->dtype;
    return order ? order : (a->weight > b->weight) - (a->weight < b->weight);
}

/* Taps that one dot product takes. */
typedef struct run {
    int count, length; /* taps, and the bytes that they span */
    uint32_t weights;
    bool has_negative, has_large;
} run;

/* The longest from `first` on, which is empty if that one's weight fits no byte. */
static run find_run(const tap *first, const tap *end) {
    run found = {0};
    for (const tap *next = first; next < end; next++) {
        int at = next->place.first - first->place.first;
        bool negative = found.has_negative || next->weight < 0;
        bool large = found.has_large || next->weight > INT8_MAX;
        if (next->place.window != first->place.window || next->dtype != first->dtype ||
            at < found.length || at > 3 || next->weight < INT8_MIN || next->weight > UINT8_MAX ||
            (negative && large))
            break;
        found = (run){found.count + 1, at + 1,
                      found.weights | (uint32_t)(uint8_t)next->weight << 8 * at, negative, large};
    }
    return found;
}

static bool repays(const weighted_sum *sum) {
    int saved = 0;
    for (const tap *next = sum->taps, *end = next + sum->tap_count; next < end;) {
        int count = find_run(next, end).count;
        if (count == 0) return false;
        saved += count - 1;
        next += count;
    }
    return saved >= LEAST_SAVED;
}

static bool find_taps(const ig_body *body, int index, weighted_sum *sum) {
    if (!ends_a_sum(body->layout->kernel, index) || !take_apart(body, index, sum)) return false;
    qsort(sum->taps, (size_t)sum->tap_count, sizeof *sum->taps, by_place);
    return repays(sum);
}

bool ig_has_taps(const ig_body *body, int index) {
    return find_taps(body, index, &(weighted_sum){0});
}

bool ig_write_taps(const ig_body *body, int index) {
    ig_gpu_builder *builder = body->layout->builder;
    weighted_sum sum = {0};
    if (!find_taps(body, index, &sum)) return false;

    ig_include(builder, ig_embedded_byte_sums);
    ig_line(builder, "u32 t%d = 0;", index);
    for (const term *other = sum.others; other < sum.others + sum.other_count; other++)
        ig_line(builder, "t%d += (u32)v%d * (u32)%s;", index, other->index,
                ig_template_number(&builder->source, other->weight).text);
    for (const tap *next = sum.taps, *end = next + sum.tap_count; next < end;) {
        run taken = find_run(next, end);
        ig_line(builder, "t%d = IG_TAPS(ig_dot_%s_%s, w%d, %d + lane * %d, %d, (u32)%s, t%d);",
                index, ig_dtype_name(next->dtype), taken.has_large ? "u8" : "i8",
                next->place.window, next->place.first, next->place.stride, taken.length,
                ig_template_number(&builder->source, taken.weights).text, index);
        next += taken.count;
    }
    return true;
}
