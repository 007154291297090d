/* Prints how a GPU walks a kernel, as one line. */
#include "fuse/schedule/grid.h"

#include "fuse/print.h"
#include "fuse/print/notation.h"

static void print_tile(const ig_kernel *kernel, const ig_shared_tile *tile, FILE *stream) {
    fprintf(stream, ", tiles of %d %c by %d %c for", tile->height, ig_axis_name(tile->axis),
            tile->width, ig_axis_name(kernel->rank - 1));
    for (int access = 0; access < kernel->access_count; access++)
        if (tile->pitches[access]) fprintf(stream, " b%d", kernel->accesses[access].buffer);
}

static void print_subgroups(const ig_subgroups *subgroups, FILE *stream) {
    fprintf(stream, ", subgroups of %d", subgroups->size);
    if (subgroups->parts > 1) fprintf(stream, ", %" PRId64 " parts", subgroups->parts);
    if (subgroups->looks_back) fputs(" that look back", stream);
}

void ig_print_grid(const ig_kernel *kernel, const ig_grid *grid, FILE *stream) {
    static const char *const methods[] = {[IG_SCATTER_ATOMIC] = "atomics",
                                          [IG_SCATTER_BINNED] = "bins",
                                          [IG_SCATTER_SERIAL] = "a thread for each row",
                                          [IG_SCATTER_PRIORITY] = "priority writes",
                                          [IG_SCATTER_FIXED_POINT] = "fixed-point sums"};
    fprintf(stream, "  grid: vectors of %d", grid->lanes);
    if (grid->aligned_store != IG_NONE)
        fprintf(stream, " aligned to b%d", kernel->accesses[grid->aligned_store].buffer);
    if (grid->depth > 1) fprintf(stream, ", %d in flight", grid->depth);
    if (grid->tile.axis != IG_NONE) print_tile(kernel, &grid->tile, stream);
    if (kernel->kind == IG_KERNEL_SCATTER)
        fprintf(stream, ", by %s", methods[grid->scatter.method]);
    else if (kernel->kind != IG_KERNEL_MAP)
        print_subgroups(&grid->subgroups, stream);
    fputc('\n', stream);
}
