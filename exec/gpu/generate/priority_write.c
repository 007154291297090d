/* Scatters in which the last update wins, as priority writes. An update's priority is one more than
 * its coordinate in the row. One launch finds the highest for each element by atomic maxima, and
 * another stores the updates that have it. */
#include <stdlib.h>

#include "exec/gpu/generate/scatter.h"

enum {
    CONTENDED = 8, /* updates for each element, from which it pays to read before each atomic */
    SPARSE = 4,    /* elements for each update, beyond which only the updated ones are visited */
};

extern const char ig_embedded_priority_write[];

typedef struct priority_write {
    const ig_scatterer *scatter;
    int row_axis;
    unsigned shared_axes; /* kept ones, along which updates share their index and so a priority */
    unsigned own_axes;    /* the other kept ones */
    size_t priorities;    /* in scratch memory */
    bool contended;
} priority_write;

/* The highest priorities are dense, and in the order of the target. This is their stride where the
 * target's is `stride`, or their count for INT64_MAX. */
static int64_t cell_stride(const priority_write *self, int64_t stride) {
    const ig_kernel *kernel = self->scatter->layout.kernel;
    const ig_access *target = self->scatter->target;
    int64_t product = llabs(target->step) < llabs(stride) ? target->limit : 1;
    for (int axis = 0; axis < kernel->rank; axis++)
        if (self->own_axes >> axis & 1 && llabs(target->map.strides[axis]) < llabs(stride))
            product *= kernel->sizes[axis];
    return product;
}

static ig_phrase lane_coordinate(const ig_gpu_layout *layout, int axis) {
    return ig_phrase_of(axis == layout->last && layout->lanes > 1 ? "(c%d + lane)" : "c%d", axis);
}

/* Declares `highest`, which points at an element's highest priority, and its number, `cell`. */
static void write_cell(const priority_write *self, const ig_gpu_layout *layout, const char *index) {
    ig_gpu_builder *builder = layout->builder;
    const ig_access *target = self->scatter->target;
    ig_line(builder, "ix cell = (ix)%s * %s;", index,
            ig_index_number(layout, cell_stride(self, target->step)).text);
    for (int axis = 0; axis <= layout->last; axis++)
        if (self->own_axes >> axis & 1)
            ig_line(builder, "cell += %s * %s;", lane_coordinate(layout, axis).text,
                    ig_index_number(layout, cell_stride(self, target->map.strides[axis])).text);
    ig_line(builder, "IG_GLOBAL u32 *highest = %s + cell;",
            ig_scratch_pointer(builder, self->priorities, "u32").text);
}

static void clear_cell(const ig_scatterer *updates, const char *index, const char *value) {
    (void)value;
    write_cell(updates->method, &updates->layout, index);
    ig_line(updates->layout.builder, "*highest = 0;");
}

static void raise_priority(const ig_scatterer *updates, const char *index, const char *value) {
    const priority_write *self = updates->method;
    ig_gpu_builder *builder = updates->layout.builder;
    (void)value;
    write_cell(self, &updates->layout, index);
    ig_line(builder, "if (!ig_is_followed(cell)) ig_raise_priority(highest, (u32)%s + 1, %s);",
            lane_coordinate(&updates->layout, self->row_axis).text,
            ig_template_parameter(&builder->source, self->contended).text);
}

static void store_if_highest(const ig_scatterer *updates, const char *index, const char *value) {
    const priority_write *self = updates->method;
    write_cell(self, &updates->layout, index);
    ig_line(updates->layout.builder, "if (*highest == (u32)%s + 1) %s[at] = %s;",
            lane_coordinate(&updates->layout, self->row_axis).text, ig_target_pointer(updates).text,
            value);
}

static void store_fetched(const ig_body *body, int index) {
    const ig_scatterer *scatter = body->context;
    (void)index;
    ig_line(body->layout->builder, "%s[at] = %s;", ig_target_pointer(scatter).text,
            ig_update_value(scatter, body).text);
}

/* The update, and the checks that the search for priorities made only in part. The index is known.
 */
static void choose_update(const priority_write *self, bool *chosen) {
    const ig_kernel *kernel = self->scatter->layout.kernel;
    const ig_instruction *sink = self->scatter->sink;
    for (int i = 0; i < kernel->instruction_count; i++)
        chosen[i] = i == sink->operands[1] || (kernel->instructions[i].op == IG_OP_CHECK &&
                                               kernel->instructions[i].varies & self->shared_axes);
    ig_choose_operands(kernel, chosen, true);
    chosen[sink - kernel->instructions] = true;
}

/* A thread for each element of the target computes the update that won it, so that only loads are
 * scattered. */
static void fetch_winners(const priority_write *self) {
    const ig_scatterer *scatter = self->scatter;
    ig_kernel elements = *scatter->layout.kernel;
    ig_gpu_builder *builder = scatter->layout.builder;
    bool *chosen = ig_gpu_calloc(builder, (size_t)elements.instruction_count);
    if (!chosen) return;
    choose_update(self, chosen);
    elements.sizes[self->row_axis] = scatter->target->limit;
    ig_gpu_layout layout = scatter->layout;
    layout.kernel = &elements;
    layout.grid = &(ig_grid){.lanes = 1, .aligned_store = IG_NONE};
    layout.lanes = 1;
    ig_map positions = scatter->target->map;
    positions.strides[self->row_axis] = scatter->target->step;
    int64_t count = ig_kernel_points(&elements, ig_all_axes(&elements));

    ig_begin_kernel(&layout);
    ig_line(builder, "const ix vector = (ix)IG_BLOCK_INDEX * %d + IG_THREAD;", IG_BLOCK);
    ig_line(builder, "if (vector >= %s) return;", ig_index_number(&layout, count).text);
    ig_write_coordinates(&layout, ig_all_axes(&elements), "vector");
    write_cell(self, &layout, lane_coordinate(&layout, self->row_axis).text);
    ig_write_position(&layout, "at", "ix", &positions, 0);
    ig_line(builder, "if (*highest == 0) return;");
    ig_line(builder, "c%d = (ix)(*highest - 1);", self->row_axis);
    ig_write_body(&(ig_body){.layout = &layout,
                             .stage = elements.stages,
                             .chosen = chosen,
                             .write_sink = store_fetched,
                             .context = scatter});
    ig_end_launch(builder, ig_divide_up(count, IG_BLOCK), IG_BLOCK);
    free(chosen);
}

static void write_launch(const priority_write *self, ig_scatterer updates,
                         ig_update_writer *write) {
    updates.write_update = write;
    updates.method = self;
    if (write == raise_priority) {
        updates.backward = true; /* the likely winners go first */
        updates.reach =
            updates.target->limit * cell_stride(self, updates.target->step) * (int)sizeof(uint32_t);
    }
    ig_write_each_update(&updates, write == raise_priority ? ig_embedded_priority_write : NULL);
}

void ig_write_priority_scatter(const ig_scatterer *scatter) {
    ig_gpu_builder *builder = scatter->layout.builder;
    ig_kernel distinct = *scatter->layout.kernel;
    unsigned kept = ig_all_axes(&distinct) & ~distinct.row_axes;
    unsigned varies = distinct.instructions[scatter->sink->operands[0]].varies;
    priority_write self = {
        scatter, __builtin_ctz(distinct.row_axes), kept & ~varies, kept & varies, 0, false};
    for (int axis = 0; axis < distinct.rank; axis++)
        if (self.shared_axes >> axis & 1) distinct.sizes[axis] = 1;
    ig_scatterer search = *scatter;
    ig_grid grid;
    search.layout =
        ig_gpu_layout_of(builder, &distinct, ig_choose_grid(builder->plan, &distinct, &grid));

    int64_t cells = cell_stride(&self, INT64_MAX), bytes = cells * (int)sizeof(uint32_t);
    int64_t updates = ig_kernel_points(&distinct, ig_all_axes(&distinct));
    self.priorities = ig_reserve_scratch(builder, bytes);
    self.contended = updates / CONTENDED >= cells;
    if (cells / SPARSE > updates) {
        write_launch(&self, search, clear_cell);
        write_launch(&self, search, raise_priority);
        write_launch(&self, *scatter, store_if_highest);
    } else {
        ig_write_clearing(builder, self.priorities, bytes);
        write_launch(&self, search, raise_priority);
        fetch_winners(&self);
    }
}
