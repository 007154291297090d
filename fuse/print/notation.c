#include "fuse/print/notation.h"

#include <float.h>

static const char *sign_of(int64_t term, bool is_first) {
    if (is_first) return term < 0 ? "-" : "";
    return term < 0 ? " - " : " + ";
}

static uint64_t magnitude(int64_t term) { return term < 0 ? -(uint64_t)term : (uint64_t)term; }

void ig_print_map(const ig_map *map, int rank, FILE *stream) {
    bool is_first = true;
    for (int axis = 0; axis < rank; axis++) {
        int64_t stride = map->strides[axis];
        if (!stride) continue;
        fputs(sign_of(stride, is_first), stream);
        if (magnitude(stride) != 1) fprintf(stream, "%" PRIu64 "*", magnitude(stride));
        fputc(ig_axis_name(axis), stream);
        is_first = false;
    }
    if (map->offset || is_first)
        fprintf(stream, "%s%" PRIu64, sign_of(map->offset, is_first), magnitude(map->offset));
}

void ig_print_axes(int rank, const int64_t *sizes, unsigned row_axes, FILE *stream) {
    if (rank == 0) fputs("one point", stream);
    for (int axis = 0; axis < rank; axis++)
        fprintf(stream, "%s%s%c < %" PRId64, axis ? ", " : "", row_axes >> axis & 1 ? "row " : "",
                ig_axis_name(axis), sizes[axis]);
}

void ig_print_element(ig_dtype dtype, ig_bits bits, FILE *stream) {
    if (ig_is_float(dtype))
        fprintf(stream, "%.*g", dtype == IG_F32 ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG,
                ig_float_value(dtype, bits));
    else if (ig_is_signed(dtype))
        fprintf(stream, "%" PRId64, (int64_t)bits);
    else
        fprintf(stream, "%" PRIu64, bits);
}

const char *ig_kind_name(ig_kernel_kind kind) {
    static const char *const names[] = {[IG_KERNEL_MAP] = "map",
                                        [IG_KERNEL_REDUCE] = "reduce",
                                        [IG_KERNEL_SCAN] = "scan",
                                        [IG_KERNEL_SCATTER] = "scatter"};
    return names[kind];
}

const char *ig_border_name(ig_border_mode mode) {
    static const char *const modes[] = {
        [IG_CLAMP] = "clamp", [IG_WRAP] = "wrap", [IG_REFLECT] = "reflect", [IG_FILL] = "fill"};
    return modes[mode];
}

void ig_print_border(const ig_border *border, int rank, FILE *stream) {
    fprintf(stream, " %s(%s", ig_border_name(border->mode), border->unit > 1 ? "(" : "");
    ig_print_map(&border->coordinate, rank, stream);
    if (border->unit > 1) fprintf(stream, ") / %" PRId64, border->unit);
    fprintf(stream, ", size %" PRId64 ", step %" PRId64 ")", border->size, border->step);
}

void ig_print_borders(const ig_access *access, int rank, ig_dtype dtype, FILE *stream) {
    bool fills = false;
    for (int border = 0; border < access->border_count; border++) {
        ig_print_border(&access->borders[border], rank, stream);
        fills |= access->borders[border].mode == IG_FILL;
    }
    if (!fills) return;
    fputs(" with ", stream);
    ig_print_element(dtype, access->fill, stream);
}
