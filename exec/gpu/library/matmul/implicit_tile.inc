/* A block's job in an implicit GEMM. Stages are filled IG_STAGES - 1 steps ahead of their use. The
 * sums then pass through shared memory, where their parts are added in order, so that one copy of
 * the epilogue serves them all and its accesses coalesce. */

typedef struct {
    ix rows, columns;       /* that are left from the tile's corner */
    ix first, end;          /* of its terms */
    i64 result, row_length; /* the corner's position in the result, and the columns of that */
} ig_tile_job;

#define IG_QUADS ((u32)sizeof(IG_SUM) / 4)

IG_FUNCTION IG_LOCAL u32x4 *ig_run_at(IG_LOCAL u8 *memory, u32 part, u32 own_row, u32 column) {
    return (IG_LOCAL u32x4 *)(memory + IG_RUNS_START) +
           ((part * IG_OWN_ROWS + own_row) * IG_RUNS_PITCH + column / 4) * IG_QUADS;
}

IG_FUNCTION void ig_share_sums(IG_LOCAL u8 *memory, const IG_SUM *sums) {
    ig_await_receivers();
    IG_UNROLL
    for (int number = 0; number < IG_RUNS; number++) {
        ig_run run;
        int row, column;
        ig_take_run(run.at, &row, &column, sums, number);
        IG_LOCAL u32x4 *to =
            ig_run_at(memory, IG_RANK * IG_TEAMS + IG_TEAM_INDEX, (u32)row % IG_OWN_ROWS, column);
        for (u32 i = 0; i < IG_QUADS; i++) ig_send(to + i, (u32)row / IG_OWN_ROWS, run.quads[i]);
    }
    ig_await_runs();
}

IG_FUNCTION void ig_store_tile(IG_LOCAL u8 *memory, ig_tile_job job, IG_KERNEL_PARAMETERS) {
    IG_NO_UNROLL
    for (u32 item = IG_THREAD; item < IG_OWN_ROWS * IG_TILE_COLUMNS / 4; item += IG_THREADS) {
        const int own_row = item / (IG_TILE_COLUMNS / 4), column = item % (IG_TILE_COLUMNS / 4) * 4;
        const int row = IG_RANK * IG_OWN_ROWS + own_row;
        IG_RESULT totals[4] = {0};
        _Pragma("unroll 8") for (int part = 0; part < IG_CLUSTER * IG_TEAMS; part++) {
            ig_run run;
            for (u32 i = 0; i < IG_QUADS; i++)
                run.quads[i] = ig_run_at(memory, part, own_row, column)[i];
            IG_UNROLL
            for (int i = 0; i < 4; i++) totals[i] += (IG_RESULT)(IG_SIGNED_SUM)run.at[i];
        }
        if (row < job.rows && column < job.columns)
            ig_store_sums(job.result + row * job.row_length + column,
                          (int)min(job.columns - column, (ix)4), totals, IG_KERNEL_ARGUMENTS);
    }
}

/* The thread's index. CUDA's assembler saves registers by working out again, in each step, all that
 * it knows to follow from that. */
IG_FUNCTION u32 ig_hidden_thread() {
#if IG_CUDA
    return __shfl_sync(~0U, IG_THREAD, IG_THREAD) % (u32)IG_THREADS;
#else
    return IG_THREAD;
#endif
}

IG_FUNCTION void ig_multiply_tile(IG_LOCAL u8 *memory, ig_tile_job job, ig_operand left,
                                  ig_operand right, IG_KERNEL_PARAMETERS) {
    const ix ahead = (IG_STAGES - 1) * IG_STEP;
    IG_SUM sums[4 * IG_RUNS] = {0};
    ig_piece left_pieces[IG_MOST_TURNS], right_pieces[IG_MOST_TURNS];
    const u32 thread = ig_hidden_thread();
    ig_prepare_to_receive();
    ig_list_pieces(left_pieces, left, thread, IG_KERNEL_ARGUMENTS);
    ig_list_pieces(right_pieces, right, thread, IG_KERNEL_ARGUMENTS);
#if IG_READS_EARLY
    IG_NO_UNROLL
    for (int stage = 0; stage < IG_STAGES - 1; stage++)
        ig_fill_operand(memory + stage * IG_STAGE_BYTES, right, right_pieces,
                        job.first + stage * IG_STEP, job.end, IG_KERNEL_ARGUMENTS);
    if (!ig_wait_for_inputs(IG_DRIVER_WORD)) return;
#endif
    u32 filled = 0;
    IG_NO_UNROLL
    for (ix next = job.first; next < job.end + ahead; next += IG_STEP) {
        const bool multiplies = next >= job.first + ahead;
        if (multiplies) {
            IG_AWAIT_COPIES(IG_STAGES - 2);
            IG_BARRIER();
        }
        if (next < job.end) {
            IG_LOCAL u8 *stage = memory + filled * IG_STAGE_BYTES;
            ig_fill_operand(stage, left, left_pieces, next, job.end, IG_KERNEL_ARGUMENTS);
            if (multiplies || !IG_READS_EARLY)
                ig_fill_operand(stage, right, right_pieces, next, job.end, IG_KERNEL_ARGUMENTS);
        }
        IG_END_COPIES();
        filled = filled == IG_STAGES - 1 ? 0 : filled + 1;
        if (multiplies) ig_multiply_stage(sums, memory + filled * IG_STAGE_BYTES);
    }
    ig_share_sums(memory, sums);
    ig_store_tile(memory, job, IG_KERNEL_ARGUMENTS);
}
