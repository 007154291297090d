/* Sorts and top-k. Short rows are sorted in shared memory. The first few of a long row are found by
 * a tournament among its tiles. All else is a radix sort. */
#include "exec/gpu/library/library.h"

enum {
    TILE = 2048,
    MOST_BY_TOURNAMENT = TILE / 8,
    LEAST_SPAN = 2048, /* keys in a segment, which has a table of 2 KiB */
    BLOCKS_PER_UNIT = 8,
    DIGITS = 256,
};

extern const char ig_embedded_sort_tiles[], ig_embedded_radix_sort[];

/* Where keys or their indices lie. */
typedef struct array {
    enum { ABSENT, IN_BUFFER, IN_SCRATCH } kind;
    int buffer;
    size_t offset;
} array;

typedef struct sequence {
    array keys, indices;
    int64_t length;
} sequence;

static array buffer_array(int buffer) {
    return (array){.kind = buffer == IG_NONE ? ABSENT : IN_BUFFER, .buffer = buffer};
}

static sequence scratch_sequence(ig_builder *builder, const ig_sort_step *step, int64_t length) {
    int64_t count = step->rows * length;
    sequence made = {.length = length};
    made.keys = (array){IN_SCRATCH, 0, ig_reserve_scratch(builder, count * ig_width(step->dtype))};
    if (step->indices != IG_NONE)
        made.indices =
            (array){IN_SCRATCH, 0, ig_reserve_scratch(builder, count * (int)sizeof(int64_t))};
    return made;
}

static ig_phrase pointer_to(ig_builder *builder, array where, const char *type, bool written) {
    if (where.kind == ABSENT) return ig_phrase_of("0");
    if (where.kind == IN_SCRATCH) return ig_scratch_pointer(builder, where.offset, type);
    return ig_buffer_pointer(builder, where.buffer, type, written);
}

/* Defines INPUT, ORIGINS, VALUES and INDICES. */
static void define_arrays(ig_builder *builder, sequence from, sequence to) {
    ig_define(builder, "INPUT", "%s", pointer_to(builder, from.keys, "IG_KEY", false).text);
    ig_define(builder, "ORIGINS", "%s", pointer_to(builder, from.indices, "i64", false).text);
    ig_define(builder, "VALUES", "%s", pointer_to(builder, to.keys, "IG_KEY", true).text);
    ig_define(builder, "INDICES", "%s", pointer_to(builder, to.indices, "i64", true).text);
}

/* The sign and the direction are both a matter of which bits are flipped, so one code serves all.
 */
static void define_keys(ig_builder *builder, const ig_sort_step *step) {
    int width = ig_width(step->dtype);
    uint64_t sign = ig_is_signed(step->dtype) ? UINT64_C(1) << (8 * width - 1) : 0;
    ig_define(builder, "IG_KEY", "u%d", 8 * width);
    ig_define_parameter(builder, "FLIP", (int64_t)(step->descending ? ~sign : sign));
}

static void write_tiles(ig_builder *builder, const ig_sort_step *step, sequence from, sequence to) {
    int bits = ig_log2_up(ig_lesser(from.length, TILE));
    int64_t tiles = ig_divide_up(from.length, TILE);
    define_keys(builder, step);
    define_arrays(builder, from, to);
    ig_define(builder, "IG_TILE", "%d", TILE);
    ig_define_parameter(builder, "ROWS", step->rows);
    ig_define_parameter(builder, "LENGTH", from.length);
    ig_define_parameter(builder, "TILES", tiles);
    ig_define_parameter(builder, "BITS", bits);
    ig_define_parameter(builder, "KEPT", step->kept);
    ig_define_parameter(builder, "KEPT_LENGTH", to.length);
    ig_include(builder, ig_embedded_sort_tiles);
    ig_line(builder, "IG_SHARED IG_KEY keys[IG_TILE];");
    ig_line(builder, "IG_SHARED u16 places[IG_TILE];");
    ig_line(builder, "ig_tiling shape = {ROWS, LENGTH, TILES, (int)BITS, KEPT, KEPT_LENGTH, "
                     "(IG_KEY)FLIP};");
    ig_line(builder, "ig_sort_tiles(shape, INPUT, ORIGINS, VALUES, INDICES, keys, places);");
    ig_end_launch(builder, ig_divide_up(step->rows, TILE >> bits) * tiles, IG_BLOCK);
}

static void write_tournament(ig_builder *builder, const ig_sort_step *step, sequence from,
                             sequence result) {
    while (from.length > TILE) {
        int64_t length =
            from.length / TILE * step->kept + ig_lesser(from.length % TILE, step->kept);
        sequence winners = scratch_sequence(builder, step, length);
        write_tiles(builder, step, from, winners);
        from = winners;
    }
    write_tiles(builder, step, from, result);
}

typedef struct radix_pass {
    const ig_sort_step *step;
    sequence from, to;
    int64_t segments, span;
    int shift;
    size_t table;
} radix_pass;

static void begin_radix_kernel(ig_builder *builder, const radix_pass *pass) {
    define_keys(builder, pass->step);
    ig_define(builder, "TABLE", "%s", ig_scratch_pointer(builder, pass->table, "i64").text);
    ig_define_parameter(builder, "LENGTH", pass->from.length);
    ig_define_parameter(builder, "KEPT", pass->to.length);
    ig_define_parameter(builder, "SEGMENTS", pass->segments);
    ig_define_parameter(builder, "SPAN", pass->span);
    ig_define_parameter(builder, "SHIFT", pass->shift);
    ig_include(builder, ig_embedded_radix_sort);
    ig_line(builder, "ig_pass pass = {LENGTH, KEPT, SEGMENTS, SPAN, (int)SHIFT, (IG_KEY)FLIP};");
}

static void write_radix_pass(ig_builder *builder, const radix_pass *pass) {
    int64_t rows = pass->step->rows;
    begin_radix_kernel(builder, pass);
    ig_line(builder, "IG_SHARED u32 counts[%d];", DIGITS);
    ig_line(builder, "ig_count_digits(pass, %s, TABLE, counts);",
            pointer_to(builder, pass->from.keys, "IG_KEY", false).text);
    ig_end_launch(builder, rows * pass->segments, IG_BLOCK);

    begin_radix_kernel(builder, pass);
    ig_line(builder, "IG_SHARED i64 totals[%d];", DIGITS);
    ig_line(builder, "ig_place_digits(pass, TABLE, totals);");
    ig_end_launch(builder, rows, IG_BLOCK);

    begin_radix_kernel(builder, pass);
    define_arrays(builder, pass->from, pass->to);
    ig_line(builder, "IG_SHARED i64 places[%d];", DIGITS);
    ig_line(builder, "IG_SHARED u32 marks[8 * %d];", DIGITS);
    ig_line(builder, "ig_move_keys(pass, INPUT, ORIGINS, VALUES, INDICES, TABLE, places, marks);");
    ig_end_launch(builder, rows * pass->segments, IG_BLOCK);
}

/* Passes alternate between two sequences. The result is one of them where it has the room. */
static void write_radix_sort(ig_builder *builder, const ig_sort_step *step, sequence from,
                             sequence result) {
    int passes = ig_width(step->dtype);
    int64_t wanted = ig_divide_up(builder->traits->units * BLOCKS_PER_UNIT, step->rows);
    int64_t span = ig_divide_up(step->length, wanted * IG_BLOCK) * IG_BLOCK;
    radix_pass pass = {.step = step, .to = from};
    pass.span = ig_lesser(ig_larger(span, LEAST_SPAN), INT64_C(1) << 30);
    pass.segments = ig_divide_up(step->length, pass.span);
    pass.table =
        ig_reserve_scratch(builder, step->rows * pass.segments * DIGITS * (int)sizeof(int64_t));

    sequence turns[2] = {result, result};
    if (passes > 1) turns[0] = scratch_sequence(builder, step, step->length);
    if (passes > 2 && (step->kept < step->length || step->values == IG_NONE))
        turns[1] = scratch_sequence(builder, step, step->length);
    for (int i = 0; i < passes; i++) {
        pass.from = pass.to;
        pass.to = i == passes - 1 ? result : turns[i % 2];
        pass.shift = 8 * i;
        write_radix_pass(builder, &pass);
    }
}

void ig_write_sort(ig_builder *builder, const ig_sort_step *step) {
    sequence input = {.keys = buffer_array(step->input), .length = step->length};
    sequence result = {buffer_array(step->values), buffer_array(step->indices), step->kept};
    if (step->length <= TILE || step->kept <= MOST_BY_TOURNAMENT)
        write_tournament(builder, step, input, result);
    else
        write_radix_sort(builder, step, input, result);
}
