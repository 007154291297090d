/* A ring of stages in shared memory, each with one step of a tile's packed operands. One warp fills
 * them and eight multiply them; two barriers say when a stage is full and when it is empty.
 * Addresses in shared memory are u32.
 *
 * A warp's part of the tile is IG_STRIPS strips of 16 rows, and as many warps lie side by side. */

enum {
    IG_LEFT_BYTES = IG_TILE_ROWS * 128,
    IG_RIGHT_BYTES = IG_TILE_COLUMNS * 128,
    IG_STAGE_BYTES = IG_LEFT_BYTES + IG_RIGHT_BYTES,
    IG_SUMS = IG_TILE_COLUMNS / 2, /* of a thread: ig_mma's, by strip and by 8 columns */
};

typedef struct {
    u32 start, stage, lap;
} ig_cursor; /* a place in the ring; laps are counted modulo 2 */

IG_FUNCTION u32 ig_stage(ig_cursor ring) { return ring.start + ring.stage * IG_STAGE_BYTES; }
IG_FUNCTION u32 ig_full(ig_cursor ring) {
    return ring.start + IG_STAGES * IG_STAGE_BYTES + 16 * ring.stage;
}
IG_FUNCTION u32 ig_empty(ig_cursor ring) { return ig_full(ring) + 8; }

IG_FUNCTION void ig_advance(ig_cursor *ring) {
    if (++ring->stage == IG_STAGES) ring->stage = 0, ring->lap ^= 1;
}

#if IG_USES_WGMMA
/* Hopper: one thread starts bulk copies, and groups of four warps multiply in the background. */
#define IG_FILLERS 1
#define IG_STRIPS 1
#define IG_TEST_BARRIER "mbarrier.try_wait"

IG_FUNCTION void ig_publish_barriers() { asm volatile("fence.proxy.async;" ::: "memory"); }

IG_FUNCTION void ig_copy(u32 to, const u8 *from, int bytes, u32 full) {
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes "
                 "[%0], [%1], %2, [%3];" ::"r"(to),
                 "l"(from), "r"(bytes), "r"(full)
                 : "memory");
}

IG_FUNCTION void ig_fill_stage(u32 stage, const u8 *left, const u8 *right, u32 full) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(full),
                 "r"((int)IG_STAGE_BYTES)
                 : "memory");
    ig_copy(stage, left, IG_LEFT_BYTES, full);
    ig_copy(stage + IG_LEFT_BYTES, right, IG_RIGHT_BYTES, full);
}

/* Describes lines that are swizzled over 128 bytes, with 1,024 from each eight to the next. */
IG_FUNCTION u64 ig_describe(u32 lines) {
    return 1ULL << 62 | (u64)(1024 / 16) << 32 | 1 << 16 | lines / 16 % (1 << 14);
}

#define IG_QUOTE(text) #text
#define IG_WGMMA_NAME(columns) "wgmma.mma_async.sync.aligned.m64n" IG_QUOTE(columns) "k32.s32."
#define IG_WGMMA(types)                                                                            \
    asm volatile(IG_WGMMA_NAME(IG_TILE_COLUMNS) types " " IG_WGMMA_PLACES ", 1;"                   \
                 : IG_SUM_OPERANDS(sums)                                                           \
                 : "l"(left + 2 * k), "l"(right + 2 * k)                                           \
                 : "memory")

/* Starts on this stage, and finishes with the one before. */
IG_FUNCTION void ig_multiply_stage(u32 *sums, u32 stage, int signs) {
    const u64 left = ig_describe(stage + IG_THREAD / 128 * 64 * 128);
    const u64 right = ig_describe(stage + IG_LEFT_BYTES);
    asm volatile("wgmma.fence.sync.aligned;" : IG_SUM_OPERANDS(sums)::"memory");
    IG_UNROLL
    for (int k = 0; k < 4; k++) {
        if (signs == 0) IG_WGMMA("u8.u8");
        if (signs == 1) IG_WGMMA("s8.u8");
        if (signs == 2) IG_WGMMA("u8.s8");
        if (signs == 3) IG_WGMMA("s8.s8");
    }
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;" ::: "memory");
}

IG_FUNCTION void ig_finish_stages(u32 *sums) {
    asm volatile("wgmma.wait_group.sync.aligned 0;" : IG_SUM_OPERANDS(sums)::"memory");
}

#else
/* From compute capability 8.0: each lane copies pieces, and each warp loads its own fragments. */
#define IG_FILLERS 32
#define IG_STRIPS 2
#define IG_TEST_BARRIER "mbarrier.test_wait"

IG_FUNCTION void ig_publish_barriers() {}

IG_FUNCTION void ig_copy(u32 to, const u8 *from, int bytes) {
    to += IG_THREAD % 32 * 16, from += IG_THREAD % 32 * 16;
    IG_UNROLL
    for (int at = 0; at < bytes; at += 32 * 16)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to + at), "l"(from + at)
                     : "memory");
}

IG_FUNCTION void ig_fill_stage(u32 stage, const u8 *left, const u8 *right, u32 full) {
    ig_copy(stage, left, IG_LEFT_BYTES);
    ig_copy(stage + IG_LEFT_BYTES, right, IG_RIGHT_BYTES);
    asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(full) : "memory");
}

/* Loads the kth 32 bytes of 16 lines, as the left operand of ig_mma. */
IG_FUNCTION void ig_load_fragment(u32 *words, u32 lines, int k) {
    const int line = IG_THREAD % 16, piece = 2 * k + IG_THREAD / 16 % 2;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(lines + line * 128 + (piece ^ line % 8) * 16)
                 : "memory");
}

IG_FUNCTION void ig_multiply_stage(u32 *sums, u32 stage, int signs) {
    const u32 left = stage + IG_THREAD / 64 * 32 * 128;
    const u32 right = stage + IG_LEFT_BYTES + IG_THREAD / 32 % 2 * (IG_RIGHT_BYTES / 2);
    IG_UNROLL
    for (int k = 0; k < 4; k++) {
        u32 a[2][4], b[4];
        ig_load_fragment(a[0], left, k);
        ig_load_fragment(a[1], left + 16 * 128, k);
        IG_UNROLL
        for (int column = 0; column < IG_TILE_COLUMNS / 2; column += 16) {
            ig_load_fragment(b, right + column * 128, k);
            IG_UNROLL
            for (int i = 0; i < 4; i++)
                ig_mma(sums + i / 2 * (IG_SUMS / 2) + column / 2 + i % 2 * 4, a[i / 2], b[i % 2],
                       b[i % 2 + 2], signs);
        }
    }
}

IG_FUNCTION void ig_finish_stages(u32 *sums) {}
#endif

/* The whole block calls it. */
IG_FUNCTION ig_cursor ig_start_ring() {
    extern __shared__ u8 memory[];
    ig_cursor ring = {((u32)__cvta_generic_to_shared(memory) + 1023) / 1024 * 1024, (u32)IG_THREAD,
                      0};
    if (ring.stage < IG_STAGES) {
        asm volatile("mbarrier.init.shared.b64 [%0], %1; mbarrier.init.shared.b64 [%2], 8;" ::"r"(
                         ig_full(ring)),
                     "r"(IG_FILLERS), "r"(ig_empty(ring))
                     : "memory");
        ig_publish_barriers();
    }
    IG_BARRIER();
    ring.stage = 0;
    return ring;
}

IG_FUNCTION void ig_wait(u32 barrier, u32 lap) {
    for (u32 passed = 0; !passed;)
        asm volatile("{ .reg .pred p; " IG_TEST_BARRIER ".parity.shared.b64 p, [%1], %2; "
                     "selp.u32 %0, 1, 0, p; }"
                     : "=r"(passed)
                     : "r"(barrier), "r"(lap)
                     : "memory");
}

IG_FUNCTION void ig_release(u32 empty) {
    __syncwarp();
    if (IG_THREAD % 32 == 0)
        asm volatile("{ .reg .b64 state; mbarrier.arrive.shared.b64 state, [%0]; }" ::"r"(empty)
                     : "memory");
}

/* Fills the next `steps` stages. A pitch is the bytes from one step to the next. */
IG_FUNCTION void ig_fill_steps(ig_cursor *ring, int steps, const u8 *left, i64 left_pitch,
                               const u8 *right, i64 right_pitch) {
    IG_NO_UNROLL
    for (int step = 0; step < steps; step++, left += left_pitch, right += right_pitch) {
        ig_wait(ig_empty(*ring), ring->lap ^ 1);
        ig_fill_stage(ig_stage(*ring), left, right, ig_full(*ring));
        ig_advance(ring);
    }
}

/* Adds the next `steps` stages, at least one, to the sums. `signs` is a constant. */
IG_FUNCTION void ig_multiply_steps(ig_cursor *ring, int steps, u32 *sums, int signs) {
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
