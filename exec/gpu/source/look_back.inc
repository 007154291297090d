/* A scan's single pass, on CUDA alone: a block waits for those with lower tickets, which have
 * started. OpenCL does not promise that those go on meanwhile.
 *
 * Each part of a row has two words, zero at first, with a status above each half of a value. A
 * value counts once its words agree, so no fence is needed. */
#define IG_LOOKS_BACK
enum { IG_PENDING, IG_OWN_TOTAL, IG_RUNNING_TOTAL };

IG_FUNCTION void ig_publish(volatile u64 *state, u64 status, IG_VALUE value) {
    state[0] = status << 32 | (u32)value;
    if (sizeof value == 8) state[1] = status << 32 | (u64)value >> 32;
}

IG_FUNCTION u32 ig_await(const volatile u64 *state, IG_VALUE *value) {
    for (;;) {
        u64 low = state[0], high = sizeof *value == 8 ? state[1] : low;
        *value = (IG_VALUE)(high << 32 | (u32)low);
        if (low >> 32 != IG_PENDING && low >> 32 == high >> 32) return (u32)(low >> 32);
    }
}

/* One warp reads 32 parts at a time, back to the nearest running total. */
IG_FUNCTION IG_VALUE ig_gather_before(const u64 *states, int part) {
    IG_VALUE before = IG_IDENTITY;
    for (int which = part - 1 - IG_THREAD;; which -= 32) {
        IG_VALUE value = IG_IDENTITY;
        u32 status = which < 0 ? IG_RUNNING_TOTAL : ig_await(states + 2 * (i64)which, &value);
        u32 running = __ballot_sync(~0U, status == IG_RUNNING_TOTAL);
        if (running && IG_THREAD >= __ffs(running)) value = IG_IDENTITY;
        IG_UNROLL
        for (int distance = 1; distance < 32; distance *= 2)
            value = IG_COMBINE(value, IG_EXCHANGE(0, value, distance));
        before = IG_COMBINE(before, value);
        if (running) return before;
    }
}

/* Gives the whole block what the parts before this one hold together. */
IG_FUNCTION IG_VALUE ig_look_back(u64 *states, int part, IG_VALUE total) {
    __shared__ IG_VALUE result;
    u64 *own = states + 2 * (i64)part;
    if (IG_THREAD == 0) ig_publish(own, IG_OWN_TOTAL, total);
    if (IG_THREAD < 32) {
        IG_VALUE before = ig_gather_before(states, part);
        if (IG_THREAD == 0) {
            ig_publish(own, IG_RUNNING_TOTAL, IG_COMBINE(before, total));
            result = before;
        }
    }
    IG_BARRIER();
    return result;
}
