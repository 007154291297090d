#include "exec/runtime/run/profile.h"

#include <stdlib.h>
#include <unistd.h>

#include "fuse/picture/picture.h"

/* A plan is dumped at its first run and again at each power of this, so that its files come to
 * show it warm, at a cost that fades. */
enum { DUMP_INTERVAL_GROWTH = 8 };

static bool is_dump_due(ig_prepared *prepared) {
    static atomic_uint_fast64_t plans_seen;
    if (prepared->dump_number == 0) prepared->dump_number = ++plans_seen;
    uint64_t runs = ++prepared->profiled_runs;
    while (runs % DUMP_INTERVAL_GROWTH == 0) runs /= DUMP_INTERVAL_GROWTH;
    return runs == 1 && prepared->dump_number <= IG_MOST_DUMPED_PLANS;
}

ig_step_time *ig_profile_begin(ig_context *context, ig_prepared *prepared) {
    if (!context->profile && !is_dump_due(prepared)) return NULL;
    ig_step_time *times = calloc((size_t)prepared->step_count + 1, sizeof *times);
    if (!times && context->profile) context->profile->failed = true;
    return times;
}

static void draw_run(ig_picture *picture, const ig_prepared *prepared, ig_tensor *const *nodes,
                     const ig_step_time *times) {
    ig_frame *frame = ig_draw_plan(picture, prepared->plan, nodes);
    for (int step = 0; frame && step < prepared->step_count; frame = frame->next) {
        if (!frame->kernel) continue;
        frame->cost.tier = times[step].tier;
        frame->cost.nanoseconds = times[step].nanoseconds;
        frame->joined = times[step++].joined;
    }
}

/* The names can be guessed, so a link in a shared folder is never followed. NULL if it fails. */
static FILE *create(const char *folder, uint64_t number, const char *extension) {
    char *path = NULL;
    if (asprintf(&path, "%s/plan-%d-%03d.%s", folder, (int)getpid(), (int)number, extension) < 0)
        return NULL;
    unlink(path);
    FILE *stream = fopen(path, "wxe");
    free(path);
    return stream;
}

static void dump(const char *folder, const ig_prepared *prepared, ig_tensor *const *nodes,
                 const ig_step_time *times) {
    ig_picture picture = {0};
    draw_run(&picture, prepared, nodes, times);
    FILE *stream = create(folder, prepared->dump_number, "txt");
    if (stream) {
        (void)fprintf(stream, "run %llu of this plan, on %s\n",
                      (unsigned long long)prepared->profiled_runs, nodes[0]->device->name);
        ig_picture_write_table(&picture, stream);
        (void)fclose(stream);
    }
    stream = create(folder, prepared->dump_number, "dot");
    if (stream) {
        ig_picture_write_dot(&picture, stream);
        (void)fclose(stream);
    }
    ig_picture_free(&picture);
}

void ig_profile_report(ig_context *context, const ig_prepared *prepared, ig_tensor *const *nodes,
                       const ig_step_time *times) {
    if (context->profile)
        draw_run(context->profile, prepared, nodes, times);
    else
        dump(context->dump_dir, prepared, nodes, times);
}
