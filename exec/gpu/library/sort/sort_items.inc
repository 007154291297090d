/* What every sorting kernel moves. An item is a key, with its column below it if indices are
 * wanted, so that the stable order of keys is the plain order of items. Keys are unsigned, and in
 * order once they are flipped by `flip`. */

#if IG_CUDA
/* Without launch bounds the compiler uses so many registers that too few blocks are resident. */
#undef IG_ENTRY
#define IG_ENTRY(threads) extern "C" __global__ void __launch_bounds__(threads, IG_RESIDENT_BLOCKS)
#endif

#if IG_ITEM_BITS == 128
typedef struct __attribute__((aligned(16))) {
    u64 column, key;
} ig_item;

IG_FUNCTION ig_item ig_item_of(IG_KEY key, i64 column) {
    ig_item item = {(u64)column, key};
    return item;
}
IG_FUNCTION IG_KEY ig_key_of(ig_item item) { return (IG_KEY)item.key; }
IG_FUNCTION i64 ig_column_of(ig_item item) { return (i64)item.column; }
IG_FUNCTION bool ig_precedes(ig_item a, ig_item b) {
    return a.key < b.key || (a.key == b.key && a.column < b.column);
}
IG_FUNCTION ig_item ig_masked(ig_item item, IG_KEY mask) {
    return ig_item_of((IG_KEY)item.key & mask, (i64)item.column);
}
#else
#define IG_COLUMN_BITS (IG_ITEM_BITS - IG_KEY_BITS)
#define IG_COLUMN_MASK (((IG_ITEM)1 << IG_COLUMN_BITS) - 1)
typedef IG_ITEM ig_item;

IG_FUNCTION ig_item ig_item_of(IG_KEY key, i64 column) {
    return (ig_item)((ig_item)key << IG_COLUMN_BITS | ((ig_item)column & IG_COLUMN_MASK));
}
IG_FUNCTION IG_KEY ig_key_of(ig_item item) { return (IG_KEY)(item >> IG_COLUMN_BITS); }
IG_FUNCTION i64 ig_column_of(ig_item item) { return (i64)(item & IG_COLUMN_MASK); }
IG_FUNCTION bool ig_precedes(ig_item a, ig_item b) { return a < b; }
IG_FUNCTION ig_item ig_masked(ig_item item, IG_KEY mask) { return item & ig_item_of(mask, -1); }
#endif

IG_FUNCTION ig_item ig_earlier(ig_item a, ig_item b) { return ig_precedes(b, a) ? b : a; }
IG_FUNCTION ig_item ig_later(ig_item a, ig_item b) { return ig_precedes(b, a) ? a : b; }

/* An item that sorts after all others. */
#define IG_PADDING ig_item_of((IG_KEY)-1, -1)

/* The first launch of a step reads keys, and the last writes values, indices or both. Items pass
 * between them. */
#if IG_READS_ITEMS
typedef ig_item ig_source;
#else
typedef IG_KEY ig_source;
#endif

typedef struct {
    const IG_GLOBAL ig_source *input;
    IG_GLOBAL ig_item *items;
    IG_GLOBAL IG_KEY *values;
    IG_GLOBAL i64 *indices;
    i64 rows, length, kept; /* `length` is of a row of the input, and `kept` of the output */
    IG_KEY flip;
} ig_sorting;

IG_FUNCTION ig_item ig_item_from(ig_sorting job, ig_source source, i64 column) {
#if IG_READS_ITEMS
    return source;
#else
    return ig_item_of(source ^ job.flip, column);
#endif
}

/* Makes `row` the first. */
IG_FUNCTION ig_sorting ig_at_row(ig_sorting job, i64 row) {
    job.input += row * job.length;
    if (IG_WRITES_ITEMS) job.items += row * job.kept;
    if (IG_WRITES_VALUES) job.values += row * job.kept;
    if (IG_WRITES_INDICES) job.indices += row * job.kept;
    return job;
}

IG_FUNCTION void ig_write_item(ig_sorting job, i64 place, ig_item item) {
    if (IG_WRITES_ITEMS) job.items[place] = item;
    if (IG_WRITES_VALUES) job.values[place] = (IG_KEY)(ig_key_of(item) ^ job.flip);
    if (IG_WRITES_INDICES) job.indices[place] = ig_column_of(item);
}
