#include "exec/cpu/native/tier.h"

#include <stdlib.h>

#include "exec/codegen/code_cache.h"
#include "exec/cpu/native/builder.h"
#include "exec/cpu/native/source.h"
#include "exec/thread.h"

extern const char ig_embedded_semantics[], ig_embedded_native_prelude[];

enum {
    FAMILIES = 512,
    CYCLES_PER_CODE = 12, /* of dispatch */
    /* A few milliseconds: a program that ends sooner would not see the compiler finish. */
    HOT_CYCLES = 10 * 1000 * 1000,
    /* What a plan of a hot family must itself have used to pay for printing its source. */
    WARM_CYCLES = 400 * 1000,
    TRIALS = 8,
};

struct ig_tier {
    ig_host *host;
    pthread_mutex_t lock; /* of `codes` */
    unsigned generation;
    bool is_broken; /* a fork caught another thread inside the cache */
    ig_code_cache codes;
    ig_native_builder builder;
    float heat[FAMILIES];
};

static void unload(void *owner, void *compiled) { ig_build_free(owner, compiled); }

ig_tier *ig_tier_new(ig_host *host) {
    ig_tier *tier = calloc(1, sizeof *tier);
    if (!tier) return NULL;
    tier->host = host;
    tier->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    tier->generation = ig_fork_generation();
    tier->codes = (ig_code_cache){.unload = unload, .owner = &tier->builder};
    ig_native_builder_init(&tier->builder, host);
    return tier;
}

static bool lock(ig_tier *tier) {
    if (tier->generation == ig_fork_generation())
        return !tier->is_broken && !pthread_mutex_lock(&tier->lock);
    tier->generation = ig_fork_generation();
    tier->is_broken |=
        pthread_mutex_trylock(&tier->lock) || !ig_native_builder_adopt(&tier->builder);
    return !tier->is_broken;
}

void ig_tier_free(ig_tier *tier) {
    if (tier && lock(tier)) {
        ig_native_builder_stop(&tier->builder);
        ig_code_cache_free(&tier->codes);
        pthread_mutex_unlock(&tier->lock);
    }
    free(tier);
}

void ig_promotion_begin(ig_promotion *promotion, const ig_bytecode *interpreted) {
    const ig_kernel *kernel = interpreted->kernel;
    unsigned family = 0, applies = 0;
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *is = &kernel->instructions[number];
        family = (family * 31 + is->op) * 31 + is->dtype;
        applies += ig_op_has(is->op, IG_ELEMENTWISE);
    }
    *promotion = (ig_promotion){
        .interpreted = interpreted,
        .is_settled = !applies,
        .family = family % FAMILIES,
        .cycles = (float)(ig_kernel_cycles(kernel) + CYCLES_PER_CODE * kernel->instruction_count)};
}

void ig_promotion_end(ig_tier *tier, ig_promotion *promotion) {
    if (promotion->code && lock(tier)) {
        ig_code_release(promotion->code);
        pthread_mutex_unlock(&tier->lock);
    }
    ig_arena_free(&promotion->arena);
}

static void start_build(ig_tier *tier, ig_code *code, const char *flags) {
    ig_text text = {0};
    ig_text_print(&text, "%s%s", ig_embedded_semantics, ig_embedded_native_prelude);
    ig_code_print(code, &text);
    if (!text.failed) code->compiled = ig_build_start(&tier->builder, flags, text.data);
    ig_text_free(&text);
}

/* Finds the kernel's code or starts building it. False if it stays interpreted. */
static bool request(ig_tier *tier, ig_promotion *promotion) {
    if (!ig_native_builder_works(&tier->builder)) return false;
    ig_bytecode *compiled =
        ig_assemble(&promotion->arena, promotion->interpreted, tier->host->settings.threads, true);
    if (!compiled || !compiled->natives) return false;
    const char *flags = compiled->loops->arithmetic->compiler_flags;
    ig_template source = {0};
    ig_text_print(&source.text, "/* %s */\n", flags);
    ig_print_native(compiled, &source);
    ig_code *code = promotion->code = ig_code_acquire(&tier->codes, &source, source.number_count);
    int64_t *parameters = code ? IG_NEW(&promotion->arena, int64_t, code->parameter_count) : NULL;
    if (parameters) {
        ig_code_arguments(code, &source, parameters);
        for (ig_native_code *native = compiled->natives; native; native = native->next)
            native->parameters = parameters;
        if (!code->compiled) start_build(tier, code, flags);
    }
    ig_template_free(&source);
    promotion->compiled = compiled;
    return parameters && code->compiled;
}

static void swap_in(ig_tier *tier, ig_promotion *promotion, bool waits) {
    const void *entry;
    promotion->is_settled =
        ig_build_is_done(&tier->builder, promotion->code->compiled, waits, &entry);
    promotion->is_ready = promotion->is_settled && entry;
    promotion->trials = promotion->is_ready && !waits ? TRIALS : 0;
    ig_native_function *const *functions = entry;
    for (ig_native_code *native = promotion->compiled->natives; promotion->is_ready && native;
         native = native->next)
        native->function = *functions++;
}

const ig_bytecode *ig_promote(ig_tier *tier, ig_promotion *promotion) {
    ig_jit jit = tier->host->settings.jit;
    if (!promotion->is_settled && jit != IG_JIT_OFF) {
        /* Only runs that have ended count, so a read that is never repeated starts no compiler. */
        float *heat = &tier->heat[promotion->family];
        bool is_hot = *heat >= HOT_CYCLES && promotion->spent + promotion->cycles >= WARM_CYCLES;
        *heat += promotion->cycles;
        promotion->spent += promotion->cycles;
        if ((is_hot || jit == IG_JIT_EAGER) && lock(tier)) {
            if (!promotion->code) promotion->is_settled = !request(tier, promotion);
            if (!promotion->is_settled) swap_in(tier, promotion, jit == IG_JIT_EAGER);
            pthread_mutex_unlock(&tier->lock);
        }
    }
    return promotion->is_ready && promotion->trials % 2 == 0 ? promotion->compiled
                                                             : promotion->interpreted;
}

void ig_promotion_report(ig_promotion *promotion, const ig_bytecode *bytecode,
                         int64_t nanoseconds) {
    int64_t *times = promotion->best_times, *best = &times[bytecode == promotion->compiled];
    if (!*best || nanoseconds < *best) *best = nanoseconds;
    /* The margin keeps noise from deciding against the compiled form. */
    if (--promotion->trials == 0)
        promotion->is_ready = times[true] <= times[false] + times[false] / 4;
}

bool ig_print_promoted(const ig_bytecode *interpreted, int threads, FILE *stream) {
    ig_arena arena = {0};
    ig_template source = {0};
    const ig_bytecode *compiled = ig_assemble(&arena, interpreted, threads, true);
    if (compiled && compiled->natives) ig_print_native(compiled, &source);
    bool printed = compiled && !source.text.failed;
    if (printed && source.text.data) {
        fputs("when it is hot: ", stream);
        ig_print_bytecode(compiled, stream);
        for (int number = 0; number < source.number_count; number++)
            fprintf(stream, "#define n%d %lld\n", number, (long long)source.numbers[number].value);
        fputs(source.text.data, stream);
    }
    ig_template_free(&source);
    ig_arena_free(&arena);
    return printed;
}
