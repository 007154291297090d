/* Makes a large picture readable: repeated kernels, the middles of long frames and large fans of
 * inputs or outputs each become one box. */
#include <string.h>

#include "fuse/picture/drawing.h"
#include "graph/core/hash.h"

enum {
    LARGEST_WHOLE_PICTURE = 300, /* boxes */
    MOST_DRAWN_KERNELS = 12,
    LONGEST_PERIOD = 32,
    OPS_AT_THE_ENDS = 60, /* of all frames together, between these two limits for each */
    FEWEST_AT_AN_END = 3,
    MOST_AT_AN_END = 12,
    MOST_TENSORS_BESIDE_A_BOX = 4,
};

typedef struct signed_frame {
    ig_frame *frame;
    uint64_t signature; /* equal for kernels with the same ops, whatever their sizes and scalars */
} signed_frame;

static signed_frame sign(ig_frame *frame) {
    uint64_t signature = ig_hash(frame->kind, strlen(frame->kind), 0);
    for (const ig_picture_box *box = frame->boxes; box < frame->boxes + frame->box_count; box++)
        signature = ig_hash(box->name, strlen(box->name), signature);
    return (signed_frame){frame, signature};
}

/* Of three rounds or more, hides all but the first. Returns how many kernels that covers, or 0. */
static int hide_repeat(const signed_frame *kernels, int count, int period) {
    int end = period;
    while (end < count && kernels[end].signature == kernels[end - period].signature) end++;
    if (end < 3 * period) return 0;
    end -= end % period;
    for (int i = period; i < end; i++) {
        kernels[i].frame->hidden = true;
        kernels[i].frame->period = period;
    }
    return end;
}

static void hide_repeats(const signed_frame *kernels, int count) {
    for (int first = 0, covered = 0; first < count; first += covered ? covered : 1) {
        covered = 0;
        for (int period = 1; period <= LONGEST_PERIOD && !covered; period++)
            covered = hide_repeat(kernels + first, count - first, period);
    }
}

static void show_slowest(const signed_frame *kernels, int count) {
    ig_frame *slowest = NULL;
    for (int i = 0; i < count; i++) {
        ig_frame *frame = kernels[i].frame;
        if (frame->hidden && frame->cost.nanoseconds > (slowest ? slowest->cost.nanoseconds : 0))
            slowest = frame;
    }
    if (slowest) slowest->hidden = false;
}

/* If there are too many kernels, hides the repeats, and then all but the first, last and slowest.
 */
static void hide_kernels(ig_picture *picture) {
    const int most = MOST_DRAWN_KERNELS;
    signed_frame *kernels =
        ig_picture_allocate(picture, (size_t)picture->kernel_count, sizeof *kernels);
    if (!kernels) return;
    int count = 0;
    for (ig_frame *frame = picture->frames; frame; frame = frame->next)
        if (frame->kernel) kernels[count++] = sign(frame);
    if (count <= most) return;
    hide_repeats(kernels, count);
    int shown = 0;
    for (int i = 0; i < count; i++)
        if (!kernels[i].frame->hidden) kernels[shown++] = kernels[i];
    if (shown <= most) return;
    int share = most / 3;
    for (int i = share; i < shown - share; i++) kernels[i].frame->hidden = true;
    for (int i = 0; i < share; i++) show_slowest(kernels, shown);
}

static void count_calls(ig_call_counts *counts, const ig_picture_box *boxes, int count) {
    for (int i = 0; i < count; i++) ig_count_call(counts, boxes[i].name);
}

/* "kernels 3 to 9: like kernel 2". */
static const char *name_kernels(ig_picture *picture, int first, int last, int period) {
    if (period == 1)
        return ig_picture_text(picture, "kernels %d to %d: like kernel %d", first, last, first - 1);
    if (period)
        return ig_picture_text(picture, "kernels %d to %d: like kernels %d to %d", first, last,
                               first - period, first - 1);
    return first < last ? ig_picture_text(picture, "kernels %d to %d", first, last)
                        : ig_picture_text(picture, "kernel %d", first);
}

/* Makes one box of the hidden frames from `first` on. */
static void fold_hidden(ig_picture *picture, const ig_frame *first) {
    ig_picture_box *fold = ig_add_box(picture, IG_BOX_FOLDED_KERNELS, "");
    ig_call_counts counts = {0};
    ig_kernel_cost cost = {.tier = first->cost.tier};
    const ig_frame *last = first;
    int period = first->period;
    for (const ig_frame *frame = first; frame && frame->hidden; frame = frame->next) {
        count_calls(&counts, frame->boxes, frame->box_count);
        for (int i = 0; i < frame->box_count; i++) frame->boxes[i].shown = fold;
        if (!frame->kernel) continue;
        last = frame;
        cost.bytes += frame->cost.bytes;
        cost.nanoseconds += frame->cost.nanoseconds;
        if (cost.tier && frame->cost.tier && strcmp(cost.tier, frame->cost.tier) != 0)
            cost.tier = "mixed";
        if (frame->period != period) period = 0;
    }
    fold->text = ig_picture_text(picture, "%s\n%s\n%s",
                                 name_kernels(picture, first->kernel, last->kernel, period),
                                 ig_show_cost(cost).text, ig_show_calls(&counts, "\n").text);
    fold->label = first->label ? first->label : last->label;
    if (first->label && last->label && strcmp(first->label, last->label) != 0)
        fold->label = ig_picture_text(picture, "%s to %s", first->label, last->label);
}

static void fold_run(ig_picture *picture, ig_picture_box *boxes, int count) {
    if (count < 2) return;
    ig_call_counts counts = {0};
    count_calls(&counts, boxes, count);
    for (int i = 0; i < count; i++) boxes[i].shown = boxes;
    boxes->role = IG_BOX_FOLDED_OPS;
    boxes->label = NULL;
    boxes->text =
        ig_picture_text(picture, "%d calls\n%s", count, ig_show_calls(&counts, "\n").text);
}

/* Keeps `ends` ops at each end, and as many labelled ones. */
static void fold_frame(ig_picture *picture, ig_frame *frame, int ends) {
    int first = ends, end = frame->box_count - ends;
    for (int i = first, labelled = 0; i < end && labelled < ends; i++) {
        if (!frame->boxes[i].label) continue;
        fold_run(picture, frame->boxes + first, i - first);
        first = i + 1;
        labelled++;
    }
    if (first < end) fold_run(picture, frame->boxes + first, end - first);
}

static void fold_frames(ig_picture *picture) {
    int shown = 1;
    for (ig_frame *frame = picture->frames; frame; frame = frame->next) {
        if (!frame->kernel && frame != picture->frames) frame->hidden = frame->prev->hidden;
        shown += !frame->hidden;
    }
    int ends = OPS_AT_THE_ENDS / 2 / shown;
    if (ends < FEWEST_AT_AN_END) ends = FEWEST_AT_AN_END;
    if (ends > MOST_AT_AN_END) ends = MOST_AT_AN_END;
    for (ig_frame *frame = picture->frames; frame; frame = frame->next)
        if (frame->label && !frame->kernel)
            fold_run(picture, frame->boxes, frame->box_count);
        else if (!frame->hidden)
            fold_frame(picture, frame, ends);
        else if (frame == picture->frames || !frame->prev->hidden)
            fold_hidden(picture, frame);
}

/* What is known of a box while tensors are folded. */
typedef struct fan {
    ig_picture_box *anchor; /* of a tensor: a shown box that it has an edge with */
    bool is_kept;
    int kept[IG_BOX_OP], surplus[IG_BOX_OP]; /* of an anchor: its tensors of each role */
    ig_picture_box *merged[IG_BOX_OP];
} fan;

static void meet(fan *fans, const ig_picture_box *tensor, const ig_picture_box *op) {
    if (tensor->frame || !op->frame || fans[tensor->number].is_kept) return;
    fan *own = &fans[tensor->number];
    int *kept = &fans[op->shown->number].kept[tensor->role];
    bool is_inside = op->frame->hidden && tensor->role == IG_BOX_TEMPORARY;
    own->is_kept = !is_inside && *kept < MOST_TENSORS_BESIDE_A_BOX;
    *kept += own->is_kept;
    if (!own->anchor || !is_inside) own->anchor = op->shown;
}

static void merge(ig_picture *picture, fan *beside, ig_picture_box *tensor) {
    static const char *const roles[IG_BOX_OP] = {"inputs", "temporaries", "results"};
    ig_picture_box **merged = &beside->merged[tensor->role];
    if (!*merged) *merged = tensor;
    tensor->shown = *merged;
    if (++beside->surplus[tensor->role] == 1) return;
    (*merged)->label = (*merged)->reason = NULL;
    (*merged)->text =
        ig_picture_text(picture, "%d %s", beside->surplus[tensor->role], roles[tensor->role]);
}

static void fold_tensors(ig_picture *picture) {
    fan *fans = ig_picture_allocate(picture, (size_t)picture->box_count, sizeof *fans);
    if (!fans) return;
    for (const ig_edge *edge = picture->edges; edge; edge = edge->next) {
        meet(fans, edge->from, edge->to);
        meet(fans, edge->to, edge->from);
    }
    /* A tensor that is only updated in place goes with what it becomes. */
    for (const ig_edge *edge = picture->edges; edge; edge = edge->next) {
        fan *from = &fans[edge->from->number];
        if (edge->from->frame || from->anchor) continue;
        from->anchor = fans[edge->to->number].anchor;
        from->is_kept = fans[edge->to->number].is_kept;
    }
    for (ig_picture_box *box = picture->boxes; box; box = box->next) {
        ig_picture_box *anchor = fans[box->number].anchor;
        if (!anchor || fans[box->number].is_kept) continue;
        if (anchor->role == IG_BOX_FOLDED_KERNELS && box->role == IG_BOX_TEMPORARY)
            box->shown = anchor;
        else
            merge(picture, &fans[anchor->number], box);
    }
}

void ig_fold_picture(ig_picture *picture) {
    if (picture->box_count <= LARGEST_WHOLE_PICTURE) return;
    hide_kernels(picture);
    if (!picture->failed) fold_frames(picture);
    fold_tensors(picture);
}
