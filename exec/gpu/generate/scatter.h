/* What the methods of scattering share. */
#ifndef INGOT_EXEC_GPU_GENERATE_SCATTER_H
#define INGOT_EXEC_GPU_GENERATE_SCATTER_H

#include "exec/gpu/generate/body.h"

typedef struct ig_scatterer ig_scatterer;

/* Writes one update, given the name of its index and its value in the target's dtype. `at` is its
 * position in the target. */
typedef void ig_update_writer(const ig_scatterer *self, const char *index, const char *value);

struct ig_scatterer {
    ig_gpu_layout layout;
    const ig_instruction *sink; /* the first, unless an update of another is being written */
    const ig_access *target;
    ig_dtype dtype; /* unsigned where the sign makes no difference */
    ig_update_writer *write_update;
    const void *method; /* for `write_update` */
    bool backward;      /* the last updates go first */
    /* The bytes that a row's updates reach, if the launch may take them in passes; or 0. */
    int64_t reach;
};

ig_phrase ig_target_pointer(const ig_scatterer *self);

/* An operand of the sink as the target's dtype. */
ig_phrase ig_update_value(const ig_scatterer *self, const ig_body *body);

/* Writes a launch with a thread for each vector of updates. `source`, unless NULL, is included. */
void ig_write_each_update(const ig_scatterer *self, const char *source);

/* Writes the launches of a scatter in which the last update wins. */
void ig_write_priority_scatter(const ig_scatterer *scatter);

#endif
