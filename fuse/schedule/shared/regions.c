/* Goes from the last step back. Each map is tried as an output, with more and more of the steps
 * before it as producers, and the best region is kept. */
#include "fuse/schedule/shared/regions.h"

#include <math.h>

#include "fuse/schedule/shared/gain.h"
#include "fuse/schedule/shared/staging.h"

enum {
    MOST_STAGED = 2,         /* inputs of a region */
    MOST_INSTRUCTIONS = 512, /* in a region, whose members compile one after another */
};

/* A step that stages an input, and is yet to be put in the plan. */
typedef struct added_step {
    struct added_step *next; /* in the order of the plan */
    int before;              /* the step that it precedes */
    ig_step step;
    ig_buffer buffer;
} added_step;

typedef struct former {
    ig_planner *planner;
    ig_plan *plan;
    const ig_life *lives;
    ig_draft_region *grown, *trial, *best;
    int best_first;                 /* the first of the plan's steps that `best` has, or IG_NONE */
    double most_saved, least_ratio; /* of a region's cost to that of its steps alone */
    added_step *added;
    int added_count;
} former;

/* A small kernel gains little, and would lose the other cores that compile for it. */
static bool may_be_member(const former *self, const ig_step *step) {
    return step->kind == IG_STEP_KERNEL && step->kernel.kind == IG_KERNEL_MAP &&
           step->grid->tile.axis == IG_NONE && !ig_is_epilogue(self->plan, step) &&
           ig_kernel_points(&step->kernel, ~0U) >=
               (int64_t)self->plan->target.gpu.compute_units * IG_BLOCK;
}

/* Whether nothing but steps `number` to `output` needs what the first of them stores. */
static bool stores_only_for(const former *self, int number, int output) {
    const ig_kernel *kernel = &self->plan->steps[number].kernel;
    for (int k = 0; k < kernel->instruction_count; k++) {
        if (kernel->instructions[k].op != IG_OP_STORE) continue;
        const ig_life *life = &self->lives[kernel->accesses[kernel->instructions[k].access].buffer];
        if (life->is_pinned || life->is_updated || life->first_step != number ||
            life->last_step > output)
            return false;
    }
    return true;
}

/* Whether no earlier access has the same buffer. */
static bool is_first_access(const ig_kernel *kernel, int access) {
    int first = 0;
    while (kernel->accesses[first].buffer != kernel->accesses[access].buffer) first++;
    return first == access;
}

static int count_buffers(const ig_kernel *kernel) {
    int count = 0;
    for (int access = 0; access < kernel->access_count; access++)
        count += is_first_access(kernel, access);
    return count;
}

/* Stages what pays among the inputs of the draft's first step. False if that spoils the draft. */
static bool stage_inputs(const former *self, ig_draft_region *draft) {
    int count = 0;
    ig_tiled_kernel *first = &draft->members[draft->member_count - 1].tiled;
    const ig_kernel given = first->kernel;
    for (int k = 0; k < given.instruction_count && count < MOST_STAGED; k++) {
        const ig_instruction *load = &given.instructions[k];
        int staged = self->plan->buffer_count + self->added_count + count;
        ig_kernel copy;
        if (load->op != IG_OP_LOAD || !is_first_access(&given, load->access) ||
            !ig_stage_input(self->planner, first, given.accesses[load->access].buffer, staged,
                            &copy))
            continue;
        if (!ig_add_producer(self->planner, &copy, draft)) return false;
        count++;
    }
    return true;
}

/* A region that saves more is better, unless its halos have grown so that its first steps would
 * gain more from a region of their own. */
static bool is_better(const former *self, double cost, double alone) {
    return alone - cost > self->most_saved && cost / alone < 1.05 * self->least_ratio;
}

/* Tries the regions that end at `output`, and replaces `best` with any that is better. */
static void try_regions(former *self, int output, int64_t planes) {
    const ig_step *steps = self->plan->steps;
    int instructions = 0, buffers = 0;
    double alone = 0;
    for (int first = output; first >= 0 && may_be_member(self, &steps[first]); first--) {
        const ig_kernel *kernel = &steps[first].kernel;
        instructions += kernel->instruction_count;
        buffers += count_buffers(kernel);
        if (instructions > MOST_INSTRUCTIONS || buffers > IG_MAX_ACCESSES) break;
        if (first == output ? !ig_begin_draft(self->planner, kernel, planes, self->grown)
                            : !stores_only_for(self, first, output) ||
                                  !ig_add_producer(self->planner, kernel, self->grown))
            break;
        alone += ig_cost_alone(self->plan, &steps[first]);
        ig_copy_draft(self->trial, self->grown);
        if (!stage_inputs(self, self->trial)) ig_copy_draft(self->trial, self->grown);
        if (self->trial->member_count == 1) continue;
        double cost = ig_choose_tile(self->plan, self->trial);
        if (!is_better(self, cost, alone)) continue;
        ig_copy_draft(self->best, self->trial);
        self->most_saved = alone - cost;
        self->least_ratio = fmin(self->least_ratio, cost / alone);
        self->best_first = first;
    }
}

/* A filter along rows merges a batch of images into one, which a filter down columns before it
 * cannot. Gives the number of images that such a step has, or 1. */
static int64_t planes_before(const former *self, int output) {
    const ig_step *steps = self->plan->steps;
    for (int number = output - 1;
         number >= 0 && output - number < IG_MOST_SHARING && may_be_member(self, &steps[number]);
         number--)
        if (steps[number].kernel.rank > steps[output].kernel.rank)
            return steps[number].kernel.sizes[0];
    return 1;
}

/* Points a copy of a member's kernel into the boxes. */
static void lead_into_boxes(const ig_shared_region *region, const ig_tiled_kernel *tiled,
                            ig_kernel *kernel) {
    for (ig_access *own = kernel->accesses; own < kernel->accesses + kernel->access_count; own++) {
        int number = ig_find_shared_box(region, own->buffer);
        if (number == IG_NONE) continue;
        const ig_shared_box *box = &region->boxes[number];
        int64_t firsts[IG_TILE_RANK];
        ig_coordinates place;
        ig_locate(tiled, own, box->pitches, &place);
        for (int level = 0; level < region->rank; level++) {
            ig_border *border = (ig_border *)place.borders[level];
            if (border) border->step = border->step / box->pitches[level] * box->strides[level];
            firsts[level] = box->ranges[level].first;
        }
        ig_relocate(own, &place, region->rank, firsts, box->strides);
    }
}

static void keep_member(ig_planner *planner, const ig_shared_region *region,
                        const ig_draft_member *drafted, ig_step *step, ig_shared_member *member) {
    step->kernel = ig_copy_kernel(planner, &planner->plan->arena, &drafted->tiled.kernel);
    step->grid = ig_planner_copy(planner, &drafted->grid, sizeof drafted->grid);
    memcpy(member->axes, drafted->tiled.axes, sizeof member->axes);
    memcpy(member->ranges, drafted->ranges, sizeof member->ranges);
    member->kernel = ig_copy_kernel(planner, &planner->plan->arena, &step->kernel);
    lead_into_boxes(region, &drafted->tiled, &member->kernel);
}

/* The step for a member that stages an input. */
static ig_step *add_step(former *self, int before, int member) {
    const ig_draft_box *own = self->best->boxes;
    while (own->producer != member) own++;
    const ig_kernel *copy = &self->best->members[own->producer].tiled.kernel;
    const ig_buffer *input = &self->plan->buffers[copy->accesses[0].buffer];
    added_step *added = IG_SCRATCH(self->planner, added_step, 1);
    *added = (added_step){.next = self->added,
                          .before = before,
                          .buffer = {.slot = IG_NONE,
                                     .window = own->capacity,
                                     .entry = input->entry,
                                     .dtype = input->dtype,
                                     .count = ig_kernel_points(copy, ~0U),
                                     .reason = IG_BECAUSE_STAGED}};
    self->added = added;
    self->added_count++;
    return &added->step;
}

static void keep_region(former *self, int first, int output) {
    const ig_draft_region *draft = self->best;
    ig_shared_region *shared = IG_KEPT(self->planner, ig_shared_region, 1);
    ig_region *region = IG_KEPT(self->planner, ig_region, 1);
    *region = (ig_region){.member_count = draft->member_count, .tile_count = 1, .shared = shared};
    *shared =
        (ig_shared_region){.rank = draft->rank,
                           .members = IG_KEPT(self->planner, ig_shared_member, draft->member_count),
                           .box_count = draft->box_count,
                           .boxes = IG_KEPT(self->planner, ig_shared_box, draft->box_count),
                           .bytes = draft->bytes};
    for (int level = 0; level < draft->rank; level++)
        region->tile_count *= shared->tile_counts[level] = draft->tile_counts[level];
    for (int k = 0; k < draft->box_count; k++) {
        const ig_draft_box *own = &draft->boxes[k];
        shared->boxes[k] = own->box;
        if (output - own->producer >= first)
            self->plan->buffers[own->box.buffer].window = own->capacity;
    }
    for (int number = 0, last = draft->member_count - 1; number <= last; number++) {
        bool is_added = output - number < first;
        ig_step *step =
            is_added ? add_step(self, first, number) : &self->plan->steps[output - number];
        ig_shared_member *member = &shared->members[last - number];
        keep_member(self->planner, shared, &draft->members[number], step, member);
        if (is_added && member->kernel.rank == shared->rank)
            member->interior = ig_staged_interior(&member->kernel, step->grid);
        if (number == last) step->region = region;
    }
}

static void insert_added_steps(const former *self) {
    ig_plan *plan = self->plan;
    ig_step *steps = IG_KEPT(self->planner, ig_step, plan->step_count + self->added_count);
    ig_buffer *buffers = IG_KEPT(self->planner, ig_buffer, plan->buffer_count + self->added_count);
    plan->buffers = memcpy(buffers, plan->buffers, sizeof *buffers * (size_t)plan->buffer_count);
    const added_step *added = self->added;
    int count = 0;
    for (int number = 0; number < plan->step_count; number++) {
        for (; added && added->before == number; added = added->next) {
            buffers[added->step.kernel.accesses[1].buffer] = added->buffer;
            steps[count++] = added->step;
        }
        steps[count++] = plan->steps[number];
    }
    plan->steps = steps;
    plan->step_count = count;
    plan->buffer_count += self->added_count;
}

bool ig_form_shared_regions(ig_planner *planner, const ig_life *lives) {
    former self = {.planner = planner, .plan = planner->plan, .lives = lives};
    for (int output = self.plan->step_count - 1; output >= 0; output--) {
        if (!may_be_member(&self, &self.plan->steps[output])) continue;
        if (!self.grown) {
            self.grown = ig_planner_reserve(planner, &planner->scratch, 3 * sizeof *self.grown);
            self.trial = self.grown + 1;
            self.best = self.grown + 2;
        }
        int64_t planes = planes_before(&self, output);
        self.best_first = IG_NONE;
        self.most_saved = 0;
        self.least_ratio = 1;
        try_regions(&self, output, 1);
        if (planes > 1) try_regions(&self, output, planes);
        if (self.best_first == IG_NONE) continue;
        keep_region(&self, self.best_first, output);
        output = self.best_first;
    }
    if (self.added) insert_added_steps(&self);
    return self.added;
}
