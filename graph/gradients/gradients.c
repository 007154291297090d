/* The backward pass: lists the tracked nodes beneath a loss, and applies their rules in reverse. */
#include "ingot/gradients.h"

#include <stdlib.h>

#include "graph/core/record.h"
#include "graph/gradients/rules.h"
#include "graph/gradients/track.h"
#include "ingot/create.h"
#include "ingot/shape.h"

static const char name[] = "gradients";

typedef struct frame {
    ig_tensor *node;
    uint32_t next_input;
} frame;

typedef struct record {
    bool leads_to_input;
    ig_tensor *value;    /* the node, or its recomputed clone */
    ig_tensor *gradient; /* NULL until something adds to it */
} record;

/* While it lasts, each listed node's `position` is its place plus 1. */
typedef struct tape {
    ig_tensor **nodes; /* inputs before consumers */
    frame *frames;
    size_t count, capacity; /* of those two */
    record *records;
    ig_saved_value *saved_values;
} tape;

static bool grow(tape *self) {
    size_t capacity = 2 * self->capacity + 64;
    if (capacity > INT32_MAX) return false;
    ig_tensor **nodes = reallocarray(self->nodes, capacity, sizeof(ig_tensor *));
    if (nodes) self->nodes = nodes;
    frame *frames = reallocarray(self->frames, capacity, sizeof *frames);
    if (frames) self->frames = frames;
    if (nodes && frames) self->capacity = capacity;
    return nodes && frames;
}

static uint32_t path_count(const ig_tensor *node) {
    return ig_has_path(node) ? node->header.input_count : 0;
}

/* Depth first. Every node on the stack has its place in the list reserved. */
static bool list_beneath(tape *self, ig_tensor *loss) {
    size_t depth = 0;
    for (frame top = {loss, 0};;) {
        if (self->count + depth >= self->capacity && !grow(self)) return false;
        if (top.next_input < path_count(top.node)) {
            ig_tensor *input = ig_inputs(top.node)[top.next_input++];
            if (!ig_is_tracked(input) || input->position) continue;
            self->frames[depth++] = top;
            top = (frame){input, 0};
            continue;
        }
        self->nodes[self->count] = top.node;
        top.node->position = (uint32_t)++self->count;
        if (depth == 0) return true;
        top = self->frames[--depth];
    }
}

static void free_tape(tape *self) {
    for (size_t i = 0; i < self->count; i++) self->nodes[i]->position = 0;
    free(self->nodes);
    free(self->frames);
    free(self->records);
    free(self->saved_values);
}

/* NULL for a scalar, and for a node that is not listed. */
static record *record_of(const tape *self, const ig_tensor *node) {
    return node && node->position ? &self->records[node->position - 1] : NULL;
}

static ig_tensor *value_of(const tape *self, ig_tensor *node) {
    const record *known = record_of(self, node);
    return known ? known->value : node;
}

static void find_leads(tape *self, ig_tensor *const *inputs, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (!inputs[i]->position) continue;
        record_of(self, inputs[i])->leads_to_input = true;
        self->saved_values[inputs[i]->position - 1].pinned = true;
    }
    for (size_t i = 0; i < self->count; i++) {
        ig_tensor *node = self->records[i].value = self->nodes[i];
        for (uint32_t k = 0; k < path_count(node); k++) {
            const record *input = record_of(self, ig_inputs(node)[k]);
            if (input && input->leads_to_input) self->records[i].leads_to_input = true;
        }
    }
}

/* A copy of a cheap node. If it has no recomputed input, it takes one through a REINTERPRET that
 * changes nothing, so that the planner does not see the copy and the node as one value. */
static ig_tensor *clone(const tape *self, ig_tensor *node) {
    ig_tensor *inputs[3] = {0}, **tracked = NULL;
    bool differs = false;
    for (uint32_t k = 0; k < node->header.input_count; k++) {
        inputs[k] = value_of(self, ig_inputs(node)[k]);
        differs |= inputs[k] != ig_inputs(node)[k];
        if (!tracked && ig_is_tracked(inputs[k])) tracked = &inputs[k];
    }
    if (!differs && tracked) {
        *tracked = ig_record_reinterpret(*tracked, (*tracked)->header.dtype);
        if (!*tracked) return NULL;
    }
    return ig_record(&(ig_node_recipe){.name = name,
                                       .device = node->device,
                                       .op = node->header.op,
                                       .dtype = node->header.dtype,
                                       .rank = node->header.rank,
                                       .shape = node->shape,
                                       .parameter_count = node->header.parameter_count,
                                       .parameters = ig_parameters(node),
                                       .input_count = node->header.input_count,
                                       .inputs = inputs});
}

static bool record_clones(tape *self) {
    ig_choose_saved_values(self->nodes, self->count, self->saved_values);
    for (size_t i = 0; i < self->count; i++) {
        if (!self->saved_values[i].needed || !self->saved_values[i].recomputed) continue;
        self->records[i].value = clone(self, self->nodes[i]);
        if (!self->records[i].value) return false;
    }
    return true;
}

/* Adds the node's share to the gradient of each of its inputs. */
static bool pass_back(const tape *self, ig_tensor *node) {
    const record *own = record_of(self, node);
    if (!own->gradient || node->count == 0 || ig_rule_is_flat(node)) return true;
    ig_tensor **inputs = ig_inputs(node);
    ig_backward step = {.node = node, .gradient = own->gradient, .result = own->value};
    for (uint32_t k = 0; k < path_count(node) && k < 3; k++)
        step.values[k] = value_of(self, inputs[k]);
    for (; step.input < path_count(node); step.input++) {
        ig_tensor *input = inputs[step.input];
        record *target = record_of(self, input);
        if (target && target->leads_to_input && input->count) {
            step.total = target->gradient;
            target->gradient = ig_apply_rule(&step);
            if (!target->gradient) return false;
        }
        if (node->header.op == IG_OP_CAT) step.start += input->shape[ig_parameters(node)[0]];
    }
    return true;
}

/* Tracked, so that a gradient can be differentiated even where it is constant. */
static ig_tensor *constant_gradient(const ig_tensor *x, int value) {
    ig_tensor *constant = ig_full(x->device, x->header.dtype, ig_shape(x), value);
    if (!constant) return NULL;
    constant->marks = IG_TRACKED | IG_BACKWARD | IG_FROM_GRADIENT;
    constant->gradient_time = x->device->graph->gradient_clock;
    return constant;
}

static bool differentiate(tape *self, ig_tensor *loss, ig_tensor *const *inputs, size_t count) {
    if (list_beneath(self, loss)) {
        self->records = calloc(self->count, sizeof *self->records);
        self->saved_values = calloc(self->count, sizeof *self->saved_values);
    }
    if (!self->records || !self->saved_values) {
        ig_fail_memory(name);
        return false;
    }
    if (!ig_admit_inputs(inputs, count, self->nodes, self->count)) return false;
    find_leads(self, inputs, count);
    ig_tensor *seed = self->records[self->count - 1].gradient = constant_gradient(loss, 1);
    if (!seed || !record_clones(self)) return false;
    for (size_t i = self->count; i-- > 0;)
        if (!pass_back(self, self->nodes[i])) return false;
    return true;
}

static bool check_tracked(const ig_tensor *x, const char *role) {
    if (!x)
        ig_fail_null(name);
    else if (!ig_is_float(x->header.dtype))
        ig_refuse("%s: %s is %s, and only f32 and f64 have gradients; cast it, and ig_track that",
                  name, role, ig_show(x).text);
    else if (!ig_is_tracked(x))
        ig_refuse("%s: %s, %s, is not tracked; compute the loss from what ig_track returns", name,
                  role, ig_show(x).text);
    return ig_is_tracked(x);
}

static bool check_arguments(const ig_tensor *loss, ig_tensor *const *inputs, size_t count) {
    if (!loss) return check_tracked(loss, "the loss");
    for (size_t i = 0; i < count; i++) {
        if (!check_tracked(inputs[i], "an input")) return false;
        if (inputs[i]->device->graph != loss->device->graph)
            return ig_check_same_device(name, loss, inputs[i]);
    }
    if (!check_tracked(loss, "the loss")) return false;
    if (loss->count != 1)
        ig_refuse("%s: the loss is %s; reduce it to one element, with ig_sum or ig_mean", name,
                  ig_show(loss).text);
    return loss->count == 1;
}

ig_status ig_gradients(ig_tensor *loss, ig_tensor *const *inputs, size_t count,
                       ig_tensor **gradients) {
    bool listed = count == 0 || (inputs && gradients);
    if (!listed) ig_refuse("%s: a list of %zu tensors is NULL; pass an array", name, count);
    if (!listed || !check_arguments(loss, inputs, count)) {
        for (size_t i = 0; gradients && i < count; i++) gradients[i] = NULL;
        return ig_error_status();
    }
    if (count == 0) return IG_OK;
    ig_composite composite = ig_composite_begin(name, loss->device);
    tape self = {0};
    bool done = differentiate(&self, loss, inputs, count);
    for (size_t i = 0; i < count; i++) {
        const record *input = done ? record_of(&self, inputs[i]) : NULL;
        if (input && input->gradient)
            gradients[i] = input->gradient;
        else
            gradients[i] = done ? constant_gradient(inputs[i], 0) : NULL;
    }
    free_tape(&self);
    return ig_composite_end_all(composite, gradients, count) ? IG_OK : ig_error_status();
}
