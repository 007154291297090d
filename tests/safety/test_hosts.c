/* Hosts that a test cannot set up: with a cgroup's quota, with unequal cores, or setuid. The linker
 * routes Ingot's questions to the system here. */
#include <fnmatch.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "exec/gpu/codegen/disk_cache.h"
#include "exec/runtime/device/queue.h"
#include "exec/system/caches.h"
#include "exec/system/thread.h"
#include "tests/support/folder.h"
#include "tests/support/runtime.h"

typedef struct file {
    const char *path; /* a pattern */
    const char *text;
} file;

static const file *files; /* if set, all the files that there are; it ends in a NULL path */
static bool is_setuid;
static size_t allowed_cores = 8;

static const char *text_of(const char *path) {
    const file *known = files;
    while (known->path && fnmatch(known->path, path, 0) != 0) known++;
    return known->text;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*)
FILE *__real_fopen(const char *path, const char *mode);

FILE *__wrap_fopen(const char *path, const char *mode) {
    if (!files) return __real_fopen(path, mode);
    const char *text = text_of(path);
    return text ? fmemopen((char *)text, strlen(text), "r") : NULL;
}

int __real_open(const char *path, int flags, mode_t mode);

int __wrap_open(const char *path, int flags, mode_t mode) {
    if (!files) return __real_open(path, flags, mode);
    const char *text = text_of(path);
    int descriptor = text ? memfd_create("attribute", 0) : -1;
    return text && pwrite(descriptor, text, strlen(text), 0) > 0 ? descriptor : -1;
}

unsigned long __real_getauxval(unsigned long type);

unsigned long __wrap_getauxval(unsigned long type) {
    return type == AT_SECURE ? is_setuid : __real_getauxval(type);
}

char *__wrap_secure_getenv(const char *name) { return is_setuid ? NULL : getenv(name); }

int __wrap_sched_getaffinity(pid_t process, size_t bytes, cpu_set_t *cores) {
    (void)process;
    CPU_ZERO_S(bytes, cores);
    for (size_t core = 0; core < allowed_cores; core++) CPU_SET_S(core, bytes, cores);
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

static bool finds_caches(const file *system, size_t cores, ig_caches kib) {
    pid_t child = fork();
    if (child == 0) {
        files = system;
        allowed_cores = cores;
        ig_caches found = ig_system_caches();
        _exit(found.l1 != kib.l1 << 10 || found.l2 != kib.l2 << 10 ||
              found.last_level != kib.last_level << 10);
    }
    int status = -1;
    return waitpid(child, &status, 0) == child && status == 0;
}

#define CACHE_TYPES                                                                                \
    {"*/index0/type", "Data\n"}, {"*/index1/type", "Instruction\n"}, {                             \
        "*/index2/type", "Unified\n"                                                               \
    }

static void caches_are_those_of_the_biggest_usable_core(void **state) {
    (void)state;
    static const file big_little[] = {CACHE_TYPES,
                                      {"*/index3/type", "Unified\n"},
                                      {"*/index3/size", "3072K\n"},
                                      {"*/cpu[0-3]/cpu_capacity", "414\n"},
                                      {"*/cpu[0-3]/cache/index0/size", "32K\n"},
                                      {"*/cpu[0-3]/cache/index2/size", "256K\n"},
                                      {"*/cpu[4-7]/cpu_capacity", "1024\n"},
                                      {"*/cpu[4-7]/cache/index0/size", "64K\n"},
                                      {"*/cpu[4-7]/cache/index2/size", "1024K\n"},
                                      {0}};
    static const file unsized[] = {CACHE_TYPES, {0}};
    assert_true(finds_caches(big_little, 8, (ig_caches){64, 1024, 3072}));
    assert_true(finds_caches(big_little, 4, (ig_caches){32, 256, 3072}));
    assert_true(finds_caches(unsized, 8, (ig_caches){32, 512, 16384}));
}

static void cores_share_an_l2_but_their_threads_do_not_divide_it(void **state) {
    (void)state;
    static const file cluster[] = {CACHE_TYPES,
                                   {"*/index2/size", "4096K\n"},
                                   {"*/index2/shared_cpu_list", "0-1,4-5\n"},
                                   {"*/thread_siblings_list", "0\n"},
                                   {0}};
    static const file hardware_threads[] = {CACHE_TYPES,
                                            {"*/index2/size", "2048K\n"},
                                            {"*/index2/shared_cpu_list", "0,4\n"},
                                            {"*/thread_siblings_list", "0,4\n"},
                                            {0}};
    assert_true(finds_caches(cluster, 8, (ig_caches){32, 1024, 4096}));
    assert_true(finds_caches(hardware_threads, 8, (ig_caches){32, 2048, 2048}));
}

static int policy_of_job;

static void note_policy(ig_job *job) {
    (void)job;
    pthread_getschedparam(pthread_self(), &policy_of_job, &(struct sched_param){0});
}

static void forget(ig_job *job) { (void)job; }

static void the_cpus_queue_does_not_preempt(void **state) {
    (void)state;
    note_policy(NULL);
    if (policy_of_job != SCHED_OTHER) skip();
    ig_dispatcher dispatcher;
    ig_queue queue;
    ig_job job = {.run = note_policy, .retire = forget};
    ig_dispatcher_init(&dispatcher);
    ig_queue_init(&queue, &dispatcher, true);
    ig_queue_submit(&queue, &job);
    while (!ig_event_poll(ig_queue_event(&queue))) sched_yield();
    ig_dispatcher_close(&dispatcher);
    assert_int_equal(policy_of_job, SCHED_BATCH);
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
        cmocka_unit_test(caches_are_those_of_the_biggest_usable_core),
        cmocka_unit_test(cores_share_an_l2_but_their_threads_do_not_divide_it),
        cmocka_unit_test(the_cpus_queue_does_not_preempt),
        cmocka_unit_test(a_setuid_host_ignores_its_environment_and_loads_no_code),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
