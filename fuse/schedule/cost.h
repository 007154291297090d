/* The cost model: what ops, kernels and matmuls cost, and what the caches hold. tuning.h has its
 * constants. It reads no clock, so the same calls always get the same plans and the same code. */
#ifndef INGOT_FUSE_SCHEDULE_COST_H
#define INGOT_FUSE_SCHEDULE_COST_H

#include "fuse/plan.h"
#include "fuse/schedule/lanes.h"
#include "fuse/schedule/tuning.h"
#include "graph/core/sizes.h"

/* In additions: an op of cost n takes as long as n additions of the same elements. `by_constant`
 * says that its second operand is a constant. */
int ig_op_cost(ig_op op, ig_dtype dtype, bool by_constant);

/* Roughly the cycles that one thread of a CPU takes to interpret a kernel, or to run a matmul that
 * multiplies factors of `factor_bytes`. */
double ig_kernel_cycles(const ig_kernel *kernel, int vector_bytes);
double ig_matmul_cycles(const ig_matmul_step *step, int factor_bytes, int vector_bytes);

/* A kernel's cycles with those of dispatching it once, three instructions to a cycle, and of
 * copying each row of its accesses where tiles are `width` lanes wide, if that is short. */
static inline double ig_interpreting_cycles(const ig_kernel *kernel, int64_t width,
                                            int vector_bytes) {
    int64_t rows = width < IG_FEW_LANES ? ig_kernel_points(kernel, ~0U) / width : 0;
    return ig_kernel_cycles(kernel, vector_bytes) +
           (double)IG_DISPATCH_COST / 3 * kernel->instruction_count +
           (double)(rows * IG_ROW_COST * kernel->access_count);
}

/* Of emitting a kernel. Its loops and its pages count for 20 instructions. */
static inline double ig_emitting_cycles(const ig_kernel *kernel) {
    return (double)IG_EMITTING_CYCLES * (20 + kernel->instruction_count);
}

/* How many tasks, from 1 to `most`, that much work pays for handing out. */
static inline int64_t ig_affordable_tasks(double cycles, int64_t most) {
    double tasks = cycles / (double)IG_TASK_CYCLES;
    return tasks < (double)most ? ig_larger((int64_t)tasks, 1) : most;
}

/* The bytes of a tile's live values, and the 8-byte values of a box, that stay in L1. */
static inline int64_t ig_l1_bytes(ig_caches caches) { return ig_power_below(caches.l1); }
static inline int64_t ig_l1_points(ig_caches caches) { return ig_l1_bytes(caches) / 8; }

/* The bytes that a thread finds in L2 when it comes back to them, while others stream past. */
static inline int64_t ig_l2_bytes(ig_caches caches) { return caches.l2 / 4; }

/* The same in points, of a kernel that reads and writes 8 bytes for each. */
static inline int64_t ig_l2_points(ig_caches caches) { return IG_SCALED(ig_l2_bytes(caches) / 8); }

/* The most memory that a kernel may touch for plain stores to beat non-temporal ones. With a last
 * level of 8 MiB, plain ones were 2.4x quicker at 12 MiB, and 1.7x slower at 16 MiB. */
static inline int64_t ig_cached_bytes(ig_caches caches) {
    return ig_lesser(caches.last_level * 7 / 4, IG_MOST_CACHED_FOOTPRINT);
}

/* Of a scatter's target. Private copies of a larger one do not pay. */
static inline int64_t ig_most_bin_bytes(ig_caches caches) { return 2 * caches.l2; }

/* Beyond this, a table that is indexed at random is mostly read from memory. */
static inline int64_t ig_far_table_bytes(ig_caches caches) {
    return IG_SCALED(ig_cached_bytes(caches) / 2);
}

/* The CPU that is assumed wherever a choice could change the order of float roundings, so that
 * results are the same on every machine. */
extern const ig_target ig_nominal_cpu;

/* Whether the kernel accumulates floats, whose roundings follow the order of the walk. */
bool ig_depends_on_order(const ig_kernel *kernel);

/* The caches by which to decide what is stored: nominal ones if the trace accumulates floats, since
 * a kernel's axes and its split depend on what is fused into it. */
ig_caches ig_caches_for_fusion(const ig_plan *plan);

/* Of writing an element of a value of `bytes` and reading it back, in additions. */
static inline int ig_store_cost(ig_caches caches, double bytes) {
    return IG_STORE_COST * (2 * bytes > (double)ig_cached_bytes(caches) ? 3 : 1);
}

/* The most points in a row that a kernel may visit more than once. */
static inline int64_t ig_longest_row(const ig_target *target, ig_caches caches) {
    return target->longest_row ? target->longest_row : ig_l2_bytes(caches) / 4;
}

#endif
