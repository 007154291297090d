/* Where a kernel's values lie, as a tile sees them, and what its stores do to that memory. */
#include "exec/cpu/interpreter/assembler.h"
#include "exec/system/thread.h"
#include "fuse/schedule/scale.h"

enum {
    SHORTEST_STREAM = 512, /* bytes in a row */
    /* An emitted row that starts inside a cache line mixes plain stores with non-temporal ones,
     * which costs up to 400 ns. */
    SHORTEST_MISALIGNED_STREAM = IG_SCALED(8 << 10),
};

static ig_place with_strides(const ig_assembler *assembler, ig_place place, const int64_t *strides,
                             bool per_row) {
    const ig_tiling *tiling = assembler->tiling;
    place.strides = strides;
    place.outer = per_row ? IG_NO_AXIS : tiling->outer;
    place.inner = per_row ? tiling->outer : tiling->inner;
    place.row = ig_stride_on(strides, place.outer);
    place.column = ig_stride_on(strides, place.inner);
    return place;
}

ig_place ig_place_in_memory(const ig_assembler *assembler, const ig_instruction *instruction,
                            bool per_row) {
    const ig_bytecode *bytecode = assembler->bytecode;
    const ig_access *access = &bytecode->kernel->accesses[instruction->access];
    ig_place place = {
        .slot = IG_NONE, .width = ig_width(instruction->dtype), .offset = access->map.offset};
    if (access->buffer != IG_NONE) {
        place.buffer = access->buffer;
        place.slot = IG_SLOT_BUFFER;
        place.readable = bytecode->plan->buffers[access->buffer].count;
    }
    return with_strides(assembler, place, access->map.strides, per_row);
}

ig_place ig_place_among_rows(const ig_assembler *assembler, int number, bool per_row) {
    const ig_bytecode *bytecode = assembler->bytecode;
    ig_place place = {.slot = IG_SLOT_ROWS,
                      .width = ig_width(bytecode->kernel->instructions[number].dtype),
                      .offset = assembler->row_offsets[number],
                      .readable = INT64_MAX};
    return with_strides(assembler, place,
                        assembler->is_saved[number] ? bytecode->box_strides
                                                    : bytecode->schedule->kept_strides,
                        per_row);
}

bool ig_should_stream(const ig_assembler *assembler, const ig_instruction *store) {
    const ig_tiling *tiling = assembler->tiling;
    ig_place place = ig_place_in_memory(assembler, store, false);
    const ig_plan *plan = assembler->bytecode->plan;
    const ig_access *access = &assembler->bytecode->kernel->accesses[store->access];
    /* What was just read is in the cache, and what a region reads next should stay there. */
    if (access->is_in_place || plan->buffers[access->buffer].window) return false;
    /* A smaller result may yet be read from the cache. */
    bool is_large = place.readable * place.width >= ig_cached_bytes(plan->target.caches) / 10;
    bool dense = place.row == tiling->width && tiling->pitch == tiling->width;
    return place.column == 1 && assembler->bytecode->schedule->outgrows_cache && is_large &&
           tiling->width * (dense ? tiling->rows : 1) * place.width >= SHORTEST_STREAM;
}

bool ig_should_emit_streams(const ig_assembler *assembler, const ig_instruction *store,
                            const int64_t *extents) {
    ig_place place = ig_place_in_memory(assembler, store, false);
    int64_t run = 1, starts = place.offset;
    for (int axis = assembler->bytecode->kernel->rank - 1; axis >= 0; axis--)
        if (place.strides[axis] == run && run < IG_CACHE_LINE)
            run *= extents[axis];
        else
            starts |= place.strides[axis];
    return ig_should_stream(assembler, store) && (starts * place.width % IG_CACHE_LINE == 0 ||
                                                  run * place.width >= SHORTEST_MISALIGNED_STREAM);
}
