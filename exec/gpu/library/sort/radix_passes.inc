/* A radix sort of rows that are longer than a tile. Each pass orders every tile by one digit, and
 * writes each digit's items after those of the tiles before. A table has 256 numbers in a line.
 *
 * On CUDA a block waits for those with lower tickets, to learn that place. So one count serves
 * all passes, a pass is one launch, and a digit that all keys share needs none. OpenCL does not
 * promise that they go on meanwhile: there each pass counts its segments first, and a block takes
 * the tiles of a segment in turn. */

typedef struct {
    int segments;      /* of a row; each has a block */
    i64 span;          /* of a segment */
    int lowest, shift; /* as in ig_step */
} ig_pass;

IG_FUNCTION void ig_count_item(ig_item item, int shift, IG_LOCAL u32 *counts) {
    IG_UNROLL
    for (int digit = 0; digit < IG_DIGITS; digit++)
        ig_atomic_add_32(counts + digit * 256 + ig_digit(item, shift + 8 * digit), 1U);
}

/* Counts IG_DIGITS digits of the block's segment, each in a line of `table`: on CUDA the row's,
 * which starts as zeros, and on OpenCL its own. Gives the bits in which this thread's keys differ
 * from the first of the row. */
IG_FUNCTION IG_KEY ig_count_segment(ig_sorting job, ig_pass pass, IG_GLOBAL IG_PLACE *table,
                                    IG_LOCAL u32 *counts) {
    enum { IN_FLIGHT = 16 };
    job = ig_at_row(job, IG_BLOCK_INDEX / pass.segments);
    const i64 start = IG_BLOCK_INDEX % pass.segments * pass.span;
    const int count = (int)min(pass.span, job.length - start);
    const IG_KEY first = ig_key_of(ig_item_from(job, job.input[0], 0));
    IG_KEY differences = 0;
    for (int i = IG_THREAD; i < IG_DIGITS * 256; i += 256) counts[i] = 0;
    IG_BARRIER();
    int at = IG_THREAD;
    for (; at + 256 * (IN_FLIGHT - 1) < count; at += 256 * IN_FLIGHT) {
        ig_item items[IN_FLIGHT];
        IG_UNROLL
        for (int i = 0; i < IN_FLIGHT; i++)
            items[i] = ig_item_from(job, job.input[start + at + 256 * i], 0);
        IG_UNROLL
        for (int i = 0; i < IN_FLIGHT; i++) {
            ig_count_item(items[i], pass.shift, counts);
            differences |= ig_key_of(items[i]) ^ first;
        }
    }
    for (; at < count; at += 256) {
        const ig_item item = ig_item_from(job, job.input[start + at], 0);
        ig_count_item(item, pass.shift, counts);
        differences |= ig_key_of(item) ^ first;
    }
    IG_BARRIER();
#if IG_CUDA
    table += (i64)(IG_BLOCK_INDEX / pass.segments) * IG_DIGITS * 256;
    for (int i = IG_THREAD; i < IG_DIGITS * 256; i += 256)
        if (counts[i]) IG_POST_PLACE(table + i, (IG_PLACE)counts[i]);
#else
    table[(i64)IG_BLOCK_INDEX * 256 + IG_THREAD] = counts[IG_THREAD];
#endif
    return differences;
}

/* Turns counts into the places where each digit starts in the row, with a block for each row and
 * digit. CUDA needs them for the row, in `starts`, and OpenCL for each segment, in `table`. Gives
 * the count of this thread's value of the digit. */
IG_FUNCTION IG_PLACE ig_place_digits(ig_pass pass, IG_GLOBAL IG_PLACE *table,
                                     IG_GLOBAL IG_PLACE *starts, IG_LOCAL ig_tile *tile) {
#if IG_CUDA
    const IG_PLACE total = table[(i64)IG_BLOCK_INDEX * 256 + IG_THREAD];
    starts[(i64)IG_BLOCK_INDEX * 256 + IG_THREAD] = ig_sum_before(tile, total);
#else
    IG_GLOBAL IG_PLACE *own = table + (i64)IG_BLOCK_INDEX * pass.segments * 256 + IG_THREAD;
    IG_PLACE total = 0;
    _Pragma("unroll 32") for (int segment = 0; segment < pass.segments; segment++) total +=
        own[segment * 256];
    IG_PLACE place = ig_sum_before(tile, total);
    for (int segment = 0; segment < pass.segments; segment++) {
        const IG_PLACE count = own[segment * 256];
        own[segment * 256] = place;
        place += count;
    }
#endif
    return total;
}

/* `places` says, for each digit, how far its items move from their places in the tile. */
IG_FUNCTION void ig_write_from_tile(ig_sorting job, IG_LOCAL ig_tile *tile, int which, int shift) {
    const ig_item item = tile->items[which];
    const IG_PLACE place = tile->places[ig_digit(item, shift)] + which;
    if (IG_KEEPS_ALL || place < (IG_PLACE)job.kept) ig_write_item(job, place, item);
}

IG_FUNCTION void ig_write_tile(ig_sorting job, IG_LOCAL ig_tile *tile, ig_step step) {
    IG_UNROLL
    for (int i = 0; i < IG_TILE; i += IG_THREADS)
        if (step.whole || i < step.count - IG_THREAD)
            ig_write_from_tile(job, tile, i + IG_THREAD, step.shift);
}

#if IG_CUDA
/* A tile's state for a digit is zero at first, then its own count, then the place after its items.
 * One word holds the number and the flag that says which, so no fence is needed. */
#define IG_OWN_COUNT ((IG_PLACE)1 << (8 * sizeof(IG_PLACE) - 2))
#define IG_NEXT_PLACE (2 * IG_OWN_COUNT)

IG_FUNCTION void ig_clear_states(IG_PLACE *states, i64 lines) {
    for (i64 line = IG_BLOCK_INDEX; line < lines; line += gridDim.x)
        states[line * 256 + IG_THREAD] = 0;
}

/* Which pass a launch makes. */
typedef struct {
    int digit;        /* -1 for none */
    int before, left; /* the passes before it, and those from it on */
} ig_turn;

/* `varying` has a bit for each digit in which keys differ. Of `digits` launches the first reads the
 * input and the last writes the result, so those two always make a pass. */
IG_FUNCTION ig_turn ig_turn_of(u32 varying, int launch, int digits) {
    while (__popc(varying) < min(digits, 2)) varying |= varying + 1;
    const int passes = __popc(varying), before = launch == digits - 1 ? passes - 1 : launch;
    if (launch < digits - 1 && launch >= passes - 1) return {-1};
    for (int i = 0; i < before; i++) varying &= varying - 1;
    return {__ffs(varying) - 1, before, passes - before};
}

/* Adds up the states of the `before` tiles before `own`, back to the nearest that has its place.
 * Tens of tiles start while one load is under way, so several are read at a time. */
IG_FUNCTION IG_PLACE ig_look_back_for_place(const volatile IG_PLACE *own, int before) {
    enum { WINDOW = 8 };
    IG_PLACE place = 0;
    for (int back = 1;; back += WINDOW) {
        IG_PLACE states[WINDOW];
        IG_UNROLL
        for (int i = 0; i < WINDOW; i++) states[i] = own[-256 * (i64)min(back + i, before)];
        IG_UNROLL
        for (int i = 0; i < WINDOW; i++) {
            while (!states[i]) states[i] = own[-256 * (i64)(back + i)];
            place += states[i] & (IG_OWN_COUNT - 1);
            if (states[i] & IG_NEXT_PLACE) return place;
        }
    }
}

/* A segment is one tile. `states` has a line for each, and `next_states` is cleared for the next
 * pass. A row's last tile is padded, so that most of the code, which is slow to compile, is
 * that of a whole one. */
IG_FUNCTION void ig_sweep(ig_sorting job, ig_pass pass, int digits, const IG_PLACE *starts,
                          IG_PLACE *states, IG_PLACE *next_states, ig_tile *tile) {
    const int block = ig_take_ticket(), row = block / pass.segments, index = block % pass.segments;
    const i64 own = (i64)block * 256 + IG_THREAD, first = (i64)index * IG_TILE;
    const ig_step whole = {pass.lowest, pass.shift, IG_TILE, true};
    const ig_step real = {pass.lowest, pass.shift, (int)min(job.length - first, (i64)IG_TILE)};
    volatile IG_PLACE *state = states + own;
    ig_item held[IG_HELD];
    job = ig_at_row(job, row);
    starts += ((i64)row * digits + (pass.shift - pass.lowest) / 8) * 256 + IG_THREAD;
    if (IG_WRITES_ITEMS && IG_HAS_DIGIT) next_states[own] = 0;
    if (real.count == IG_TILE)
        ig_hold_tile(job, first, whole, held);
    else
        ig_hold_tile(job, first, real, held);
    IG_PLACE place = IG_HAS_DIGIT && !index ? *starts : 0;
    const u32 total = ig_count_tile(tile, held, whole);
    if (IG_HAS_DIGIT) *state = index ? IG_OWN_COUNT | total : IG_NEXT_PLACE | (place + total);
    const u32 start_in_tile = ig_start_counters(tile, total);
    if (real.count == IG_TILE) {
        ig_place_items(tile, held, whole);
    } else {
        ig_place_singly(tile, held, real);
        for (int i = real.count + IG_THREAD; i < IG_TILE; i += IG_THREADS)
            tile->items[i] = IG_PADDING;
    }
    if (IG_HAS_DIGIT) {
        if (index) place = ig_look_back_for_place(state, index);
        *state = IG_NEXT_PLACE | (place + total);
        tile->places[IG_THREAD] = place - start_in_tile;
    }
    ig_stabilise_tile(tile, whole);
    if (real.count == IG_TILE) {
        ig_write_tile(job, tile, whole);
    } else {
        IG_NO_UNROLL
        for (int i = IG_THREAD; i < real.count; i += IG_THREADS)
            ig_write_from_tile(job, tile, i, pass.shift);
    }
}
#else
IG_FUNCTION void ig_move_segment(ig_sorting job, ig_pass pass, const IG_GLOBAL IG_PLACE *table,
                                 IG_LOCAL ig_tile *tile) {
    const i64 first = IG_BLOCK_INDEX % pass.segments * pass.span;
    const i64 end = min(first + pass.span, job.length);
    IG_PLACE place = table[(i64)IG_BLOCK_INDEX * 256 + IG_THREAD];
    job = ig_at_row(job, IG_BLOCK_INDEX / pass.segments);
    for (i64 column = first; column < end; column += IG_TILE) {
        const ig_step step = {0, pass.shift, (int)min(end - column, (i64)IG_TILE), false};
        ig_item held[IG_HELD];
        ig_hold_tile(job, column, step, held);
        const u32 total = ig_count_tile(tile, held, step);
        const u32 start = ig_start_counters(tile, total);
        ig_place_items(tile, held, step);
        tile->places[IG_THREAD] = place - start;
        place += total;
        ig_stabilise_tile(tile, step);
        ig_write_tile(job, tile, step);
    }
}
#endif
