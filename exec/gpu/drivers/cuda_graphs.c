#include "exec/gpu/drivers/cuda_graphs.h"

#include <stdlib.h>
#include <string.h>

#include "graph/core/hash.h"

enum {
    PLAIN_RUNS = 8, /* of a list, before it is worth a graph */
    MOST_GRAPHS = 1024,
    PROGRAMMATIC = 1, /* the port and the type of an edge */
};

typedef struct ig_cuda_graph {
    UT_hash_handle hh;
    struct ig_cuda_graph *prev, *next; /* from `oldest`, in order of use */
    int count, runs;
    void *graph, *executable; /* the second is NULL before its time, and if CUDA refused */
    void **nodes;
    ig_cuda_call *calls; /* as the executable has them */
    size_t turn;         /* with the kernels, the key */
    const ig_cuda_kernel *kernels[];
} graph;

static void destroy(graph *self) {
    if (self->executable) ig_cuda.cuGraphExecDestroy(self->executable);
    if (self->graph) ig_cuda.cuGraphDestroy(self->graph);
    self->executable = self->graph = NULL;
}

static void drop(ig_cuda_graphs *graphs, graph *old) {
    if (!graphs->table) return;
    DL_DELETE(graphs->oldest, old);
    HASH_DEL(graphs->table, old);
    destroy(old);
    free(old);
}

static graph *add(ig_cuda_graphs *graphs, const ig_cuda_calls *calls, size_t key_bytes) {
    if (HASH_COUNT(graphs->table) == MOST_GRAPHS) drop(graphs, graphs->oldest);
    size_t count = (size_t)calls->count;
    graph *made =
        malloc(sizeof *made + 2 * count * sizeof(void *) + calls->word_count * sizeof(int64_t));
    if (!made) return NULL;
    *made = (graph){.count = calls->count,
                    .nodes = (void **)(made->kernels + count),
                    .calls = (ig_cuda_call *)(made->kernels + 2 * count),
                    .turn = calls->key.turn};
    memcpy(made->kernels, calls->key.kernels, count * sizeof(void *));
    HASH_ADD_KEYPTR(hh, graphs->table, &made->turn, (unsigned)key_bytes, made);
    if (!made->hh.tbl) {
        free(made);
        return NULL;
    }
    DL_APPEND(graphs->oldest, made);
    return made;
}

static graph *find(ig_cuda_graphs *graphs, const ig_cuda_calls *calls) {
    size_t key_bytes = sizeof calls->key.turn + (size_t)calls->count * sizeof(void *);
    graph *found = NULL;
    HASH_FIND(hh, graphs->table, &calls->key, (unsigned)key_bytes, found);
    if (!found) return add(graphs, calls, key_bytes);
    DL_DELETE(graphs->oldest, found);
    DL_APPEND(graphs->oldest, found);
    return found;
}

static int add_node(graph *self, int place, ig_cuda_call *call, bool overlaps) {
    void *arguments[IG_MOST_BUFFERS + 1], **node = &self->nodes[place];
    ig_cuda_node launch = ig_cuda_node_of(self->kernels[place], call, arguments);
    bool follows = place > 0 && !overlaps;
    int code = ig_cuda.cuGraphAddKernelNode(node, self->graph, follows ? node - 1 : NULL, follows,
                                            &launch);
    if (code || place == 0 || follows) return code;
    const uint8_t edge[8] = {PROGRAMMATIC, 0, PROGRAMMATIC};
    return ig_cuda_edges.cuGraphAddDependencies_v2(self->graph, node - 1, node, edge, 1);
}

/* The nodes are added one by one, as capturing a stream would disturb the process's other
 * threads. */
static bool record(graph *self, const ig_cuda_calls *calls, bool overlaps) {
    ig_cuda_call *call = memcpy(self->calls, calls->words, calls->word_count * sizeof(int64_t));
    int code = ig_cuda.cuGraphCreate(&self->graph, 0);
    for (int i = 0; i < self->count && !code; i++, call = ig_next_cuda_call(call))
        code = add_node(self, i, call, overlaps);
    return !code && !ig_cuda.cuGraphInstantiateWithFlags(&self->executable, self->graph, 0);
}

static bool update(graph *self, ig_cuda_calls *calls) {
    void *arguments[IG_MOST_BUFFERS + 1];
    ig_cuda_call *old = self->calls, *call = (ig_cuda_call *)calls->words;
    for (int i = 0; i < self->count; i++) {
        size_t bytes = ig_cuda_call_words(call->word_count) * sizeof(int64_t);
        if (memcmp(old, call, bytes) != 0) {
            ig_cuda_node node =
                ig_cuda_node_of(self->kernels[i], memcpy(old, call, bytes), arguments);
            if (ig_cuda.cuGraphExecKernelNodeSetParams(self->executable, self->nodes[i], &node))
                return false;
        }
        old = ig_next_cuda_call(old);
        call = ig_next_cuda_call(call);
    }
    return true;
}

static void *make_ready(graph *self, ig_cuda_calls *calls, bool overlaps) {
    bool is_due = self->runs == PLAIN_RUNS;
    self->runs += self->runs <= PLAIN_RUNS;
    if (is_due ? !record(self, calls, overlaps) : self->executable && !update(self, calls))
        destroy(self);
    return self->executable;
}

void *ig_cuda_graph_for(ig_cuda_graphs *graphs, ig_cuda_calls *calls) {
    pthread_mutex_lock(&graphs->lock);
    graph *found = find(graphs, calls);
    void *executable = found ? make_ready(found, calls, graphs->overlaps) : NULL;
    pthread_mutex_unlock(&graphs->lock);
    return executable;
}

static bool uses(const graph *self, const ig_cuda_kernel *kernel) {
    for (int i = 0; i < self->count; i++)
        if (self->kernels[i] == kernel) return true;
    return false;
}

void ig_drop_cuda_graphs(ig_cuda_graphs *graphs, const ig_cuda_kernel *kernel) {
    graph *each, *next;
    pthread_mutex_lock(&graphs->lock);
    DL_FOREACH_SAFE(graphs->oldest, each, next) {
        if (!kernel || uses(each, kernel)) drop(graphs, each);
    }
    pthread_mutex_unlock(&graphs->lock);
}
