/* Holds one workload in one context, so that a script can time it by turns with others. Each
 * command on the standard input is answered with one line:
 *
 *     calls COUNT    makes that many calls; the microseconds of each
 *     warm SECONDS   calls until nothing is being compiled, and then for up to that long while the
 *                    library may still be choosing among kernels; the count of calls so far
 *     time SECONDS   calls for that long; the median in microseconds
 *     digest         makes one call; a hash of its results, but for floats a weighted sum of their
 *                    magnitudes, which follows the hash
 *     save DIR       makes one call and saves its results as 0.npy, 1.npy...; the call's index
 *     peak           the context's peak bytes
 *     profile [VIEW] makes one call; its summary, "kernels" or "timeline", on many lines
 *     kernels        the kernels of a call, on many lines
 *
 * A call records the workload, evaluates it and frees it. */
#ifndef INGOT_TESTS_BENCH_SERVE_H
#define INGOT_TESTS_BENCH_SERVE_H

#include <ingot.h>

/* The results of a call. A NULL among them stands for the library's last error. */
typedef struct table {
    size_t count;
    ig_tensor *column[8];
} table;

#define TABLE(...) ((table){IG_COUNT(ig_tensor *, __VA_ARGS__), {__VA_ARGS__}})

/* Is called within a scope, and may leave its results pending. */
typedef table recorder(void *state);

/* Returns when the input ends, and exits on any error. */
void serve_commands(ig_context *context, ig_device *device, recorder *record, void *state);

#endif
