#include "tests/safety/injection.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <execinfo.h>
#endif

#include "fuse/arena.h"

/* Up to five of a site's frames are this file's and the arena's. */
enum { MOST_DESCRIPTORS = 128, MOST_SITES = 1 << 16, SITE_FRAMES = 9 };

static atomic_long countdown, allocations, mapped_pages, threads;
static atomic_bool failures_last, has_failed, by_site;
static _Atomic uint64_t sites[MOST_SITES]; /* a hash set, in which 0 is free */

void inject_failure(long turn, bool lasting) {
    has_failed = false;
    failures_last = lasting;
    by_site = turn == NEW_SITE;
    countdown = turn;
}

bool end_injection(void) {
    failures_last = by_site = false;
    countdown = 0;
    return has_failed;
}

/* The innermost return addresses as one number, or 0 with a C library that cannot find them. */
static uint64_t hash_of_site(void) {
    uint64_t hash = 0;
#ifdef __GLIBC__
    void *frames[SITE_FRAMES];
    for (int k = backtrace(frames, SITE_FRAMES); k-- > 0;)
        hash = (hash ^ hash >> 29 ^ (uintptr_t)frames[k]) * 0x9E3779B97F4A7C15;
#endif
    return hash;
}

bool forget_sites(void) {
    for (size_t k = 0; k < MOST_SITES; k++) sites[k] = 0;
    return hash_of_site() != 0;
}

/* Notes the caller's site. */
static bool is_new_site(void) {
    uint64_t hash = hash_of_site();
    for (uint64_t k = hash >> 32;; k++) {
        uint64_t found = 0;
        if (atomic_compare_exchange_strong(&sites[k % MOST_SITES], &found, hash)) return true;
        if (found == hash) return false;
    }
}

bool request_fails(void) {
    bool fails = has_failed ? failures_last
                 : by_site  ? is_new_site()
                            : atomic_fetch_sub(&countdown, 1) == 1;
    if (!fails) return false;
    errno = ENOMEM;
    has_failed = true;
    return true;
}

holdings count_holdings(void) {
    holdings now = {allocations, mapped_pages, threads, 0};
    for (int file = 0; file < MOST_DESCRIPTORS; file++)
        now.descriptors += fcntl(file, F_GETFD) >= 0;
    return now;
}

static void *counted(void *memory) {
    allocations += memory != NULL;
    return memory;
}

static long pages_in(size_t bytes) { return ((long)bytes + getpagesize() - 1) / getpagesize(); }

/* CMakeLists.txt takes the names for the linker from these lines. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*,readability-non-const-parameter)
#define WRAP(type, name, ...)                                                                      \
    type __real_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__)

WRAP(void *, malloc, size_t size) { return request_fails() ? NULL : counted(__real_malloc(size)); }

WRAP(void *, calloc, size_t count, size_t size) {
    return request_fails() ? NULL : counted(__real_calloc(count, size));
}

WRAP(void *, aligned_alloc, size_t alignment, size_t size) {
    return request_fails() ? NULL : counted(__real_aligned_alloc(alignment, size));
}

WRAP(void *, realloc, void *memory, size_t size) {
    if (!memory) return __wrap_malloc(size);
    return request_fails() ? NULL : __real_realloc(memory, size);
}

WRAP(void *, reallocarray, void *memory, size_t count, size_t size) {
    if (request_fails()) return NULL;
    void *moved = __real_reallocarray(memory, count, size);
    return memory ? moved : counted(moved);
}

WRAP(char *, strdup, const char *text) {
    return request_fails() ? NULL : counted(__real_strdup(text));
}

WRAP(int, asprintf, char **text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = request_fails() ? -1 : vasprintf(text, format, arguments);
    va_end(arguments);
    allocations += length >= 0;
    return length;
}

WRAP(FILE *, open_memstream, char **text, size_t *size) {
    return request_fails() ? NULL : counted(__real_open_memstream(text, size));
}

WRAP(void, free, void *memory) {
    allocations -= memory != NULL;
    __real_free(memory);
}

WRAP(void *, mmap, void *at, size_t size, int access, int flags, int file, off_t offset) {
    if (request_fails()) return MAP_FAILED;
    mapped_pages += pages_in(size);
    return __real_mmap(at, size, access, flags, file, offset);
}

WRAP(int, mprotect, void *at, size_t size, int access) {
    return request_fails() ? -1 : __real_mprotect(at, size, access);
}

WRAP(int, munmap, void *at, size_t size) {
    mapped_pages -= pages_in(size);
    return __real_munmap(at, size);
}

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes,
     void *(*body)(void *), void *argument) {
    if (request_fails()) return EAGAIN;
    threads++;
    return __real_pthread_create(thread, attributes, body, argument);
}

WRAP(int, pthread_join, pthread_t thread, void **result) {
    threads--;
    return __real_pthread_join(thread, result);
}

WRAP(ig_arena, ig_arena_on, ig_arena_start *start) {
    return by_site ? (ig_arena){0} : __real_ig_arena_on(start);
}

/* Leaves no room after the piece, so that the next one asks again. */
WRAP(bool, ig_arena_grow, ig_arena *arena, size_t bytes) {
    if (!by_site) return __real_ig_arena_grow(arena, bytes);
    size_t before = arena->bytes;
    arena->bytes = 0;
    bool grown = __real_ig_arena_grow(arena, bytes);
    arena->bytes = before + (grown ? bytes : 0);
    if (grown) arena->left = bytes;
    return grown;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl*,readability-non-const-parameter)
