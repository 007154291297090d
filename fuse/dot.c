#include "fuse/dot.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "graph/check.h"

enum {
    LONGEST_LABEL = 256, /* bytes; Graphviz refuses very long strings */
    MOST_SKIPPED_ENTRIES = 64,
    UNDRAWN = -1,
};

__attribute__((format(printf, 2, 3))) static void put(ig_dot *dot, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vfprintf(dot->stream, format, arguments);
    va_end(arguments);
}

/* The bytes in the printable UTF-8 character at `text`, or 0 if there is none. */
static int character_length(const unsigned char *text) {
    if (*text < 0x80) return *text >= ' ' && *text != 0x7F;
    int length = *text >= 0xF0 ? 4 : *text >= 0xE0 ? 3 : 2;
    if (*text < 0xC2 || *text > 0xF4) return 0;
    uint32_t code = *text & (0x7FU >> length);
    for (int i = 1; i < length; i++) {
        if ((text[i] & 0xC0) != 0x80) return 0;
        code = code << 6 | (text[i] & 0x3FU);
    }
    static const uint32_t lowest[] = {0xA0, 0x800, 0x10000};
    bool reserved = (code >= 0xD800 && code <= 0xDFFF) || code == 0xFFFE || code == 0xFFFF;
    return code >= lowest[length - 2] && code <= 0x10FFFF && !reserved ? length : 0;
}

/* No node here is a record, so only quotes, backslashes and entities mean anything in a label. */
static void put_escaped(ig_dot *dot, const char *label) {
    const unsigned char *text = (const unsigned char *)label;
    while (*text && (const char *)text - label < LONGEST_LABEL) {
        int length = character_length(text);
        if (*text == '\n')
            put(dot, "\\n");
        else if (length == 0)
            put(dot, "\\\\x%02X", *text);
        else if (*text == '&')
            put(dot, "&amp;");
        else
            put(dot, "%s%.*s", *text == '"' || *text == '\\' ? "\\" : "", length, text);
        text += length ? length : 1;
    }
    if (*text) put(dot, "...");
}

static void put_element(ig_dot *dot, ig_dtype dtype, ig_bits bits) {
    union {
        uint32_t low_bits;
        uint64_t bits;
        float f32;
        double f64;
    } element = {.bits = bits};
    if (dtype == IG_F32) element.low_bits = (uint32_t)bits;
    if (ig_is_float(dtype))
        put(dot, " %g", dtype == IG_F32 ? (double)element.f32 : element.f64);
    else if (ig_is_signed(dtype))
        put(dot, " %" PRId64, (int64_t)bits);
    else
        put(dot, " %" PRIu64, bits);
}

/* The public op, its scalar, and the primitive where the name does not give it away. */
static void put_op(ig_dot *dot, ig_tensor *node) {
    ig_op op = node->form.op;
    put(dot, "%s", node->name);
    if (ig_has_mark(node, IG_EVALUATED)) return;
    bool elementwise = ig_op_has(op, IG_ELEMENTWISE);
    bool named = elementwise || op == IG_OP_VIEW || op == IG_OP_CONSTANT;
    if (named && !strstr(node->name, ig_ops[op].name)) put(dot, ": %s", ig_ops[op].name);
    if (op != IG_OP_CONSTANT && !(elementwise && node->form.parameter_count)) return;
    const ig_tensor *typed = node;
    if (ig_op_has(op, IG_GIVES_BOOL)) typed = ig_inputs(node)[ig_inputs(node)[0] ? 0 : 1];
    put_element(dot, typed->form.dtype, (ig_bits)ig_parameters(node)[0]);
}

/* Leaves the label open, for end_box. */
static void begin_box(ig_dot *dot, int64_t number, const ig_tensor *labelled) {
    put(dot, "  n%" PRId64 " [label=\"", number);
    if (!labelled || !labelled->label) return;
    put_escaped(dot, labelled->label);
    put(dot, " = ");
}

static void end_box(ig_dot *dot, ig_dot_role role) {
    static const char *const styles[] = {
        [IG_DOT_OP] = "style=\"filled,rounded\", fillcolor=white",
        [IG_DOT_EVALUATED] = "fillcolor=\"#cfe3f7\"",
        [IG_DOT_TEMPORARY] = "fillcolor=\"#fdf0c2\"",
        [IG_DOT_RESULT] = "fillcolor=\"#cdebc9\", penwidth=2",
    };
    put(dot, "\", %s];\n", styles[role]);
}

static void put_node(ig_dot *dot, int64_t number, ig_tensor *node, ig_dot_role role,
                     const char *state) {
    begin_box(dot, number, node);
    put_op(dot, node);
    put(dot, "\\n%s", ig_show(node).text);
    if (state) put(dot, "\\n%s on %s", state, node->device->name);
    end_box(dot, role);
}

static void put_edge(ig_dot *dot, int64_t from, int64_t to) {
    put(dot, "  n%" PRId64 " -> n%" PRId64 ";\n", from, to);
}

static ig_dot begin(FILE *stream, const char *legend) {
    ig_dot dot = {.stream = stream};
    put(&dot,
        "digraph ingot {\n"
        "  graph [compound=true, fontname=Helvetica, fontsize=11, nodesep=0.25, ranksep=0.3,\n"
        "         label=\"\\n%s\"];\n"
        "  node [shape=box, style=filled, fontname=Helvetica, fontsize=10, height=0.3];\n"
        "  edge [color=\"#555555\", arrowsize=0.7, fontname=Helvetica, fontsize=9];\n",
        legend);
    return dot;
}

ig_dot ig_dot_begin(FILE *stream) {
    return begin(stream,
                 "Each grey frame is one pass over the data; the ops inside it are fused.\\n"
                 "Only the coloured boxes take memory.");
}

void ig_dot_end(ig_dot *dot) { put(dot, "}\n"); }

static const char *state_of(const ig_tensor *node) {
    return !node->storage ? "pending" : ig_has_mark(node, IG_EVALUATED) ? "evaluated" : "in flight";
}

void ig_dot_graph(FILE *stream, ig_tensor *const *nodes, int count) {
    ig_dot dot = begin(stream, "Blue tensors hold data. White ones wait for a read.");
    for (int entry = 0; entry < count; entry++) {
        ig_tensor *node = nodes[entry];
        put_node(&dot, entry, node, node->storage ? IG_DOT_EVALUATED : IG_DOT_OP, state_of(node));
        for (uint32_t i = 0; !node->storage && i < node->form.input_count; i++)
            if (ig_inputs(node)[i]) put_edge(&dot, ig_inputs(node)[i]->position - 1, entry);
    }
    ig_dot_end(&dot);
}

int64_t ig_dot_tensor(ig_dot *dot, ig_tensor *node, ig_dot_role role) {
    put_node(dot, dot->numbered, node, role, role == IG_DOT_RESULT ? "result" : state_of(node));
    return dot->numbered++;
}

void ig_dot_link(ig_dot *dot, int64_t from, int64_t to, const char *label) {
    put(dot, "  n%" PRId64 " -> n%" PRId64 " [style=dashed, label=\" %s\"];\n", from, to, label);
}

/* What a slot holds at this point of the plan. */
typedef struct occupant {
    int64_t number;
    int buffer; /* IG_NONE for a source */
    bool was_read;
} occupant;

typedef struct plan_picture {
    ig_dot *dot;
    const ig_plan *plan;
    ig_tensor *const *nodes;
    int64_t *numbers;
    int64_t *buffer_numbers;
    occupant *occupants;
} plan_picture;

typedef struct operand {
    int buffer;
    bool written, linked;
} operand;

/* A step's ops are numbered from `first_number`, in the order of its entries. */
typedef struct cluster {
    const ig_step *step;
    int64_t first_number;
    int operand_count;
    operand operands[IG_MAX_ACCESSES];
} cluster;

static void add_operand(cluster *drawn, int buffer, bool written) {
    if (buffer == IG_NONE) return;
    for (int i = 0; i < drawn->operand_count; i++)
        if (drawn->operands[i].buffer == buffer && drawn->operands[i].written == written) return;
    drawn->operands[drawn->operand_count++] = (operand){buffer, written, false};
}

static void list_operands(cluster *drawn) {
    const ig_step *step = drawn->step;
    if (step->kind == IG_STEP_SORT) {
        add_operand(drawn, step->sort.input, false);
        add_operand(drawn, step->sort.values, true);
        add_operand(drawn, step->sort.indices, true);
    } else if (step->kind == IG_STEP_MATMUL) {
        add_operand(drawn, step->matmul.left.buffer, false);
        add_operand(drawn, step->matmul.right.buffer, false);
        add_operand(drawn, step->matmul.result, true);
    } else {
        for (int i = 0; i < step->kernel.instruction_count; i++) {
            const ig_instruction *instruction = &step->kernel.instructions[i];
            if (instruction->access != IG_NONE)
                add_operand(drawn, step->kernel.accesses[instruction->access].buffer,
                            instruction->op == IG_OP_STORE || instruction->op == IG_OP_SCATTER);
        }
    }
}

static int compare_entries(const void *left, const void *right) {
    return *(const int *)left - *(const int *)right;
}

static int64_t op_number(const cluster *drawn, int entry) {
    const ig_step *step = drawn->step;
    if (step->entry_count == 0) return UNDRAWN;
    const int *found =
        bsearch(&entry, step->entries, (size_t)step->entry_count, sizeof entry, compare_entries);
    return found ? drawn->first_number + (found - step->entries) : UNDRAWN;
}

static void put_title(ig_dot *dot, const ig_step *step) {
    static const char *const kinds[] = {[IG_KERNEL_MAP] = "elementwise",
                                        [IG_KERNEL_REDUCE] = "reduction",
                                        [IG_KERNEL_SCAN] = "scan",
                                        [IG_KERNEL_SCATTER] = "scatter"};
    put(dot, "kernel %d: ", dot->steps);
    if (step->kind == IG_STEP_KERNEL)
        put(dot, "%s over %s", kinds[step->kernel.kind],
            ig_show_sizes(step->kernel.rank, step->kernel.sizes).text);
    else
        put(dot, step->kind == IG_STEP_SORT ? "sort" : "matmul");
}

static void put_cluster(plan_picture *picture, const ig_step *step) {
    ig_dot *dot = picture->dot;
    put(dot, "  subgraph cluster_%d {\n  graph [label=\"", ++dot->steps);
    put_title(dot, step);
    put(dot, "\", labeljust=l, style=\"filled,rounded\", fillcolor=\"#eeeeee\", color=gray];\n");
    for (int i = 0; i < step->entry_count; i++)
        put_node(dot, dot->numbered++, picture->nodes[step->entries[i]], IG_DOT_OP, NULL);
    if (step->entry_count == 0) {
        begin_box(dot, dot->numbered++, NULL);
        put(dot, "copy");
        end_box(dot, IG_DOT_OP);
    }
    put(dot, "  }\n");
}

/* Numbers the buffers that a step is the first to touch. One that takes the slot of a buffer that
 * nothing has read is an update of that buffer. */
static void occupy_slots(plan_picture *picture, const cluster *drawn) {
    const ig_plan *plan = picture->plan;
    for (const operand *each = drawn->operands; each < drawn->operands + drawn->operand_count;
         each++) {
        const ig_buffer *buffer = &plan->buffers[each->buffer];
        occupant *held = &picture->occupants[buffer->slot];
        int64_t *number = &picture->buffer_numbers[each->buffer];
        if (*number == UNDRAWN) {
            *number = picture->dot->numbered++;
            if (held->number != UNDRAWN && !held->was_read)
                ig_dot_link(picture->dot, held->number, *number, "in place");
            *held = (occupant){*number, each->buffer, false};
        }
        if (!each->written && held->number == *number) held->was_read = true;
    }
}

/* Where a step gets an entry from: one of its ops, or a buffer that it reads. Entries that the plan
 * saw through, such as a view of a view, are skipped. */
static int64_t provider(const plan_picture *picture, cluster *drawn, int entry) {
    for (int skipped = 0; entry != IG_SCALAR_INPUT && skipped < MOST_SKIPPED_ENTRIES; skipped++) {
        int64_t number = op_number(drawn, entry);
        if (number != UNDRAWN) return number;
        for (operand *each = drawn->operands; each < drawn->operands + drawn->operand_count;
             each++) {
            if (each->written || picture->plan->buffers[each->buffer].entry != entry) continue;
            each->linked = true;
            return picture->buffer_numbers[each->buffer];
        }
        const ig_entry *unlisted = &picture->plan->trace.entries[entry];
        bool passes_through =
            unlisted->input_count == 1 ||
            (unlisted->input_count == 2 && unlisted->inputs[1] == IG_SCALAR_INPUT);
        if (!passes_through) break;
        entry = (int)unlisted->inputs[0];
    }
    return UNDRAWN;
}

static void link_ops(const plan_picture *picture, cluster *drawn) {
    for (int i = 0; i < drawn->step->entry_count; i++) {
        const ig_entry *entry = &picture->plan->trace.entries[drawn->step->entries[i]];
        for (int input = 0; input < entry->input_count; input++) {
            int64_t from = provider(picture, drawn, (int)entry->inputs[input]);
            if (from != UNDRAWN) put_edge(picture->dot, from, drawn->first_number + i);
        }
    }
}

/* A buffer that belongs to none of the step's ops is joined to the frame. */
static void link_other_operands(const plan_picture *picture, const cluster *drawn) {
    ig_dot *dot = picture->dot;
    int last_op = drawn->step->entry_count ? drawn->step->entry_count - 1 : 0;
    for (const operand *each = drawn->operands; each < drawn->operands + drawn->operand_count;
         each++) {
        if (each->linked) continue;
        int64_t buffer = picture->buffer_numbers[each->buffer];
        int64_t op = op_number(drawn, picture->plan->buffers[each->buffer].entry);
        if (op != UNDRAWN)
            put_edge(dot, each->written ? op : buffer, each->written ? buffer : op);
        else if (each->written)
            put(dot, "  n%" PRId64 " -> n%" PRId64 " [ltail=cluster_%d];\n",
                drawn->first_number + last_op, buffer, dot->steps);
        else
            put(dot, "  n%" PRId64 " -> n%" PRId64 " [lhead=cluster_%d];\n", buffer,
                drawn->first_number, dot->steps);
    }
}

static void put_step(plan_picture *picture, const ig_step *step) {
    cluster drawn = {.step = step, .first_number = picture->dot->numbered};
    list_operands(&drawn);
    put_cluster(picture, step);
    occupy_slots(picture, &drawn);
    link_ops(picture, &drawn);
    link_other_operands(picture, &drawn);
}

static bool is_source(const ig_plan *plan, int entry) {
    return plan->trace.entries[entry].op == IG_OP_SOURCE;
}

static void place_sources(plan_picture *picture) {
    const ig_plan *plan = picture->plan;
    int slot = 0;
    for (int entry = 0; entry < plan->trace.entry_count; entry++)
        if (is_source(plan, entry))
            picture->occupants[slot++] = (occupant){picture->numbers[entry], IG_NONE, false};
    while (slot < plan->slot_count)
        picture->occupants[slot++] = (occupant){UNDRAWN, IG_NONE, false};
    for (int buffer = 0; buffer < plan->buffer_count; buffer++) {
        int entry = plan->buffers[buffer].entry;
        picture->buffer_numbers[buffer] =
            is_source(plan, entry) ? picture->numbers[entry] : UNDRAWN;
    }
}

/* A result is the last buffer in its slot, unless a source or another result already is. */
static void put_results(plan_picture *picture) {
    const ig_plan *plan = picture->plan;
    for (int result = 0; result < plan->trace.result_count; result++) {
        int64_t entry = plan->trace.results[result];
        occupant *held = &picture->occupants[plan->result_slots[result]];
        if (held->buffer != IG_NONE) {
            put_node(picture->dot, held->number, picture->nodes[entry], IG_DOT_RESULT, "result");
            picture->numbers[entry] = held->number;
            picture->buffer_numbers[held->buffer] = UNDRAWN;
            held->buffer = IG_NONE;
            continue;
        }
        picture->numbers[entry] = ig_dot_tensor(picture->dot, picture->nodes[entry], IG_DOT_RESULT);
        if (held->number != UNDRAWN)
            ig_dot_link(picture->dot, held->number, picture->numbers[entry], "same bytes");
    }
}

static void put_temporaries(const plan_picture *picture) {
    const ig_plan *plan = picture->plan;
    for (int number = 0; number < plan->buffer_count; number++) {
        const ig_buffer *buffer = &plan->buffers[number];
        if (picture->buffer_numbers[number] == UNDRAWN || is_source(plan, buffer->entry)) continue;
        const ig_tensor *node = picture->nodes[buffer->entry];
        bool whole = buffer->count == node->count;
        begin_box(picture->dot, picture->buffer_numbers[number], whole ? node : NULL);
        put(picture->dot, "%s\\n%s %s\\ntemporary of %" PRId64 " bytes", node->name,
            ig_dtype_name(buffer->dtype),
            whole ? ig_show_sizes(node->form.rank, node->shape).text
                  : ig_show_sizes(1, &buffer->count).text,
            buffer->count * ig_width(buffer->dtype));
        end_box(picture->dot, IG_DOT_TEMPORARY);
    }
}

bool ig_dot_plan(ig_dot *dot, const ig_plan *plan, ig_tensor *const *nodes, int64_t *numbers) {
    ig_arena arena = {0};
    plan_picture picture = {.dot = dot,
                            .plan = plan,
                            .nodes = nodes,
                            .buffer_numbers = IG_NEW(&arena, int64_t, plan->buffer_count),
                            .occupants = IG_NEW(&arena, occupant, plan->slot_count)};
    picture.numbers = numbers;
    bool has_memory = picture.buffer_numbers && picture.occupants;
    if (has_memory) {
        place_sources(&picture);
        for (int step = 0; step < plan->step_count; step++) put_step(&picture, &plan->steps[step]);
        put_results(&picture);
        put_temporaries(&picture);
    }
    ig_arena_free(&arena);
    return has_memory;
}
