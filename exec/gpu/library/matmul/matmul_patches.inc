/* A patch is a thread's share of an operand: 4 rows or columns, 8 deep. Either of its sides is a
 * vector in memory, and each of its planes is 8 words, two for each row or column. */

/* All but `base` are constants. */
typedef struct {
    const u8 *base;
    int width, planes;
    bool along_depth; /* a patch is loaded as 4 runs of 8, not as 8 runs of 4 */
    int alignment;    /* of a run, in bytes; 0 if its elements are not neighbours */
} ig_source;

enum { IG_PATCH_WORDS = 64 /* at the greatest width */ };

/* Loads `count` words, a power of two, in the widest accesses that the alignment allows. Each
 * access has a wanted byte in it. */
IG_FUNCTION void ig_load_run(u32 *words, int count, const u8 *from, int alignment) {
    const int excess = alignment < 4 ? (size_t)from % 4 : 0;
    const u32 *aligned = (const u32 *)(from - excess);
    IG_UNROLL
    for (int i = 0; i < count; i++) {
        if (alignment == 16 && count >= 4) {
            if (i % 4) continue;
            const u32x4 four = ((const u32x4 *)aligned)[i / 4];
            words[i] = four.x, words[i + 1] = four.y, words[i + 2] = four.z, words[i + 3] = four.w;
        } else if (alignment >= 8 && count >= 2) {
            if (i % 2) continue;
            const u32x2 two = ((const u32x2 *)aligned)[i / 2];
            words[i] = two.x, words[i + 1] = two.y;
        } else if (alignment >= 4) {
            words[i] = aligned[i];
        } else {
            words[i] = IG_FUNNEL(aligned[i], aligned[i + (i + 1 < count || excess)], 8 * excess);
        }
    }
}

IG_FUNCTION void ig_load_element(u32 *words, int place, const u8 *from, int width) {
    if (width == 1) words[place / 4] |= (u32)*from << place % 4 * 8;
    if (width == 2) words[place / 2] |= (u32)(*(const u16 *)from) << place % 2 * 16;
    if (width >= 4) ig_load_run(words + place * width / 4, width / 4, from, width);
}

/* Loads the patch at position `at`, from which `outer` and `depth` elements are left. What lies
 * beyond them is zero. */
IG_FUNCTION void ig_load_patch(u32 *words, ig_source source, ig_factor factor, i64 at, i64 outer,
                               i64 depth) {
    const int length = source.along_depth ? 8 : 4, run_words = length * source.width / 4;
    const i64 pitch =
        source.width * (source.along_depth ? factor.outer_stride : factor.depth_stride);
    const u8 *from = source.base + at * source.width;
    if (source.alignment && outer >= 4 && depth >= 8) {
        IG_UNROLL
        for (int run = 0; run < 32 / length; run++, from += pitch)
            ig_load_run(words + run * run_words, run_words, from, source.alignment);
        return;
    }
    IG_UNROLL
    for (int i = 0; i < 8 * source.width; i++) words[i] = 0;
    if (outer <= 0 || depth <= 0) return;
    const i64 stride = source.width * (source.alignment ? 1 : factor.outer_stride);
    const int runs = (int)min(source.along_depth ? outer : depth, 8LL);
    const int live = (int)min(source.along_depth ? depth : outer, 8LL);
    IG_UNROLL
    for (int i = 0; i < 32; i++)
        if (i / length < runs && i % length < live)
            ig_load_element(words, i, from + i / length * pitch + i % length * stride,
                            source.width);
}

/* Bytes `at` and `at + apart`, with their neighbours in the other half of the word. The next plane
 * or column asks for the same, so a transposition costs two permutes for each word. */
IG_FUNCTION u32 ig_byte_pair(const u32 *words, int at, int apart) {
    const int low = at & 2, high = 4 + (at + apart & 2);
    return __byte_perm(words[at / 4], words[(at + apart) / 4], (low | high << 4) * 0x101 + 0x1100);
}

/* Word 2i + h of a plane has the depths 4h to 4h + 3 of row or column i. */
IG_FUNCTION u32 ig_plane_word(const u32 *words, ig_source source, int plane, int word) {
    const int apart = source.along_depth ? source.width : 4 * source.width;
    const int at =
        (source.along_depth ? 4 * word : word % 2 * 16 + word / 2) * source.width + plane;
    if (apart == 1) return words[word];
    return __byte_perm(ig_byte_pair(words, at, apart), ig_byte_pair(words, at + 2 * apart, apart),
                       at % 2 ? 0x7632 : 0x5410);
}

IG_FUNCTION void ig_split_patch(u32 planes[][8], const u32 *words, ig_source source) {
    IG_UNROLL
    for (int i = 0; i < 8 * source.planes; i++)
        planes[i / 8][i % 8] = ig_plane_word(words, source, i / 8, i % 8);
}
