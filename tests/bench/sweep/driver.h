/* Ingot's side of the sweep, which sides.py loads. One point is open at a time. After a failure the
 * calls do nothing, and sweep_error says why. */
#ifndef INGOT_TESTS_BENCH_SWEEP_DRIVER_H
#define INGOT_TESTS_BENCH_SWEEP_DRIVER_H

#include <ingot.h>

/* Each point has a context of its own, with default settings. */
IG_API void sweep_open(const char *device);
IG_API void sweep_close(void);
/* "" if nothing has failed. */
IG_API const char *sweep_error(void);

/* `dtype` and `shape` are written as in a .cases file. `data` must outlive the point. */
IG_API void sweep_input(const char *name, const char *dtype, const char *shape, const void *data,
                        size_t size);
/* Adds `OP ARG...` of a .cases file to what each call records. The last step gives the result, and
 * may instead name a service, which acts on the step or input before it. */
IG_API void sweep_step(const char *name, const char *statement);

/* Records, evaluates and frees the steps so many times, and returns the seconds that took. */
IG_API double sweep_run(int calls);
IG_API uint64_t sweep_compiled(void);
IG_API void sweep_write_kernels(void);

IG_API uint64_t sweep_digest(const void *data, size_t size, uint64_t earlier);
IG_API uint64_t sweep_result_digest(void);

#endif
