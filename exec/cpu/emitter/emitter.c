#include "exec/cpu/emitter/emitter.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "exec/cpu/emitter/allocate.h"
#include "exec/cpu/emitter/arm/neon.h"
#include "exec/cpu/emitter/lowering.h"
#include "exec/cpu/emitter/x86/x86.h"
#include "graph/core/sizes.h"

const ig_instruction_set *ig_instruction_set_of(ig_isa isa) {
    static const ig_instruction_set *const sets[] = {&ig_avx2, &ig_avx512, &ig_neon, &ig_dotprod,
                                                     &ig_i8mm};
    for (size_t k = 0; k < sizeof sets / sizeof(void *); k++)
        if (sets[k]->isa == isa) return sets[k];
    return NULL;
}

typedef void pass(ig_workspace *space, void *job);

static bool completes(ig_workspace *space, pass *run, void *job) {
    if (setjmp(space->out_of_memory)) return false;
    run(space, job);
    return true;
}

/* False if memory runs out. */
static bool in_workspace(const ig_instruction_set *set, pass *run, void *job) {
    ig_workspace space = {.set = set};
    bool completed = completes(&space, run, job);
    ig_arena_free(&space.arena);
    return completed;
}

typedef struct binding_job {
    ig_arena *arena;
    const ig_fragment *fragment;
    const ig_vector_schedule *schedule;
    ig_bound_nest *bound;
} binding_job;

static void bind(ig_workspace *space, void *argument) {
    const binding_job *job = argument;
    ig_bound_nest *bound = job->bound;
    *bound = ig_translate(space, job->fragment, job->schedule);
    const ig_nest *nest = bound->nest;
    bound->nest = ig_arena_copy(job->arena, nest, ig_nest_bytes(nest));
    bound->bindings =
        ig_arena_copy(job->arena, bound->bindings, sizeof(ig_binding) * (size_t)nest->port_count);
    bound->scalars =
        ig_arena_copy(job->arena, bound->scalars, sizeof(int64_t) * (size_t)ig_scalar_count(nest));
}

bool ig_bind_nest(ig_arena *arena, const ig_instruction_set *set, const ig_fragment *fragment,
                  const ig_vector_schedule *schedule, ig_bound_nest *bound) {
    return in_workspace(set, bind, &(binding_job){arena, fragment, schedule, bound}) &&
           bound->nest && bound->bindings && bound->scalars;
}

/* The pages are never writable and executable at once. */
static ig_emission map_code(const ig_machine_code *code, ig_emitted *emitted) {
    size_t bytes = (size_t)ig_align_up(code->size, getpagesize());
    char *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (pages == MAP_FAILED) return IG_NOT_NOW;
    memcpy(pages, code->bytes, (size_t)code->size);
    if (mprotect(pages, bytes, PROT_READ | PROT_EXEC) != 0) {
        ig_emission failure = errno == ENOMEM ? IG_NOT_NOW : IG_FORBIDDEN;
        munmap(pages, bytes);
        return failure;
    }
    __builtin___clear_cache(pages, pages + code->size);
    *emitted = (ig_emitted){(void (*)(int64_t *))(void *)(pages + code->entry),
                            code->argument_bytes, pages, bytes};
    return IG_EMITTED;
}

typedef struct nest_job {
    const ig_nest *nest;
    FILE *stream;
    ig_emitted *emitted;
    ig_emission result;
} nest_job;

static void emit(ig_workspace *space, void *argument) {
    nest_job *job = argument;
    ig_vector_form form;
    ig_lower_nest(&form, space, job->nest);
    ig_machine_code code = ig_allocate_and_encode(&form);
    job->result = map_code(&code, job->emitted);
}

ig_emission ig_emit_nest(const ig_instruction_set *set, const ig_nest *nest, ig_emitted *emitted) {
    nest_job job = {.nest = nest, .emitted = emitted};
    return in_workspace(set, emit, &job) ? job.result : IG_NOT_NOW;
}

void ig_free_emitted(const ig_emitted *emitted) { munmap(emitted->pages, emitted->page_bytes); }

static void print(ig_workspace *space, void *argument) {
    const nest_job *job = argument;
    ig_vector_form form;
    ig_lower_nest(&form, space, job->nest);
    ig_machine_code code = ig_allocate_and_encode(&form);
    fprintf(job->stream, " %s, %d bytes, %d spills\n", space->set->name, code.size, code.spills);
    ig_print_form(&form, job->stream);
}

bool ig_print_nest(const ig_instruction_set *set, const ig_nest *nest, FILE *stream) {
    return in_workspace(set, print, &(nest_job){.nest = nest, .stream = stream});
}
