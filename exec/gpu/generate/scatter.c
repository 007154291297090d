/* Kernels that scatter. Updates accumulate by atomics, through bins in shared memory where the
 * target is small. Where order matters, as it does to floats and when the last update wins, or
 * where the device lacks the atomics, there are other methods. */
#include "exec/gpu/generate/skeletons.h"
#include "exec/gpu/generate/team.h"

enum {
    BIN_BYTES = 32 << 10,
    MOST_SPREAD = 5,     /* 32 bins for an element, one for each bank */
    UPDATES_PER_BIN = 2, /* the least that repay clearing and emptying it */
    BLOCKS_PER_UNIT = 4, /* that have room for their bins and registers at once */
    CROWD = 8,           /* updates for each element, from which most votes are not worth casting */
    SHORT_ROW = 32,      /* one thread goes through it sooner than three launches do */
    TALLY_BITS = 62,     /* that a limb's sum may fill */
    MOST_TALLIED = 32,   /* bits in the length of a row */
};

extern const char ig_embedded_accumulate[], ig_embedded_ballots[], ig_embedded_tallies[];

typedef enum method {
    ATOMIC,
    BINNED,
    SERIAL, /* a thread for each row */
    /* Three launches: the updates to an element clear its ballot, raise it to the last coordinate
     * among them, and store if that is theirs. */
    CLEAR_BALLOTS,
    VOTE,
    STORE_WINNERS,
    /* Four launches that add floats, as tallies.inc describes. */
    CLEAR_TALLIES,
    SCALE_TALLIES,
    ADD_TO_TALLIES,
    SETTLE_TALLIES,
} method;

typedef struct scatter {
    ig_gpu_layout layout;
    const ig_instruction *sink;
    int buffer;
    ig_dtype dtype; /* unsigned where the sign makes no difference */
    method method;
    size_t scratch; /* ballots or tallies */
    int limb_bits;
    unsigned along; /* axes whose updates share one ballot, as they share their indices */
    bool crowded;
} scatter;

static ig_phrase target_pointer(const scatter *self) {
    return ig_buffer_pointer(self->layout.builder, self->buffer, ig_dtype_name(self->dtype), true);
}

static ig_phrase lane_coordinate(const ig_gpu_layout *layout, int axis) {
    return ig_phrase_of(axis == layout->last ? "(c%d + lane)" : "c%d", axis);
}

static void write_election(const scatter *self, const char *value) {
    const ig_gpu_layout *layout = &self->layout;
    ig_builder *builder = layout->builder;
    const int64_t *strides = layout->kernel->accesses[self->sink->access].map.strides;
    ig_line(builder, "IG_GLOBAL u32 *ballot = %s + at;",
            ig_scratch_pointer(builder, self->scratch, "u32").text);
    for (int axis = 0; axis <= layout->last; axis++)
        if (self->along >> axis & 1)
            ig_line(builder, "ballot -= %s * %s;", lane_coordinate(layout, axis).text,
                    ig_index_number(layout, strides[axis]).text);
    ig_line(builder, "const u32 vote = (u32)%s;",
            lane_coordinate(layout, __builtin_ctz(layout->kernel->row_axes)).text);
    if (self->method == CLEAR_BALLOTS)
        ig_line(builder, "if (!ig_is_followed(at)) *ballot = 0;");
    else if (self->method == VOTE)
        ig_line(builder, "if (!ig_is_followed(at)) ig_vote(ballot, vote, %s);",
                ig_template_parameter(&builder->source, self->crowded).text);
    else
        ig_line(builder, "if (*ballot == vote) %s[at] = %s;", target_pointer(self).text, value);
}

/* Enough that all which is cut off a row's updates is less than one rounding of the largest. */
static int limbs_of(const scatter *self) { return self->dtype == IG_F64 ? 3 : 2; }

static void write_tally(const scatter *self, const char *value) {
    ig_builder *builder = self->layout.builder;
    ig_line(builder, "IG_GLOBAL u64 *tally = %s + (i64)at * (IG_LIMBS + 1);",
            ig_scratch_pointer(builder, self->scratch, "u64").text);
    if (self->method == CLEAR_TALLIES)
        ig_line(builder, "ig_clear_tally(tally);");
    else if (self->method == SCALE_TALLIES)
        ig_line(builder, "ig_scale_tally(tally, %s);", value);
    else if (self->method == ADD_TO_TALLIES)
        ig_line(builder, "ig_add_to_tally(tally, %s, (int)%s);", value,
                ig_template_parameter(&builder->source, self->limb_bits).text);
    else
        ig_line(builder, "ig_settle_tally(tally, %s + at, (int)%s);", target_pointer(self).text,
                ig_template_parameter(&builder->source, self->limb_bits).text);
}

static void write_sink(const ig_group *group, int index) {
    const scatter *self = group->context;
    ig_builder *builder = self->layout.builder;
    ig_phrase value = ig_operand(group, index, 1);
    if (ig_is_float(self->sink->dtype) && !ig_is_float(self->dtype))
        value = ig_phrase_of("ig_%s_to_bits(%s)", ig_dtype_name(self->sink->dtype), value.text);
    ig_line(builder, "if (live) {");
    ig_line(builder, "const ix at = %s;", ig_indexed_position(group, index).text);
    if (self->method == ATOMIC) {
        ig_line(builder, "ig_accumulate(%s + at, %s);", target_pointer(self).text, value.text);
    } else if (self->method == BINNED) {
        ig_line(builder, "ig_add_to_bin(bins, (int)at, spread, %s);", value.text);
    } else if (self->method >= CLEAR_TALLIES) {
        write_tally(self, value.text);
    } else if (self->method != SERIAL) {
        write_election(self, value.text);
    } else if (self->sink->combine == IG_OP_STORE) {
        ig_line(builder, "%s[at] = %s;", target_pointer(self).text, value.text);
    } else {
        ig_phrase target = target_pointer(self);
        ig_line(builder, "%s[at] = %s(%s[at], %s);", target.text,
                ig_combine_function(self->sink->combine, self->dtype).text, target.text,
                value.text);
    }
    ig_line(builder, "}");
}

static void write_updates(const scatter *self, unsigned axes) {
    ig_write_coordinates(&self->layout, axes, "group");
    ig_write_group(&(ig_group){.layout = &self->layout,
                               .stage = self->layout.kernel->stages,
                               .write_sink = write_sink,
                               .context = self});
}

static void include_accumulate(const scatter *self) {
    ig_builder *builder = self->layout.builder;
    ig_op combine = self->sink->combine;
    int width = ig_width(self->dtype), word = width == 8 ? 8 : 4;
    ig_define_accumulator(builder, combine, self->dtype);
    ig_define(builder, "IG_BITS", "%d", 8 * width);
    ig_define(builder, "IG_ADDS", "%d", combine == IG_OP_ADD);
    ig_define(builder, "IG_WORD", "%s",
              ig_dtype_name(ig_integer_dtype(word, ig_is_signed(self->dtype))));
    if (ig_is_float(self->dtype)) {
        ig_define(builder, "IG_FROM_BITS", "ig_%s_from_bits", ig_dtype_name(self->dtype));
        ig_define(builder, "IG_TO_BITS", "ig_%s_to_bits", ig_dtype_name(self->dtype));
    } else if (combine != IG_OP_MUL) {
        ig_define(builder, "IG_ATOMIC", "ig_atomic_%s_%d", ig_ops[combine].name, 8 * word);
    }
    if (self->method == BINNED) ig_define(builder, "IG_BIN_BYTES", "%d", BIN_BYTES);
    ig_include(builder, ig_embedded_accumulate);
}

static void include_tallies(const scatter *self) {
    ig_builder *builder = self->layout.builder;
    ig_define(builder, "IG_VALUE", "%s", ig_dtype_name(self->dtype));
    ig_define(builder, "IG_LIMBS", "%d", limbs_of(self));
    ig_include(builder, ig_embedded_tallies);
}

static void write_flat(scatter *self, method how) {
    const ig_gpu_layout *layout = &self->layout;
    ig_builder *builder = layout->builder;
    unsigned axes = ig_all_axes(layout->kernel);
    int64_t groups = ig_group_count(layout, axes), blocks = ig_divide_up(groups, IG_BLOCK);
    self->method = how;
    ig_begin_kernel(layout);
    if (how == ATOMIC) include_accumulate(self);
    if (how >= CLEAR_TALLIES) include_tallies(self);
    if (how == CLEAR_BALLOTS || how == VOTE) ig_include(builder, ig_embedded_ballots);
    ig_phrase block = ig_phrase_of("(ix)IG_BLOCK_INDEX");
    if (how == VOTE) /* the likely winners go first */
        block = ig_phrase_of("(%s - IG_BLOCK_INDEX)", ig_index_number(layout, blocks - 1).text);
    ig_line(builder, "const ix group = %s * %d + IG_THREAD;", block.text, IG_BLOCK);
    ig_line(builder, "if (group >= %s) return;", ig_index_number(layout, groups).text);
    write_updates(self, axes);
    ig_end_launch(builder, blocks, IG_BLOCK);
}

/* The voting leaves out the axes along which the indices stay the same. */
static void write_elected(scatter *self, int64_t count) {
    ig_builder *builder = self->layout.builder;
    ig_kernel voters = *self->layout.kernel;
    self->scratch = ig_reserve_scratch(builder, count * (int)sizeof(uint32_t));
    self->crowded = ig_kernel_points(&voters, ig_all_axes(&voters)) / CROWD >= count;
    scatter voting = *self;
    self->along = ig_all_axes(&voters) & ~voters.row_axes &
                  ~voters.instructions[self->sink->operands[0]].varies;
    for (int axis = 0; axis < voters.rank; axis++)
        if (self->along >> axis & 1) voters.sizes[axis] = 1;
    voting.layout = ig_choose_layout(builder, &voters, ig_busy_points(builder));
    write_flat(&voting, CLEAR_BALLOTS);
    write_flat(&voting, VOTE);
    write_flat(self, STORE_WINNERS);
}

static void write_serial(scatter *self) {
    ig_gpu_layout *layout = &self->layout;
    ig_builder *builder = layout->builder;
    layout->lanes = 1;
    self->method = SERIAL;
    ig_teams teams = ig_teams_of(layout);
    ig_begin_kernel(layout);
    ig_write_teams(layout, &teams);
    ig_line(builder, "IG_NO_UNROLL for (ix group = 0; active && group < length; group++) {");
    write_updates(self, layout->kernel->row_axes);
    ig_line(builder, "}");
    ig_end_launch(builder, ig_row_blocks(&teams), IG_BLOCK);
}

/* Whether it adds a constant, as counting does, and all its updates together fit 32 bits. */
static bool has_small_sums(const scatter *self, int64_t points) {
    const ig_instruction *update = &self->layout.kernel->instructions[self->sink->operands[1]];
    return self->sink->combine == IG_OP_ADD && update->op == IG_OP_CONSTANT &&
           update->immediate <= UINT32_MAX / (uint64_t)points;
}

static void write_binned(scatter *self, int64_t count, int64_t room) {
    const ig_gpu_layout *layout = &self->layout;
    ig_builder *builder = layout->builder;
    unsigned axes = ig_all_axes(layout->kernel);
    int64_t groups = ig_group_count(layout, axes), points = ig_kernel_points(layout->kernel, axes);
    int64_t blocks = ig_lesser(
        ig_lesser(builder->traits->units * BLOCKS_PER_UNIT, ig_divide_up(groups, IG_BLOCK)),
        points / (count * UPDATES_PER_BIN));
    int64_t most_bins = ig_lesser(room, points / blocks / UPDATES_PER_BIN);
    int spread = 0;
    while (spread < MOST_SPREAD && count << (spread + 1) <= most_bins) spread++;

    self->method = BINNED;
    if (has_small_sums(self, points)) ig_define(builder, "IG_SMALL_SUMS", "1");
    ig_begin_kernel(layout);
    include_accumulate(self);
    ig_line(builder, "IG_SHARED ig_bin bins[IG_BIN_BYTES / sizeof(ig_bin)];");
    ig_line(builder, "const int count = (int)%s;", ig_index_number(layout, count).text);
    ig_line(builder, "const int spread = (int)%s;", ig_index_number(layout, spread).text);
    ig_line(builder, "const ix groups = %s;", ig_index_number(layout, groups).text);
    ig_line(builder, "const ix stride = %s;", ig_index_number(layout, blocks * IG_BLOCK).text);
    ig_line(builder, "ig_clear_bins(bins, count, spread);");
    ig_line(builder, "_Pragma(\"unroll 2\")");
    ig_line(builder,
            "for (ix group = (ix)IG_BLOCK_INDEX * %d + IG_THREAD; group < groups; "
            "group += stride) {",
            IG_BLOCK);
    write_updates(self, axes);
    ig_line(builder, "}");
    ig_line(builder, "ig_empty_bins(bins, count, spread, %s);", target_pointer(self).text);
    ig_end_launch(builder, blocks, IG_BLOCK);
}

/* A thread for each row is quicker where rows are short, or fill the device by themselves. */
static bool wants_tallies(const scatter *self, int64_t points, int64_t length) {
    const ig_builder *builder = self->layout.builder;
    return ig_is_float(self->dtype) && self->sink->combine == IG_OP_ADD && length > SHORT_ROW &&
           ig_log2_up(length) <= MOST_TALLIED && points / length < ig_busy_points(builder) &&
           builder->traits->doubles && builder->traits->wide_atomics;
}

static void write_tallied(scatter *self, int64_t count, int64_t length) {
    self->layout.lanes = 1;
    self->limb_bits = TALLY_BITS - ig_log2_up(length);
    self->scratch = ig_reserve_scratch(self->layout.builder,
                                       count * (limbs_of(self) + 1) * (int)sizeof(uint64_t));
    for (method how = CLEAR_TALLIES; how <= SETTLE_TALLIES; how++) write_flat(self, how);
}

void ig_write_scatter(ig_builder *builder, const ig_kernel *kernel) {
    const ig_instruction *sink = ig_find_instruction(kernel, IG_OP_SCATTER);
    int width = ig_width(sink->dtype);
    bool ordered = sink->combine == IG_OP_MINIMUM || sink->combine == IG_OP_MAXIMUM;
    bool rounds = ig_is_float(sink->dtype) && !ordered && sink->combine != IG_OP_STORE;
    scatter self = {.layout = ig_choose_layout(builder, kernel, ig_busy_points(builder)),
                    .sink = sink,
                    .buffer = kernel->accesses[sink->access].buffer,
                    .dtype = ordered || rounds ? sink->dtype : ig_integer_dtype(width, false)};
    int64_t count = builder->plan->buffers[self.buffer].count;
    int64_t points = ig_kernel_points(kernel, ig_all_axes(kernel));
    int64_t length = ig_kernel_points(kernel, kernel->row_axes);
    int64_t room = BIN_BYTES / (has_small_sums(&self, points) ? 4 : ig_larger(width, 4));

    if (sink->combine == IG_OP_STORE && length > SHORT_ROW && length <= UINT32_MAX) {
        write_elected(&self, count);
    } else if (wants_tallies(&self, points, length)) {
        write_tallied(&self, count, length);
    } else if (sink->combine == IG_OP_STORE || rounds ||
               (width == 8 && !builder->traits->wide_atomics)) {
        write_serial(&self);
    } else if (sink->combine != IG_OP_MUL && !ig_is_float(self.dtype) && count <= room &&
               length > SHORT_ROW &&
               points >= ig_larger(ig_busy_points(builder), 8 * UPDATES_PER_BIN * count)) {
        write_binned(&self, count, room);
    } else {
        write_flat(&self, ATOMIC);
    }
}
