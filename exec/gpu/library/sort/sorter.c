#include "exec/gpu/library/sort/sorter.h"

extern const char ig_embedded_sort_items[];

ig_sequence ig_scratch_items(const ig_gpu_sorter *sort, int64_t length) {
    size_t offset = ig_reserve_scratch(sort->builder, sort->step->rows * length * sort->item_bytes);
    return (ig_sequence){.kind = IG_ITEMS_IN_SCRATCH, .length = length, .offset = offset};
}

ig_phrase ig_items_pointer(ig_gpu_builder *builder, ig_sequence items, bool written) {
    if (items.kind == IG_ITEMS_IN_SCRATCH)
        return ig_scratch_pointer(builder, items.offset, "ig_item");
    return ig_buffer_pointer(builder, items.buffer, "ig_item", written);
}

static void set_number(ig_gpu_builder *builder, const char *field, int64_t value) {
    ig_line(builder, "job.%s = %s;", field, ig_template_parameter(&builder->source, value).text);
}

static void set_outputs(const ig_gpu_sorter *sort, const ig_sequence *to) {
    ig_gpu_builder *builder = sort->builder;
    const ig_sort_step *step = sort->step;
    bool items = to && to->kind != IG_OF_STEP;
    bool values = to && !items && step->values != IG_NONE;
    bool indices = to && !items && step->indices != IG_NONE;
    ig_define(builder, "IG_WRITES_ITEMS", "%d", items);
    ig_define(builder, "IG_WRITES_VALUES", "%d", values);
    ig_define(builder, "IG_WRITES_INDICES", "%d", indices);
    if (items) ig_line(builder, "job.items = %s;", ig_items_pointer(builder, *to, true).text);
    if (values)
        ig_line(builder, "job.values = %s;",
                ig_buffer_pointer(builder, step->values, "IG_KEY", true).text);
    if (indices)
        ig_line(builder, "job.indices = %s;",
                ig_buffer_pointer(builder, step->indices, "i64", true).text);
    if (to) set_number(builder, "kept", to->length);
}

/* The sign and the direction are both a matter of which bits are flipped, so one code serves
 * all. */
void ig_begin_sorting(const ig_gpu_sorter *sort, ig_sequence from, const ig_sequence *to,
                      int resident_blocks) {
    ig_gpu_builder *builder = sort->builder;
    const ig_sort_step *step = sort->step;
    uint64_t sign = ig_is_signed(step->dtype) ? UINT64_C(1) << (8 * sort->key_bytes - 1) : 0;
    ig_phrase input = from.kind == IG_OF_STEP
                          ? ig_buffer_pointer(builder, step->input, "IG_KEY", false)
                          : ig_items_pointer(builder, from, false);
    ig_line(builder, "ig_sorting job = {%s};", input.text);
    set_number(builder, "rows", step->rows);
    set_number(builder, "length", from.length);
    set_number(builder, "flip", (int64_t)(step->descending ? ~sign : sign));
    set_outputs(sort, to);
    ig_define(builder, "IG_KEY", "u%d", 8 * sort->key_bytes);
    ig_define(builder, "IG_KEY_BITS", "%d", 8 * sort->key_bytes);
    ig_define(builder, "IG_ITEM", "u%d", 8 * sort->item_bytes);
    ig_define(builder, "IG_ITEM_BITS", "%d", 8 * sort->item_bytes);
    ig_define(builder, "IG_READS_ITEMS", "%d", from.kind != IG_OF_STEP);
    ig_define(builder, "IG_RESIDENT_BLOCKS", "%d", resident_blocks);
    ig_include(builder, ig_embedded_sort_items);
}
