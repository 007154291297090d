/* Prints how a kernel runs on a CPU. */
#include "fuse/schedule/tiles.h"

#include "fuse/print.h"
#include "fuse/print/notation.h"

void ig_print_schedule(const ig_kernel *kernel, const ig_schedule *schedule, FILE *stream) {
    static const char *const splits[] = {[IG_SPLIT_NONE] = "",
                                         [IG_SPLIT_PARTIALS] = ", with partial totals",
                                         [IG_SPLIT_CHAINED] = ", with chained totals",
                                         [IG_SPLIT_BINS] = ", with private bins",
                                         [IG_SPLIT_ORDERED_BINS] = ", with bins for each part"};
    const ig_tiling *tile = &schedule->tilings[true];
    fputs("  schedule: tiles of ", stream);
    if (tile->rows > 1)
        fprintf(stream, "%" PRId64 " %c by ", tile->rows, ig_axis_name(tile->outer));
    fprintf(stream, "%" PRId64 " %c, boxes of ", tile->width, ig_axis_name(tile->inner));
    for (int axis = 0; axis < kernel->rank; axis++)
        fprintf(stream, "%s%" PRId64, axis ? " by " : "", schedule->box[axis]);
    if (schedule->threads > 1) fprintf(stream, ", on %d threads", schedule->threads);
    if (schedule->shares > 1) fprintf(stream, ", with %d shares of the target", schedule->shares);
    fprintf(stream, "%s%s\n", splits[schedule->split],
            schedule->outgrows_cache ? ", past the caches" : "");
}
