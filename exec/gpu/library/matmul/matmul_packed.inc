/* Multiplies packed operands. A block stays for job after job, so the next one's stages are filled
 * while this one's tile is stored. Shifts go from the highest down, by Horner's rule, so that one
 * set of sums serves them all. With IG_TOTALS, they move to 64 bits before they can overflow. */

typedef struct {
    u32 sums[IG_SUMS];
    u64 totals[IG_TOTALS ? IG_SUMS : 1];
} ig_tile;

IG_FUNCTION void ig_shift_tile(ig_tile *tile) {
    IG_UNROLL
    for (int i = 0; i < IG_SUMS; i++) {
        if (IG_TOTALS)
            tile->totals[i] <<= 8;
        else
            tile->sums[i] <<= 8;
    }
}

IG_FUNCTION void ig_add_steps(ig_tile *tile, ig_cursor *ring, int steps, int signs) {
    if (signs == 0)
        ig_multiply_steps(ring, steps, tile->sums, 0);
    else if (IG_LEFT_SIGNED && signs == 1)
        ig_multiply_steps(ring, steps, tile->sums, 1);
    else if (IG_RIGHT_SIGNED && signs == 2)
        ig_multiply_steps(ring, steps, tile->sums, 2);
    else if (IG_LEFT_SIGNED && IG_RIGHT_SIGNED)
        ig_multiply_steps(ring, steps, tile->sums, 3);
    IG_UNROLL
    for (int i = 0; IG_TOTALS && i < IG_SUMS; i++)
        tile->totals[i] += (u64)(i32)tile->sums[i], tile->sums[i] = 0;
}

/* Undoes the order of lines that matmul_pack.inc describes. */
IG_FUNCTION void ig_store_tile(ig_product product, ig_job job, const ig_tile *tile,
                               IG_KERNEL_PARAMETERS) {
    const int warp = IG_THREAD / 32, lane = IG_THREAD % 32, width = IG_TILE_COLUMNS / IG_STRIPS;
    const int top = warp / IG_STRIPS * IG_STRIPS * 16 + lane / 8 * 4 + lane / 4 % 2;
    const int left = warp % IG_STRIPS * width + lane % 4 * 4;
    IG_UNROLL
    for (int turn = 0; turn < IG_SUMS / 4; turn++) {
        const int row = top + turn / 2 * 16 / width * 16 + turn % 2 * 2;
        const int column = turn / 2 * 16 % width;
        IG_RESULT run[4];
        IG_UNROLL
        for (int i = 0; i < 4; i++) {
            const int sum = turn / 2 * 8 + i / 2 * 4 + turn % 2 * 2 + i % 2;
            run[i] = IG_TOTALS ? tile->totals[sum] : (IG_RESULT)(i32)tile->sums[sum];
        }
        ig_store_run(product, job, row, left + column, run, IG_KERNEL_ARGUMENTS);
    }
}

/* Takes one pair of planes over the job's depth. The planes of a matrix follow each other, so a
 * plane acts as more depth. */
IG_FUNCTION void ig_do_pair(ig_tile *tile, ig_cursor *ring, bool fills, ig_product product,
                            const u8 *images, ig_job job, int i, int j) {
    const i64 plane = (product.depth + 127) / 128 * 128;
    const i64 most = IG_TOTALS ? IG_EXACT_DEPTH : 1LL << 37;
    IG_NO_UNROLL
    for (i64 first = job.first; first < job.end; first += most) {
        const int steps = (int)((min(job.end - first, most) + 127) / 128);
        if (fills)
            ig_fill_steps(ring, steps,
                          images + ig_position(product.left, job.batch, job.row, i * plane + first),
                          128 * product.left.depth_stride,
                          images +
                              ig_position(product.right, job.batch, job.column, j * plane + first),
                          128 * product.right.depth_stride);
        else
            ig_add_steps(tile, ring, steps, ig_signs(i, j));
    }
}

/* The warp that `fills` the stages and those that multiply them run the same loops. */
IG_FUNCTION void ig_do_jobs(ig_cursor ring, bool fills, ig_product product, const u8 *images,
                            IG_KERNEL_PARAMETERS) {
    for (u32 number = IG_BLOCK_INDEX; number < product.jobs; number += gridDim.x) {
        const ig_job job = ig_find_job(product, number, IG_TILE_ROWS, IG_TILE_COLUMNS);
        ig_tile tile = {{0}, {0}};
        IG_NO_UNROLL
        for (int shift = IG_SHIFTS - 1; shift >= 0; shift--) {
            ig_shift_tile(&tile);
            IG_NO_UNROLL
            for (int i = 0; i < IG_LEFT_PLANES; i++)
                if (ig_is_pair(shift, i))
                    ig_do_pair(&tile, &ring, fills, product, images, job, i, shift - i);
        }
        if (!fills) ig_store_tile(product, job, &tile, IG_KERNEL_ARGUMENTS);
    }
}

IG_FUNCTION void ig_multiply(ig_product product, const u8 *images, IG_KERNEL_PARAMETERS) {
    const ig_cursor ring = ig_start_ring();
    /* The shuffle tells the compiler that a warp's threads all go one way. */
    if (__shfl_sync(~0U, IG_THREAD / 32, 0) < 8) {
        ig_do_jobs(ring, false, product, images, IG_KERNEL_ARGUMENTS);
    } else if (IG_THREAD % 32 < IG_FILLERS) {
        ig_do_jobs(ring, true, product, images, IG_KERNEL_ARGUMENTS);
        asm volatile("cp.async.wait_all;" ::: "memory");
    }
}
