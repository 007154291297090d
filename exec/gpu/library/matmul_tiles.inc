/* A block multiplies out 64 by 64 elements of the result, 4 by 4 for each thread, through tiles of
 * depth 16 in shared memory. IG_SUM is a float or unsigned, and at least 32 bits wide. */

typedef struct {
    i64 start, outer_stride, depth_stride; /* outer: the left's rows, or the right's columns */
    i64 outer, depth;                      /* how many are left, from this block's first */
} ig_operand;

/* Neighbouring threads go along whichever of the operand's axes is denser. */
#define IG_DEFINE_STAGE(name, type)                                                                \
    IG_FUNCTION void name(IG_LOCAL IG_SUM *tile, const IG_GLOBAL type *from, ig_operand shape,     \
                          i64 first) {                                                             \
        const bool along_depth = shape.depth_stride == 1 || shape.depth_stride == -1;              \
        IG_UNROLL                                                                                  \
        for (int turn = 0; turn < 4; turn++) {                                                     \
            int item = turn * 256 + IG_THREAD;                                                     \
            int outer = along_depth ? item / 16 : item % 64;                                       \
            int k = along_depth ? item % 16 : item / 64;                                           \
            i64 at = shape.start + outer * shape.outer_stride + (first + k) * shape.depth_stride;  \
            bool inside = outer < shape.outer && first + k < shape.depth;                          \
            tile[k * 65 + outer] = inside ? (IG_SUM)from[at] : 0;                                  \
        }                                                                                          \
    }
IG_DEFINE_STAGE(ig_stage_left, IG_LEFT)
IG_DEFINE_STAGE(ig_stage_right, IG_RIGHT)

/* `result` points at the block's first element, and `tiles` has 2 * 16 * 65 sums. */
IG_FUNCTION void ig_multiply(const IG_GLOBAL IG_LEFT *left, ig_operand rows,
                             const IG_GLOBAL IG_RIGHT *right, ig_operand columns,
                             IG_GLOBAL IG_RESULT *result, i64 row_stride, IG_LOCAL IG_SUM *tiles) {
    IG_LOCAL IG_SUM *left_tile = tiles, *right_tile = tiles + 16 * 65;
    const int y = IG_THREAD / 16, x = IG_THREAD % 16;
    IG_SUM sums[4][4] = {{0}};
    for (i64 first = 0; first < rows.depth; first += 16) {
        IG_BARRIER();
        ig_stage_left(left_tile, left, rows, first);
        ig_stage_right(right_tile, right, columns, first);
        IG_BARRIER();
        for (int k = 0; k < 16; k++) {
            IG_UNROLL
            for (int i = 0; i < 16; i++)
                sums[i / 4][i % 4] +=
                    left_tile[k * 65 + y + i / 4 * 16] * right_tile[k * 65 + x + i % 4 * 16];
        }
    }
    IG_UNROLL
    for (int i = 0; i < 16; i++) {
        int row = y + i / 4 * 16, column = x + i % 4 * 16;
        if (row < rows.outer && column < columns.outer)
            result[row * row_stride + column] = (IG_RESULT)sums[i / 4][i % 4];
    }
}
