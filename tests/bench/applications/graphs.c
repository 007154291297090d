/* Steps of graph programs. A sparse graph is a list of edges in no order: sources, then targets. */
#include "tests/bench/applications/application.h"

enum { DEGREE = 16, NOISE = 1 << 30, FAR = 1 << 29, MOST_PARTS = 64 };

/* Noise as the numbers of nodes, of which the first are hubs. */
static ig_tensor *skewed(ig_tensor *noise, i64 nodes) {
    ig_tensor *u = ig_div_scalar(ig_cast(noise, IG_F64), (double)NOISE);
    return ig_cast(ig_mul_scalar(ig_mul(u, u), nodes), IG_I32);
}

static void make_edges(ig_tensor **in) {
    i64 nodes = extent_of(in[0], 0) / DEGREE;
    in[0] = skewed(in[0], nodes), in[1] = skewed(in[1], nodes);
}

/* Compressed sparse rows: where each node's neighbours start, and then the neighbours. */
static ig_tensor *build_csr(ig_tensor *const *in) {
    ig_tensor *ends = ig_cumsum(ig_bincount(in[0], extent_of(in[0], 0) / DEGREE), 0, IG_I32);
    ig_tensor *offsets = ig_pad(ends, IG_DIMS(1), IG_DIMS(0), 0);
    ig_tensor *neighbours = ig_select(in[1], 0, ig_argsort(in[0], 0, IG_ASCENDING));
    return ig_cat(0, (ig_tensor *[]){offsets, neighbours}, 2);
}

/* A counting sort, with counts for each thread. */
static size_t build_csr_loop(const loop_operands *on) {
    const i32 *source = on->in[0], *target = on->in[1];
    i64 edges = EXTENT(0, 0), nodes = edges / DEGREE, parts = LESSER(THREADS, MOST_PARTS);
    i32 *offsets = on->out, *neighbours = offsets + nodes + 1, *counts = on->spare, total = 0;
    SHARE()
    for (i64 part = 0; part < parts; part++) {
        i32 *own = counts + part * nodes;
        memset(own, 0, nodes * sizeof *own);
        for (i64 e = edges * part / parts, end = edges * (part + 1) / parts; e < end; e++)
            own[source[e]]++;
    }
    for (i64 v = 0; v < nodes; v++) {
        offsets[v] = total;
        for (i64 part = 0; part < parts; part++) {
            i32 count = counts[part * nodes + v];
            counts[part * nodes + v] = total, total += count;
        }
    }
    offsets[nodes] = total;
    SHARE()
    for (i64 part = 0; part < parts; part++) {
        i32 *own = counts + part * nodes;
        for (i64 e = edges * part / parts, end = edges * (part + 1) / parts; e < end; e++)
            neighbours[own[source[e]]++] = target[e];
    }
    return (nodes + 1 + edges) * sizeof(i32);
}

enum { RELAXATIONS = 4 };

/* About one node in 20 is a depot, at distance 0. */
static void make_depots(ig_tensor **in) {
    make_edges(in);
    in[2] = ig_add_scalar(in[2], 1);
    in[3] = ig_mask_fill(in[3], ig_greater_scalar(in[3], 0), FAR);
}

/* Each node's distance from the nearest depot, by paths of a few edges. */
static ig_tensor *bellman_ford(ig_tensor *const *in) {
    ig_tensor *distance = in[3];
    for (int turn = 0; turn < RELAXATIONS; turn++) {
        ig_tensor *offer = ig_add(ig_select(distance, 0, in[0]), in[2]);
        distance = ig_scatter(distance, 0, in[1], offer, IG_UPDATE_MIN);
    }
    return distance;
}

/* Each thread relaxes its edges into a copy of the distances. */
static size_t bellman_ford_loop(const loop_operands *on) {
    const i32 *source = on->in[0], *target = on->in[1], *weight = on->in[2];
    i64 edges = EXTENT(0, 0), nodes = EXTENT(3, 0), parts = LESSER(THREADS, MOST_PARTS);
    i32 *o = on->out, *copies = on->spare;
    memcpy(o, on->in[3], nodes * sizeof *o);
    for (int turn = 0; turn < RELAXATIONS; turn++) {
        SHARE()
        for (i64 part = 0; part < parts; part++) {
            i32 *own = memcpy(copies + part * nodes, o, nodes * sizeof *o);
            for (i64 e = edges * part / parts, end = edges * (part + 1) / parts; e < end; e++) {
                i32 offer = o[source[e]] + weight[e], best = own[target[e]];
                own[target[e]] = LESSER(best, offer);
            }
        }
        for (i64 part = 0; part < parts; part++) {
            SHARE_SIMD()
            for (i64 v = 0; v < nodes; v++) o[v] = LESSER(o[v], copies[part * nodes + v]);
        }
    }
    return nodes * sizeof *o;
}

/* A tenth of the pairs have an edge. */
static void make_lengths(ig_tensor **in) {
    ig_tensor *nodes = ig_arange(ig_device_of(in[0]), IG_I32, 0, extent_of(in[0], 0), 1);
    ig_tensor *lengths =
        ig_mask_fill(ig_add_scalar(in[0], 1), ig_greater_equal_scalar(in[0], 100), FAR);
    in[0] = ig_mask_fill(lengths, ig_equal(ig_unsqueeze(nodes, 1), nodes), 0);
}

/* The distances between all pairs of nodes, from a matrix of the edges' lengths. */
static ig_tensor *floyd_warshall(ig_tensor *const *in) {
    ig_tensor *distance = in[0];
    for (i64 k = 0; k < extent_of(in[0], 0); k++)
        distance = ig_minimum(distance, ig_add(at(distance, 1, k), at(distance, 0, k)));
    return distance;
}

/* Turn k does not change row k, so the others are updated in place. */
static size_t floyd_warshall_loop(const loop_operands *on) {
    i64 nodes = EXTENT(0, 0);
    i32 *o = memcpy(on->out, on->in[0], nodes * nodes * sizeof *o);
    OMP(parallel num_threads(nodes > 128 ? THREADS : 1))
    for (i64 k = 0; k < nodes; k++) {
        OMP(for)
        for (i64 i = 0; i < nodes; i++) {
            if (i == k) continue;
            i32 *row = o + i * nodes, first_leg = row[k];
            const i32 *onward = o + k * nodes;
            SIMD()
            for (i64 j = 0; j < nodes; j++) {
                i32 direct = row[j], detour = first_leg + onward[j];
                row[j] = LESSER(direct, detour);
            }
        }
    }
    return nodes * nodes * sizeof *o;
}

enum { FEATURES = 100, FAN_OUT = 15 };

static void make_samples(ig_tensor **in) {
    in[0] = ig_div_scalar(ig_cast(in[0], IG_F32), 32768);
    in[1] = skewed(in[1], extent_of(in[0], 0));
}

/* GraphSAGE's aggregation: the mean of the features of each node's sampled neighbours. */
static ig_tensor *neighbour_mean(ig_tensor *const *in) {
    return ig_mean_dim(ig_select(in[0], 0, in[1]), 1);
}

static size_t neighbour_mean_loop(const loop_operands *on) {
    const float *features = on->in[0];
    i64 batch = EXTENT(1, 0);
    SHARE()
    for (i64 v = 0; v < batch; v++) {
        const i32 *sampled = (const i32 *)on->in[1] + v * FAN_OUT;
        float *o = (float *)on->out + v * FEATURES;
        SIMD()
        for (int f = 0; f < FEATURES; f++) {
            float sum = 0;
            UNROLL
            for (int k = 0; k < FAN_OUT; k++) sum += features[(i64)sampled[k] * FEATURES + f];
            o[f] = sum / FAN_OUT;
        }
    }
    return batch * FEATURES * sizeof(float);
}

enum { COMMUNITY = 128 };

static i64 communities_of(i64 nodes) { return nodes / COMMUNITY + 2; }

/* Edges join nodes with near numbers, and communities are runs of them with ragged ends. */
static void make_communities(ig_tensor **in) {
    i64 nodes = extent_of(in[3], 0);
    in[0] = skewed(in[0], nodes);
    in[1] = ig_remainder_scalar(ig_add(in[0], in[1]), nodes);
    in[2] = ig_add_scalar(in[2], 1);
    in[3] = ig_div_scalar(ig_add(ig_arange(ig_device_of(in[3]), IG_I32, 0, nodes, 1), in[3]),
                          COMMUNITY);
}

/* Newman's score for a partition of a weighted, undirected graph. */
static ig_tensor *modularity(ig_tensor *const *in) {
    ig_tensor *from = ig_select(in[3], 0, in[0]), *to = ig_select(in[3], 0, in[1]);
    ig_tensor *weight = ig_cast(in[2], IG_I64);
    ig_tensor *total = ig_cast(ig_sum(weight, IG_I64), IG_F64);
    ig_tensor *inside = ig_sum(ig_mask_fill(weight, ig_not_equal(from, to), 0), IG_I64);
    ig_dims shape = IG_DIMS(communities_of(extent_of(in[3], 0)));
    ig_tensor *degrees = ig_zeros(ig_device_of(in[0]), IG_I64, shape);
    degrees = ig_scatter_add(ig_scatter_add(degrees, 0, from, weight), 0, to, weight);
    ig_tensor *share = ig_div(ig_cast(degrees, IG_F64), ig_mul_scalar(total, 2));
    return ig_sub(ig_div(ig_cast(inside, IG_F64), total), ig_sum(ig_mul(share, share), IG_F64));
}

static size_t modularity_loop(const loop_operands *on) {
    const i32 *source = on->in[0], *target = on->in[1], *weight = on->in[2], *label = on->in[3];
    i64 edges = EXTENT(0, 0), communities = communities_of(EXTENT(3, 0)), inside = 0, total = 0;
    i64 *degrees = memset(on->spare, 0, communities * sizeof *degrees);
    SHARE(reduction(+ : inside, total, degrees[:communities]))
    for (i64 e = 0; e < edges; e++) {
        i64 from = label[source[e]], to = label[target[e]], w = weight[e];
        total += w, inside += w & -(i64)(from == to);
        degrees[from] += w, degrees[to] += w;
    }
    double score = (double)inside / (double)total;
    for (i64 c = 0; c < communities; c++) {
        double share = (double)degrees[c] / (double)(2 * total);
        score -= share * share;
    }
    memcpy(on->out, &score, sizeof score);
    return sizeof score;
}

static ig_dims edges(int size) { return IG_DIMS(length(size) / 8); }
static ig_dims nodes(int size) { return IG_DIMS(length(size) / 8 / DEGREE); }
static ig_dims features(int size) { return IG_DIMS(length(size) / FEATURES, FEATURES); }
static ig_dims samples(int size) { return IG_DIMS(length(size) / FEATURES / 8, FAN_OUT); }

static ig_dims pairs(int size) {
    i64 side = ((i64)3 << size / 3) / 2 - 1;
    return IG_DIMS(side, side);
}

const workload graphs[] = {
    {"build_csr",
     build_csr,
     {{IG_I32, edges, NOISE}, {IG_I32, edges, NOISE}},
     make_edges,
     build_csr_loop},
    {"bellman_ford",
     bellman_ford,
     {{IG_I32, edges, NOISE}, {IG_I32, edges, NOISE}, {IG_I32, edges, 100}, {IG_I32, nodes, 20}},
     make_depots,
     bellman_ford_loop},
    {"floyd_warshall", floyd_warshall, {{IG_I32, pairs, 1000}}, make_lengths, floyd_warshall_loop},
    {"neighbour_mean",
     neighbour_mean,
     {{IG_I16, features, 0}, {IG_I32, samples, NOISE}},
     make_samples,
     neighbour_mean_loop},
    {"modularity",
     modularity,
     {{IG_I32, edges, NOISE}, {IG_I32, edges, 80}, {IG_I32, edges, 10}, {IG_I32, nodes, 32}},
     make_communities,
     modularity_loop},
    {0},
};
