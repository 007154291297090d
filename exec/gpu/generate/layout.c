#include "exec/gpu/generate/layout.h"

#include <stdlib.h>

#include "fuse/border.h"
#include "fuse/shared_region.h"

enum { MOST_NARROW = 1 << 30 }; /* leaves 32 bits room for vectors and threads beyond the end */

extern const char ig_embedded_halves[], ig_embedded_vectors[];

/* Whether the map, times `scale`, goes beyond what a narrow index may hold. */
static bool reaches_far(const ig_kernel *kernel, const ig_map *map, int64_t scale) {
    ig_span reached = ig_map_span(map, kernel->rank, kernel->sizes);
    return ig_larger(-reached.first, reached.end) > MOST_NARROW / scale;
}

/* A slice of a padded tensor may lie far outside a small buffer. */
static bool has_far_borders(const ig_kernel *kernel, const ig_access *access) {
    bool loads = access->buffer != IG_NONE;
    for (int i = 0; i < access->border_count; i++) {
        const ig_border *border = &access->borders[i];
        int64_t scale = loads ? ig_larger(1, llabs(border->step) / border->unit) : 1;
        if (reaches_far(kernel, &border->coordinate, scale) ||
            border->size * border->unit > MOST_NARROW / scale)
            return true;
    }
    return loads && access->border_count && reaches_far(kernel, &access->map, 1);
}

static bool needs_wide_index(const ig_plan *plan, const ig_kernel *kernel) {
    for (int i = 0; i < kernel->access_count; i++) {
        int buffer = kernel->accesses[i].buffer;
        if (buffer != IG_NONE && plan->buffers[buffer].count > MOST_NARROW) return true;
        if (has_far_borders(kernel, &kernel->accesses[i])) return true;
    }
    return ig_kernel_points(kernel, ig_all_axes(kernel)) > MOST_NARROW;
}

ig_gpu_layout ig_gpu_layout_of(ig_gpu_builder *builder, const ig_kernel *kernel,
                               const ig_grid *grid) {
    return (ig_gpu_layout){.builder = builder,
                           .kernel = kernel,
                           .grid = grid,
                           .last = kernel->rank - 1,
                           .lanes = grid->lanes,
                           .wide = needs_wide_index(builder->plan, kernel)};
}

ig_phrase ig_pointer_of(const ig_gpu_layout *layout, const ig_instruction *instruction) {
    const ig_access *access = &layout->kernel->accesses[instruction->access];
    if (ig_is_shared(layout, access))
        return ig_phrase_of("t%d", ig_find_shared_box(layout->region, access->buffer));
    return ig_buffer_pointer(layout->builder, access->buffer, ig_bits_type(instruction->dtype),
                             instruction->op == IG_OP_STORE);
}

void ig_define_index(const ig_gpu_layout *layout) {
    ig_include(layout->builder, layout->wide ? "typedef i64 ix;\ntypedef u64 ux;\n"
                                             : "typedef i32 ix;\ntypedef u32 ux;\n");
}

void ig_begin_kernel(const ig_gpu_layout *layout) {
    ig_gpu_builder *builder = layout->builder;
    ig_define_index(layout);
    if (ig_kernel_has(layout->kernel, IG_OP_TO_HALF) ||
        ig_kernel_has(layout->kernel, IG_OP_TO_BFLOAT))
        ig_include(builder, ig_embedded_halves);
    if (layout->lanes == 1) return;
    ig_include(builder, ig_embedded_vectors);
    int64_t extent = layout->kernel->sizes[layout->last];
    ig_line(builder, "const ix extent = %s;", ig_index_number(layout, extent).text);
    if (layout->grid->aligned_store != IG_NONE || layout->grid->phase)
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

void ig_write_store_alignment(const ig_gpu_layout *layout) {
    const ig_access *store = &layout->kernel->accesses[layout->grid->aligned_store];
    ig_write_position(layout, "early", "ix", &store->map, 0);
    ig_line(layout->builder, "early &= %d, c%d -= early;", layout->lanes - 1, layout->last);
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
                    ig_divmod(layout, rest.text,
                              ig_count_vectors(layout->kernel, layout->grid, 1U << axis))
                        .text);
    if (!(axes >> layout->last & 1) || layout->lanes == 1) return;
    ig_line(builder, "c%d *= %d;", layout->last, layout->lanes);
    if (layout->grid->aligned_store != IG_NONE) ig_write_store_alignment(layout);
}

static void write_sum(const ig_gpu_layout *layout, const char *name, const char *type,
                      const ig_map *map, int64_t shift, char coordinate) {
    ig_template *source = &layout->builder->source;
    ig_indent(layout->builder);
    ig_text_print(&source->text, "%s %s = (%s)%s", type, name, type,
                  ig_template_number(source, map->offset + shift).text);
    for (int axis = 0; axis <= layout->last; axis++) {
        int64_t stride = map->strides[axis];
        if (axis == layout->last && ig_is_near(stride))
            ig_text_print(&source->text, " + (%s)%c%d * %d", type, coordinate, axis, (int)stride);
        else if (stride)
            ig_text_print(&source->text, " + (%s)%c%d * (%s)%s", type, coordinate, axis, type,
                          ig_template_number(source, stride).text);
    }
    ig_text_append(&source->text, ";\n", 2);
}

void ig_write_position(const ig_gpu_layout *layout, const char *name, const char *type,
                       const ig_map *map, int64_t shift) {
    write_sum(layout, name, type, map, shift, 'c');
}

void ig_write_access_position(const ig_gpu_layout *layout, const char *name, const char *type,
                              const ig_access *access, int64_t shift) {
    write_sum(layout, name, type, &access->map, shift, ig_is_shared(layout, access) ? 'u' : 'c');
}

ig_phrase ig_lane_position(const ig_gpu_layout *layout, const char *first, const char *type,
                           const ig_map *map) {
    int64_t stride = map->strides[layout->last];
    if (stride == 0) return ig_phrase_of("%s", first);
    if (ig_is_near(stride)) return ig_phrase_of("%s + (%s)lane * %d", first, type, (int)stride);
    return ig_phrase_of("%s + (%s)lane * (%s)%s", first, type, type,
                        ig_template_number(&layout->builder->source, stride).text);
}
