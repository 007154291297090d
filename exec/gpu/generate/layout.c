#include "exec/gpu/generate/layout.h"

enum {
    MOST_NARROW = 1 << 30,   /* leaves 32 bits room for vectors and threads beyond the end */
    MOST_UNROLLED = 1536,    /* instructions times lanes; compile time grows with it */
    MOST_LOADED = 32,        /* bytes of one load for each thread; more would waste the cache */
    LEAST_RAGGED_VECTORS = 4 /* in a row that ends inside a vector */
};

extern const char ig_embedded_vectors[];

int64_t ig_saturating_threads(const ig_gpu_builder *builder) {
    return (int64_t)builder->traits->units * 2 * IG_BLOCK;
}

static bool needs_wide_index(const ig_plan *plan, const ig_kernel *kernel) {
    for (int i = 0; i < kernel->access_count; i++) {
        int buffer = kernel->accesses[i].buffer;
        if (buffer != IG_NONE && plan->buffers[buffer].count > MOST_NARROW) return true;
    }
    return ig_kernel_points(kernel, ig_all_axes(kernel)) > MOST_NARROW;
}

/* As many as fill a vector of the narrowest element, unless the wider ones would overflow
 * theirs. */
static int choose_lanes(const ig_kernel *kernel) {
    int last = kernel->rank - 1;
    int64_t wanted = 1, most = MOST_UNROLLED / kernel->instruction_count;
    for (int i = 0; i < kernel->instruction_count; i++) {
        const ig_instruction *instruction = &kernel->instructions[i];
        bool stores = instruction->op == IG_OP_STORE;
        if (!stores && instruction->op != IG_OP_LOAD) continue;
        int64_t stride = kernel->accesses[instruction->access].map.strides[last];
        int width = ig_width(instruction->dtype);
        if (!ig_is_near(stride)) continue;
        wanted = ig_larger(wanted, IG_VECTOR_BYTES / width);
        most = ig_lesser(most, (stores ? IG_VECTOR_BYTES : MOST_LOADED) / width);
    }
    int64_t lanes = wanted, size = kernel->sizes[last];
    while (lanes > 1 && (lanes > most || (size % lanes && size < LEAST_RAGGED_VECTORS * lanes)))
        lanes /= 2;
    return (int)lanes;
}

ig_gpu_layout ig_choose_layout(ig_gpu_builder *builder, const ig_kernel *kernel,
                               int64_t least_points) {
    bool few = ig_kernel_points(kernel, ig_all_axes(kernel)) < least_points;
    return (ig_gpu_layout){
        .builder = builder,
        .kernel = kernel,
        .last = kernel->rank - 1,
        .wide = needs_wide_index(builder->plan, kernel),
        .lanes = few ? 1 : choose_lanes(kernel),
    };
}

const ig_instruction *ig_find_instruction(const ig_kernel *kernel, ig_op op) {
    const ig_instruction *instruction = kernel->instructions;
    while (instruction->op != op) instruction++;
    return instruction;
}

static int64_t vectors_along(const ig_gpu_layout *layout, int axis) {
    int64_t size = layout->kernel->sizes[axis];
    if (axis != layout->last) return size;
    return ig_divide_up(size + (layout->aligned_to ? layout->lanes - 1 : 0), layout->lanes);
}

int64_t ig_vector_count(const ig_gpu_layout *layout, unsigned axes) {
    int64_t count = 1;
    for (int axis = 0; axis <= layout->last; axis++)
        if (axes >> axis & 1) count *= vectors_along(layout, axis);
    return count;
}

int ig_alignment(const ig_gpu_layout *layout, const ig_access *access, int64_t shift, int width) {
    static const ig_map origin;
    const ig_map *map = &access->map,
                 *store = layout->aligned_to ? &layout->aligned_to->map : &origin;
    int64_t stride = map->strides[layout->last];
    int64_t terms = (map->offset + shift - stride * store->offset) | stride * layout->lanes;
    for (int axis = 0; axis < layout->last; axis++)
        terms |= map->strides[axis] - stride * store->strides[axis];
    return 1 << __builtin_ctzll((uint64_t)terms * (uint64_t)width | IG_VECTOR_BYTES);
}

static bool scatters_lanes(const ig_gpu_layout *layout, const ig_instruction *store) {
    const ig_access *access = &layout->kernel->accesses[store->access];
    int64_t stride = access->map.strides[layout->last];
    int width = ig_width(store->dtype), bytes = width * layout->lanes;
    if (stride != 1) return stride != 0;
    return ig_alignment(layout, access, 0, width) < bytes;
}

void ig_fit_lanes_to_stores(ig_gpu_layout *layout) {
    const ig_kernel *kernel = layout->kernel;
    for (const ig_stage *stage = kernel->stages; stage < kernel->stages + kernel->stage_count;
         stage++)
        for (int i = 0; stage->per_point && i < stage->count; i++) {
            const ig_instruction *store = &kernel->instructions[stage->instructions[i]];
            while (store->op == IG_OP_STORE && layout->lanes > 1 && scatters_lanes(layout, store))
                layout->lanes /= 2;
        }
    if (layout->lanes == 1) layout->aligned_to = NULL;
}

void ig_begin_kernel(const ig_gpu_layout *layout) {
    ig_gpu_builder *builder = layout->builder;
    ig_include(builder, layout->wide ? "typedef i64 ix;\ntypedef u64 ux;\n"
                                     : "typedef i32 ix;\ntypedef u32 ux;\n");
    if (layout->lanes == 1) return;
    ig_include(builder, ig_embedded_vectors);
    int64_t extent = layout->kernel->sizes[layout->last];
    ig_line(builder, "const ix extent = %s;", ig_index_number(layout, extent).text);
    if (layout->aligned_to)
        ig_line(builder, "const bool ragged = true;");
    else
        ig_line(builder, "const bool ragged = extent %% %d != 0;", layout->lanes);
}

ig_phrase ig_index_number(const ig_gpu_layout *layout, int64_t value) {
    return ig_phrase_of("(ix)%s", ig_template_number(&layout->builder->source, value).text);
}

ig_phrase ig_divmod(const ig_gpu_layout *layout, const char *rest, int64_t size) {
    ig_template *source = &layout->builder->source;
    ig_phrase divisor = ig_index_number(layout, size);
    if (layout->wide) return ig_phrase_of("ig_divmod_i64(&%s, %s)", rest, divisor.text);
    /* The reciprocal, rounded up, without its leading bit. It is exact for dividends below 2^31. */
    int shift = ig_log2_up(size);
    ig_phrase multiplier =
        ig_template_number(source, (((INT64_C(1) << shift) - size) << 32) / size + 1);
    return ig_phrase_of("ig_divmod_i32(&%s, %s, (u32)%s, (int)%s)", rest, divisor.text,
                        multiplier.text, ig_template_number(source, shift).text);
}

static void write_last_coordinate(const ig_gpu_layout *layout) {
    ig_gpu_builder *builder = layout->builder;
    ig_line(builder, "c%d *= %d;", layout->last, layout->lanes);
    if (!layout->aligned_to) return;
    ig_write_position(layout, "stored_at", "ix", &layout->aligned_to->map, 0);
    ig_line(builder, "c%d -= stored_at & %d;", layout->last, layout->lanes - 1);
}

void ig_write_coordinates(const ig_gpu_layout *layout, unsigned axes, const char *vector) {
    if (!axes) return;
    ig_gpu_builder *builder = layout->builder;
    int first = __builtin_ctz(axes);
    ig_line(builder, "ix c%d = %s;", first, vector);
    ig_phrase rest = ig_phrase_of("c%d", first);
    for (int axis = layout->last; axis > first; axis--)
        if (axes >> axis & 1)
            ig_line(builder, "ix c%d = %s;", axis,
                    ig_divmod(layout, rest.text, vectors_along(layout, axis)).text);
    if (axes >> layout->last & 1 && layout->lanes > 1) write_last_coordinate(layout);
}

void ig_write_position(const ig_gpu_layout *layout, const char *name, const char *type,
                       const ig_map *map, int64_t shift) {
    ig_template *source = &layout->builder->source;
    ig_indent(layout->builder);
    ig_text_print(&source->text, "const %s %s = (%s)%s", type, name, type,
                  ig_template_number(source, map->offset + shift).text);
    for (int axis = 0; axis <= layout->last; axis++) {
        int64_t stride = map->strides[axis];
        if (axis == layout->last && ig_is_near(stride))
            ig_text_print(&source->text, " + (%s)c%d * %d", type, axis, (int)stride);
        else if (stride)
            ig_text_print(&source->text, " + (%s)c%d * (%s)%s", type, axis, type,
                          ig_template_number(source, stride).text);
    }
    ig_text_append(&source->text, ";\n", 2);
}
