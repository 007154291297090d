/* One background thread that turns source into loaded code, through the disk cache or the compiler.
 * Calls come from one thread at a time. */
#ifndef INGOT_EXEC_CPU_NATIVE_BUILDER_H
#define INGOT_EXEC_CPU_NATIVE_BUILDER_H

#include <pthread.h>

#include "exec/cpu/native/compiler.h"
#include "exec/executor.h"

typedef struct ig_build ig_build;

typedef struct ig_native_builder {
    ig_host *host;
    ig_compiler *compiler;
    bool has_looked, has_thread;
    atomic_bool stopping;
    atomic_int failures; /* in a row */
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    ig_build *queue; /* the first is being built */
} ig_native_builder;

void ig_native_builder_init(ig_native_builder *builder, ig_host *host);
/* Abandons the builds that are not done, and waits for the thread and the compiler to end. */
void ig_native_builder_stop(ig_native_builder *builder);
/* Takes the builder over in the child of a fork. False if it was caught in the middle of a
 * change. */
bool ig_native_builder_adopt(ig_native_builder *builder);
/* Whether there is a compiler, and it has not kept failing. */
bool ig_native_builder_works(ig_native_builder *builder);

/* Copies the source. `flags` is static. NULL if memory runs out. */
ig_build *ig_build_start(ig_native_builder *builder, const char *flags, const char *source);
/* Once it is done, `*entry` is the address of IG_NATIVE_ENTRY, or NULL if it failed. */
bool ig_build_is_done(ig_native_builder *builder, ig_build *build, bool waits, const void **entry);
/* Unloads it, or has that done when it ends. */
void ig_build_free(ig_native_builder *builder, ig_build *build);

#endif
