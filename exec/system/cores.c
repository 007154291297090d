/* Counts the cores that this process may use. */
#include <limits.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "exec/system/thread.h"

enum { LINE_SIZE = 1024, MOST_CORES = 8192 };

/* Reads the numbers that a cgroup's file starts with. What is missing or "max" reads as 0. */
static void read_limits(const char *root, const char *group, const char *name, long long *numbers,
                        int count) {
    char text[LINE_SIZE + 64];
    (void)snprintf(text, sizeof text, "%s%s/%s", root, group, name);
    FILE *file = fopen(text, "re");
    if (!file) return;
    char *next = fgets(text, sizeof text, file);
    for (int i = 0; next && i < count; i++) numbers[i] = strtoll(next, &next, 10);
    (void)fclose(file);
}

/* The cores' worth of time that one group may use, rounded up. */
static long long group_quota(const char *group, bool unified) {
    long long quota_and_period[2] = {0};
    if (unified) {
        read_limits("/sys/fs/cgroup", group, "cpu.max", quota_and_period, 2);
    } else {
        read_limits("/sys/fs/cgroup/cpu", group, "cpu.cfs_quota_us", &quota_and_period[0], 1);
        read_limits("/sys/fs/cgroup/cpu", group, "cpu.cfs_period_us", &quota_and_period[1], 1);
    }
    if (quota_and_period[0] <= 0 || quota_and_period[1] <= 0) return INT_MAX;
    return (quota_and_period[0] - 1) / quota_and_period[1] + 1;
}

/* The least quota of this process's group and those above it. Each line of /proc/self/cgroup is
 * "id:controllers:path", with no controllers in the unified hierarchy. */
static int cgroup_quota(void) {
    long long least = INT_MAX;
    FILE *file = fopen("/proc/self/cgroup", "re");
    if (!file) return INT_MAX;
    char line[LINE_SIZE];
    while (fgets(line, sizeof line, file)) {
        char *group = strchr(line, '/');
        bool unified = strncmp(line, "0::", 3) == 0;
        if (!group || !(unified || strstr(line, "cpu,") || strstr(line, "cpu:"))) continue;
        for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
            *end = '\0';
            long long quota = group_quota(group, unified);
            if (quota < least) least = quota;
        }
    }
    (void)fclose(file);
    return (int)least;
}

int ig_usable_cores(void) {
    /* The quota takes several files to find, so it is found once. */
    static atomic_int known_quota;
    int quota = atomic_load(&known_quota);
    if (!quota) {
        quota = cgroup_quota();
        atomic_store(&known_quota, quota);
    }
    cpu_set_t mask[MOST_CORES / CPU_SETSIZE];
    if (sched_getaffinity(0, sizeof mask, mask) != 0) return 1;
    int cores = CPU_COUNT_S(sizeof mask, mask);
    return cores < quota ? cores : quota;
}
