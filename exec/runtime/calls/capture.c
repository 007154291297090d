/* Makes captured functions. */
#include <math.h>
#include <utlist.h>

#include "exec/runtime/calls/function.h"
#include "exec/runtime/run/evaluate.h"
#include "graph/core/check.h"

ig_tensor *ig_placeholder(ig_device *device, ig_dtype dtype, ig_dims shape) {
    const char *name = "placeholder";
    if (!ig_check_creation(name, device, dtype, &shape)) return NULL;
    char *message = NULL;
    if (asprintf(&message,
                 "placeholder: %s %s has no data, so nothing that needs it can be evaluated; give "
                 "it to ig_capture, and read what ig_call returns",
                 ig_dtype_name(dtype), ig_show_dims(&shape).text) < 0) {
        ig_fail_memory(name);
        return NULL;
    }
    ig_tensor *tensor = ig_record_block(name, device, dtype, &shape, NULL);
    if (!tensor) {
        free(message);
        return NULL;
    }
    ig_contents_of(tensor)->fault = (ig_fault){.status = IG_BAD_ARGUMENT, .message = message};
    /* Not evaluated, so that ig_track and ig_detach go on referring to it. */
    tensor->marks = IG_SYMBOLIC;
    return tensor;
}

static ig_status check_device(const char *kind, ig_tensor *const *tensors, size_t count,
                              const ig_device *device) {
    for (size_t i = 0; i < count; i++)
        if (tensors[i]->device != device)
            return ig_fail(IG_BAD_ARGUMENT,
                           "capture: %s %zu is on %s%s, but output 0 is on %s; capture a function "
                           "for each device",
                           kind, i, tensors[i]->device->name,
                           tensors[i]->device->graph == device->graph ? "" : " of another context",
                           device->name);
    return IG_OK;
}

/* An input's mark is its number plus 1. */
static ig_status check_placeholders(ig_tensor *const *inputs, size_t count) {
    size_t marked = 0;
    for (; marked < count && ig_is_placeholder(inputs[marked]) && !inputs[marked]->position;
         marked++)
        inputs[marked]->position = (uint32_t)marked + 1;
    uint32_t duplicate = marked < count ? inputs[marked]->position : 0;
    for (size_t i = 0; i < marked; i++) inputs[i]->position = 0;
    if (marked == count) return IG_OK;
    if (duplicate)
        return ig_fail(IG_BAD_ARGUMENT,
                       "capture: inputs %u and %zu are the same placeholder; list each once",
                       duplicate - 1, marked);
    return ig_fail(IG_BAD_ARGUMENT,
                   "capture: input %zu, %s from %s, is not a placeholder; make it with "
                   "ig_placeholder",
                   marked, ig_show(inputs[marked]).text, inputs[marked]->name);
}

static ig_status check_capture(ig_tensor *const *inputs, size_t input_count,
                               ig_tensor *const *outputs, size_t output_count) {
    ig_status status = ig_check_tensors("capture", inputs, input_count);
    if (status == IG_OK) status = ig_check_tensors("capture", outputs, output_count);
    if (status != IG_OK) return status;
    if (output_count == 0)
        return ig_fail(IG_BAD_ARGUMENT, "capture: there are no outputs; give at least one");
    status = check_device("output", outputs, output_count, outputs[0]->device);
    if (status == IG_OK) status = check_device("input", inputs, input_count, outputs[0]->device);
    return status == IG_OK ? check_placeholders(inputs, input_count) : status;
}

/* Fewer stay in the caches even when they are unpacked. */
enum { FEWEST_PACKED_BYTES = 16 << 10 };

/* What a call does with an entry. */
typedef struct role {
    bool is_input;
    bool varies; /* an input lies beneath it */
    bool is_used;
    bool is_unpacking; /* it is on the way from sources to a constant that is far larger */
    /* Of the largest source beneath it, if only cheap ops lead from its sources and their memory
     * is sure to last; or else infinite. */
    double packed_bytes;
} role;

static ig_status find_what_varies(const ig_walk *walk, role *roles) {
    for (int entry = 0; entry < walk->count; entry++) {
        ig_tensor *node = walk->nodes[entry];
        role *own = &roles[entry];
        if (ig_is_placeholder(node) && !own->is_input)
            return ig_fail(IG_BAD_ARGUMENT,
                           "capture: the outputs need a placeholder of %s that is not among the "
                           "inputs; add it to them",
                           ig_show(node).text);
        own->varies = own->is_input;
        for (uint32_t i = 0; !node->storage && i < node->header.input_count; i++)
            if (ig_inputs(node)[i]) own->varies |= roles[ig_inputs(node)[i]->position - 1].varies;
        if (own->varies && node->header.op == IG_OP_TRANSFER)
            return ig_fail(IG_BAD_ARGUMENT,
                           "capture: %s moves %s, which depends on an input, to %s; capture a "
                           "function for each device",
                           node->name, ig_show(node).text, node->device->name);
    }
    return IG_OK;
}

/* A kernel computes these as part of its loads, and storing them could take any amount of
 * memory. */
static bool is_free(ig_op op) {
    return op == IG_OP_CONSTANT || op == IG_OP_IOTA || op == IG_OP_VIEW;
}

static double packed_bytes_of(ig_tensor *node, const role *roles) {
    if (node->storage)
        return ig_block_is_ours(ig_contents_of(node)->block) ? (double)ig_node_bytes(node)
                                                             : HUGE_VAL;
    ig_op op = node->header.op;
    if (!is_free(op) && op != IG_OP_CAT &&
        (!ig_op_has(op, IG_ELEMENTWISE) || ig_op_has(op, IG_SLOW)))
        return HUGE_VAL;
    double bytes = 0;
    for (uint32_t i = 0; i < node->header.input_count; i++)
        if (ig_inputs(node)[i])
            bytes = fmax(bytes, roles[ig_inputs(node)[i]->position - 1].packed_bytes);
    return bytes;
}

/* Whether a constant is quicker to unpack in each call than to read, as quantised weights are. */
static bool stays_packed(const ig_tensor *node, const role *own) {
    return own->packed_bytes < HUGE_VAL &&
           (own->is_unpacking || (own->packed_bytes >= (double)FEWEST_PACKED_BYTES &&
                                  (double)ig_node_bytes(node) >= 2 * own->packed_bytes));
}

/* Lists the pending tensors that every call would otherwise compute again, and counts them. */
static size_t list_constants(const ig_walk *walk, role *roles, ig_tensor **constants) {
    for (int entry = 0; entry < walk->count; entry++)
        roles[entry].packed_bytes = packed_bytes_of(walk->nodes[entry], roles);
    size_t count = 0;
    for (int entry = walk->count - 1; entry >= 0; entry--) {
        ig_tensor *node = walk->nodes[entry];
        const role *own = &roles[entry];
        if (node->storage || !(own->is_used || walk->visits[entry].is_result)) continue;
        bool is_work = !own->varies && !is_free(node->header.op);
        bool unpacks = is_work && !walk->visits[entry].is_result && stays_packed(node, own);
        if (is_work && !unpacks) {
            constants[count++] = node;
            continue;
        }
        for (uint32_t i = 0; i < node->header.input_count; i++) {
            if (!ig_inputs(node)[i]) continue;
            role *input = &roles[ig_inputs(node)[i]->position - 1];
            input->is_used = true;
            input->is_unpacking |= unpacks || own->is_unpacking;
        }
    }
    return count;
}

/* Takes over a walk from the outputs. */
static ig_status evaluate_constants(ig_walk *walk, ig_tensor *const *inputs, size_t input_count) {
    ig_arena arena = {0};
    role *roles = IG_NEW(&arena, role, walk->count);
    ig_tensor **constants = IG_NEW(&arena, ig_tensor *, walk->count);
    size_t count = 0;
    ig_status status = IG_OK;
    if (roles && constants) {
        for (size_t i = 0; i < input_count; i++)
            if (inputs[i]->position) roles[inputs[i]->position - 1].is_input = true;
        status = find_what_varies(walk, roles);
        if (status == IG_OK) count = list_constants(walk, roles, constants);
    } else {
        status = ig_fail_memory("capture");
    }
    ig_walk_unmark(walk, false);
    if (count) status = ig_evaluate_only(constants, count, IG_NOW);
    ig_arena_free(&arena);
    return status;
}

/* A function with room for its inputs and outputs, and with the finished walk; or NULL. */
static ig_function *new_function(const ig_walk *walk, size_t input_count, size_t output_count) {
    ig_arena arena = {0};
    ig_function *function = IG_NEW(&arena, ig_function, 1);
    size_t node_bytes = (size_t)walk->count * sizeof(ig_tensor *);
    ig_function made = {
        .input_count = input_count,
        .output_count = output_count,
        .inputs = IG_NEW(&arena, ig_input, input_count),
        .outputs = IG_NEW(&arena, ig_output, output_count),
        .assigned = IG_NEW(&arena, ig_tensor *, output_count),
        .entry_count = walk->count,
        .result_count = walk->requested,
        .recorded = ig_arena_copy(&arena, walk->nodes, node_bytes),
        .bound = ig_arena_copy(&arena, walk->nodes, node_bytes),
        .results = IG_NEW(&arena, ig_contents *, walk->requested),
        .words = IG_NEW(&arena, int64_t, walk->word_count + 1),
        .word_count = walk->word_count,
    };
    made.arena = arena;
    for (int entry = 0; entry < walk->count; entry++)
        if (walk->nodes[entry]->header.input_count > made.most_inputs)
            made.most_inputs = walk->nodes[entry]->header.input_count;
    if (function && made.inputs && made.outputs && made.assigned && made.recorded && made.bound &&
        made.results && made.words) {
        memcpy(made.words, walk->words, walk->word_count * sizeof(int64_t));
        return memcpy(function, &made, sizeof made);
    }
    ig_arena_free(&arena);
    ig_fail_memory("capture");
    return NULL;
}

/* Takes over the walk's marks. The plan's results are the pending outputs, each once, in order. */
static void connect_ends(ig_function *function, const ig_walk *walk, ig_tensor *const *inputs,
                         ig_tensor *const *outputs) {
    for (int entry = 0; entry < function->entry_count; entry++)
        ig_node_hold(function->recorded[entry])->marks |= IG_PINNED;
    for (size_t i = 0; i < function->output_count; i++) {
        function->outputs[i] = (ig_output){outputs[i], (int)outputs[i]->position - 1, IG_NONE};
        walk->visits[function->outputs[i].entry].is_result = true;
    }
    for (size_t i = 0; i < function->input_count; i++) {
        int entry = (int)inputs[i]->position - 1;
        function->inputs[i] = (ig_input){ig_node_hold(inputs[i]), entry, NULL};
        if (entry != IG_NONE && !walk->visits[entry].is_result)
            function->inputs[i].flags = &function->words[walk->visits[entry].end_word - 1];
    }
    const int64_t *results = function->words + function->word_count - function->result_count;
    for (int result = 0; result < function->result_count; result++)
        function->recorded[results[result]]->position = (uint32_t)result;
    for (size_t i = 0; i < function->output_count; i++)
        if (!outputs[i]->storage) function->outputs[i].result = (int)outputs[i]->position;
}

static bool walk_from_outputs(ig_walk *walk, ig_tensor *const *outputs, size_t count) {
    if (ig_walk_from(walk, outputs, count, NULL, true)) return true;
    ig_fail_memory("capture");
    return false;
}

ig_function *ig_capture(ig_tensor *const *inputs, size_t input_count, ig_tensor *const *outputs,
                        size_t output_count) {
    if (check_capture(inputs, input_count, outputs, output_count) != IG_OK) return NULL;
    ig_context *context = ig_context_of(outputs[0]->device);
    ig_walk *walk = &context->walk;
    ig_dispatcher_drain(&context->dispatcher); /* a constant in flight may yet fail */
    if (!walk_from_outputs(walk, outputs, output_count) ||
        evaluate_constants(walk, inputs, input_count) != IG_OK ||
        !walk_from_outputs(walk, outputs, output_count))
        return NULL;
    ig_walk_finish(walk, false, false);
    ig_function *function = new_function(walk, input_count, output_count);
    if (function) connect_ends(function, walk, inputs, outputs);
    ig_walk_unmark(walk, false);
    ig_walk_shrink(walk);
    if (!function) return NULL;
    function->backend = ig_backend_of(outputs[0]->device);
    DL_PREPEND(context->functions, function);
    if (ig_function_prepare(function) == IG_OK) return function;
    ig_function_free(function);
    return NULL;
}

ig_status ig_function_prepare(ig_function *function) {
    if (function->prepared || function->result_count == 0) return IG_OK;
    /* It is planned once in any case, and a GPU replays a whole plan with one launch. */
    bool is_kept_whole = !ig_is_host(&function->backend->device);
    function->prepared =
        ig_find_plan(function->backend, function->words, function->word_count + is_kept_whole);
    return function->prepared ? IG_OK : ig_error_status();
}

void ig_function_unprepare(ig_function *function) {
    if (function->prepared) ig_prepared_release(&function->backend->plans, function->prepared);
    function->prepared = NULL;
}

void ig_function_free(ig_function *function) {
    if (!function) return;
    DL_DELETE(ig_context_of(&function->backend->device)->functions, function);
    ig_function_unprepare(function);
    for (int entry = function->entry_count - 1; entry >= 0; entry--)
        ig_node_drop(function->recorded[entry]);
    for (size_t i = 0; i < function->input_count; i++)
        ig_node_drop(function->inputs[i].placeholder);
    ig_arena_free(&function->arena);
}
