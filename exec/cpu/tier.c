#include "exec/cpu/tier.h"

enum {
    /* Emitting makes one run slower. So a run emits one kernel that it does not pay for by itself,
     * or more while they add under this part of it. */
    HIDDEN_PARTS = 32,
    /* And unless that is hidden, the kernel's family must be this part of its plan's work. */
    SIGNIFICANT_PARTS = 64,
};

void ig_tier_free(ig_tier *tier) {
    if (!tier->is_busy) ig_free_emitted_cache(&tier->cache);
}

void ig_promotion_begin(ig_promotion *promotion, const ig_bytecode *interpreted) {
    const ig_kernel *kernel = interpreted->kernel;
    unsigned family = 0;
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *instruction = &kernel->instructions[number];
        family = (family * 31 + instruction->op) * 31 + instruction->dtype;
    }
    *promotion = (ig_promotion){
        .interpreted = interpreted,
        .fastest = interpreted,
        .family = family % IG_FAMILIES,
        .cycles = (float)ig_interpreting_cycles(kernel, interpreted->schedule->tilings[true].width,
                                                interpreted->plan->target.vector_bytes)};
}

float ig_weigh_promotions(ig_promotion *promotions, int count) {
    float families[IG_FAMILIES], total = 0;
    for (int k = 0; k < count; k++) families[promotions[k].family] = 0;
    for (int k = 0; k < count; k++) families[promotions[k].family] += promotions[k].cycles;
    for (int k = 0; k < count; k++) total += promotions[k].cycles;
    for (int k = 0; k < count; k++)
        promotions[k].is_significant =
            families[promotions[k].family] * (float)SIGNIFICANT_PARTS >= total;
    return total;
}

void ig_promotion_end(ig_promotion *promotion) {
    for (const ig_native_code *code = promotion->native ? promotion->native->natives : NULL; code;
         code = code->next)
        if (code->emitted) ig_release_emitted(code->emitted);
    ig_arena_free(&promotion->arena);
}

/* Runs never overlap, so a cache that is busy here was left half changed by a fork. It is given
 * up, and the code in it stays valid for those who hold it. */
void ig_tier_begin_run(ig_tier *tier, float cycles) {
    if (tier->is_busy) tier->cache = (ig_emitted_cache){0};
    tier->is_busy = false;
    tier->budget = cycles / (float)HIDDEN_PARTS;
}

static ig_bytecode *assemble_native(ig_arena *arena, const ig_bytecode *interpreted,
                                    const ig_settings *settings) {
    ig_bytecode request = *interpreted;
    request.set = ig_instruction_set_of(settings->isa);
    return ig_assemble(arena, &request);
}

/* Gives each NATIVE code its function, and returns whether all have one. */
static bool link_codes(ig_tier *tier, ig_promotion *promotion, bool may_emit, float cost) {
    ig_bytecode *native = promotion->native;
    for (ig_native_code *code = native->natives; code; code = code->next) {
        if (!code->emitted) code->emitted = ig_find_emitted(&tier->cache, code->bound.nest);
        if (!code->emitted && may_emit) {
            code->emitted = ig_add_emitted(&tier->cache, native->set, code->bound.nest);
            tier->host->kernels_compiled += code->emitted != NULL;
            tier->has_code[promotion->family] |= code->emitted != NULL;
            tier->budget -= cost;
            tier->interpreted_cycles[promotion->family] = promotion->spent = 0;
        }
        if (!code->emitted) return false;
        native->argument_bytes = ig_larger(native->argument_bytes, code->emitted->argument_bytes);
    }
    return native->natives;
}

/* If memory is lacking, this is tried again later. The child of a fork that comes in the middle
 * finds the kernel settled on the interpreter. */
static void try_promotion(ig_tier *tier, ig_promotion *promotion, bool may_emit, float cost) {
    tier->is_busy = promotion->is_settled = true;
    atomic_signal_fence(memory_order_seq_cst);
    ig_arena arena = {0};
    if (!promotion->native && (promotion->native = assemble_native(&arena, promotion->interpreted,
                                                                   &tier->host->settings)))
        promotion->arena = arena;
    else
        ig_arena_free(&arena);
    if (promotion->native && link_codes(tier, promotion, may_emit, cost))
        promotion->fastest = promotion->native;
    atomic_signal_fence(memory_order_seq_cst);
    tier->is_busy = false;
    promotion->is_settled = promotion->native && (promotion->fastest == promotion->native ||
                                                  !promotion->native->natives);
}

/* A family pays together, since sizes or scalars that keep changing make a new plan for each run.
 */
bool ig_promote(ig_tier *tier, ig_promotion *promotion) {
    if (promotion->is_settled) return false;
    const ig_settings *settings = &tier->host->settings;
    promotion->is_settled = settings->jit == IG_JIT_OFF || tier->cache.is_forbidden ||
                            !ig_instruction_set_of(settings->isa);
    if (promotion->is_settled) return false;
    float cost = (float)ig_emitting_cycles(promotion->interpreted->kernel);
    float interpreted_cycles = tier->interpreted_cycles[promotion->family] += promotion->cycles;
    bool is_worth_finding = (promotion->spent += promotion->cycles) >= (float)IG_FINDING_CYCLES;
    bool is_paid_for = is_worth_finding && (interpreted_cycles >= cost || promotion->spent >= cost);
    bool may_emit = settings->jit == IG_JIT_EAGER || 2 * promotion->cycles >= cost ||
                    (is_paid_for && tier->budget >= (promotion->is_significant ? 0 : cost));
    if (!may_emit && !(is_worth_finding && tier->has_code[promotion->family] && !promotion->native))
        return false;
    try_promotion(tier, promotion, may_emit, cost);
    return true;
}

bool ig_print_promoted(const ig_bytecode *interpreted, const ig_settings *settings, FILE *stream) {
    if (settings->jit == IG_JIT_OFF || !ig_instruction_set_of(settings->isa)) return true;
    ig_arena arena = {0};
    const ig_bytecode *native = assemble_native(&arena, interpreted, settings);
    if (native && native->natives) fputs("when it is hot: ", stream);
    bool printed = native && (!native->natives || ig_print_bytecode(native, stream));
    ig_arena_free(&arena);
    return printed;
}
