/* The entries of the calls that take a list of tensors, or write tensors through a pointer. */
#include <stdlib.h>

#include "api/entry.h"

enum { SHORT_LIST = 16 };

typedef struct list {
    ig_tensor **nodes; /* NULL if the host's list is */
    ig_tensor *room[SHORT_LIST];
} list;

static void close_list(list *self) {
    if (self->nodes != self->room) free(self->nodes);
}

#define LIST(name)                                                                                 \
    __attribute__((cleanup(close_list))) list name;                                                \
    (name).nodes = NULL

/* False, with the error set, if there is no room for the nodes. */
static bool open_list(const char *function, list *self, ig_tensor *const *handles, size_t count) {
    if (!handles) return true;
    if (count > INT32_MAX) {
        ig_refuse("%s: cannot take %zu tensors; give 2^31 - 1 at most", ig_message_name(function),
                  count);
        return false;
    }
    self->nodes = count <= SHORT_LIST ? self->room : malloc(count * sizeof(ig_tensor *));
    if (!self->nodes) {
        ig_fail_memory(ig_message_name(function));
        return false;
    }
    for (size_t i = 0; i < count; i++) self->nodes[i] = ig_open_handle(function, handles[i]);
    return true;
}

#define OPEN(list, handles, count) open_list(__func__, &(list), handles, count)

/* Turns the nodes that a call has written for the host into handles. */
static void hand_out(ig_tensor **results, size_t count) {
    for (size_t i = 0; results && i < count; i++) results[i] = ig_handle_of(results[i]);
}

static ig_status fail_all(ig_tensor **results, size_t count) {
    for (size_t i = 0; results && i < count; i++) results[i] = NULL;
    return ig_error_status();
}

IG_ENTRY(ig_tensor *, cat)(int dim, ig_tensor *const *tensors, size_t count) {
    IG_DEFAULT_FLOATS;
    LIST(given);
    if (!OPEN(given, tensors, count)) return NULL;
    return ig_handle_of(ig_inner_cat(dim, given.nodes, count));
}

IG_ENTRY(ig_tensor *, stack)(int dim, ig_tensor *const *tensors, size_t count) {
    IG_DEFAULT_FLOATS;
    LIST(given);
    if (!OPEN(given, tensors, count)) return NULL;
    return ig_handle_of(ig_inner_stack(dim, given.nodes, count));
}

IG_ENTRY(ig_tensor *, lexsort)(ig_tensor *const *keys, const ig_order *orders, size_t count) {
    IG_DEFAULT_FLOATS;
    LIST(given);
    if (!OPEN(given, keys, count)) return NULL;
    return ig_handle_of(ig_inner_lexsort(given.nodes, orders, count));
}

IG_ENTRY(ig_status, eval)(ig_tensor *const *tensors, size_t count) {
    IG_DEFAULT_FLOATS;
    LIST(given);
    if (!OPEN(given, tensors, count)) return ig_error_status();
    return ig_inner_eval(given.nodes, count);
}

IG_ENTRY(ig_status, write_dot)
(ig_tensor *const *tensors, size_t count, ig_dot_view view, FILE *stream) {
    IG_DEFAULT_FLOATS;
    LIST(given);
    if (!OPEN(given, tensors, count)) return ig_error_status();
    return ig_inner_write_dot(given.nodes, count, view, stream);
}

/* A call that writes about a list of tensors. */
#define WRITER(name)                                                                               \
    IG_ENTRY(ig_status, name)(ig_tensor *const *tensors, size_t count, FILE *stream) {             \
        IG_DEFAULT_FLOATS;                                                                         \
        LIST(given);                                                                               \
        if (!OPEN(given, tensors, count)) return ig_error_status();                                \
        return ig_inner_##name(given.nodes, count, stream);                                        \
    }

WRITER(write_profile)
WRITER(write_timeline)
WRITER(write_kernels)

IG_ENTRY(ig_tensor *, call)(ig_function *function, ig_tensor *const *arguments, size_t count) {
    IG_DEFAULT_FLOATS;
    LIST(given);
    if (!OPEN(given, arguments, count)) return NULL;
    return ig_handle_of(ig_inner_call(function, given.nodes, count));
}

IG_ENTRY(ig_status, call_all)
(ig_function *function, ig_tensor *const *arguments, size_t argument_count, ig_tensor **results,
 size_t result_count) {
    IG_DEFAULT_FLOATS;
    LIST(given);
    if (!OPEN(given, arguments, argument_count)) return fail_all(results, result_count);
    ig_status status =
        ig_inner_call_all(function, given.nodes, argument_count, results, result_count);
    hand_out(results, result_count);
    return status;
}

IG_ENTRY(ig_status, call_assign)
(ig_function *function, ig_tensor *const *arguments, size_t argument_count, ig_tensor **variables,
 size_t variable_count) {
    IG_DEFAULT_FLOATS;
    LIST(given);
    LIST(held);
    if (!OPEN(given, arguments, argument_count) || !OPEN(held, variables, variable_count))
        return ig_error_status();
    for (size_t i = 0; held.nodes && i < variable_count; i++)
        if (variables[i] && !held.nodes[i]) return ig_error_status();
    ig_status status =
        ig_inner_call_assign(function, given.nodes, argument_count, held.nodes, variable_count);
    for (size_t i = 0; held.nodes && i < variable_count; i++)
        variables[i] = ig_handle_of(held.nodes[i]);
    return status;
}

IG_ENTRY(ig_status, call_into)
(ig_function *function, ig_tensor *const *arguments, size_t argument_count,
 const ig_destination *destinations, size_t destination_count) {
    IG_DEFAULT_FLOATS;
    LIST(given);
    if (!OPEN(given, arguments, argument_count)) return ig_error_status();
    return ig_inner_call_into(function, given.nodes, argument_count, destinations,
                              destination_count);
}

IG_ENTRY(ig_function *, capture)
(ig_tensor *const *inputs, size_t input_count, ig_tensor *const *outputs, size_t output_count) {
    IG_DEFAULT_FLOATS;
    LIST(taken);
    LIST(given);
    if (!OPEN(taken, inputs, input_count) || !OPEN(given, outputs, output_count)) return NULL;
    return ig_inner_capture(taken.nodes, input_count, given.nodes, output_count);
}

IG_ENTRY(ig_status, gradients)
(ig_tensor *loss, ig_tensor *const *inputs, size_t count, ig_tensor **gradients) {
    IG_DEFAULT_FLOATS;
    LIST(given);
    if (!OPEN(given, inputs, count)) return fail_all(gradients, count);
    ig_status status = ig_inner_gradients(IG_NODE(loss), given.nodes, count, gradients);
    hand_out(gradients, count);
    return status;
}

IG_ENTRY(ig_status, split)
(ig_tensor *x, int dim, const int64_t *sizes, size_t count, ig_tensor **parts) {
    IG_DEFAULT_FLOATS;
    ig_status status = ig_inner_split(IG_NODE(x), dim, sizes, count, parts);
    hand_out(parts, count);
    return status;
}

IG_ENTRY(ig_status, assign)(ig_tensor **variable, ig_tensor *tensor) {
    IG_DEFAULT_FLOATS;
    if (!variable) return ig_inner_assign(NULL, IG_NODE(tensor));
    ig_tensor *node = IG_NODE(*variable);
    if (*variable && !node) return ig_error_status();
    ig_status status = ig_inner_assign(&node, IG_NODE(tensor));
    *variable = ig_handle_of(node);
    return status;
}

/* An op whose last parameter is `indices`, its second result. */
#define WITH_INDICES(name, parameters, arguments)                                                  \
    IG_ENTRY(ig_tensor *, name) parameters {                                                       \
        IG_DEFAULT_FLOATS;                                                                         \
        ig_tensor *values = ig_inner_##name arguments;                                             \
        hand_out(indices, 1);                                                                      \
        return ig_handle_of(values);                                                               \
    }

WITH_INDICES(max_dim_with_indices, (ig_tensor * x, int dim, ig_tensor **indices),
             (IG_NODE(x), dim, indices))
WITH_INDICES(min_dim_with_indices, (ig_tensor * x, int dim, ig_tensor **indices),
             (IG_NODE(x), dim, indices))
WITH_INDICES(sort_with_indices, (ig_tensor * x, int dim, ig_order order, ig_tensor **indices),
             (IG_NODE(x), dim, order, indices))
WITH_INDICES(topk_with_indices, (ig_tensor * x, int dim, int64_t k, ig_tensor **indices),
             (IG_NODE(x), dim, k, indices))
WITH_INDICES(bottomk_with_indices, (ig_tensor * x, int dim, int64_t k, ig_tensor **indices),
             (IG_NODE(x), dim, k, indices))

WITH_INDICES(unique_with_inverse, (ig_tensor * x, ig_tensor **indices), (IG_NODE(x), indices))

IG_ENTRY(ig_tensor *, from_arrow)
(ig_context *context, const struct ArrowSchema *schema, struct ArrowArray *array,
 ig_tensor **valid) {
    IG_DEFAULT_FLOATS;
    ig_tensor *values = ig_inner_from_arrow(context, schema, array, valid);
    hand_out(valid, 1);
    return ig_handle_of(values);
}

IG_ENTRY(ig_status, to_arrow)
(ig_tensor *x, ig_tensor *valid, struct ArrowSchema *schema, struct ArrowArray *array) {
    IG_DEFAULT_FLOATS;
    ig_tensor *mask = IG_NODE(valid);
    if (valid && !mask) return ig_error_status();
    return ig_inner_to_arrow(IG_NODE(x), mask, schema, array);
}

IG_ENTRY(ig_status, save_safetensors)
(ig_tensor *const *tensors, const char *const *names, size_t count, const char *const *metadata,
 const char *path) {
    IG_DEFAULT_FLOATS;
    LIST(given);
    if (!OPEN(given, tensors, count)) return ig_error_status();
    return ig_inner_save_safetensors(given.nodes, names, count, metadata, path);
}
