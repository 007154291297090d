/* A ring of stages in shared memory, each with one step of a tile's operands. The last four warps
 * fill them and the first eight multiply them; two barriers say when a stage is full and when it is
 * empty. Addresses in shared memory are u32.
 *
 * A stage is made of lines of 128 bytes, which run along the operand's dense axis. Along the depth,
 * there is one for each row or column. Across it, they form square panels, one for each IG_STEP
 * rows or columns. The eight 16-byte pieces of line n are placed by exclusive or with n % 8, so the
 * tensor cores read them without conflicts. What lies outside the operand is zero. */

enum {
    IG_STEP = 128 / IG_WIDTH, /* the depth of a stage */
    IG_LEFT_BYTES = IG_TILE_ROWS * 128,
    IG_STAGE_BYTES = IG_LEFT_BYTES + IG_TILE_COLUMNS * 128,
    IG_FIRST_FILLER = 256,
    IG_SUMS = IG_TILE_COLUMNS / 2, /* of a thread */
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

/* Where an element is in its operand's part of a stage. */
IG_FUNCTION u32 ig_place(bool along_depth, u32 outer, u32 depth) {
    const u32 line = along_depth ? outer : outer / IG_STEP * IG_STEP + depth;
    return line * 128 + ((along_depth ? depth : outer % IG_STEP) * IG_WIDTH ^ line % 8 * 16);
}

/* The whole block calls it. `fillers` threads arrive for a stage to be full. */
IG_FUNCTION ig_cursor ig_start_ring(int fillers) {
    extern __shared__ u8 memory[];
    ig_cursor ring = {((u32)__cvta_generic_to_shared(memory) + 1023) / 1024 * 1024, (u32)IG_THREAD,
                      0};
    if (ring.stage < IG_STAGES) {
        asm volatile("mbarrier.init.shared.b64 [%0], %1; mbarrier.init.shared.b64 [%2], 8;" ::"r"(
                         ig_full(ring)),
                     "r"(fillers), "r"(ig_empty(ring))
                     : "memory");
#if IG_PTX >= 90
        asm volatile("fence.proxy.async;" ::: "memory");
#endif
    }
    IG_BARRIER();
    ring.stage = 0;
    return ring;
}

#if IG_PTX >= 90
#define IG_TEST_BARRIER "mbarrier.try_wait"
#else
#define IG_TEST_BARRIER "mbarrier.test_wait"
#endif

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

/* What stages are filled from. Its lines start on multiples of 16 bytes. */
typedef struct {
    const u8 *base;
    ig_factor factor;
    i64 depth;
    int side; /* of the tile; this and the next are constants */
    bool along_depth;
    u8 *map; /* 128 bytes of scratch memory that are this block's own */
} ig_operand;

IG_FUNCTION i64 ig_line_count(ig_operand from) {
    return from.along_depth ? from.factor.outer : from.depth;
}
IG_FUNCTION i64 ig_line_bytes(ig_operand from) {
    return IG_WIDTH * (from.along_depth ? from.depth : from.factor.outer);
}
IG_FUNCTION i64 ig_line_pitch(ig_operand from) {
    return IG_WIDTH * (from.along_depth ? from.factor.outer_stride : from.factor.depth_stride);
}
