#include "exec/cpu/packing.h"

#include "graph/core/sizes.h"

/* The slot of the source that a step reads all of, if the plan never writes it; or IG_NONE. */
static int lasting_slot(const ig_plan *plan, const ig_step *step) {
    if (step->kind != IG_STEP_MATMUL || step->matmul.by_columns) return IG_NONE;
    const ig_buffer *buffer = &plan->buffers[step->matmul.right.buffer];
    const ig_entry *entry = &plan->trace.entries[buffer->entry];
    return buffer->reason == IG_BECAUSE_SOURCE && entry->op == IG_OP_SOURCE && !ig_is_donated(entry)
               ? buffer->slot
               : IG_NONE;
}

void ig_list_packings(ig_cpu_program *program) {
    const ig_plan *plan = program->plan;
    int count = 0;
    for (int step = 0; step < plan->step_count; step++)
        count += lasting_slot(plan, &plan->steps[step]) != IG_NONE;
    if (!count) return;
    program->packings = IG_NEW(&program->arena, ig_packed_form, count);
    program->packing_numbers = IG_NEW(&program->arena, int, plan->step_count);
    if (!program->packings || !program->packing_numbers) return;
    for (int step = 0; step < plan->step_count; step++) {
        int slot = lasting_slot(plan, &plan->steps[step]);
        ig_packed_form *next = &program->packings[program->packing_count];
        if (slot == IG_NONE || !program->multiplier->packing(&plan->steps[step].matmul, next))
            continue;
        next->slot = slot;
        program->packing_numbers[step] = ++program->packing_count;
    }
}

int64_t ig_packing_room(const ig_cpu_program *program, int step, bool in_region) {
    const ig_matmul_step *matmul = &program->plan->steps[step].matmul;
    ig_packed_form packing;
    bool packs = (in_region || matmul->taps || matmul->by_columns) &&
                 program->multiplier->packing(matmul, &packing);
    return packs ? ig_align_up((int64_t)packing.bytes, 64) : 0;
}

const void *ig_packed_operand(const ig_cpu_program *program, int step, void *room, ig_pool *pool) {
    const ig_matmul_step *matmul = &program->plan->steps[step].matmul;
    int number = program->packing_count ? program->packing_numbers[step] : 0;
    ig_packed *kept = number ? program->kept[number - 1] : NULL;
    if (kept) room = kept->bytes;
    if (room && !(kept && kept->is_ready))
        program->multiplier->pack(matmul, program->buffers[ig_shared_operand(matmul)], room, pool);
    if (kept) kept->is_ready = true;
    return room;
}
