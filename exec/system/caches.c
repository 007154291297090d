#include "exec/system/caches.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "graph/core/sizes.h"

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
    char text[32]; /* empty if it cannot be read */
} attribute;

static attribute read_attribute(int cache, const char *name) {
    attribute found = {""};
    char path[80];
    (void)snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu0/cache/index%d/%s", cache, name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return found;
    if (read(file, found.text, sizeof found.text - 1) < 0) found.text[0] = '\0';
    (void)close(file);
    return found;
}

/* Linux lists the caches that one core can use, nearest first, in KiB. sysconf would not do: it may
 * add up the last levels of all a socket's chiplets, and musl's has no cache sizes. */
static ig_caches ask_system(void) {
    ig_caches caches = {0};
    for (int cache = 0, level = 0;; cache++) {
        char type = read_attribute(cache, "type").text[0];
        if (!type) return caches;
        if (type == 'I') continue;
        int64_t bytes = strtol(read_attribute(cache, "size").text, NULL, 10) * 1024;
        if (++level == 1) caches.l1 = bytes;
        if (level == 2) caches.l2 = bytes;
        if (level >= 2) caches.last_level = bytes;
    }
}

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
