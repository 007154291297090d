#include "exec/gpu/library/matmul/implicit_places.h"

#include <stdlib.h>

/* Adds an axis to an index, as part of its last digit if that can be. */
static void add_axis(ig_index *index, const ig_access *access, const ig_space *space, int axis) {
    ig_digit digit = {space->sizes[axis], access->map.strides[axis], {0}};
    if (digit.size == 1) return;
    const ig_digit *last = &index->digits[index->rank ? index->rank - 1 : 0];
    bool merges = index->rank && last->stride == digit.stride * digit.size;
    for (int k = 0; k < access->border_count; k++) {
        digit.border_strides[k] = access->borders[k].coordinate.strides[axis];
        merges &= last->border_strides[k] == digit.border_strides[k] * digit.size;
    }
    if (merges) digit.size *= last->size, index->rank--;
    index->digits[index->rank++] = digit;
}

/* The terms go in the order of the left operand's memory if that has runs along the depth, and
 * otherwise of the right's. */
static void add_terms(ig_places *places, const ig_space *space, int depth_axis) {
    bool follows_left = places->accesses[IG_MATMUL_LEFT].map.strides[depth_axis] == 1;
    const int64_t *strides =
        places->accesses[follows_left ? IG_MATMUL_LEFT : IG_MATMUL_RIGHT].map.strides;
    for (unsigned axes = (1U << space->rank) - (1U << depth_axis); axes;) {
        int next = __builtin_ctz(axes);
        for (int axis = next; axis < space->rank; axis++)
            if (axes >> axis & 1 && llabs(strides[axis]) >= llabs(strides[next])) next = axis;
        axes &= ~(1U << next);
        for (int side = 0; side < 2; side++)
            add_axis(&places->terms[side], &places->accesses[side], space, next);
    }
}

void ig_find_places(ig_gpu_builder *builder, const ig_matmul_step *step, ig_places *places) {
    *places = (ig_places){.batch_rank = step->batch_rank};
    ig_space space = ig_matmul_accesses(step, places->accesses);
    const ig_access *left = &places->accesses[IG_MATMUL_LEFT];
    const ig_access *right = &places->accesses[IG_MATMUL_RIGHT];
    while (places->batch_rank && (!right->map.strides[places->batch_rank - 1] ||
                                  space.sizes[places->batch_rank - 1] == 1))
        places->batch_rank--;
    for (int axis = 0; axis <= step->batch_rank + IG_ROWS_AXIS; axis++)
        add_axis(&places->outers[IG_MATMUL_LEFT], left, &space, axis);
    for (int axis = 0; axis <= step->batch_rank + IG_COLUMNS_AXIS; axis++)
        if (axis < places->batch_rank || axis == step->batch_rank + IG_COLUMNS_AXIS)
            add_axis(&places->outers[IG_MATMUL_RIGHT], right, &space, axis);
    add_terms(places, &space, step->batch_rank + IG_DEPTH_AXIS);

    ig_kernel whole = {
        .rank = (int)space.rank, .access_count = IG_MATMUL_ACCESSES, .accesses = places->accesses};
    memcpy(whole.sizes, space.sizes, sizeof whole.sizes);
    whole.sizes[step->batch_rank + IG_COLUMNS_AXIS] = 1;
    places->wide = ig_gpu_layout_of(builder, &whole, &(ig_grid){0}).wide;
}

int ig_longest_run(const ig_places *places, int side, bool along_terms, int most) {
    const ig_index *along = along_terms ? &places->terms[side] : &places->outers[side];
    const ig_index *other = along_terms ? &places->outers[side] : &places->terms[side];
    if (!along->rank || along->digits[along->rank - 1].stride != 1) return 1;
    const ig_digit *last = &along->digits[along->rank - 1];
    int64_t terms = places->accesses[side].map.offset | last->size | most;
    for (int k = 0; k < IG_MAX_BORDERS; k++) terms |= last->border_strides[k] != 0;
    for (int digit = 0; digit < along->rank - 1; digit++) terms |= along->digits[digit].stride;
    for (int digit = 0; digit < other->rank; digit++) terms |= other->digits[digit].stride;
    return 1 << __builtin_ctzll((uint64_t)terms);
}

static void write_step(const ig_gpu_layout *layout, const char *field, int64_t stride) {
    if (stride)
        ig_line(layout->builder, "place.%s += digit * %s;", field,
                stride == 1 ? "1" : ig_index_number(layout, stride).text);
}

/* `origin` is the access whose offsets the function adds, or NULL. */
static void define_index(const ig_gpu_layout *layout, const char *name, const ig_index *index,
                         const ig_access *origin) {
    ig_gpu_builder *builder = layout->builder;
    size_t start = builder->source.text.length;
    ig_line(builder, "ig_place place = {%s};",
            origin ? ig_index_number(layout, origin->map.offset).text : "0");
    for (int k = 0; origin && k < origin->border_count; k++)
        ig_line(builder, "place.q%d = %s;", k,
                ig_index_number(layout, origin->borders[k].coordinate.offset).text);
    ig_line(builder, "ix digit;");
    for (int number = index->rank - 1; number >= 0; number--) {
        const ig_digit *digit = &index->digits[number];
        ig_line(builder, "digit = %s;",
                number ? ig_divmod(layout, "index", digit->size).text : "index");
        write_step(layout, "at", digit->stride);
        for (int k = 0; k < IG_MAX_BORDERS; k++)
            write_step(layout, ig_phrase_of("q%d", k).text, digit->border_strides[k]);
    }
    ig_line(builder, "return place;");
    ig_end_function(builder, start,
                    ig_phrase_of("ig_place ig_%s(ix index, IG_KERNEL_PARAMETERS)", name).text);
}

void ig_define_places(const ig_gpu_layout *layout, const ig_places *places) {
    ig_gpu_builder *builder = layout->builder;
    const ig_access *left = &places->accesses[IG_MATMUL_LEFT];
    ig_text_print(&builder->head, "typedef struct { ix at");
    for (int k = 0; k < left->border_count; k++) ig_text_print(&builder->head, ", q%d", k);
    ig_text_print(&builder->head, "; } ig_place;\n");
    define_index(layout, "left_outer", &places->outers[IG_MATMUL_LEFT], left);
    define_index(layout, "right_outer", &places->outers[IG_MATMUL_RIGHT],
                 &places->accesses[IG_MATMUL_RIGHT]);
    define_index(layout, "left_term", &places->terms[IG_MATMUL_LEFT], NULL);
    define_index(layout, "right_term", &places->terms[IG_MATMUL_RIGHT], NULL);

    size_t start = builder->source.text.length;
    ig_line(builder, "bool inside = true;");
    for (int k = 0; k < left->border_count; k++)
        ig_line(builder, "inside &= (ux)(outer.q%d + term.q%d) < (ux)%s;", k, k,
                ig_index_number(layout, left->borders[k].size).text);
    ig_line(builder, "return inside;");
    ig_end_function(builder, start,
                    "bool ig_is_inside(ig_place outer, ig_place term, IG_KERNEL_PARAMETERS)");
}
