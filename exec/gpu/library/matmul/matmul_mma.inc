/* Multiplies stages of bytes, of the 16-bit floats that IG_HALF names, or of f64. Each warp loads
 * its own fragments. One is 16 rows or columns from `outer`, over the kth of the stage's IG_SLICES
 * parts of the depth, as the left operand of ig_multiply_fragments. */
#define IG_STRIPS 2

#if IG_WIDTH == 8
#define IG_SLICES 2
typedef f64 ig_fragment[4];

/* The depths are dealt to the lanes so that neither layout has bank conflicts. */
IG_FUNCTION void ig_load_fragment(f64 *to, u32 lines, bool along_depth, int outer, int k) {
    const int depth = IG_THREAD % 2 * 3 + IG_THREAD / 2 % 2 * 12;
    const u32 own = lines + ig_place(along_depth, IG_THREAD % 32 / 4, depth);
    IG_UNROLL
    for (int i = 0; i < 4; i++) {
        /* Within the 1,024 bytes of a swizzle, places combine by exclusive or. */
        const u32 step = ig_place(along_depth, i % 2 * 8, 4 * k + i / 2 * 2);
        asm volatile("ld.shared.f64 %0, [%1];"
                     : "=d"(to[i])
                     : "r"((own ^ step % 1024) + step / 1024 * 1024 + outer * 128));
    }
}

IG_FUNCTION void ig_multiply_fragments(f64 *sums, const f64 *a, f64 low, f64 high, int signs) {
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 "
        "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
        : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(low), "d"(high));
}

#else
#define IG_SLICES 4
typedef u32 ig_fragment[4];

#define IG_LDMATRIX(option, outer, depth)                                                          \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" option ".shared.b16 {%0,%1,%2,%3}, [%4];"         \
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])                              \
                 : "r"(lines + ig_place(along_depth, outer, depth))                                \
                 : "memory")

IG_FUNCTION void ig_load_fragment(u32 *to, u32 lines, bool along_depth, int outer, int k) {
    const int line = IG_THREAD % 8, depth = (2 * k + IG_THREAD / 16 % 2) * (16 / IG_WIDTH);
    outer += IG_THREAD & 8;
    if (along_depth)
        IG_LDMATRIX("", outer + line, depth);
    else
        IG_LDMATRIX(".trans", outer, depth + line);
}

#define ig_multiply_fragments ig_mma
#endif

IG_FUNCTION void ig_multiply_stage(IG_SUM *sums, u32 stage, int signs) {
    const int top = IG_THREAD / 64 * 32, left = IG_THREAD / 32 % 2 * (IG_TILE_COLUMNS / 2);
    IG_UNROLL
    for (int k = 0; k < IG_SLICES; k++) {
        ig_fragment a[2], b;
        ig_load_fragment(a[0], stage, IG_LEFT_ALONG_DEPTH, top, k);
        ig_load_fragment(a[1], stage, IG_LEFT_ALONG_DEPTH, top + 16, k);
        IG_UNROLL
        for (int column = 0; column < IG_TILE_COLUMNS / 2; column += 16) {
            ig_load_fragment(b, stage + IG_LEFT_BYTES, IG_RIGHT_ALONG_DEPTH, left + column, k);
            IG_UNROLL
            for (int i = 0; i < 4; i++)
                ig_multiply_fragments(sums + i % 2 * (IG_SUMS / 2) + column / 2 + i / 2 * 4,
                                      a[i % 2], b[i / 2], b[i / 2 + 2], signs);
        }
    }
}

IG_FUNCTION void ig_finish_stages(IG_SUM *sums) {}
