/* Multiplies a stage with ordinary arithmetic. Each thread has a run of four sums in IG_RUNS rows,
 * and adds their terms in order. An entry is an element; or where both operands are bytes, a word
 * of four, whose IG_MUL_ADD is a dot product. */

#define IG_ACROSS (IG_TILE_COLUMNS / 4)
#define IG_DOWN (IG_TEAM / IG_ACROSS)
#define IG_RUNS (IG_TILE_ROWS / IG_DOWN)

/* The column or term that a line of the right operand holds. Neighbouring threads read neighbouring
 * lines, which start in different banks. */
IG_FUNCTION u32 ig_held_by_line(u32 line) {
    return IG_RIGHT_ALONG_TERMS ? line % IG_ACROSS * 4 + line / IG_ACROSS : line;
}

/* Four entries, which are loaded as vectors. */
#define IG_DEFINE_FOUR(name, type)                                                                 \
    typedef union {                                                                                \
        type at[4];                                                                                \
        u32x4 quads[2];                                                                            \
        u32x2 pair;                                                                                \
        u32 word;                                                                                  \
    } name;                                                                                        \
    IG_FUNCTION name name##_at(const IG_LOCAL u8 *line, u32 index) {                               \
        name four;                                                                                 \
        if (sizeof(type) == 1) four.word = ((const IG_LOCAL u32x1 *)line)[index];                  \
        if (sizeof(type) == 2) four.pair = ((const IG_LOCAL u32x2 *)line)[index];                  \
        for (u32 i = 0; i < sizeof(type) / 4; i++)                                                 \
            four.quads[i] = ((const IG_LOCAL u32x4 *)line)[sizeof(type) / 4 * index + i];          \
        return four;                                                                               \
    }
IG_DEFINE_FOUR(ig_left_four, IG_LEFT)
IG_DEFINE_FOUR(ig_right_four, IG_RIGHT)

#define IG_FOURS (IG_TEAM_STEP * IG_LEFT_WIDTH / 4 / (u32)sizeof(IG_LEFT))

IG_FUNCTION void ig_multiply_stage(IG_SUM *sums, const IG_LOCAL u8 *stage) {
    const IG_LOCAL u8 *rows = stage + IG_MEMBER / IG_ACROSS * IG_LEFT_PITCH;
    const IG_LOCAL u8 *lines = stage + IG_TILE_ROWS * IG_LEFT_PITCH;
    const u32 own = IG_MEMBER % IG_ACROSS;
    _Pragma("unroll 2") for (u32 done = 0; done < IG_FOURS; done++) {
        const u32 k = IG_TEAM_INDEX * IG_FOURS + done;
        ig_right_four right[4];
        IG_UNROLL
        for (int i = 0; i < 4; i++) {
            const u32 line = IG_RIGHT_ALONG_TERMS ? own + i * IG_ACROSS : 4 * k + i;
            right[i] =
                ig_right_four_at(lines + line * IG_RIGHT_PITCH, IG_RIGHT_ALONG_TERMS ? k : own);
        }
        IG_UNROLL
        for (int run = 0; run < IG_RUNS; run++) {
            const ig_left_four left = ig_left_four_at(rows + run * IG_DOWN * IG_LEFT_PITCH, k);
            IG_UNROLL
            for (int i = 0; i < 16; i++) {
                const int term = i / 4, column = i % 4;
                const IG_SUM b = IG_RIGHT_WIDEN(IG_RIGHT_ALONG_TERMS ? right[column].at[term]
                                                                     : right[term].at[column]);
                sums[4 * run + column] =
                    IG_MUL_ADD(IG_LEFT_WIDEN(left.at[term]), b, sums[4 * run + column]);
            }
        }
    }
}

/* Gives one of the thread's runs, and its place in the tile. */
IG_FUNCTION void ig_take_run(IG_SUM *run, int *row, int *column, const IG_SUM *sums, int number) {
    *row = IG_MEMBER / IG_ACROSS + number * IG_DOWN;
    *column = (u32)IG_THREAD % IG_ACROSS * 4;
    IG_UNROLL
    for (int i = 0; i < 4; i++) run[i] = sums[4 * number + i];
}
