/* The rules of trace.h and planner.h, on what comes before kernels. */
#include "fuse/verify/verifier.h"

void ig_verify_trace(ig_verifier *verifier) {
    const ig_trace *trace = &verifier->plan->trace;
    for (int number = 0; number < trace->entry_count; number++) {
        const ig_entry *entry = &trace->entries[number];
        verifier->outer = (ig_subject){"e", number};
        ig_require(verifier, ig_is_below(entry->op, IG_OP_TRANSFER) || entry->op == IG_OP_STORE,
                   "no plan has that op");
        for (int input = 0; input < entry->input_count; input++)
            ig_require(verifier,
                       entry->inputs[input] == IG_SCALAR_INPUT ||
                           ig_is_below(entry->inputs[input], number),
                       "an input does not come before it");
    }
    bool *is_result = ig_verifier_allocate(verifier, trace->entry_count, sizeof *is_result);
    for (int result = 0; result < trace->result_count; result++) {
        int64_t entry = trace->results[result];
        verifier->outer = (ig_subject){"result ", result};
        ig_require(verifier, ig_is_below(entry, trace->entry_count), "no such entry");
        ig_require(verifier, !is_result[entry] && trace->entries[entry].op != IG_OP_SOURCE,
                   "it is a source, or is asked for twice");
        is_result[entry] = true;
    }
}

/* A layout has a point for each element of `walked`, and its positions lie in `indexed`. */
static void verify_layout(ig_verifier *verifier, const ig_layout *layout, const ig_recipe *walked,
                          const ig_recipe *indexed) {
    ig_require(verifier, ig_space_points(&layout->space, ~0U) == walked->count,
               "its layout has another number of points");
    ig_interval extent = ig_map_extent(&layout->map, (int)layout->space.rank, layout->space.sizes);
    ig_require(verifier, !indexed->count || ig_lies_within(extent, indexed->count),
               "its layout leaves the value");
}

static void verify_sizes(ig_verifier *verifier, const ig_recipe *recipe) {
    const ig_recipe *first = recipe->inputs[0] ? &recipe->inputs[0]->recipe : NULL;
    const ig_recipe *second = recipe->inputs[1] ? &recipe->inputs[1]->recipe : NULL;
    ig_op op = recipe->op;
    if (first && (op == IG_OP_VIEW || op == IG_OP_GATHER))
        verify_layout(verifier, recipe->layout, recipe, first);
    if (second && (op == IG_OP_ASSIGN || op == IG_OP_SCATTER))
        verify_layout(verifier, recipe->layout, second, recipe);
    if (first && ig_is_reduction(op))
        ig_require(verifier, first->count == recipe->count * recipe->length,
                   "its input has another size");
    if (ig_op_has(op, IG_ELEMENTWISE) || op == IG_OP_CHECK || op == IG_OP_SCAN)
        for (int k = 0; k < 3 && recipe->inputs[k]; k++)
            ig_require(verifier, recipe->inputs[k]->recipe.count == recipe->count,
                       "an input has another size");
    if (op != IG_OP_CAT) return;
    int64_t count = 0;
    for (int part = 0; part < recipe->part_count; part++) {
        const ig_recipe *joined = &recipe->parts[part].value->recipe;
        verify_layout(verifier, recipe->parts[part].layout, joined, recipe);
        count += joined->count;
    }
    ig_require(verifier, recipe->length ? count == recipe->count : count <= recipe->count,
               "its parts do not fill it");
}

void ig_verify_values(ig_verifier *verifier, const ig_planner *planner) {
    for (const ig_value *value = planner->last_value; value; value = value->previous) {
        const ig_recipe *recipe = &value->recipe;
        verifier->outer = (ig_subject){"v", value->number};
        for (int k = 0; k < 3 && recipe->inputs[k]; k++)
            ig_require(verifier, recipe->inputs[k]->number < value->number,
                       "an input does not come before it");
        if (ig_ops[recipe->op].arity == 2)
            ig_require(verifier,
                       recipe->inputs[0] && recipe->inputs[1] &&
                           recipe->inputs[0]->recipe.dtype == recipe->inputs[1]->recipe.dtype,
                       "its inputs have different dtypes");
        verify_sizes(verifier, recipe);
    }
    const ig_trace *trace = &planner->plan->trace;
    for (int number = 0; number < trace->entry_count; number++) {
        const ig_recipe *recipe = &planner->entry_values[number]->recipe;
        verifier->outer = (ig_subject){"e", number};
        ig_require(verifier,
                   recipe->count == trace->entries[number].count &&
                       recipe->dtype == trace->entries[number].dtype,
                   "its value has another size or dtype");
    }
}

/* `last_writers` has, for each buffer, the last group that writes it, counting from 1. */
static void require_stored(ig_verifier *verifier, const ig_value *value, const int *last_writers) {
    verifier->inner = (ig_subject){"v", value->number};
    ig_require(verifier, ig_is_below(value->buffer, verifier->plan->buffer_count),
               "it is loaded and has no buffer");
    if (value->recipe.op != IG_OP_SOURCE)
        ig_require(verifier,
                   ig_is_below(last_writers[value->buffer] - 1, verifier->outer.number - 1),
                   "it is loaded before it is stored");
}

static void verify_group(ig_verifier *verifier, const ig_group *group, const int *last_writers) {
    for (int k = 0; group->library && k < 3 && group->library->recipe.inputs[k]; k++)
        require_stored(verifier, group->library->recipe.inputs[k], last_writers);
    for (const ig_use *use = group->uses; use; use = use->next_in_group) {
        verifier->inner = (ig_subject){"v", use->value->number};
        ig_require(verifier, use->group == group, "its use belongs to another group");
        for (int k = 0; k < 3; k++)
            ig_require(verifier, !use->inputs[k] || use->inputs[k]->group == group,
                       "an input is computed in another group");
        if (!use->inlined) require_stored(verifier, use->value, last_writers);
    }
    verifier->inner.prefix = NULL;
    ig_require(verifier, group->library || group->sinks, "it stores nothing");
}

static void note_writer(ig_verifier *verifier, const ig_value *value, int *last_writers) {
    ig_require(verifier, ig_is_below(value->buffer, verifier->plan->buffer_count),
               "it stores a value that has no buffer");
    last_writers[value->buffer] = verifier->outer.number;
}

void ig_verify_groups(ig_verifier *verifier, const ig_planner *planner) {
    int *last_writers =
        ig_verifier_allocate(verifier, planner->plan->buffer_count, sizeof *last_writers);
    verifier->outer = (ig_subject){"group ", 0};
    for (const ig_group *group = planner->last_group; group; group = group->previous) {
        const ig_value *library = group->library;
        verifier->outer.number++;
        if (library) note_writer(verifier, library, last_writers);
        if (library && library->recipe.op == IG_OP_ARGSORT && library->previous->buffer != IG_NONE)
            note_writer(verifier, library->previous, last_writers);
        for (const ig_sink *sink = group->sinks; sink; sink = sink->next)
            note_writer(verifier, sink->target, last_writers);
    }
    verifier->outer.number = 0;
    for (const ig_group *group = planner->last_group; group; group = group->previous) {
        verifier->outer.number++;
        verify_group(verifier, group, last_writers);
    }
}
