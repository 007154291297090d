/* Proves that every position of an access, after its borders, lies in its buffer. */
#include "fuse/verify/verifier.h"

static ig_wide floor_quotient(ig_wide a, int64_t b) { return a / b - (a % b < 0); }

static ig_wide clamped(ig_wide coordinate, int64_t size) {
    if (coordinate < 0) return 0;
    return coordinate < size ? coordinate : size - 1;
}

/* The range of a border's coordinate q, in the terms of ig_border. */
static ig_interval raw_coordinates(const ig_kernel *kernel, const ig_border *border) {
    ig_interval scaled = ig_map_extent(&border->coordinate, kernel->rank, kernel->sizes);
    return (ig_interval){floor_quotient(scaled.low, border->unit),
                         floor_quotient(scaled.high, border->unit)};
}

/* The range of r, which the mode makes of q. */
static ig_interval moved_coordinates(ig_verifier *verifier, const ig_border *border,
                                     ig_interval raw) {
    if (border->mode == IG_CLAMP || border->mode == IG_FILL || ig_lies_within(raw, border->size))
        return (ig_interval){clamped(raw.low, border->size), clamped(raw.high, border->size)};
    int64_t reach = border->size - (border->mode == IG_REFLECT);
    ig_require(verifier, raw.low >= -reach && raw.high < border->size + reach,
               "a coordinate would wrap or reflect more than once");
    return (ig_interval){0, border->size - 1};
}

/* Takes q * step away from the position `map` + `rest`. As much as is affine goes from the map,
 * where it cancels the term that it was added as. */
static void subtract_coordinate(const ig_kernel *kernel, const ig_border *border, ig_map *map,
                                ig_interval *rest) {
    const ig_map *coordinate = &border->coordinate;
    int64_t unit = border->unit, factor = border->step;
    ig_map whole = {(int64_t)floor_quotient(coordinate->offset, unit), {0}};
    ig_map fraction = {coordinate->offset - whole.offset * unit, {0}};
    for (int axis = 0; axis < kernel->rank; axis++) {
        whole.strides[axis] = coordinate->strides[axis] / unit;
        fraction.strides[axis] = coordinate->strides[axis] % unit;
    }
    if (!ig_lies_within(ig_map_extent(&fraction, kernel->rank, kernel->sizes), unit)) {
        /* The fraction carries, so use q * unit = coordinate - remainder. */
        whole = *coordinate;
        factor = border->step / unit;
        *rest = ig_extend(*rest, factor, (ig_interval){0, unit - 1});
        *rest = ig_extend(*rest, -(border->step % unit), raw_coordinates(kernel, border));
    }
    map->offset -= factor * whole.offset;
    for (int axis = 0; axis < kernel->rank; axis++)
        map->strides[axis] -= factor * whole.strides[axis];
}

ig_interval ig_positions_of(ig_verifier *verifier, const ig_kernel *kernel,
                            const ig_access *access) {
    ig_map map = access->map;
    ig_interval rest = {0, 0};
    if (access->limit) rest = ig_extend(rest, access->step, (ig_interval){0, access->limit - 1});
    for (int number = 0; number < access->border_count; number++) {
        const ig_border *border = &access->borders[number];
        ig_require(verifier, border->unit > 0 && border->size > 0, "a border is empty");
        subtract_coordinate(kernel, border, &map, &rest);
        rest = ig_extend(rest, border->step,
                         moved_coordinates(verifier, border, raw_coordinates(kernel, border)));
    }
    return ig_extend(rest, 1, ig_map_extent(&map, kernel->rank, kernel->sizes));
}

void ig_verify_access(ig_verifier *verifier, const ig_kernel *kernel,
                      const ig_instruction *instruction) {
    const ig_access *access = &kernel->accesses[instruction->access];
    ig_op op = instruction->op;
    int most_borders = op == IG_OP_LOAD || op == IG_OP_IOTA ? IG_MAX_BORDERS : 0;
    ig_require(verifier, ig_is_below(access->border_count, most_borders + 1), "too many borders");
    ig_require(verifier,
               ig_op_has(op, IG_INDEXES) || op == IG_OP_PROBE ? access->limit > 0
                                                              : !access->limit && !access->step,
               "a GATHER, SCATTER or PROBE has a limit, and nothing else has");
    if (ig_op_has(op, IG_INDEXES))
        ig_require(verifier,
                   ig_lies_within(ig_operand_of(kernel, instruction, 0)->range, access->limit),
                   "its index may reach the limit");
    ig_interval positions = ig_positions_of(verifier, kernel, access);
    if (op == IG_OP_IOTA) {
        ig_require(verifier, access->buffer == IG_NONE, "an IOTA has no buffer");
        return;
    }
    const ig_buffer *buffer = ig_require_buffer(verifier, access->buffer, instruction->dtype);
    int64_t period = buffer->window && op == IG_OP_LOAD ? buffer->count : 0;
    ig_require(verifier, positions.low >= -period && positions.high < buffer->count + period,
               "it leaves its buffer");
}
