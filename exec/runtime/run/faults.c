#include "exec/runtime/run/faults.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "graph/core/error.h"
#include "graph/core/utf8.h"

enum { MOST_QUOTED = 160 }; /* bytes of a label, so that three fit a message */

typedef struct phrase {
    char text[MOST_QUOTED + 64];
} phrase;

static const ig_entry *entry_at(const ig_faulted_run *run, int64_t number) {
    return &run->plan->trace.entries[number];
}

static const ig_label *label_at(const ig_faulted_run *run, int64_t number) {
    return run->labels ? run->labels[number] : run->nodes[number]->label;
}

/* As in `lead "label"`, or nothing if there is no label. A long one is cut between characters. */
static phrase quoted(const char *lead, const ig_label *label) {
    phrase said = {""};
    if (!label || !label->text[0]) return said;
    ig_printable_text whole = ig_printable(label->text, false);
    int length = (int)ig_utf8_start(whole.text, strnlen(whole.text, MOST_QUOTED));
    snprintf(said.text, sizeof said.text, "%s \"%.*s%s\"", lead, length, whole.text,
             whole.text[length] ? "..." : "");
    return said;
}

/* The label of an operand, or of the tensor that it is a cast of; or a view, if `any_shape`. */
static const ig_label *label_of_operand(const ig_faulted_run *run, int64_t number, bool any_shape) {
    while (!ig_own_label(label_at(run, number))) {
        const ig_entry *entry = entry_at(run, number);
        if (entry->op != IG_OP_CAST && !(entry->op == IG_OP_VIEW && any_shape)) return NULL;
        number = entry->inputs[0];
    }
    return label_at(run, number);
}

/* That of the first named tensor which the fault reaches in its op's scope, or else the scope's. */
static const ig_label *label_of_result(const ig_faulted_run *run, int origin) {
    const ig_label *own = label_at(run, origin);
    for (int number = origin; number < run->plan->trace.entry_count; number++) {
        const ig_label *label = label_at(run, number);
        if (run->origins[number] == origin && ig_own_label(label) && ig_same_scope(label, own))
            return label;
    }
    return own;
}

static phrase value_of(const ig_entry *operand, ig_flag flag) {
    phrase said;
    ig_wide value = ig_true_value(operand->dtype, ig_wrap_bits(operand->dtype, flag));
    snprintf(said.text, sizeof said.text, "%s%" PRIu64, value < 0 ? "-" : "",
             (uint64_t)(value < 0 ? -value : value));
    return said;
}

/* As in " at [3, 17]"; nothing at rank 0. */
static phrase place_of(const ig_entry *operand, ig_flag flag) {
    phrase said = {""};
    int64_t place = operand->count - (int64_t)flag, stride = operand->count;
    for (int dim = 0; dim < operand->rank; dim++) {
        size_t length = strlen(said.text);
        stride /= operand->shape[dim];
        snprintf(said.text + length, sizeof said.text - length, "%s%" PRId64 "%s",
                 dim ? ", " : " at [", place / stride % operand->shape[dim],
                 dim == operand->rank - 1 ? "]" : "");
    }
    return said;
}

/* What follows the cause in the message of an entry whose check failed. */
static void describe(const ig_faulted_run *run, int origin, char *text, size_t size) {
    const ig_entry *entry = entry_at(run, origin), *operand = entry_at(run, entry->inputs[1]);
    ig_flag flag = run->flags[run->plan->entry_checks[origin]];
    bool divides = ig_op_has(entry->op, IG_DIVIDES);
    phrase named = quoted("", label_of_operand(run, entry->inputs[1], !divides));
    phrase result = quoted(", in computing", label_of_result(run, origin));
    if (divides) {
        snprintf(text, size, "the divisor%s is 0%s%s", named.text, place_of(operand, flag).text,
                 result.text);
    } else if (ig_op_has(entry->op, IG_EXPONENT)) {
        snprintf(text, size, "the exponents%s hold %s%s", named.text, value_of(operand, flag).text,
                 result.text);
    } else {
        int64_t limit = ig_index_limit(entry);
        snprintf(text, size, "the indices%s %s%s%s outside [0, %" PRId64 ")%s%s", named.text,
                 limit ? "hold " : "are all", limit ? value_of(operand, flag).text : "",
                 limit ? "," : "", limit,
                 quoted(" of", label_of_operand(run, entry->inputs[0], true)).text, result.text);
    }
}

/* Where the fault of an entry arose: IG_NONE, the entry whose check failed, or -2 - n for the
 * source in slot n. */
static int origin_of_entry(const ig_faulted_run *run, int number) {
    const ig_entry *own = entry_at(run, number);
    for (int i = 0; i < own->input_count; i++)
        if (own->inputs[i] != IG_SCALAR_INPUT && run->origins[own->inputs[i]] != IG_NONE)
            return run->origins[own->inputs[i]];
    int check = run->plan->entry_checks[number];
    return check != IG_NONE && run->flags[check] ? number : IG_NONE;
}

void ig_propagate_faults(const ig_faulted_run *run) {
    const ig_trace *trace = &run->plan->trace;
    for (int number = 0, slot = 0; number < trace->entry_count; number++) {
        if (trace->entries[number].op == IG_OP_SOURCE) {
            run->origins[number] = run->sources[slot]->fault.status == IG_OK ? IG_NONE : -2 - slot;
            slot++;
        } else {
            run->origins[number] = origin_of_entry(run, number);
        }
    }
    for (int result = 0; result < trace->result_count; result++) {
        int origin = run->origins[trace->results[result]];
        ig_fault *fault = &run->results[result]->fault;
        if (origin >= 0) {
            char details[IG_MESSAGE_SIZE];
            describe(run, origin, details, sizeof details);
            ig_fault_copy(fault, &(ig_fault){IG_DATA_FAULT, trace->entries[origin].op,
                                             run->nodes[origin]->name, details});
        } else if (origin != IG_NONE) {
            ig_fault_copy(fault, &run->sources[-2 - origin]->fault);
        }
    }
}
