/* Computes tensors into the caller's memory, by STORE nodes (graph/core/node.h). */
#ifndef INGOT_EXEC_RUNTIME_CALLS_STORE_H
#define INGOT_EXEC_RUNTIME_CALLS_STORE_H

#include "exec/runtime/calls/input.h"
#include "exec/runtime/run/overlap.h"
#include "ingot/capture.h"

/* A destination that has been checked. */
typedef struct ig_room {
    ig_host_elements elements;
    int64_t offset; /* of element 0 from the lowest */
    bool dense;
} ig_room;

/* Finds the room for the elements of x, or refuses the destination on behalf of the call `name`.
 * The dtype is the caller's to check. */
bool ig_find_room(const char *name, const ig_tensor *x, const ig_destination *destination,
                  ig_room *room);

/* A STORE of x, on the CPU, into a room that nothing beneath x reads. It makes several nodes, so it
 * belongs in a composite. */
ig_tensor *ig_record_store(const char *name, ig_tensor *x, const ig_room *room);

/* ig_read_into for one or more tensors of one device, whose rooms share no element. It belongs in a
 * composite, and overwrites the list. */
ig_status ig_store_all(const char *name, ig_tensor **tensors, const ig_room *rooms, size_t count);

/* Ends a composite that leaves no tensor, and does not touch the error. */
static inline void ig_composite_drop(ig_composite composite) {
    ig_composite_end_all(composite, NULL, 0);
}

#endif
