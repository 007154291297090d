/* Ingot: lazy, fused, exact integer tensors.
 *
 *     ig_context *context = ig_context_new();
 *     ig_device *device = ig_device_get(context, "cpu");
 *
 *     ig_tensor *x = ig_from_data(device, IG_U8, IG_DIMS(2, 3), pixels, sizeof pixels);
 *     ig_tensor *y = ig_add_scalar(ig_mul_scalar(ig_cast(x, IG_I32), 3), 1);  // nothing runs yet
 *
 *     int64_t rows[2];
 *     if (ig_read(ig_sum_dim(y, 1, IG_I64), IG_I64, rows, sizeof rows) != IG_OK)  // one kernel
 *         fprintf(stderr, "%s\n", ig_error_message());
 *     ig_context_free(context);
 *
 * Ownership: a new tensor belongs to the innermost open scope, and the context is the outermost.
 *
 * Errors: a call that fails returns NULL or a status, and sets this thread's error. A call that is
 * given a NULL tensor, device or context fails and leaves that error as it is, so one check at the
 * read is enough. The library never aborts, exits or prints unasked.
 *
 * Threads: one thread at a time in a context; any number of contexts side by side.
 */
#ifndef INGOT_H
#define INGOT_H

#include "ingot/archive.h"
#include "ingot/capture.h"
#include "ingot/context.h"
#include "ingot/create.h"
#include "ingot/elementwise.h"
#include "ingot/exchange.h"
#include "ingot/gradients.h"
#include "ingot/index.h"
#include "ingot/inspect.h"
#include "ingot/order.h"
#include "ingot/read.h"
#include "ingot/reduce.h"
#include "ingot/scope.h"
#include "ingot/shape.h"
#include "ingot/types.h"
#include "ingot/version.h"
#include "ingot/windows.h"

#endif
