/* Scatters in which the last update wins. Each update raises its element's ballot, which starts as
 * 0, to one more than its own coordinate in the row. A last launch then stores the winners. */
#include <stdlib.h>

#include "exec/gpu/generate/scatter.h"

enum {
    CROWD = 8,  /* votes for each ballot, from which most are not worth casting */
    SPARSE = 4, /* ballots for each vote, beyond which it is cheaper to visit only the votes' own */
};

extern const char ig_embedded_priority_write[];

typedef struct election {
    const ig_scatterer *scatter;
    int row_axis;
    unsigned shared_axes; /* kept ones, along which updates share their index and so a ballot */
    unsigned ballot_axes; /* the other kept ones */
    size_t ballots;       /* in scratch memory */
    bool crowded;
} election;

/* Ballots are dense, and in the order of the target. This is their stride where the target's is
 * `stride`, or their count for INT64_MAX. */
static int64_t ballot_stride(const election *self, int64_t stride) {
    const ig_kernel *kernel = self->scatter->layout.kernel;
    const ig_access *target = self->scatter->target;
    int64_t product = llabs(target->step) < llabs(stride) ? target->limit : 1;
    for (int axis = 0; axis < kernel->rank; axis++)
        if (self->ballot_axes >> axis & 1 && llabs(target->map.strides[axis]) < llabs(stride))
            product *= kernel->sizes[axis];
    return product;
}

static ig_phrase lane_coordinate(const ig_gpu_layout *layout, int axis) {
    return ig_phrase_of(axis == layout->last && layout->lanes > 1 ? "(c%d + lane)" : "c%d", axis);
}

/* Declares `ballot` and its number, `seat`. */
static void write_ballot(const election *self, const ig_gpu_layout *layout, const char *index) {
    ig_gpu_builder *builder = layout->builder;
    const ig_access *target = self->scatter->target;
    ig_line(builder, "ix seat = (ix)%s * %s;", index,
            ig_index_number(layout, ballot_stride(self, target->step)).text);
    for (int axis = 0; axis <= layout->last; axis++)
        if (self->ballot_axes >> axis & 1)
            ig_line(builder, "seat += %s * %s;", lane_coordinate(layout, axis).text,
                    ig_index_number(layout, ballot_stride(self, target->map.strides[axis])).text);
    ig_line(builder, "IG_GLOBAL u32 *ballot = %s + seat;",
            ig_scratch_pointer(builder, self->ballots, "u32").text);
}

static void clear_ballot(const ig_scatterer *updates, const char *index, const char *value) {
    (void)value;
    write_ballot(updates->method, &updates->layout, index);
    ig_line(updates->layout.builder, "*ballot = 0;");
}

static void cast_vote(const ig_scatterer *updates, const char *index, const char *value) {
    const election *self = updates->method;
    ig_gpu_builder *builder = updates->layout.builder;
    (void)value;
    write_ballot(self, &updates->layout, index);
    ig_line(builder, "if (!ig_is_followed(seat)) ig_vote(ballot, (u32)%s + 1, %s);",
            lane_coordinate(&updates->layout, self->row_axis).text,
            ig_template_parameter(&builder->source, self->crowded).text);
}

static void store_if_elected(const ig_scatterer *updates, const char *index, const char *value) {
    const election *self = updates->method;
    write_ballot(self, &updates->layout, index);
    ig_line(updates->layout.builder, "if (*ballot == (u32)%s + 1) %s[at] = %s;",
            lane_coordinate(&updates->layout, self->row_axis).text, ig_target_pointer(updates).text,
            value);
}

static void store_fetched(const ig_body *body, int index) {
    const ig_scatterer *scatter = body->context;
    (void)index;
    ig_line(body->layout->builder, "%s[at] = %s;", ig_target_pointer(scatter).text,
            ig_update_value(scatter, body).text);
}

/* The update, and the checks that the voting saw only in part. The index is known. */
static void choose_update(const election *self, bool *chosen) {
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
static void fetch_winners(const election *self) {
    const ig_scatterer *scatter = self->scatter;
    ig_kernel elements = *scatter->layout.kernel;
    ig_gpu_layout layout = scatter->layout;
    ig_gpu_builder *builder = layout.builder;
    bool *chosen = ig_gpu_calloc(builder, (size_t)elements.instruction_count);
    if (!chosen) return;
    choose_update(self, chosen);
    elements.sizes[self->row_axis] = scatter->target->limit;
    layout.kernel = &elements;
    layout.lanes = 1;
    ig_map positions = scatter->target->map;
    positions.strides[self->row_axis] = scatter->target->step;
    int64_t count = ig_vector_count(&layout, ig_all_axes(&elements));

    ig_begin_kernel(&layout);
    ig_line(builder, "const ix vector = (ix)IG_BLOCK_INDEX * %d + IG_THREAD;", IG_BLOCK);
    ig_line(builder, "if (vector >= %s) return;", ig_index_number(&layout, count).text);
    ig_write_coordinates(&layout, ig_all_axes(&elements), "vector");
    write_ballot(self, &layout, lane_coordinate(&layout, self->row_axis).text);
    ig_write_position(&layout, "at", "ix", &positions, 0);
    ig_line(builder, "if (*ballot == 0) return;");
    ig_line(builder, "c%d = (ix)(*ballot - 1);", self->row_axis);
    ig_write_body(&(ig_body){.layout = &layout,
                             .stage = elements.stages,
                             .chosen = chosen,
                             .write_sink = store_fetched,
                             .context = scatter});
    ig_end_launch(builder, ig_divide_up(count, IG_BLOCK), IG_BLOCK);
    free(chosen);
}

static void write_launch(const election *self, ig_scatterer updates, ig_update_writer *write) {
    updates.write_update = write;
    updates.method = self;
    if (write == cast_vote) {
        updates.backward = true; /* the likely winners go first */
        updates.reach = updates.target->limit * ballot_stride(self, updates.target->step) *
                        (int)sizeof(uint32_t);
    }
    ig_write_each_update(&updates, write == cast_vote ? ig_embedded_priority_write : NULL);
}

void ig_write_priority_scatter(const ig_scatterer *scatter) {
    ig_gpu_builder *builder = scatter->layout.builder;
    ig_kernel voters = *scatter->layout.kernel;
    unsigned kept = ig_all_axes(&voters) & ~voters.row_axes;
    unsigned varies = voters.instructions[scatter->sink->operands[0]].varies;
    election self = {scatter, __builtin_ctz(voters.row_axes), kept & ~varies, kept & varies, 0,
                     false};
    for (int axis = 0; axis < voters.rank; axis++)
        if (self.shared_axes >> axis & 1) voters.sizes[axis] = 1;
    ig_scatterer voting = *scatter;
    voting.layout = ig_choose_layout(builder, &voters, ig_saturating_threads(builder));

    int64_t ballots = ballot_stride(&self, INT64_MAX), bytes = ballots * (int)sizeof(uint32_t);
    int64_t votes = ig_kernel_points(&voters, ig_all_axes(&voters));
    self.ballots = ig_reserve_scratch(builder, bytes);
    self.crowded = votes / CROWD >= ballots;
    if (ballots / SPARSE > votes) {
        write_launch(&self, voting, clear_ballot);
        write_launch(&self, voting, cast_vote);
        write_launch(&self, *scatter, store_if_elected);
    } else {
        ig_write_clearing(builder, self.ballots, bytes);
        write_launch(&self, voting, cast_vote);
        fetch_winners(&self);
    }
}
