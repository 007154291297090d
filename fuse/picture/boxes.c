/* Adds boxes, frames and edges to a picture, and draws nodes. */
#include <inttypes.h>
#include <stdarg.h>
#define HASH_NONFATAL_OOM 1
#include <uthash.h>
#include <utlist.h>

#include "fuse/picture/drawing.h"
#include "graph/ops/half.h"

typedef struct ig_known_tensor {
    const void *node;
    ig_picture_box *box;
    UT_hash_handle hh;
} ig_known_tensor;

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

ig_frame *ig_add_frame(ig_picture *picture, int box_count) {
    ig_frame *frame = ig_picture_allocate(picture, 1, sizeof *frame);
    ig_picture_box *boxes = ig_picture_allocate(picture, (size_t)box_count, sizeof *boxes);
    if (!frame || !boxes) return NULL;
    for (ig_picture_box *box = boxes; box < boxes + box_count; box++)
        *box = (ig_picture_box){
            .frame = frame, .shown = box, .number = picture->box_count++, .role = IG_BOX_OP};
    *frame = (ig_frame){.kind = "", .box_count = box_count, .boxes = boxes};
    DL_APPEND(picture->frames, frame);
    return frame;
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
    if (node->label)
        box->label = ig_picture_text(picture, "%.*s", IG_LONGEST_LABEL + 4, node->label);
}

void ig_describe_node(ig_picture *picture, ig_picture_box *box, ig_tensor *node,
                      const char *state) {
    const char *primitive = primitive_of(node);
    box->name = node->name;
    box->text = ig_picture_text(picture, "%s%s%s%s\n%s", node->name, *primitive ? ": " : "",
                                primitive, show_operand(node).text, ig_show(node).text);
    if (state)
        box->text = ig_picture_text(picture, "%s\n%s on %s", box->text, state, node->device->name);
    ig_copy_label(picture, box, node);
}

static const char *state_of(const ig_tensor *node) {
    if (strcmp(node->name, "placeholder") == 0) return "awaited";
    return !node->storage ? "pending" : ig_has_mark(node, IG_EVALUATED) ? "evaluated" : "in flight";
}

void ig_draw_graph(ig_picture *picture, ig_tensor *const *nodes, int count) {
    picture->is_graph = true;
    ig_frame *frame = ig_add_frame(picture, count);
    for (int entry = 0; frame && entry < count; entry++) {
        ig_tensor *node = nodes[entry];
        ig_picture_box *box = &frame->boxes[entry];
        if (node->storage) box->role = IG_BOX_EVALUATED;
        ig_describe_node(picture, box, node, state_of(node));
        for (uint32_t i = 0; !node->storage && i < node->header.input_count; i++)
            if (ig_inputs(node)[i])
                ig_add_edge(
                    picture,
                    (ig_edge){.from = &frame->boxes[ig_inputs(node)[i]->position - 1], .to = box});
    }
}

static void remember(ig_picture *picture, const ig_tensor *node, ig_picture_box *box) {
    ig_known_tensor *known = ig_picture_allocate(picture, 1, sizeof *known);
    if (!known) return;
    *known = (ig_known_tensor){.node = node, .box = box};
    HASH_ADD_PTR(picture->tensors, node, known);
    if (!known->hh.tbl) picture->failed = true;
}

void ig_draw_result_in(ig_picture *picture, ig_picture_box *box, ig_tensor *node, bool is_final) {
    box->role = is_final ? IG_BOX_RESULT : IG_BOX_TEMPORARY;
    if (!is_final) box->reason = "a later segment reads it";
    ig_describe_node(picture, box, node, is_final ? "result" : "temporary");
    remember(picture, node, box);
}

ig_picture_box *ig_draw_tensor(ig_picture *picture, ig_tensor *node, ig_box_role role) {
    ig_known_tensor *known = NULL;
    HASH_FIND_PTR(picture->tensors, &node, known);
    if (known) return known->box;
    ig_picture_box *box = ig_add_box(picture, role, "");
    ig_describe_node(picture, box, node, role == IG_BOX_RESULT ? "result" : state_of(node));
    remember(picture, node, box);
    return box;
}

void ig_draw_transfer(ig_picture *picture, ig_tensor *node) {
    ig_picture_box *from = ig_draw_tensor(picture, ig_inputs(node)[0], IG_BOX_EVALUATED);
    ig_picture_box *to = ig_draw_tensor(picture, node, IG_BOX_RESULT);
    ig_add_edge(picture, (ig_edge){.from = from, .to = to, .note = "transfer"});
}
