/* Lists the indices where a mask is true. The size of the list is not known until a first launch
 * has counted, so no plan holds these launches: each is a program of its own. */
#include <stdlib.h>

#include "exec/gpu/generate/subgroup.h"
#include "graph/core/error.h"

enum { ROUND = IG_BLOCK * 16, MOST_BLOCKS = 1024 };
enum { MASK, COUNTS, PLACES, SLOTS };

/* The launch that counts, or the one that lists. Writing it takes longer than running it, so it is
 * kept for the next mask of the same length. */
typedef struct kept_launch {
    ig_plan stepless;
    void *program;
    int64_t count;
} kept_launch;

struct ig_mask_lister {
    void *counts; /* on the device, from ig_gpu_count_true to ig_gpu_list_true */
    kept_launch counting, listing;
};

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

static void discard(ig_gpu *gpu, kept_launch *kept) {
    if (kept->program) ig_gpu_discard(gpu, kept->program);
    kept->program = NULL;
}

/* Counts come back two to a fault flag, which on CUDA takes no copy. */
static ig_status prepare(ig_gpu *gpu, kept_launch *kept, int64_t count, bool lists) {
    static ig_buffer buffers[] = {{.slot = MASK}, {.slot = COUNTS}, {.slot = PLACES}};
    if (kept->program && kept->count == count) return IG_OK;
    discard(gpu, kept);
    kept->count = count;
    kept->stepless = (ig_plan){.buffer_count = SLOTS,
                               .buffers = buffers,
                               .slot_count = SLOTS,
                               .check_count = lists ? 0 : (int)ig_divide_up(blocks_for(count), 2)};
    size_t workspace_bytes = 0;
    ig_status status = ig_gpu_prepare(gpu, &kept->stepless, &kept->program, &workspace_bytes);
    if (status != IG_OK) return status;
    ig_gpu_builder builder = ig_gpu_builder_of(gpu, kept->program);
    write_launch(&builder, count, lists);
    if (builder.status != IG_OK) discard(gpu, kept);
    return builder.status;
}

/* Lists into `indices`, or else counts into `counts`. */
static ig_status run(ig_gpu *gpu, void *mask, int64_t count, void *indices, ig_flag *counts) {
    kept_launch *kept = indices ? &gpu->lister->listing : &gpu->lister->counting;
    ig_status status = prepare(gpu, kept, count, indices);
    if (status != IG_OK) return status;
    return ig_gpu_run(gpu, kept->program, (void *[]){mask, gpu->lister->counts, indices}, counts,
                      NULL);
}

ig_status ig_gpu_count_true(void *state, void *mask, int64_t count, int64_t *found) {
    ig_gpu *gpu = state;
    ig_flag counts[MOST_BLOCKS / 2] = {0};
    int64_t blocks = blocks_for(count);
    if (!gpu->lister) gpu->lister = calloc(1, sizeof *gpu->lister);
    if (gpu->lister && !gpu->lister->counts)
        gpu->lister->counts = ig_gpu_allocate(gpu, sizeof counts);
    ig_status status = gpu->lister && gpu->lister->counts ? run(gpu, mask, count, NULL, counts)
                                                          : ig_fail_memory(gpu->driver->name);
    *found = 0;
    for (int64_t pair = 0; status == IG_OK && 2 * pair < blocks; pair++)
        *found += (int64_t)((counts[pair] >> 32) + (counts[pair] & UINT32_MAX));
    return status;
}

ig_status ig_gpu_list_true(void *state, void *mask, int64_t count, void *indices) {
    return run(state, mask, count, indices, NULL);
}

void ig_gpu_free_lister(ig_gpu *gpu) {
    if (!gpu->lister) return;
    discard(gpu, &gpu->lister->counting);
    discard(gpu, &gpu->lister->listing);
    if (gpu->lister->counts) gpu->driver->release(gpu->device, gpu->lister->counts);
    free(gpu->lister);
}
