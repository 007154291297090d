/* Multiplies a stage of bytes, f16, bf16 or f64 on tensor cores. IG_ACROSS warps of a team lie side
 * by side, and each has squares of 16 by 16 sums. Lane 4g + t has two runs of a square, in row g
 * and in row g + 8. */

#define IG_HIGH (IG_TILE_ROWS / 16 / (IG_TEAM / 32 / IG_ACROSS))
#define IG_WIDE (IG_TILE_COLUMNS / 16 / IG_ACROSS)
/* A thread then holds pairs of sums, and not runs, until the end. */
#define IG_HAS_PAIRS (IG_LEFT_WIDTH == 2 && !IG_RIGHT_ALONG_TERMS)
#define IG_HAS_DOUBLES (IG_LEFT_WIDTH == 8)
#define IG_RUNS (2 * IG_HIGH * IG_WIDE)

/* The column or term that a line of the right operand holds. `ldmatrix` gives a lane two of each 8
 * lines, and this order makes its four of 16 neighbours. */
IG_FUNCTION u32 ig_held_by_line(u32 line) {
    return IG_HAS_PAIRS || IG_HAS_DOUBLES ? line : line + (line & 6) - (line & 8) / 4 * 3;
}

#define IG_LOAD_MATRICES(words, from, how)                                                         \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" how ".shared.b16 {%0,%1,%2,%3}, [%4];"            \
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])                  \
                 : "r"(from))

/* Gives two fragments: 32 bytes of terms from each of 8 columns. Lines of terms are transposed in
 * units of 16 bits. Bytes are then parted, so that one fragment has the even columns and one the
 * odd. */
IG_FUNCTION void ig_load_columns(u32 *fragments, u32 lines, u32 lane, int column, int term) {
    if (IG_RIGHT_ALONG_TERMS) {
        const int line = column + lane % 8 + lane / 16 * 8;
        IG_LOAD_MATRICES(fragments,
                         lines + line * IG_RIGHT_PITCH + term * IG_LEFT_WIDTH + (lane & 8) * 2, "");
        return;
    }
    if (IG_HAS_PAIRS) {
        const u32 line = lines + (term + lane % 16) * IG_RIGHT_PITCH;
        IG_LOAD_MATRICES(fragments, line + 2 * column + (lane & 16), ".trans");
        return;
    }
    u32 pairs[4];
    IG_LOAD_MATRICES(pairs, lines + (term + lane) * IG_RIGHT_PITCH + column, ".trans");
    IG_UNROLL
    for (int i = 0; i < 4; i++)
        fragments[i] = __byte_perm(pairs[i % 2 * 2], pairs[i % 2 * 2 + 1], i < 2 ? 0x6420 : 0x7531);
}

IG_FUNCTION int ig_warp_row() { return IG_MEMBER / 32 / IG_ACROSS * 16 * IG_HIGH; }
IG_FUNCTION int ig_warp_column() { return (u32)IG_THREAD / 32 % IG_ACROSS * 16 * IG_WIDE; }

#if IG_HAS_DOUBLES
/* An instruction takes 8 by 4 and 4 by 8 elements, of which lane 4g + t gives term t of row g and
 * of column g. It has the sums of columns 2t and 2t + 1, so two instructions' columns take turns by
 * pairs. */
IG_FUNCTION void ig_multiply_stage(IG_SUM *sums, const u8 *stage) {
    const u32 g = (u32)IG_THREAD % 32 / 4,
              first = IG_TEAM_INDEX * IG_TEAM_STEP + (u32)IG_THREAD % 4;
    const int column_pitch = IG_RIGHT_ALONG_TERMS ? IG_RIGHT_PITCH / 8 : 1;
    const int term_pitch = IG_RIGHT_ALONG_TERMS ? 1 : IG_RIGHT_PITCH / 8;
    const f64 *left = (const f64 *)(stage + (ig_warp_row() + g) * IG_LEFT_PITCH) + first;
    const f64 *right = (const f64 *)(stage + IG_TILE_ROWS * IG_LEFT_PITCH) + first * term_pitch +
                       (ig_warp_column() + g / 2 * 4 + g % 2) * column_pitch;
    IG_UNROLL
    for (int term = 0; term < IG_TEAM_STEP; term += 4) {
        IG_UNROLL
        for (int i = 0; i < 2 * IG_RUNS; i++) {
            const int row = i / 4 / IG_WIDE * 16 + i % 2 * 8;
            const int column = i / 4 % IG_WIDE * 16 + (i & 2);
            asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
                : "+d"(sums[2 * i]), "+d"(sums[2 * i + 1])
                : "d"(left[row * (IG_LEFT_PITCH / 8) + term]),
                  "d"(right[column * column_pitch + term * term_pitch]));
        }
    }
}
#else
IG_FUNCTION void ig_multiply_stage(IG_SUM *sums, const u8 *stage) {
    const u32 start = (u32)__cvta_generic_to_shared(stage), lane = (u32)IG_THREAD % 32;
    const u32 rows = start + (ig_warp_row() + lane % 16) * IG_LEFT_PITCH + lane / 16 * 16;
    IG_UNROLL
    for (int done = 0; done < IG_TEAM_STEP; done += 32 / IG_LEFT_WIDTH) {
        const int term = IG_TEAM_INDEX * IG_TEAM_STEP + done;
        u32 left[IG_HIGH][4], right[IG_WIDE][4];
        IG_UNROLL
        for (int i = 0; i < IG_HIGH; i++)
            IG_LOAD_MATRICES(left[i], rows + 16 * i * IG_LEFT_PITCH + term * IG_LEFT_WIDTH, "");
        IG_UNROLL
        for (int j = 0; j < IG_WIDE; j++)
            ig_load_columns(right[j], start + IG_TILE_ROWS * IG_LEFT_PITCH, lane,
                            ig_warp_column() + 16 * j, term);
        IG_UNROLL
        for (int i = 0; i < IG_RUNS; i++) {
            const u32 *b = right[i / 2 % IG_WIDE] + i % 2 * 2;
            ig_mma(sums + 4 * i, left[i / 2 / IG_WIDE], b[0], b[1], ig_signs(0, 0));
        }
    }
}
#endif

/* Gives one of the thread's runs, and its place in the tile. */
IG_FUNCTION void ig_take_run(IG_SUM *run, int *row, int *column, const IG_SUM *sums, int number) {
    const u32 square = number / 2, half = number % 2, t = (u32)IG_THREAD % 4;
    const IG_SUM *first = sums + 8 * square + 2 * half, *second = first + 4;
    *row = ig_warp_row() + square / IG_WIDE * 16 + half * 8 + (u32)IG_THREAD % 32 / 4;
    *column =
        ig_warp_column() + square % IG_WIDE * 16 + (IG_HAS_PAIRS ? t % 2 * 8 + t / 2 * 4 : 4 * t);
    IG_UNROLL
    for (int i = 0; i < 2; i++) {
        if (IG_HAS_PAIRS) {
            const IG_SUM other = __shfl_xor_sync(~0U, t % 2 ? first[i] : second[i], 1);
            run[i] = t % 2 ? other : first[i], run[2 + i] = t % 2 ? second[i] : other;
        } else if (IG_RIGHT_ALONG_TERMS || IG_HAS_DOUBLES) {
            run[i] = first[i], run[2 + i] = second[i];
        } else {
            run[2 * i] = first[i], run[2 * i + 1] = second[i];
        }
    }
}
