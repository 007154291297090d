/* Draws a plan: a frame for each step, and the buffers between them. */
#include <inttypes.h>
#include <stdlib.h>

#include "fuse/picture/drawing.h"
#include "fuse/picture/work.h"

enum { MOST_SKIPPED_ENTRIES = 64 };

/* What a slot holds at this point of the plan. */
typedef struct occupant {
    ig_picture_box *box;
    bool was_read, is_taken; /* taken by a source or a result */
} occupant;

/* Every entry but a source is drawn. One that no step lists, such as a view of a view, is unlisted,
 * and is drawn with a neighbouring step, or else in a last frame that is no kernel. */
typedef struct placement {
    int step;
    bool is_listed;
    ig_picture_box *box; /* the first that shows it */
} placement;

typedef struct drawing {
    ig_picture *picture;
    const ig_plan *plan;
    ig_tensor *const *nodes;
    ig_note *notes;
    const bool *is_final; /* of a segment's entries: it is a result of the whole plan */
    placement *places;    /* for each entry */
    int *first_unlisted;  /* for each step */
    int *next_unlisted;   /* for each entry */
    /* Of the frame being drawn, in order: */
    int *frame_entries;
    ig_tensor **frame_nodes;
    ig_picture_box **frame_boxes;
    ig_picture_box **buffers;
    occupant *occupants;
    const ig_step *region_end; /* of the latest region */
} drawing;

typedef struct cluster {
    ig_frame *frame;
    int entry_count, operand_count;
    ig_operand operands[IG_MAX_ACCESSES];
    bool is_linked[IG_MAX_ACCESSES];
} cluster;

static bool is_source(const ig_plan *plan, int64_t entry) {
    return plan->trace.entries[entry].op == IG_OP_SOURCE;
}

static void lead_inputs_to(drawing *self, int entry) {
    const ig_entry *own = &self->plan->trace.entries[entry];
    for (int i = 0; i < own->input_count; i++) {
        if (own->inputs[i] == IG_SCALAR_INPUT) continue;
        placement *input = &self->places[own->inputs[i]];
        if (!input->is_listed && self->places[entry].step < input->step)
            input->step = self->places[entry].step;
    }
}

static void follow_first_input(drawing *self, int entry) {
    const ig_entry *own = &self->plan->trace.entries[entry];
    placement *place = &self->places[entry];
    if (place->step == self->plan->step_count && own->input_count == 1 &&
        !is_source(self->plan, own->inputs[0]))
        place->step = self->places[own->inputs[0]].step;
}

/* An unlisted entry joins the earliest step that consumes it, or failing that the step of its
 * input. */
static void place_entries(drawing *self) {
    const ig_plan *plan = self->plan;
    int entry_count = plan->trace.entry_count;
    for (int entry = 0; entry < entry_count; entry++) self->places[entry].step = plan->step_count;
    for (int step = plan->step_count - 1; step >= 0; step--)
        for (int i = 0; i < plan->steps[step].entry_count; i++)
            self->places[plan->steps[step].entries[i]] = (placement){step, true, NULL};
    for (int entry = entry_count - 1; entry >= 0; entry--) lead_inputs_to(self, entry);
    for (int entry = 0; entry < entry_count; entry++) follow_first_input(self, entry);
    for (int step = 0; step <= plan->step_count; step++) self->first_unlisted[step] = IG_NONE;
    for (int entry = entry_count - 1; entry >= 0; entry--) {
        if (self->places[entry].is_listed || is_source(plan, entry)) continue;
        self->next_unlisted[entry] = self->first_unlisted[self->places[entry].step];
        self->first_unlisted[self->places[entry].step] = entry;
    }
}

static void place_sources(drawing *self) {
    const ig_plan *plan = self->plan;
    for (int entry = 0, slot = 0; entry < plan->trace.entry_count; entry++) {
        if (!is_source(plan, entry)) continue;
        ig_picture_box *box = ig_draw_tensor(self->picture, self->nodes[entry], IG_BOX_EVALUATED);
        self->places[entry].box = box;
        self->occupants[slot++] = (occupant){.box = box, .is_taken = true};
    }
    for (int buffer = 0; buffer < plan->buffer_count; buffer++)
        self->buffers[buffer] = self->places[plan->buffers[buffer].entry].box;
}

static int compare_entries(const void *left, const void *right) {
    return *(const int *)left - *(const int *)right;
}

static ig_picture_box *op_box(const drawing *self, const cluster *drawn, int entry) {
    const int *found = bsearch(&entry, self->frame_entries, (size_t)drawn->entry_count,
                               sizeof entry, compare_entries);
    return found ? self->frame_boxes[found - self->frame_entries] : NULL;
}

/* Adds the unlisted entries to the frame's first `count` entries, and draws them all. */
static void draw_ops(drawing *self, cluster *drawn, int step, int count) {
    for (int entry = self->first_unlisted[step]; entry != IG_NONE;
         entry = self->next_unlisted[entry])
        self->frame_entries[count++] = entry;
    qsort(self->frame_entries, (size_t)count, sizeof(int), compare_entries);
    drawn->entry_count = count;
    for (int i = 0; i < count; i++) self->frame_nodes[i] = self->nodes[self->frame_entries[i]];
    drawn->frame = ig_draw_calls(self->picture, self->frame_nodes, count, self->frame_boxes);
    if (!drawn->frame) return;
    for (int i = 0; i < count; i++) self->frame_boxes[i]->role = IG_BOX_MERGED_OP;
    for (int i = 0; i < count; i++) {
        placement *place = &self->places[self->frame_entries[i]];
        if (place->is_listed) self->frame_boxes[i]->role = IG_BOX_OP;
        if (!place->box) place->box = self->frame_boxes[i];
    }
}

static ig_picture_box *draw_temporary(const drawing *self, const ig_buffer *buffer) {
    const ig_tensor *node = self->nodes[buffer->entry];
    bool whole = buffer->count == node->count;
    ig_picture_box *box =
        ig_add_box(self->picture, IG_BOX_TEMPORARY,
                   ig_picture_text(self->picture, "%s\n%s %s\n%s of %s", node->name,
                                   ig_dtype_name(buffer->dtype),
                                   whole ? ig_show_sizes(node->header.rank, node->shape).text
                                         : ig_show_sizes(1, &buffer->count).text,
                                   buffer->window ? "in tiles" : "temporary",
                                   ig_show_bytes((buffer->window ? buffer->window : buffer->count) *
                                                 ig_width(buffer->dtype))
                                       .text));
    box->name = node->name;
    if (whole) ig_copy_label(self->picture, box, node);
    return box;
}

/* A buffer that takes the slot of one that nothing has read is an update of that buffer. */
static void occupy_slot(drawing *self, const ig_operand *use, int region) {
    const ig_buffer *buffer = &self->plan->buffers[use->buffer];
    occupant unshared = {.box = self->buffers[use->buffer], .was_read = true};
    occupant *held = buffer->window ? &unshared : &self->occupants[buffer->slot];
    ig_picture_box **box = &self->buffers[use->buffer];
    if (!*box) {
        *box = draw_temporary(self, buffer);
        if (buffer->window) (*box)->region = region;
        if (!held->was_read)
            ig_add_edge(self->picture,
                        (ig_edge){.from = held->box, .to = *box, .note = "in place"});
        *held = (occupant){.box = *box};
    }
    if (use->written) return;
    if (held->box == *box) held->was_read = true;
    const char *reason = ig_reason_for(self->plan, buffer);
    if (reason) (*box)->reason = reason;
}

/* Where a step gets an entry from: one of its ops, or a buffer that it reads, perhaps by way of
 * entries that are drawn elsewhere. NULL if it needs none of them. */
static ig_picture_box *producer(const drawing *self, cluster *drawn, int wanted) {
    for (int skipped = 0, entry = wanted;
         entry != IG_SCALAR_INPUT && skipped < MOST_SKIPPED_ENTRIES; skipped++) {
        ig_picture_box *box = op_box(self, drawn, entry);
        if (box) return box;
        for (int i = 0; i < drawn->operand_count; i++) {
            const ig_operand *use = &drawn->operands[i];
            if (use->written || self->plan->buffers[use->buffer].entry != entry) continue;
            drawn->is_linked[i] = true;
            return self->buffers[use->buffer];
        }
        const ig_entry *own = &self->plan->trace.entries[entry];
        if (own->input_count != 1 && (own->input_count != 2 || own->inputs[1] != IG_SCALAR_INPUT))
            break;
        entry = (int)own->inputs[0];
    }
    return NULL;
}

static void link_ops(const drawing *self, cluster *drawn) {
    for (int i = 0; i < drawn->entry_count; i++) {
        const ig_entry *entry = &self->plan->trace.entries[self->frame_entries[i]];
        ig_picture_box *to = self->frame_boxes[i];
        for (int k = 0; k < entry->input_count; k++) {
            int input = (int)entry->inputs[k];
            ig_picture_box *from = producer(self, drawn, input);
            if (!from && input != IG_SCALAR_INPUT && to->role == IG_BOX_MERGED_OP)
                from = self->places[input].box;
            ig_add_edge(self->picture, (ig_edge){.from = from, .to = to});
        }
    }
}

static void link_other_operands(const drawing *self, const cluster *drawn) {
    ig_frame *frame = drawn->frame;
    for (int i = 0; i < drawn->operand_count; i++) {
        const ig_operand *use = &drawn->operands[i];
        if (drawn->is_linked[i]) continue;
        ig_picture_box *buffer = self->buffers[use->buffer];
        ig_picture_box *op = op_box(self, drawn, self->plan->buffers[use->buffer].entry);
        ig_edge edge = {.from = buffer, .to = op ? op : frame->boxes, .kind = IG_EDGE_INTO_FRAME};
        if (use->written)
            edge = (ig_edge){.from = op ? op : &frame->boxes[frame->box_count - 1],
                             .to = buffer,
                             .kind = IG_EDGE_OUT_OF_FRAME};
        if (op) edge.kind = IG_EDGE_PLAIN;
        ig_add_edge(self->picture, edge);
    }
}

static const ig_tensor *heaviest_node(const drawing *self, const ig_step *step) {
    const ig_tensor *heaviest = NULL;
    double most = 0;
    for (int i = 0; i < step->entry_count; i++) {
        double weight = ig_entry_weight(self->plan, step, step->entries[i]);
        if (weight <= most) continue;
        most = weight;
        heaviest = self->nodes[step->entries[i]];
    }
    return heaviest;
}

static void name_frame(const drawing *self, ig_frame *frame, const ig_step *step) {
    ig_picture *picture = self->picture;
    ig_steps steps = {self->plan, self->notes, step, step + 1};
    const ig_tensor *heaviest = heaviest_node(self, step);
    frame->kernel = ++picture->kernel_count;
    frame->kind = ig_steps_kind(steps);
    frame->title = ig_picture_text(picture, "%s", ig_steps_title(steps).text);
    frame->label = heaviest ? ig_copy_scope_label(picture, heaviest) : NULL;
    frame->cost.bytes = ig_work_of(self->plan, step, step + 1).bytes;
}

/* A matmul with its epilogue is drawn as a region too. */
static void place_in_region(drawing *self, ig_frame *frame, const ig_step *step) {
    if (step >= self->region_end && ig_steps_overlapping(step) > 1) {
        self->region_end = step + ig_steps_overlapping(step);
        frame->region = frame->kernel;
        frame->region_title = step->region
                                  ? ig_picture_text(self->picture, "region, in %" PRId64 " tiles",
                                                    step->region->tile_count)
                                  : "one launch";
    } else if (step < self->region_end) {
        frame->region = frame->prev->region;
        frame->region_title = frame->prev->region_title;
    }
}

static ig_frame *draw_step(drawing *self, int number) {
    const ig_step *step = &self->plan->steps[number];
    cluster drawn = {0};
    int count = 0;
    for (int i = 0; i < step->entry_count; i++)
        if (!is_source(self->plan, step->entries[i]))
            self->frame_entries[count++] = step->entries[i];
    draw_ops(self, &drawn, number, count);
    if (!drawn.frame) return NULL;
    name_frame(self, drawn.frame, step);
    place_in_region(self, drawn.frame, step);
    drawn.operand_count = ig_list_operands(step, drawn.operands);
    for (int i = 0; i < drawn.operand_count; i++)
        occupy_slot(self, &drawn.operands[i], drawn.frame->region);
    link_ops(self, &drawn);
    link_other_operands(self, &drawn);
    return drawn.frame;
}

static void draw_ops_outside_kernels(drawing *self) {
    cluster drawn = {0};
    if (self->first_unlisted[self->plan->step_count] == IG_NONE) return;
    draw_ops(self, &drawn, self->plan->step_count, 0);
    if (drawn.frame) link_ops(self, &drawn);
}

/* A result is the last buffer in its slot, unless a source or another result already is. */
static void draw_results(drawing *self) {
    const ig_plan *plan = self->plan;
    for (int result = 0; result < plan->trace.result_count; result++) {
        int64_t entry = plan->trace.results[result];
        occupant *held = &self->occupants[plan->result_slots[result]];
        bool is_final = !self->is_final || self->is_final[entry];
        if (held->box && !held->is_taken) {
            ig_draw_result_in(self->picture, held->box, self->nodes[entry], is_final);
            held->is_taken = true;
            continue;
        }
        ig_picture_box *box = ig_add_box(self->picture, IG_BOX_RESULT, "");
        ig_draw_result_in(self->picture, box, self->nodes[entry], is_final);
        ig_add_edge(self->picture, (ig_edge){.from = self->places[entry].box,
                                             .to = box,
                                             .note = held->box ? "same bytes" : NULL});
    }
}

static ig_frame *draw_steps(ig_picture *picture, const ig_plan *plan, ig_tensor *const *nodes,
                            const bool *is_final) {
    size_t entries = (size_t)plan->trace.entry_count;
    drawing self = {
        .picture = picture,
        .plan = plan,
        .nodes = nodes,
        .notes = ig_picture_allocate(picture, entries, sizeof(ig_note)),
        .is_final = is_final,
        .region_end = plan->steps,
        .places = ig_picture_allocate(picture, entries, sizeof(placement)),
        .first_unlisted = ig_picture_allocate(picture, (size_t)plan->step_count + 1, sizeof(int)),
        .next_unlisted = ig_picture_allocate(picture, entries, sizeof(int)),
        .frame_entries = ig_picture_allocate(picture, entries, sizeof(int)),
        .frame_nodes = ig_picture_allocate(picture, entries, sizeof(ig_tensor *)),
        .frame_boxes = ig_picture_allocate(picture, entries, sizeof(ig_picture_box *)),
        .buffers =
            ig_picture_allocate(picture, (size_t)plan->buffer_count, sizeof(ig_picture_box *)),
        .occupants = ig_picture_allocate(picture, (size_t)plan->slot_count, sizeof(occupant))};
    if (picture->failed) return NULL;
    for (size_t entry = 0; entry < entries; entry++) self.notes[entry] = ig_note_of(nodes[entry]);
    place_entries(&self);
    place_sources(&self);
    ig_frame *first = plan->step_count ? draw_step(&self, 0) : NULL;
    for (int step = 1; step < plan->step_count && !picture->failed; step++) draw_step(&self, step);
    draw_ops_outside_kernels(&self);
    draw_results(&self);
    return picture->failed ? NULL : first;
}

ig_frame *ig_draw_plan(ig_picture *picture, const ig_plan *plan, ig_tensor *const *nodes) {
    if (!plan->segment_count) return draw_steps(picture, plan, nodes, NULL);
    size_t entries = (size_t)plan->trace.entry_count;
    ig_tensor **own_nodes = ig_picture_allocate(picture, entries, sizeof(ig_tensor *));
    bool *is_result = ig_picture_allocate(picture, entries, sizeof(bool));
    bool *is_final = ig_picture_allocate(picture, entries, sizeof(bool));
    if (picture->failed) return NULL;
    for (int result = 0; result < plan->trace.result_count; result++)
        is_result[plan->trace.results[result]] = true;
    ig_frame *first = NULL;
    for (const ig_segment *segment = plan->segments; segment < plan->segments + plan->segment_count;
         segment++) {
        for (int entry = 0; entry < segment->plan->trace.entry_count; entry++) {
            own_nodes[entry] = nodes[segment->entries[entry]];
            is_final[entry] = is_result[segment->entries[entry]];
        }
        ig_frame *frame = draw_steps(picture, segment->plan, own_nodes, is_final);
        if (!first) first = frame;
    }
    return picture->failed ? NULL : first;
}
