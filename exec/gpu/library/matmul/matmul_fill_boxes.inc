/* Fills stages on Hopper: one thread has the tensor memory accelerator copy whole boxes. */
#define IG_FILLERS 1

/* Each line of a box is one of a stage. */
IG_FUNCTION int ig_box_lines(ig_operand from) { return from.along_depth ? from.side : IG_STEP; }

#define IG_SET(field, bits, value)                                                                 \
    "tensormap.replace.tile." field ".shared::cta.b1024.b" #bits " [%0], " value ";"
#define IG_SET_AXIS(axis, size, box)                                                               \
    IG_SET("global_dim", 32, #axis ", " size)                                                      \
    IG_SET("box_dim", 32, #axis ", " box) IG_SET("element_stride", 32, #axis ", 1")

/* A warp makes the operand's tensor map, so the host need not when buffers move. Its axes are
 * bytes, lines and matrices. A matrix may start at any 16 bytes, which serves every batch. The
 * fields that stay zero ask for plain bytes, and for zeros outside. */
IG_FUNCTION void ig_make_map(u32 draft, ig_operand from) {
    asm volatile("st.shared.u32 [%0], 0;" ::"r"(draft + IG_THREAD % 32 * 4) : "memory");
    __syncwarp();
    /* clang-format off */
    if (IG_THREAD % 32 == 0)
        asm volatile(IG_SET("global_address", 64, "%1") IG_SET("rank", 32, "2")
                     IG_SET_AXIS(0, "%2", "128")
                     IG_SET_AXIS(1, "%3", "%4") IG_SET("global_stride", 64, "0, %5")
                     IG_SET_AXIS(2, "0x7FFFFFFF", "1") IG_SET("global_stride", 64, "1, %6")
                     IG_SET("swizzle_mode", 32, "3")
                     :: "r"(draft), "l"(from.base), "r"((u32)ig_line_bytes(from)),
                        "r"((u32)ig_line_count(from)), "r"(ig_box_lines(from)),
                        "l"(ig_line_pitch(from)), "l"(16LL)
                     : "memory");
    /* clang-format on */
    __syncwarp();
    asm volatile(
        "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync."
        "aligned [%0], [%1], 128; cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::"l"(
            from.map),
        "r"(draft)
        : "memory");
}

/* The last four warps call it, and it tells whether this thread is a filler. */
IG_FUNCTION bool ig_start_filling(ig_cursor ring, ig_operand left, ig_operand right) {
    const int warp = (IG_THREAD - IG_FIRST_FILLER) / 32;
    const u32 drafts = ring.start + IG_STAGES * IG_STAGE_BYTES + 128; /* after the barriers */
    if (warp > 1) return false;
    if (warp == 0)
        ig_make_map(drafts, left);
    else
        ig_make_map(drafts + 128, right);
    asm volatile("bar.sync 1, 64;" ::: "memory");
    if (IG_THREAD != IG_FIRST_FILLER) return false;
    asm volatile("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;"
                 "fence.proxy.tensormap::generic.acquire.gpu [%1], 128;" ::"l"(left.map),
                 "l"(right.map)
                 : "memory");
    return true;
}

/* Starts to copy the operand's part of a stage, from the matrix at that position. */
IG_FUNCTION void ig_copy(u32 to, ig_operand from, i64 matrix, i64 outer, i64 depth, u32 full) {
    IG_UNROLL
    for (int at = 0; at < from.side; at += ig_box_lines(from))
        asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes "
                     "[%0], [%1, {%2, %3, %4}], [%5];" ::"r"(to + at * 128),
                     "l"(from.map), "r"((int)(from.along_depth ? depth : outer + at) * IG_WIDTH),
                     "r"((int)(from.along_depth ? outer : depth)),
                     "r"((int)(matrix * IG_WIDTH >> 4)), "r"(full)
                     : "memory");
}

/* The stage will be full once the copies are done. */
IG_FUNCTION void ig_announce_copies(u32 full) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(full),
                 "r"((int)IG_STAGE_BYTES)
                 : "memory");
}
