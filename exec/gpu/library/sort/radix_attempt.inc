/* A short cut for keys that are spread widely, on CUDA. Passes over memory sort by a prefix alone:
 * the highest `bits` of those in which keys differ. radix_buckets.inc or radix_runs.inc then sorts
 * the items that share a prefix.
 *
 * A sample says whether to try. If a key turns out to lie outside the sample's range, or too many
 * share a prefix, the attempt is abandoned. The launches that follow it then sort by every digit;
 * otherwise they return at once. */

typedef struct {
    int shift; /* of the prefix; negative if the sample says no */
    int abandoned;
} ig_attempt;

#if !IG_READS_ITEMS
#define IG_SAMPLED 16 /* keys for each thread */

/* One block samples the first row. Gives the count of the low bits in which those keys differ. */
IG_FUNCTION int ig_sample_keys(ig_sorting job, IG_KEY *keys) {
    __shared__ u32 width;
    const i64 stride = job.length / (256 * IG_SAMPLED);
    IG_KEY differences = 0;
    if (IG_THREAD == 0) width = 0;
    IG_UNROLL
    for (int i = 0; i < IG_SAMPLED; i++) {
        const u32 sample = i * 256 + IG_THREAD, jitter = sample * 0x9E3779B9U;
        keys[i] = job.input[sample * stride + __umulhi(jitter, (u32)stride)];
        differences |= keys[i] ^ job.input[0];
    }
    IG_BARRIER();
    atomicMax(&width, 64 - __clzll(differences));
    IG_BARRIER();
    return (int)width;
}
#endif
