/* Packs an operand as [matrix][plane][step][line][128 bytes of depth], padded with zeros. A line is
 * a row of the left or a column of the right, so any tile's share of a step is one run of memory.
 *
 * Its order is the one that the tensor cores read from shared memory without conflicts: the eight
 * 16-byte pieces of line n are placed by exclusive or with n % 8. Within each 16 lines, row or
 * column 4q + i is line 8 (i / 2) + 2q + i % 2, which gives each thread sums in four neighbouring
 * columns. */

/* A block packs 64 lines of one step. `lines` counts those of a step, with the padding. */
IG_FUNCTION void ig_pack(u8 *image, ig_source source, ig_factor factor, i64 lines, i64 depth,
                         u32 block) {
    const u32 steps = (u32)((depth + 127) / 128), groups = (u32)(lines / 64);
    /* Neighbouring blocks and threads follow the operand's denser axis. */
    const u32 inner = ig_take_u32(&block, source.along_depth ? steps : groups);
    const u32 middle = ig_take_u32(&block, source.along_depth ? groups : steps);
    const i64 step = source.along_depth ? inner : middle,
              group = source.along_depth ? middle : inner;
    const int quad = source.along_depth ? IG_THREAD / 16 : IG_THREAD % 8 + IG_THREAD / 128 * 8;
    const int eighth = source.along_depth ? IG_THREAD % 16 : IG_THREAD / 8 % 16;

    const i64 outer = 64 * group + 4 * quad, first = 128 * step + 8 * eighth;
    u32 words[IG_PATCH_WORDS], planes[8][8];
    ig_load_patch(words, source, factor, ig_position(factor, block, outer, first),
                  factor.outer - outer, depth - first);
    ig_split_patch(planes, words, source);

    image += (((i64)block * source.planes * steps + step) * lines + 64 * group) * 128;
    IG_UNROLL
    for (int plane = 0; plane < source.planes; plane++, image += steps * lines * 128) {
        IG_UNROLL
        for (int i = 0; i < 4; i++) {
            const int line = quad / 4 * 16 + i / 2 * 8 + quad % 4 * 2 + i % 2;
            const u32x2 two = {planes[plane][2 * i], planes[plane][2 * i + 1]};
            *(u32x2 *)(image + line * 128 + (8 * eighth ^ line % 8 * 16)) = two;
        }
    }
}
