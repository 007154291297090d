/* Kernels that scatter, by the methods of fuse/schedule/grid.h. */
#include "exec/gpu/generate/scatter.h"

#include <stdlib.h>

#include "exec/gpu/generate/skeletons.h"
#include "exec/gpu/generate/subgroup.h"

enum { LIMB_SUM_BITS = 62 }; /* that the sum in one word of a fixed-point number may fill */

extern const char ig_embedded_accumulate[], ig_embedded_fixed_point[];

ig_phrase ig_target_pointer(const ig_scatterer *self) {
    return ig_buffer_pointer(self->layout.builder, self->target->buffer, ig_dtype_name(self->dtype),
                             true);
}

ig_phrase ig_update_value(const ig_scatterer *self, const ig_body *body) {
    ig_phrase value = ig_operand(body, (int)(self->sink - self->layout.kernel->instructions), 1);
    if (!ig_is_float(self->sink->dtype) || ig_is_float(self->dtype)) return value;
    return ig_phrase_of("ig_%s_to_bits(%s)", ig_dtype_name(self->sink->dtype), value.text);
}

static int64_t passes_for(const ig_scatterer *self) {
    return ig_scatter_passes(&self->layout.builder->plan->target.gpu, self->layout.kernel,
                             self->reach);
}

static void aim_at(ig_scatterer *self, int index) {
    self->sink = &self->layout.kernel->instructions[index];
    self->target = &self->layout.kernel->accesses[self->sink->access];
}

/* Which of the kernel's scatters this is, from 0. */
static int number_of(const ig_scatterer *self) {
    int number = 0;
    for (const ig_instruction *other = self->layout.kernel->instructions; other < self->sink;
         other++)
        number += other->op == IG_OP_SCATTER;
    return number;
}

static void write_sink(const ig_body *body, int index) {
    ig_scatterer self = *(const ig_scatterer *)body->context;
    ig_gpu_builder *builder = self.layout.builder;
    ig_phrase which = ig_operand(body, index, 0);
    aim_at(&self, index);
    if (passes_for(&self) > 1)
        ig_line(builder, "if (live & ((ux)((ix)%s - pass * range) < (ux)range)) {", which.text);
    else
        ig_line(builder, "if (live) {");
    ig_line(builder, "const ix at = %s;", ig_indexed_position(body, index).text);
    self.write_update(&self, which.text, ig_update_value(&self, body).text);
    ig_line(builder, "}");
}

static void write_updates(const ig_scatterer *self, unsigned axes) {
    ig_write_coordinates(&self->layout, axes, "vector");
    ig_write_body(&(ig_body){.layout = &self->layout,
                             .stage = self->layout.kernel->stages,
                             .write_sink = write_sink,
                             .context = self});
}

void ig_write_each_update(const ig_scatterer *self, const char *source) {
    const ig_gpu_layout *layout = &self->layout;
    ig_gpu_builder *builder = layout->builder;
    unsigned axes = ig_all_axes(layout->kernel);
    int64_t vectors = ig_count_vectors(layout->kernel, layout->grid, axes),
            blocks = ig_divide_up(vectors, IG_BLOCK);
    int64_t passes = passes_for(self);
    ig_begin_kernel(layout);
    if (source) ig_include(builder, source);
    ig_line(builder, "ix block = IG_BLOCK_INDEX, pass = block;");
    if (passes > 1) {
        ig_line(builder, "block = %s;", ig_divmod(layout, "pass", blocks).text);
        ig_line(builder, "const ix range = %s;",
                ig_index_number(layout, ig_divide_up(self->target->limit, passes)).text);
    }
    if (self->backward)
        ig_line(builder, "block = %s - block;", ig_index_number(layout, blocks - 1).text);
    ig_line(builder, "const ix vector = block * %d + IG_THREAD;", IG_BLOCK);
    ig_line(builder, "if (vector >= %s) return;", ig_index_number(layout, vectors).text);
    write_updates(self, axes);
    ig_end_launch(builder, blocks * passes, IG_BLOCK);
}

/* What accumulate.inc needs. */
static void define_atomics(const ig_scatterer *self) {
    ig_gpu_builder *builder = self->layout.builder;
    ig_op combine = self->sink->combine;
    int width = ig_width(self->dtype), word = width == 8 ? 8 : 4;
    ig_define_accumulator(builder, ig_plain_total(combine, self->dtype));
    ig_define(builder, "IG_BITS", "%d", 8 * width);
    ig_define(builder, "IG_ADDS", "%d", combine == IG_OP_ADD);
    ig_define(builder, "IG_WORD", "%s",
              ig_dtype_name(ig_integer_dtype(word, ig_is_signed(self->dtype))));
    if (ig_is_float(self->dtype)) {
        ig_define(builder, "IG_FROM_BITS", "ig_%s_from_bits", ig_dtype_name(self->dtype));
        ig_define(builder, "IG_TO_BITS", "ig_%s_to_bits", ig_dtype_name(self->dtype));
    } else if (combine != IG_OP_MUL) {
        ig_define(builder, "IG_ATOMIC", "ig_atomic_%s_%d", ig_ops[combine].name, 8 * word);
        ig_define(builder, "IG_POST", "ig_post_%s_%d", ig_ops[combine].name, 8 * word);
    }
}

static void accumulate(const ig_scatterer *self, const char *index, const char *value) {
    (void)index;
    ig_line(self->layout.builder, "ig_accumulate(%s + at, %s);", ig_target_pointer(self).text,
            value);
}

static void write_atomic(ig_scatterer *self) {
    self->write_update = accumulate;
    self->reach = self->target->limit * llabs(self->target->step) * ig_width(self->dtype) *
                  self->layout.grid->scatter.targets;
    define_atomics(self);
    ig_write_each_update(self, ig_embedded_accumulate);
}

static void combine_alone(const ig_scatterer *self, const char *index, const char *value) {
    ig_gpu_builder *builder = self->layout.builder;
    ig_phrase target = ig_target_pointer(self);
    (void)index;
    if (self->sink->combine == IG_OP_STORE)
        ig_line(builder, "%s[at] = %s;", target.text, value);
    else
        ig_line(builder, "%s[at] = %s(%s[at], %s);", target.text,
                ig_combine_function(self->sink->combine, self->dtype).text, target.text, value);
}

/* A thread for each row. */
static void write_serial(ig_scatterer *self) {
    const ig_gpu_layout *layout = &self->layout;
    ig_gpu_builder *builder = layout->builder;
    self->write_update = combine_alone;
    ig_begin_kernel(layout);
    ig_write_subgroups(layout, &layout->grid->subgroups);
    ig_line(builder, "IG_NO_UNROLL for (ix vector = 0; active && vector < length; vector++) {");
    write_updates(self, layout->kernel->row_axes);
    ig_line(builder, "}");
    ig_end_launch(builder, ig_row_blocks(&layout->grid->subgroups), IG_BLOCK);
}

static void add_to_bin(const ig_scatterer *self, const char *index, const char *value) {
    (void)index;
    ig_line(self->layout.builder, "ig_add_to_bin(bins, %d * count + (int)at, replica_bits, %s);",
            number_of(self), value);
}

static void empty_bins(ig_scatterer self) {
    for (int i = 0; i < self.layout.kernel->instruction_count; i++) {
        if (self.layout.kernel->instructions[i].op != IG_OP_SCATTER) continue;
        aim_at(&self, i);
        ig_line(self.layout.builder,
                "ig_empty_bins(bins + (%d * count << replica_bits), count, replica_bits, %s);",
                number_of(&self), ig_target_pointer(&self).text);
    }
}

static void write_binned(ig_scatterer *self, int64_t count) {
    const ig_gpu_layout *layout = &self->layout;
    ig_gpu_builder *builder = layout->builder;
    unsigned axes = ig_all_axes(layout->kernel);
    const ig_scatter_grid *bins = &layout->grid->scatter;
    int64_t vectors = ig_count_vectors(layout->kernel, layout->grid, axes), blocks = bins->blocks;
    self->write_update = add_to_bin;
    if (bins->small_sums) ig_define(builder, "IG_SMALL_SUMS", "1");
    ig_begin_kernel(layout);
    define_atomics(self);
    ig_define(builder, "IG_BIN_BYTES", "%d", IG_BIN_BYTES);
    ig_include(builder, ig_embedded_accumulate);
    ig_line(builder, "IG_SHARED ig_bin bins[IG_BIN_BYTES / sizeof(ig_bin)];");
    ig_line(builder, "const int count = (int)%s;", ig_index_number(layout, count).text);
    ig_line(builder, "const int replica_bits = (int)%s;",
            ig_index_number(layout, bins->replica_bits).text);
    ig_line(builder, "const ix vectors = %s;", ig_index_number(layout, vectors).text);
    ig_line(builder, "const ix stride = %s;", ig_index_number(layout, blocks * IG_BLOCK).text);
    ig_line(builder, "ig_clear_bins(bins, %d * count, replica_bits);", bins->targets);
    ig_line(builder, "_Pragma(\"unroll 2\")");
    ig_line(builder,
            "for (ix vector = (ix)IG_BLOCK_INDEX * %d + IG_THREAD; vector < vectors; "
            "vector += stride) {",
            IG_BLOCK);
    write_updates(self, axes);
    ig_line(builder, "}");
    empty_bins(*self);
    ig_end_launch(builder, blocks, IG_BLOCK);
}

/* One of the four launches that fixed_point.inc describes. */
typedef struct fixed_point_launch {
    const char *function;
    size_t sums; /* in scratch memory */
    int limb_bits;
} fixed_point_launch;

static void visit_sum(const ig_scatterer *self, const char *index, const char *value) {
    const fixed_point_launch *launch = self->method;
    ig_gpu_builder *builder = self->layout.builder;
    ig_phrase sums = ig_scratch_pointer(builder, launch->sums, "u64");
    (void)index;
    ig_line(builder, "%s(%s + (i64)at * (IG_LIMBS + 1), %s, (int)%s, %s + at);", launch->function,
            sums.text, value, ig_template_parameter(&builder->source, launch->limb_bits).text,
            ig_target_pointer(self).text);
}

static void write_fixed_point(ig_scatterer *self, int64_t count, int64_t length) {
    static const char *const functions[] = {"ig_clear_sum", "ig_find_scale", "ig_add_to_sum",
                                            "ig_flush_sum"};
    ig_gpu_builder *builder = self->layout.builder;
    /* Enough that all which is cut off a row's updates is less than one rounding of the largest. */
    int limbs = self->dtype == IG_F64 ? 3 : 2;
    fixed_point_launch launch = {
        .sums = ig_reserve_scratch(builder, count * (limbs + 1) * (int)sizeof(uint64_t)),
        .limb_bits = LIMB_SUM_BITS - ig_log2_up(length)};
    self->write_update = visit_sum;
    self->method = &launch;
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        launch.function = functions[i];
        ig_define(builder, "IG_VALUE", "%s", ig_dtype_name(self->dtype));
        ig_define(builder, "IG_LIMBS", "%d", limbs);
        ig_write_each_update(self, ig_embedded_fixed_point);
    }
    self->method = NULL;
}

void ig_write_scatter(ig_gpu_builder *builder, const ig_kernel *kernel, const ig_grid *grid) {
    const ig_instruction *sink = ig_find_instruction(kernel, IG_OP_SCATTER);
    bool compares = sink->combine == IG_OP_MINIMUM || sink->combine == IG_OP_MAXIMUM;
    bool only_bits = !compares && (sink->combine == IG_OP_STORE || !ig_is_float(sink->dtype));
    ig_scatterer self = {.layout = ig_gpu_layout_of(builder, kernel, grid),
                         .sink = sink,
                         .target = &kernel->accesses[sink->access],
                         .dtype = only_bits ? ig_integer_dtype(ig_width(sink->dtype), false)
                                            : sink->dtype};
    int64_t count = builder->plan->buffers[self.target->buffer].count;
    switch (grid->scatter.method) {
    case IG_SCATTER_ATOMIC: write_atomic(&self); break;
    case IG_SCATTER_BINNED: write_binned(&self, count); break;
    case IG_SCATTER_SERIAL: write_serial(&self); break;
    case IG_SCATTER_PRIORITY: ig_write_priority_scatter(&self); break;
    case IG_SCATTER_FIXED_POINT:
        write_fixed_point(&self, count, ig_kernel_points(kernel, kernel->row_axes));
        break;
    }
}
