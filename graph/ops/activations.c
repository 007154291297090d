/* The float functions of networks that are composed of other ops. Each is spelt so that the
 * gradient which follows from those ops is finite wherever the true one is. */
#include "graph/core/record.h"
#include "ingot/elementwise.h"
#include "ingot/gradients.h"
#include "ingot/reduce.h"

static bool check_operand(const char *name, const ig_tensor *x) {
    if (!x) ig_fail_null(name);
    return x && ig_check_float(name, x);
}

ig_tensor *ig_rsqrt(ig_tensor *x) {
    if (!check_operand("rsqrt", x)) return NULL;
    ig_composite composite = ig_composite_begin("rsqrt", x->device);
    return ig_composite_end(composite, ig_scalar_div(1, ig_sqrt(x)));
}

/* The power is e^-|x|, which cannot overflow. ig_abs would give it no slope at 0. */
ig_tensor *ig_sigmoid(ig_tensor *x) {
    if (!check_operand("sigmoid", x)) return NULL;
    ig_composite composite = ig_composite_begin("sigmoid", x->device);
    ig_tensor *upper = ig_greater_equal_scalar(x, 0);
    ig_tensor *power = ig_exp(ig_mask_where(x, upper, ig_neg(x)));
    return ig_composite_end(composite,
                            ig_div(ig_mask_fill(power, upper, 1), ig_add_scalar(power, 1)));
}

/* The shift does not change the result, so no gradient need pass through it. */
static ig_tensor *below_largest(ig_tensor *x, int dim) {
    if (x->count == 0) return x;
    return ig_sub(x, ig_max_dim(ig_is_tracked(x) ? ig_detach(x) : x, dim));
}

static ig_tensor *softmax(const char *name, ig_tensor *x, int dim, bool logarithm) {
    if (!check_operand(name, x) || ig_check_axis(name, x, dim) < 0) return NULL;
    ig_composite composite = ig_composite_begin(name, x->device);
    ig_tensor *shifted = below_largest(x, dim), *powers = ig_exp(shifted);
    ig_tensor *total = ig_sum_dim(powers, dim, x->header.dtype);
    return ig_composite_end(composite,
                            logarithm ? ig_sub(shifted, ig_log(total)) : ig_div(powers, total));
}

ig_tensor *ig_softmax(ig_tensor *x, int dim) { return softmax("softmax", x, dim, false); }

ig_tensor *ig_log_softmax(ig_tensor *x, int dim) { return softmax("log_softmax", x, dim, true); }
