/* Where gradient paths begin and end. */
#include "graph/gradients/track.h"

#include <stdlib.h>

#include "graph/core/record.h"

/* If x is evaluated, the new node shares its storage, and so keeps nothing beneath x alive. */
static ig_tensor *cut(const char *name, ig_tensor *x, unsigned marks) {
    ig_dims shape;
    ig_load_shape(&shape, x);
    bool evaluated = ig_has_mark(x, IG_EVALUATED);
    ig_tensor *node = evaluated
                          ? ig_record_source(name, x->device, x->header.dtype, &shape, x->storage)
                          : ig_record_reshape(name, x, &shape);
    if (!node) return NULL;
    if (evaluated) x->storage->references++;
    node->marks =
        (uint16_t)((x->marks & (IG_EVALUATED | IG_BACKWARD | IG_HEREDITARY)) | IG_CUT | marks);
    node->gradient_time = x->gradient_time;
    return node;
}

ig_tensor *ig_track(ig_tensor *x) {
    const char *name = "track";
    if (!x) return ig_refuse_null(name);
    if (!ig_check_float(name, x)) return NULL;
    x->marks |= IG_PARAMETER;
    return cut(name, x, IG_TRACKED | IG_PARAMETER);
}

ig_tensor *ig_detach(ig_tensor *x) {
    return x ? cut("detach", x, x->marks & IG_FROM_GRADIENT) : ig_refuse_null("detach");
}

bool ig_is_tracked(const ig_tensor *x) { return x && ig_has_mark(x, IG_TRACKED); }

/* Whether assigning the value to this variable is a training step. A value that comes from a
 * detached gradient or an optimiser's state counts only if that gradient is no older than the first
 * one taken by this variable, so using weights that were trained earlier does not. */
static bool is_step(const ig_tensor *variable, const ig_tensor *value) {
    return ig_has_mark(value, IG_BACKWARD) ||
           (ig_has_mark(variable, IG_DIFFERENTIATED) && ig_has_mark(value, IG_FROM_GRADIENT) &&
            value->gradient_time >= variable->gradient_time);
}

typedef struct stack {
    ig_tensor **nodes;
    size_t count, capacity;
} stack;

static bool push_unmarked(stack *self, ig_tensor *node) {
    if (!ig_is_tracked(node) || ig_has_mark(node, IG_BEHIND_STEP)) return true;
    if (self->count == self->capacity) {
        self->capacity = 2 * self->capacity + 64;
        ig_tensor **nodes = reallocarray(self->nodes, self->capacity, sizeof(ig_tensor *));
        if (!nodes) return false;
        self->nodes = nodes;
    }
    node->marks |= IG_BEHIND_STEP;
    self->nodes[self->count++] = node;
    return true;
}

/* It stops at marked nodes, so the steps of all parameters go through a backward pass once. */
static bool mark_paths_beneath(ig_tensor *value) {
    stack open = {0};
    bool marked = push_unmarked(&open, value);
    while (marked && open.count) {
        ig_tensor *node = open.nodes[--open.count];
        for (uint32_t i = 0; marked && ig_has_path(node) && i < node->header.input_count; i++)
            marked = push_unmarked(&open, ig_inputs(node)[i]);
    }
    free(open.nodes);
    return marked;
}

/* Makes `value` the next value of the parameter. A training step is then recognised even if the
 * parameter was changed since its gradient was taken, as by weight decay. An untracked parameter is
 * a constant to later losses, whatever optimiser's state it came from. */
static ig_tensor *succeed(ig_tensor *parameter, ig_tensor *value) {
    if (!value) return NULL;
    value->marks |= IG_PARAMETER;
    if (!ig_has_path(value)) value->marks &= (uint16_t)~IG_FROM_STATE;
    if (ig_has_mark(parameter, IG_DIFFERENTIATED) &&
        (ig_has_path(value) || ig_has_mark(value, IG_STEP)) &&
        !ig_has_mark(value, IG_DIFFERENTIATED | IG_FROM_GRADIENT)) {
        value->marks |= IG_DIFFERENTIATED;
        value->gradient_time = parameter->gradient_time;
        parameter->marks |= IG_REPLACED;
    }
    return value;
}

ig_tensor *ig_record_update(ig_tensor *variable, ig_tensor *value) {
    if (!variable) return value;
    bool is_parameter = ig_has_mark(variable, IG_PARAMETER | IG_DIFFERENTIATED);
    if (ig_has_path(value) && is_step(variable, value)) {
        if (!mark_paths_beneath(value)) {
            ig_fail_memory("assign");
            return NULL;
        }
        unsigned marks = IG_STEP | (variable->marks & IG_TRACKED);
        if (!ig_has_mark(variable, IG_DIFFERENTIATED)) marks |= IG_FROM_GRADIENT | IG_FROM_STATE;
        value = cut("assign", value, marks);
    }
    return is_parameter ? succeed(variable, value) : value;
}

/* Whether the cut of a training step would make this input's gradient wrong. It does not for a
 * parameter that the loss does not use, or that another parameter's step has used: a training loop
 * intends those cuts. It does for an earlier value of a parameter, for a learning rate, and for
 * what lies behind any other variable that the loss uses, such as a sum of gradient penalties. */
static bool is_cut_off(const ig_tensor *input, ig_tensor *const *nodes, size_t count) {
    const ig_tensor *loss = nodes[count - 1];
    if (ig_has_mark(loss, IG_FROM_STATE) && ig_has_mark(input, IG_BEHIND_STEP)) return true;
    bool only_behind =
        (input->marks & (IG_BEHIND_STEP | IG_DIFFERENTIATED)) == IG_BEHIND_STEP && !input->position;
    if (!only_behind && !ig_has_mark(input, IG_REPLACED)) return false;
    for (size_t i = 0; i < count; i++) {
        const ig_tensor *node = nodes[i];
        if (!ig_has_mark(node, IG_STEP) || !ig_is_newer(node, input)) continue;
        if (only_behind ||
            (ig_has_mark(node, IG_DIFFERENTIATED) && node->gradient_time == input->gradient_time))
            return true;
    }
    return false;
}

bool ig_admit_inputs(ig_tensor *const *inputs, size_t input_count, ig_tensor *const *nodes,
                     size_t count) {
    for (size_t i = 0; i < input_count; i++)
        if (is_cut_off(inputs[i], nodes, count))
            return ig_refuse("gradients: ig_assign cut the path to input %zu, %s, at a training "
                             "step; carry that variable with ig_retain or ig_scope_return to "
                             "differentiate through it, or ig_detach it to hold it constant",
                             i, ig_show(inputs[i]).text);
    for (size_t i = 0; i < input_count; i++) {
        if (ig_has_mark(inputs[i], IG_DIFFERENTIATED)) continue;
        inputs[i]->marks |= IG_DIFFERENTIATED;
        inputs[i]->gradient_time = ++inputs[i]->device->graph->gradient_clock;
    }
    return true;
}

ig_status ig_set_checkpoint(ig_context *context, ig_checkpoint checkpoint) {
    if (!context) return ig_fail_null("set_checkpoint");
    if ((unsigned)checkpoint > IG_CHECKPOINT_RECOMPUTE)
        return ig_fail(IG_BAD_ARGUMENT,
                       "set_checkpoint: %d is no setting; give an IG_CHECKPOINT_ constant",
                       (int)checkpoint);
    ig_graph_of(context)->recomputes = checkpoint == IG_CHECKPOINT_RECOMPUTE;
    return IG_OK;
}
