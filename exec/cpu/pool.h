/* A small fork-safe thread pool. One thread at a time calls into a pool. */
#ifndef INGOT_EXEC_CPU_POOL_H
#define INGOT_EXEC_CPU_POOL_H

#include "exec/system/activity.h"

typedef struct ig_pool ig_pool;

/* `thread` is below the pool's thread count, and no two running tasks share it. */
typedef void ig_task(void *argument, int64_t index, int thread);

/* Starts no thread yet. `threads` counts the caller. NULL if memory runs out. */
ig_pool *ig_pool_new(int threads);
void ig_pool_free(ig_pool *pool);
int ig_pool_threads(const ig_pool *pool);
/* Later runs log when each worker took part, until the log is NULL. */
void ig_pool_set_log(ig_pool *pool, ig_activity_log *log);

/* Runs tasks 0 to count - 1 and returns when all are done. Each thread starts on a share of its
 * own, the same from call to call so that its cache stays warm, and then helps the others. It
 * cannot fail: the caller, as thread 0, does what no worker takes, and all of it if `pool` is NULL.
 * So tasks must not wait for each other, unless they take their work in order from a counter of
 * their own and wait only for earlier work. */
void ig_pool_run(ig_pool *pool, int64_t count, ig_task *task, void *argument);

#endif
