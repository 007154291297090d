/* A region grows back from its last step for as long as the steps allow it. It is then cut where
 * computing halos twice would cost more than storing the value whole. */
#include "fuse/schedule/regions.h"

#include <math.h>
#include <string.h>

#include "fuse/schedule/cost.h"
#include "fuse/schedule/members.h"
#include "fuse/schedule/partitions.h"

/* Each tile's bounds are inferred, even in a plan that is too large to be given memory. */
enum { MOST_TILES = 1 << 14, MOST_FOOTPRINTS = 8 * IG_MAX_MEMBERS };

/* What is known of a member besides what the plan keeps. */
typedef struct weight {
    double cycles, cycles_in_a_tile;
    int64_t packed_bytes;
    bool may_start; /* the region is complete if this is its first member, and gains by it */
    bool may_wrap;
} weight;

/* The members lie at the ends of their arrays. Until the region is kept, their footprints are in
 * every buffer that could become an intermediate, and those are listed as intermediates. */
typedef struct candidate {
    ig_planner *planner;
    const ig_life *lives;
    int end; /* the step after the last */
    ig_region region;
    ig_member members[IG_MAX_MEMBERS];
    weight weights[IG_MAX_MEMBERS];
    ig_intermediate intermediates[IG_MAX_INTERMEDIATES];
    ig_footprint footprints[MOST_FOOTPRINTS];
    int footprint_count;
} candidate;

static int first_step(const candidate *self) { return self->end - self->region.member_count; }

static const weight *weights_of(const candidate *self) {
    return self->weights + IG_MAX_MEMBERS - self->region.member_count;
}

static void set_members(candidate *self, int count) {
    self->region.member_count = count;
    self->region.members = self->members + IG_MAX_MEMBERS - count;
}

static int64_t bytes_of(const candidate *self, int buffer, int64_t count) {
    return count * ig_width(self->planner->plan->buffers[buffer].dtype);
}

static int64_t tile_bytes(const candidate *self) {
    return IG_SCALED(2 * ig_l2_bytes(self->planner->target->caches));
}

static int find_intermediate(const candidate *self, int buffer) {
    for (int k = 0; k < self->region.intermediate_count; k++)
        if (self->intermediates[k].buffer == buffer) return k;
    return IG_NONE;
}

/* Whether the members write it, or only read it so far. */
static bool is_inside(const candidate *self, int intermediate) {
    return self->lives[self->intermediates[intermediate].buffer].first_step >= first_step(self);
}

static bool may_be_intermediate(const candidate *self, int buffer) {
    const ig_life *life = &self->lives[buffer];
    return self->planner->plan->buffers[buffer].reason != IG_BECAUSE_SOURCE && !life->is_result &&
           !life->is_updated && life->last_step < self->end &&
           life->first_step >= self->end - IG_MAX_MEMBERS;
}

static bool is_among(int buffer, const int *buffers, int count) {
    for (int k = 0; k < count; k++)
        if (buffers[k] == buffer) return true;
    return false;
}

static bool is_used_by(const ig_step *step, int buffer) {
    int buffers[IG_MAX_ACCESSES], count = ig_step_buffers(step, buffers);
    return is_among(buffer, buffers, count);
}

/* Whether a member reads the buffer; with `only_whole`, as a matmul's shared operand. The buffer
 * has an earlier writer, so a sort or matmul that uses it reads it. */
static bool is_read_by_member(const candidate *self, int buffer, bool only_whole) {
    const ig_plan *plan = self->planner->plan;
    for (const ig_step *step = plan->steps + first_step(self); step < plan->steps + self->end;
         step++) {
        if (step->kind == IG_STEP_MATMUL && ig_shared_operand(&step->matmul) == buffer) return true;
        if (only_whole || !is_used_by(step, buffer)) continue;
        if (step->kind != IG_STEP_KERNEL) return true;
        for (int number = 0; number < step->kernel.instruction_count; number++) {
            const ig_instruction *load = &step->kernel.instructions[number];
            if (load->access != IG_NONE && load->op != IG_OP_STORE &&
                step->kernel.accesses[load->access].buffer == buffer)
                return true;
        }
    }
    return false;
}

typedef enum role { NO_ROLE, PRODUCER, OUTPUT, SIBLING } role;

/* A producer writes only intermediates that members read, and an output nothing that they read. An
 * output that is not the last must gain by being there: it writes another part of the same buffer,
 * which makes it a sibling, or reads the same intermediate. */
static role role_of(const candidate *self, const ig_step_shape *shape) {
    bool is_last = self->region.member_count == 0;
    bool produces = true, is_read = false, is_sibling = false, shares_input = false;
    for (int access = 0; access < shape->access_count; access++) {
        int buffer = shape->accesses[access].buffer;
        if (buffer == IG_NONE || is_last) continue;
        if (!shape->writes[access]) {
            shares_input |= find_intermediate(self, buffer) != IG_NONE;
            continue;
        }
        if (self->lives[buffer].is_updated || is_read_by_member(self, buffer, true)) return NO_ROLE;
        bool has_reader = is_read_by_member(self, buffer, false);
        produces &= has_reader && may_be_intermediate(self, buffer);
        is_read |= has_reader;
        is_sibling |= is_used_by(&self->planner->plan->steps[first_step(self)], buffer);
    }
    if (is_read) return produces ? PRODUCER : NO_ROLE;
    return is_sibling ? SIBLING : is_last || shares_input ? OUTPUT : NO_ROLE;
}

static bool add_footprint(candidate *self, ig_member *member, ig_footprint footprint) {
    ig_footprint *same = self->footprints + self->footprint_count - member->footprint_count;
    for (; same < self->footprints + self->footprint_count; same++) {
        if (same->intermediate != footprint.intermediate || same->writes != footprint.writes ||
            memcmp(same->strides, footprint.strides, sizeof same->strides) != 0)
            continue;
        same->span = ig_span_join(same->span, footprint.span);
        same->wraps |= footprint.wraps;
        return true;
    }
    if (self->footprint_count == MOST_FOOTPRINTS) return false;
    self->footprints[self->footprint_count++] = footprint;
    member->footprint_count++;
    return true;
}

static bool add_footprints(candidate *self, const ig_step_shape *shape, ig_member *member) {
    const ig_plan *plan = self->planner->plan;
    member->footprints = self->footprints + self->footprint_count;
    for (int access = 0; access < shape->access_count; access++) {
        int buffer = shape->accesses[access].buffer;
        if (buffer == IG_NONE || !may_be_intermediate(self, buffer) ||
            (shape->writes[access] && member->is_output))
            continue;
        ig_footprint footprint;
        if (!ig_find_footprint(plan, shape, member, access, &footprint)) return false;
        footprint.intermediate = find_intermediate(self, buffer);
        if (footprint.intermediate == IG_NONE) {
            if (self->region.intermediate_count == IG_MAX_INTERMEDIATES) return false;
            footprint.intermediate = self->region.intermediate_count++;
            self->intermediates[footprint.intermediate] =
                (ig_intermediate){.buffer = buffer, .count = plan->buffers[buffer].count};
        }
        if (!add_footprint(self, member, footprint)) return false;
    }
    return true;
}

/* Whether a member writes a part of a buffer whose other parts come before the region. */
static bool has_partial_writer(const candidate *self) {
    for (int k = 0; k < self->footprint_count; k++)
        if (self->footprints[k].writes && !is_inside(self, self->footprints[k].intermediate))
            return true;
    return false;
}

/* Adds the step before the first member. */
static bool add_member(candidate *self) {
    int count = self->region.member_count, at = IG_MAX_MEMBERS - 1 - count;
    if (count == IG_MAX_MEMBERS || count == self->end) return false;
    const ig_plan *plan = self->planner->plan;
    const ig_step *step = &plan->steps[first_step(self) - 1];
    ig_step_shape shape;
    role own = ig_shape_step(self->planner, step, &shape) ? role_of(self, &shape) : NO_ROLE;
    bool writes_columns = step->kind == IG_STEP_MATMUL && step->matmul.by_columns;
    if (own == NO_ROLE || (own == PRODUCER && writes_columns)) return false;
    ig_member *member = &self->members[at];
    *member = (ig_member){.is_output = own != PRODUCER};
    ig_slice_member(plan, step, &shape, tile_bytes(self), member);
    if (!add_footprints(self, &shape, member)) return false;
    set_members(self, count + 1);
    bool gains = own != OUTPUT || (count == 0 && step->kind == IG_STEP_KERNEL &&
                                   ig_count_partitions(&step->kernel) > 1);
    self->weights[at] = (weight){shape.cycles, shape.cycles_in_a_tile, shape.packed_bytes,
                                 gains && !has_partial_writer(self), shape.may_wrap};
    return true;
}

static double cycles_of(const candidate *self) {
    double cycles = 0;
    for (int k = 0; k < self->region.member_count; k++) cycles += weights_of(self)[k].cycles;
    return cycles;
}

static int64_t threads_for(const candidate *self) {
    return ig_affordable_tasks(cycles_of(self) / 2, self->planner->target->threads);
}

/* What the member computes for this tile beyond its share, in cycles, if all tiles were like it. */
static double excess_of(const candidate *self, const ig_tile *tile, int k) {
    const ig_member *member = &self->region.members[k];
    double slices = (double)ig_span_length(tile->slices[k]) - (double)(member->unit - 1);
    double share = slices * (double)self->region.tile_count / (double)member->slice_count;
    return member->is_output ? 0 : weights_of(self)[k].cycles * fmax(share - 1, 0);
}

/* The cycles saved by not storing the producer's values whole, and not waiting for its threads.
 * Nothing is saved if a tile needs most of a large value, as a transpose does. */
static double saving_of(const candidate *self, const ig_tile *tile, const ig_member *producer) {
    double cycles = IG_TASK_CYCLES;
    for (int k = 0; k < producer->footprint_count; k++) {
        int at = producer->footprints[k].intermediate;
        if (!producer->footprints[k].writes) continue;
        const ig_intermediate *own = &self->intermediates[at];
        int64_t bytes = bytes_of(self, own->buffer, own->count);
        if (4 * bytes > tile_bytes(self) && 4 * ig_span_length(tile->touched[at]) > 3 * own->count)
            return -1;
        cycles += (double)bytes * ig_store_cost(self->planner->target->caches, (double)bytes) / 64;
    }
    return cycles;
}

/* Drops the members before the first that does not pay, and any more that it takes to leave at
 * most `most`. A thread starts cold about twice: on its own share, and when it helps another. */
static void trim(candidate *self, int most) {
    ig_span valid[IG_MAX_INTERMEDIATES] = {{0}};
    ig_tile tile;
    ig_region *region = &self->region;
    region->tile_count = 2 * ig_larger(threads_for(self), 2);
    ig_infer_bounds(region, region->tile_count / 2, valid, &tile);
    int kept = 0;
    for (int k = region->member_count - 1; k >= 0 && region->member_count - k <= most; k--) {
        const ig_member *member = &region->members[k];
        if (!member->is_output && excess_of(self, &tile, k) > saving_of(self, &tile, member)) break;
        if (weights_of(self)[k].may_start) kept = region->member_count - k;
    }
    set_members(self, kept);
}

/* In bytes. */
typedef struct sizes {
    int64_t total, largest; /* of the intermediates; with none, the total is a last result's */
    int64_t room;           /* for all the threads' windows */
} sizes;

/* The buffers that a region reads and writes are all in memory at once. Together with its windows,
 * they may exceed what its steps would need in turn, in place where sizes allow, by one
 * intermediate. Windows share no slot, so of the intermediates that they replace only one counts as
 * saved. */
static sizes measure(const candidate *self) {
    const ig_plan *plan = self->planner->plan;
    sizes found = {0};
    int64_t live = 0, peak = 0, held = 0, bytes = 0;
    for (int step = first_step(self); step < self->end; step++) {
        int buffers[IG_MAX_ACCESSES], count = ig_step_buffers(&plan->steps[step], buffers);
        int64_t dying = 0, packed = weights_of(self)[step - first_step(self)].packed_bytes;
        for (int k = 0; k < count; k++) {
            int buffer = buffers[k];
            if (buffer == IG_NONE || is_among(buffer, buffers, k)) continue;
            const ig_life *life = &self->lives[buffer];
            bytes = bytes_of(self, buffer, plan->buffers[buffer].count);
            if (life->last_step == step && !life->is_pinned) dying += bytes;
            if (life->first_step != step || plan->buffers[buffer].reason == IG_BECAUSE_SOURCE)
                continue;
            live += bytes;
            bool is_intermediate = find_intermediate(self, buffer) != IG_NONE;
            *(is_intermediate ? &found.total : &held) += bytes;
            if (is_intermediate) found.largest = ig_larger(found.largest, bytes);
        }
        peak = ig_larger(peak, live + packed - (bytes && dying % bytes ? 0 : dying));
        held += packed;
        live -= dying;
    }
    found.room = ig_lesser(peak - held, found.largest) + found.largest;
    /* Windows that outgrow the caches save only memory, so they must save most of it. */
    int64_t cached = IG_SCALED(ig_cached_bytes(plan->target.caches));
    found.room = ig_lesser(found.room, ig_larger(cached, found.largest / 4));
    if (!found.total) found = (sizes){.total = bytes};
    return found;
}

/* The bounds of a tile in the middle, on a thread that has run the one before. */
static void infer_warm_bounds(const ig_region *region, ig_tile *tile) {
    ig_span valid[IG_MAX_INTERMEDIATES] = {{0}};
    ig_infer_bounds(region, region->tile_count / 2 - 1, valid, tile);
    ig_infer_bounds(region, region->tile_count / 2, valid, tile);
}

/* The room that a window gets beyond a tile's needs. If most of a tile is reused, it can then run
 * on for several tiles before it must move. */
static int64_t spare_room(const ig_tile *warm, int intermediate) {
    int64_t reused = ig_span_length(warm->reused[intermediate]);
    int64_t added = ig_span_length(warm->touched[intermediate]) - reused;
    return added && reused > added ? 2 * reused : 0;
}

/* The cycles that tiling adds while threads go from one tile to the next: launches, what is
 * computed again, and moving the windows. */
static double overhead_of(const candidate *self) {
    const ig_region *region = &self->region;
    ig_tile tile;
    infer_warm_bounds(region, &tile);
    double in_a_tile = 0, excess = 0;
    for (int k = 0; k < region->member_count; k++) {
        in_a_tile += weights_of(self)[k].cycles_in_a_tile;
        tile.slices[k].end--; /* shares differ by one */
        excess += excess_of(self, &tile, k);
    }
    for (int k = 0; k < region->intermediate_count; k++) {
        int64_t reused = ig_span_length(tile.reused[k]),
                added = ig_span_length(tile.touched[k]) - reused;
        in_a_tile +=
            (double)bytes_of(self, self->intermediates[k].buffer, ig_lesser(reused, added)) /
            self->planner->target->vector_bytes;
    }
    return excess + in_a_tile * (double)region->tile_count;
}

/* The most tiles among which the heaviest output can be shared. */
static int64_t most_tiles(const candidate *self) {
    const ig_member *members = self->region.members;
    int heaviest = self->region.member_count - 1;
    for (int k = 0; k < heaviest; k++)
        if (members[k].is_output && weights_of(self)[k].cycles > weights_of(self)[heaviest].cycles)
            heaviest = k;
    return ig_lesser(members[heaviest].slice_count / members[heaviest].unit, MOST_TILES);
}

/* Tiles are small enough for their windows to stay in L2, and for all threads' windows to be an
 * eighth of a large intermediate. Then they grow while that saves a noticeable part of the time. */
static bool choose_tiles(candidate *self, sizes bytes) {
    if (bytes.room < 0 || (bytes.largest && bytes.room < bytes.total / MOST_TILES + 1))
        return false;
    int64_t threads = threads_for(self), most = most_tiles(self) / threads;
    int64_t each = ig_divide_up(bytes.total, tile_bytes(self) * threads);
    int64_t fewest = bytes.largest ? bytes.total * 5 / 4 / bytes.room + 1 : 1;
    if (bytes.largest && bytes.largest > 2 * tile_bytes(self))
        each = ig_larger(each, 8 * bytes.total / bytes.largest);
    if (threads > 1) each = ig_larger(each, IG_PARTS_PER_THREAD);
    if (each < 2 || most < ig_larger(fewest, ig_lesser(each, IG_PARTS_PER_THREAD))) return false;
    double cycles = cycles_of(self);
    /* Tiles of one slice or two would need the windows of two. */
    for (each = 2 * each > most ? most : each;; each /= 2) {
        self->region.tile_count = ig_larger(ig_larger(each, fewest) * threads, 2);
        double overhead = overhead_of(self);
        if (overhead <= cycles / (double)IG_OVERHEAD_SHARE || each <= fewest)
            return overhead <= 2 * cycles / (double)IG_OVERHEAD_SHARE;
    }
}

static bool is_checking_producer(const candidate *self, int member) {
    const ig_step *step = &self->planner->plan->steps[first_step(self) + member];
    return !self->region.members[member].is_output && step->kind == IG_STEP_KERNEL &&
           ig_kernel_has(&step->kernel, IG_OP_CHECK);
}

/* Whether some slice of a producer with checks would never run. A load that `x * 0` folded away
 * needs no elements, but their faults still count. A thread that runs the tiles in turn computes
 * least, as it skips what lies between the needs of two of them. */
static bool skips_checks(const candidate *self) {
    const ig_region *region = &self->region;
    bool has_checks = false;
    for (int k = 0; k < region->member_count; k++) has_checks |= is_checking_producer(self, k);
    if (!has_checks) return false;
    ig_span covered[IG_MAX_MEMBERS] = {{0}}, valid[IG_MAX_INTERMEDIATES] = {{0}};
    for (int64_t index = 0; index < region->tile_count; index++) {
        ig_tile tile;
        ig_infer_bounds(region, index, valid, &tile);
        for (int k = 0; k < region->member_count; k++)
            if (ig_span_is_empty(covered[k]) ||
                (tile.slices[k].first <= covered[k].end && tile.slices[k].end >= covered[k].first))
                covered[k] = ig_span_join(covered[k], tile.slices[k]);
    }
    for (int k = 0; k < region->member_count; k++)
        if (ig_span_length(covered[k]) < region->members[k].slice_count &&
            is_checking_producer(self, k))
            return true;
    return false;
}

/* A window must hold what any tile touches on a thread that has nothing to use again. */
static void size_windows(candidate *self) {
    const ig_region *region = &self->region;
    for (int k = 0; k < region->intermediate_count; k++) self->intermediates[k].capacity = 0;
    for (int64_t index = 0; index < region->tile_count && region->intermediate_count; index++) {
        ig_span valid[IG_MAX_INTERMEDIATES];
        memset(valid, 0, sizeof *valid * (size_t)region->intermediate_count);
        ig_tile tile;
        ig_infer_bounds(region, index, valid, &tile);
        for (int k = 0; k < region->intermediate_count; k++)
            self->intermediates[k].capacity =
                ig_larger(self->intermediates[k].capacity, ig_span_length(tile.touched[k]));
    }
}

/* False if they do not fit. */
static bool lay_out_windows(candidate *self, int64_t room) {
    ig_region *region = &self->region;
    ig_tile warm;
    size_windows(self);
    infer_warm_bounds(region, &warm);
    region->thread_bytes = 0;
    for (int k = 0; k < region->intermediate_count; k++) {
        ig_intermediate *own = &self->intermediates[k];
        own->capacity = ig_align_up(own->capacity + spare_room(&warm, k), IG_WINDOW_ALIGNMENT) +
                        IG_WINDOW_ALIGNMENT;
        own->offset = region->thread_bytes;
        region->thread_bytes += bytes_of(self, own->buffer, own->capacity + IG_WINDOW_ALIGNMENT);
    }
    return region->thread_bytes * ig_lesser(self->planner->target->threads, region->tile_count) <=
           room;
}

/* Leaves out the buffers that the members only read. */
static void forget_inputs(candidate *self) {
    ig_region *region = &self->region;
    int numbers[IG_MAX_INTERMEDIATES], count = 0;
    for (int k = 0; k < region->intermediate_count; k++) {
        numbers[k] = is_inside(self, k) ? count : IG_NONE;
        if (numbers[k] != IG_NONE) self->intermediates[count++] = self->intermediates[k];
    }
    region->intermediate_count = count;
    ig_footprint *next = self->footprints;
    for (int k = region->member_count - 1; k >= 0; k--) {
        ig_member *member = &region->members[k];
        ig_footprint *first = next;
        for (int n = 0; n < member->footprint_count; n++) {
            ig_footprint footprint = member->footprints[n];
            footprint.intermediate = numbers[footprint.intermediate];
            if (footprint.intermediate != IG_NONE) *next++ = footprint;
        }
        member->footprints = first;
        member->footprint_count = (int)(next - first);
    }
}

static void keep(const candidate *self) {
    ig_planner *planner = self->planner;
    ig_step *steps = &planner->plan->steps[first_step(self)];
    ig_region *region = ig_planner_copy(planner, &self->region, sizeof *region);
    region->members =
        ig_planner_copy(planner, region->members, sizeof(ig_member) * (size_t)region->member_count);
    region->intermediates =
        ig_planner_copy(planner, region->intermediates,
                        sizeof(ig_intermediate) * (size_t)region->intermediate_count);
    for (int k = 0; k < region->intermediate_count; k++)
        planner->plan->buffers[region->intermediates[k].buffer].window =
            region->intermediates[k].capacity;
    for (int k = 0; k < region->member_count; k++) {
        ig_member *member = &region->members[k];
        member->footprints = ig_planner_copy(
            planner, member->footprints, sizeof(ig_footprint) * (size_t)member->footprint_count);
        if (weights_of(self)[k].may_wrap)
            ig_drop_periodic_borders(planner, member, &steps[k].kernel);
    }
    steps->region = region;
}

/* Keeps the longest region found that ends before step `end`, and returns its length; or else
 * how many steps to pass over. Among many tiny ones, trying each end would be most of planning. */
static int form_region(candidate *self, int end) {
    self->end = end;
    self->footprint_count = 0;
    self->region = (ig_region){.intermediates = self->intermediates};
    while (add_member(self)) {
    }
    if (self->region.member_count == IG_MAX_MEMBERS && cycles_of(self) < (double)IG_TASK_CYCLES)
        return IG_MAX_MEMBERS / 2;
    for (int most = IG_MAX_MEMBERS; self->region.member_count;
         most = self->region.member_count / 2) {
        trim(self, most);
        if (cycles_of(self) < 4 * IG_TASK_CYCLES) break;
        forget_inputs(self);
        sizes bytes = measure(self);
        if (bytes.largest && bytes.total < IG_SCALED(self->planner->target->caches.l1)) break;
        if (!choose_tiles(self, bytes) || !lay_out_windows(self, bytes.room) || skips_checks(self))
            continue;
        keep(self);
        return self->region.member_count;
    }
    return 1;
}

void ig_form_regions(ig_planner *planner, const ig_life *lives) {
    const ig_plan *plan = planner->plan;
    int64_t largest = 0;
    for (int buffer = 0; buffer < plan->buffer_count; buffer++)
        largest =
            ig_larger(largest, plan->buffers[buffer].count * ig_width(plan->buffers[buffer].dtype));
    if (largest < IG_SCALED(planner->target->caches.l1)) return;
    candidate self;
    self.planner = planner;
    self.lives = lives;
    for (int end = plan->step_count; end > 0;) end -= form_region(&self, end);
}
