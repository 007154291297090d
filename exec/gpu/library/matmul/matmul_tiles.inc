/* A block of 16 by 16 threads multiplies out a square tile, IG_SPAN by IG_SPAN for each thread.
 * Operands pass through shared memory in slabs of depth 16, and the next slab is fetched while this
 * one is multiplied. Each sum is added in the order of the depth.
 *
 * Where the kernel defines IG_DOT, both operands are bytes, and an entry of a slab packs four
 * depths. */
#ifdef IG_DOT
#define IG_PACK 4
IG_FUNCTION u32 ig_pack_bytes(const IG_GLOBAL u8 *from, i64 at, i64 stride, int wanted) {
    u32 word = 0;
    IG_UNROLL
    for (int i = 0; i < 4; i++) {
        const u32 byte = from[i < wanted ? at + i * stride : 0]; /* a branch would wait for each */
        word |= (i < wanted ? byte : 0) << 8 * i;
    }
    return word;
}
#define IG_ENTRY_AT(from, at, stride, wanted)                                                      \
    ig_pack_bytes((const IG_GLOBAL u8 *)(from), at, stride, wanted)
#else
#define IG_PACK 1
#define IG_ENTRY_AT(from, at, stride, wanted) ((wanted) > 0 ? (IG_SUM)(from)[at] : 0)
#define IG_DOT(a, b, sum) ((sum) + (a) * (b))
#endif
#define IG_DEEP (16 * IG_PACK)

#define IG_PITCH (IG_TILE_ROWS + 4)
#define IG_SLAB (16 * IG_PITCH)

/* A thread's rows or columns come in runs, each of which is one load from shared memory. */
IG_FUNCTION int ig_owned(int thread, int i) {
    return (i / IG_RUN * 16 + thread) * IG_RUN + i % IG_RUN;
}

/* Where a thread's share of a slab lies. Neighbouring threads follow the operand's denser axis. */
IG_FUNCTION int ig_share_outer(bool along_depth, int turn) {
    return along_depth ? IG_THREAD / 16 + 16 * turn : IG_THREAD % IG_TILE_ROWS;
}
IG_FUNCTION int ig_share_depth(bool along_depth, int turn) {
    return along_depth ? IG_THREAD % 16 : IG_THREAD / IG_TILE_ROWS + 16 / IG_SPAN * turn;
}

/* `from` is the slab's corner, from which `outer` and `depth` elements are left. */
#define IG_DEFINE_FETCH(name, type, along_depth)                                                   \
    IG_FUNCTION void name(IG_SUM *share, const IG_GLOBAL type *from, ig_factor factor, i64 outer,  \
                          i64 depth) {                                                             \
        const int outer_end = (int)min(outer, (i64)IG_TILE_ROWS);                                  \
        const int depth_end = (int)min(depth, (i64)IG_DEEP);                                       \
        const i64 stride =                                                                         \
            along_depth ? 16 * factor.outer_stride : IG_DEEP / IG_SPAN * factor.depth_stride;      \
        i64 at = ig_share_outer(along_depth, 0) * factor.outer_stride +                            \
                 ig_share_depth(along_depth, 0) * IG_PACK * factor.depth_stride;                   \
        IG_UNROLL                                                                                  \
        for (int turn = 0; turn < IG_SPAN; turn++, at += stride) {                                 \
            const int wanted = ig_share_outer(along_depth, turn) < outer_end                       \
                                   ? depth_end - ig_share_depth(along_depth, turn) * IG_PACK       \
                                   : 0;                                                            \
            share[turn] = IG_ENTRY_AT(from, at, factor.depth_stride, wanted);                      \
        }                                                                                          \
    }
IG_DEFINE_FETCH(ig_fetch_left, IG_LEFT, IG_LEFT_ALONG_DEPTH)
IG_DEFINE_FETCH(ig_fetch_right, IG_RIGHT, IG_RIGHT_ALONG_DEPTH)

IG_FUNCTION void ig_put_share(IG_LOCAL IG_SUM *slab, const IG_SUM *share, bool along_depth) {
    IG_UNROLL
    for (int turn = 0; turn < IG_SPAN; turn++)
        slab[ig_share_depth(along_depth, turn) * IG_PITCH + ig_share_outer(along_depth, turn)] =
            share[turn];
}

IG_FUNCTION void ig_multiply_slabs(IG_SUM *sums, const IG_LOCAL IG_SUM *slabs) {
    _Pragma("unroll 4") for (int k = 0; k < 16; k++) {
        IG_SUM a[IG_SPAN], b[IG_SPAN];
        IG_UNROLL
        for (int i = 0; i < IG_SPAN; i++) {
            a[i] = slabs[k * IG_PITCH + ig_owned(IG_THREAD / 16, i)];
            b[i] = slabs[IG_SLAB + k * IG_PITCH + ig_owned(IG_THREAD % 16, i)];
        }
        IG_UNROLL
        for (int i = 0; i < IG_SPAN * IG_SPAN; i++)
            sums[i] = IG_DOT(a[i / IG_SPAN], b[i % IG_SPAN], sums[i]);
    }
}

IG_FUNCTION void ig_multiply(ig_product product, const IG_GLOBAL IG_LEFT *left,
                             const IG_GLOBAL IG_RIGHT *right, IG_LOCAL IG_SUM *slabs,
                             IG_KERNEL_PARAMETERS) {
    const ig_job job = ig_find_job(product, IG_BLOCK_INDEX, IG_TILE_ROWS, IG_TILE_COLUMNS);
    const i64 rows = product.left.outer - job.row, columns = product.right.outer - job.column;
    left += ig_position(product.left, job.batch, job.row, job.first);
    right += ig_position(product.right, job.batch, job.column, job.first);
    IG_SUM sums[IG_SPAN * IG_SPAN] = {0}, left_share[IG_SPAN], right_share[IG_SPAN];
    ig_fetch_left(left_share, left, product.left, rows, job.end - job.first);
    ig_fetch_right(right_share, right, product.right, columns, job.end - job.first);
    for (i64 depth = job.end - job.first; depth > 0; depth -= IG_DEEP) {
        IG_BARRIER();
        ig_put_share(slabs, left_share, IG_LEFT_ALONG_DEPTH);
        ig_put_share(slabs + IG_SLAB, right_share, IG_RIGHT_ALONG_DEPTH);
        IG_BARRIER();
        const int step = depth > IG_DEEP ? IG_DEEP : 0; /* a corner stays inside its operand */
        left += step * product.left.depth_stride, right += step * product.right.depth_stride;
        ig_fetch_left(left_share, left, product.left, rows, depth - IG_DEEP);
        ig_fetch_right(right_share, right, product.right, columns, depth - IG_DEEP);
        ig_multiply_slabs(sums, slabs);
    }
    IG_UNROLL
    for (int i = 0; i < IG_SPAN * IG_SPAN; i += IG_RUN) {
        IG_RESULT run[IG_RUN];
        IG_UNROLL
        for (int j = 0; j < IG_RUN; j++) run[j] = (IG_RESULT)sums[i + j];
        ig_store_run(product, job, ig_owned(IG_THREAD / 16, i / IG_SPAN),
                     ig_owned(IG_THREAD % 16, i % IG_SPAN), run, IG_KERNEL_ARGUMENTS);
    }
}
