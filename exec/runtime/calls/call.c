/* Runs captured functions. */
#include "exec/runtime/calls/replay.h"
#include "exec/runtime/calls/store.h"
#include "exec/runtime/device/fault.h"
#include "exec/runtime/run/evaluate.h"
#include "graph/core/record.h"
#include "graph/gradients/track.h"
#include "ingot/scope.h"

static ig_status check_argument(const char *name, size_t number, const ig_tensor *given,
                                const ig_tensor *input) {
    if (!given) return ig_fail_null(name);
    if (given->device != input->device)
        return ig_fail(IG_BAD_ARGUMENT, "%s: argument %zu is on %s, but the function is on %s%s",
                       name, number, given->device->name, input->device->name,
                       given->device->graph == input->device->graph
                           ? "; move it with ig_to_device"
                           : " of another context; capture it in each context");
    if (given->header.dtype == input->header.dtype && ig_same_shape(given, input)) return IG_OK;
    return ig_fail(IG_BAD_ARGUMENT,
                   "%s: argument %zu is %s, but the function takes %s; convert it, or capture "
                   "another function",
                   name, number, ig_show(given).text, ig_show(input).text);
}

static ig_status check_arguments(const char *name, const ig_function *function,
                                 ig_tensor *const *arguments, size_t argument_count) {
    if (!function) return ig_fail_null(name);
    if (argument_count != function->input_count)
        return ig_fail(IG_BAD_ARGUMENT,
                       "%s: the function takes %zu arguments, not %zu; give one for each input",
                       name, function->input_count, argument_count);
    if (argument_count && !arguments) return ig_check_tensors(name, arguments, argument_count);
    ig_status status = IG_OK;
    for (size_t i = 0; i < argument_count && status == IG_OK; i++)
        status = check_argument(name, i, arguments[i], function->inputs[i].placeholder);
    return status;
}

static ig_status check_call(const char *name, const ig_function *function,
                            ig_tensor *const *arguments, size_t argument_count,
                            size_t result_count) {
    ig_status status = check_arguments(name, function, arguments, argument_count);
    if (status != IG_OK || result_count == function->output_count) return status;
    return ig_fail(IG_BAD_ARGUMENT,
                   "%s: the function gives %zu results, not %zu; give room for exactly those", name,
                   function->output_count, result_count);
}

static void bind(ig_function *function, size_t input, ig_tensor *argument) {
    if (function->inputs[input].entry != IG_NONE)
        function->bound[function->inputs[input].entry] = argument;
}

/* Leaves the device idle, and the arguments bound to their entries. Returns whether they are all
 * evaluated. */
static bool bind_arguments(ig_function *function, ig_tensor *const *arguments) {
    ig_queue_drain(&function->backend->queue);
    bool pending = false;
    for (size_t i = 0; i < function->input_count; i++) {
        pending |= !arguments[i]->storage;
        bind(function, i, arguments[i]);
    }
    return !pending;
}

/* Evaluates the pending arguments, but binds stand-ins for those that can be read where they lie.
 * It belongs in a composite. */
static ig_status settle_arguments(ig_function *function, ig_tensor *const *arguments,
                                  ig_arena *arena) {
    ig_tensor **due = IG_NEW(arena, ig_tensor *, function->input_count);
    if (!due) return ig_fail_memory("call");
    size_t count = 0;
    for (size_t i = 0; i < function->input_count; i++) {
        ig_tensor *argument = ig_record_in_place(arguments[i]);
        if (!argument) return ig_error_status();
        if (argument == arguments[i] && !argument->storage) due[count++] = argument;
        bind(function, i, argument);
    }
    return count ? ig_evaluate(due, count, IG_NOW) : IG_OK;
}

static bool has_bound_view(const ig_function *function) {
    for (const ig_input *input = function->inputs; input < function->inputs + function->input_count;
         input++)
        if (input->entry != IG_NONE && !function->bound[input->entry]->storage) return true;
    return false;
}

/* The outputs of a replay, in the arena; or NULL, with the error set. */
static ig_tensor **replay_outputs(const ig_function *function, ig_arena *arena) {
    ig_tensor **outputs = IG_NEW(arena, ig_tensor *, function->output_count);
    if (!outputs) ig_fail_memory("call");
    ig_tensor **nodes = outputs ? ig_replay(function, arena) : NULL;
    if (!nodes) return NULL;
    for (size_t i = 0; i < function->output_count; i++)
        outputs[i] = nodes[function->outputs[i].entry];
    return outputs;
}

/* Unless they fail, these two leave a reference to each of the plan's results in the function. */

static ig_status run_own_plan(ig_function *function) {
    ig_status status = ig_function_prepare(function);
    if (status != IG_OK || !function->prepared) return status;
    return ig_run_prepared(function->backend, function->prepared, function->bound,
                           function->results);
}

static ig_status run_replay(ig_function *function, ig_arena *arena) {
    ig_tensor **outputs = replay_outputs(function, arena);
    if (!outputs) return ig_error_status();
    ig_status status = ig_evaluate_only(outputs, function->output_count, IG_NOW);
    if (status != IG_OK) return status;
    for (size_t i = 0; i < function->output_count; i++)
        if (function->outputs[i].result != IG_NONE)
            function->results[function->outputs[i].result] = ig_contents_of(outputs[i]);
    for (int result = 0; result < function->result_count; result++)
        ig_contents_hold(function->results[result]);
    return IG_OK;
}

/* Records the outputs, with no storage yet, so that nothing can fail once an argument may have been
 * overwritten. False, with the error set, if it fails. */
static bool record_outputs(const ig_function *function, ig_tensor **outputs, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const ig_output *output = &function->outputs[i];
        const ig_tensor *given = output->result == IG_NONE ? function->bound[output->entry] : NULL;
        if (given && given->storage && ig_fault_is_failure(&ig_contents_of(given)->fault)) {
            ig_fault_report(&ig_contents_of(given)->fault);
            return false;
        }
        outputs[i] = ig_record_inline(&(ig_node_recipe){.name = "call",
                                                        .device = output->recorded->device,
                                                        .op = IG_OP_SOURCE,
                                                        .dtype = output->recorded->header.dtype,
                                                        .rank = output->recorded->header.rank,
                                                        .shape = output->recorded->shape});
        if (!outputs[i]) return false;
    }
    return true;
}

/* Takes over the function's results. */
static void fill_outputs(const ig_function *function, ig_tensor **outputs, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const ig_output *output = &function->outputs[i];
        ig_contents *contents = output->result == IG_NONE
                                    ? ig_contents_of(function->bound[output->entry])
                                    : function->results[output->result];
        outputs[i]->storage = &ig_contents_hold(contents)->storage;
        outputs[i]->marks = IG_EVALUATED;
        ig_count_data(outputs[i]);
    }
    for (int result = 0; result < function->result_count; result++)
        ig_contents_release(function->results[result]);
}

static bool run_on_pending(ig_function *function, ig_tensor *const *arguments, ig_tensor **results,
                           size_t count) {
    ig_arena_start start;
    ig_arena arena = ig_arena_on(&start);
    bool ran =
        settle_arguments(function, arguments, &arena) == IG_OK &&
        record_outputs(function, results, count) &&
        (has_bound_view(function) ? run_replay(function, &arena) : run_own_plan(function)) == IG_OK;
    ig_arena_free(&arena);
    return ran;
}

/* False, with the error set, if there are no results. */
static bool run(ig_function *function, ig_tensor *const *arguments, ig_tensor **results,
                size_t count) {
    ig_composite composite = ig_composite_begin("call", &function->backend->device);
    bool is_ready = bind_arguments(function, arguments);
    if (is_ready ? !record_outputs(function, results, count) || run_own_plan(function) != IG_OK
                 : !run_on_pending(function, arguments, results, count)) {
        ig_composite_drop(composite);
        return false;
    }
    fill_outputs(function, results, count);
    if (!is_ready) return ig_composite_end_all(composite, results, count);
    ig_composite_keep(composite);
    return true;
}

static bool can_overwrite(const ig_tensor *variable) {
    return variable->storage && variable->references == 1 && variable->retains == 1 &&
           !ig_has_mark(variable, IG_TRACKED) && ig_is_sole_owner(ig_contents_of(variable));
}

/* The values are evaluated and have no path, so unlike ig_assign this cannot fail, and has no steps
 * to bound. */
static void assign_all(ig_tensor **variables, ig_tensor *const *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        ig_retain(ig_record_update(variables[i], values[i]))->marks |= IG_VARIABLE | IG_IN_LOOP;
        if (variables[i]) ig_node_hold(variables[i]); /* it may be in several */
    }
    for (size_t i = 0; i < count; i++) {
        ig_release(variables[i]);
        if (variables[i]) ig_node_drop(variables[i]);
        variables[i] = values[i];
    }
}

/* Says in the trace which arguments the plan may overwrite: those that are given once, and that
 * only one of the variables holds. */
static void donate(ig_function *function, ig_tensor *const *arguments, ig_tensor *const *variables,
                   size_t count) {
    ig_queue_drain(&function->backend->queue);
    for (size_t i = 0; i < count; i++)
        if (variables[i] && can_overwrite(variables[i])) variables[i]->position = 1;
    for (size_t i = 0; i < function->input_count; i++)
        if (arguments[i]->position) arguments[i]->position++;
    for (size_t i = 0; i < function->input_count; i++) {
        int64_t *flags = function->inputs[i].flags;
        if (!flags || (arguments[i]->position == 2) == (*flags & IG_DONATED)) continue;
        *flags ^= IG_DONATED;
        ig_function_unprepare(function);
    }
    for (size_t i = 0; i < count; i++)
        if (variables[i]) variables[i]->position = 0;
    function->may_donate = count;
}

ig_status ig_call_all(ig_function *function, ig_tensor *const *arguments, size_t argument_count,
                      ig_tensor **results, size_t result_count) {
    if (!results)
        return ig_fail(IG_BAD_ARGUMENT, "call: the list of results is NULL; pass an array");
    if (check_call("call", function, arguments, argument_count, result_count) == IG_OK) {
        if (function->may_donate) donate(function, arguments, NULL, 0);
        if (run(function, arguments, results, result_count))
            return ig_report_first_fault(results, result_count);
    }
    for (size_t i = 0; i < result_count; i++) results[i] = NULL;
    return ig_error_status();
}

ig_status ig_call_assign(ig_function *function, ig_tensor *const *arguments, size_t argument_count,
                         ig_tensor **variables, size_t variable_count) {
    if (!variables)
        return ig_fail(IG_BAD_ARGUMENT,
                       "call_assign: the list of variables is NULL; pass an array");
    if (check_call("call_assign", function, arguments, argument_count, variable_count) != IG_OK)
        return ig_error_status();
    donate(function, arguments, variables, variable_count);
    ig_composite composite = ig_composite_begin("call_assign", &function->backend->device);
    bool is_done = run(function, arguments, function->assigned, variable_count);
    if (is_done) assign_all(variables, function->assigned, variable_count);
    ig_composite_drop(composite);
    return is_done ? ig_report_first_fault(variables, variable_count) : ig_error_status();
}

ig_tensor *ig_call(ig_function *function, ig_tensor *const *arguments, size_t count) {
    ig_tensor *result = NULL;
    return ig_call_all(function, arguments, count, &result, 1) == IG_OK ? result : NULL;
}

static bool is_apart_from_earlier(const ig_room *rooms, size_t number) {
    for (size_t i = 0; i < number; i++) {
        ig_overlap overlap = ig_overlap_between(&rooms[i].elements, &rooms[number].elements);
        if (overlap == IG_APART) continue;
        ig_refuse("call_into: destinations %zu and %zu %s; give each result memory of its own", i,
                  number,
                  overlap == IG_OVERLAPPING
                      ? "overlap"
                      : "are interleaved too intricately to check, and may overlap");
        return false;
    }
    return true;
}

/* The room of each output, in the arena; or NULL, with the error set. */
static ig_room *find_rooms(const ig_function *function, const ig_destination *destinations,
                           ig_arena *arena) {
    if (!destinations)
        return ig_refuse("call_into: the list of destinations is NULL; pass an array");
    ig_room *rooms = IG_NEW(arena, ig_room, function->output_count);
    if (!rooms) ig_fail_memory("call_into");
    for (size_t i = 0; rooms && i < function->output_count; i++) {
        const ig_tensor *output = function->outputs[i].recorded;
        if (destinations[i].dtype != output->header.dtype)
            return ig_refuse("call_into: result %zu is %s, but its destination is of %s; give its "
                             "dtype, or capture a cast",
                             i, ig_show(output).text, ig_dtype_name(destinations[i].dtype));
        if (!ig_find_room("call_into", output, &destinations[i], &rooms[i]) ||
            !is_apart_from_earlier(rooms, i))
            return NULL;
    }
    return rooms;
}

static ig_status run_into(ig_function *function, ig_tensor *const *arguments, const ig_room *rooms,
                          ig_arena *arena) {
    ig_status status =
        bind_arguments(function, arguments) ? IG_OK : settle_arguments(function, arguments, arena);
    if (status != IG_OK) return status;
    ig_tensor **outputs = replay_outputs(function, arena);
    return outputs ? ig_store_all("call_into", outputs, rooms, function->output_count)
                   : ig_error_status();
}

ig_status ig_call_into(ig_function *function, ig_tensor *const *arguments, size_t argument_count,
                       const ig_destination *destinations, size_t destination_count) {
    if (check_call("call_into", function, arguments, argument_count, destination_count) != IG_OK)
        return ig_error_status();
    ig_arena_start start;
    ig_arena arena = ig_arena_on(&start);
    ig_composite composite = ig_composite_begin("call_into", &function->backend->device);
    const ig_room *rooms = find_rooms(function, destinations, &arena);
    ig_status status = rooms ? run_into(function, arguments, rooms, &arena) : ig_error_status();
    ig_composite_drop(composite);
    ig_arena_free(&arena);
    return status;
}
