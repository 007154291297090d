/* Copies an operand that the ring cannot read in place, as [matrix][plane][line][pitch bytes]. The
 * pitch is a multiple of 128, and what pads a line is never read. */

/* Integers: a line is a row of the left or a column of the right. A block splits 128 depths of 64
 * lines into planes. */
IG_FUNCTION void ig_pack_planes(u8 *image, ig_source source, ig_factor factor, i64 depth,
                                u32 block) {
    const u32 steps = (u32)((depth + 127) / 128), groups = (u32)((factor.outer + 63) / 64);
    /* Neighbouring blocks and threads follow the operand's denser axis. */
    const u32 inner = ig_take_u32(&block, source.along_depth ? steps : groups);
    const u32 middle = ig_take_u32(&block, source.along_depth ? groups : steps);
    const i64 step = source.along_depth ? inner : middle,
              group = source.along_depth ? middle : inner;
    const int quad = source.along_depth ? IG_THREAD / 16 : IG_THREAD % 8 + IG_THREAD / 128 * 8;
    const int eighth = source.along_depth ? IG_THREAD % 16 : IG_THREAD / 8 % 16;

    const i64 outer = 64 * group + 4 * quad, first = 128 * step + 8 * eighth, pitch = 128LL * steps;
    u32 words[IG_PATCH_WORDS], planes[8][8];
    ig_load_patch(words, source, factor, ig_position(factor, block, outer, first),
                  factor.outer - outer, depth - first);
    ig_split_patch(planes, words, source);

    image += ((i64)block * source.planes * factor.outer + outer) * pitch + first;
    IG_UNROLL
    for (int plane = 0; plane < source.planes; plane++, image += factor.outer * pitch) {
        IG_UNROLL
        for (int i = 0; i < 4; i++) {
            const u32x2 two = {planes[plane][2 * i], planes[plane][2 * i + 1]};
            if (outer + i < factor.outer) *(u32x2 *)(image + i * pitch) = two;
        }
    }
}

/* Floats: a line runs along the denser axis, which the factor calls its depth. A block copies 256
 * bytes of 16 lines. */
IG_FUNCTION void ig_pack_floats(u8 *image, ig_source source, ig_factor factor, i64 depth,
                                u32 block) {
    const int count = 16 / source.width;
    const i64 pitch = (depth * source.width + 127) / 128 * 128;
    const i64 piece = ig_take_u32(&block, (u32)((pitch + 255) / 256)) * 16LL + IG_THREAD % 16;
    const i64 line = ig_take_u32(&block, (u32)((factor.outer + 15) / 16)) * 16LL + IG_THREAD / 16;
    if (line >= factor.outer || piece * count >= depth) return;
    const u8 *from = source.base + ig_position(factor, block, line, piece * count) * source.width;
    const int live = (int)min(depth - piece * count, (i64)count);
    u32 words[4] = {0};
    if (source.alignment && live == count) {
        ig_load_run(words, 4, from, source.alignment);
    } else {
        IG_UNROLL
        for (int i = 0; i < count; i++)
            if (i < live)
                ig_load_element(words, i, from + i * factor.depth_stride * source.width,
                                source.width);
    }
    const u32x4 four = {words[0], words[1], words[2], words[3]};
    *(u32x4 *)(image + (block * factor.outer + line) * pitch + 16 * piece) = four;
}
