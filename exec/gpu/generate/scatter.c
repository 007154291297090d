/* Kernels that scatter. Updates accumulate by atomics, through bins in shared memory where the
 * target is small. Where order matters, as it does to floats and when the last update wins, or
 * where the device lacks the atomics, there are other methods. */
#include "exec/gpu/generate/scatter.h"

#include <stdlib.h>

#include "exec/gpu/generate/skeletons.h"
#include "exec/gpu/generate/subgroup.h"

enum {
    BIN_BYTES = 32 << 10,
    MOST_SPREAD = 5,     /* 32 bins for an element, one for each bank */
    UPDATES_PER_BIN = 2, /* the least that repay clearing and emptying it */
    BLOCKS_PER_UNIT = 4, /* that have room for their bins and registers at once */
    SHORT_ROW = 32,      /* one thread goes through it sooner than three launches do */
    TALLY_BITS = 62,     /* that a limb's sum may fill */
    MOST_TALLIED = 32,   /* bits in the length of a row */
    MOST_PASSES = 8,     /* over the updates */
};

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

/* Atomics that miss the cache are several times slower than reading the updates again. So where
 * they are many and scattered, and reach a few times what it holds, each pass over the updates
 * takes one range of indices. On an H100, half of the cache for a range is best. */
static int64_t passes_for(const ig_scatterer *self) {
    const ig_kernel *kernel = self->layout.kernel;
    int64_t cache = self->layout.builder->traits->cache_bytes;
    int64_t passes = cache ? ig_divide_up(self->reach, cache / 2) : 1;
    bool many = ig_kernel_points(kernel, kernel->row_axes) >= self->target->limit / 2;
    bool scattered = kernel->instructions[self->sink->operands[0]].varies >> self->layout.last & 1;
    return many && scattered && passes > 1 && passes <= MOST_PASSES ? passes : 1;
}

static void write_sink(const ig_body *body, int index) {
    const ig_scatterer *self = body->context;
    ig_gpu_builder *builder = self->layout.builder;
    ig_phrase which = ig_operand(body, index, 0);
    if (passes_for(self) > 1)
        ig_line(builder, "if (live & ((ux)((ix)%s - pass * range) < (ux)range)) {", which.text);
    else
        ig_line(builder, "if (live) {");
    ig_line(builder, "const ix at = %s;", ig_indexed_position(body, index).text);
    self->write_update(self, which.text, ig_update_value(self, body).text);
    ig_line(builder, "}");
}

static void write_updates(const ig_scatterer *self, unsigned axes) {
    ig_write_coordinates(&self->layout, axes, "vector");
    ig_write_body(&(ig_body){.layout = &self->layout,
                             .stage = self->layout.kernel->stages,
                             .write_sink = write_sink,
                             .context = self});
}

void ig_write_each_update(const ig_scatterer *given, const char *source) {
    ig_scatterer self = *given;
    const ig_gpu_layout *layout = &self.layout;
    ig_gpu_builder *builder = layout->builder;
    /* Where neighbouring points have neighbouring targets, threads of one lane coalesce. */
    if (ig_is_near(self.target->map.strides[layout->last])) self.layout.lanes = 1;
    unsigned axes = ig_all_axes(layout->kernel);
    int64_t vectors = ig_vector_count(layout, axes), blocks = ig_divide_up(vectors, IG_BLOCK);
    int64_t passes = passes_for(&self);
    ig_begin_kernel(layout);
    if (source) ig_include(builder, source);
    ig_line(builder, "ix block = IG_BLOCK_INDEX, pass = block;");
    if (passes > 1) {
        ig_line(builder, "block = %s;", ig_divmod(layout, "pass", blocks).text);
        ig_line(builder, "const ix range = %s;",
                ig_index_number(layout, ig_divide_up(self.target->limit, passes)).text);
    }
    if (self.backward)
        ig_line(builder, "block = %s - block;", ig_index_number(layout, blocks - 1).text);
    ig_line(builder, "const ix vector = block * %d + IG_THREAD;", IG_BLOCK);
    ig_line(builder, "if (vector >= %s) return;", ig_index_number(layout, vectors).text);
    write_updates(&self, axes);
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
    self->reach = self->target->limit * llabs(self->target->step) * ig_width(self->dtype);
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
    ig_gpu_layout *layout = &self->layout;
    ig_gpu_builder *builder = layout->builder;
    layout->lanes = 1;
    self->write_update = combine_alone;
    ig_subgroups subgroups = ig_subgroups_of(layout);
    ig_begin_kernel(layout);
    ig_write_subgroups(layout, &subgroups);
    ig_line(builder, "IG_NO_UNROLL for (ix vector = 0; active && vector < length; vector++) {");
    write_updates(self, layout->kernel->row_axes);
    ig_line(builder, "}");
    ig_end_launch(builder, ig_row_blocks(&subgroups), IG_BLOCK);
}

/* Whether it adds small integers, as counting does, so that all of them together fit 32 bits. */
static bool has_small_sums(const ig_scatterer *self, int64_t points) {
    const ig_instruction *update = &self->layout.kernel->instructions[self->sink->operands[1]];
    return self->sink->combine == IG_OP_ADD && update->range.low >= 0 &&
           update->range.high <= UINT32_MAX / points;
}

static void add_to_bin(const ig_scatterer *self, const char *index, const char *value) {
    (void)index;
    ig_line(self->layout.builder, "ig_add_to_bin(bins, (int)at, spread, %s);", value);
}

static void write_binned(ig_scatterer *self, int64_t count, int64_t room) {
    const ig_gpu_layout *layout = &self->layout;
    ig_gpu_builder *builder = layout->builder;
    unsigned axes = ig_all_axes(layout->kernel);
    int64_t vectors = ig_vector_count(layout, axes),
            points = ig_kernel_points(layout->kernel, axes);
    int64_t blocks = ig_lesser(
        ig_lesser(builder->traits->units * BLOCKS_PER_UNIT, ig_divide_up(vectors, IG_BLOCK)),
        points / (count * UPDATES_PER_BIN));
    int64_t most_bins = ig_lesser(room, points / blocks / UPDATES_PER_BIN);
    int spread = 0;
    while (spread < MOST_SPREAD && count << (spread + 1) <= most_bins) spread++;

    self->write_update = add_to_bin;
    if (has_small_sums(self, points)) ig_define(builder, "IG_SMALL_SUMS", "1");
    ig_begin_kernel(layout);
    define_atomics(self);
    ig_define(builder, "IG_BIN_BYTES", "%d", BIN_BYTES);
    ig_include(builder, ig_embedded_accumulate);
    ig_line(builder, "IG_SHARED ig_bin bins[IG_BIN_BYTES / sizeof(ig_bin)];");
    ig_line(builder, "const int count = (int)%s;", ig_index_number(layout, count).text);
    ig_line(builder, "const int spread = (int)%s;", ig_index_number(layout, spread).text);
    ig_line(builder, "const ix vectors = %s;", ig_index_number(layout, vectors).text);
    ig_line(builder, "const ix stride = %s;", ig_index_number(layout, blocks * IG_BLOCK).text);
    ig_line(builder, "ig_clear_bins(bins, count, spread);");
    ig_line(builder, "_Pragma(\"unroll 2\")");
    ig_line(builder,
            "for (ix vector = (ix)IG_BLOCK_INDEX * %d + IG_THREAD; vector < vectors; "
            "vector += stride) {",
            IG_BLOCK);
    write_updates(self, axes);
    ig_line(builder, "}");
    ig_line(builder, "ig_empty_bins(bins, count, spread, %s);", ig_target_pointer(self).text);
    ig_end_launch(builder, blocks, IG_BLOCK);
}

static bool can_tally(const ig_scatterer *self, int64_t length) {
    const ig_gpu_traits *traits = self->layout.builder->traits;
    return ig_is_float(self->dtype) && self->sink->combine == IG_OP_ADD &&
           ig_log2_up(length) <= MOST_TALLIED && traits->doubles && traits->wide_atomics;
}

/* One of the four launches that tallies.inc describes. */
typedef struct tallying {
    const char *function;
    size_t tallies; /* in scratch memory */
    int limb_bits;
} tallying;

static void visit_tally(const ig_scatterer *self, const char *index, const char *value) {
    const tallying *launch = self->method;
    ig_gpu_builder *builder = self->layout.builder;
    ig_phrase tallies = ig_scratch_pointer(builder, launch->tallies, "u64");
    (void)index;
    ig_line(builder, "%s(%s + (i64)at * (IG_LIMBS + 1), %s, (int)%s, %s + at);", launch->function,
            tallies.text, value, ig_template_parameter(&builder->source, launch->limb_bits).text,
            ig_target_pointer(self).text);
}

static void write_tallied(ig_scatterer *self, int64_t count, int64_t length) {
    static const char *const functions[] = {"ig_clear_tally", "ig_scale_tally", "ig_add_to_tally",
                                            "ig_settle_tally"};
    ig_gpu_builder *builder = self->layout.builder;
    /* Enough that all which is cut off a row's updates is less than one rounding of the largest. */
    int limbs = self->dtype == IG_F64 ? 3 : 2;
    tallying launch = {.tallies =
                           ig_reserve_scratch(builder, count * (limbs + 1) * (int)sizeof(uint64_t)),
                       .limb_bits = TALLY_BITS - ig_log2_up(length)};
    self->layout.lanes = 1;
    self->write_update = visit_tally;
    self->method = &launch;
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        launch.function = functions[i];
        ig_define(builder, "IG_VALUE", "%s", ig_dtype_name(self->dtype));
        ig_define(builder, "IG_LIMBS", "%d", limbs);
        ig_write_each_update(self, ig_embedded_fixed_point);
    }
    self->method = NULL;
}

void ig_write_scatter(ig_gpu_builder *builder, const ig_kernel *kernel) {
    const ig_instruction *sink = ig_find_instruction(kernel, IG_OP_SCATTER);
    int width = ig_width(sink->dtype);
    bool sets = sink->combine == IG_OP_STORE;
    bool ordered = sink->combine == IG_OP_MINIMUM || sink->combine == IG_OP_MAXIMUM;
    bool rounds = ig_is_float(sink->dtype) && !ordered && !sets;
    ig_scatterer self = {.layout =
                             ig_choose_layout(builder, kernel, ig_saturating_threads(builder)),
                         .sink = sink,
                         .target = &kernel->accesses[sink->access],
                         .dtype = ordered || rounds ? sink->dtype : ig_integer_dtype(width, false)};
    int64_t count = builder->plan->buffers[self.target->buffer].count;
    int64_t points = ig_kernel_points(kernel, ig_all_axes(kernel));
    int64_t length = ig_kernel_points(kernel, kernel->row_axes);
    int64_t room = BIN_BYTES / (has_small_sums(&self, points) ? 4 : ig_larger(width, 4));
    bool is_short = length <= SHORT_ROW,
         rows_suffice = points / length >= ig_saturating_threads(builder);
    bool may_drift = ig_may_drift(sink->combine, sink->dtype, length);

    if (sets && !is_short && length <= UINT32_MAX)
        ig_write_priority_scatter(&self);
    else if (!is_short && (!rows_suffice || may_drift) && can_tally(&self, length))
        write_tallied(&self, count, length);
    else if (sets || rounds || (is_short && rows_suffice) ||
             (width == 8 && !builder->traits->wide_atomics))
        write_serial(&self);
    else if (sink->combine != IG_OP_MUL && !ig_is_float(self.dtype) && count <= room && !is_short &&
             points >= ig_larger(ig_saturating_threads(builder), 8 * UPDATES_PER_BIN * count))
        write_binned(&self, count, room);
    else
        write_atomic(&self);
}
