/* Sorts and top-k. Short rows go through a network, and the first few of a longer row are found by
 * a threshold. All else is a radix sort. */
#include "exec/gpu/library/library.h"
#include "exec/gpu/library/sort/radix.h"

enum {
    NETWORK_ITEMS = 2 * IG_BLOCK, /* the most in a row */
    FAN_BYTES = 64,               /* of a thread's items; half as many are 15% slower on an H100 */
    LEAST_FOR_FANS = 2048,        /* items for each multiprocessor */

    MOST_SELECTED = 1024,
    MOST_HELD = 64,        /* items in a thread that selects */
    MOST_HELD_BYTES = 256, /* of its registers */
    SELECTING_BLOCKS = 3,  /* on a multiprocessor; two are 19% slower on an H100 */
};

extern const char ig_embedded_sort_network[], ig_embedded_top_k[];

static void include_network(ig_gpu_builder *builder, int fan_bits) {
    ig_define(builder, "IG_FAN_BITS", "%d", fan_bits);
    ig_include(builder, ig_embedded_sort_network);
}

/* The fan is the items that a thread holds. A wide one makes fewer rounds, and a narrow one spreads
 * few rows over more threads. */
static void write_network(const ig_gpu_sorter *sort, ig_sequence from) {
    ig_gpu_builder *builder = sort->builder;
    ig_sequence to = ig_sort_outputs(sort);
    int bits = ig_log2_up(from.length);
    bool many = sort->step->rows << bits >= (int64_t)builder->traits->units * LEAST_FOR_FANS;
    int fan_bits = many ? ig_log2_up(FAN_BYTES / ig_larger(sort->item_bytes, 4)) : 1;
    int count = IG_BLOCK << fan_bits;
    ig_begin_sorting(sort, from, &to, 1);
    ig_define_parameter(builder, "BITS", bits);
    include_network(builder, fan_bits);
    ig_line(builder, "IG_SHARED ig_item items[%d];", count);
    ig_line(builder, "ig_sort_short_rows(job, (int)BITS, items, %d);", count);
    ig_end_launch(builder, ig_divide_up(sort->step->rows, count >> bits), IG_BLOCK);
}

static int power_of_two_up(int64_t count) { return 1 << ig_log2_up(count); }

static int longest_part(const ig_gpu_sorter *sort) {
    return IG_BLOCK * (int)ig_lesser(MOST_HELD, MOST_HELD_BYTES / sort->item_bytes);
}

/* With twice as many groups as k, about 1.4 k random items pass the threshold. */
static int groups_for(int64_t k) { return power_of_two_up(ig_larger(2 * k, 32)); }

static int candidates_for(int64_t k) { return (int)ig_larger(groups_for(k), 1024); }

static bool can_select(const ig_gpu_sorter *sort) {
    int64_t k = sort->step->kept;
    return k <= MOST_SELECTED && 8 * k <= ig_lesser(sort->step->length, longest_part(sort)) &&
           (candidates_for(k) + MOST_HELD) * sort->item_bytes < sort->builder->traits->shared_bytes;
}

/* Keeps the first k of each part of a row. */
static ig_sequence write_selection(const ig_gpu_sorter *sort, ig_sequence from) {
    ig_gpu_builder *builder = sort->builder;
    int64_t k = sort->step->kept, parts = ig_divide_up(from.length, longest_part(sort));
    int held = power_of_two_up(ig_divide_up(from.length, parts * IG_BLOCK));
    int vector = IG_VECTOR_BYTES / (from.kind == IG_OF_STEP ? sort->key_bytes : sort->item_bytes);
    while (vector > 1 && (vector > held || from.length % vector)) vector /= 2;
    ig_sequence to = parts == 1 ? ig_sort_outputs(sort) : ig_scratch_items(sort, parts * k);
    ig_begin_sorting(sort, from, &to, SELECTING_BLOCKS);
    ig_define(builder, "IG_HELD", "%d", held);
    ig_define(builder, "IG_VECTOR", "%d", vector);
    ig_define(builder, "IG_GROUPS", "%d", groups_for(k));
    ig_define(builder, "IG_CANDIDATES", "%d", candidates_for(k));
    ig_define_parameter(builder, "PARTS", parts);
    ig_define_parameter(builder, "K", k);
    include_network(builder, 1);
    ig_include(builder, ig_embedded_top_k);
    ig_line(builder, "IG_SHARED ig_candidates found;");
    ig_line(builder, "ig_select(job, (int)PARTS, (int)K, &found);");
    ig_end_launch(builder, sort->step->rows * parts, IG_BLOCK);
    return to;
}

static void write_top_k(const ig_gpu_sorter *sort) {
    ig_sequence left = write_selection(sort, ig_sort_input(sort));
    while (left.kind != IG_OF_STEP && left.length > NETWORK_ITEMS)
        left = write_selection(sort, left);
    if (left.kind != IG_OF_STEP) write_network(sort, left);
}

/* The narrowest word that holds a key, and its column if that is wanted. */
static int item_bytes_for(const ig_sort_step *step) {
    int key_bytes = ig_width(step->dtype);
    if (step->indices == IG_NONE) return key_bytes;
    int bits = 8 * key_bytes + ig_log2_up(step->length);
    return bits <= 32 ? 4 : bits <= 64 ? 8 : 16;
}

void ig_write_sort(ig_gpu_builder *builder, const ig_sort_step *step) {
    ig_gpu_sorter sort = {builder, step, ig_width(step->dtype), item_bytes_for(step)};
    /* Bytes take a single radix pass, which beats the longest network. */
    if (step->length <= (sort.key_bytes == 1 ? NETWORK_ITEMS / 2 : NETWORK_ITEMS))
        write_network(&sort, ig_sort_input(&sort));
    else if (can_select(&sort))
        write_top_k(&sort);
    else
        ig_write_radix_sort(&sort);
}
