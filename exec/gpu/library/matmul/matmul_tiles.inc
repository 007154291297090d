/* A block multiplies out a tile, IG_ROW_SPAN by IG_COLUMN_SPAN sums in each thread's registers.
 * Each sum is added in the order of the depth.
 *
 * Operands pass through shared memory in slabs, IG_SLAB_DEPTH entries deep. While one slab is
 * multiplied, the next is fetched into registers and then put in a second buffer; and while one
 * depth is multiplied, the next is read from the slab. An entry is an element, or with IG_PACK of 4
 * that many depths of bytes. IG_MULTIPLY_ADD takes two entries and a sum. */

enum {
    IG_ACROSS = IG_TILE_COLUMNS / IG_COLUMN_SPAN, /* threads; a multiple of 8 */
    IG_DOWN = IG_TILE_ROWS / IG_ROW_SPAN,         /* a multiple of 4 */
    IG_THREADS = IG_ACROSS * IG_DOWN,
    IG_DEEP = IG_SLAB_DEPTH * IG_PACK,
    IG_LEFT_SLAB = IG_SLAB_DEPTH * (IG_TILE_ROWS + 4),
    IG_SLAB = IG_LEFT_SLAB + IG_SLAB_DEPTH * (IG_TILE_COLUMNS + 4),
};

#if IG_PACK == 4
IG_FUNCTION u32 ig_pack_bytes(const IG_GLOBAL u8 *from, i64 at, i64 stride, int wanted) {
    u32 word = 0;
    IG_UNROLL
    for (int i = 0; i < 4; i++) {
        const u32 byte = from[i < wanted ? at + i * stride : 0]; /* a branch would wait for each */
        word |= (i < wanted ? byte : 0) << 8 * i;
    }
    return word;
}
#define IG_ENTRY_TYPE(type) u32
#define IG_FETCH_RUN(to, word, from, position, stride, wanted)                                     \
    to = ig_pack_bytes((const IG_GLOBAL u8 *)(from), position, stride, wanted)
#else
#define IG_ENTRY_TYPE(type) type
#define IG_FETCH_RUN(to, word, from, position, stride, wanted)                                     \
    if ((wanted) > 0) to = *(const IG_GLOBAL word *)((from) + (position))
#endif

/* How the threads share an operand's slab, all in constants. Each takes a run of entries in each
 * turn, with one load, and neighbouring threads follow the operand's denser axis. */
typedef struct {
    int side, run;
    bool along_depth;
} ig_sharing;

IG_FUNCTION int ig_turns(ig_sharing how) { return how.side * IG_SLAB_DEPTH / how.run / IG_THREADS; }
IG_FUNCTION int ig_share_outer(ig_sharing how, u32 run) {
    return how.along_depth ? run / (IG_SLAB_DEPTH / how.run) : run * how.run % how.side;
}
IG_FUNCTION int ig_share_depth(ig_sharing how, u32 run) {
    return how.along_depth ? run * how.run % IG_SLAB_DEPTH : run / (how.side / how.run);
}

typedef struct __attribute__((aligned(16))) {
    IG_SUM at[4];
} ig_four;

IG_FUNCTION void ig_put_run(IG_LOCAL IG_SUM *slab, ig_sharing how, int turn, ig_four run) {
    const int pitch = how.side + 4;
    slab += ig_share_depth(how, IG_THREAD) * pitch + ig_share_outer(how, IG_THREAD);
    slab += turn * (ig_share_depth(how, IG_THREADS) * pitch + ig_share_outer(how, IG_THREADS));
    if (how.run == 4 && !how.along_depth) {
        *(IG_LOCAL ig_four *)slab = run;
        return;
    }
    IG_UNROLL
    for (int i = 0; i < how.run; i++) slab[how.along_depth ? i * pitch : i] = run.at[i];
}

/* Defines an operand's run, and the functions that fetch a thread's share of a slab and put it
 * there. Only the second widens it, which would wait for the loads. `from` is the slab's corner,
 * from which `outer` and `depth` elements are left. */
#define IG_DEFINE_OPERAND(name, type, count, word, widen)                                          \
    typedef union {                                                                                \
        IG_ENTRY_TYPE(type) at[count];                                                             \
        word whole;                                                                                \
    } ig_##name##_run;                                                                             \
    IG_FUNCTION void ig_fetch_##name(ig_##name##_run *share, ig_sharing how,                       \
                                     const IG_GLOBAL type *from, ig_factor factor, int outer,      \
                                     int depth) {                                                  \
        const int own_outer = ig_share_outer(how, IG_THREAD);                                      \
        const int own_depth = ig_share_depth(how, IG_THREAD) * IG_PACK;                            \
        const int outer_step = ig_share_outer(how, IG_THREADS);                                    \
        const int depth_step = ig_share_depth(how, IG_THREADS) * IG_PACK;                          \
        i64 at = own_outer * factor.outer_stride + own_depth * factor.depth_stride;                \
        IG_UNROLL                                                                                  \
        for (int turn = 0; turn < ig_turns(how); turn++) {                                         \
            const int wanted =                                                                     \
                turn * outer_step < outer - own_outer ? depth - own_depth - turn * depth_step : 0; \
            const ig_##name##_run zeros = {{0}};                                                   \
            share[turn].whole = zeros.whole;                                                       \
            IG_FETCH_RUN(share[turn].whole, word, from, at, factor.depth_stride, wanted);          \
            at += outer_step * factor.outer_stride + depth_step * factor.depth_stride;             \
        }                                                                                          \
    }                                                                                              \
    IG_FUNCTION void ig_put_##name(IG_LOCAL IG_SUM *slab, ig_sharing how,                          \
                                   const ig_##name##_run *share) {                                 \
        IG_UNROLL                                                                                  \
        for (int turn = 0; turn < ig_turns(how); turn++) {                                         \
            ig_four run;                                                                           \
            IG_UNROLL                                                                              \
            for (int i = 0; i < count; i++) run.at[i] = widen(share[turn].at[i]);                  \
            ig_put_run(slab, how, turn, run);                                                      \
        }                                                                                          \
    }
IG_DEFINE_OPERAND(left, IG_LEFT, IG_LEFT_RUN, IG_LEFT_WORD, IG_LEFT_WIDEN)
IG_DEFINE_OPERAND(right, IG_RIGHT, IG_RIGHT_RUN, IG_RIGHT_WORD, IG_RIGHT_WIDEN)

/* A thread's rows and columns come in fours, from these. A warp is 4 threads by 8 in Z order, in
 * which NVIDIA's shared memory serves it in half the passes. */
IG_FUNCTION int ig_first_row() {
    const u32 thread = IG_THREAD;
    return 4 * (thread / (4 * IG_ACROSS) * 4 + (thread >> 3 & 2) + (thread >> 1 & 1));
}
IG_FUNCTION int ig_first_column() {
    const u32 thread = IG_THREAD;
    return 4 * (thread / 32 % (IG_ACROSS / 8) * 8 + (thread >> 1 & 6) + (thread & 1));
}

/* What a thread multiplies at one depth. */
typedef struct {
    ig_four left[IG_ROW_SPAN / 4], right[IG_COLUMN_SPAN / 4];
} ig_fragments;

IG_FUNCTION void ig_read_depth(ig_fragments *to, const IG_LOCAL IG_SUM *slab, int k) {
    const IG_LOCAL IG_SUM *left = slab + ig_first_row() + k * (IG_TILE_ROWS + 4);
    const IG_LOCAL IG_SUM *right =
        slab + IG_LEFT_SLAB + ig_first_column() + k * (IG_TILE_COLUMNS + 4);
    IG_UNROLL
    for (int i = 0; i < IG_ROW_SPAN / 4; i++)
        to->left[i] = ((const IG_LOCAL ig_four *)left)[i * IG_DOWN];
    IG_UNROLL
    for (int i = 0; i < IG_COLUMN_SPAN / 4; i++)
        to->right[i] = ((const IG_LOCAL ig_four *)right)[i * IG_ACROSS];
}

/* Rows go back and forth, so that each product shares a register with the one before. */
IG_FUNCTION void ig_multiply_depth(IG_SUM sums[][IG_COLUMN_SPAN], const ig_fragments *from) {
    IG_UNROLL
    for (int i = 0; i < IG_ROW_SPAN; i++) {
        IG_UNROLL
        for (int turn = 0; turn < IG_COLUMN_SPAN; turn++) {
            const int j = i % 2 ? IG_COLUMN_SPAN - 1 - turn : turn;
            sums[i][j] = IG_MULTIPLY_ADD(from->left[i / 4].at[i % 4], from->right[j / 4].at[j % 4],
                                         sums[i][j]);
        }
    }
}

/* An epilogue is long, so its loop stays rolled, and the rows move up to meet it. */
IG_FUNCTION void ig_store_tile(ig_product product, ig_job job, IG_SUM sums[][IG_COLUMN_SPAN],
                               IG_KERNEL_PARAMETERS) {
#if IG_HAS_EPILOGUE
    IG_NO_UNROLL
#else
    IG_UNROLL
#endif
    for (int i = 0; i < IG_ROW_SPAN; i++) {
        const IG_SUM *row = sums[IG_HAS_EPILOGUE ? 0 : i];
        IG_UNROLL
        for (int j = 0; j < IG_COLUMN_SPAN; j += 4) {
            const IG_RESULT run[4] = {(IG_RESULT)row[j], (IG_RESULT)row[j + 1],
                                      (IG_RESULT)row[j + 2], (IG_RESULT)row[j + 3]};
            ig_store_run(product, job, ig_first_row() + i / 4 * 4 * IG_DOWN + i % 4,
                         ig_first_column() + j * IG_ACROSS, run, IG_KERNEL_ARGUMENTS);
        }
        IG_UNROLL
        for (int at = 0; IG_HAS_EPILOGUE && at < (IG_ROW_SPAN - 1) * IG_COLUMN_SPAN; at++)
            sums[at / IG_COLUMN_SPAN][at % IG_COLUMN_SPAN] =
                sums[at / IG_COLUMN_SPAN + 1][at % IG_COLUMN_SPAN];
    }
}

/* `slabs` has room for two. The job's depth fits an int. */
IG_FUNCTION void ig_multiply(ig_product product, const IG_GLOBAL IG_LEFT *left,
                             const IG_GLOBAL IG_RIGHT *right, IG_LOCAL IG_SUM *slabs,
                             IG_KERNEL_PARAMETERS) {
    const ig_sharing lefts = {IG_TILE_ROWS, IG_LEFT_RUN, IG_LEFT_ALONG_DEPTH};
    const ig_sharing rights = {IG_TILE_COLUMNS, IG_RIGHT_RUN, IG_RIGHT_ALONG_DEPTH};
    const ig_job job = ig_find_job(product, IG_BLOCK_INDEX, IG_TILE_ROWS, IG_TILE_COLUMNS);
    const int rows = (int)min(product.left.outer - job.row, (i64)IG_TILE_ROWS);
    const int columns = (int)min(product.right.outer - job.column, (i64)IG_TILE_COLUMNS);
    left += ig_position(product.left, job.batch, job.row, job.first);
    right += ig_position(product.right, job.batch, job.column, job.first);
    IG_SUM sums[IG_ROW_SPAN][IG_COLUMN_SPAN] = {{0}};
    ig_left_run left_share[IG_TILE_ROWS * IG_SLAB_DEPTH / IG_LEFT_RUN / IG_THREADS];
    ig_right_run right_share[IG_TILE_COLUMNS * IG_SLAB_DEPTH / IG_RIGHT_RUN / IG_THREADS];
    ig_fragments even, odd;
    int depth = (int)(job.end - job.first), slab = 0;
    ig_fetch_left(left_share, lefts, left, product.left, rows, depth);
    ig_fetch_right(right_share, rights, right, product.right, columns, depth);
    ig_put_left(slabs, lefts, left_share);
    ig_put_right(slabs + IG_LEFT_SLAB, rights, right_share);
    IG_BARRIER();
    ig_read_depth(&even, slabs, 0);
    IG_NO_UNROLL
    do {
        depth -= IG_DEEP;
        const int step =
            IG_PACK == 1 || depth > 0 ? IG_DEEP : 0; /* ig_pack_bytes reads the corner */
        left += step * product.left.depth_stride, right += step * product.right.depth_stride;
        ig_fetch_left(left_share, lefts, left, product.left, rows, depth);
        ig_fetch_right(right_share, rights, right, product.right, columns, depth);
        IG_NO_UNROLL
        for (int k = 2; k < IG_SLAB_DEPTH; k += 2) {
            ig_read_depth(&odd, slabs + slab, k - 1);
            ig_multiply_depth(sums, &even);
            ig_read_depth(&even, slabs + slab, k);
            ig_multiply_depth(sums, &odd);
        }
        ig_read_depth(&odd, slabs + slab, IG_SLAB_DEPTH - 1);
        slab = IG_SLAB - slab;
        ig_put_left(slabs + slab, lefts, left_share);
        ig_put_right(slabs + slab + IG_LEFT_SLAB, rights, right_share);
        ig_multiply_depth(sums, &even);
        IG_BARRIER();
        ig_read_depth(&even, slabs + slab, 0);
        ig_multiply_depth(sums, &odd);
    } while (depth > 0);
    ig_store_tile(product, job, sums, IG_KERNEL_ARGUMENTS);
}
