/* Records a captured function again, for a call that its own plan does not fit: one that reads or
 * writes strided memory. These make several nodes, so they belong in a composite. */
#ifndef INGOT_EXEC_RUNTIME_CALLS_REPLAY_H
#define INGOT_EXEC_RUNTIME_CALLS_REPLAY_H

#include "exec/runtime/calls/function.h"

/* The argument itself, unless it is a sizeable pending view of evaluated host data. Then it is the
 * same view of just the span that it reads, so that the plan does not depend on where that lies.
 * NULL if memory runs out. The device is idle. */
ig_tensor *ig_record_in_place(ig_tensor *argument);

/* Records the function on the tensors that are bound to it, with no gradient's marks. Returns the
 * node of each entry, in the arena; or NULL, with the error set. */
ig_tensor **ig_replay(const ig_function *function, ig_arena *arena);

#endif
