#include "exec/runtime/calls/profiles.h"

#include "exec/runtime/device/fault.h"
#include "exec/runtime/profile/picture.h"
#include "exec/runtime/profile/table.h"
#include "exec/runtime/profile/timeline.h"
#include "exec/runtime/run/evaluate.h"
#include "exec/system/file.h"

/* Writes a profile that has ended. False if memory has run out. */
typedef bool profile_writer(const ig_profile *profile, FILE *stream);

static bool write_summary(const ig_profile *profile, FILE *stream) {
    return ig_write_tables(profile, IG_ONE_SCREEN, stream);
}

static bool write_kernels(const ig_profile *profile, FILE *stream) {
    return ig_write_tables(profile, IG_EVERY_ROW, stream);
}

static bool write_readably(const ig_profile *profile, FILE *stream) {
    return ig_write_tables(profile, IG_ALL_IF_SHORT, stream);
}

static bool write_timeline(const ig_profile *profile, FILE *stream) {
    if (profile->failed) return false;
    ig_write_timeline_head(stream);
    ig_write_events(profile, stream);
    (void)fputs(IG_TIMELINE_TAIL, stream);
    return true;
}

static bool write_picture(const ig_profile *profile, FILE *stream) {
    return ig_write_timed_picture(profile->picture, profile, stream);
}

/* Writing may measure peaks, which the profiles that are still running must not count. */
static ig_status write_with(const char *op, profile_writer *write, const ig_profile *profile,
                            FILE *stream) {
    ig_backend *backend = profile->context ? profile->context->backends : NULL;
    int64_t start = backend ? ig_profile_clock(backend) : 0;
    ig_status status = write(profile, stream) ? ig_finish_stream(op, stream) : ig_fail_memory(op);
    ig_report_since(backend, IG_PROFILING, start, 0, NULL);
    return status;
}

ig_status ig_profile_write(ig_profile *profile, ig_profile_view view, FILE *stream) {
    static profile_writer *const writers[] = {[IG_PROFILE_SUMMARY] = write_summary,
                                              [IG_PROFILE_KERNELS] = write_kernels,
                                              [IG_PROFILE_TIMELINE] = write_timeline};
    const char *op = "profile_write";
    if (!profile) return ig_fail_null(op);
    if ((unsigned)view > IG_PROFILE_TIMELINE)
        return ig_fail(
            IG_BAD_ARGUMENT,
            "%s: %d is no view; give IG_PROFILE_SUMMARY, IG_PROFILE_KERNELS or IG_PROFILE_TIMELINE",
            op, (int)view);
    ig_status status = ig_check_stream(op, stream);
    if (status != IG_OK) return status;
    (void)ig_profile_end(profile); /* if that fails, so does writing */
    return write_with(op, writers[view], profile, stream);
}

ig_status ig_check_inspection(const char *op, ig_tensor *const *tensors, size_t count,
                              FILE *stream) {
    ig_status status = ig_check_tensors(op, tensors, count);
    return status == IG_OK ? ig_check_stream(op, stream) : status;
}

/* The latest call that evaluated as it recorded, if the tensors are computed from it. */
static const char *eager_call_beneath(ig_context *context, ig_tensor *const *tensors,
                                      size_t count) {
    const char *name = NULL;
    ig_walk *walk = &context->walk;
    if (!context->eager_name || !ig_walk_from(walk, tensors, count, NULL, true)) return NULL;
    for (int entry = 0; entry < walk->count; entry++)
        if (walk->nodes[entry]->call == context->eager_call) name = context->eager_name;
    ig_walk_unmark(walk, false);
    return name;
}

/* Profiles an ig_eval. A data fault is returned once the profile has been written. */
static ig_status profile_eval(const char *op, ig_tensor *const *tensors, size_t count,
                              profile_writer *write, ig_picture *picture, FILE *stream) {
    ig_status status = ig_check_inspection(op, tensors, count, stream);
    if (status != IG_OK) return status;
    if (count == 0) return write_with(op, write, &(ig_profile){0}, stream);
    ig_context *context = ig_context_of(tensors[0]->device);
    const char *missed_call = eager_call_beneath(context, tensors, count);
    ig_profile *profile = ig_profile_begin(context);
    if (!profile) return ig_fail_memory(op);
    profile->picture = picture;
    profile->missed_call = missed_call;
    status = ig_evaluate(tensors, count, IG_NOW);
    if (status == IG_OK) {
        (void)ig_profile_end(profile);
        for (size_t i = 0; picture && i < count; i++)
            ig_draw_tensor(picture, tensors[i], IG_BOX_EVALUATED);
        status = write_with(op, write, profile, stream);
    }
    ig_profile_free(profile);
    return status == IG_OK ? ig_report_first_fault(tensors, count) : status;
}

ig_status ig_write_profile(ig_tensor *const *tensors, size_t count, FILE *stream) {
    return profile_eval("write_profile", tensors, count, write_readably, NULL, stream);
}

ig_status ig_write_timeline(ig_tensor *const *tensors, size_t count, FILE *stream) {
    return profile_eval("write_timeline", tensors, count, write_timeline, NULL, stream);
}

ig_status ig_write_profile_picture(ig_tensor *const *tensors, size_t count, FILE *stream) {
    ig_picture picture = {0};
    ig_status status = profile_eval("write_dot", tensors, count, write_picture, &picture, stream);
    ig_picture_free(&picture);
    return status;
}
