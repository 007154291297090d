/* What the library's own threads need from the system. */
#ifndef INGOT_EXEC_SYSTEM_THREAD_H
#define INGOT_EXEC_SYSTEM_THREAD_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { IG_CACHE_LINE = 64 };

/* Starts a joinable thread that has at least `stack_bytes` to use, and takes none of the host's
 * signals. False, with no error, if it cannot. */
bool ig_thread_start(pthread_t *thread, size_t stack_bytes, void *(*body)(void *), void *argument);

/* A number that changes in the child of a fork. Whoever starts a thread notes it afterwards; once
 * it differs, that thread is gone and its locks are in any state. */
unsigned ig_fork_generation(void);

/* The cores that the affinity mask and the cgroup quota allow; at least 1. */
int ig_usable_cores(void);

/* A thread calls this between learning of code that another thread wrote and running it. The writer
 * invalidates every core's instruction cache, but on Arm not what a core has already fetched. */
static inline void ig_refetch_instructions(void) {
#if defined(__aarch64__)
    __asm__ volatile("isb" : : : "memory");
#endif
}

/* A monotonic clock. */
int64_t ig_nanoseconds(void);

/* A wait by polling. It starts zeroed. */
typedef struct ig_spin {
    unsigned polls;
    int64_t start, last_yield;
} ig_spin;

/* Pauses between two polls, now and then offering the core to others. False once the wait has
 * lasted `nanoseconds`. */
bool ig_spin_within(ig_spin *spin, int64_t nanoseconds);

#endif
