/* Prints what comes before kernels. `e3` is an entry of the trace, and `v3` a value. */
#include "fuse/print.h"
#include "fuse/print/notation.h"

static void print_numbers(const int64_t *numbers, int64_t count, FILE *stream) {
    for (int64_t k = 0; k < count; k++) fprintf(stream, "%s%" PRId64, k ? ", " : "", numbers[k]);
}

static void print_entry(const ig_entry *entry, FILE *stream) {
    fprintf(stream, "%s[", ig_dtype_name(entry->dtype));
    print_numbers(entry->shape, entry->rank, stream);
    fprintf(stream, "] = %s", ig_ops[entry->op].name);
    for (int input = 0; input < entry->input_count; input++) {
        fputs(input ? ", " : " ", stream);
        if (entry->inputs[input] == IG_SCALAR_INPUT)
            fputs("scalar", stream);
        else
            fprintf(stream, "e%" PRId64, entry->inputs[input]);
    }
    if (entry->inputs == entry->parameters) return;
    fputs(" {", stream);
    print_numbers(entry->parameters, entry->inputs - entry->parameters, stream);
    fputc('}', stream);
}

void ig_print_trace(const ig_trace *trace, FILE *stream) {
    for (int number = 0; number < trace->entry_count; number++) {
        fprintf(stream, "e%d: ", number);
        print_entry(&trace->entries[number], stream);
        fputc('\n', stream);
    }
    for (int result = 0; result < trace->result_count; result++)
        fprintf(stream, "result %d: e%" PRId64 "\n", result, trace->results[result]);
}

static void print_layout(const ig_layout *layout, FILE *stream) {
    fputs(" at [", stream);
    ig_print_map(&layout->map, (int)layout->space.rank, stream);
    fputs("] over ", stream);
    ig_print_axes((int)layout->space.rank, layout->space.sizes, 0, stream);
}

static void print_input(const ig_value *input, FILE *stream) {
    if (input->recipe.op == IG_OP_CONSTANT)
        ig_print_element(input->recipe.dtype, input->recipe.bits, stream);
    else
        fprintf(stream, "v%d", input->number);
}

static void print_fields(const ig_recipe *recipe, FILE *stream) {
    ig_op op = recipe->op;
    if (op == IG_OP_SOURCE) fprintf(stream, " in slot %" PRIu64, recipe->bits);
    if (op == IG_OP_VIEW || op == IG_OP_ASSIGN || ig_op_has(op, IG_INDEXES))
        print_layout(recipe->layout, stream);
    if (ig_op_has(op, IG_INDEXES) || ig_accumulates(op))
        fprintf(stream, ", along %" PRId64 " in steps of %" PRId64, recipe->length, recipe->inner);
    if (op == IG_OP_SORT || op == IG_OP_ARGSORT)
        fprintf(stream, ", keeping %" PRId64 " of %" PRId64, recipe->inner, recipe->length);
    if (op == IG_OP_PAD)
        fprintf(stream,
                ", %s from %" PRId64 " to %" PRId64 " in steps of %" PRId64 ", %" PRId64 " before",
                ig_border_name((ig_border_mode)recipe->padding->mode), recipe->padding->size,
                recipe->length, recipe->inner, recipe->padding->before);
    for (int part = 0; op == IG_OP_CAT && part < recipe->part_count; part++) {
        fputs("\n  ", stream);
        print_input(recipe->parts[part].value, stream);
        print_layout(recipe->parts[part].layout, stream);
    }
}

static void print_value(const ig_value *value, FILE *stream) {
    const ig_recipe *recipe = &value->recipe;
    fprintf(stream, "v%d: %s[%" PRId64 "] = %s", value->number, ig_dtype_name(recipe->dtype),
            recipe->count, ig_ops[recipe->op].name);
    if (ig_accumulates(recipe->op) || recipe->op == IG_OP_SCATTER)
        fprintf(stream, ".%s", ig_ops[recipe->combine].name);
    for (int k = 0; k < 3 && recipe->inputs[k]; k++) {
        fputs(k ? ", " : " ", stream);
        print_input(recipe->inputs[k], stream);
    }
    print_fields(recipe, stream);
    fputc('\n', stream);
}

/* The list runs from the newest value back, so the oldest is found by its number. */
static void print_values(ig_planner *planner, FILE *stream) {
    int count = planner->last_value ? planner->last_value->number + 1 : 0;
    const ig_value **values = IG_SCRATCH(planner, const ig_value *, count);
    for (const ig_value *value = planner->last_value; value; value = value->previous)
        values[value->number] = value;
    for (int number = 0; number < count; number++)
        if (values[number]->recipe.op != IG_OP_CONSTANT) print_value(values[number], stream);
    const ig_trace *trace = &planner->plan->trace;
    for (int result = 0; result < trace->result_count; result++) {
        fprintf(stream, "result %d: ", result);
        print_input(planner->entry_values[trace->results[result]], stream);
        fputc('\n', stream);
    }
}

static void print_element_of(const ig_value *value, const ig_map *map, const ig_use *index,
                             const ig_group *group, FILE *stream) {
    fprintf(stream, "v%d[", value->number);
    ig_print_map(map, (int)group->space.rank, stream);
    if (index) fprintf(stream, ", indexed by v%d", index->value->number);
    fputc(']', stream);
}

static void print_group(const ig_group *group, FILE *stream) {
    if (group->library) {
        fprintf(stream, "%s v%d\n", ig_ops[group->library->recipe.op].name, group->library->number);
        return;
    }
    fprintf(stream, "%s over ", ig_kind_name(group->kind));
    ig_print_axes((int)group->space.rank, group->space.sizes, group->row_axes, stream);
    for (const ig_use *use = group->uses; use; use = use->next_in_group) {
        if (use->value->recipe.op == IG_OP_CONSTANT) continue;
        fputs(use->inlined ? "\n  computes " : "\n  loads ", stream);
        print_element_of(use->value, &use->position->map, use->position->index, group, stream);
        for (int k = 0; k < use->position->border_count; k++)
            ig_print_border(&use->position->borders[k], (int)group->space.rank, stream);
    }
    for (const ig_sink *sink = group->sinks; sink; sink = sink->next) {
        fputs("\n  stores ", stream);
        print_element_of(sink->target, &sink->map, sink->index, group, stream);
    }
    fputc('\n', stream);
}

static void print_groups(const ig_planner *planner, FILE *stream) {
    int number = 0;
    for (const ig_group *group = planner->last_group; group; group = group->previous) {
        fprintf(stream, "group %d: ", ++number);
        print_group(group, stream);
    }
}

void ig_print_pass(ig_planner *planner, FILE *stream) {
    switch (planner->finished) {
    case IG_PASS_DECODE: ig_print_trace(&planner->plan->trace, stream); break;
    case IG_PASS_SIMPLIFY: print_values(planner, stream); break;
    case IG_PASS_GROUP: print_groups(planner, stream); break;
    default: ig_print_plan(planner->plan, stream); break;
    }
}
