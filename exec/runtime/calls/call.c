/* Runs captured functions. */
#include "exec/runtime/calls/function.h"
#include "exec/runtime/device/fault.h"
#include "exec/runtime/run/evaluate.h"
#include "graph/core/record.h"

static ig_status check_argument(size_t number, const ig_tensor *given, const ig_tensor *input) {
    if (!given) return ig_fail_null("call");
    if (given->device != input->device)
        return ig_fail(IG_BAD_ARGUMENT, "call: argument %zu is on %s, but the function is on %s%s",
                       number, given->device->name, input->device->name,
                       given->device->graph == input->device->graph
                           ? "; move it with ig_to_device"
                           : " of another context; capture it in each context");
    if (given->header.dtype == input->header.dtype && ig_same_shape(given, input)) return IG_OK;
    return ig_fail(IG_BAD_ARGUMENT,
                   "call: argument %zu is %s, but the function takes %s; convert it, or capture "
                   "another function",
                   number, ig_show(given).text, ig_show(input).text);
}

static ig_status check_call(const ig_function *function, ig_tensor *const *arguments,
                            size_t argument_count, size_t result_count) {
    if (!function) return ig_fail_null("call");
    if (argument_count != function->input_count)
        return ig_fail(IG_BAD_ARGUMENT,
                       "call: the function takes %zu arguments, not %zu; give one for each input",
                       function->input_count, argument_count);
    if (result_count != function->output_count)
        return ig_fail(IG_BAD_ARGUMENT,
                       "call: the function gives %zu results, not %zu; give ig_call_all room for "
                       "exactly those",
                       function->output_count, result_count);
    if (argument_count && !arguments) return ig_check_tensors("call", arguments, argument_count);
    ig_status status = IG_OK;
    for (size_t i = 0; i < argument_count && status == IG_OK; i++)
        status = check_argument(i, arguments[i], function->inputs[i].placeholder);
    return status;
}

/* Leaves the device idle, and the arguments evaluated and bound to their entries. */
static ig_status bind_arguments(ig_function *function, ig_tensor *const *arguments) {
    ig_queue_drain(&function->backend->queue);
    bool pending = false;
    for (size_t i = 0; i < function->input_count; i++) {
        pending |= !arguments[i]->storage;
        if (function->inputs[i].entry != IG_NONE)
            function->bound[function->inputs[i].entry] = arguments[i];
    }
    return pending ? ig_evaluate(arguments, function->input_count, IG_NOW) : IG_OK;
}

static ig_tensor *record_output(const ig_function *function, const ig_output *output) {
    ig_contents *contents = output->result == IG_NONE
                                ? ig_contents_of(function->bound[output->entry])
                                : function->results[output->result];
    if (ig_fault_is_failure(&contents->fault)) {
        ig_fault_report(&contents->fault);
        return NULL;
    }
    ig_tensor *tensor = ig_record_inline(&(ig_node_recipe){.name = "call",
                                                           .device = output->recorded->device,
                                                           .op = IG_OP_SOURCE,
                                                           .dtype = output->recorded->header.dtype,
                                                           .rank = output->recorded->header.rank,
                                                           .shape = output->recorded->shape});
    if (!tensor) return NULL;
    tensor->storage = &ig_contents_hold(contents)->storage;
    tensor->marks = IG_EVALUATED;
    ig_count_data(tensor);
    return tensor;
}

/* False, with the error set, if there are no results. */
static bool run(ig_function *function, ig_tensor *const *arguments, ig_tensor **results,
                size_t count) {
    ig_status status = bind_arguments(function, arguments);
    if (status == IG_OK) status = ig_function_prepare(function);
    if (status == IG_OK && function->prepared)
        status = ig_run_prepared(function->backend, function->prepared, function->bound,
                                 function->results);
    if (status != IG_OK) return false;
    ig_composite composite = ig_composite_begin("call", &function->backend->device);
    size_t made = 0;
    while (made < count && (results[made] = record_output(function, &function->outputs[made])))
        made++;
    for (int result = 0; result < function->result_count; result++)
        ig_contents_release(function->results[result]);
    if (made < count) ig_composite_end(composite, NULL);
    return made == count;
}

ig_status ig_call_all(ig_function *function, ig_tensor *const *arguments, size_t argument_count,
                      ig_tensor **results, size_t result_count) {
    if (!results)
        return ig_fail(IG_BAD_ARGUMENT, "call: the list of results is NULL; pass an array");
    if (check_call(function, arguments, argument_count, result_count) == IG_OK &&
        run(function, arguments, results, result_count))
        return ig_report_first_fault(results, result_count);
    for (size_t i = 0; i < result_count; i++) results[i] = NULL;
    return ig_error_status();
}

ig_tensor *ig_call(ig_function *function, ig_tensor *const *arguments, size_t count) {
    ig_tensor *result = NULL;
    return ig_call_all(function, arguments, count, &result, 1) == IG_OK ? result : NULL;
}
