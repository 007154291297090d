#include "exec/runtime/profile/dump.h"

#include <unistd.h>

#include "exec/runtime/profile/picture.h"
#include "exec/runtime/profile/table.h"
#include "exec/runtime/profile/timeline.h"

/* A plan or a summary is dumped at its first run and again at each power of this, so that its files
 * come to show it warm, at a cost that fades. */
enum { INTERVAL_GROWTH = 8 };

bool ig_is_dump_due(ig_prepared *prepared) {
    static atomic_uint_fast64_t plans_seen;
    if (prepared->dump_number == 0) prepared->dump_number = ++plans_seen;
    uint64_t runs = ++prepared->profiled_runs;
    while (runs % INTERVAL_GROWTH == 0) runs /= INTERVAL_GROWTH;
    return runs == 1 && prepared->dump_number <= IG_MOST_DUMPS;
}

/* The names can be guessed, so a link in a shared folder is never followed. NULL if it fails. */
static FILE *create(const ig_dump *dump, const char *stem, uint64_t number, const char *extension) {
    char *path = NULL;
    if (asprintf(&path, "%s/%s-%d-%03d.%s", dump->folder, stem, (int)getpid(), (int)number,
                 extension) < 0)
        return NULL;
    unlink(path);
    FILE *stream = fopen(path, "wxe");
    free(path);
    return stream;
}

void ig_dump_plan(const ig_dump *dump, ig_report *report, ig_tensor *const *nodes) {
    const ig_prepared *prepared = report->prepared;
    ig_profile profile = {.failed = !ig_spread_labels(report)};
    ig_digest(&profile, report);
    profile.end = profile.in_library.nanoseconds;
    FILE *stream = create(dump, "plan", prepared->dump_number, "txt");
    if (stream) {
        (void)fprintf(stream, "run %llu of this plan, on %s\n",
                      (unsigned long long)prepared->profiled_runs, report->backend->name);
        ig_write_tables(&profile, IG_EVERY_ROW, stream);
        (void)fclose(stream);
    }
    if ((stream = create(dump, "plan", prepared->dump_number, "dot"))) {
        ig_picture picture = {0};
        ig_draw_run(&picture, report, nodes);
        ig_write_timed_picture(&picture, &profile, stream);
        ig_picture_free(&picture);
        (void)fclose(stream);
    }
    ig_profile_clear(&profile);
}

static void write_summary(const ig_dump *dump) {
    FILE *stream = create(dump, "summary", dump->number, "txt");
    if (!stream) return;
    dump->profile->end = dump->profile->in_library.until;
    ig_write_tables(dump->profile, IG_ONE_SCREEN, stream);
    (void)fclose(stream);
}

/* The file is whole after each call, as the program may end without freeing its context. */
static void extend_timeline(ig_dump *dump) {
    if (!dump->events_written && (dump->timeline = create(dump, "timeline", dump->number, "json")))
        ig_write_timeline_head(dump->timeline);
    else if (!dump->timeline ||
             fseek(dump->timeline, -(long)strlen(IG_TIMELINE_TAIL), SEEK_END) != 0)
        return;
    ig_write_events(dump->profile, dump->timeline);
    (void)fputs(IG_TIMELINE_TAIL, dump->timeline);
    (void)fflush(dump->timeline);
}

static void close_timeline(ig_dump *dump) {
    if (dump->timeline) (void)fclose(dump->timeline);
    dump->timeline = NULL;
    dump->is_full = true;
}

/* The child of a fork leaves its parent's files alone. */
void ig_dump_progress(ig_dump *dump) {
    static atomic_uint_fast64_t contexts_seen;
    ig_profile *profile = dump->profile;
    if (dump->is_full) return;
    if (!dump->number) dump->number = ++contexts_seen;
    if (dump->number > IG_MOST_DUMPS || dump->process != getpid() || profile->failed) {
        close_timeline(dump);
        return;
    }
    profile->has_lost_events |=
        dump->events_written + profile->event_count >= IG_MOST_DUMPED_EVENTS;
    if (profile->event_count) extend_timeline(dump);
    dump->events_written += profile->event_count;
    profile->event_count = 0;
    if (profile->reads >= dump->next_summary || profile->has_lost_events) {
        write_summary(dump);
        dump->next_summary = INTERVAL_GROWTH * profile->reads;
    }
    if (profile->has_lost_events) close_timeline(dump);
}

bool ig_dump_begin(ig_context *context, char *folder) {
    ig_dump *dump = malloc(sizeof *dump);
    ig_profile *profile = dump ? ig_profile_begin(context) : NULL;
    if (!profile) {
        free(dump);
        free(folder);
        return false;
    }
    *dump = (ig_dump){.folder = folder, .profile = profile, .process = getpid(), .next_summary = 1};
    ig_dump_end(context);
    context->dump = dump;
    return true;
}

void ig_dump_end(ig_context *context) {
    ig_dump *dump = context->dump;
    if (!dump) return;
    ig_dispatcher_drain(&context->dispatcher); /* a run may be due even if the dump is full */
    ig_error earlier;
    ig_error_save(&earlier);
    (void)ig_profile_end(dump->profile);
    ig_error_restore(&earlier);
    dump->next_summary = 0;
    if (dump->profile->rows) ig_dump_progress(dump);
    close_timeline(dump);
    context->dump = NULL;
    ig_profile_free(dump->profile);
    free(dump->folder);
    free(dump);
}
