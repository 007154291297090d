/* Runs the planner's passes over a trace. */
#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "fuse/schedule/cost.h"
#include "fuse/schedule/epilogues.h"
#include "fuse/schedule/grid.h"
#include "fuse/schedule/hoist.h"
#include "fuse/schedule/memory.h"
#include "fuse/schedule/partitions.h"
#include "fuse/schedule/regions.h"
#include "fuse/schedule/shared/regions.h"
#include "fuse/segments.h"
#include "fuse/simplify/value.h"
#include "fuse/verify.h"
#include "graph/core/error.h"

enum { MOST_ALIASES = 8 }; /* listed for one value, so that the lists stay linear in the trace */

static void finish_pass(ig_planner *planner, ig_pass pass) {
    planner->finished = pass;
#ifndef NDEBUG
    ig_verdict verdict = ig_verify_pass(planner);
    if (verdict.kind == IG_UNVERIFIED) longjmp(planner->out_of_memory, 1);
    if (verdict.kind == IG_INVALID) fprintf(stderr, "the planner broke a rule: %s\n", verdict.text);
    assert(verdict.kind == IG_VALID);
#endif
    if (planner->observe) planner->observe(planner, planner->user);
}

static void decode(ig_planner *planner, const int64_t *words, size_t word_count) {
    ig_plan *plan = planner->plan;
    words = ig_planner_copy(planner, words, sizeof *words * word_count);
    plan->words = words;
    plan->word_count = word_count;
    ig_trace *trace = &plan->trace;
    trace->entry_count = (int)words[0];
    trace->result_count = (int)words[1];
    trace->entries = IG_KEPT(planner, ig_entry, trace->entry_count);
    plan->entry_checks = IG_KEPT(planner, int, trace->entry_count);
    plan->result_slots = IG_KEPT(planner, int, trace->result_count);
    words += IG_TRACE_HEADER;
    for (int number = 0; number < trace->entry_count; number++) {
        ig_node_header header;
        memcpy(&header, words, sizeof header);
        ig_entry *entry = &trace->entries[number];
        *entry = (ig_entry){.op = header.op,
                            .dtype = ig_is_half(header.dtype) ? IG_U16 : header.dtype,
                            .rank = header.rank,
                            .input_count = (int)header.input_count,
                            .count = 1,
                            .shape = words + 1,
                            .parameters = words + 1 + header.rank,
                            .inputs = words + 1 + header.rank + header.parameter_count};
        for (int dim = 0; dim < entry->rank; dim++) entry->count *= entry->shape[dim];
        words = entry->inputs + header.input_count;
        plan->entry_checks[number] = IG_NONE;
    }
    trace->results = words;
    trace->is_kept_whole = words + trace->result_count < plan->words + word_count;
}

static void add_slot(ig_plan *plan, const ig_entry *entry) {
    plan->slot_bytes[plan->slot_count++] = ig_entry_bytes(entry);
}

static void add_source_slots(ig_planner *planner, int other_slots) {
    ig_plan *plan = planner->plan;
    plan->slot_bytes = IG_KEPT(planner, size_t, plan->source_count + other_slots);
    for (int number = 0; number < plan->trace.entry_count; number++)
        if (plan->trace.entries[number].op == IG_OP_SOURCE)
            add_slot(plan, &plan->trace.entries[number]);
}

static void plan_unfused(ig_planner *planner) {
    ig_plan *plan = planner->plan;
    const ig_trace *trace = &plan->trace;
    for (int number = 0; number < trace->entry_count; number++) {
        ig_op op = trace->entries[number].op;
        plan->source_count += op == IG_OP_SOURCE;
        if (ig_op_can_fault(op, trace->entries[number].dtype))
            plan->entry_checks[number] = plan->check_count++;
    }
    add_source_slots(planner, trace->result_count);
    for (int result = 0; result < trace->result_count; result++) {
        plan->result_slots[result] = plan->slot_count;
        add_slot(plan, &trace->entries[trace->results[result]]);
    }
}

static int64_t gaps_in(const ig_recipe *recipe) {
    int64_t gaps = recipe->part_count ? recipe->count : 0;
    for (int k = 0; k < recipe->part_count; k++) gaps -= recipe->parts[k].value->recipe.count;
    return gaps;
}

static bool has_slack(const ig_plan *plan, const ig_value *value) {
    if (value->recipe.op != IG_OP_SOURCE) return !value->destination;
    return plan->trace.entries[value->entry].parameters[0] & IG_OWNED;
}

static void describe_buffers(ig_planner *planner) {
    ig_plan *plan = planner->plan;
    plan->buffers = IG_KEPT(planner, ig_buffer, plan->buffer_count);
    for (const ig_value *value = planner->last_value; value; value = value->previous)
        if (value->buffer != IG_NONE)
            plan->buffers[value->buffer] = (ig_buffer){.slot = IG_NONE,
                                                       .entry = value->entry,
                                                       .dtype = ig_stored_dtype(value),
                                                       .count = value->recipe.count,
                                                       .gaps = gaps_in(&value->recipe),
                                                       .reason = value->stored,
                                                       .has_slack = has_slack(plan, value)};
}

static void describe_library_step(ig_planner *planner, const ig_value *value, ig_step *step) {
    const ig_recipe *recipe = &value->recipe;
    if (recipe->op == IG_OP_MATMUL) {
        step->kind = IG_STEP_MATMUL;
        step->matmul = *recipe->matmul;
        step->matmul.left.buffer = recipe->inputs[0]->buffer;
        step->matmul.right.buffer = recipe->inputs[1]->buffer;
        step->matmul.result = value->buffer;
        if (step->matmul.taps)
            step->matmul.taps = ig_planner_copy(planner, step->matmul.taps, sizeof(ig_taps));
        return;
    }
    if (recipe->op == IG_OP_BUILD) {
        step->kind = IG_STEP_BUILD;
        step->build = (ig_build_step){(ig_search)recipe->bits, recipe->inputs[0]->recipe.count,
                                      recipe->inputs[0]->buffer, value->buffer};
        return;
    }
    bool has_indices = recipe->op == IG_OP_ARGSORT;
    step->kind = IG_STEP_SORT;
    step->sort = (ig_sort_step){.dtype = ig_lane_dtype(recipe->inputs[0]->recipe.dtype),
                                .descending = recipe->bits,
                                .rows = recipe->count / recipe->inner,
                                .length = recipe->length,
                                .kept = recipe->inner,
                                .input = recipe->inputs[0]->buffer,
                                .values = (has_indices ? value->previous : value)->buffer,
                                .indices = has_indices ? value->buffer : IG_NONE};
}

/* The entries of the step in hand. `steps` has, for each entry, the last step that listed it. */
typedef struct entry_list {
    int step; /* counting from 1 */
    int count, *entries, *steps;
} entry_list;

/* Lists the entries that `value` stands for. */
static void list_aliases(const ig_planner *planner, const ig_value *value, entry_list *list) {
    if (value->recipe.op == IG_OP_CONSTANT && planner->entry_values[value->entry] != value) return;
    int entry = value->entry;
    for (int seen = 0; entry != IG_NONE && seen < MOST_ALIASES; seen++) {
        if (list->steps[entry] != list->step) list->entries[list->count++] = entry;
        list->steps[entry] = list->step;
        entry = planner->next_alias[entry];
    }
}

static void describe_entries(ig_planner *planner, const ig_group *group, entry_list *list,
                             ig_step *step) {
    const ig_value *library = group->library;
    list->step++;
    list->count = 0;
    if (library) list_aliases(planner, library, list);
    if (library && library->recipe.op == IG_OP_ARGSORT && library->previous->buffer != IG_NONE)
        list_aliases(planner, library->previous, list);
    for (const ig_use *use = group->uses; use; use = use->next_in_group)
        if (use->inlined && use->value->recipe.op != IG_OP_CONSTANT)
            list_aliases(planner, use->value, list);
    for (const ig_sink *sink = group->sinks; sink; sink = sink->next)
        list_aliases(planner, sink->target, list);
    step->entry_count = list->count;
    step->entries = ig_planner_copy(planner, list->entries, sizeof(int) * (size_t)list->count);
}

static void plan_fused(ig_planner *planner) {
    ig_plan *plan = planner->plan;
    planner->caches = ig_caches_for_fusion(plan);
    ig_simplify(planner);
    finish_pass(planner, IG_PASS_SIMPLIFY);
    ig_form_groups(planner);
    finish_pass(planner, IG_PASS_GROUP);
    describe_buffers(planner);
    entry_list list = {.entries = IG_SCRATCH(planner, int, plan->trace.entry_count),
                       .steps = IG_SCRATCH(planner, int, plan->trace.entry_count)};
    plan->steps = IG_KEPT(planner, ig_step, planner->group_count);
    for (ig_group *group = planner->last_group; group; group = group->previous) {
        ig_step *step = &plan->steps[plan->step_count++];
        if (group->library)
            describe_library_step(planner, group->library, step);
        else
            ig_lower_group(planner, group, &step->kernel);
        if (!group->library && planner->target->gpu.compute_units)
            step->grid = ig_choose_grid(plan, &step->kernel, IG_KEPT(planner, ig_grid, 1));
        describe_entries(planner, group, &list, step);
    }
    finish_pass(planner, IG_PASS_LOWER);
    add_source_slots(planner, plan->buffer_count);
    if (planner->target->threads && plan->step_count > 2) ig_hoist_small_steps(plan);
    if (planner->target->gpu.compute_units) ig_attach_epilogues(planner);
    ig_life *lives = ig_find_lives(planner);
    if (planner->target->threads)
        ig_form_regions(planner, lives);
    else if (planner->target->gpu.compute_units && ig_form_shared_regions(planner, lives))
        lives = ig_find_lives(planner);
    ig_assign_slots(planner, lives);
    if (planner->target->threads) ig_partition_steps(planner);
}

static bool run_passes(ig_planner *planner, const int64_t *words, size_t word_count) {
    if (setjmp(planner->out_of_memory)) return false;
    decode(planner, words, word_count);
    finish_pass(planner, IG_PASS_DECODE);
    if (planner->target->unfused)
        plan_unfused(planner);
    else if (ig_cut_into_segments(planner))
        return true;
    else
        plan_fused(planner);
    finish_pass(planner, IG_PASS_MEMORY);
    return true;
}

ig_plan *ig_plan_observed(const int64_t *words, size_t word_count, const ig_target *target,
                          ig_observer *observe, void *user) {
    ig_arena arena = {0};
    ig_arena_start start;
    ig_planner planner = {.target = target,
                          .scratch = ig_arena_on(&start),
                          .observe = observe,
                          .user = user,
                          .plan = IG_NEW(&arena, ig_plan, 1)};
    if (planner.plan) *planner.plan = (ig_plan){.arena = arena, .target = *target};
    bool planned = planner.plan && run_passes(&planner, words, word_count);
    ig_arena_free(&planner.scratch);
    if (planned) return planner.plan;
    ig_plan_free(planner.plan);
    ig_fail_memory("plan");
    return NULL;
}

ig_plan *ig_plan_new(const int64_t *words, size_t word_count, const ig_target *target) {
    return ig_plan_observed(words, word_count, target, NULL, NULL);
}

void ig_plan_free(ig_plan *plan) {
    if (plan) ig_arena_free(&plan->arena);
}
