/* Measures how time and memory grow from 10^5 to 10^6 nodes, and that memory stays flat over ten
 * million reads. Each measurement has a process of its own. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/tool.h"

static const char usage[] = "usage: scaling [reads | GRAPH]";

enum {
    SMALL = 100000,
    LARGE = 10 * SMALL,
    MOST_GROWTH = 25, /* linear is 10 and quadratic 100; the larger graph misses the caches more */
    READS = 10000000,
    MOST_DRIFT_BYTES = 256 << 10,
    SECONDS_ALLOWED = 60,
};

static ig_context *context;
static ig_device *cpu;
static ig_tensor **tensors;

static ig_tensor *source(int32_t value) {
    return ig_from_data(cpu, IG_I32, IG_DIMS(2), (int32_t[]){value, 1}, 2 * sizeof value);
}

/* Each graph leaves its results in `tensors`, and returns how many there are. */
static int only(ig_tensor *result) {
    tensors[0] = result;
    return 1;
}

static int sources(int count) {
    for (int i = 0; i < count; i++) tensors[i] = source(i);
    return count;
}

static int results(int count) {
    ig_tensor *x = source(3);
    for (int i = 0; i < count; i++) tensors[i] = ig_add_scalar(x, i);
    return count;
}

static int sum_all(int count) {
    ig_tensor *total = tensors[0];
    for (int i = 1; i < count; i++) total = ig_add(total, tensors[i]);
    return only(total);
}

static int chain(int count) {
    ig_tensor *x = source(3);
    for (int i = 0; i < count / 2; i++) x = ig_bitwise_xor_scalar(ig_mul_scalar(x, 3), i);
    return only(x);
}

static int views(int count) {
    ig_tensor *x = source(3);
    for (int i = 0; i < count / 2; i++) x = ig_flip(ig_add_scalar(x, i), IG_DIMS(0));
    return only(x);
}

static int reductions(int count) {
    ig_tensor *x = source(3);
    for (int i = 0; i < count / 2; i++) x = ig_sub(x, ig_max(x));
    return only(x);
}

static int checks(int count) {
    ig_tensor *x = source(3), *y = source(1);
    for (int i = 0; i < count / 2; i++) x = ig_div(x, y = ig_bitwise_or(y, x));
    return only(x);
}

static int updates(int count) {
    ig_tensor *x = ig_zeros(cpu, IG_I32, IG_DIMS(2 * (int64_t)count)), *y = source(3);
    for (int64_t i = 0; i < count; i++) x = ig_slice_assign(x, IG_SLICES({2 * i, 2 * i + 2, 1}), y);
    return only(x);
}

static int cat(int count) { return only(ig_cat(0, tensors, (size_t)sources(count))); }
static int sum(int count) { return sum_all(sources(count / 2)); }
static int consumers(int count) { return sum_all(results(count / 2)); }
static int cat_of_ops(int count) { return only(ig_cat(0, tensors, (size_t)results(count))); }

static int separate(int count) {
    for (int i = 0; i < count / 2; i++) tensors[i] = ig_neg(source(i));
    return count / 2;
}

static int prefixes(int count) {
    tensors[0] = source(3);
    for (int i = 1; i < count; i++) tensors[i] = ig_mul(tensors[i - 1], tensors[0]);
    return count;
}

static int slices(int count) {
    ig_tensor *x = ig_cumsum(ig_arange(cpu, IG_I32, 0, count, 1), 0, IG_I32);
    for (int i = 0; i < count; i++) tensors[i] = ig_slice_dim(x, 0, i, i + 1, 1);
    return count;
}

static const struct graph {
    const char *name;
    int (*record)(int count);
} graphs[] = {{"chain", chain},           {"views", views},       {"reductions", reductions},
              {"checks", checks},         {"updates", updates},   {"cat", cat},
              {"cat_of_ops", cat_of_ops}, {"sum", sum},           {"consumers", consumers},
              {"results", results},       {"separate", separate}, {"prefixes", prefixes},
              {"slices", slices}};

typedef struct cost {
    double seconds, megabytes;
    bool finished;
} cost;

static cost measure(const struct graph *graph, int count) {
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        alarm(SECONDS_ALLOWED);
        cpu = open_device("cpu", &context);
        tensors = resize(NULL, (size_t)count, sizeof *tensors);
        ig_status status = ig_eval(tensors, (size_t)graph->record(count));
        if (status != IG_OK && status != IG_DATA_FAULT) die(EXIT_FAILURE, "%s", ig_error_message());
        ig_context_free(context);
        _exit(EXIT_SUCCESS);
    }
    int status = -1;
    struct rusage used = {0};
    wait4(child, &status, 0, &used);
    return (cost){(double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
                      1e-6 * (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec),
                  (double)used.ru_maxrss / 1024, status == 0};
}

static bool grows_linearly(const struct graph *graph) {
    cost small = measure(graph, SMALL), large = small.finished ? measure(graph, LARGE) : small;
    bool passed = large.finished && large.seconds < MOST_GROWTH * small.seconds &&
                  large.megabytes < MOST_GROWTH * small.megabytes;
    printf("%-12s %6.2f s %6.0f MiB   %6.2f s %6.0f MiB%s\n", graph->name, small.seconds,
           small.megabytes, large.seconds, large.megabytes, passed ? "" : "   FAIL");
    return passed;
}

/* One read in a hundred has a new plan, and another is deferred. Returns the bytes in use. */
static size_t read_many(int first, int end) {
    for (int turn = first; turn < end; turn++) {
        ig_scope scope = ig_scope_begin(context);
        int32_t got[2] = {0}, offset = turn % 100 ? 1 : turn;
        ig_tensor *y = ig_add_scalar(source(turn), offset);
        ig_status status = turn % 100 == 1
                               ? ig_future_wait(ig_read_async(y, IG_I32, got, sizeof got))
                               : ig_read(y, IG_I32, got, sizeof got);
        if (status != IG_OK || got[0] != turn + offset) die(EXIT_FAILURE, "read %d is wrong", turn);
        ig_scope_end(scope);
    }
#ifdef __GLIBC__
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
#else
    die(EXIT_ABSENT, "only glibc tells the size of the heap");
#endif
}

static bool memory_stays_flat(void) {
    cpu = open_device("cpu", &context);
    size_t early = read_many(0, READS / 10), late = read_many(READS / 10, READS);
    ig_context_free(context);
    printf("%zu bytes in use after %d reads, and %zu after %d\n", early, READS / 10, late, READS);
    return late < early + MOST_DRIFT_BYTES;
}

int main(int argc, char **argv) {
    int measured = 0, failed = 0;
    if (argc > 2) die(EXIT_USAGE, "%s", usage);
    for (size_t i = 0; i < COUNT_OF(graphs); i++) {
        if (argc == 2 && strcmp(argv[1], graphs[i].name) != 0) continue;
        if (!measured++) printf("%-12s %19s   %19s\n", "nodes", "100,000", "1,000,000");
        failed += !grows_linearly(&graphs[i]);
    }
    if (argc == 1 || strcmp(argv[1], "reads") == 0) {
        measured++;
        failed += !memory_stays_flat();
    }
    if (!measured) die(EXIT_USAGE, "%s", usage);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
