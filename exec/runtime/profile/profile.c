/* Digests reports: describes each kernel, and shares its time out among labels. */
#include "exec/runtime/profile/profile.h"

#include <math.h>
#include <stdarg.h>

#include "fuse/picture/summary.h"
#include "graph/core/sizes.h"

enum { MOST_READS_SHOWN = 2 };

/* One report on its way into a profile. */
typedef struct digester {
    ig_profile *profile;
    const ig_report *report;
    ig_arena scratch;
    int64_t footprint; /* of the whole plan */
    int segment;       /* that `notes` are of, or IG_NONE before the first kernel */
    ig_note *notes;    /* these two have room for the whole plan's entries */
    ig_note *sorted;
} digester;

/* Text that is cut short where it does not fit. */
typedef struct text {
    size_t length;
    char bytes[2048];
} text;

__attribute__((format(printf, 2, 3))) static void append(text *self, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t room = sizeof self->bytes - self->length;
    size_t added = (size_t)vsnprintf(self->bytes + self->length, room, format, arguments);
    va_end(arguments);
    if (added < room) self->length += added;
    self->bytes[self->length] = '\0';
}

const char *ig_activity_text(ig_activity_kind kind) {
#define IG_ACTIVITY_TEXT(id, text) text,
    static const char *const texts[] = {IG_ACTIVITIES(IG_ACTIVITY_TEXT)};
#undef IG_ACTIVITY_TEXT
    return texts[kind];
}

static void *keep(ig_profile *profile, const void *bytes, size_t size) {
    void *copy = profile->failed ? NULL : ig_arena_copy(&profile->arena, bytes, size);
    profile->failed = !copy;
    return copy;
}

static ig_path *find_or_add_path(ig_profile *profile, const char *label, size_t length,
                                 ig_path *parent) {
    ig_path *path = NULL;
    HASH_FIND(hh, profile->paths, label, (unsigned)length, path);
    if (path) return path;
    char *copy = keep(profile, label, length + 1);
    path =
        keep(profile,
             &(ig_path){.text = copy, .parent = parent, .number = (int)HASH_COUNT(profile->paths)},
             sizeof *path);
    if (!copy || !path) return NULL;
    copy[length] = '\0';
    HASH_ADD_KEYPTR(hh, profile->paths, copy, (unsigned)length, path);
    profile->failed = !path->hh.tbl;
    return path;
}

static ig_path *path_of(ig_profile *profile, const char *label) {
    ig_printable_text whole = ig_printable(label, false);
    ig_path *path = NULL;
    for (const char *slash = whole.text; *slash && (slash = strchr(slash + 1, '/'));)
        path = find_or_add_path(profile, whole.text, (size_t)(slash - whole.text), path);
    return find_or_add_path(profile, whole.text, strlen(whole.text), path);
}

static void add_share(ig_profile *profile, ig_row *row, const ig_path *path, double nanoseconds) {
    ig_share *share = NULL, added = {.key = {row, path}, .next = row->shares};
    HASH_FIND(hh, profile->shares, &added.key, sizeof added.key, share);
    if (!share) {
        if (!(share = keep(profile, &added, sizeof added))) return;
        HASH_ADD(hh, profile->shares, key, sizeof share->key, share);
        profile->failed = !share->hh.tbl;
        row->shares = share;
    }
    share->nanoseconds += nanoseconds;
}

/* The row with the same device and texts as `like`, which is added if need be; or NULL. */
static ig_row *row_like(ig_profile *profile, ig_row like) {
    const char **parts[] = {&like.title, &like.calls, &like.stores};
    size_t starts[3];
    text key = {0};
    append(&key, "%s %s %s%c", like.backend->name, like.kind, like.tier ? like.tier : "", 0);
    for (int k = 0; k < 3; k++) {
        starts[k] = key.length;
        append(&key, "%.*s%c", k == 1 ? 1024 : 440, *parts[k] ? *parts[k] : "", 0);
    }
    ig_row *row = NULL;
    HASH_FIND(hh, profile->rows, key.bytes, (unsigned)key.length, row);
    if (row) return row;
    const char *kept = keep(profile, key.bytes, key.length);
    for (int k = 0; kept && k < 3; k++) *parts[k] = kept + starts[k];
    if (!(row = keep(profile, &like, sizeof like))) return NULL;
    HASH_ADD_KEYPTR(hh, profile->rows, kept, (unsigned)key.length, row);
    profile->failed = !row->hh.tbl;
    return row;
}

static void add_run(ig_row *row, const ig_activity *activity, ig_work work) {
    row->runs++;
    row->nanoseconds += activity->end - activity->start;
    work.bytes += row->work.bytes;
    work.cycles += row->work.cycles;
    work.products += row->work.products;
    row->work = work;
}

static int by_call(const void *left, const void *right) {
    int32_t gap = (int32_t)(((const ig_note *)left)->call - ((const ig_note *)right)->call);
    return (gap > 0) - (gap < 0);
}

/* Counts each of the user's calls once, in the order in which they were made. */
static ig_call_list list_calls(const digester *self, ig_steps steps) {
    ig_call_counts counts;
    counts.kinds = 0;
    size_t count = 0;
    for (const ig_step *step = steps.first; step < steps.end; step++)
        for (int k = 0; k < step->entry_count && count < (size_t)self->report->note_count; k++)
            if (steps.plan->trace.entries[step->entries[k]].op != IG_OP_SOURCE)
                self->sorted[count++] = steps.notes[step->entries[k]];
    qsort(self->sorted, count, sizeof(ig_note), by_call);
    for (size_t k = 0; k < count; k++)
        if (k == 0 || self->sorted[k].call != self->sorted[k - 1].call)
            ig_count_call(&counts, self->sorted[k].name);
    return ig_show_calls(&counts, " ");
}

static void append_store(text *stores, const char *name, bool is_tiled, const char *reason) {
    ig_shown line;
    (void)snprintf(line.text, sizeof line.text, "stores %s%s: %s\n", name,
                   is_tiled ? " in tiles" : "", reason);
    if (!strstr(stores->bytes, line.text)) append(stores, "%s", line.text);
}

/* What a kernel's buffers tell. */
typedef struct operand_texts {
    text stores; /* why each that it writes is stored */
    text reads;  /* the labels of the first few sources */
    const char *shown[MOST_READS_SHOWN + 1], *largest_read;
    int shown_count;
} operand_texts;

static void append_read(operand_texts *texts, const char *label) {
    int place = 0;
    while (place < texts->shown_count && texts->shown[place] != label) place++;
    if (place < texts->shown_count || place > MOST_READS_SHOWN) return;
    texts->shown[texts->shown_count++] = label;
    append(&texts->reads, "%s%s", place ? ", " : "",
           place == MOST_READS_SHOWN ? "..." : ig_printable(label, false).text);
}

static void describe_operands(ig_steps steps, operand_texts *texts) {
    int64_t largest = 0;
    for (const ig_step *step = steps.first; step < steps.end; step++) {
        ig_operand operands[IG_MAX_ACCESSES];
        for (int k = 0, count = ig_list_operands(step, operands); k < count; k++) {
            const ig_buffer *buffer = &steps.plan->buffers[operands[k].buffer];
            const ig_note *note = &steps.notes[buffer->entry];
            const char *reason = ig_reason_for(steps.plan, buffer),
                       *label = ig_own_label(note->label);
            if (operands[k].written && reason && buffer->reason != IG_BECAUSE_RESULT)
                append_store(&texts->stores, note->name, buffer->window, reason);
            if (steps.plan->trace.entries[buffer->entry].op != IG_OP_SOURCE || !label) continue;
            if (buffer->count > largest) texts->largest_read = label;
            largest = ig_larger(largest, buffer->count);
            append_read(texts, label);
        }
    }
}

/* Work with no label goes by the largest labelled tensor that it reads, so a model whose weights
 * come from a file has its layers told apart. */
static ig_path *path_of_work(ig_profile *profile, const ig_label *label, const char *input) {
    if (label || !input) return path_of(profile, label ? label->text : "");
    char name[IG_LONGEST_LABEL + 8];
    (void)snprintf(name, sizeof name, "reading %s", input);
    return path_of(profile, name);
}

/* The longest path that both lie under, or NULL. */
static ig_path *common_path(ig_path *a, ig_path *b) {
    while (a && b && a != b)
        if (a->number > b->number)
            a = a->parent;
        else
            b = b->parent;
    return a == b ? a : NULL;
}

static void add_estimate(ig_path *path, double nanoseconds) {
    for (; path; path = path->parent) path->estimated_nanoseconds += nanoseconds;
}

/* Returns the label of the heaviest entry. For a path that has the whole run, that is no estimate.
 */
static const ig_path *share_out(ig_profile *profile, ig_row *row, ig_steps steps, const char *input,
                                double nanoseconds) {
    double total = 0, most = 0;
    for (const ig_step *step = steps.first; step < steps.end; step++)
        for (int k = 0; k < step->entry_count; k++) {
            total += ig_entry_weight(steps.plan, step, step->entries[k]);
            if (steps.notes[step->entries[k]].label &&
                steps.plan->trace.entries[step->entries[k]].op != IG_OP_SOURCE)
                input = NULL;
        }
    ig_path *path = NULL, *heaviest = NULL, *common = NULL;
    const ig_label *label = NULL;
    for (const ig_step *step = steps.first; step < steps.end; step++)
        for (int k = 0; k < step->entry_count; k++) {
            double weight = ig_entry_weight(steps.plan, step, step->entries[k]);
            if (weight == 0) continue;
            if (!path || label != steps.notes[step->entries[k]].label)
                path = path_of_work(profile, label = steps.notes[step->entries[k]].label, input);
            add_share(profile, row, path, nanoseconds * weight / total);
            add_estimate(path, nanoseconds * weight / total);
            common = heaviest ? common_path(common, path) : path;
            row->is_estimated |= heaviest && path != heaviest;
            if (weight > most) heaviest = path;
            most = fmax(most, weight);
        }
    add_estimate(common, -nanoseconds);
    if (!heaviest)
        add_share(profile, row, heaviest = path_of_work(profile, NULL, input), nanoseconds);
    return heaviest;
}

static ig_steps steps_of(digester *self, const ig_activity *activity) {
    const ig_plan *whole = self->report->prepared->plan, *plan = ig_plan_of(self->report, activity);
    if (self->segment == IG_NONE) self->footprint = ig_footprint_of(whole);
    for (int entry = 0; self->segment != activity->segment && entry < plan->trace.entry_count;
         entry++)
        self->notes[entry] =
            self->report
                ->notes[plan == whole ? entry : whole->segments[activity->segment].entries[entry]];
    self->segment = activity->segment;
    if (!activity->step_count) return (ig_steps){.plan = plan, .notes = self->notes};
    const ig_step *first = &plan->steps[activity->step];
    return (ig_steps){plan, self->notes, first, first + activity->step_count};
}

static void digest_kernel(digester *self, const ig_activity *activity, bool is_tiled,
                          ig_timeline_event *event) {
    ig_profile *profile = self->profile;
    ig_steps steps = steps_of(self, activity);
    text title = {0};
    operand_texts operands = {0};
    append(&title, "%s%s", ig_steps_title(steps).text, is_tiled ? ", in a region" : "");
    if (activity->step_count > 1)
        append(&title, ", one launch of %d kernels", activity->step_count);
    describe_operands(steps, &operands);
    ig_row *row =
        row_like(profile, (ig_row){.kind = ig_steps_kind(steps),
                                   .tier = activity->tier,
                                   .title = title.bytes,
                                   .calls = list_calls(self, steps).text,
                                   .stores = operands.stores.bytes,
                                   .backend = self->report->backend,
                                   .kernel = activity->step_count ? profile->kernels + 1 : 0,
                                   .footprint = activity->step_count ? self->footprint : 0});
    profile->kernels += activity->step_count;
    if (!row) return;
    if (!row->runs) row->reads = keep(profile, operands.reads.bytes, operands.reads.length + 1);
    ig_work work = ig_work_of(steps.plan, steps.first, steps.end);
    add_run(row, activity, work);
    event->bytes = work.bytes;
    event->row = row;
    event->path = share_out(profile, row, steps, operands.largest_read,
                            (double)(activity->end - activity->start));
}

/* Work that is for a tensor goes under its label, and a mask's listing under its call too. */
static void digest_other(const digester *self, const ig_activity *activity,
                         ig_timeline_event *event) {
    const ig_report *report = self->report;
    const ig_note *note = !report->prepared && report->note_count ? report->notes : NULL;
    const char *title = ig_activity_text(activity->kind);
    bool is_on_device = activity->kind == IG_LISTING || activity->kind == IG_COPYING;
    ig_row *row = row_like(
        self->profile, (ig_row){.kind = note && activity->kind == IG_LISTING ? note->name : title,
                                .title = title,
                                .calls = note ? note->name : NULL,
                                .reads = "",
                                .backend = report->backend});
    if (!row) return;
    add_run(row, activity, (ig_work){.bytes = activity->bytes});
    if (is_on_device) row->footprint = row->work.bytes / row->runs;
    event->row = row;
    if (!note) return;
    event->path = path_of_work(self->profile, note->label, NULL);
    add_share(self->profile, row, event->path, (double)(activity->end - activity->start));
}

static void add_event(ig_profile *profile, ig_timeline_event event) {
    profile->has_lost_events |= profile->event_count == IG_MOST_EVENTS;
    if (profile->has_lost_events) return;
    if (profile->event_count == profile->event_capacity) {
        size_t capacity = profile->event_capacity ? 2 * profile->event_capacity : 64;
        ig_timeline_event *grown = reallocarray(profile->events, capacity, sizeof *grown);
        profile->failed |= !grown;
        if (!grown) return;
        profile->events = grown;
        profile->event_capacity = capacity;
    }
    profile->events[profile->event_count++] = event;
}

static void digest_report(digester *self) {
    const ig_report *report = self->report;
    int64_t region_end = 0;
    self->segment = IG_NONE;
    for (int k = 0; k < report->log.count; k++) {
        const ig_activity *activity = &report->log.activities[k];
        if (activity->start < self->profile->start) continue;
        ig_timeline_event event = {.start = activity->start,
                                   .end = activity->end,
                                   .bytes = activity->bytes,
                                   .kind = activity->kind,
                                   .helper = activity->helper,
                                   .is_queued = report->is_queued,
                                   .backend = report->backend};
        if (activity->kind == IG_TILING) region_end = activity->end;
        if (activity->kind == IG_RUNNING)
            digest_kernel(self, activity, activity->end <= region_end, &event);
        else if (activity->kind == IG_PROFILING)
            self->profile->profiling_nanoseconds += activity->end - activity->start;
        else if (activity->kind < IG_READING)
            digest_other(self, activity, &event);
        self->profile->reads += activity->kind == IG_READING;
        add_event(self->profile, event);
    }
}

static int by_start(const void *left, const void *right) {
    int64_t a = (*(const ig_activity *const *)left)->start,
            b = (*(const ig_activity *const *)right)->start;
    return (a > b) - (a < b);
}

static void cover(ig_coverage *coverage, const ig_activity *activity) {
    if (activity->end <= coverage->until) return;
    coverage->nanoseconds += activity->end - ig_larger(activity->start, coverage->until);
    coverage->until = activity->end;
}

/* Devices work beside each other and beside the caller, so their times cannot simply be added. A
 * job that was in flight at the last digest counts from there on: until then it ran side by side.
 */
static void measure_coverage(digester *self, const ig_report *reports) {
    self->profile->in_rows.until = self->profile->in_library.until;
    size_t count = 0;
    for (const ig_report *report = reports; report; report = report->next)
        count += (size_t)report->log.count;
    const ig_activity **all = IG_NEW(&self->scratch, const ig_activity *, count);
    self->profile->failed |= !all;
    if (!all) return;
    count = 0;
    for (const ig_report *report = reports; report; report = report->next)
        for (int k = 0; k < report->log.count; k++) all[count++] = &report->log.activities[k];
    qsort(all, count, sizeof(const ig_activity *), by_start);
    for (size_t k = 0; k < count; k++) {
        if (all[k]->kind < IG_READING) cover(&self->profile->in_rows, all[k]);
        cover(&self->profile->in_library, all[k]);
    }
}

void ig_digest(ig_profile *profile, const ig_report *reports) {
    digester self = {.profile = profile};
    size_t most_notes = 0;
    for (const ig_report *report = reports; report; report = report->next)
        if ((size_t)report->note_count > most_notes) most_notes = (size_t)report->note_count;
    self.notes = IG_NEW(&self.scratch, ig_note, most_notes);
    self.sorted = IG_NEW(&self.scratch, ig_note, most_notes);
    profile->failed |= !self.notes || !self.sorted;
    for (self.report = reports; self.report && !profile->failed; self.report = self.report->next) {
        digest_report(&self);
        profile->failed |= self.report->log.failed;
    }
    measure_coverage(&self, reports);
    ig_arena_free(&self.scratch);
}

void ig_profile_clear(ig_profile *profile) {
    HASH_CLEAR(hh, profile->rows);
    HASH_CLEAR(hh, profile->paths);
    HASH_CLEAR(hh, profile->shares);
    ig_arena_free(&profile->arena);
    free(profile->events);
}
