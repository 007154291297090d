/* The order of a kernel's axes, and how its accesses lie along them. */
#ifndef INGOT_FUSE_SCHEDULE_AXES_H
#define INGOT_FUSE_SCHEDULE_AXES_H

#include "fuse/layout.h"
#include "fuse/target.h"

enum { IG_NEAR_STRIDE = 4 }; /* elements no further apart than this are loaded together */

static inline bool ig_is_near(int64_t stride) {
    return stride != 0 && stride >= -IG_NEAR_STRIDE && stride <= IG_NEAR_STRIDE;
}

/* The kernel's own copies of all its accesses' borders, side by side. */
typedef struct ig_border_list {
    ig_border *borders;
    int count;
} ig_border_list;

/* Orders and merges the axes of a kernel that is stated over `space`, and sets its rank and sizes.
 */
void ig_order_axes(const ig_target *target, ig_kernel *kernel, const ig_space *space,
                   ig_border_list list);

/* The axis among `axes` along which a LOAD, STORE or GATHER is densest, if its elements are near
 * each other there, and nearer than along `inner`. Otherwise IG_NONE. */
int ig_transposed_axis(const ig_kernel *kernel, const ig_instruction *instruction, unsigned axes,
                       int inner);

#endif
