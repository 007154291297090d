/* Describes a step as a member of a region: its slices, and its footprints in the buffers. */
#ifndef INGOT_FUSE_SCHEDULE_MEMBERS_H
#define INGOT_FUSE_SCHEDULE_MEMBERS_H

#include "fuse/planner.h"

/* A step of any kind, as accesses over a space. */
typedef struct ig_step_shape {
    int rank;
    int64_t sizes[IG_MAX_AXES];
    unsigned kept_axes; /* those that slices may cut */
    int access_count;
    const ig_access *accesses;
    ig_access own_accesses[3];       /* of a library step */
    bool writes[IG_MAX_ACCESSES];    /* by access */
    int whole_buffer;                /* one that must be complete before any tile; or IG_NONE */
    int64_t packed_bytes;            /* of its copy of that buffer */
    bool may_wrap;                   /* its loads may leave an intermediate's period */
    double cycles, cycles_in_a_tile; /* of all its work, and what each tile adds to that */
} ig_step_shape;

/* False if the step cannot run a box of its kept axes alone, or would lose by it. */
bool ig_shape_step(ig_planner *planner, const ig_step *step, ig_step_shape *shape);

/* Fills in the member's axes and unit, so that a slice is far smaller than a tile's `bytes`. */
void ig_slice_member(const ig_plan *plan, const ig_step *step, const ig_step_shape *shape,
                     int64_t bytes, ig_member *member);

/* All but its `intermediate`. False for a store that does not move forward from slice to slice. */
bool ig_find_footprint(const ig_plan *plan, const ig_step_shape *shape, const ig_member *member,
                       int access, ig_footprint *footprint);

/* Drops the borders by which a member that `may_wrap` wraps around the whole of an intermediate. */
void ig_drop_periodic_borders(ig_planner *planner, const ig_member *member, ig_kernel *kernel);

#endif
