/* Sorts tiles in shared memory with a bitonic network, and keeps the first of each. A block holds
 * IG_TILE keys: one tile, or several short rows. Equal keys are ordered by where they came from, so
 * the sort is stable. Keys are unsigned, and in order once they are flipped by `flip`. */

typedef struct {
    i64 rows, length; /* of the input */
    i64 tiles;        /* in a row */
    int tile_bits;
    i64 kept;        /* of each tile, or all of a last one that is shorter */
    i64 kept_length; /* of a row of the output */
    IG_KEY flip;
} ig_tiling;

IG_FUNCTION void ig_order_tiles(IG_LOCAL IG_KEY *keys, IG_LOCAL u16 *places, int size) {
    for (int run = 2; run <= size; run *= 2)
        for (int apart = run / 2; apart > 0; apart /= 2) {
            IG_BARRIER();
            for (int pair = IG_THREAD; pair < IG_TILE / 2; pair += 256) {
                int low = 2 * pair - (pair & (apart - 1));
                int high = low ^ (2 * apart == run ? run - 1 : apart);
                IG_KEY a = keys[low], b = keys[high];
                u16 from_a = places[low], from_b = places[high];
                if (a < b || (a == b && from_a < from_b)) continue;
                keys[low] = b, keys[high] = a;
                places[low] = from_b, places[high] = from_a;
            }
        }
    IG_BARRIER();
}

/* `origins` says where the input's keys came from, unless it is null. Either output may be null. */
IG_FUNCTION void ig_sort_tiles(ig_tiling shape, const IG_GLOBAL IG_KEY *input,
                               const IG_GLOBAL i64 *origins, IG_GLOBAL IG_KEY *values,
                               IG_GLOBAL i64 *indices, IG_LOCAL IG_KEY *keys,
                               IG_LOCAL u16 *places) {
    const int size = 1 << shape.tile_bits;
    const i64 first_row = (i64)(IG_BLOCK_INDEX / (int)shape.tiles) * (IG_TILE >> shape.tile_bits);
    const i64 tile = IG_BLOCK_INDEX % (int)shape.tiles, start = tile * size;
    for (int i = IG_THREAD; i < IG_TILE; i += 256) {
        i64 row = first_row + (i >> shape.tile_bits), column = start + (i & (size - 1));
        bool inside = row < shape.rows && column < shape.length;
        keys[i] = inside ? (IG_KEY)(input[row * shape.length + column] ^ shape.flip) : (IG_KEY)-1;
        places[i] = (u16)(i & (size - 1));
    }
    ig_order_tiles(keys, places, size);
    for (int i = IG_THREAD; i < IG_TILE; i += 256) {
        i64 row = first_row + (i >> shape.tile_bits), rank = i & (size - 1);
        if (row >= shape.rows || rank >= shape.kept || start + rank >= shape.length) continue;
        i64 to = row * shape.kept_length + tile * shape.kept + rank, column = start + places[i];
        if (values) values[to] = keys[i] ^ shape.flip;
        if (indices) indices[to] = origins ? origins[row * shape.length + column] : column;
    }
}
