/* Whatever CUDA is given, as graphs or as single launches, runs the calls that were made, and lets
 * none overlap with one that it depends on. The API's functions are stand-ins that keep a log. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "exec/gpu/drivers/cuda.h"

enum { KERNELS = 4, BUFFERS = 3, MEMORIES = 9, CALLS = 100, RUNS = 24 };
enum { IS_INDEPENDENT = 2, LOW_BITS = 7 }; /* of the driver's number */

typedef struct launch {
    void *function, *buffers[BUFFERS];
    int64_t blocks, numbers[2];
} launch;

typedef struct graph {
    int count;
    launch nodes[IG_MOST_HELD_CALLS];
} graph;

static struct {
    launch log[CALLS];
    int logged, single, live_graphs, made_graphs, updates;
    bool refuses_updates;
} cuda;

static launch launch_of(const ig_cuda_node *node) {
    launch made = {.function = node->function, .blocks = node->blocks[0]};
    for (int i = 0; i < BUFFERS; i++) memcpy(&made.buffers[i], node->arguments[i], sizeof(void *));
    memcpy(made.numbers, node->arguments[BUFFERS], sizeof made.numbers);
    return made;
}

static int launch_one(void *function, unsigned blocks, unsigned y, unsigned z, unsigned threads,
                      unsigned height, unsigned depth, unsigned shared, void *stream,
                      void **arguments, void **extra) {
    (void)stream;
    cuda.single++;
    cuda.log[cuda.logged++] = launch_of(&(ig_cuda_node){
        function, {blocks, y, z}, {threads, height, depth}, shared, arguments, extra});
    return 0;
}

static int create(void **made, unsigned flags) {
    cuda.live_graphs++, cuda.made_graphs++;
    *made = calloc(1, sizeof(graph));
    return flags || !*made;
}

static int destroy(void *old) {
    cuda.live_graphs--;
    free(old);
    return 0;
}

static int add_node(void **node, void *to, void *const *after, size_t count,
                    const ig_cuda_node *parameters) {
    graph *self = to;
    assert_int_equal(count, self->count > 0);
    assert_true(!count || *after == &self->nodes[self->count - 1]);
    self->nodes[self->count] = launch_of(parameters);
    *node = &self->nodes[self->count++];
    return 0;
}

static int instantiate(void **executable, void *from, unsigned long long flags) {
    *executable = from;
    return (int)flags;
}

static int update(void *executable, void *node, const ig_cuda_node *parameters) {
    if (cuda.refuses_updates) return 1;
    cuda.updates++;
    *(launch *)node = launch_of(parameters);
    return !executable;
}

static int play(void *executable, void *stream) {
    const graph *self = executable;
    for (int i = 0; i < self->count; i++) cuda.log[cuda.logged++] = self->nodes[i];
    return stream != NULL;
}

static int ignore(void *handle) { return (void)handle, 0; }
static int pop(void **context) { return *context = NULL, 0; }

static const bool written[BUFFERS] = {false, false, true};
static ig_cuda_kernel kernels[KERNELS];
static char memories[MEMORIES];
static launch wanted[CALLS];
static ig_cuda_device device;

static int set_up(void **state) {
    (void)state;
    ig_cuda = (ig_cuda_api){.cuCtxPushCurrent_v2 = ignore,
                            .cuCtxPopCurrent_v2 = pop,
                            .cuStreamSynchronize = ignore,
                            .cuLaunchKernel = launch_one,
                            .cuGraphCreate = create,
                            .cuGraphDestroy = destroy,
                            .cuGraphAddKernelNode = add_node,
                            .cuGraphInstantiateWithFlags = instantiate,
                            .cuGraphExecKernelNodeSetParams = update,
                            .cuGraphExecDestroy = ignore,
                            .cuGraphLaunch = play};
    memset(&cuda, 0, sizeof cuda);
    device = (ig_cuda_device){.graphs.lock = PTHREAD_MUTEX_INITIALIZER};
    unsigned seed = 1;
    for (int i = 0; i < CALLS; i++) {
        ig_cuda_kernel *kernel =
            &kernels[i < CALLS - 1 ? rand_r(&seed) % (KERNELS - 1) : KERNELS - 1];
        wanted[i] = (launch){.function = kernel->function = kernel, .blocks = 1 + i};
        for (int k = 0; k < BUFFERS; k++)
            wanted[i].buffers[k] = &memories[rand_r(&seed) % MEMORIES];
    }
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    ig_drop_cuda_graphs(&device.graphs, NULL);
    return cuda.live_graphs;
}

static bool writes_what_it_touches(const launch *writer, const launch *user) {
    for (int k = 0; k < BUFFERS; k++)
        if (user->buffers[k] == writer->buffers[BUFFERS - 1]) return true;
    return false;
}

/* Returns how many calls were let run beside the one before. */
static int run_and_check(void) {
    cuda.logged = cuda.single = cuda.updates = 0;
    for (launch *each = wanted; each < wanted + CALLS; each++) {
        ig_gpu_call call = {.kernel = each->function,
                            .blocks = (unsigned)each->blocks,
                            .buffer_count = BUFFERS,
                            .number_count = 2,
                            .buffers = each->buffers,
                            .written = written,
                            .numbers = each->numbers};
        assert_int_equal(ig_cuda_launch(&device, &(ig_gpu_batch){.first = &call}), 0);
    }
    assert_int_equal(ig_cuda_finish(&device, NULL, 0), 0);
    assert_int_equal(cuda.logged, CALLS);
    int overlaps = 0;
    for (int i = 0, running = 0; i < CALLS; i++) {
        launch *made = &cuda.log[i];
        if (!(made->numbers[1] & IS_INDEPENDENT)) running = i;
        overlaps += running < i;
        for (const launch *other = &cuda.log[running]; other < made; other++)
            assert_false(writes_what_it_touches(made, other) ||
                         writes_what_it_touches(other, made));
        made->numbers[1] &= ~(int64_t)LOW_BITS;
        assert_memory_equal(made, &wanted[i], sizeof *made);
    }
    return overlaps;
}

static void warm_up(void) {
    for (int run = 0; run < RUNS; run++) assert_true(run_and_check() > CALLS / 4);
    assert_int_equal(cuda.single + cuda.updates, 0);
}

static void calls_that_change_keep_their_graphs(void **state) {
    (void)state;
    warm_up();
    int made = cuda.made_graphs;
    for (int run = 0; run < RUNS; run++) {
        wanted[3].numbers[0]++;
        wanted[CALLS / 2].blocks++;
        run_and_check();
        assert_int_equal(cuda.updates, 2);
    }
    unsigned seed = 2;
    for (int run = 0; run < 10 * RUNS; run++) {
        wanted[rand_r(&seed) % CALLS].buffers[run % BUFFERS] = &memories[rand_r(&seed) % MEMORIES];
        run_and_check();
        assert_int_equal(cuda.single, 0);
    }
    assert_int_equal(cuda.made_graphs, made);
}

static void a_graph_that_cannot_be_updated_gives_way(void **state) {
    (void)state;
    warm_up();
    cuda.refuses_updates = true;
    for (int run = 0; run < 2; run++) {
        wanted[0].numbers[0]++;
        run_and_check();
        assert_int_equal(cuda.single, IG_MOST_HELD_CALLS);
    }
}

static void a_kernel_takes_only_its_own_graphs_with_it(void **state) {
    (void)state;
    warm_up();
    ig_drop_cuda_graphs(&device.graphs, &kernels[KERNELS - 1]);
    assert_int_equal(cuda.live_graphs, cuda.made_graphs - 1);
    run_and_check();
    assert_int_equal(cuda.single, CALLS % IG_MOST_HELD_CALLS);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(calls_that_change_keep_their_graphs),
        TEST(a_graph_that_cannot_be_updated_gives_way),
        TEST(a_kernel_takes_only_its_own_graphs_with_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
