/* ig_bitcast, which shares the memory of a tensor that has some. */
#include "graph/ops/bitcast.h"

#include "exec/runtime/context.h"
#include "graph/core/record.h"
#include "ingot/elementwise.h"

/* Only a host's memory can be less aligned than every dtype needs. */
static bool can_share(const ig_tensor *x, ig_dtype dtype) {
    if (!ig_has_mark(x, IG_EVALUATED)) return false;
    const ig_contents *contents = ig_contents_of(x);
    return contents->fault.status == IG_OK &&
           (!contents->block || !ig_is_host(x->device) ||
            (uintptr_t)contents->block->memory % (uintptr_t)ig_width(dtype) == 0);
}

/* Neither tensor is overwritten in place while the other lives, since that takes a sole owner. The
 * marks are those that an integer computed from x would inherit. */
static ig_tensor *record_shared(const char *name, ig_tensor *x, ig_dtype dtype,
                                const ig_dims *shape) {
    ig_tensor *shared = ig_record_source(name, x->device, dtype, shape, x->storage);
    if (!shared) return NULL;
    ig_contents_hold(ig_contents_of(x));
    unsigned passed = IG_HEREDITARY | IG_FROM_GRADIENT | (ig_has_mark(x, IG_CUT) ? 0 : IG_BACKWARD);
    shared->marks = (uint16_t)(IG_EVALUATED | (x->marks & passed));
    if (ig_has_mark(x, IG_FROM_GRADIENT)) shared->gradient_time = x->gradient_time;
    return shared;
}

ig_tensor *ig_bitcast(ig_tensor *x, ig_dtype dtype) {
    const char *name = "bitcast";
    ig_dims shape;
    if (!ig_check_bitcast(name, x, dtype, &shape)) return NULL;
    /* Whether a job in flight has ended must not change a later plan, nor so a float sum's bits. */
    if (x->storage && !ig_has_mark(x, IG_EVALUATED))
        ig_queue_drain(&ig_backend_of(x->device)->queue);
    ig_composite composite = ig_composite_begin(name, x->device);
    if (!can_share(x, dtype))
        return ig_composite_end(composite, ig_record_bitcast(name, x, dtype, &shape));
    /* A stored bool is 0 or 1, so other bytes are shared as u8, and cast. */
    ig_dtype stored = dtype == IG_BOOL && x->header.dtype != IG_BOOL ? IG_U8 : dtype;
    return ig_composite_end(composite, ig_record_as(record_shared(name, x, stored, &shape), dtype));
}
