/* Writes a picture in Graphviz's dot language. */
#include <stdarg.h>
#include <stdlib.h>

#include "fuse/picture/drawing.h"

#define SLOWEST_COLOUR "#f9d5d0"

__attribute__((format(printf, 2, 3))) static void put(FILE *stream, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vfprintf(stream, format, arguments);
    va_end(arguments);
}

/* No node here is a record, so only quotes, backslashes and entities mean anything in a label. */
static void put_escaped(FILE *stream, const char *text, const char *line_break) {
    for (; *text; text++)
        if (*text == '\n' || *text == '&')
            put(stream, "%s", *text == '&' ? "&amp;" : line_break);
        else
            put(stream, *text == '"' || *text == '\\' ? "\\%c" : "%c", *text);
}

static void put_label(FILE *stream, const char *label, const char *after) {
    if (!label) return;
    put_escaped(stream, ig_printable(label, true).text, "\\n");
    put(stream, "%s", after);
}

static void put_box(FILE *stream, const ig_picture_box *box) {
    static const char *const styles[] = {
        [IG_BOX_EVALUATED] = "fillcolor=\"#cfe3f7\"",
        [IG_BOX_TEMPORARY] = "fillcolor=\"#fdf0c2\"",
        [IG_BOX_RESULT] = "fillcolor=\"#cdebc9\", penwidth=2",
        [IG_BOX_OP] = "style=\"filled,rounded\", fillcolor=white",
        [IG_BOX_MERGED_OP] = "style=\"filled,rounded,dashed\", fillcolor=white",
        [IG_BOX_FOLDED_OPS] = "shape=box3d, fillcolor=white",
        [IG_BOX_FOLDED_KERNELS] = "shape=box3d, fillcolor=\"#eeeeee\"",
    };
    if (box->shown != box) return;
    put(stream, "  n%d [label=\"", box->number);
    put_label(stream, box->label, box->role == IG_BOX_FOLDED_KERNELS ? "\\n" : " = ");
    put_escaped(stream, box->text, "\\n");
    put(stream, "\", %s];\n", styles[box->role]);
}

static void put_heading(FILE *stream, const ig_frame *frame) {
    put_label(stream, frame->label, "\\l");
    if (!frame->kernel) return;
    put(stream, "kernel %d: %s\\l", frame->kernel, frame->title);
    if (frame->joined)
        put(stream, "timed with kernel %d\\l", frame->region);
    else
        put(stream, "%s\\l", ig_show_cost(frame->cost).text);
}

static void put_frame(FILE *stream, const ig_picture *picture, const ig_frame *frame) {
    bool is_cluster = frame->kernel || frame->label;
    if (is_cluster) {
        put(stream, "  subgraph cluster_%d {\n  graph [label=\"",
            frame->kernel ? frame->kernel : frame->boxes->number);
        put_heading(stream, frame);
        put(stream,
            "\", labeljust=l, style=\"filled,rounded\", fillcolor=\"%s\", color=gray, "
            "fontcolor=black];\n",
            frame == picture->slowest ? SLOWEST_COLOUR : "#eeeeee");
    }
    for (int i = 0; i < frame->box_count; i++) put_box(stream, &frame->boxes[i]);
    if (is_cluster) put(stream, "  }\n");
}

/* Writes the frames that are shown of the region that has `first`, and returns its last frame. */
static const ig_frame *put_region(FILE *stream, const ig_picture *picture, const ig_frame *first) {
    put(stream,
        "  subgraph \"cluster of region %d\" {\n  graph [label=\"%s\", labeljust=l, "
        "style=\"dashed,rounded\", color=\"#3b6ea5\", fontcolor=\"#3b6ea5\"];\n",
        first->region, first->region_title);
    const ig_frame *last = first;
    for (const ig_frame *frame = first; frame && frame->region == first->region;
         frame = frame->next) {
        if (!frame->hidden) put_frame(stream, picture, frame);
        last = frame;
    }
    for (ig_picture_box *box = picture->boxes; box; box = box->next) {
        if (box->region != first->region) continue;
        put_box(stream, box);
        box->region = IG_NONE;
    }
    put(stream, "  }\n");
    return last;
}

static void put_boxes(FILE *stream, const ig_picture *picture) {
    for (const ig_frame *frame = picture->frames; frame; frame = frame->next)
        if (!frame->hidden && frame->region)
            frame = put_region(stream, picture, frame);
        else if (!frame->hidden)
            put_frame(stream, picture, frame);
    for (const ig_picture_box *box = picture->boxes; box; box = box->next)
        if (box->region != IG_NONE) put_box(stream, box);
    if (picture->slowest && picture->slowest->hidden)
        put(stream, "  n%d [fillcolor=\"" SLOWEST_COLOUR "\"];\n",
            picture->slowest->boxes->shown->number);
    if (!picture->totals) return;
    put(stream, "  totals [shape=note, fillcolor=white, fontname=Courier, label=\"");
    put_escaped(stream, picture->totals, "\\l");
    put(stream, "\"];\n");
}

/* Why a buffer is stored goes on the first edge that writes it. */
static void put_edge(FILE *stream, const ig_edge *edge) {
    put(stream, "  n%d -> n%d [", edge->from->number, edge->to->number);
    if (edge->kind == IG_EDGE_INTO_FRAME && edge->to->frame)
        put(stream, "lhead=cluster_%d ", edge->to->frame->kernel);
    if (edge->kind == IG_EDGE_OUT_OF_FRAME && edge->from->frame)
        put(stream, "ltail=cluster_%d ", edge->from->frame->kernel);
    if (edge->note) {
        put(stream, "style=dashed, label=\" %s\"", edge->note);
    } else if (edge->to->reason) {
        put(stream, "fontcolor=\"#a33000\", label=\" not fused:\\l %s\\l\"", edge->to->reason);
        edge->to->reason = NULL;
    }
    put(stream, "];\n");
}

static int by_ends(const void *left, const void *right) {
    const ig_edge *a = left;
    const ig_edge *b = right;
    return a->to != b->to ? a->to->number - b->to->number : a->from->number - b->from->number;
}

/* `sorted` has room for every edge. */
static void put_edges(FILE *stream, const ig_picture *picture, ig_edge *sorted) {
    size_t count = 0;
    for (const ig_edge *edge = picture->edges; edge; edge = edge->next)
        if (edge->from->shown != edge->to->shown)
            sorted[count++] =
                (ig_edge){NULL, edge->from->shown, edge->to->shown, edge->kind, edge->note};
    qsort(sorted, count, sizeof *sorted, by_ends);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || by_ends(&sorted[i - 1], &sorted[i])) put_edge(stream, &sorted[i]);
}

static const ig_frame *find_slowest(const ig_picture *picture) {
    const ig_frame *slowest = NULL;
    for (const ig_frame *frame = picture->frames; frame; frame = frame->next)
        if (frame->cost.nanoseconds > (slowest ? slowest->cost.nanoseconds : 0)) slowest = frame;
    return picture->kernel_count > 1 ? slowest : NULL;
}

bool ig_picture_write_dot(ig_picture *picture, FILE *stream) {
    picture->slowest = find_slowest(picture);
    ig_fold_picture(picture);
    ig_edge *sorted = ig_picture_allocate(picture, (size_t)picture->edge_count, sizeof *sorted);
    if (!sorted) return false;
    put(stream,
        "digraph ingot {\n"
        "  graph [compound=true, newrank=true, fontname=Helvetica, fontsize=11, nodesep=0.25,\n"
        "         ranksep=0.3, label=\"\\n%s\"];\n"
        "  node [shape=box, style=filled, fontname=Helvetica, fontsize=10, height=0.3];\n"
        "  edge [color=\"#555555\", arrowsize=0.7, fontname=Helvetica, fontsize=9];\n",
        picture->is_graph ? "Blue tensors hold data. White ones wait for a read."
                          : "Each grey frame is one pass over the data; the ops inside it are "
                            "fused.\\nOnly the coloured boxes take memory.");
    put_boxes(stream, picture);
    put_edges(stream, picture, sorted);
    put(stream, "}\n");
    return true;
}
