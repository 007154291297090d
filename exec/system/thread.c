#include "exec/system/thread.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

enum {
    POLLS_PER_CLOCK = 32,
    /* With more threads than cores, a waiter may hold the core of the thread that it waits for. */
    YIELD_NANOSECONDS = 10000,
};

static atomic_uint fork_generation;
static bool watching_forks;

static void count_fork(void) { atomic_fetch_add(&fork_generation, 1); }

static void watch_forks(void) { watching_forks = pthread_atfork(NULL, NULL, count_fork) == 0; }

unsigned ig_fork_generation(void) {
    return atomic_load_explicit(&fork_generation, memory_order_relaxed);
}

bool ig_thread_start(pthread_t *thread, size_t stack_bytes, void *(*body)(void *), void *argument) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pthread_attr_t attributes;
    if (!watching_forks || pthread_attr_init(&attributes) != 0) return false;
    /* glibc takes the program's thread-local data out of each stack. It does not say how much that
     * is, but it makes the default size large enough for it. musl adds it. */
    size_t default_bytes = 0;
    pthread_attr_getstacksize(&attributes, &default_bytes);
    pthread_attr_setstacksize(&attributes, default_bytes + stack_bytes);

    /* Blocking a signal that the thread itself raises would bypass the host's handler for it. */
    static const int traps[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    sigset_t blocked;
    sigset_t previous;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof traps / sizeof *traps; i++) sigdelset(&blocked, traps[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    bool started = pthread_create(thread, &attributes, body, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}

/* Arm's `yield` does nothing on a core without hardware threads, but `isb` waits as `pause` does.
 */
static void pause_core(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

int64_t ig_nanoseconds(void) {
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    return (int64_t)clock.tv_sec * 1000000000 + clock.tv_nsec;
}

bool ig_spin_within(ig_spin *spin, int64_t nanoseconds) {
    pause_core();
    if (++spin->polls % POLLS_PER_CLOCK) return true;
    int64_t now = ig_nanoseconds();
    if (!spin->start) spin->start = spin->last_yield = now;
    if (now - spin->start >= nanoseconds) return false;
    if (now - spin->last_yield >= YIELD_NANOSECONDS) {
        spin->last_yield = now;
        sched_yield();
    }
    return true;
}
