#include "exec/runtime/profile/table.h"

#include <inttypes.h>
#include <math.h>

#include "exec/runtime/profile/peaks.h"
#include "fuse/picture/summary.h"
#include "graph/core/utf8.h"

/* One screen is 45 lines of 120 columns. */
enum {
    SCREEN_ROWS = 5,
    SCREEN_LABELS = 4,
    SCREEN_DEPTH = 3,
    SCREEN_KINDS = 7,
    SCREEN_DETAIL = 108
};
enum { SHORT_ROWS = 30, LABELS_OF_A_ROW = 3 };

/* A row, or the sum of several. */
typedef struct total {
    const char *name;
    const ig_row *row;
    double nanoseconds, estimated_nanoseconds;
    int64_t runs;
    ig_roofline limits;
    double own_nanoseconds; /* of a label: apart from those beneath it */
    struct total *first_child, *next;
} total;

typedef struct writer {
    const ig_profile *profile;
    FILE *stream;
    bool is_whole;
    ig_arena arena;
    double wall;
    int row_count, path_count;
    total *rows, *labels; /* the last label is the root of their tree */
    total *kinds;         /* these two have room for any list */
    const total **order;
} writer;

/* A sum's limit is that of each part's nearer one. */
static void add_to(total *sum, const total *part, double fraction) {
    sum->nanoseconds += part->nanoseconds * fraction;
    sum->estimated_nanoseconds += part->estimated_nanoseconds * fraction;
    sum->runs += part->runs;
    if (part->limits.memory >= part->limits.compute)
        sum->limits.memory += part->limits.memory * fraction;
    else
        sum->limits.compute += part->limits.compute * fraction;
}

static ig_shown show_peak_of_sum(const total *sum) {
    ig_roofline limits = sum->limits;
    *(limits.memory >= limits.compute ? &limits.memory : &limits.compute) =
        limits.memory + limits.compute;
    return ig_show_peak(limits, sum->nanoseconds);
}

static void add_remainder(writer *self, const char *name, double nanoseconds, int64_t runs) {
    if (fabs(nanoseconds) >= 1)
        self->rows[self->row_count++] =
            (total){.name = name, .nanoseconds = nanoseconds, .runs = runs};
}

static void list_rows(writer *self) {
    const ig_profile *profile = self->profile;
    int64_t in_rows = profile->profiling_nanoseconds;
    for (const ig_row *row = profile->rows; row; row = row->hh.next) {
        ig_roofline limits = ig_roofline_of(row->backend, row->work, row->footprint);
        limits = (ig_roofline){fmin(limits.memory, (double)row->nanoseconds),
                               fmin(limits.compute, (double)row->nanoseconds)};
        self->rows[self->row_count++] = (total){.name = row->kind,
                                                .row = row,
                                                .nanoseconds = (double)row->nanoseconds,
                                                .runs = row->runs,
                                                .limits = limits};
        in_rows += row->nanoseconds;
    }
    add_remainder(self, "reads: finding plans and memory",
                  (double)(profile->in_library.nanoseconds - profile->in_rows.nanoseconds),
                  profile->reads);
    add_remainder(self, "the program itself, and recording",
                  (double)(profile->end - profile->start - profile->in_library.nanoseconds), 0);
    add_remainder(self, "less what ran side by side",
                  (double)(profile->in_rows.nanoseconds - in_rows), 0);
}

static int slowest_first(const void *left, const void *right) {
    const total *a = *(const total *const *)left, *b = *(const total *const *)right;
    if (a->nanoseconds != b->nanoseconds) return a->nanoseconds < b->nanoseconds ? 1 : -1;
    return (a > b) - (a < b);
}

static const total **sort_totals(const writer *self, const total *totals, int count) {
    for (int k = 0; k < count; k++) self->order[k] = &totals[k];
    qsort(self->order, (size_t)count, sizeof(const total *), slowest_first);
    return self->order;
}

/* A time that is mostly an estimate has a tilde before its share. */
static void put_times(const writer *self, const total *line) {
    char share[32];
    (void)snprintf(share, sizeof share, "%s%.0f%%",
                   line->estimated_nanoseconds > fabs(line->nanoseconds) / 2 ? "~" : "",
                   100 * line->nanoseconds / self->wall);
    (void)fprintf(self->stream, "%1s%8s %5s", line->nanoseconds < 0 ? "-" : "",
                  ig_show_time(llround(fabs(line->nanoseconds))).text, share);
}

static void put_runs(const writer *self, const total *line) {
    if (line->runs)
        (void)fprintf(self->stream, " %6" PRId64, line->runs);
    else
        (void)fprintf(self->stream, " %6s", "-");
}

static const char *or_dash(const char *text) { return text && *text ? text : "-"; }

static void put_detail(const writer *self, const char *heading, const char *text, size_t length) {
    size_t most = self->is_whole ? length : SCREEN_DETAIL - strlen(heading);
    bool is_cut = length > most;
    if (is_cut) length = ig_utf8_start(text, most);
    if (length)
        (void)fprintf(self->stream, "%9s%s%.*s%s\n", "", heading, (int)length, text,
                      is_cut ? "..." : "");
}

/* The labels that most of the row's time went to. */
static void put_labels_of(const writer *self, const ig_row *row) {
    const ig_share *top[LABELS_OF_A_ROW + 1] = {NULL};
    int count = 0;
    for (const ig_share *share = row->shares; share; share = share->next, count++) {
        int place = LABELS_OF_A_ROW;
        for (; place && (!top[place - 1] || top[place - 1]->nanoseconds < share->nanoseconds);
             place--)
            top[place] = top[place - 1];
        top[place] = share;
    }
    if (count == 0 || (count == 1 && !*top[0]->key.path->text)) return;
    char line[LABELS_OF_A_ROW * (sizeof(ig_printable_text) + 16) + 32], *next = line;
    const char *end = line + sizeof line;
    for (int k = 0; k < count && k < LABELS_OF_A_ROW; k++) {
        const char *text = top[k]->key.path->text;
        next += snprintf(next, (size_t)(end - next), "%s%s", k ? ", " : "",
                         *text ? text : "(no label)");
        if (count > 1)
            next += snprintf(next, (size_t)(end - next), " %s%.0f%%", row->is_estimated ? "~" : "",
                             100 * top[k]->nanoseconds / fmax((double)row->nanoseconds, 1));
    }
    if (count > LABELS_OF_A_ROW)
        next += snprintf(next, (size_t)(end - next), ", and %d more", count - LABELS_OF_A_ROW);
    put_detail(self, "for ", line, (size_t)(next - line));
}

static void put_details(const writer *self, const ig_row *row) {
    put_labels_of(self, row);
    put_detail(self, "calls ", row->calls, strlen(row->calls));
    if (self->is_whole)
        put_detail(self, row->runs > 1 ? "first reads " : "reads ", row->reads, strlen(row->reads));
    for (const char *line = row->stores, *end; self->is_whole && (end = strchr(line, '\n'));
         line = end + 1)
        put_detail(self, "", line, (size_t)(end - line));
}

static void put_row(const writer *self, const char *number, const total *line, int64_t bytes) {
    const ig_row *row = line->row;
    char rate[32] = "";
    if (bytes)
        (void)snprintf(rate, sizeof rate, "%.1f", (double)bytes / fmax(line->nanoseconds, 1));
    (void)fprintf(self->stream, "%6s ", number);
    put_times(self, line);
    put_runs(self, line);
    (void)fprintf(self->stream, " %9s %6s  %-12s %-11s %s\n",
                  bytes ? ig_show_bytes(bytes).text : "-", or_dash(rate),
                  or_dash(row ? ig_show_peak(line->limits, line->nanoseconds).text : NULL),
                  or_dash(row ? row->tier : NULL), row ? row->title : line->name);
    if (row) put_details(self, row);
}

static void put_rows(const writer *self) {
    (void)fprintf(self->stream, "%6s %9s %5s %6s %9s %6s  %-12s %-11s %s\n", "kernel", "time",
                  "share", "runs", "bytes", "GB/s", "of peak", "tier", "work");
    const total **order = sort_totals(self, self->rows, self->row_count);
    int shown = self->is_whole ? self->row_count : SCREEN_ROWS;
    total rest = {0};
    int64_t all_bytes = 0;
    char text[64];
    for (int k = 0; k < self->row_count; k++) {
        const total *line = self->is_whole ? &self->rows[k] : order[k];
        int64_t bytes = line->row ? line->row->work.bytes : 0,
                kernel = line->row ? line->row->kernel : 0;
        all_bytes += bytes;
        (void)snprintf(text, sizeof text, kernel ? "%" PRId64 : "-", kernel);
        if (k < shown)
            put_row(self, text, line, bytes);
        else
            add_to(&rest, line, 1);
    }
    (void)snprintf(text, sizeof text, "%d other rows", self->row_count - shown);
    rest.name = text;
    if (self->row_count > shown) put_row(self, "...", &rest, 0);
    int64_t kernels = self->profile->kernels;
    (void)snprintf(text, sizeof text, "%" PRId64 " kernel%s", kernels, kernels == 1 ? "" : "s");
    put_row(self, "total", &(total){.name = text, .nanoseconds = self->wall}, all_bytes);
}

static void put_total(const writer *self, const total *line, int depth) {
    put_times(self, line);
    (void)fprintf(self->stream, "  %-12s %*s%s\n", or_dash(show_peak_of_sum(line).text), 2 * depth,
                  "", line->name);
}

static void put_others(const writer *self, total rest, int count, int depth) {
    char name[32];
    (void)snprintf(name, sizeof name, "%d other%s", count, count == 1 ? "" : "s");
    rest.name = name;
    if (count) put_total(self, &rest, depth);
}

static void put_heading(const writer *self, const char *subject) {
    (void)fprintf(self->stream, "%9s %5s  %-12s %s\n", "time", "share", "of peak", subject);
}

static void put_kinds(const writer *self) {
    int count = 0;
    for (const total *line = self->rows; line < self->rows + self->row_count; line++) {
        int kind = 0;
        while (kind < count && strcmp(self->kinds[kind].name, line->name) != 0) kind++;
        if (kind == count) self->kinds[count++].name = line->name;
        add_to(&self->kinds[kind], line, 1);
    }
    const total **order = sort_totals(self, self->kinds, count);
    int shown = self->is_whole || count <= SCREEN_KINDS + 1 ? count : SCREEN_KINDS;
    total rest = {0};
    put_heading(self, "by kind");
    for (int k = 0; k < shown; k++) put_total(self, order[k], 0);
    for (int k = shown; k < count; k++) add_to(&rest, order[k], 1);
    put_others(self, rest, count - shown, 0);
}

/* Sums each label's shares into it and its parents, and links each one's children, slowest first.
 */
static void build_label_tree(const writer *self) {
    total *root = &self->labels[self->path_count];
    for (const total *line = self->rows; line < self->rows + self->row_count; line++)
        for (const ig_share *share = line->row ? line->row->shares : NULL; share;
             share = share->next) {
            double fraction = share->nanoseconds / fmax(line->nanoseconds, 1);
            self->labels[share->key.path->number].own_nanoseconds += share->nanoseconds;
            for (const ig_path *path = share->key.path; path; path = path->parent)
                add_to(&self->labels[path->number], line, fraction);
            add_to(root, line, fraction);
        }
    for (const ig_path *path = self->profile->paths; path; path = path->hh.next) {
        self->labels[path->number].name = *path->text ? path->text : "(no label)";
        self->labels[path->number].estimated_nanoseconds = path->estimated_nanoseconds;
        self->labels[path->number].next = path->parent ? &self->labels[path->parent->number] : root;
    }
    const total **order = sort_totals(self, self->labels, self->path_count);
    for (int k = self->path_count - 1; k >= 0; k--) {
        total *child = &self->labels[order[k] - self->labels], *parent = child->next;
        child->next = parent->first_child;
        parent->first_child = child;
    }
}

/* On one screen, only the slowest label of each level is opened. One that has nothing but a child
 * is left out. */
// NOLINTNEXTLINE(misc-no-recursion): a path has IG_LONGEST_LABEL bytes at most
static void put_children(const writer *self, const total *parent, int depth) {
    total rest = {0};
    int count = 0, most = self->is_whole ? INT32_MAX : SCREEN_LABELS + (depth ? -1 : 2);
    for (const total *child = parent->first_child; child; child = child->next) {
        const total *line = child;
        while (line->first_child && !line->first_child->next && line->own_nanoseconds == 0)
            line = line->first_child;
        if (count++ >= most) {
            add_to(&rest, line, 1);
            continue;
        }
        put_total(self, line, depth);
        if (self->is_whole || (count == 1 && depth + 1 < SCREEN_DEPTH))
            put_children(self, line, depth + 1);
    }
    put_others(self, rest, count > most ? count - most : 0, depth);
}

static void put_labels(const writer *self) {
    const ig_path *first = self->profile->paths;
    if (!first || (self->path_count == 1 && !*first->text)) return;
    build_label_tree(self);
    const total *root = &self->labels[self->path_count];
    put_heading(self, "by label");
    put_children(self, root, 0);
    total rest = {.name = "(planning, recording and the like)",
                  .nanoseconds = self->wall - root->nanoseconds};
    if (fabs(rest.nanoseconds) >= 1) put_total(self, &rest, 0);
    (void)fputc('\n', self->stream);
}

static void put_notes(const ig_profile *profile, FILE *stream) {
    if (profile->missed_call)
        (void)fprintf(stream,
                      "\n%s did some of its work as it was called, which is not shown: call "
                      "ig_profile_begin before it.\n",
                      profile->missed_call);
    if (profile->profiling_nanoseconds)
        (void)fprintf(stream, "\nProfiling took another %s.\n",
                      ig_show_time(profile->profiling_nanoseconds).text);
}

bool ig_write_tables(const ig_profile *profile, ig_detail detail, FILE *stream) {
    enum { REMAINDERS = 3 };
    writer self = {
        .profile = profile,
        .stream = stream,
        .wall = fmax((double)(profile->end - profile->start - profile->profiling_nanoseconds), 1),
        .path_count = (int)HASH_COUNT(profile->paths)};
    size_t rows = HASH_COUNT(profile->rows) + REMAINDERS;
    self.is_whole =
        detail == IG_EVERY_ROW || (detail == IG_ALL_IF_SHORT && rows <= SHORT_ROWS + REMAINDERS);
    self.rows = IG_NEW(&self.arena, total, rows);
    self.kinds = IG_NEW(&self.arena, total, rows);
    self.labels = IG_NEW(&self.arena, total, self.path_count + 1);
    self.order = IG_NEW(&self.arena, const total *, rows + (size_t)self.path_count);
    bool has_memory = !profile->failed && self.rows && self.kinds && self.labels && self.order;
    if (has_memory) {
        list_rows(&self);
        if (detail != IG_TOTALS_ALONE) {
            put_rows(&self);
            (void)fputc('\n', stream);
        }
        put_labels(&self);
        put_kinds(&self);
        if (detail != IG_TOTALS_ALONE) put_notes(profile, stream);
    }
    ig_arena_free(&self.arena);
    return has_memory;
}
