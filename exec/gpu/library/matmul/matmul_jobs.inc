/* The device's side of product.h: operands, and the place of each job. */

typedef struct {
    i64 offset, outer, outer_stride, depth_stride;
    struct {
        i64 size, stride;
    } batch_axes[IG_BATCH_RANK + 1]; /* the last axis first; one is spare, as none may be empty */
} ig_factor;

typedef struct {
    ig_factor left, right;
    i64 batches, depth, part_depth, jobs;
} ig_product;

typedef struct {
    i64 row, column; /* of the tile's corner */
    i64 first, end;  /* of its part of the depth */
    i64 result;      /* the position of its corner in the result, or in the results of the parts */
    u32 batch;
} ig_job;

/* Divides `rest` by `size`, and gives the remainder. */
IG_FUNCTION u32 ig_take_u32(u32 *rest, u32 size) {
    u32 whole = *rest;
    *rest = whole / size;
    return whole - *rest * size;
}

/* The position of an element of one of a factor's matrices. */
IG_FUNCTION i64 ig_position(ig_factor factor, u32 batch, i64 outer, i64 depth) {
    i64 at = factor.offset + outer * factor.outer_stride + depth * factor.depth_stride;
    IG_UNROLL
    for (int axis = 0; axis < IG_BATCH_RANK; axis++)
        at +=
            ig_take_u32(&batch, (u32)factor.batch_axes[axis].size) * factor.batch_axes[axis].stride;
    return at;
}

/* Tiles are swizzled: they go down the columns of groups of 16 rows, so those that run together
 * share operands in cache. */
IG_FUNCTION ig_job ig_find_job(ig_product product, u32 number, int rows, int columns) {
    const u32 down = (u32)((product.left.outer + rows - 1) / rows);
    const u32 across = (u32)((product.right.outer + columns - 1) / columns);
    const u32 group_height = min(down, 16U);
    u32 tile_group = ig_take_u32(&number, down * across);
    u32 column = ig_take_u32(&tile_group, group_height * across);
    const u32 top = tile_group * group_height;
    ig_job job;
    job.row = (i64)(top + ig_take_u32(&column, min(group_height, down - top))) * rows;
    job.column = (i64)column * columns;
    job.result = (number * product.left.outer + job.row) * product.right.outer + job.column;
    job.batch = IG_BATCH_RANK ? ig_take_u32(&number, (u32)product.batches) : 0;
    job.first = number * product.part_depth;
    job.end = min(job.first + product.part_depth, product.depth);
    return job;
}

#ifdef IG_RESULT
/* Stores the sums of IG_RUN neighbouring columns, but for those outside the result. `row` and
 * `column` count from the job's corner, and the column is a multiple of IG_RUN. */
IG_FUNCTION void ig_store_run(ig_product product, ig_job job, int row, int column,
                              const IG_RESULT *sums, IG_KERNEL_PARAMETERS) {
    const int rows = (int)min(product.left.outer - job.row, (i64)IG_TILE_ROWS);
    const int room = (int)min(product.right.outer - job.column, (i64)IG_TILE_COLUMNS) - column;
    if (row < rows && room > 0)
        ig_store_sums(job.result + row * product.right.outer + column, room, sums,
                      IG_KERNEL_ARGUMENTS);
}
#endif
