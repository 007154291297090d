/* Writes a picture's kernels as a table. */
#include "fuse/picture/drawing.h"

enum { MOST_ROWS = 300 };

static void put_row(FILE *stream, const char *kernel, ig_kernel_cost cost, const char *work) {
    char rate[32] = "-";
    if (cost.nanoseconds) (void)snprintf(rate, sizeof rate, "%.1f", ig_gigabytes_per_second(cost));
    (void)fprintf(stream, "%6s  %9s  %9s  %7s  %-11s  %s\n", kernel,
                  cost.nanoseconds ? ig_show_time(cost.nanoseconds).text : "-",
                  ig_show_bytes(cost.bytes).text, rate, cost.tier ? cost.tier : "-", work);
}

/* A line under the last column. */
static void put_detail(FILE *stream, const char *text) {
    (void)fprintf(stream, "%54s%s\n", "", text);
}

static void put_ops(ig_picture *picture, FILE *stream, ig_frame_span span) {
    ig_op_counts counts = {0};
    ig_count_span_ops(&counts, span);
    put_detail(stream, ig_show_op_counts(picture, &counts, " "));
}

static void put_kernel(ig_picture *picture, FILE *stream, const ig_frame *frame) {
    const char *number = ig_picture_text(picture, "%d", frame->kernel);
    if (frame->joined)
        (void)fprintf(stream, "%6s  %-29s  %-11s  %s\n", number, "(interleaved with the above)",
                      frame->cost.tier, frame->title);
    else
        put_row(stream, number, ig_frame_span_from(frame).cost, frame->title);
    put_ops(picture, stream, (ig_frame_span){.first = frame, .last = frame});
    for (int i = 0; i < frame->written_count; i++) {
        const ig_picture_box *box = frame->written[i];
        if (box->reason)
            put_detail(stream, ig_picture_text(picture, "stores %s: %s", box->name, box->reason));
    }
}

bool ig_picture_write_table(ig_picture *picture, FILE *stream) {
    ig_hide_kernels(picture, MOST_ROWS);
    if (picture->failed) return false;
    (void)fprintf(stream, "%6s  %9s  %9s  %7s  %-11s  %s\n", "kernel", "time", "bytes", "GB/s",
                  "tier", "work");
    ig_kernel_cost total = {0};
    for (const ig_frame *frame = picture->frames; frame; frame = frame->next) {
        total.bytes += frame->cost.bytes;
        total.nanoseconds += frame->cost.nanoseconds;
        if (frame->kernel && !frame->hidden) {
            put_kernel(picture, stream, frame);
        } else if (frame->hidden && (frame == picture->frames || !frame->prev->hidden)) {
            ig_frame_span span = ig_frame_span_from(frame);
            put_row(stream, "...", span.cost, ig_show_hidden(span).text);
            put_ops(picture, stream, span);
        }
    }
    put_row(stream, "total", total,
            ig_picture_text(picture, "%d kernel%s", picture->kernel_count,
                            picture->kernel_count == 1 ? "" : "s"));
    return !picture->failed;
}
