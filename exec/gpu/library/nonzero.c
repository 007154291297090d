/* Lists the indices where a mask is true. The size of the list is not known until a first launch
 * has counted, so no plan holds these launches: each is a program of its own, which runs once. */
#include "exec/gpu/generate/subgroup.h"
#include "graph/core/error.h"

enum { ROUND = IG_BLOCK * 16, MOST_BLOCKS = 1024 };
enum { MASK, COUNTS, PLACES, SLOTS };

extern const char ig_embedded_nonzero[];

static int64_t span_for(int64_t count) { return ig_divide_up(count, ROUND * MOST_BLOCKS) * ROUND; }

static int64_t blocks_for(int64_t count) { return ig_divide_up(count, span_for(count)); }

static void write_launch(ig_gpu_builder *builder, int64_t count, bool lists) {
    ig_phrase mask = ig_buffer_pointer(builder, MASK, "u8", false);
    ig_phrase counts = ig_buffer_pointer(builder, COUNTS, "u32", !lists);
    ig_define_parameter(builder, "COUNT", count);
    ig_define_parameter(builder, "SPAN", span_for(count));
    ig_include_subgroup_scan(builder, ig_plain_total(IG_OP_ADD, IG_U32));
    ig_include(builder, ig_embedded_nonzero);
    ig_line(builder, "IG_SHARED u64 exchanged[%d];", IG_BLOCK);
    ig_line(builder, "const i64 start = IG_BLOCK_INDEX * SPAN, end = min(start + SPAN, COUNT);");
    if (lists) {
        ig_line(builder, "IG_SHARED u16 offsets[IG_ROUND];");
        ig_line(builder, "ig_list_true(%s, start, end, %s, %s, exchanged, offsets);", mask.text,
                counts.text, ig_buffer_pointer(builder, PLACES, "u32", true).text);
    } else {
        ig_line(builder, "const u32 total = ig_count_true(%s, start, end, exchanged);", mask.text);
        ig_line(builder, "IG_GLOBAL u32 *reports = (IG_GLOBAL u32 *)%s;",
                ig_flags_pointer(builder).text);
        ig_line(builder,
                "if (IG_THREAD == 0) %s[IG_BLOCK_INDEX] = reports[IG_BLOCK_INDEX] = total;",
                counts.text);
    }
    ig_end_launch(builder, blocks_for(count), IG_BLOCK);
}

/* Lists into `indices`, or else counts into `counts`. These come back in the place of fault flags,
 * which on CUDA takes no copy. */
static ig_status run_once(ig_gpu *gpu, void *mask, int64_t count, void *indices, uint32_t *counts) {
    ig_buffer buffers[] = {{.slot = MASK}, {.slot = COUNTS}, {.slot = PLACES}};
    ig_plan stepless = {.buffer_count = SLOTS,
                        .buffers = buffers,
                        .slot_count = SLOTS,
                        .check_count = counts ? (int)blocks_for(count) * (int)sizeof *counts : 0};
    void *program = NULL;
    size_t workspace_bytes = 0;
    ig_status status = ig_gpu_prepare(gpu, &stepless, &program, &workspace_bytes);
    if (status != IG_OK) return status;
    ig_gpu_builder builder = ig_gpu_builder_of(gpu, program);
    write_launch(&builder, count, indices);
    status = builder.status;
    if (status == IG_OK)
        status = ig_gpu_run(gpu, program, (void *[]){mask, gpu->true_counts, indices},
                            (uint8_t *)counts);
    ig_gpu_discard(gpu, program);
    return status;
}

ig_status ig_gpu_count_true(void *state, void *mask, int64_t count, int64_t *found) {
    ig_gpu *gpu = state;
    uint32_t counts[MOST_BLOCKS] = {0};
    int64_t blocks = blocks_for(count);
    if (!gpu->true_counts) gpu->true_counts = ig_gpu_allocate(gpu, sizeof counts);
    ig_status status = gpu->true_counts ? run_once(gpu, mask, count, NULL, counts)
                                        : ig_fail_memory(gpu->driver->name);
    *found = 0;
    for (int64_t block = 0; status == IG_OK && block < blocks; block++) *found += counts[block];
    return status;
}

ig_status ig_gpu_list_true(void *state, void *mask, int64_t count, void *indices) {
    return run_once(state, mask, count, indices, NULL);
}
