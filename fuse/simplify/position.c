#include "fuse/simplify/position.h"

#include <string.h>

#include "fuse/border.h"
#include "fuse/simplify/value.h"

static void copy_border(ig_border *to, const ig_border *from) {
    memset(to, 0, sizeof *to); /* borders are compared as bytes */
    to->mode = from->mode;
    to->coordinate = from->coordinate;
    to->unit = from->unit;
    to->size = from->size;
    to->step = from->step;
}

const ig_position *ig_keep_position(ig_planner *planner, const ig_draft_position *draft) {
    ig_position *position = IG_SCRATCH(planner, ig_position, 1);
    position->map = draft->position.map;
    if (position->map.strides[IG_INDEX_AXIS]) {
        position->limit = draft->position.limit;
        position->index = draft->position.index;
    }
    ig_border borders[IG_MAX_BORDERS];
    for (int k = 0; k < draft->position.border_count; k++) {
        const ig_border *border = &draft->borders[k];
        if (border->mode == IG_FILL) position->fill = draft->position.fill;
        if (border->mode == IG_FILL || border->step)
            copy_border(&borders[position->border_count++], border);
    }
    if (position->border_count)
        position->borders =
            ig_intern(planner, borders, sizeof *borders * (size_t)position->border_count);
    return position;
}

void ig_draft_from(const ig_position *position, ig_draft_position *draft) {
    draft->position = *position;
    for (int k = 0; k < position->border_count; k++) draft->borders[k] = position->borders[k];
}

unsigned ig_position_axes(const ig_position *position) {
    unsigned axes = ig_map_axes(&position->map);
    for (int k = 0; k < position->border_count; k++)
        axes |= ig_map_axes(&position->borders[k].coordinate);
    return axes;
}

bool ig_position_fills(const ig_position *position) {
    for (int k = 0; k < position->border_count; k++)
        if (position->borders[k].mode == IG_FILL) return true;
    return false;
}

/* For the composition, each border borrows an axis along which the map does not move. */
void ig_position_through(const ig_space *space, const ig_position *position,
                         const ig_layout *layout, ig_draft_position *draft) {
    ig_space wider = *space;
    wider.rank = IG_MAX_AXES;
    wider.sizes[IG_INDEX_AXIS] = position->limit;
    ig_map map = position->map;
    int borrowed[IG_MAX_BORDERS], count = (int)position->border_count;
    for (int k = 0, axis = 0; k < count; k++) {
        while (map.strides[axis]) axis++;
        wider.sizes[axis] = position->borders[k].size;
        map.strides[axis] = position->borders[k].step;
        borrowed[k] = axis++;
    }
    ig_draft_from(position, draft);
    ig_map_compose(&wider, &map, layout, &draft->position.map);
    for (int k = 0; k < count; k++) {
        draft->borders[k].step = draft->position.map.strides[borrowed[k]];
        draft->position.map.strides[borrowed[k]] = 0;
    }
}

/* The pad's index read as [outer, length, inner], and given these strides. */
static ig_layout layout_of_pad(const ig_recipe *pad, int64_t outer, int64_t along, int64_t inner) {
    return (ig_layout){{3, {pad->count / pad->length / pad->inner, pad->length, pad->inner}},
                       {0, {outer, along, inner}}};
}

bool ig_position_under_pad(const ig_space *space, const ig_position *position, const ig_recipe *pad,
                           ig_draft_position *draft) {
    const ig_padding *padding = pad->padding;
    int count = (int)position->border_count;
    if (position->index) return false;
    ig_layout layout = layout_of_pad(pad, 0, 1, 0);
    ig_position_through(space, position, &layout, draft);
    for (int k = 0; k < count; k++)
        if (draft->borders[k].step) return false;
    ig_border border = {(ig_border_mode)padding->mode, draft->position.map, 1, padding->size,
                        pad->inner};
    border.coordinate.offset -= padding->before;

    layout = layout_of_pad(pad, padding->size * pad->inner, 0, 1);
    ig_position_through(space, position, &layout, draft);
    ig_map folded = draft->position.map;
    ig_map_add(&folded, &border.coordinate, border.step);
    if (ig_fold_border(&border, space->rank, space->sizes, &folded)) {
        draft->position.map = folded;
    } else {
        if (count == IG_MAX_BORDERS) return false;
        draft->borders[count++] = border;
        draft->position.border_count = count;
        if (border.mode == IG_FILL) draft->position.fill = pad->bits;
    }
    return __builtin_popcount(ig_map_axes(&draft->position.map)) + count <= IG_MAX_AXES;
}
