/* Multiplies stages of bytes, or of the 16-bit floats that IG_HALF names, on Hopper. Groups of four
 * warps do so in the background. */
#define IG_STRIPS 1

/* Describes swizzled lines, with 1,024 bytes from each eight to the next, and 8,192 from one panel
 * to the next. */
IG_FUNCTION u64 ig_describe(u32 lines) {
    return 1ULL << 62 | (u64)(1024 / 16) << 32 | 8192 / 16 << 16 | lines / 16 % (1 << 14);
}

/* The kth 32 bytes of the depth are 2 pieces further along the lines, or 16 lines further on. */
#define IG_QUOTE(text) #text
#define IG_TEXT(macro) IG_QUOTE(macro)
#define IG_WGMMA(kind, options)                                                                    \
    asm volatile("wgmma.mma_async.sync.aligned.m64n" IG_TEXT(IG_TILE_COLUMNS) kind                 \
                 " " IG_WGMMA_PLACES ", 1" options ";"                                             \
                 : IG_SUM_OPERANDS(sums)                                                           \
                 : "l"(left + k * (IG_LEFT_ALONG_DEPTH ? 2 : 128)),                                \
                   "l"(right + k * (IG_RIGHT_ALONG_DEPTH ? 2 : 128))                               \
                 : "memory")

/* Starts on this stage, and finishes with the one before. */
IG_FUNCTION void ig_multiply_stage(IG_SUM *sums, u32 stage, int signs) {
    const u64 left = ig_describe(stage + IG_THREAD / 128 * 64 * 128);
    const u64 right = ig_describe(stage + IG_LEFT_BYTES);
    /* What `cp.async` wrote is not yet seen by the tensor cores. */
    if (IG_FILLERS > 1) asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    asm volatile("wgmma.fence.sync.aligned;" : IG_SUM_OPERANDS(sums)::"memory");
    IG_UNROLL
    for (int k = 0; k < 4; k++) {
#ifdef IG_HALF
        IG_WGMMA(
            "k16.f32." IG_HALF "." IG_HALF,
            ", 1, 1, 1 - " IG_TEXT(IG_LEFT_ALONG_DEPTH) ", 1 - " IG_TEXT(IG_RIGHT_ALONG_DEPTH));
#else
        if (signs == 0) IG_WGMMA("k32.s32.u8.u8", "");
        if (signs == 1) IG_WGMMA("k32.s32.s8.u8", "");
        if (signs == 2) IG_WGMMA("k32.s32.u8.s8", "");
        if (signs == 3) IG_WGMMA("k32.s32.s8.s8", "");
#endif
    }
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;" ::: "memory");
}

IG_FUNCTION void ig_finish_stages(IG_SUM *sums) {
    asm volatile("wgmma.wait_group.sync.aligned 0;" : IG_SUM_OPERANDS(sums)::"memory");
}
