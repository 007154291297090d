/* Finds the last update to each element. Atomics on one address are serialised, so updates that
 * are sure to lose skip theirs. */

/* True only if the next thread, whose update comes later in its row, has the same target. */
IG_FUNCTION bool ig_is_followed(ix at) {
#if IG_CUDA
    const u32 present = __activemask();
    const ix next = __shfl_down_sync(present, at, 1);
    return (present >> 1 >> IG_THREAD % 32 & 1) && next == at;
#else
    return false;
#endif
}

IG_FUNCTION void ig_raise_priority(IG_GLOBAL u32 *highest, u32 priority, bool contended) {
    if (!contended || *(volatile IG_GLOBAL u32 *)highest < priority)
        ig_post_maximum_32(highest, priority);
}
