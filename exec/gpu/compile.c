/* Turns a program's codes into kernels, several at a time, and prints their source. */
#include <stdlib.h>
#include <string.h>

#include "exec/gpu/codegen/definitions.h"
#include "exec/gpu/codegen/disk_cache.h"
#include "exec/gpu/gpu.h"
#include "exec/system/thread.h"
#include "graph/core/error.h"

enum { MOST_COMPILERS = 16, MOST_LISTED = 64, COMPILER_STACK = 32 << 20 };

extern const char ig_embedded_gpu_prelude[];

typedef struct compilation {
    const ig_gpu *gpu;
    ig_code *code;
    int failure; /* the driver's */
    bool no_memory;
    ig_text log;
    ig_activity activity;
} compilation;

/* Puts in front of some kernels' source the prelude that they need. */
static void add_prelude(const ig_gpu *gpu, ig_text *source) {
    ig_text text = {.failed = source->failed};
    ig_text_print(&text, "#define IG_MARGIN %d\n#define IG_HAS_F64 %d\n%s%s", IG_MARGIN,
                  gpu->traits.doubles, gpu->driver->prelude, ig_embedded_gpu_prelude);
    if (source->length) {
        ig_print_definitions(source->data, gpu->traits.doubles, &text);
        ig_text_append(&text, source->data, source->length);
    }
    ig_text_free(source);
    *source = text;
}

static bool load_from_disk(const compilation *job, const char *folder, ig_disk_key key) {
    size_t size = 0;
    void *binary = ig_disk_cache_load(folder, key, &size);
    bool loaded =
        binary && job->gpu->driver->load(job->gpu->device, binary, size, &job->code->compiled) == 0;
    free(binary);
    return loaded;
}

static void load_or_build(compilation *job, const char *source) {
    const ig_gpu *gpu = job->gpu;
    const char *folder = gpu->host->settings.cache_dir;
    ig_disk_key key = ig_disk_key_of(gpu->traits.toolchain, source);
    if (load_from_disk(job, folder, key)) return;
    ig_text binary = {0};
    job->failure = gpu->driver->build(gpu->device, source, &job->code->compiled,
                                      folder ? &binary : NULL, &job->log);
    if (job->failure == 0) {
        atomic_fetch_add(&gpu->host->kernels_compiled, 1);
        if (binary.length && !binary.failed)
            ig_disk_cache_store(folder, key, binary.data, binary.length);
    }
    ig_text_free(&binary);
}

static void compile(compilation *job) {
    ig_text source = {0};
    ig_code_print(job->code, &source);
    add_prelude(job->gpu, &source);
    job->no_memory = source.failed;
    if (!source.failed) load_or_build(job, source.data);
    ig_text_free(&source);
}

/* Compilations that threads take in turn. */
typedef struct job_queue {
    int count;
    atomic_int taken, threads;
    compilation jobs[MOST_LISTED];
} job_queue;

static void *take_jobs(void *argument) {
    job_queue *all = argument;
    int thread = ++all->threads;
    for (int next; (next = atomic_fetch_add(&all->taken, 1)) < all->count;) {
        int64_t start = ig_nanoseconds();
        compile(&all->jobs[next]);
        all->jobs[next].activity = (ig_activity){
            .kind = IG_HELPING, .start = start, .end = ig_nanoseconds(), .helper = thread};
    }
    return NULL;
}

/* The caller's stack may be too shallow for a compiler, so it helps only if no thread starts. */
static void compile_in_parallel(job_queue *all, int most_threads) {
    pthread_t threads[MOST_COMPILERS];
    int started = 0;
    while (started < all->count && started < most_threads && started < MOST_COMPILERS &&
           ig_thread_start(&threads[started], COMPILER_STACK, take_jobs, all))
        started++;
    if (started == 0) take_jobs(all);
    while (started) pthread_join(threads[--started], NULL);
}

static ig_status outcome(const compilation *job) {
    const char *name = job->gpu->driver->name;
    if (job->no_memory) return ig_fail_memory(name);
    if (job->failure && job->log.length > 1)
        return ig_fail(IG_DEVICE_LOST,
                       "%s: a kernel did not compile; ig_write_kernels shows its source, and the "
                       "compiler said: %.800s",
                       name, job->log.data);
    return ig_gpu_check(job->gpu, job->failure, "compiling a kernel");
}

static bool is_listed(const job_queue *all, const ig_code *code) {
    for (int i = 0; i < all->count; i++)
        if (all->jobs[i].code == code) return true;
    return false;
}

ig_status ig_gpu_compile(ig_gpu *gpu, const ig_gpu_program *program, ig_activity_log *log) {
    ig_status status = IG_OK;
    for (const ig_gpu_launch *launch = program->launches; launch && status == IG_OK;) {
        job_queue all = {0};
        for (; launch && all.count < MOST_LISTED; launch = launch->next)
            if (!launch->code->compiled && !is_listed(&all, launch->code))
                all.jobs[all.count++] = (compilation){.gpu = gpu, .code = launch->code};
        int64_t start = ig_log_clock(log);
        compile_in_parallel(&all, gpu->host->settings.threads);
        for (int i = 0; i < all.count; i++) {
            if (status == IG_OK) status = outcome(&all.jobs[i]);
            ig_text_free(&all.jobs[i].log);
            if (log) ig_log_add(log, all.jobs[i].activity);
        }
        if (all.count) ig_log_since(log, IG_COMPILING, start);
    }
    return status;
}

ig_status ig_gpu_print(void *state, void *prepared, FILE *stream) {
    const ig_gpu *gpu = state;
    const ig_gpu_program *program = prepared;
    ig_text text = {0};
    for (const ig_gpu_launch *launch = program->launches; launch; launch = launch->next) {
        ig_text_print(&text, "\n/* step %d: %u blocks of %u threads */\n", launch->step + 1,
                      launch->call.blocks, launch->call.threads);
        ig_code_print(launch->code, &text);
    }
    add_prelude(gpu, &text);
    const char *heading = "/* Each kernel is compiled on its own, after this prelude. */\n";
    ig_status status = text.failed ? ig_fail_memory("write_kernels") : IG_OK;
    if (status == IG_OK && fprintf(stream, "%s%s", heading, text.data) < 0)
        status = ig_fail(IG_IO_ERROR, "write_kernels: the stream could not be written; check it");
    ig_text_free(&text);
    return status;
}
