/* A captured function. exec/runtime/calls/capture.c makes one, and exec/runtime/calls/call.c runs
 * it. */
#ifndef INGOT_EXEC_RUNTIME_CALLS_FUNCTION_H
#define INGOT_EXEC_RUNTIME_CALLS_FUNCTION_H

#include "exec/runtime/context.h"
#include "ingot/capture.h"

typedef struct ig_input {
    ig_tensor *placeholder; /* held */
    int entry;              /* IG_NONE if no output needs it */
    int64_t *flags; /* of that entry, in the trace; NULL if it has none, or is itself an output */
} ig_input;

typedef struct ig_output {
    ig_tensor *recorded;
    int entry;
    int result; /* of the plan; IG_NONE if the entry is an input or a constant */
} ig_output;

struct ig_function {
    ig_arena arena; /* holds the function and its arrays */
    ig_backend *backend;
    size_t input_count, output_count;
    ig_input *inputs;
    ig_output *outputs;
    ig_tensor **assigned; /* room for a tensor for each output */
    bool may_donate;      /* the trace may say that some inputs can be overwritten */

    int entry_count, result_count;
    uint32_t most_inputs; /* of any entry */
    ig_tensor **recorded; /* the node of each entry, held */
    ig_tensor **bound;    /* the same, with the latest call's arguments for the placeholders */
    ig_contents **results;
    int64_t *words; /* and then a 0 */
    size_t word_count;
    ig_prepared *prepared; /* NULL if there are no results, and after a change of settings */
    struct ig_function *prev, *next;
};

/* A placeholder is a source whose fault says that it has no data. */
static inline bool ig_is_placeholder(const ig_tensor *node) {
    return node->header.op == IG_OP_SOURCE && ig_contents_of(node)->fault.status == IG_BAD_ARGUMENT;
}

/* Gives the function its plan, unless it has it or needs none. */
ig_status ig_function_prepare(ig_function *function);
void ig_function_unprepare(ig_function *function);

#endif
