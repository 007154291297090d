/* Adds boxes, frames and edges to a picture, and draws nodes. */
#include <inttypes.h>
#include <stdarg.h>

#include "fuse/picture/drawing.h"
#include "graph/core/hash.h"
#include "graph/core/sizes.h"
#include "graph/ops/half.h"

enum { MOST_DRAWN_SCOPES = 100 };

typedef struct ig_known_box {
    uint32_t serial; /* of a node, or a call */
    ig_picture_box *box;
    ig_tensor *newest; /* of a call's nodes */
    UT_hash_handle hh;
} ig_known_box;

void ig_picture_free(ig_picture *picture) {
    HASH_CLEAR(hh, picture->tensors);
    ig_arena_free(&picture->arena);
}

void *ig_picture_allocate(ig_picture *picture, size_t count, size_t bytes) {
    void *memory = picture->failed ? NULL : ig_arena_allocate(&picture->arena, count * bytes);
    picture->failed = !memory;
    return memory;
}

const char *ig_picture_text(ig_picture *picture, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = ig_picture_allocate(picture, size, 1);
    if (!text) return "";
    va_start(arguments, format);
    (void)vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

ig_picture_box *ig_add_box(ig_picture *picture, ig_box_role role, const char *text) {
    ig_picture_box *box = ig_picture_allocate(picture, 1, sizeof *box);
    if (!box) return &picture->spare;
    *box =
        (ig_picture_box){.shown = box, .number = picture->box_count++, .role = role, .text = text};
    LL_PREPEND(picture->boxes, box);
    return box;
}

static ig_frame *add_frame(ig_picture *picture, int box_count) {
    ig_frame *frame = ig_picture_allocate(picture, 1, sizeof *frame);
    ig_picture_box *boxes = ig_picture_allocate(picture, (size_t)box_count, sizeof *boxes);
    if (!frame || !boxes) return NULL;
    *frame = (ig_frame){.kind = "", .boxes = boxes};
    DL_APPEND(picture->frames, frame);
    return frame;
}

static ig_picture_box *add_box_to(ig_picture *picture, ig_frame *frame) {
    ig_picture_box *box = &frame->boxes[frame->box_count++];
    *box = (ig_picture_box){
        .frame = frame, .shown = box, .number = picture->box_count++, .role = IG_BOX_OP};
    return box;
}

static ig_known_box *find_known(ig_known_box *table, uint32_t serial) {
    ig_known_box *known = NULL;
    HASH_FIND(hh, table, &serial, sizeof serial, known);
    return known;
}

static void remember(ig_picture *picture, ig_known_box **table, ig_known_box added) {
    ig_known_box *known = ig_picture_allocate(picture, 1, sizeof *known);
    if (!known) return;
    *known = added;
    HASH_ADD(hh, *table, serial, sizeof known->serial, known);
    if (!known->hh.tbl) picture->failed = true;
}

void ig_add_edge(ig_picture *picture, ig_edge edge) {
    ig_edge *added = edge.from && edge.to ? ig_picture_allocate(picture, 1, sizeof *added) : NULL;
    if (!added) return;
    *added = edge;
    LL_PREPEND(picture->edges, added);
    picture->edge_count++;
}

static ig_shown show_element(ig_dtype dtype, ig_bits bits) {
    ig_shown shown;
    if (ig_is_float(dtype) || ig_is_half(dtype))
        (void)snprintf(shown.text, sizeof shown.text, " %g",
                       ig_is_half(dtype) ? ig_half_value(dtype, bits)
                                         : ig_float_value(dtype, bits));
    else if (ig_is_signed(dtype))
        (void)snprintf(shown.text, sizeof shown.text, " %" PRId64, (int64_t)bits);
    else
        (void)snprintf(shown.text, sizeof shown.text, " %" PRIu64, bits);
    return shown;
}

static ig_shown show_operand(ig_tensor *node) {
    ig_op op = node->header.op;
    bool has_scalar =
        op == IG_OP_CONSTANT || (ig_op_has(op, IG_ELEMENTWISE) && node->header.parameter_count);
    if (ig_has_mark(node, IG_EVALUATED) || !has_scalar) return (ig_shown){""};
    const ig_tensor *typed = node;
    if (ig_op_has(op, IG_GIVES_BOOL)) typed = ig_inputs(node)[ig_inputs(node)[0] ? 0 : 1];
    return show_element(typed->header.dtype, (ig_bits)ig_parameters(node)[0]);
}

/* The primitive, where the public op's name does not give it away. */
static const char *primitive_of(const ig_tensor *node) {
    ig_op op = node->header.op;
    bool named = ig_op_has(op, IG_ELEMENTWISE) || op == IG_OP_VIEW || op == IG_OP_CONSTANT;
    return named && !ig_has_mark(node, IG_EVALUATED) && !strstr(node->name, ig_ops[op].name)
               ? ig_ops[op].name
               : "";
}

void ig_copy_label(ig_picture *picture, ig_picture_box *box, const ig_tensor *node) {
    /* The bytes past the limit complete a character, and show that the label was cut. */
    const char *own = ig_own_label(node->label);
    if (own) box->label = ig_picture_text(picture, "%.*s", IG_LONGEST_LABEL + 4, own);
}

const char *ig_copy_scope_label(ig_picture *picture, const ig_tensor *node) {
    const ig_label *label = node->label;
    if (!label || !label->scope_length) return NULL;
    return ig_picture_text(picture, "%.*s",
                           (int)ig_lesser((int64_t)label->scope_length, IG_LONGEST_LABEL + 4),
                           label->text);
}

/* Gives a box the node's call and type, and its primitive and scalar if it is all that the box
 * shows; with a `state`, its device too. */
static void describe_node(ig_picture *picture, ig_picture_box *box, ig_tensor *node, bool is_alone,
                          const char *state) {
    const char *primitive = is_alone ? primitive_of(node) : "";
    box->name = node->name;
    box->text =
        ig_picture_text(picture, "%s%s%s%s\n%s", node->name, *primitive ? ": " : "", primitive,
                        is_alone ? show_operand(node).text : "", ig_show(node).text);
    if (state)
        box->text = ig_picture_text(picture, "%s\n%s on %s", box->text, state, node->device->name);
    ig_copy_label(picture, box, node);
}

static const char *state_of(const ig_tensor *node) {
    if (strcmp(node->name, "placeholder") == 0) return "awaited";
    return !node->storage ? "pending" : ig_has_mark(node, IG_EVALUATED) ? "evaluated" : "in flight";
}

/* A backward pass is one call, but too large to be one box. */
ig_frame *ig_draw_calls(ig_picture *picture, ig_tensor *const *nodes, int count,
                        ig_picture_box **boxes) {
    ig_frame *frame = add_frame(picture, count + 1);
    ig_known_box *calls = NULL;
    for (int k = 0; frame && k < count; k++) {
        ig_tensor *node = nodes[k];
        bool has_data = picture->is_graph && node->storage;
        bool stands_apart = has_data || ig_has_mark(node, IG_BACKWARD);
        ig_known_box *known = stands_apart ? NULL : find_known(calls, node->call);
        ig_picture_box *box = boxes[k] = known ? known->box : add_box_to(picture, frame);
        if (known && ig_is_newer(node, known->newest)) known->newest = node;
        if (!known && !stands_apart)
            remember(picture, &calls,
                     (ig_known_box){.serial = node->call, .box = box, .newest = node});
        if (has_data) box->role = IG_BOX_EVALUATED;
        describe_node(picture, box, known ? known->newest : node, !known,
                      picture->is_graph ? state_of(node) : NULL);
    }
    HASH_CLEAR(hh, calls);
    if (frame && !count) frame->boxes->name = add_box_to(picture, frame)->text = "copy";
    return frame;
}

/* Gives each node the number of its scope's frame, and returns the count of frames. The first is
 * for those with no label, and for the scopes beyond as many as a picture can show. */
static int number_scopes(ig_tensor *const *nodes, int count, int *numbers) {
    const ig_label *scopes[MOST_DRAWN_SCOPES + 1] = {NULL};
    int scope_count = 1;
    for (int k = 0; k < count; k++) {
        int number = scope_count - 1;
        while (number >= 0 && !ig_same_scope(scopes[number], nodes[k]->label)) number--;
        if (number < 0 && scope_count <= MOST_DRAWN_SCOPES)
            scopes[number = scope_count++] = nodes[k]->label;
        numbers[k] = number < 0 ? 0 : number;
    }
    return scope_count;
}

static void draw_scopes(ig_picture *picture, ig_tensor *const *nodes, int count,
                        ig_picture_box **boxes) {
    int *numbers = ig_picture_allocate(picture, (size_t)count, sizeof *numbers);
    ig_tensor **members = ig_picture_allocate(picture, (size_t)count, sizeof(ig_tensor *));
    ig_picture_box **drawn = ig_picture_allocate(picture, (size_t)count, sizeof(ig_picture_box *));
    int scope_count = picture->failed ? 0 : number_scopes(nodes, count, numbers);
    for (int scope = 0; scope < scope_count; scope++) {
        int size = 0;
        for (int k = 0; k < count; k++)
            if (numbers[k] == scope) members[size++] = nodes[k];
        ig_frame *frame = size ? ig_draw_calls(picture, members, size, drawn) : NULL;
        if (frame && scope) frame->label = ig_copy_scope_label(picture, members[0]);
        for (int k = 0; frame && k < size; k++) boxes[members[k]->position - 1] = drawn[k];
    }
}

void ig_draw_graph(ig_picture *picture, ig_tensor *const *nodes, int count) {
    picture->is_graph = true;
    ig_picture_box **boxes = ig_picture_allocate(picture, (size_t)count, sizeof(ig_picture_box *));
    draw_scopes(picture, nodes, count, boxes);
    for (int entry = 0; !picture->failed && entry < count; entry++) {
        ig_tensor *node = nodes[entry], **inputs = ig_inputs(node);
        for (uint32_t i = 0; !node->storage && i < node->header.input_count; i++)
            if (inputs[i])
                ig_add_edge(picture,
                            (ig_edge){.from = boxes[inputs[i]->position - 1], .to = boxes[entry]});
    }
}

static bool is_whole_call(const ig_tensor *node) { return node->call == node->serial; }

void ig_draw_result_in(ig_picture *picture, ig_picture_box *box, ig_tensor *node, bool is_final) {
    box->role = is_final ? IG_BOX_RESULT : IG_BOX_TEMPORARY;
    if (!is_final) box->reason = "a later segment reads it";
    describe_node(picture, box, node, is_whole_call(node), is_final ? "result" : "temporary");
    remember(picture, &picture->tensors, (ig_known_box){.serial = node->serial, .box = box});
}

ig_picture_box *ig_draw_tensor(ig_picture *picture, ig_tensor *node, ig_box_role role) {
    const ig_known_box *known = find_known(picture->tensors, node->serial);
    if (known) return known->box;
    ig_picture_box *box = ig_add_box(picture, role, "");
    describe_node(picture, box, node, is_whole_call(node),
                  role == IG_BOX_RESULT ? "result" : state_of(node));
    remember(picture, &picture->tensors, (ig_known_box){.serial = node->serial, .box = box});
    return box;
}

void ig_draw_transfer(ig_picture *picture, ig_tensor *node) {
    ig_picture_box *from = ig_draw_tensor(picture, ig_inputs(node)[0], IG_BOX_EVALUATED);
    ig_picture_box *to = ig_draw_tensor(picture, node, IG_BOX_RESULT);
    ig_add_edge(picture, (ig_edge){.from = from, .to = to, .note = "transfer"});
}

ig_shown ig_show_cost(ig_kernel_cost cost) {
    ig_shown traffic = {""}, shown;
    if (!cost.nanoseconds || !cost.tier) return cost.bytes ? ig_show_bytes(cost.bytes) : traffic;
    if (cost.bytes)
        (void)snprintf(traffic.text, sizeof traffic.text, "%.20s, %.1f GB/s, ",
                       ig_show_bytes(cost.bytes).text,
                       (double)cost.bytes / (double)cost.nanoseconds);
    (void)snprintf(shown.text, sizeof shown.text, "%.20s, %.60s%s%s%s",
                   ig_show_time(cost.nanoseconds).text, traffic.text, cost.tier,
                   *cost.peak ? ", " : "", cost.peak);
    return shown;
}
