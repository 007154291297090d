/* The jobs of a kernel that multiplies through the ring. A block stays for job after job, so the
 * next one's stages are filled while this one's tile is stored.
 *
 * Floats are one plane. The shifts of integers go from the highest down, by Horner's rule, so that
 * one set of sums serves them all. With IG_TOTALS, they move to 64 bits before they can overflow.
 */

/* A warp's part of the tile is IG_STRIPS strips of 16 rows, and as many warps lie side by side. A
 * thread's sums are ig_mma's, by strip and by 8 columns. */
typedef struct {
    IG_SUM sums[IG_SUMS];
    u64 totals[IG_TOTALS ? IG_SUMS : 1];
} ig_tile;

/* The planes of a packed matrix follow each other. */
IG_FUNCTION i64 ig_plane_start(ig_factor factor, u32 batch, int plane) {
    return ig_position(factor, batch, plane * factor.outer, 0);
}

/* Fills a stage for each step of the job's depth, from the left's plane `i` and the right's `j`. */
IG_FUNCTION void ig_fill_steps(ig_cursor *ring, ig_operand left, ig_operand right, ig_job job,
                               int i, int j) {
    const i64 left_start = ig_plane_start(left.factor, job.batch, i);
    const i64 right_start = ig_plane_start(right.factor, job.batch, j);
    IG_NO_UNROLL
    for (i64 depth = job.first; depth < job.end; depth += IG_STEP) {
        const u32 stage = ig_stage(*ring), full = ig_full(*ring);
        ig_wait(ig_empty(*ring), ring->lap ^ 1);
        ig_copy(stage, left, left_start, job.row, depth, full);
        ig_copy(stage + IG_LEFT_BYTES, right, right_start, job.column, depth, full);
        ig_announce_copies(full);
        ig_advance(ring);
    }
}

/* Adds the next `steps` stages, at least one, to the sums. `signs` is a constant. */
IG_FUNCTION void ig_multiply_steps(ig_cursor *ring, int steps, IG_SUM *sums, int signs) {
    u32 in_use = 0;
    IG_NO_UNROLL
    do {
        ig_wait(ig_full(*ring), ring->lap);
        __syncwarp();
        ig_multiply_stage(sums, ig_stage(*ring), signs);
        if (in_use) ig_release(in_use);
        in_use = ig_empty(*ring);
        ig_advance(ring);
    } while (--steps);
    ig_finish_stages(sums);
    ig_release(in_use);
}

IG_FUNCTION void ig_shift_tile(ig_tile *tile) {
    IG_UNROLL
    for (int i = 0; IG_SHIFTS > 1 && i < IG_SUMS; i++) {
        if (IG_TOTALS)
            tile->totals[i] *= 256;
        else
            tile->sums[i] *= 256;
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

/* Adds one pair of planes over the job's depth. */
IG_FUNCTION void ig_add_pair(ig_tile *tile, ig_cursor *ring, ig_job job, int signs) {
    int steps = (int)((job.end - job.first + IG_STEP - 1) / IG_STEP);
    IG_NO_UNROLL
    do {
        ig_add_steps(tile, ring, IG_TOTALS ? min(steps, IG_EXACT_DEPTH / IG_STEP) : steps, signs);
        steps -= IG_EXACT_DEPTH / IG_STEP;
    } while (IG_TOTALS && steps > 0);
}

IG_FUNCTION IG_RESULT ig_result_of(const ig_tile *tile, int i) {
    if (IG_TOTALS) return tile->totals[i];
    return IG_WIDTH == 1 ? (IG_RESULT)(i32)tile->sums[i] : (IG_RESULT)tile->sums[i];
}

/* Four runs are read before any is stored, or each store would wait for its own. */
IG_FUNCTION void ig_store_patch(ig_product product, ig_job job, int top, int left,
                                const IG_RESULT patch[][IG_PATCH_PITCH], IG_KERNEL_PARAMETERS) {
    const int column = IG_THREAD * IG_RUN % 32;
    IG_NO_UNROLL
    for (int first = 0; first < 16; first += 4 * IG_RUN) {
        const int row = first + IG_THREAD % 32 * IG_RUN / 32;
        IG_RESULT runs[4][IG_RUN];
        IG_UNROLL
        for (int i = 0; i < 4 * IG_RUN; i++)
            runs[i / IG_RUN][i % IG_RUN] = patch[row + i / IG_RUN * IG_RUN][column + i % IG_RUN];
        __syncwarp();
        IG_UNROLL
        for (int i = 0; i < 4; i++)
            ig_store_run(product, job, top + row + i * IG_RUN, left + column, runs[i],
                         IG_KERNEL_ARGUMENTS);
    }
}

/* A warp passes its sums through shared memory, 16 rows by 32 columns at a time, so that it stores
 * whole cache lines, and from one place in the code. */
IG_FUNCTION void ig_store_tile(ig_product product, ig_job job, const ig_tile *tile,
                               IG_KERNEL_PARAMETERS) {
    enum { WIDTH = IG_TILE_COLUMNS / IG_STRIPS };
    __shared__ __align__(16) IG_RESULT patches[8][16][IG_PATCH_PITCH];
    const int warp = IG_THREAD / 32, lane = IG_THREAD % 32;
    /* Given a test of `patch`, the compiler would index the sums, and so move them to memory. */
    IG_NO_UNROLL
    for (int patch = 0, bit = 1; patch < IG_SUMS / 16; patch++, bit *= 2) {
        IG_UNROLL
        for (int first = 0; first < IG_SUMS; first += 16) {
            if (!(bit >> first / 16 & 1)) continue;
            IG_UNROLL
            for (int i = 0; i < 16; i++)
                patches[warp][i / 2 % 2 * 8 + lane / 4][i / 4 * 8 + lane % 4 * 2 + i % 2] =
                    ig_result_of(tile, first + i);
        }
        __syncwarp();
        const int top = (warp / IG_STRIPS * IG_STRIPS + patch * 32 / WIDTH) * 16;
        const int left = warp % IG_STRIPS * WIDTH + patch * 32 % WIDTH;
        ig_store_patch(product, job, top, left, patches[warp], IG_KERNEL_ARGUMENTS);
    }
}

/* The threads that fill the stages and those that multiply them run the same loops. */
IG_FUNCTION void ig_do_jobs(ig_cursor ring, bool fills, ig_product product, ig_operand left,
                            ig_operand right, IG_KERNEL_PARAMETERS) {
    for (u32 number = IG_BLOCK_INDEX; number < product.jobs; number += gridDim.x) {
        const ig_job job = ig_find_job(product, number, IG_TILE_ROWS, IG_TILE_COLUMNS);
        ig_tile tile = {{0}, {0}};
        IG_NO_UNROLL
        for (int shift = IG_SHIFTS - 1; shift >= 0; shift--) {
            ig_shift_tile(&tile);
            IG_NO_UNROLL
            for (int i = 0; i < IG_LEFT_PLANES; i++) {
                if (!ig_is_pair(shift, i)) continue;
                if (fills)
                    ig_fill_steps(&ring, left, right, job, i, shift - i);
                else
                    ig_add_pair(&tile, &ring, job, ig_signs(i, shift - i));
            }
        }
        if (!fills) ig_store_tile(product, job, &tile, IG_KERNEL_ARGUMENTS);
    }
}

/* `maps` has 256 bytes for each block. */
IG_FUNCTION void ig_multiply(ig_product product, const u8 *left_base, const u8 *right_base,
                             u8 *maps, IG_KERNEL_PARAMETERS) {
    maps += 256 * IG_BLOCK_INDEX;
    const ig_operand left = {left_base,    product.left,        product.depth,
                             IG_TILE_ROWS, IG_LEFT_ALONG_DEPTH, maps};
    const ig_operand right = {right_base,      product.right,        product.depth,
                              IG_TILE_COLUMNS, IG_RIGHT_ALONG_DEPTH, maps + 128};
    const ig_cursor ring = ig_start_ring(IG_FILLERS);
    /* The shuffle tells the compiler that a warp's threads all go one way. */
    if (__shfl_sync(~0U, IG_THREAD, 0) < IG_FIRST_FILLER) {
        ig_do_jobs(ring, false, product, left, right, IG_KERNEL_ARGUMENTS);
    } else if (ig_start_filling(ring, left, right)) {
        ig_do_jobs(ring, true, product, left, right, IG_KERNEL_ARGUMENTS);
        asm volatile("cp.async.wait_all;" ::: "memory");
    }
}
