/* Hosts that a test cannot set up: one under a cgroup's quota, and one that is setuid. The linker
 * routes Ingot's questions to the system here. */
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

#include "exec/gpu/codegen/disk_cache.h"
#include "exec/system/thread.h"
#include "tests/support/folder.h"
#include "tests/support/runtime.h"

typedef struct file {
    const char *path, *text;
} file;

static const file *files; /* if set, all the files that there are; it ends in a NULL path */
static bool is_setuid;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*)
FILE *__real_fopen(const char *path, const char *mode);

FILE *__wrap_fopen(const char *path, const char *mode) {
    if (!files) return __real_fopen(path, mode);
    for (const file *known = files; known->path; known++)
        if (strcmp(known->path, path) == 0)
            return fmemopen((char *)known->text, strlen(known->text), "r");
    return NULL;
}

unsigned long __real_getauxval(unsigned long type);

unsigned long __wrap_getauxval(unsigned long type) {
    return type == AT_SECURE ? is_setuid : __real_getauxval(type);
}

char *__wrap_secure_getenv(const char *name) { return is_setuid ? NULL : getenv(name); }

int __wrap_sched_getaffinity(pid_t process, size_t bytes, cpu_set_t *cores) {
    (void)process;
    CPU_ZERO_S(bytes, cores);
    for (size_t core = 0; core < 8; core++) CPU_SET_S(core, bytes, cores);
    return 0;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl*)

/* A process finds its quota once, so each count has a process of its own. */
static int cores_under(const file *system) {
    pid_t child = fork();
    if (child == 0) {
        files = system;
        _exit(ig_usable_cores());
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    return WEXITSTATUS(status);
}

static void the_least_quota_of_the_enclosing_cgroups_counts(void **state) {
    (void)state;
    static const file unlimited[] = {
        {"/proc/self/cgroup", "0::/a\n"}, {"/sys/fs/cgroup/a/cpu.max", "max 100000\n"}, {0}};
    static const file nested[] = {{"/proc/self/cgroup", "0::/a/b\n"},
                                  {"/sys/fs/cgroup/a/b/cpu.max", "500000 100000\n"},
                                  {"/sys/fs/cgroup/a/cpu.max", "250000 100000\n"},
                                  {0}};
    static const file first_version[] = {
        {"/proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/a\n"},
        {"/sys/fs/cgroup/cpu/other/cpu.cfs_quota_us", "100000\n"},
        {"/sys/fs/cgroup/cpu/other/cpu.cfs_period_us", "100000\n"},
        {"/sys/fs/cgroup/cpu/a/cpu.cfs_quota_us", "200000\n"},
        {"/sys/fs/cgroup/cpu/a/cpu.cfs_period_us", "100000\n"},
        {0}};
    assert_int_equal(cores_under(unlimited), 8);
    assert_int_equal(cores_under(nested), 3);
    assert_int_equal(cores_under(first_version), 2);
}

static void a_setuid_host_ignores_its_environment_and_loads_no_code(void **state) {
    folder cache = make_folder();
    const ig_disk_key key = {1, 2};
    ig_disk_cache_store(cache.path, key, "code", 4);
    is_setuid = true;
    setenv("INGOT_DEVICE", "reference", 1);
    assert_int_equal(open_context(state), 0);
    assert_ptr_equal(ig_device_get(context, NULL), cpu);
    size_t size;
    assert_null(ig_disk_cache_load(cache.path, key, &size));
    close_context(state);
    assert_int_equal(remove_folder(&cache), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_least_quota_of_the_enclosing_cgroups_counts),
        cmocka_unit_test(a_setuid_host_ignores_its_environment_and_loads_no_code),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
