/* Emitted code for a whole kernel or stage needs no tiles. This chooses how much of a box one call
 * of it covers, and whether it beats the interpreter's tiles. */
#ifndef INGOT_FUSE_SCHEDULE_CALLS_H
#define INGOT_FUSE_SCHEDULE_CALLS_H

#include "fuse/schedule/tiles.h"
#include "fuse/schedule/vectors.h"

/* Fills in IG_MAX_AXES extents, and returns whether they cover whole rows. `may_exit` says that the
 * kernel's one reduction may be final before the end of its row. */
bool ig_choose_call_extents(const ig_kernel *kernel, const ig_schedule *schedule, ig_caches caches,
                            bool may_exit, int64_t *extents);

/* The instructions for each point of running the fragment in tiles, as ig_vector_schedule counts.
 */
double ig_cost_in_tiles(const ig_fragment *fragment, const ig_tiling *tiling, int vector_bytes);

#endif
