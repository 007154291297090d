/* Accumulates into memory that other threads accumulate into. The kernel defines IG_VALUE, its
 * IG_BITS, IG_COMBINE, IG_IDENTITY and IG_ADDS; IG_WORD, the same type at 32 bits or more; and
 * IG_ATOMIC and IG_POST, where an instruction combines words. For floats it defines IG_FROM_BITS
 * and IG_TO_BITS. */
#ifndef IG_FROM_BITS
#define IG_FROM_BITS (IG_VALUE)
#define IG_TO_BITS (ig_cell)
#endif

#if IG_BITS == 64
#define IG_SWAP_IF ig_atomic_swap_if_64
typedef u64 ig_cell;
#else
#define IG_SWAP_IF ig_atomic_swap_if_32
typedef u32 ig_cell;
#endif

IG_FUNCTION void ig_accumulate(IG_GLOBAL IG_VALUE *target, IG_VALUE value) {
#if IG_BITS >= 32 && defined(IG_ATOMIC)
    IG_POST(target, value);
#else
    const u32 excess = (u32)(size_t)target % sizeof(ig_cell), shift = 8 * excess;
    IG_GLOBAL ig_cell *cell = (IG_GLOBAL ig_cell *)((IG_GLOBAL u8 *)target - excess);
    const ig_cell ones = ~(ig_cell)0 >> (8 * sizeof(ig_cell) - IG_BITS);
#if IG_ADDS
    /* Adds to the whole word, then takes back each carry that this sent into a neighbour. Unlike a
     * loop that swaps, it ends within four rounds however many threads meet here. */
    for (u32 addend = (u32)value << shift; addend;) {
        u32 old = ig_atomic_add_32(cell, addend);
        addend = ((old ^ addend ^ (old + addend)) & (0xFFFFFFFFU / ones - 1)) * ones;
    }
#else
    /* A stale value will do, from the nearest cache: an update that leaves it as it is does the
     * same to every later one. */
    for (ig_cell old = *cell;;) {
        ig_cell combined = IG_TO_BITS(IG_COMBINE(IG_FROM_BITS(old >> shift), value)) & ones;
        ig_cell wanted = (old & ~(ones << shift)) | combined << shift;
        ig_cell found = wanted == old ? old : IG_SWAP_IF(cell, old, wanted);
        if (found == old) return;
        old = found;
    }
#endif
#endif
}

#ifdef IG_BIN_BYTES
/* A block's own copy of a small target. Each element has 2^replica_bits bins, for threads to take
 * in turn, which keeps them off each other's banks. Shared memory adds only 32 bits natively, so
 * wider sums are kept as two halves, unless IG_SMALL_SUMS says that they never reach the upper one.
 */
#ifdef IG_SMALL_SUMS
typedef u32 ig_bin;
#define IG_READ_BIN(bins, place) (bins)[place]
#elif IG_BITS == 64 && IG_ADDS
typedef u32 ig_bin;
#define IG_UPPER (IG_BIN_BYTES / 8)
#define IG_READ_BIN(bins, place) ((u64)(bins)[IG_UPPER + (place)] << 32 | (bins)[place])
#else
typedef IG_WORD ig_bin;
#define IG_READ_BIN(bins, place) (IG_VALUE)(bins)[place]
#endif

IG_FUNCTION void ig_clear_bins(IG_LOCAL ig_bin *bins, int count, int replica_bits) {
    for (int place = IG_THREAD; place < count << replica_bits; place += 256) {
        bins[place] = IG_IDENTITY;
#ifdef IG_UPPER
        bins[IG_UPPER + place] = 0;
#endif
    }
    IG_BARRIER();
}

IG_FUNCTION void ig_add_to_bin(IG_LOCAL ig_bin *bins, int element, int replica_bits,
                               IG_VALUE value) {
    IG_LOCAL ig_bin *bin =
        bins + (element << replica_bits) + (IG_THREAD & ((1 << replica_bits) - 1));
#ifdef IG_SMALL_SUMS
    ig_atomic_add_32(bin, (u32)value);
#elif defined(IG_UPPER)
    u32 lower = (u32)value;
    u32 upper = (u32)(value >> 32) + (ig_atomic_add_32(bin, lower) + lower < lower);
    if (upper) ig_atomic_add_32(bin + IG_UPPER, upper);
#else
    IG_ATOMIC(bin, (IG_WORD)value);
#endif
}

IG_FUNCTION void ig_empty_bins(IG_LOCAL ig_bin *bins, int count, int replica_bits,
                               IG_GLOBAL IG_VALUE *target) {
    IG_BARRIER();
    for (int element = IG_THREAD; element < count; element += 256) {
        IG_VALUE value = IG_IDENTITY;
        for (int replica = 0; replica < 1 << replica_bits; replica++) {
            int place =
                (element << replica_bits) + ((replica + IG_THREAD) & ((1 << replica_bits) - 1));
            value = IG_COMBINE(value, IG_READ_BIN(bins, place));
        }
        if (value != IG_IDENTITY) ig_accumulate(target + element, value);
    }
}
#endif
