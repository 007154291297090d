#include "exec/system/caches.h"

#include <fcntl.h>
#include <sched.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "graph/core/sizes.h"

enum { FULL_CAPACITY = 1024 };

/* A virtual machine may report nothing, or all of a socket's last level, which its guests share. */
static const ig_caches smallest = {16 << 10, 256 << 10, 2 << 20};
static const ig_caches usual = {32 << 10, 512 << 10, 16 << 20};
static const ig_caches largest = {128 << 10, 2 << 20, 64 << 20};

static int64_t plausible(int64_t size, int64_t otherwise, int64_t least, int64_t most) {
    return size > 0 ? ig_larger(least, ig_lesser(size, most)) : otherwise;
}

ig_caches ig_plausible_caches(ig_caches reported) {
    return (ig_caches){
        plausible(reported.l1, usual.l1, smallest.l1, largest.l1),
        plausible(reported.l2, usual.l2, smallest.l2, largest.l2),
        plausible(reported.last_level, usual.last_level, smallest.last_level, largest.last_level)};
}

typedef struct attribute {
    char text[128]; /* empty if it cannot be read */
} attribute;

__attribute__((format(printf, 2, 3))) static attribute read_attribute(int core, const char *name,
                                                                      ...) {
    attribute found = {""};
    char path[96];
    int length = snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/", core);
    va_list arguments;
    va_start(arguments, name);
    (void)vsnprintf(path + length, sizeof path - (size_t)length, name, arguments);
    va_end(arguments);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return found;
    if (read(file, found.text, sizeof found.text - 1) < 0) found.text[0] = '\0';
    (void)close(file);
    return found;
}

static int64_t number_in(attribute read) { return strtol(read.text, NULL, 10); }

/* Of a list such as "0-3,8"; 1 if it is empty. */
static int64_t count_listed(attribute list) {
    int64_t count = 0;
    for (char *next = list.text;; next++) {
        int64_t first = strtol(next, &next, 10);
        count += (*next == '-' ? strtol(next + 1, &next, 10) : first) - first + 1;
        if (*next != ',') return ig_larger(count, 1);
    }
}

/* Where cores differ, the first is usually a little one, while the big ones take most tasks. */
static int biggest_usable_core(void) {
    cpu_set_t usable;
    if (sched_getaffinity(0, sizeof usable, &usable) != 0) return 0;
    int biggest = 0;
    int64_t most = 0;
    for (int core = 0; core < CPU_SETSIZE && most < FULL_CAPACITY; core++) {
        if (!CPU_ISSET((size_t)core, &usable)) continue;
        int64_t capacity = number_in(read_attribute(core, "cpu_capacity"));
        if (!capacity) break;
        if (capacity > most) biggest = core, most = capacity;
    }
    return biggest;
}

/* A cluster of small cores shares its L2. A core's hardware threads count as one. */
static int64_t cores_sharing(int core, int cache) {
    return ig_divide_up(count_listed(read_attribute(core, "cache/index%d/shared_cpu_list", cache)),
                        count_listed(read_attribute(core, "topology/thread_siblings_list")));
}

/* Linux lists the caches that one core can use, nearest first, in KiB. On Arm it has a size only if
 * the firmware gives one. sysconf would not do: it may add up the last levels of all a socket's
 * chiplets, and has no cache sizes on Arm or in musl. */
static ig_caches ask_system(void) {
    ig_caches caches = {0};
    int core = biggest_usable_core();
    for (int cache = 0, level = 0;; cache++) {
        char type = read_attribute(core, "cache/index%d/type", cache).text[0];
        if (!type) return caches;
        if (type == 'I') continue;
        int64_t bytes = number_in(read_attribute(core, "cache/index%d/size", cache)) * 1024;
        if (++level == 1) caches.l1 = bytes;
        if (level == 2) caches.l2 = bytes / cores_sharing(core, cache);
        if (level >= 2) caches.last_level = bytes;
    }
}

/* `last_level` is stored last, so whoever sees it sees the others. */
ig_caches ig_system_caches(void) {
    static atomic_int_fast64_t l1, l2, last_level;
    if (!last_level) {
        ig_caches caches = ig_plausible_caches(ask_system());
        l1 = caches.l1;
        l2 = caches.l2;
        last_level = caches.last_level;
    }
    return (ig_caches){l1, l2, last_level};
}
