/* A block multiplies out 32 by 32 elements, and its warps take turns along the depth. The tensor
 * cores do not mind in which order rows, columns or depths come, so a patch is a fragment as it is:
 * lane 4g + t gives the rows and columns from 4g and the depths from 8t. It has the sums of those 4
 * rows, in the 8 columns from 8t. */

/* One shift's products, over a depth of 32, cannot overflow. */
IG_FUNCTION void ig_multiply_patches(IG_SUM sums[4][8], const u32 left[][8], const u32 right[][8]) {
    IG_UNROLL
    for (int turn = 0; turn < 8 * IG_SHIFTS; turn++) {
        const int shift = turn / 8, row = turn % 2 * 2, column = turn / 2 % 4;
        u32 terms[4] = {0};
        IG_UNROLL
        for (int i = 0; i < IG_LEFT_PLANES; i++) {
            if (!ig_is_pair(shift, i)) continue;
            const u32 *a = left[i] + 2 * row, *b = right[shift - i] + 2 * column;
            const u32 fragment[4] = {a[0], a[2], a[1], a[3]};
            ig_mma(terms, fragment, b[0], b[1], ig_signs(i, shift - i));
        }
        IG_UNROLL
        for (int i = 0; i < 4; i++)
            sums[row + i / 2][i % 2 * 4 + column] += (IG_SUM)(i32)terms[i] << 8 * shift;
    }
}

/* Swizzled, so that neither a warp's sums nor its runs of four rows meet in a bank. */
IG_FUNCTION int ig_sum_place(int row, int column) {
    return row * 32 + (column ^ row / 4 ^ row % 4);
}

IG_FUNCTION void ig_store_tile(ig_product product, ig_job job, const IG_SUM sums[4][8],
                               IG_KERNEL_PARAMETERS) {
    IG_SHARED IG_SUM tiles[IG_WARPS][32 * 32];
    const int warp = IG_THREAD / 32, lane = IG_THREAD % 32;
    IG_UNROLL
    for (int i = 0; i < 32; i++)
        tiles[warp][ig_sum_place(lane / 4 * 4 + i / 8, lane % 4 * 8 + i % 8)] = sums[i / 8][i % 8];
    IG_BARRIER();
    IG_NO_UNROLL
    for (int row = IG_THREAD / 8; row < 32; row += 4 * IG_WARPS) {
        IG_RESULT run[4] = {0};
        IG_UNROLL
        for (int i = 0; i < 4 * IG_WARPS; i++)
            run[i % 4] += (IG_RESULT)tiles[i / 4][ig_sum_place(row, lane % 8 * 4 + i % 4)];
        ig_store_run(product, job, row, lane % 8 * 4, run, IG_KERNEL_ARGUMENTS);
    }
}

IG_FUNCTION void ig_multiply(ig_product product, ig_source left, ig_source right,
                             IG_KERNEL_PARAMETERS) {
    const ig_job job = ig_find_job(product, IG_BLOCK_INDEX, 32, 32);
    const i64 rows = product.left.outer - job.row, columns = product.right.outer - job.column;
    const int outer = IG_THREAD % 32 / 4 * 4, depth = IG_THREAD % 4 * 8;
    const i64 left_start = ig_position(product.left, job.batch, job.row + outer, depth);
    const i64 right_start = ig_position(product.right, job.batch, job.column + outer, depth);
    IG_SUM sums[4][8] = {{0}};
    IG_NO_UNROLL
    for (i64 first = job.first + IG_THREAD / 32 * 32; first < job.end; first += 32 * IG_WARPS) {
        u32 left_words[IG_PATCH_WORDS], left_planes[IG_LEFT_PLANES][8];
        u32 right_words[IG_PATCH_WORDS], right_planes[IG_RIGHT_PLANES][8];
        ig_load_patch(left_words, left, product.left,
                      left_start + first * product.left.depth_stride, rows - outer,
                      job.end - first - depth);
        ig_load_patch(right_words, right, product.right,
                      right_start + first * product.right.depth_stride, columns - outer,
                      job.end - first - depth);
        ig_split_patch(left_planes, left_words, left);
        ig_split_patch(right_planes, right_words, right);
        __syncwarp();
        ig_multiply_patches(sums, left_planes, right_planes);
    }
    ig_store_tile(product, job, sums, IG_KERNEL_ARGUMENTS);
}
