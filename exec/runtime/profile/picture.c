#include "exec/runtime/profile/picture.h"

#include "exec/runtime/profile/peaks.h"
#include "exec/runtime/profile/table.h"

/* The frame of the kernel that is `count` after this one. */
static ig_frame *skip_kernels(ig_frame *frame, int count) {
    for (; frame && (count || !frame->kernel); frame = frame->next) count -= frame->kernel != 0;
    return frame;
}

static void add_cost(ig_frame *frame, const ig_report *report, const ig_activity *activity,
                     int64_t footprint) {
    const ig_plan *plan = ig_plan_of(report, activity);
    const ig_step *first = &plan->steps[activity->step];
    ig_work work = ig_work_of(plan, first, first + activity->step_count);
    ig_roofline limits = ig_roofline_of(report->backend, work, footprint);
    frame->cost = (ig_kernel_cost){work.bytes, activity->end - activity->start, activity->tier, ""};
    (void)snprintf(frame->cost.peak, sizeof frame->cost.peak, "%.15s",
                   ig_show_peak(limits, (double)frame->cost.nanoseconds).text);
    for (int k = 1; k < activity->step_count; k++) {
        frame = frame->next;
        frame->joined = true;
        frame->cost.bytes = 0;
    }
}

void ig_draw_run(ig_picture *picture, const ig_report *report, ig_tensor *const *nodes) {
    const ig_plan *plan = report->prepared->plan;
    ig_frame *frame = ig_draw_plan(picture, plan, nodes);
    int64_t footprint = ig_footprint_of(plan);
    int segment = 0, step = 0; /* of that frame */
    for (int k = 0; frame && k < report->log.count; k++) {
        const ig_activity *activity = &report->log.activities[k];
        if (activity->kind != IG_RUNNING || !activity->step_count) continue;
        for (; segment < activity->segment; segment++)
            step -= plan->segments[segment].plan->step_count;
        frame = skip_kernels(frame, activity->step - step);
        step = activity->step;
        add_cost(frame, report, activity, footprint);
    }
}

bool ig_write_timed_picture(ig_picture *picture, const ig_profile *profile, FILE *stream) {
    char *totals = NULL;
    size_t length = 0;
    FILE *memory = open_memstream(&totals, &length);
    if (!memory) return false;
    bool is_whole = ig_write_tables(profile, IG_TOTALS_ALONE, memory) && !ferror(memory);
    is_whole = fclose(memory) == 0 && is_whole && totals;
    picture->totals = totals;
    is_whole = is_whole && ig_picture_write_dot(picture, stream);
    free(totals);
    return is_whole;
}
