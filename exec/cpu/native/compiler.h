/* Builds C source with the system's compiler, and loads the result. Nothing here sets an error or
 * prints: whatever goes wrong, the interpreter goes on. */
#ifndef INGOT_EXEC_CPU_NATIVE_COMPILER_H
#define INGOT_EXEC_CPU_NATIVE_COMPILER_H

#include <stdatomic.h>
#include <stddef.h>

typedef struct ig_compiler ig_compiler;

/* $INGOT_CC, or else `cc`, with what it needs of the environment as that is now. NULL if there is
 * none, or the process has privileges that its environment must not steer. */
ig_compiler *ig_compiler_find(void);
void ig_compiler_free(ig_compiler *compiler);

/* Text that changes when the compiler or its fixed flags do. */
const char *ig_compiler_identity(const ig_compiler *compiler);

/* The bytes of a shared object, which the caller frees, or NULL. `flags` are parted by spaces.
 * Gives up soon after `*cancelled` is set, and leaves no process behind. */
void *ig_compile(const ig_compiler *compiler, const char *flags, const char *source,
                 const atomic_bool *cancelled, size_t *size);

/* A handle for dlsym and dlclose, or NULL. */
void *ig_load_object(const void *bytes, size_t size);

#endif
