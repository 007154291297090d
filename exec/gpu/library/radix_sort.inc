/* One pass of a least-significant-digit radix sort, in three kernels: count each segment's digits,
 * turn the counts into starting places, and move the keys. A digit has 8 bits, so each of a block's
 * 256 threads looks after one. `table` has a number for each row, segment and digit. */

typedef struct {
    i64 length, kept; /* of a row of the input, and of the output */
    i64 segments, span;
    int shift;
    IG_KEY flip;
} ig_pass;

IG_FUNCTION int ig_digit(ig_pass pass, IG_KEY key) {
    return (int)((IG_KEY)(key ^ pass.flip) >> pass.shift) & 255;
}

IG_FUNCTION void ig_count_digits(ig_pass pass, const IG_GLOBAL IG_KEY *input, IG_GLOBAL i64 *table,
                                 IG_LOCAL u32 *counts) {
    const i64 row = IG_BLOCK_INDEX / (int)pass.segments;
    const i64 start = IG_BLOCK_INDEX % (int)pass.segments * pass.span;
    const i64 end = min(start + pass.span, pass.length);
    counts[IG_THREAD] = 0;
    IG_BARRIER();
    for (i64 column = start + IG_THREAD; column < end; column += 256)
        ig_atomic_add_32(&counts[ig_digit(pass, input[row * pass.length + column])], 1U);
    IG_BARRIER();
    table[(i64)IG_BLOCK_INDEX * 256 + IG_THREAD] = counts[IG_THREAD];
}

/* A block for each row. */
IG_FUNCTION void ig_place_digits(ig_pass pass, IG_GLOBAL i64 *table, IG_LOCAL i64 *totals) {
    IG_GLOBAL i64 *own = table + IG_BLOCK_INDEX * pass.segments * 256 + IG_THREAD;
    i64 total = 0, place = 0;
    for (i64 segment = 0; segment < pass.segments; segment++) total += own[segment * 256];
    totals[IG_THREAD] = total;
    IG_BARRIER();
    for (int digit = 0; digit < IG_THREAD; digit++) place += totals[digit];
    for (i64 segment = 0; segment < pass.segments; segment++) {
        i64 count = own[segment * 256];
        own[segment * 256] = place;
        place += count;
    }
}

/* Takes 256 keys at a time. Each sets its bit among its digit's 8 words of `marks`, and goes after
 * the keys whose bits come before its own. The pointers are as for ig_sort_tiles. */
IG_FUNCTION void ig_move_keys(ig_pass pass, const IG_GLOBAL IG_KEY *input,
                              const IG_GLOBAL i64 *origins, IG_GLOBAL IG_KEY *values,
                              IG_GLOBAL i64 *indices, const IG_GLOBAL i64 *table,
                              IG_LOCAL i64 *places, IG_LOCAL u32 *marks) {
    const i64 row = IG_BLOCK_INDEX / (int)pass.segments;
    const i64 start = IG_BLOCK_INDEX % (int)pass.segments * pass.span;
    const i64 end = min(start + pass.span, pass.length);
    const int word = IG_THREAD / 32;
    const u32 bit = 1U << IG_THREAD % 32;
    places[IG_THREAD] = table[(i64)IG_BLOCK_INDEX * 256 + IG_THREAD];
    for (int i = 0; i < 8; i++) marks[i * 256 + IG_THREAD] = 0;
    for (i64 first = start; first < end; first += 256) {
        const i64 column = first + IG_THREAD, from = row * pass.length + min(column, end - 1);
        const IG_KEY key = input[from];
        const int digit = ig_digit(pass, key);
        IG_BARRIER();
        ig_atomic_or_32(&marks[word * 256 + digit], column < end ? bit : 0U);
        IG_BARRIER();
        i64 place = places[digit] + IG_POPCOUNT_32(marks[word * 256 + digit] & (bit - 1));
        for (int i = 0; i < word; i++) place += IG_POPCOUNT_32(marks[i * 256 + digit]);
        if (column < end && place < pass.kept) {
            if (values) values[row * pass.kept + place] = key;
            if (indices) indices[row * pass.kept + place] = origins ? origins[from] : column;
        }
        IG_BARRIER();
        for (int i = 0; i < 8; i++) {
            places[IG_THREAD] += IG_POPCOUNT_32(marks[i * 256 + IG_THREAD]);
            marks[i * 256 + IG_THREAD] = 0;
        }
    }
}
