/* A bitonic network in shared memory, for what is too short to repay a radix sort's counters. In a
 * round a thread loads IG_FAN items, and takes them through IG_FAN_BITS steps in its registers.
 * The kernel defines IG_FAN_BITS. */
#define IG_FAN (1 << IG_FAN_BITS)

/* Where an item lies among its 32 neighbours, so that no round meets a bank conflict. */
#define IG_SWIZZLE(index) (IG_FAN_BITS > 1 ? (index) ^ ((index) >> IG_FAN_BITS & 31) : (index))

/* Orders each held item and the one whose number differs by `flip`, the highest bit of which is
 * `apart`. */
IG_FUNCTION void ig_order_pairs(ig_item *held, int apart, int flip) {
    IG_UNROLL
    for (int low = 0; low < IG_FAN; low++) {
        if (low & apart) continue;
        const ig_item a = held[low], b = held[low ^ flip];
        held[low] = ig_earlier(a, b);
        held[low ^ flip] = ig_later(a, b);
    }
}

/* Takes `steps` steps, the last of which pairs items 2^`shift` apart. The first step of a merge is
 * `mirrored`: it pairs the items of two runs from the outside in. */
IG_FUNCTION void ig_order_round(IG_LOCAL ig_item *items, int count, int shift, int steps,
                                bool mirrored) {
    IG_NO_UNROLL
    for (int fan = IG_THREAD; fan < count >> IG_FAN_BITS; fan += 256) {
        const int below = (1 << shift) - 1, first = (fan & ~below) << IG_FAN_BITS | (fan & below);
        const int halves[2] = {IG_SWIZZLE(first), IG_SWIZZLE(mirrored ? first ^ below : first)};
        ig_item held[IG_FAN];
        IG_UNROLL
        for (int i = 0; i < IG_FAN; i++)
            held[i] = items[halves[2 * i / IG_FAN] ^ IG_SWIZZLE(i << shift)];
        IG_UNROLL
        for (int step = IG_FAN_BITS; step > 0; step--) {
            if (step == steps && mirrored)
                ig_order_pairs(held, 1 << step >> 1, (1 << step) - 1);
            else if (step <= steps)
                ig_order_pairs(held, 1 << step >> 1, 1 << step >> 1);
        }
        IG_UNROLL
        for (int i = 0; i < IG_FAN; i++)
            items[halves[2 * i / IG_FAN] ^ IG_SWIZZLE(i << shift)] = held[i];
    }
}

/* Sorts each run of `size` among `count` items, which are placed by IG_SWIZZLE. Both are powers of
 * two, and `count` is at least IG_FAN. It starts and ends at a barrier. */
IG_FUNCTION void ig_order_runs(IG_LOCAL ig_item *items, int count, int size) {
    for (int bits = 1; 1 << bits <= size; bits++) {
        for (int left = bits; left > 0; left -= IG_FAN_BITS) {
            const int steps = min(left, IG_FAN_BITS);
            IG_BARRIER();
            ig_order_round(items, count, left - steps, steps, left == bits);
        }
    }
    IG_BARRIER();
}

/* A block takes as many rows, each padded to 2^`bits`, as make `count` items. */
IG_FUNCTION void ig_sort_short_rows(ig_sorting job, int bits, IG_LOCAL ig_item *items, int count) {
    const i64 first = (i64)IG_BLOCK_INDEX * (count >> bits);
    const int rows = (int)min(job.rows - first, (i64)(count >> bits));
    const int length = (int)job.length, kept = (int)job.kept;
    job = ig_at_row(job, first);
    IG_UNROLL
    for (int start = 0; start < count; start += 256) {
        const int i = start + IG_THREAD, row = i >> bits, column = i & ((1 << bits) - 1);
        const bool inside = row < rows && column < length;
        const ig_item item =
            ig_item_from(job, job.input[inside ? row * length + column : 0], column);
        items[IG_SWIZZLE(i)] = inside ? item : IG_PADDING;
    }
    ig_order_runs(items, count, 1 << bits);
    IG_UNROLL
    for (int start = 0; start < count; start += 256) {
        const int i = start + IG_THREAD, row = i >> bits, rank = i & ((1 << bits) - 1);
        if (row < rows && rank < kept) ig_write_item(job, row * kept + rank, items[IG_SWIZZLE(i)]);
    }
}
