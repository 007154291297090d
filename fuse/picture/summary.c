/* Sums up ops and costs in a few words. */
#include <string.h>

#include "fuse/picture/drawing.h"

enum { NAMES_PER_LINE = 3 };

ig_frame_span ig_frame_span_from(const ig_frame *first) {
    ig_frame_span span = {first, first, first->cost};
    for (const ig_frame *next = first->next; next && (first->hidden ? next->hidden : next->joined);
         next = next->next) {
        span.last = next;
        span.cost.bytes += next->cost.bytes;
        span.cost.nanoseconds += next->cost.nanoseconds;
        if (span.cost.tier && next->cost.tier && strcmp(span.cost.tier, next->cost.tier) != 0)
            span.cost.tier = "mixed";
    }
    return span;
}

ig_shown ig_show_hidden(ig_frame_span span) {
    int first = span.first->kernel, last = span.last->kernel, period = span.first->period;
    for (const ig_frame *frame = span.first; frame != span.last->next; frame = frame->next)
        if (frame->period != period) period = 0;
    ig_shown shown;
    if (period == 1)
        (void)snprintf(shown.text, sizeof shown.text, "kernels %d to %d: like kernel %d", first,
                       last, first - 1);
    else if (period)
        (void)snprintf(shown.text, sizeof shown.text, "kernels %d to %d: like kernels %d to %d",
                       first, last, first - period, first - 1);
    else if (first < last)
        (void)snprintf(shown.text, sizeof shown.text, "kernels %d to %d", first, last);
    else
        (void)snprintf(shown.text, sizeof shown.text, "kernel %d", first);
    return shown;
}

void ig_count_box_ops(ig_op_counts *counts, const ig_picture_box *boxes, int count) {
    counts->total += count;
    for (const ig_picture_box *box = boxes; box < boxes + count; box++) {
        int kind = 0;
        while (kind < counts->kinds && strcmp(counts->of[kind].name, box->name) != 0) kind++;
        if (kind == sizeof counts->of / sizeof *counts->of) continue;
        if (kind == counts->kinds) counts->of[counts->kinds++].name = box->name;
        counts->of[kind].count++;
    }
}

void ig_count_span_ops(ig_op_counts *counts, ig_frame_span span) {
    for (const ig_frame *frame = span.first; frame != span.last->next; frame = frame->next)
        ig_count_box_ops(counts, frame->boxes, frame->box_count);
}

const char *ig_show_op_counts(ig_picture *picture, const ig_op_counts *counts,
                              const char *line_break) {
    const char *text = "";
    for (int kind = 0; kind < counts->kinds; kind++) {
        const char *gap = kind % NAMES_PER_LINE ? " " : line_break;
        text = ig_picture_text(picture, "%s%s%s%s", text, kind ? "," : "", kind ? gap : "",
                               counts->of[kind].name);
        if (counts->of[kind].count > 1)
            text = ig_picture_text(picture, "%s x%d", text, counts->of[kind].count);
    }
    return text;
}

/* `units` are each a thousand times the one before. */
static ig_shown show_scaled(int64_t amount, const char *const units[4]) {
    int unit = 0;
    double scaled = (double)amount;
    for (; unit < 3 && scaled >= 1000; unit++) scaled /= 1000;
    ig_shown shown;
    (void)snprintf(shown.text, sizeof shown.text, "%.*f %s", unit > 0, scaled, units[unit]);
    return shown;
}

ig_shown ig_show_bytes(int64_t bytes) {
    return show_scaled(bytes, (const char *[]){"B", "kB", "MB", "GB"});
}

ig_shown ig_show_time(int64_t nanoseconds) {
    return show_scaled(nanoseconds, (const char *[]){"ns", "us", "ms", "s"});
}

ig_shown ig_show_cost(ig_kernel_cost cost) {
    ig_shown shown = ig_show_bytes(cost.bytes);
    if (cost.nanoseconds && cost.tier)
        (void)snprintf(shown.text, sizeof shown.text, "%.20s, %.20s, %.1f GB/s, %s",
                       ig_show_time(cost.nanoseconds).text, ig_show_bytes(cost.bytes).text,
                       ig_gigabytes_per_second(cost), cost.tier);
    return shown;
}
