/* A tile's terms are shared out twice: among the IG_CLUSTER blocks of a cluster, and in each step
 * among a block's IG_TEAMS teams of threads. A block is then sent every team's sums for its own
 * share of the rows, in runs of four. */

#define IG_TEAM (IG_THREADS / IG_TEAMS)
#define IG_TEAM_INDEX ((u32)IG_THREAD / IG_TEAM)
#define IG_MEMBER ((u32)IG_THREAD % IG_TEAM)
#define IG_TEAM_STEP (IG_STEP / IG_TEAMS)
#define IG_RANK ((u32)IG_BLOCK_INDEX % IG_CLUSTER)
#define IG_OWN_ROWS (IG_TILE_ROWS / IG_CLUSTER)

typedef union {
    IG_SUM at[4];
    u32x4 quads[sizeof(IG_SUM) / 4];
} ig_run;

#if IG_CLUSTER > 1
/* Runs go by asynchronous stores, whose bytes a barrier in the receiving block counts. The
 * cluster's own barrier would order them only with a fence for the whole device. */
IG_FUNCTION u32 ig_arrivals() {
    __shared__ u64 barrier;
    return (u32)__cvta_generic_to_shared(&barrier);
}

IG_FUNCTION void ig_prepare_to_receive() {
    const u32 bytes = IG_TEAMS * IG_TILE_ROWS * IG_TILE_COLUMNS * sizeof(IG_SUM);
    if (IG_THREAD == 0)
        asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(ig_arrivals()) : "memory");
    __syncwarp(); /* racecheck takes the initialisation for the whole warp's write */
    if (IG_THREAD == 0)
        asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;"
                     "fence.mbarrier_init.release.cluster;" ::"r"(ig_arrivals()),
                     "r"(bytes)
                     : "memory");
    __syncwarp();
    asm volatile("barrier.cluster.arrive.relaxed.aligned;" ::: "memory");
}

IG_FUNCTION void ig_await_receivers() {
    asm volatile("barrier.cluster.wait.aligned;" ::: "memory");
}

IG_FUNCTION void ig_send(u32x4 *to, u32 rank, u32x4 quad) {
    asm volatile("{ .reg .u32 to, barrier;"
                 "mapa.shared::cluster.u32 to, %0, %2; mapa.shared::cluster.u32 barrier, %1, %2;"
                 "st.async.shared::cluster.mbarrier::complete_tx::bytes.v4.b32"
                 " [to], {%3, %4, %5, %6}, [barrier]; }" ::"r"((u32)__cvta_generic_to_shared(to)),
                 "r"(ig_arrivals()), "r"(rank), "r"(quad.x), "r"(quad.y), "r"(quad.z), "r"(quad.w)
                 : "memory");
}

IG_FUNCTION void ig_await_runs() {
    for (u32 done = 0; !done;)
        asm volatile("{ .reg .pred done; mbarrier.try_wait.parity.shared.b64 done, [%1], 0;"
                     "selp.u32 %0, 1, 0, done; }"
                     : "=r"(done)
                     : "r"(ig_arrivals())
                     : "memory");
}
#else
/* Runs take the stages' memory. */
#define ig_prepare_to_receive()
#define ig_await_receivers() IG_BARRIER()
#define ig_send(to, rank, quad) (*(to) = (quad))
#define ig_await_runs() IG_BARRIER()
#endif
