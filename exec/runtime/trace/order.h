/* Orders a walk's nodes so that large values die early. Steps run in the order of the trace. */
#ifndef INGOT_EXEC_RUNTIME_TRACE_ORDER_H
#define INGOT_EXEC_RUNTIME_TRACE_ORDER_H

#include "exec/runtime/trace/state.h"

/* Permutes `walk->nodes`, still inputs before consumers, and returns true if it finds an order that
 * takes clearly less memory. The caller must then list them again. */
bool ig_order_for_memory(ig_walk *walk);

#endif
