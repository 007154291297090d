#include "exec/gpu/generate/window.h"

#include <stdlib.h>

#include "fuse/border.h"

enum {
    MOST_SPREAD_BYTES = 32, /* between the offsets of loads that share a window */
    FEW_OUTSIDE = 4,        /* elements, which are quicker to replace one by one than together */
};

extern const char ig_embedded_window_borders[];

static const ig_kernel *kernel_of(const ig_windows *self) { return self->borders.layout->kernel; }

static const ig_access *access_of(const ig_windows *self, int index) {
    return &kernel_of(self)->accesses[kernel_of(self)->instructions[index].access];
}

static int width_of(const ig_windows *self, int index) {
    return ig_width(kernel_of(self)->instructions[index].dtype);
}

static int64_t lane_stride(const ig_windows *self, int index) {
    return access_of(self, index)->map.strides[self->borders.layout->last];
}

/* The load's first border along the lanes, or NULL. */
static const ig_border *lane_border(const ig_windows *self, int index) {
    const ig_access *access = access_of(self, index);
    for (int i = 0; i < access->border_count; i++)
        if (ig_kind_of_border(&self->borders, &access->borders[i]) == IG_LANE_BORDERS)
            return &access->borders[i];
    return NULL;
}

/* Restates a border so that its coordinate counts the elements of a row of memory, in order: its
 * step is positive and equal to its unit. Every mode is symmetric, so it may be mirrored. Where one
 * old coordinate stands for several elements, the new one is that of the first. */
static ig_border row_border(const ig_border *given) {
    int64_t step = llabs(given->step), scale = given->step / given->unit;
    ig_border row = {.mode = given->mode, .unit = step, .size = given->size, .step = step};
    row.coordinate.offset = given->coordinate.offset * scale;
    if (scale < 0) row.coordinate.offset += given->size * step + scale;
    for (int axis = 0; axis < IG_MAX_AXES; axis++)
        row.coordinate.strides[axis] = given->coordinate.strides[axis] * scale;
    return row;
}

/* A load that is the same for all lanes may still have neighbours, as a filter's weights do. It is
 * wanted before windows are finished, so its own must need no shift and no border. */
static bool has_uniform_neighbours(const ig_windows *self, int index) {
    const ig_access *access = access_of(self, index);
    if (access->border_count || (ig_neighbour_at(kernel_of(self), access, 1) == IG_NONE &&
                                 ig_neighbour_at(kernel_of(self), access, -1) == IG_NONE))
        return false;
    return ig_vector_alignment(kernel_of(self), self->borders.layout->grid, &access->map, 0,
                               width_of(self, index))
               .unit >= 8;
}

/* A load may have one border along the lanes, which must follow its position there. */
static bool fits_a_window(const ig_windows *self, int index) {
    if (self->borders.lanes == 1) return false;
    if (!lane_stride(self, index)) return has_uniform_neighbours(self, index);
    if (!ig_moves_as_vector(kernel_of(self), &kernel_of(self)->instructions[index])) return false;
    const ig_border *border = lane_border(self, index);
    if (!border) return true;
    return ig_count_borders(&self->borders, access_of(self, index), IG_LANE_BORDERS) == 1 &&
           border->step % border->unit == 0 &&
           row_border(border).coordinate.strides[self->borders.layout->last] ==
               lane_stride(self, index);
}

static ig_window window_for(const ig_windows *self, int index) {
    int64_t offset = access_of(self, index)->map.offset;
    ig_window alone = {.load = index, .lowest = offset, .highest = offset};
    const ig_border *border = lane_border(self, index);
    if (!border) return alone;
    alone.least_bias = row_border(border).coordinate.offset - offset;
    alone.most_bias = alone.least_bias + llabs(border->step) / border->unit - 1;
    return alone;
}

static bool are_same_row(const ig_windows *self, const ig_border *a, const ig_border *b) {
    return a->mode == b->mode && a->unit == b->unit && a->size == b->size &&
           ig_have_same_strides(kernel_of(self), &a->coordinate, &b->coordinate);
}

/* Narrows the window's biases to those with which a load reads the right elements: it has the same
 * border, or has none and stays inside the row. */
static void narrow_biases(const ig_windows *self, ig_window *window, int index) {
    ig_border row = row_border(lane_border(self, window->load));
    ig_window own = window_for(self, index);
    if (!lane_border(self, index)) {
        row.coordinate.offset = own.lowest;
        ig_span reached =
            ig_map_span(&row.coordinate, kernel_of(self)->rank, kernel_of(self)->sizes);
        own.least_bias = -reached.first;
        own.most_bias = row.size * row.unit - reached.end;
    } else {
        ig_border own_row = row_border(lane_border(self, index));
        if (!are_same_row(self, &row, &own_row)) own.most_bias = INT64_MIN;
    }
    window->least_bias = ig_larger(window->least_bias, own.least_bias);
    window->most_bias = ig_lesser(window->most_bias, own.most_bias);
}

static bool fills(const ig_access *access) {
    for (int i = 0; i < access->border_count; i++)
        if (access->borders[i].mode == IG_FILL) return true;
    return false;
}

static bool try_to_join(const ig_windows *self, ig_window *window, int index) {
    const ig_access *first = access_of(self, window->load), *access = access_of(self, index);
    int width = width_of(self, index);
    ig_window joined = *window;
    joined.lowest = ig_lesser(window->lowest, access->map.offset);
    joined.highest = ig_larger(window->highest, access->map.offset);
    if (first->buffer != access->buffer || width != width_of(self, window->load) ||
        (joined.highest - joined.lowest) * width > MOST_SPREAD_BYTES ||
        !ig_have_same_strides(kernel_of(self), &first->map, &access->map) ||
        !ig_have_same_uniform_borders(&self->borders, first, access) ||
        (fills(access) && access->fill != first->fill))
        return false;
    if (lane_border(self, window->load)) narrow_biases(self, &joined, index);
    if (joined.least_bias > joined.most_bias) return false;
    *window = joined;
    return true;
}

void ig_place_in_window(ig_windows *windows, int index) {
    if (!fits_a_window(windows, index)) return;
    ig_window *found = windows->all, *end = found + windows->count;
    while (found < end && !try_to_join(windows, found, index)) found++;
    if (found == end) windows->all[windows->count++] = window_for(windows, index);
    windows->of_access[kernel_of(windows)->instructions[index].access] = found;
}

/* The offset of a window's first element. With a negative stride the last lane has it. */
static int64_t start_of(const ig_windows *self, const ig_window *window) {
    int64_t across = lane_stride(self, window->load) * (self->borders.lanes - 1);
    return window->lowest + ig_lesser(0, across) - window->lead;
}

static int elements_of(const ig_windows *self, const ig_window *window) {
    int64_t across = llabs(lane_stride(self, window->load)) * (self->borders.lanes - 1);
    return (int)(window->highest - window->lowest + across + 1) + window->lead;
}

static int words_of(const ig_windows *self, const ig_window *window) {
    return (int)ig_divide_up(elements_of(self, window) * width_of(self, window->load), 4);
}

int ig_first_element(const ig_windows *windows, int index) {
    const ig_window *window = windows->of_access[kernel_of(windows)->instructions[index].access];
    return (int)(access_of(windows, index)->map.offset - start_of(windows, window));
}

/* The window's border along the lanes, at its first element. */
static ig_border border_of(const ig_windows *self, const ig_window *window) {
    ig_border row = row_border(lane_border(self, window->load));
    row.coordinate.offset = window->least_bias + start_of(self, window);
    return row;
}

/* Whether all the elements on one side of the row are replaced in one step: with one value, or with
 * a window from the row's other end. */
static bool replaces_sides(const ig_windows *self, const ig_window *window) {
    ig_border row = row_border(lane_border(self, window->load));
    if (row.mode == IG_FILL) return true;
    if (row.mode == IG_REFLECT || (row.mode == IG_CLAMP && row.unit > 1)) return false;
    row.coordinate.offset = window->least_bias;
    ig_span span = ig_map_span(&row.coordinate, kernel_of(self)->rank, kernel_of(self)->sizes);
    return span.first + window->lowest < -FEW_OUTSIDE ||
           span.end + window->highest > row.size * row.unit + FEW_OUTSIDE;
}

/* Whether the window is itself moved to the other end of its row, where all of it lies outside. */
static bool wraps_whole(const ig_windows *self, const ig_window *window) {
    const ig_border *border = lane_border(self, window->load);
    return border && border->mode == IG_WRAP && replaces_sides(self, window);
}

static bool is_shifted(const ig_window *window) { return window->alignment.unit < 4; }

static bool is_shared(const ig_windows *self, const ig_window *window) {
    return ig_is_shared(self->borders.layout, access_of(self, window->load));
}

/* Whether a border may take the window anywhere. A tile in shared memory has room for that. */
static bool strays(const ig_windows *self, const ig_window *window) {
    return !is_shared(self, window) &&
           (fills(access_of(self, window->load)) || lane_border(self, window->load));
}

/* Other windows overrun only if they are shifted or some lanes are not live, and only a source can
 * lack the margins for that. */
static bool may_overrun(const ig_windows *self, const ig_window *window) {
    const ig_plan *plan = self->borders.layout->builder->plan;
    int slot = plan->buffers[access_of(self, window->load)->buffer].slot;
    return strays(self, window) || (!is_shared(self, window) && slot < plan->source_count);
}

/* Declares a<index>, the array that a window is read from, and last<index>, its last position. */
static void write_array(const ig_windows *self, const ig_window *window) {
    const ig_gpu_layout *layout = self->borders.layout;
    const ig_instruction *load = &kernel_of(self)->instructions[window->load];
    const ig_access *access = access_of(self, window->load);
    const ig_buffer *buffer = &layout->builder->plan->buffers[access->buffer];
    ig_line(layout->builder, "const %s %s *const a%d = %s;", ig_space_of_access(layout, access),
            ig_bits_type(load->dtype), window->load, ig_pointer_of(layout, load).text);
    if (!may_overrun(self, window) && !lane_border(self, window->load)) return;
    int64_t count = is_shared(self, window) ? buffer->window : buffer->count;
    ig_line(layout->builder, "const ux last%d = %s;", window->load,
            ig_index_number(layout, count - 1).text);
}

/* Declares start<index>, the place of the window's first element in its row. */
static void write_start(const ig_windows *self, const ig_window *window) {
    const ig_gpu_layout *layout = self->borders.layout;
    ig_border row = border_of(self, window);
    int index = window->load;
    ig_write_position(layout, ig_phrase_of("start%d", index).text, "ix", &row.coordinate, 0);
    if (!wraps_whole(self, window)) return;
    ig_phrase length = ig_index_number(layout, row.size * row.unit);
    ig_line(layout->builder, "const ix moved%d = start%d <= -%d ? %s : start%d >= %s ? -%s : 0;",
            index, index, elements_of(self, window), length.text, index, length.text, length.text);
    ig_line(layout->builder, "p%d += moved%d, start%d += moved%d;", index, index, index, index);
}

/* Finds the window's alignment, wherever its borders move it. The offset of a lone load often
 * changes from read to read, as a slice's does, so the code does not depend on its excess. */
static void align(const ig_windows *self, ig_window *window) {
    const ig_access *access = access_of(self, window->load);
    int width = width_of(self, window->load);
    ig_alignment known =
        ig_vector_alignment(kernel_of(self), self->borders.layout->grid, &access->map,
                            start_of(self, window) - access->map.offset, width);
    bool is_stable = window->lowest != window->highest || !lane_stride(self, window->load) ||
                     self->borders.layout->region;
    uint64_t moves = (uint64_t)(is_stable ? known.unit : ig_aligned_bytes(known));
    for (int i = 0; i < access->border_count; i++) {
        const ig_border *border = &access->borders[i];
        bool is_uniform = border != lane_border(self, window->load);
        if (is_uniform ? border->mode != IG_FILL : wraps_whole(self, window))
            moves |=
                (uint64_t)(border->step * width * (border->mode == IG_WRAP ? border->size : 1));
    }
    int unit = 1 << __builtin_ctzll(moves), excess = known.excess % unit;
    window->alignment = (ig_alignment){unit, excess & ~3};
    if (!is_shifted(window)) window->lead = excess % 4 / width;
}

/* The bytes of each aligned load of a shifted window. Wider ones are fewer, but take more
 * arithmetic. On an H100 stencils gain from them, and reductions lose. */
static int piece_bytes(const ig_windows *self) {
    return kernel_of(self)->kind == IG_KERNEL_MAP ? 8 : 4;
}

/* Loads `count` words of the array `name`, from word `first` on. They lie that many words after the
 * position <name>_at, and stay zero where `condition` is false or they start outside the buffer. */
static void write_piece(const ig_windows *self, const ig_window *window, const char *name,
                        int first, int count, const char *condition) {
    const ig_gpu_layout *layout = self->borders.layout;
    int index = window->load;
    ig_phrase position =
        ig_phrase_of("%s%d_at + %d", name, index, 4 * first / width_of(self, index));
    if (may_overrun(self, window))
        ig_line(layout->builder, "if (%s(%s(ux)(%s) <= last%d))", condition,
                strays(self, window) || is_shifted(window) ? "" : "!ragged || ", position.text,
                index);
    else if (*condition)
        ig_line(layout->builder, "if (%strue)", condition);
    ig_line(layout->builder, "ig_unpack_%d(%s%d + %d, *(const %s u32x%d *)(a%d + %s));", count,
            name, index, first, ig_space_of_access(layout, access_of(self, index)), count, index,
            position.text);
}

/* Loads the aligned pieces that hold a window which may start anywhere. */
static void write_pieces_around(const ig_windows *self, const ig_window *window, const char *name) {
    ig_gpu_builder *builder = self->borders.layout->builder;
    int index = window->load, width = width_of(self, index), piece = piece_bytes(self);
    int bytes = elements_of(self, window) * width;
    ig_line(builder, "const u32 %s%d_excess = (u32)%s%d_at * %d %% %d;", name, index, name, index,
            width, piece);
    ig_line(builder, "%s%d_at &= -%d;", name, index, piece / width);
    for (int start = 0; start < bytes + piece - width; start += piece) {
        ig_phrase is_needed = {{0}};
        if (start >= bytes)
            is_needed = ig_phrase_of("%s%d_excess > %d && ", name, index, start - bytes);
        write_piece(self, window, name, start / 4, piece / 4, is_needed.text);
    }
}

/* Takes the widest pieces that the alignment allows. */
static void write_aligned_pieces(const ig_windows *self, const ig_window *window,
                                 const char *name) {
    for (int first = 0, count, words = words_of(self, window); first < words; first += count) {
        ig_alignment own = {window->alignment.unit, window->alignment.excess + 4 * first};
        count = ig_aligned_bytes(own) / 4;
        while (count > words - first) count /= 2;
        write_piece(self, window, name, first, count, "");
    }
}

/* Declares the array of words `name`, and loads it as the window would be from `position`. */
static void write_load(const ig_windows *self, const ig_window *window, const char *name,
                       const char *position) {
    ig_gpu_builder *builder = self->borders.layout->builder;
    ig_line(builder, "u32 %s%d[%d] = {0};", name, window->load, words_of(self, window) + 3);
    ig_line(builder, "ix %s%d_at = %s;", name, window->load, position);
    (is_shifted(window) ? write_pieces_around : write_aligned_pieces)(self, window, name);
}

/* Completes that load. */
static void write_shift(const ig_windows *self, const ig_window *window, const char *name) {
    if (is_shifted(window))
        ig_line(self->borders.layout->builder, "ig_shift_into_place(%s%d, %d, %s%d_excess);", name,
                window->load, words_of(self, window), name, window->load);
}

void ig_load_window(ig_windows *windows, ig_window *window) {
    const ig_access *access = access_of(windows, window->load);
    ig_phrase position = ig_phrase_of("p%d", window->load);
    align(windows, window);
    ig_write_access_position(windows->borders.layout, position.text, "ix", access,
                             start_of(windows, window) - access->map.offset);
    ig_apply_borders(&windows->borders, access, IG_UNIFORM_BORDERS, position.text, "ix");
    if (lane_border(windows, window->load)) write_start(windows, window);
    write_array(windows, window);
    write_load(windows, window, "w", position.text);
}

/* Whether two windows have the same elements outside their rows, as a stencil's rows do. */
static bool cross_alike(const ig_windows *self, const ig_window *a, const ig_window *b) {
    if (!lane_border(self, b->load) || elements_of(self, a) != elements_of(self, b) ||
        a->lead != b->lead || lane_stride(self, a->load) != lane_stride(self, b->load))
        return false;
    ig_border first = border_of(self, a), second = border_of(self, b);
    return are_same_row(self, &first, &second) &&
           first.coordinate.offset == second.coordinate.offset;
}

/* Starts a loop over the elements outside the row, but for those that only dead lanes read. */
static void begin_outside(const ig_windows *self, const ig_window *window) {
    const ig_gpu_layout *layout = self->borders.layout;
    ig_gpu_builder *builder = layout->builder;
    ig_border row = border_of(self, window);
    int stride = (int)lane_stride(self, window->load);
    ig_phrase dead[] = {
        ig_phrase_of("max(-c%d, (ix)0)", layout->last),
        ig_phrase_of("max(c%d + %d - extent, (ix)0)", layout->last, self->borders.lanes)};
    ig_line(builder, "const ix start = start%d, row_length = %s;", window->load,
            ig_index_number(layout, row.size * row.unit).text);
    ig_line(builder, "const ix end = %d - (ragged ? %s * %d : 0);", elements_of(self, window),
            dead[stride > 0].text, abs(stride));
    ig_line(builder, "ix element = %d + (ragged ? %s * %d : 0);", window->lead,
            dead[stride < 0].text, abs(stride));
    ig_line(builder, "IG_NO_UNROLL for (; (element = ig_next_outside(element, start, row_length))"
                     " < end; element++) {");
}

/* Declares `from`: how far from a window's position the replacement of `element` is. For a whole
 * side it also declares `before` and `edge`, and takes `element` to that side's last. */
static void write_source(const ig_windows *self, const ig_window *window) {
    const ig_gpu_layout *layout = self->borders.layout;
    ig_gpu_builder *builder = layout->builder;
    ig_border row = border_of(self, window);
    if (!replaces_sides(self, window)) {
        ig_phrase shift = ig_border_shift(layout, &row, "start + element");
        ig_line(builder, "const ix from = element + %s * %s;", shift.text,
                ig_index_number(layout, row.step).text);
        return;
    }
    ig_line(builder, "const bool before = start + element < 0;");
    ig_line(
        builder,
        "const int edge = (int)(before ? min(-start, (ix)%d) : max(row_length - start, (ix)0));",
        elements_of(self, window));
    ig_line(builder, "element = before ? edge - 1 : end;");
    if (row.mode == IG_WRAP) ig_line(builder, "const ix from = before ? row_length : -row_length;");
    if (row.mode == IG_CLAMP)
        ig_line(builder, "const ix from = (before ? 0 : row_length - 1) - start;");
}

static ig_phrase fill_of(const ig_windows *self, const ig_window *window) {
    ig_template *source = &self->borders.layout->builder->source;
    return ig_phrase_of(
        "(u64)%s", ig_template_number(source, (int64_t)access_of(self, window->load)->fill).text);
}

/* The first arguments of a function of window_borders.inc. */
static ig_phrase words_arguments(const ig_windows *self, const ig_window *window) {
    return ig_phrase_of("w%d, %d, %d", window->load, words_of(self, window),
                        width_of(self, window->load));
}

static void write_replacement(const ig_windows *self, const ig_window *window) {
    ig_gpu_builder *builder = self->borders.layout->builder;
    int index = window->load;
    ig_phrase words = words_arguments(self, window), from = ig_phrase_of("p%d + from", index);
    ig_phrase value =
        lane_border(self, index)->mode == IG_FILL
            ? fill_of(self, window)
            : ig_phrase_of("ig_read_element(a%d, last%d, %s)", index, index, from.text);
    if (wraps_whole(self, window)) {
        write_load(self, window, "other", from.text);
        write_shift(self, window, "other");
        ig_line(builder, "ig_blend(%s, before, edge, other%d);", words.text, index);
    } else if (replaces_sides(self, window)) {
        ig_line(builder, "ig_blend_value(%s, before, edge, %s);", words.text, value.text);
    } else {
        ig_line(builder, "ig_set_element(%s, (int)element, %s);", words.text, value.text);
    }
}

/* Replaces the elements outside the row, in `first` and in the later windows that cross alike. */
static void write_corrections(ig_windows *self, ig_window *first) {
    ig_gpu_builder *builder = self->borders.layout->builder;
    ig_include(builder, ig_embedded_window_borders);
    ig_line(builder, "{");
    begin_outside(self, first);
    write_source(self, first);
    for (ig_window *window = first; window < self->all + self->count; window++) {
        if (!cross_alike(self, first, window)) continue;
        write_replacement(self, window);
        window->corrected = true;
    }
    ig_line(builder, "}");
    ig_line(builder, "}");
}

void ig_finish_windows(ig_windows *windows) {
    ig_gpu_builder *builder = windows->borders.layout->builder;
    ig_window *window, *end = windows->all + windows->count;
    for (window = windows->all; window < end; window++) write_shift(windows, window, "w");
    for (window = windows->all; window < end; window++) {
        if (lane_border(windows, window->load) && !window->corrected)
            write_corrections(windows, window);
        ig_phrase inside = ig_inside_condition(&windows->borders, access_of(windows, window->load));
        if (!inside.text[0]) continue;
        ig_include(builder, ig_embedded_window_borders);
        ig_line(builder, "ig_fill_unless(%s, %s, %s);", words_arguments(windows, window).text,
                inside.text, fill_of(windows, window).text);
    }
}
