/* The rules of arithmetic. Each is recorded with ordinary ops, so it can be differentiated again.
 * The incoming gradient is the first operand where it can be, so that evaluation reaches it before
 * the forward values that are recomputed for it. */
#include "graph/gradients/rules.h"

#include <float.h>
#include <math.h>

#include "graph/core/record.h"
#include "ingot/create.h"
#include "ingot/elementwise.h"
#include "ingot/index.h"
#include "ingot/reduce.h"
#include "ingot/shape.h"

bool ig_rule_is_flat(const ig_tensor *node) {
    switch (node->header.op) {
    case IG_OP_FLOOR_DIV:
    case IG_OP_SIGN:
    case IG_OP_FLOOR:
    case IG_OP_CEIL:
    case IG_OP_ROUND: return true;
    default: return false;
    }
}

static bool picks_extremes(int64_t accumulator) {
    return accumulator == IG_OP_MINIMUM || accumulator == IG_OP_MAXIMUM;
}

bool ig_rule_reads_result(ig_tensor *node) {
    switch (node->header.op) {
    case IG_OP_EXP:
    case IG_OP_SQRT:
    case IG_OP_TANH: return true;
    case IG_OP_DIV:
    case IG_OP_POW: return ig_inputs(node)[1] && ig_has_mark(ig_inputs(node)[1], IG_TRACKED);
    case IG_OP_REDUCE:
    case IG_OP_SCAN: return picks_extremes(ig_parameters(node)[IG_ALONG_OP]);
    case IG_OP_SCATTER: return picks_extremes(ig_parameters(node)[IG_SCATTER_OP]);
    default: return false;
    }
}

bool ig_rule_reads_input(ig_tensor *node, uint32_t input) {
    ig_tensor **inputs = ig_inputs(node);
    switch (node->header.op) {
    case IG_OP_MUL:
    case IG_OP_MATMUL: return inputs[1 - input] && ig_has_mark(inputs[1 - input], IG_TRACKED);
    case IG_OP_REMAINDER: return inputs[1] && ig_has_mark(inputs[1], IG_TRACKED);
    case IG_OP_MINIMUM:
    case IG_OP_MAXIMUM:
    case IG_OP_ABS:
    case IG_OP_LOG:
    case IG_OP_EXPM1:
    case IG_OP_LOG1P:
    case IG_OP_SIN:
    case IG_OP_COS:
    case IG_OP_ERF:
    case IG_OP_POW: return true;
    case IG_OP_WHERE: return input == 0;
    case IG_OP_DIV:
    case IG_OP_GATHER: return input == 1;
    case IG_OP_SCATTER: return input == 1 || ig_rule_reads_result(node);
    case IG_OP_REDUCE:
    case IG_OP_SCAN: return ig_parameters(node)[IG_ALONG_OP] != IG_OP_ADD;
    default: return false;
    }
}

static ig_tensor *input_of(const ig_backward *step) { return ig_inputs(step->node)[step->input]; }

/* Sums over the dimensions that x broadcasts in. A part of x's size is only reshaped. */
static ig_tensor *fit(ig_tensor *part, const ig_tensor *x) {
    if (!part) return NULL;
    ig_dims summed = IG_NO_DIMS;
    int added = part->header.rank - x->header.rank;
    for (int dim = 0; part->count != x->count && dim < part->header.rank; dim++)
        if (dim < added || x->shape[dim - added] != part->shape[dim])
            summed.values[summed.rank++] = dim;
    if (summed.rank) part = ig_sum_dims(part, summed, part->header.dtype);
    return !part || ig_same_shape(part, x) ? part : ig_reshape(part, ig_shape(x));
}

ig_tensor *ig_accumulate(const ig_backward *step, ig_tensor *part) {
    part = fit(part, input_of(step));
    return step->total ? ig_add(step->total, part) : part;
}

static ig_tensor *deduct(const ig_backward *step, ig_tensor *part) {
    part = fit(part, input_of(step));
    return step->total ? ig_sub(step->total, part) : ig_neg(part);
}

ig_tensor *ig_only_where(ig_tensor *mask, ig_tensor *x) {
    return x ? ig_mask_where(ig_zeros(x->device, x->header.dtype, IG_NO_DIMS), mask, x) : NULL;
}

ig_tensor *ig_attains(ig_tensor *x, ig_tensor *extreme) {
    return ig_bitwise_or(ig_equal(x, extreme), ig_not_equal(x, x));
}

ig_tensor *ig_is_irregular(ig_tensor *x) {
    return ig_bitwise_or(ig_equal_scalar(x, 0),
                         ig_bitwise_not(ig_lower_scalar(ig_abs(x), INFINITY)));
}

/* An elementwise op's operand, even if it is a scalar. */
static ig_tensor *operand(const ig_backward *step, uint32_t input) {
    ig_tensor *node = step->node;
    if (ig_inputs(node)[input]) return step->values[input];
    return ig_record_constant(node->name, node->device, node->header.dtype, &IG_NO_DIMS,
                              (ig_bits)ig_parameters(node)[0]);
}

/* Two tensors share the gradient where they tie. A scalar bound takes none of it. */
static ig_tensor *through_extreme(const ig_backward *step) {
    ig_tensor *own = operand(step, step->input), *other = operand(step, 1 - step->input);
    ig_tensor *share = step->gradient;
    if (ig_inputs(step->node)[1 - step->input])
        share = ig_mask_where(share, ig_equal(own, other), ig_mul_scalar(share, 0.5));
    bool greatest = step->node->header.op == IG_OP_MAXIMUM;
    return ig_mask_fill(share, greatest ? ig_lower(own, other) : ig_greater(own, other), 0);
}

/* g y / x. Where y is an op's result, g y is on the scale of the loss, so it is in range where g /
 * x and y / x may not be. */
static ig_tensor *product_over(ig_tensor *g, ig_tensor *y, ig_tensor *x) {
    return ig_div(ig_mul(g, y), x);
}

/* The slope of x^e is e x^(e - 1). It is taken as e x^e / x where x^(e - 1) may overflow although
 * the slope does not, and where e - 1 rounds to e. Where e and g are both small, g e might
 * underflow and e / x cannot overflow, so g comes last. The other masks give the limits that would
 * be NaN. */
static ig_tensor *through_base(const ig_backward *step) {
    ig_tensor *g = step->gradient, *x = step->values[0], *e = operand(step, 1);
    ig_tensor *above = ig_add_scalar(e, 1);
    ig_tensor *tiny = ig_bitwise_and(ig_equal_scalar(above, 1), ig_lower_scalar(ig_abs(g), 1));
    ig_tensor *divides = ig_bitwise_and(ig_bitwise_or(ig_lower_scalar(e, 0.5), ig_equal(above, e)),
                                        ig_bitwise_not(ig_is_irregular(x)));
    ig_tensor *flat = ig_bitwise_and(ig_equal_scalar(e, 0), ig_equal_scalar(x, 0));
    ig_tensor *power =
        ig_pow(x, ig_mask_where(ig_sub_scalar(e, 1), ig_bitwise_or(divides, flat), e));
    ig_tensor *vanishes =
        ig_bitwise_and(ig_equal_scalar(power, 0), ig_equal_scalar(ig_abs(e), INFINITY));
    ig_tensor *part =
        product_over(ig_mask_fill(g, tiny, 1), ig_mul(ig_mask_fill(e, vanishes, 0), power),
                     ig_mask_fill(x, ig_bitwise_not(divides), 1));
    return ig_mask_where(part, tiny, ig_mul(part, g));
}

/* Most scalar exponents need no masks, and a power that is cheap has a slope that is cheap. */
static ig_tensor *through_scalar_power(const ig_backward *step) {
    ig_tensor *g = step->gradient, *x = step->values[0];
    double e = ig_float_value(step->node->header.dtype, (ig_bits)ig_parameters(step->node)[0]);
    if (e == 1) return g;
    if (fabs(e) >= 1 / FLT_EPSILON || (e > -0.5 && e < 0.5)) return through_base(step);
    if (e < 0) return product_over(g, ig_mul_scalar(ig_pow_scalar(x, e), e), x);
    return ig_mul(g, ig_mul_scalar(ig_pow_scalar(x, e - 1), e));
}

/* The slope is x^e log(x), but 0 where the logarithm is infinite and the power 0 or 0^0. */
static ig_tensor *through_exponent(const ig_backward *step) {
    ig_tensor *x = operand(step, 0), *e = step->values[1];
    ig_tensor *flat =
        ig_bitwise_or(ig_bitwise_and(ig_equal_scalar(x, 0), ig_greater_equal_scalar(e, 0)),
                      ig_bitwise_and(ig_equal_scalar(x, INFINITY), ig_lower_scalar(e, 0)));
    return ig_mul(ig_mul(step->gradient, ig_log(ig_mask_fill(x, flat, 1))), step->result);
}

static ig_tensor *through_power(const ig_backward *step) {
    if (step->input == 1) return through_exponent(step);
    return ig_inputs(step->node)[1] ? through_base(step) : through_scalar_power(step);
}

/* The gradient that an elementwise op passes to an operand whose rule has no minus sign. */
static ig_tensor *through_elementwise(const ig_backward *step) {
    ig_tensor *g = step->gradient, *y = step->result, *x = step->values[0];
    switch (step->node->header.op) {
    case IG_OP_ADD:
    case IG_OP_SUB:
    case IG_OP_REMAINDER:
    case IG_OP_REINTERPRET: return g;
    case IG_OP_MUL: return ig_mul(g, operand(step, 1 - step->input));
    case IG_OP_DIV: return ig_div(g, operand(step, 1));
    case IG_OP_MINIMUM:
    case IG_OP_MAXIMUM: return through_extreme(step);
    case IG_OP_ABS: return ig_mul(g, ig_sign(x));
    case IG_OP_EXP: return ig_mul(g, y);
    case IG_OP_LOG: return ig_div(g, x);
    case IG_OP_SQRT: return ig_div(g, ig_mul_scalar(y, 2));
    case IG_OP_TANH: return ig_mul(g, ig_scalar_sub(1, ig_mul(y, y)));
    case IG_OP_EXPM1: return ig_mul(g, ig_exp(x));
    case IG_OP_LOG1P: return ig_div(g, ig_add_scalar(x, 1));
    case IG_OP_SIN: return ig_mul(g, ig_cos(x));
    case IG_OP_ERF: return ig_mul(g, ig_mul_scalar(ig_exp(ig_neg(ig_mul(x, x))), M_2_SQRTPI));
    case IG_OP_POW: return through_power(step);
    case IG_OP_CAST: return ig_record_as(g, input_of(step)->header.dtype);
    case IG_OP_WHERE: return step->input == 1 ? ig_only_where(x, g) : ig_mask_fill(g, x, 0);
    default:
        return ig_refuse("gradients: %s has no gradient; pass it a detached tensor",
                         step->node->name);
    }
}

static ig_tensor *elementwise(const ig_backward *step) {
    ig_op op = step->node->header.op;
    ig_tensor *g = step->gradient;
    bool second = step->input == 1;
    if (op == IG_OP_NEG || (op == IG_OP_SUB && second)) return deduct(step, g);
    if (op == IG_OP_COS) return deduct(step, ig_mul(g, ig_sin(step->values[0])));
    if (op == IG_OP_DIV && second)
        return deduct(step, product_over(g, step->result, step->values[1]));
    if (op == IG_OP_REMAINDER && second)
        return deduct(step, ig_mul(g, ig_floor_div(operand(step, 0), step->values[1])));
    return ig_accumulate(step, through_elementwise(step));
}

/* Reductions and scans are taken as [outer, length, inner]. */
static ig_tensor *as_rows(const ig_backward *step, ig_tensor *x) {
    const int64_t *along = ig_parameters(step->node);
    return ig_reshape(x, IG_DIMS(along[IG_ALONG_OUTER], -1, along[IG_ALONG_INNER]));
}

static ig_tensor *backwards(ig_tensor *rows) { return ig_flip(rows, IG_DIMS(1)); }

/* Extremes that tie share the gradient. */
static ig_tensor *through_reduction(const ig_backward *step) {
    ig_tensor *g = as_rows(step, step->gradient), *x = as_rows(step, step->values[0]);
    ig_op op = (ig_op)ig_parameters(step->node)[IG_ALONG_OP];
    if (op == IG_OP_ADD) return x ? ig_expand(g, ig_shape(x)) : NULL;
    if (op == IG_OP_MUL) return ig_through_product(g, x);
    ig_tensor *hits = ig_attains(x, as_rows(step, step->result));
    return ig_only_where(hits, ig_div(g, ig_sum_dim(hits, 1, step->node->header.dtype)));
}

/* A running extreme comes from the latest place that attains it. */
static ig_tensor *through_scan(const ig_backward *step) {
    ig_tensor *node = step->node, *g = as_rows(step, step->gradient);
    ig_op op = (ig_op)ig_parameters(node)[IG_ALONG_OP];
    int64_t length = ig_parameters(node)[IG_ALONG_LENGTH];
    if (op == IG_OP_ADD) return backwards(ig_cumsum(backwards(g), 1, node->header.dtype));
    ig_tensor *x = as_rows(step, step->values[0]);
    if (op == IG_OP_MUL) return ig_through_running_product(g, x);
    ig_tensor *y = as_rows(step, step->result);
    ig_tensor *places = ig_unsqueeze(ig_arange(node->device, IG_I64, 0, length, 1), 1);
    ig_tensor *latest = ig_cummax(ig_only_where(ig_attains(x, y), places), 1);
    if (!latest) return NULL;
    return ig_scatter_add(ig_zeros(node->device, node->header.dtype, ig_shape(latest)), 1, latest,
                          g);
}

static ig_tensor *through_cat(const ig_backward *step) {
    int axis = (int)ig_parameters(step->node)[0];
    return ig_slice_dim(step->gradient, axis, step->start,
                        step->start + input_of(step)->shape[axis], 1);
}

ig_tensor *ig_apply_rule(ig_backward *step) {
    switch (step->node->header.op) {
    case IG_OP_VIEW:
    case IG_OP_ASSIGN:
    case IG_OP_GATHER:
    case IG_OP_SCATTER: return ig_apply_index_rule(step);
    case IG_OP_REDUCE: return ig_accumulate(step, through_reduction(step));
    case IG_OP_SCAN: return ig_accumulate(step, through_scan(step));
    case IG_OP_MATMUL: return ig_accumulate(step, ig_through_matmul(step));
    case IG_OP_CAT: return ig_accumulate(step, through_cat(step));
    case IG_OP_TRANSFER:
        return ig_accumulate(
            step, ig_record_transfer("gradients", step->gradient, input_of(step)->device));
    default: return elementwise(step);
    }
}
