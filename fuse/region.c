#include "fuse/region.h"

#include "graph/core/sizes.h"

/* The floor of `number` / `period`. */
static int64_t period_of(int64_t number, int64_t period) {
    if (number >= 0) return number < period ? 0 : number / period;
    return (number + 1) / period - 1;
}

bool ig_take_box(const ig_member *member, ig_span *slices, ig_slice_box *box) {
    if (ig_span_is_empty(*slices)) return false;
    box->period = period_of(slices->first, member->slice_count);
    int64_t rest = slices->first - box->period * member->slice_count;
    int64_t block = member->slice_count, room = ig_span_length(*slices), taken = 0;
    for (int k = 0; k < member->axis_count; k++) {
        block = k + 1 < member->axis_count ? block / member->sizes[k] : 1;
        box->first[k] = block > 1 ? rest / block : rest;
        rest -= box->first[k] * block;
        box->sizes[k] = taken ? member->sizes[k] : 1;
        if (taken || rest || room < block) continue;
        box->sizes[k] =
            ig_lesser(block > 1 ? room / block : room, member->sizes[k] - box->first[k]);
        taken = box->sizes[k] * block;
    }
    slices->first += taken;
    return true;
}

static ig_span span_of_box(const ig_member *member, const ig_footprint *footprint,
                           const ig_slice_box *box, int64_t count) {
    ig_span span = footprint->span;
    for (int k = 0; k < member->axis_count; k++) {
        int64_t stride = footprint->strides[k], distance = (box->sizes[k] - 1) * stride;
        span.first += box->first[k] * stride + ig_lesser(distance, 0);
        span.end += box->first[k] * stride + ig_larger(distance, 0);
    }
    if (!footprint->wraps) span = (ig_span){ig_larger(span.first, 0), ig_lesser(span.end, count)};
    return (ig_span){span.first + box->period * count, span.end + box->period * count};
}

/* How far a writer has moved by that slice. */
static int64_t distance_at(const ig_member *member, const ig_footprint *footprint, int64_t count,
                           int64_t slice) {
    int64_t period = period_of(slice, member->slice_count), distance = period * count;
    slice -= period * member->slice_count;
    for (int k = member->axis_count - 1; k > 0; slice /= member->sizes[k--])
        distance += slice % member->sizes[k] * footprint->strides[k];
    return distance + slice * footprint->strides[0];
}

/* The first slice by which a writer has moved at least that far. */
static int64_t slice_at(const ig_member *member, const ig_footprint *footprint, int64_t count,
                        int64_t distance) {
    int64_t period = period_of(distance - 1, count), rest = distance - 1 - period * count;
    int64_t before = period;
    for (int k = 0; k < member->axis_count; k++) {
        int64_t digit = ig_lesser(rest / footprint->strides[k], member->sizes[k] - 1);
        rest -= digit * footprint->strides[k];
        before = before * member->sizes[k] + digit;
    }
    return before + 1;
}

/* Rounds a slice's number to the member's unit, within its period. */
static int64_t round_slice(const ig_member *member, int64_t slice, bool up) {
    if (member->unit == 1) return slice;
    int64_t start = period_of(slice, member->slice_count) * member->slice_count;
    int64_t rounded = ig_round_up(slice - start + (up ? 0 : 1 - member->unit), member->unit);
    return start + ig_lesser(rounded, member->slice_count);
}

static int64_t share_start(const ig_region *region, const ig_member *output, int64_t index) {
    if (index == region->tile_count) return output->slice_count;
    return round_slice(output, (int64_t)((ig_wide)output->slice_count * index / region->tile_count),
                       false);
}

typedef struct inference {
    const ig_region *region;
    const ig_span *valid;
    ig_tile *tile;
    ig_span needed[IG_MAX_INTERMEDIATES];
    int64_t written_until[IG_MAX_INTERMEDIATES]; /* every writer has come this far */
} inference;

/* The needed positions that the thread does not hold. All the readers have been seen. */
static ig_span missing_from(const inference *state, int intermediate) {
    ig_span needed = state->needed[intermediate], valid = state->valid[intermediate];
    if (!ig_span_is_empty(needed) && valid.first <= needed.first && needed.first < valid.end) {
        state->tile->reused[intermediate] = (ig_span){needed.first, valid.end};
        needed.first = valid.end;
    }
    return needed;
}

/* If what is missing lies between two slices, the empty span is at the second. */
static ig_span slices_to_compute(const inference *state, const ig_member *member) {
    ig_span slices = {INT64_MAX, INT64_MIN};
    for (int k = 0; k < member->footprint_count; k++) {
        const ig_footprint *own = &member->footprints[k];
        ig_span missing = own->writes ? missing_from(state, own->intermediate) : (ig_span){0, 0};
        if (ig_span_is_empty(missing)) continue;
        int64_t count = state->region->intermediates[own->intermediate].count;
        slices.first = ig_lesser(slices.first,
                                 slice_at(member, own, count, missing.first + 1 - own->span.end));
        slices.end =
            ig_larger(slices.end, slice_at(member, own, count, missing.end - own->span.first));
    }
    if (slices.first == INT64_MAX) return (ig_span){0, 0};
    if (ig_span_is_empty(slices)) return (ig_span){slices.first, slices.first};
    return (ig_span){round_slice(member, slices.first, false),
                     round_slice(member, slices.end, true)};
}

static void add_footprints(inference *state, const ig_member *member, ig_span slices) {
    ig_span *touched = state->tile->touched;
    ig_slice_box box;
    for (ig_span left = slices; ig_take_box(member, &left, &box);)
        for (int k = 0; k < member->footprint_count; k++) {
            const ig_footprint *own = &member->footprints[k];
            int at = own->intermediate;
            ig_span span = span_of_box(member, own, &box, state->region->intermediates[at].count);
            touched[at] = ig_span_join(touched[at], span);
            if (!own->writes) state->needed[at] = ig_span_join(state->needed[at], span);
        }
    for (int k = 0; k < member->footprint_count; k++) {
        const ig_footprint *own = &member->footprints[k];
        if (!own->writes) continue;
        int at = own->intermediate;
        int64_t count = state->region->intermediates[at].count;
        int64_t until = own->span.first + distance_at(member, own, count, slices.end);
        state->written_until[at] = ig_lesser(state->written_until[at], until);
    }
}

void ig_infer_bounds(const ig_region *region, int64_t index, ig_span *valid, ig_tile *tile) {
    inference state;
    state.region = region;
    state.valid = valid;
    state.tile = tile;
    for (int k = 0; k < region->intermediate_count; k++) {
        state.needed[k] = tile->touched[k] = tile->reused[k] = (ig_span){0, 0};
        state.written_until[k] = INT64_MAX;
    }
    for (int k = region->member_count - 1; k >= 0; k--) {
        const ig_member *member = &region->members[k];
        tile->slices[k] = member->is_output ? (ig_span){share_start(region, member, index),
                                                        share_start(region, member, index + 1)}
                                            : slices_to_compute(&state, member);
        add_footprints(&state, member, tile->slices[k]);
    }
    /* Whole slices were computed, so more may be valid than was needed. */
    for (int k = 0; k < region->intermediate_count; k++) {
        ig_span needed = state.needed[k], reused = tile->reused[k];
        valid[k] = ig_span_join(needed, reused);
        if (ig_span_length(needed) > ig_span_length(reused))
            valid[k].end =
                ig_larger(needed.end, ig_lesser(state.written_until[k], tile->touched[k].end));
        tile->touched[k] = ig_span_join(tile->touched[k], reused);
    }
}
