/* Orders a tile in shared memory by one digit of 8 bits, as a step of a least-significant-digit
 * radix sort. Each of a block's IG_THREADS holds IG_HELD items, and each of the first 256 looks
 * after one digit.
 *
 * An item takes its place from its warp's counter for its digit, with one atomic addition. That is
 * stable only if a warp's lanes are served in order, which no API promises. So the tile is then
 * checked, and fixed if need be: the order of atomics decides the speed, never the result. */

#define IG_TILE (IG_THREADS * IG_HELD)
#define IG_WARPS (IG_THREADS / 32)
#define IG_LANE (IG_THREAD & 31)
#define IG_WARP (IG_THREAD >> 5)
#define IG_HAS_DIGIT (IG_THREADS == 256 || IG_THREAD < 256)
/* Where in the tile a thread's first item comes from. The rest follow, 32 apart. */
#define IG_FIRST_HELD (IG_WARP * 32 * IG_HELD + IG_LANE)

typedef struct {
    ig_item items[IG_TILE + 1];
    u32 counters[IG_WARPS][256];
    IG_PLACE places[256], warp_sums[IG_WARPS];
    u32 vote;
    int shift;
} ig_tile;

/* The items come in the order of their keys' bits from `lowest` up to the digit, and then of their
 * columns. */
typedef struct {
    int lowest, shift;
    int count;
    bool whole; /* a constant, which tells the compiler that `count` is IG_TILE */
} ig_step;

IG_FUNCTION u32 ig_digit(ig_item item, int shift) { return (u32)(ig_key_of(item) >> shift) & 255; }

/* Whether any thread of the block says so. */
IG_FUNCTION bool ig_any_thread(IG_LOCAL ig_tile *tile, bool says) {
#if IG_CUDA
    return __syncthreads_or(says);
#else
    IG_BARRIER();
    if (IG_THREAD == 0) tile->vote = 0;
    IG_BARRIER();
    if (says) ig_atomic_or_32(&tile->vote, 1U);
    IG_BARRIER();
    return tile->vote;
#endif
}

/* The sum of `own` over the digits before this thread's. It may overwrite `places`. */
IG_FUNCTION IG_PLACE ig_sum_before(IG_LOCAL ig_tile *tile, IG_PLACE own) {
    IG_PLACE sum = own;
#if IG_CUDA
    IG_UNROLL
    for (int distance = 1; distance < 32; distance *= 2) {
        const IG_PLACE other = __shfl_up_sync(~0U, sum, distance);
        if (IG_LANE >= distance) sum += other;
    }
#else
    tile->places[IG_THREAD] = own;
    IG_BARRIER();
    for (int other = IG_WARP * 32; other < IG_THREAD; other++) sum += tile->places[other];
#endif
    if (IG_LANE == 31) tile->warp_sums[IG_WARP] = sum;
    IG_BARRIER();
    IG_UNROLL
    for (int warp = 0; warp < 7; warp++) sum += warp < IG_WARP ? tile->warp_sums[warp] : 0;
    return sum - own;
}

/* Whether this thread's i-th item is part of the tile. */
IG_FUNCTION bool ig_holds(ig_step step, int i) {
    return step.whole || 32 * i < step.count - IG_FIRST_HELD;
}

IG_FUNCTION void ig_hold_tile(ig_sorting job, i64 start, ig_step step, ig_item *held) {
    const i64 first = start + IG_FIRST_HELD;
    IG_UNROLL
    for (int i = 0; i < IG_HELD; i++) {
        held[i] = IG_PADDING;
        if (ig_holds(step, i))
            held[i] = ig_item_from(job, job.input[first + 32 * i], first + 32 * i);
    }
}

/* Gives the number of items that have this thread's digit. */
IG_FUNCTION u32 ig_count_tile(IG_LOCAL ig_tile *tile, const ig_item *held, ig_step step) {
    u32 total = 0;
    IG_UNROLL
    for (int i = 0; i < 256; i += 32) tile->counters[IG_WARP][i + IG_LANE] = 0;
    if (IG_THREAD == 0) tile->shift = step.shift;
    IG_BARRIER();
    IG_UNROLL
    for (int i = 0; i < IG_HELD; i++)
        if (ig_holds(step, i))
            ig_atomic_add_32(&tile->counters[IG_WARP][ig_digit(held[i], step.shift)], 1U);
    IG_BARRIER();
    if (IG_HAS_DIGIT) {
        IG_UNROLL
        for (int warp = 0; warp < IG_WARPS; warp++) total += tile->counters[warp][IG_THREAD];
    }
    return total;
}

#if IG_CUDA && __CUDA_ARCH__ >= 700
/* Atomics on one counter take turns, so where digits repeat, one lane adds for all its peers. */
IG_FUNCTION void ig_place_by_peers(ig_tile *tile, const ig_item *held, ig_step step) {
    IG_UNROLL
    for (int i = 0; i < IG_HELD; i++) {
        const bool inside = ig_holds(step, i);
        const u32 digit = ig_digit(held[i], step.shift);
        const u32 peers = __match_any_sync(~0U, inside ? digit : 256);
        const u32 rank = __popc(peers & ((1U << IG_LANE) - 1)), last = 31 - __clz(peers);
        u32 first = 0;
        if (inside && IG_LANE == last) first = atomicAdd(&tile->counters[IG_WARP][digit], rank + 1);
        first = __shfl_sync(~0U, first, last);
        if (inside) tile->items[first + rank] = held[i];
    }
}
#endif

IG_FUNCTION void ig_place_singly(IG_LOCAL ig_tile *tile, const ig_item *held, ig_step step) {
    const int shift = tile->shift; /* or the compiler keeps each counter's address, and spills */
    IG_UNROLL
    for (int i = 0; i < IG_HELD; i++) {
        IG_LOCAL u32 *counter = &tile->counters[IG_WARP][ig_digit(held[i], shift)];
        if (ig_holds(step, i)) tile->items[ig_atomic_add_32(counter, 1U)] = held[i];
        /* Where lanes do not run in step, this bounds how far an item strays. */
        if (!IG_CUDA && i % 2) IG_BARRIER();
    }
}

/* Moves the items into the tile. ig_start_counters comes before it, and ig_stabilise_tile after. */
IG_FUNCTION void ig_place_items(IG_LOCAL ig_tile *tile, const ig_item *held, ig_step step) {
#if IG_CUDA && __CUDA_ARCH__ >= 700
    enum { MANY_PEERS = 6 }; /* lanes with one digit, which random digits almost never reach */
    step.shift = tile->shift;
    const int peers = __popc(__match_any_sync(~0U, ig_digit(held[0], step.shift)));
    if (__any_sync(~0U, ig_holds(step, 0) && peers > MANY_PEERS)) {
        ig_place_by_peers(tile, held, step);
        return;
    }
#endif
    ig_place_singly(tile, held, step);
}

/* Turns counts into places, given what ig_count_tile gave, and gives where the items with this
 * thread's digit start. */
IG_FUNCTION u32 ig_start_counters(IG_LOCAL ig_tile *tile, u32 total) {
    const u32 start = (u32)ig_sum_before(tile, total);
    if (IG_HAS_DIGIT) {
        u32 place = start;
        IG_UNROLL
        for (int warp = 0; warp < IG_WARPS; warp++) {
            const u32 counted = tile->counters[warp][IG_THREAD];
            tile->counters[warp][IG_THREAD] = place;
            place += counted;
        }
    }
    IG_BARRIER();
    return start;
}

/* IG_HELD is odd, which gives each lane its own bank. */
IG_FUNCTION bool ig_sees_inversion(IG_LOCAL ig_tile *tile, ig_step step, IG_KEY mask) {
    const int first = IG_THREAD * IG_HELD;
    bool seen = false;
    ig_item item = ig_masked(tile->items[first], mask);
    IG_UNROLL
    for (int i = 1; i <= IG_HELD; i++) {
        const ig_item next = ig_masked(tile->items[first + i], mask);
        seen |= ((step.whole && i < IG_HELD) || i < step.count - first) & ig_precedes(next, item);
        item = next;
    }
    return seen;
}

/* Swaps neighbours until the step is as good as a stable one. It starts and ends at a barrier. */
IG_FUNCTION void ig_stabilise_tile(IG_LOCAL ig_tile *tile, ig_step step) {
    const IG_KEY mask = (IG_KEY)(((u64)256 << step.shift) - ((u64)1 << step.lowest));
    /* Bare keys have no order to keep in their first step. OpenCL checks them all the same, as
     * barriers under a condition make PoCL slow to compile. */
    const bool checks = !IG_CUDA || IG_ITEM_BITS > IG_KEY_BITS || step.shift > step.lowest;
    IG_BARRIER();
    while (checks && ig_any_thread(tile, ig_sees_inversion(tile, step, mask))) {
        IG_NO_UNROLL
        for (int parity = 0; parity < 2; parity++) {
            IG_NO_UNROLL
            for (int low = 2 * IG_THREAD + parity; low + 1 < step.count; low += 2 * IG_THREADS) {
                const ig_item a = tile->items[low], b = tile->items[low + 1];
                if (ig_precedes(ig_masked(b, mask), ig_masked(a, mask)))
                    tile->items[low] = b, tile->items[low + 1] = a;
            }
            IG_BARRIER();
        }
    }
}

/* Sorts the `count` items from `start`, whose keys differ in their lowest `bits` alone. */
IG_FUNCTION void ig_sort_in_tile(ig_sorting job, i64 start, int count, int bits,
                                 IG_LOCAL ig_tile *tile) {
    ig_step step = {0, 0, count, false};
    ig_item held[IG_HELD];
    ig_hold_tile(job, start, step, held);
    IG_NO_UNROLL
    for (; step.shift < bits; step.shift += 8) {
        ig_start_counters(tile, ig_count_tile(tile, held, step));
        ig_place_items(tile, held, step);
        ig_stabilise_tile(tile, step);
        IG_UNROLL
        for (int i = 0; i < IG_HELD; i++) held[i] = tile->items[IG_FIRST_HELD + 32 * i];
    }
    step.count = (int)min(job.kept - start, (i64)count);
    IG_UNROLL
    for (int i = 0; i < IG_HELD; i++)
        if (ig_holds(step, i)) ig_write_item(job, start + IG_FIRST_HELD + 32 * i, held[i]);
}
