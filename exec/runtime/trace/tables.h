/* Tells the planner how large the numbers in small tables are. A filter's weights are usually given
 * as i32, and products with them are several times quicker once they are known to fit 16 bits. The
 * bounds are coarse, so that new weights seldom need a new plan. A few small numbers, such as a
 * divisor or a colour's weights, are listed exactly, and so are as quick as scalars, unless they
 * keep changing.
 *
 * It also says which gathered tables are the device's own memory, and so may be read by whole
 * words. */
#ifndef INGOT_EXEC_RUNTIME_TRACE_TABLES_H
#define INGOT_EXEC_RUNTIME_TRACE_TABLES_H

#include "exec/runtime/trace/state.h"

/* Adds the flags of fuse/trace.h to the sources of a walk that has much work. */
void ig_describe_tables(ig_walk *walk);

#endif
