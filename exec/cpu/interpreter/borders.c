/* The tile is cut into rectangles over each of which the access is affine, and the ordinary loops
 * fill those. */
#include "exec/cpu/interpreter/borders.h"

#include "fuse/border.h"
#include "fuse/schedule/tuning.h"

/* A border's coordinate over the tile. */
typedef struct coordinate {
    int64_t first, row, column;
} coordinate;

typedef struct rectangle {
    int64_t rows, width;
    int64_t position, row, column;
    bool is_filled;
} rectangle;

/* How many rows from `r` on are cut into rectangles at the same columns. */
static int64_t rows_alike(const ig_bordered_tile *tile, const coordinate *coordinates, int64_t r) {
    int64_t rows = tile->rows - r;
    for (int k = 0; k < tile->access->border_count && rows > 1; k++) {
        const coordinate *own = &coordinates[k];
        if (!own->row) continue;
        int64_t first = own->first + r * own->row, last = first + (tile->width - 1) * own->column;
        ig_span span = ig_border_run_at(&tile->access->borders[k], first).span;
        if (last < span.first || last >= span.end) return 1;
        rows = ig_steps_within(span, last, own->row, ig_steps_within(span, first, own->row, rows));
    }
    return rows;
}

/* The widest rectangle of these rows that starts at column `c`. */
static rectangle rectangle_at(const ig_bordered_tile *tile, const coordinate *coordinates,
                              int64_t r, int64_t rows, int64_t c) {
    const int64_t *strides = tile->access->map.strides;
    rectangle part = {.rows = rows,
                      .width = tile->width - c,
                      .row = ig_stride_on(strides, tile->outer),
                      .column = ig_stride_on(strides, tile->inner)};
    part.position = tile->position + r * part.row + c * part.column;
    for (int k = 0; k < tile->access->border_count; k++) {
        const coordinate *own = &coordinates[k];
        int64_t at = own->first + r * own->row + c * own->column;
        ig_border_run run = ig_border_run_at(&tile->access->borders[k], at);
        part.width = ig_steps_within(run.span, at, own->column, part.width);
        part.position += run.shift + run.slope * at;
        part.row += run.slope * own->row;
        part.column += run.slope * own->column;
        part.is_filled |= run.is_filled;
    }
    /* A few repeated or reversed elements are copied quickest a column at a time. */
    if (rows > 1 && part.column != 1 && part.width <= IG_TINY_AXIS) part.width = 1;
    return part;
}

static void fill_rectangle(const ig_bordered_tile *tile, const rectangle *part, int64_t r,
                           int64_t c) {
    char *start =
        (char *)tile->to.start + (r * tile->to.row + c * tile->to.column) * (1 << tile->size_class);
    ig_strided to = {start, tile->to.row, tile->to.column};
    ig_bits fill = part->is_filled ? tile->access->fill : (ig_bits)part->position;
    ig_move *copy = tile->copy_loops->copy[tile->size_class];
    if (part->is_filled || (!tile->buffer && !part->row && !part->column))
        copy(&to, &(ig_strided){&fill, 0, 0}, part->rows, part->width);
    else if (tile->buffer)
        copy(&to,
             &(ig_strided){tile->buffer + part->position * (1 << tile->size_class), part->row,
                           part->column},
             part->rows, part->width);
    else
        tile->copy_loops->iota[tile->size_class](
            start, part->position, part->row, part->column,
            &(ig_tile_block){.rows = part->rows, .width = part->width, .pitch = to.row});
}

/* Whether the rectangle is the whole tile, and lies in memory as it would in `to`. */
static bool can_stand_in(const ig_bordered_tile *tile, const rectangle *part) {
    return part->rows == tile->rows && part->width == tile->width && !part->is_filled &&
           part->position <= tile->last_in_place && part->column == 1 &&
           (part->rows == 1 || part->row == tile->to.row);
}

/* Whether the rectangle is most of its rows, and lies in memory as it does in a dense tile. One
 * long copy is then quickest, although it spoils the rectangles beside it. */
static bool is_bulk(const ig_bordered_tile *tile, const rectangle *part) {
    return tile->buffer && !part->is_filled && 2 * part->width > tile->width && part->column == 1 &&
           tile->to.column == 1 && part->row == tile->width && tile->to.row == tile->width;
}

void *ig_load_bordered(const ig_bordered_tile *tile) {
    coordinate coordinates[IG_MAX_BORDERS];
    for (int k = 0; k < tile->access->border_count; k++) {
        const ig_map *map = &tile->access->borders[k].coordinate;
        coordinates[k] = (coordinate){map->offset, ig_stride_on(map->strides, tile->outer),
                                      ig_stride_on(map->strides, tile->inner)};
        for (int axis = 0; axis < tile->rank; axis++)
            coordinates[k].first += tile->at[axis] * map->strides[axis];
    }
    for (int64_t r = 0, rows; r < tile->rows; r += rows) {
        rows = rows_alike(tile, coordinates, r);
        for (int64_t c = 0, bulk = IG_NONE; c < tile->width;) {
            rectangle part = rectangle_at(tile, coordinates, r, rows, c);
            if (can_stand_in(tile, &part))
                return tile->buffer + part.position * (1 << tile->size_class);
            int64_t next = c + part.width;
            if (bulk == IG_NONE && rows > 1 && is_bulk(tile, &part)) {
                part.width += (rows - 1) * tile->width;
                part.rows = 1;
                fill_rectangle(tile, &part, r, bulk = c);
                next = 0;
            } else if (c != bulk) {
                fill_rectangle(tile, &part, r, c);
            }
            c = next;
        }
    }
    return tile->to.start;
}
