#include "exec/cpu/native/builder.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "exec/codegen/disk_cache.h"
#include "exec/codegen/text.h"
#include "exec/cpu/native/source.h"
#include "exec/thread.h"

enum { MOST_FAILURES = 3, STACK_BYTES = 512 << 10 };

struct ig_build {
    ig_build *next;
    bool is_done, is_abandoned;
    const char *flags;
    char *source, *cache_folder;
    void *handle;
    const void *entry;
};

void ig_native_builder_init(ig_native_builder *builder, ig_host *host) {
    *builder = (ig_native_builder){
        .host = host, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
}

bool ig_native_builder_works(ig_native_builder *builder) {
    if (!builder->has_looked) builder->compiler = ig_compiler_find();
    builder->has_looked = true;
    return builder->compiler && builder->failures < MOST_FAILURES;
}

static void *load_or_compile(ig_native_builder *builder, const ig_build *build) {
    ig_text toolchain = {0};
    ig_text_print(&toolchain, "%s %s", ig_compiler_identity(builder->compiler), build->flags);
    if (toolchain.failed) return NULL;
    ig_disk_key key = ig_disk_key_of(toolchain.data, build->source);
    ig_text_free(&toolchain);
    size_t size;
    void *object = ig_disk_cache_load(build->cache_folder, key, &size);
    void *handle = object ? ig_load_object(object, size) : NULL;
    free(object);
    if (handle) return handle;
    object = ig_compile(builder->compiler, build->flags, build->source, &builder->stopping, &size);
    handle = object ? ig_load_object(object, size) : NULL;
    if (handle) {
        ig_disk_cache_store(build->cache_folder, key, object, size);
        builder->host->kernels_compiled++;
    }
    free(object);
    return handle;
}

static void destroy(ig_build *build) {
    if (build->handle) dlclose(build->handle);
    free(build->source);
    free(build->cache_folder);
    free(build);
}

static void finish_first(ig_native_builder *builder, void *handle, const void *entry) {
    ig_build *build = builder->queue;
    builder->queue = build->next;
    build->handle = handle;
    build->entry = entry;
    build->is_done = true;
    free(build->source);
    build->source = NULL;
    if (build->is_abandoned) destroy(build);
    pthread_cond_broadcast(&builder->changed);
}

static void *serve(void *argument) {
    ig_native_builder *builder = argument;
    pthread_mutex_lock(&builder->lock);
    while (!builder->stopping) {
        const ig_build *build = builder->queue;
        if (!build) {
            pthread_cond_wait(&builder->changed, &builder->lock);
        } else if (build->is_abandoned || builder->failures >= MOST_FAILURES) {
            finish_first(builder, NULL, NULL);
        } else {
            pthread_mutex_unlock(&builder->lock);
            void *handle = load_or_compile(builder, build);
            const void *entry = handle ? dlsym(handle, IG_NATIVE_ENTRY) : NULL;
            builder->failures = entry ? 0 : builder->failures + 1;
            pthread_mutex_lock(&builder->lock);
            finish_first(builder, handle, entry);
        }
    }
    pthread_mutex_unlock(&builder->lock);
    return NULL;
}

void ig_native_builder_stop(ig_native_builder *builder) {
    pthread_mutex_lock(&builder->lock);
    builder->stopping = true;
    pthread_cond_broadcast(&builder->changed);
    pthread_mutex_unlock(&builder->lock);
    if (builder->has_thread) pthread_join(builder->thread, NULL);
    while (builder->queue) finish_first(builder, NULL, NULL);
    ig_compiler_free(builder->compiler);
}

bool ig_native_builder_adopt(ig_native_builder *builder) {
    if (pthread_mutex_trylock(&builder->lock)) return false;
    builder->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    builder->has_thread = false;
    pthread_mutex_unlock(&builder->lock);
    return true;
}

ig_build *ig_build_start(ig_native_builder *builder, const char *flags, const char *source) {
    const char *folder = builder->host->settings.cache_dir;
    ig_build *build = malloc(sizeof *build);
    if (!build) return NULL;
    *build = (ig_build){
        .flags = flags, .source = strdup(source), .cache_folder = folder ? strdup(folder) : NULL};
    if (!build->source) {
        destroy(build);
        return NULL;
    }
    pthread_mutex_lock(&builder->lock);
    ig_build **end = &builder->queue;
    while (*end) end = &(*end)->next;
    *end = build;
    pthread_cond_broadcast(&builder->changed);
    pthread_mutex_unlock(&builder->lock);
    return build;
}

bool ig_build_is_done(ig_native_builder *builder, ig_build *build, bool waits, const void **entry) {
    pthread_mutex_lock(&builder->lock);
    if (!build->is_done && !builder->has_thread)
        builder->has_thread = ig_thread_start(&builder->thread, STACK_BYTES, serve, builder);
    while (!builder->has_thread && builder->queue) finish_first(builder, NULL, NULL);
    while (waits && !build->is_done) pthread_cond_wait(&builder->changed, &builder->lock);
    bool is_done = build->is_done;
    *entry = build->entry;
    pthread_mutex_unlock(&builder->lock);
    return is_done;
}

void ig_build_free(ig_native_builder *builder, ig_build *build) {
    pthread_mutex_lock(&builder->lock);
    build->is_abandoned = true;
    if (build->is_done) destroy(build);
    pthread_mutex_unlock(&builder->lock);
}
