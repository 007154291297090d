/* Builds a search index, in the layouts of source/search_index.inc. */
#include "exec/gpu/library/library.h"

enum { SLOTS_EACH = 4 };

extern const char ig_embedded_search_index[], ig_embedded_search_build[];

static void write_launch(ig_gpu_builder *builder, const ig_build_step *step, const char *function,
                         int64_t slots, int64_t threads) {
    ig_define(builder, "IG_SLOTS_EACH", "%d", SLOTS_EACH);
    ig_include(builder, ig_embedded_search_index);
    ig_include(builder, ig_embedded_search_build);
    ig_phrase index = ig_buffer_pointer(builder, step->index, "ig_index", true);
    ig_phrase table = ig_buffer_pointer(builder, step->table, "i64", false);
    ig_define_parameter(builder, "LENGTH", step->length);
    ig_define_parameter(builder, "SLOTS", slots);
    ig_line(builder, "%s(%s, %s, (u32)LENGTH, (u32)SLOTS, (i64)IG_BLOCK_INDEX * %d + IG_THREAD);",
            function, index.text, table.text, IG_BLOCK);
    ig_end_launch(builder, ig_divide_up(threads, IG_BLOCK), IG_BLOCK);
}

/* ig_index_words leaves room for 4.4 slots for each key of a hash table, and 6/7 in a directory. */
void ig_write_build(ig_gpu_builder *builder, const ig_build_step *step) {
    if (step->search == IG_FIRST_PLACE) {
        int64_t slots = ig_lesser(4 * step->length, UINT32_MAX);
        write_launch(builder, step, "ig_clear_hash_table", slots, ig_divide_up(slots, SLOTS_EACH));
        write_launch(builder, step, "ig_enter_key", slots, step->length);
    } else {
        int64_t slots = step->length * 6 / 7 + 1;
        write_launch(builder, step, "ig_fill_directory", slots,
                     ig_divide_up(slots + 1, SLOTS_EACH));
        write_launch(builder, step, "ig_copy_key", slots, step->length);
    }
}
