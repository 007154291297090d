#include "exec/cpu/native/tier.h"

#include <stdlib.h>

#include "exec/codegen/code_cache.h"
#include "exec/cpu/native/builder.h"
#include "exec/cpu/native/nest.h"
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
    RUNS_IN_A_ROW = 3,
    RACES = 3,      /* other work on the machine can spoil one */
    FIRST_REST = 8, /* runs between the first two; each later rest is 32 times as long */
    COLD_START_NANOSECONDS = 500000, /* more than a form's first run can lose to its later ones */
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
    unsigned family = 0;
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *instruction = &kernel->instructions[number];
        family = (family * 31 + instruction->op) * 31 + instruction->dtype;
    }
    *promotion = (ig_promotion){
        .interpreted = interpreted,
        .next = interpreted,
        .family = family % FAMILIES,
        .cycles = (float)(ig_kernel_cycles(kernel) + CYCLES_PER_CODE * kernel->instruction_count)};
}

void ig_promotion_end(ig_tier *tier, ig_promotion *promotion) {
    if (promotion->contender_count && lock(tier)) {
        for (int k = 0; k < promotion->contender_count; k++)
            if (promotion->contenders[k].code) ig_code_release(promotion->contenders[k].code);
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

enum { MOST_FORMS = 2 };

/* Lists the forms that are worth compiling. Returns their number, or -1 if memory runs out. */
static int assemble_forms(ig_arena *arena, const ig_bytecode *interpreted, int threads,
                          ig_bytecode **forms) {
    ig_bytecode *tiled = ig_assemble(arena, interpreted, threads, true);
    if (!tiled) return -1;
    int count = (forms[0] = ig_assemble_nest(arena, tiled)) != NULL;
    if (tiled->natives) forms[count++] = tiled;
    return count;
}

static void print_form(const ig_bytecode *form, ig_template *source) {
    (form->nest ? ig_print_nest : ig_print_native)(form, source);
}

/* Finds the form's code or starts building it, and makes it a contender if that works. */
static void enter(ig_tier *tier, ig_promotion *promotion, ig_bytecode *form) {
    const char *flags = form->loops->arithmetic->compiler_flags;
    ig_template source = {0};
    ig_text_print(&source.text, "/* %s */\n", flags);
    print_form(form, &source);
    ig_code *code = ig_code_acquire(&tier->codes, &source, source.number_count);
    int64_t *parameters = code ? IG_NEW(&promotion->arena, int64_t, code->parameter_count) : NULL;
    if (parameters) {
        ig_code_arguments(code, &source, parameters);
        if (form->nest) form->nest->parameters = parameters;
        for (ig_native_code *native = form->natives; native; native = native->next)
            native->parameters = parameters;
        if (!code->compiled) start_build(tier, code, flags);
    }
    ig_template_free(&source);
    if (parameters && code->compiled)
        promotion->contenders[promotion->contender_count++] = (ig_contender){form, code, 0};
    else if (code)
        ig_code_release(code);
}

static void request(ig_tier *tier, ig_promotion *promotion) {
    ig_bytecode *forms[MOST_FORMS];
    int count = assemble_forms(&promotion->arena, promotion->interpreted,
                               tier->host->settings.threads, forms);
    for (int k = 0; k < count && ig_native_builder_works(&tier->builder); k++)
        enter(tier, promotion, forms[k]);
    promotion->state = IG_BUILDING;
}

static void link_functions(const ig_bytecode *form, const void *entry) {
    if (form->nest) form->nest->function = *(ig_nest_function *const *)entry;
    ig_native_function *const *functions = entry;
    for (ig_native_code *native = form->natives; native; native = native->next)
        native->function = *functions++;
}

static void start_race(ig_promotion *promotion) {
    promotion->state = promotion->contender_count > 1 ? IG_RACING : IG_SETTLED;
    promotion->turn = 0;
    promotion->next = promotion->contenders->bytecode;
}

/* Once every build is done, the race starts among those that worked and the interpreter. */
static void await_builds(ig_tier *tier, ig_promotion *promotion, bool waits) {
    ig_contender *contenders = promotion->contenders;
    for (int k = promotion->contender_count - 1; k >= 0; k--) {
        const void *entry;
        if (!ig_build_is_done(&tier->builder, contenders[k].code->compiled, waits, &entry)) return;
        if (entry) {
            link_functions(contenders[k].bytecode, entry);
        } else {
            ig_code_release(contenders[k].code);
            contenders[k] = contenders[--promotion->contender_count];
        }
    }
    contenders[promotion->contender_count++] = (ig_contender){.bytecode = promotion->interpreted};
    start_race(promotion);
}

void ig_promote(ig_tier *tier, ig_promotion *promotion) {
    ig_jit jit = tier->host->settings.jit;
    if (promotion->state == IG_RESTING && promotion->rest-- == 0) start_race(promotion);
    if (promotion->state < IG_RACING && jit != IG_JIT_OFF) {
        /* Only runs that have ended count, so a read that is never repeated starts no compiler. */
        float *heat = &tier->heat[promotion->family];
        bool is_hot = *heat >= HOT_CYCLES && promotion->spent + promotion->cycles >= WARM_CYCLES;
        *heat += promotion->cycles;
        promotion->spent += promotion->cycles;
        if ((is_hot || jit == IG_JIT_EAGER) && lock(tier)) {
            if (promotion->state == IG_COLD) request(tier, promotion);
            await_builds(tier, promotion, jit == IG_JIT_EAGER);
            pthread_mutex_unlock(&tier->lock);
        }
    }
}

/* The interpreter's handicap keeps noise from deciding against a compiled form. */
static int64_t score(const ig_contender *contender) {
    return contender->best_time + (contender->code ? 0 : contender->best_time / 4);
}

/* Each runs once, and then several times in a row, so as to meet the cache as it leaves it. */
static ig_contender *contender_at(ig_promotion *promotion, int turn) {
    int count = promotion->contender_count;
    return &promotion->contenders[turn < count ? turn : (turn - count) / RUNS_IN_A_ROW];
}

void ig_promotion_report(ig_promotion *promotion, int64_t nanoseconds) {
    ig_contender *all = promotion->contenders, *ran = contender_at(promotion, promotion->turn);
    if (!ran->best_time || nanoseconds < ran->best_time) ran->best_time = nanoseconds;
    const ig_contender *leader = ran;
    for (const ig_contender *other = all; other < all + promotion->contender_count; other++)
        if (other->best_time && score(other) < score(leader)) leader = other;
    while (++promotion->turn < (1 + RUNS_IN_A_ROW) * promotion->contender_count) {
        const ig_contender *next = contender_at(promotion, promotion->turn);
        promotion->next = next->bytecode;
        if (promotion->turn < promotion->contender_count ||
            next->best_time <= 3 * leader->best_time + COLD_START_NANOSECONDS)
            return;
    }
    promotion->rest = FIRST_REST << 5 * promotion->races++;
    promotion->state = promotion->races < RACES ? IG_RESTING : IG_SETTLED;
    promotion->next = leader->bytecode;
}

bool ig_print_promoted(const ig_bytecode *interpreted, int threads, FILE *stream) {
    ig_arena arena = {0};
    ig_bytecode *forms[MOST_FORMS];
    int count = assemble_forms(&arena, interpreted, threads, forms);
    bool printed = count >= 0;
    for (int k = 0; k < count && printed; k++) {
        ig_template source = {0};
        print_form(forms[k], &source);
        printed = !source.text.failed;
        if (printed) {
            fprintf(stream, "when it is hot, %s: ", forms[k]->nest ? "as loops" : "in tiles");
            ig_print_bytecode(forms[k], stream);
            for (int number = 0; number < source.number_count; number++)
                fprintf(stream, "#define n%d %lld\n", number,
                        (long long)source.numbers[number].value);
            fputs(source.text.data, stream);
        }
        ig_template_free(&source);
    }
    ig_arena_free(&arena);
    return printed;
}
