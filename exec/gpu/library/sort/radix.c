/* Radix sorts: one launch where a row fits a tile, and otherwise passes over memory. */
#include "exec/gpu/library/sort/radix.h"

enum {
    BINS = 256,

    /* On CUDA a thread has 64 registers, of which its items may take 38. */
    RESIDENT_THREADS = 1024,
    MOST_HELD_BYTES = 152,
    MOST_HELD_IN_OPENCL = 17, /* which compiles a barrier for every two */

    COUNTING_BLOCKS = 6, /* for each multiprocessor */
    LEAST_SPAN = 4096,

    /* These two are for each multiprocessor. On an H100, tiles of 512 threads beat those of
     * 256 at 2^28 keys, and buckets win there but lose at 2^22. */
    LEAST_TILES_TO_WIDEN = 8,
    LEAST_FOR_ATTEMPT = 1 << 16, /* keys */

    LEAST_FOR_RUNS = 1 << 17, /* keys; fewer save no more than the launches of an attempt cost */
    RUN_ITEMS = 8,            /* that a thread has in flight, and then ranks */

    BUCKET = 4096,      /* the most items that one is expected to have */
    BUCKET_SLACK = 512, /* eight standard deviations */
};

extern const char ig_embedded_radix_tile[], ig_embedded_radix_passes[], ig_embedded_radix_attempt[],
    ig_embedded_radix_buckets[], ig_embedded_radix_runs[];

typedef struct tile_shape {
    int threads, held;
} tile_shape;

/* For kernels that move no items, so that one code serves every tile. */
static const tile_shape no_tile = {IG_BLOCK, 1};

/* A run of passes over memory, for `digits` digits. */
typedef struct passes {
    const ig_gpu_sorter *sort;
    enum { ONLY, ATTEMPT, FALLBACK } role; /* radix_attempt.inc describes the last two */
    int digits, prefix_bits;
    tile_shape tile;
    ig_sequence ping_pong[2]; /* the last pass that writes items writes to ping_pong[0] */
    int64_t span;             /* of a segment that is counted */
    size_t counts, starts, states[2], varying, attempt;
} passes;

/* A look-back keeps two flags above each place. */
static int place_bytes(const ig_gpu_sorter *sort) { return sort->step->length < 1 << 30 ? 4 : 8; }

static int items_in(tile_shape tile) { return tile.threads * tile.held; }

/* No less than the size of an ig_tile. */
static int bytes_of(const ig_gpu_sorter *sort, tile_shape tile) {
    return items_in(tile) * sort->item_bytes + tile.threads / 32 * BINS * 4 +
           BINS * place_bytes(sort) + 512;
}

/* The smallest tile that holds `count` items, or else one that cuts them into the fewest pieces. */
static tile_shape tile_for(const ig_gpu_sorter *sort, int64_t count, int most_threads) {
    const ig_gpu_traits *traits = sort->builder->traits;
    int room = traits->architecture ? traits->dynamic_bytes : traits->shared_bytes;
    int most = MOST_HELD_BYTES / (int)ig_larger(sort->item_bytes, 4);
    if (!traits->architecture) most = (int)ig_lesser(most, MOST_HELD_IN_OPENCL);
    tile_shape tile = {IG_BLOCK, (most - 1) | 1};
    while (bytes_of(sort, tile) > room) tile.held -= 2;
    while (traits->architecture && items_in(tile) < count && tile.threads < most_threads &&
           2 * bytes_of(sort, tile) <= room)
        tile.threads *= 2;
    tile.held = (int)ig_divide_up(count, ig_divide_up(count, items_in(tile)) * tile.threads) | 1;
    return tile;
}

static void begin_tiles(const ig_gpu_sorter *sort, ig_sequence from, const ig_sequence *to,
                        tile_shape tile) {
    ig_gpu_builder *builder = sort->builder;
    ig_begin_sorting(sort, from, to, to ? RESIDENT_THREADS / tile.threads : COUNTING_BLOCKS);
    ig_define(builder, "IG_THREADS", "%d", tile.threads);
    ig_define(builder, "IG_HELD", "%d", tile.held);
    ig_define(builder, "IG_PLACE", "u%d", 8 * place_bytes(sort));
    ig_include(builder, ig_embedded_radix_tile);
}

static void declare_tile(const ig_gpu_sorter *sort, tile_shape tile) {
    ig_gpu_builder *builder = sort->builder;
    if (builder->traits->architecture) builder->dynamic_bytes = bytes_of(sort, tile);
    ig_line(builder, builder->traits->architecture ? "extern __shared__ ig_tile tile[];"
                                                   : "IG_SHARED ig_tile tile[1];");
}

static void write_sort_in_tile(const ig_gpu_sorter *sort, tile_shape tile) {
    ig_sequence to = ig_sort_outputs(sort);
    begin_tiles(sort, ig_sort_input(sort), &to, tile);
    declare_tile(sort, tile);
    ig_line(sort->builder, "job = ig_at_row(job, IG_BLOCK_INDEX);");
    ig_line(sort->builder, "ig_sort_in_tile(job, 0, (int)job.length, IG_KEY_BITS, tile);");
    ig_end_launch(sort->builder, sort->step->rows, tile.threads);
}

/* What launch `index` reads, or writes. Where passes may be skipped, the kernel itself swaps the
 * two sequences of items if need be. */
static ig_sequence sequence_at(const passes *run, int index, bool written) {
    if (index == 0 && !written) return ig_sort_input(run->sort);
    int left = run->digits - index - written;
    if (left == 0 && run->role != ATTEMPT) return ig_sort_outputs(run->sort);
    return run->ping_pong[run->sort->builder->traits->architecture ? written : (left - 1) % 2];
}

static int64_t segments_in_all(const ig_gpu_sorter *sort, int64_t span) {
    return sort->step->rows * ig_divide_up(sort->step->length, span);
}

static size_t reserve_lines(const ig_gpu_sorter *sort, int64_t lines) {
    return ig_reserve_scratch(sort->builder, lines * BINS * place_bytes(sort));
}

static void define_table(ig_gpu_builder *builder, const char *name, size_t offset) {
    ig_define(builder, name, "%s", ig_scratch_pointer(builder, offset, "IG_PLACE").text);
}

static void define_varying(const passes *run) {
    ig_gpu_builder *builder = run->sort->builder;
    ig_define(builder, "VARYING", "%s", ig_scratch_pointer(builder, run->varying, "u32").text);
}

static void declare_attempt(const passes *run) {
    ig_gpu_builder *builder = run->sort->builder;
    ig_define_parameter(builder, "BITS", run->prefix_bits);
    ig_include(builder, ig_embedded_radix_attempt);
    ig_line(builder, "ig_attempt *attempt = %s;",
            ig_scratch_pointer(builder, run->attempt, "ig_attempt").text);
}

typedef enum pass_kernel { COUNTING, PLACING, MOVING } pass_kernel;

/* Declares the ig_pass `pass`, and returns from the kernel if its run is not wanted. */
static void begin_pass(const passes *run, int index, pass_kernel kernel, int64_t span) {
    const ig_gpu_sorter *sort = run->sort;
    ig_gpu_builder *builder = sort->builder;
    ig_sequence to = sequence_at(run, index, true);
    begin_tiles(sort, sequence_at(run, kernel == PLACING ? 0 : index, false),
                kernel == MOVING ? &to : NULL, kernel == MOVING ? run->tile : no_tile);
    bool counts_all = builder->traits->architecture && kernel != MOVING;
    ig_define(builder, "IG_DIGITS", "%d", counts_all ? run->digits : 1);
    ig_define(builder, "IG_KEEPS_ALL", "%d", kernel != MOVING || to.length == sort->step->length);
    ig_define_parameter(builder, "SEGMENTS", ig_divide_up(sort->step->length, span));
    ig_define_parameter(builder, "SPAN", span);
    ig_define_parameter(builder, "SHIFT", builder->traits->architecture ? 0 : 8 * index);
    define_table(builder, "COUNTS", run->counts);
    define_table(builder, "STARTS", run->starts);
    ig_define(builder, "IG_POST_PLACE", "ig_post_add_%d", 8 * place_bytes(sort));
    ig_include(builder, ig_embedded_radix_passes);
    ig_line(builder, "ig_pass pass = {(int)SEGMENTS, SPAN, 0, (int)SHIFT};");
    if (kernel != COUNTING) declare_tile(sort, kernel == MOVING ? run->tile : no_tile);
    if (run->role == ONLY) return;

    declare_attempt(run);
    /* Counting may abandon the attempt, and a block's threads must all return or all stay. */
    if (run->role == ATTEMPT && kernel == COUNTING) {
        ig_line(builder, "if (attempt->shift < 0) return;");
        ig_line(builder, "pass.lowest = attempt->shift, pass.shift += pass.lowest;");
        return;
    }
    ig_define_parameter(builder, "FALLS_BACK", run->role == FALLBACK); /* both share their code */
    ig_line(builder, "if (attempt->abandoned != FALLS_BACK) return;");
    ig_line(builder, "if (!FALLS_BACK) pass.lowest = attempt->shift, pass.shift += pass.lowest;");
}

static void write_counts(const passes *run, int index) {
    const ig_gpu_sorter *sort = run->sort;
    ig_gpu_builder *builder = sort->builder;
    bool looks_back = builder->traits->architecture;
    begin_pass(run, index, COUNTING, run->span);
    if (looks_back) {
        define_table(builder, "STATES", run->states[0]);
        ig_define_parameter(builder, "TILES", segments_in_all(sort, items_in(run->tile)));
        ig_line(builder, "ig_clear_states(STATES, TILES);");
    }
    ig_line(builder, "IG_SHARED u32 counts[IG_DIGITS * %d];", BINS);
    ig_line(builder, "const IG_KEY differences = ig_count_segment(job, pass, COUNTS, counts);");
    if (run->role == ATTEMPT)
        ig_line(builder, "if (differences >> pass.lowest >> BITS) attempt->abandoned = 1;");
    ig_end_launch(builder, segments_in_all(sort, run->span), IG_BLOCK);

    begin_pass(run, index, PLACING, run->span);
    ig_line(builder, "const IG_PLACE total = ig_place_digits(pass, COUNTS, STARTS, tile);");
    if (looks_back) {
        define_varying(run);
        ig_line(builder, "if (!ig_any_thread(tile, total == job.length) && IG_THREAD == 0)");
        ig_line(builder, "    atomicOr(VARYING, 1U << IG_BLOCK_INDEX %% IG_DIGITS);");
    }
    ig_end_launch(builder, sort->step->rows * (looks_back ? run->digits : 1), IG_BLOCK);
}

static void write_counted_passes(const passes *run) {
    ig_gpu_builder *builder = run->sort->builder;
    for (int i = 0; i < run->digits; i++) {
        write_counts(run, i);
        begin_pass(run, i, MOVING, run->span);
        ig_line(builder, "ig_move_segment(job, pass, COUNTS, tile);");
        ig_end_launch(builder, segments_in_all(run->sort, run->span), IG_BLOCK);
    }
}

/* Finds the launch's pass, and points `job` at the sequences which that pass is between. */
static void declare_turn(const passes *run, int index) {
    ig_gpu_builder *builder = run->sort->builder;
    define_varying(run);
    ig_define_parameter(builder, "LAUNCH", index);
    ig_define_parameter(builder, "DIGITS", run->digits);
    ig_line(builder, "const ig_turn turn = ig_turn_of(*VARYING, (int)LAUNCH, (int)DIGITS);");
    ig_line(builder, "if (turn.digit < 0) return;");
    ig_line(builder, "pass.shift += 8 * turn.digit;");
    if (sequence_at(run, index, true).kind == IG_OF_STEP) return;
    ig_define_parameter(builder, "ENDS_IN_ITEMS", run->role == ATTEMPT);
    ig_line(builder, "if (turn.left %% 2 == ENDS_IN_ITEMS) {");
    if (index) ig_line(builder, "job.input = job.items;");
    ig_line(builder, "job.items = %s;", ig_items_pointer(builder, run->ping_pong[0], true).text);
    ig_line(builder, "}");
}

static void write_sweeps(const passes *run) {
    ig_gpu_builder *builder = run->sort->builder;
    write_counts(run, 0);
    for (int i = 0; i < run->digits; i++) {
        begin_pass(run, i, MOVING, items_in(run->tile));
        declare_turn(run, i);
        define_table(builder, "EVEN", run->states[0]);
        define_table(builder, "ODD", run->states[1]);
        ig_line(builder, "ig_sweep(job, pass, (int)DIGITS, STARTS, turn.before %% 2 ? ODD : EVEN,");
        ig_line(builder, "         turn.before %% 2 ? EVEN : ODD, tile);");
        ig_end_launch(builder, segments_in_all(run->sort, items_in(run->tile)), run->tile.threads);
    }
}

static bool ends_in_runs(const ig_gpu_sorter *sort) { return sort->key_bytes == 8; }

/* Starts a launch that only an attempt has. */
static void begin_attempting(const passes *run, ig_sequence from, const ig_sequence *to,
                             tile_shape tile) {
    begin_tiles(run->sort, from, to, tile);
    declare_attempt(run);
    ig_include(run->sort->builder,
               ends_in_runs(run->sort) ? ig_embedded_radix_runs : ig_embedded_radix_buckets);
}

static void write_runs(const passes *run) {
    ig_gpu_builder *builder = run->sort->builder;
    ig_sequence to = ig_sort_outputs(run->sort);
    tile_shape tile = {IG_BLOCK, RUN_ITEMS};
    begin_attempting(run, run->ping_pong[0], &to, tile);
    ig_define_parameter(builder, "TILES", ig_divide_up(run->sort->step->length, items_in(tile)));
    ig_line(builder, "ig_sort_runs(job, (int)TILES, attempt);");
    ig_end_launch(builder, segments_in_all(run->sort, items_in(tile)), IG_BLOCK);
}

static void write_buckets(const passes *run) {
    const ig_gpu_sorter *sort = run->sort;
    ig_gpu_builder *builder = sort->builder;
    int64_t buckets = sort->step->rows << run->prefix_bits;
    tile_shape tile =
        tile_for(sort, (sort->step->length >> run->prefix_bits) + BUCKET_SLACK, RESIDENT_THREADS);
    size_t starts = ig_reserve_scratch(builder, buckets * place_bytes(sort));
    ig_sequence to = ig_sort_outputs(sort);

    begin_attempting(run, run->ping_pong[0], NULL, no_tile);
    define_table(builder, "STARTS", starts);
    ig_define_parameter(builder, "CAPACITY", items_in(tile));
    ig_line(builder, "if (attempt->abandoned) return;");
    ig_line(builder, "ig_find_buckets(job, (int)BITS, (int)CAPACITY, STARTS, attempt);");
    ig_end_launch(builder, ig_divide_up(buckets, IG_BLOCK), IG_BLOCK);

    begin_attempting(run, run->ping_pong[0], &to, tile);
    declare_tile(sort, tile);
    define_table(builder, "STARTS", starts);
    ig_line(builder, "if (attempt->abandoned) return;");
    ig_line(builder, "ig_sort_bucket(job, (int)BITS, attempt->shift, STARTS, tile);");
    ig_end_launch(builder, buckets, tile.threads);
}

/* Its passes end in ping_pong[0], which is never an output. */
static void write_attempt(passes run) {
    ig_gpu_builder *builder = run.sort->builder;
    run.role = ATTEMPT;
    run.digits = (int)ig_divide_up(run.prefix_bits, 8);
    begin_attempting(&run, ig_sort_input(run.sort), NULL, no_tile);
    ig_line(builder, "ig_begin_attempt(job, (int)BITS, attempt);");
    ig_end_launch(builder, 1, IG_BLOCK);
    write_sweeps(&run);
    (ends_in_runs(run.sort) ? write_runs : write_buckets)(&run);
}

/* The bits of a prefix that cuts rows into runs or buckets, or 0 if that would save too little. */
static int prefix_bits_for(const ig_gpu_sorter *sort) {
    const ig_sort_step *step = sort->step;
    if (ends_in_runs(sort)) {
        int digits = (int)ig_divide_up(ig_log2_up(step->length), 8);
        return step->rows * step->length >= LEAST_FOR_RUNS && digits <= 4 ? 8 * digits : 0;
    }
    int bits = ig_log2_up(ig_divide_up(step->length, BUCKET));
    bool pays =
        step->rows * step->length >= sort->builder->traits->units * (int64_t)LEAST_FOR_ATTEMPT &&
        ig_divide_up(bits, 8) + 2 <= sort->key_bytes;
    bool fits =
        items_in(tile_for(sort, BUCKET + BUCKET_SLACK, RESIDENT_THREADS)) >= BUCKET + BUCKET_SLACK;
    return pays && fits ? bits : 0;
}

/* Passes alternate between two buffers. An output is one of them where it has the room. */
static void reserve_ping_pong(passes *run) {
    const ig_gpu_sorter *sort = run->sort;
    const ig_sort_step *step = sort->step;
    run->ping_pong[1] =
        (ig_sequence){.kind = IG_ITEMS_IN_BUFFER,
                      .buffer = step->indices == IG_NONE ? step->values : step->indices,
                      .length = step->length};
    if (run->digits > 1) run->ping_pong[0] = ig_scratch_items(sort, step->length);
    if (run->digits > 2 && (step->kept < step->length || sort->item_bytes > (int)sizeof(int64_t)))
        run->ping_pong[1] = ig_scratch_items(sort, step->length);
}

/* Cuts rows into segments, of whole `unit`s, that keep the device busy and count in 32 bits. */
static int64_t span_for(const ig_gpu_sorter *sort, int64_t unit) {
    int64_t wanted = ig_divide_up(sort->builder->traits->units * COUNTING_BLOCKS, sort->step->rows);
    int64_t span = ig_lesser(ig_divide_up(sort->step->length, wanted), INT64_C(1) << 30);
    return ig_divide_up(span, unit) * unit;
}

/* What CUDA's blocks add their counts to, which must start as zeros. */
static void reserve_counts(passes *run) {
    run->counts = reserve_lines(run->sort, run->sort->step->rows * run->digits);
    run->varying = ig_reserve_scratch(run->sort->builder, sizeof(uint32_t));
}

static void write_passes(const ig_gpu_sorter *sort) {
    ig_gpu_builder *builder = sort->builder;
    const ig_sort_step *step = sort->step;
    passes run = {.sort = sort, .digits = sort->key_bytes};
    run.tile = tile_for(sort, step->length, IG_BLOCK);
    if (segments_in_all(sort, items_in(run.tile)) >= builder->traits->units * LEAST_TILES_TO_WIDEN)
        run.tile = tile_for(sort, step->length, 2 * IG_BLOCK);
    reserve_ping_pong(&run);
    if (!builder->traits->architecture) {
        run.span = span_for(sort, items_in(run.tile));
        run.counts = reserve_lines(sort, segments_in_all(sort, run.span));
        write_counted_passes(&run);
        return;
    }
    run.span = span_for(sort, LEAST_SPAN);
    run.starts = reserve_lines(sort, step->rows * run.digits);
    for (int i = 0; i < 2; i++)
        run.states[i] = reserve_lines(sort, segments_in_all(sort, items_in(run.tile)));
    run.prefix_bits = prefix_bits_for(sort);
    if (run.prefix_bits) run.attempt = ig_reserve_scratch(builder, 2 * (int64_t)sizeof(int32_t));
    passes attempt = run;
    reserve_counts(&run);
    if (run.prefix_bits) reserve_counts(&attempt);
    ig_write_clearing(builder, run.counts, (int64_t)(builder->scratch_bytes - run.counts));
    if (run.prefix_bits) {
        write_attempt(attempt);
        run.role = FALLBACK;
    }
    write_sweeps(&run);
}

void ig_write_radix_sort(const ig_gpu_sorter *sort) {
    tile_shape tile = tile_for(sort, sort->step->length, RESIDENT_THREADS);
    if (items_in(tile) >= sort->step->length)
        write_sort_in_tile(sort, tile);
    else
        write_passes(sort);
}
