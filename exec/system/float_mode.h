/* The thread's floating-point environment. The library computes in the default mode: rounding to
 * nearest, with subnormals and no traps. Threads that it starts, or has a driver start, inherit
 * that. The host's mode and exception flags are put aside for as long as a public call lasts.
 *
 * This is fegetenv and fesetenv, but for their cost: over 100 ns on x86-64, against 6 ns. */
#ifndef INGOT_EXEC_SYSTEM_FLOAT_MODE_H
#define INGOT_EXEC_SYSTEM_FLOAT_MODE_H

#include <stdint.h>

#if defined(__x86_64__)

/* The x87 unit's flags are slow to read, so with glibc they are put aside only along with a mode of
 * the host's own. Code that computes with long double must therefore restore them itself. musl
 * prints and parses floats with that unit, so there they are always watched. */
#ifdef __GLIBC__
enum { IG_WATCHES_X87_FLAGS = 0 };
#else
enum { IG_WATCHES_X87_FLAGS = 1 };
#endif

typedef struct ig_float_state {
    uint32_t sse;
    uint16_t x87_control, x87_status;
    uint32_t x87[7];
} ig_float_state;

enum { IG_SSE_FLAGS = 0x3f, IG_SSE_DEFAULT = 0x1f80, IG_X87_DEFAULT = 0x37f };

static inline void ig_load_sse(uint32_t state) {
    __asm__ volatile("ldmxcsr %0" : : "m"(state) : "memory");
}

static inline uint16_t ig_x87_status(void) {
    uint16_t status;
    __asm__ volatile("fnstsw %0" : "=a"(status) : : "memory");
    return status;
}

/* The status can be written only as a part of the whole environment. */
static inline void ig_load_x87_status(uint16_t status) {
    uint32_t x87[7];
    __asm__ volatile("fnstenv %0" : "=m"(x87));
    x87[1] = status;
    __asm__ volatile("fldenv %0" : : "m"(x87) : "memory");
}

/* Saves the environment, and sets the default mode. */
static inline void ig_floats_hold(ig_float_state *saved) {
    __asm__ volatile("stmxcsr %0; fnstcw %1" : "=m"(saved->sse), "=m"(saved->x87_control));
    if (IG_WATCHES_X87_FLAGS) saved->x87_status = ig_x87_status();
    if ((saved->sse & ~(uint32_t)IG_SSE_FLAGS) != IG_SSE_DEFAULT) ig_load_sse(IG_SSE_DEFAULT);
    if (saved->x87_control != IG_X87_DEFAULT)
        __asm__ volatile("fnstenv %0; fninit" : "=m"(saved->x87) : : "memory");
}

static inline void ig_floats_restore(const ig_float_state *saved) {
    if (saved->x87_control != IG_X87_DEFAULT)
        __asm__ volatile("fldenv %0" : : "m"(saved->x87) : "memory");
    else if (IG_WATCHES_X87_FLAGS && ig_x87_status() != saved->x87_status)
        ig_load_x87_status(saved->x87_status);
    ig_load_sse(saved->sse);
}

#elif defined(__aarch64__)

typedef struct ig_float_state {
    uint64_t control, status;
} ig_float_state;

/* A write to either register may drain the pipeline, so none is made that would change nothing. */
static inline void ig_floats_hold(ig_float_state *saved) {
    __asm__ volatile("mrs %0, fpcr; mrs %1, fpsr" : "=r"(saved->control), "=r"(saved->status));
    if (saved->control) __asm__ volatile("msr fpcr, xzr" : : : "memory");
}

static inline void ig_floats_restore(const ig_float_state *saved) {
    uint64_t control, status;
    __asm__ volatile("mrs %0, fpcr; mrs %1, fpsr" : "=r"(control), "=r"(status) : : "memory");
    if (status != saved->status) __asm__ volatile("msr fpsr, %0" : : "r"(saved->status));
    if (control != saved->control) __asm__ volatile("msr fpcr, %0" : : "r"(saved->control));
}

#else

#include <fenv.h>

typedef fenv_t ig_float_state;

static inline void ig_floats_hold(ig_float_state *saved) {
    fegetenv(saved);
    fesetenv(FE_DFL_ENV);
}

static inline void ig_floats_restore(const ig_float_state *saved) { fesetenv(saved); }

#endif

/* Where the public call that this thread is in has put the host's environment; NULL if it has not.
 */
extern _Thread_local ig_float_state *ig_host_floats;

/* Calls a function of the host's in the host's environment. What it changes there is kept. */
void ig_call_host(void (*callback)(void *user), void *user);

#endif
