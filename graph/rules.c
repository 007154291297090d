/* The rules of arithmetic. Each is recorded with ordinary ops, so it can be differentiated again.
 * The incoming gradient is the first operand where it can be, so that evaluation reaches it before
 * the forward values that are recomputed for it. */
#include "graph/rules.h"

#include "graph/record.h"
#include "ingot/create.h"
#include "ingot/elementwise.h"
#include "ingot/index.h"
#include "ingot/reduce.h"
#include "ingot/shape.h"

bool ig_rule_is_flat(const ig_tensor *node) {
    switch (node->form.op) {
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
    switch (node->form.op) {
    case IG_OP_EXP:
    case IG_OP_SQRT:
    case IG_OP_TANH: return true;
    case IG_OP_DIV:
    case IG_OP_POW: return ig_inputs(node)[1] && ig_has_mark(ig_inputs(node)[1], IG_TRACKED);
    case IG_OP_REDUCE: return picks_extremes(ig_parameters(node)[IG_ALONG_OP]);
    case IG_OP_SCAN: return ig_parameters(node)[IG_ALONG_OP] != IG_OP_ADD;
    case IG_OP_SCATTER: return picks_extremes(ig_parameters(node)[IG_SCATTER_OP]);
    default: return false;
    }
}

bool ig_rule_reads_input(ig_tensor *node, uint32_t input) {
    ig_tensor **inputs = ig_inputs(node);
    switch (node->form.op) {
    case IG_OP_MUL:
    case IG_OP_MATMUL: return inputs[1 - input] && ig_has_mark(inputs[1 - input], IG_TRACKED);
    case IG_OP_REMAINDER: return inputs[1] && ig_has_mark(inputs[1], IG_TRACKED);
    case IG_OP_MINIMUM:
    case IG_OP_MAXIMUM:
    case IG_OP_ABS:
    case IG_OP_LOG:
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
    int added = part->form.rank - x->form.rank;
    for (int dim = 0; part->count != x->count && dim < part->form.rank; dim++)
        if (dim < added || x->shape[dim - added] != part->shape[dim])
            summed.values[summed.rank++] = dim;
    if (summed.rank) part = ig_sum_dims(part, summed, part->form.dtype);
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
    return x ? ig_mask_where(ig_zeros(x->device, x->form.dtype, IG_NO_DIMS), mask, x) : NULL;
}

ig_tensor *ig_attains(ig_tensor *x, ig_tensor *extreme) {
    return ig_bitwise_or(ig_equal(x, extreme), ig_not_equal(x, x));
}

/* An elementwise op's operand, even if it is a scalar. */
static ig_tensor *operand(const ig_backward *step, uint32_t input) {
    ig_tensor *node = step->node;
    if (ig_inputs(node)[input]) return step->values[input];
    return ig_record_constant(node->name, node->device, node->form.dtype, &IG_NO_DIMS,
                              (ig_bits)ig_parameters(node)[0]);
}

/* Two tensors share the gradient where they tie. A scalar bound takes none of it. */
static ig_tensor *through_extreme(const ig_backward *step) {
    ig_tensor *own = operand(step, step->input), *other = operand(step, 1 - step->input);
    ig_tensor *share = step->gradient;
    if (ig_inputs(step->node)[1 - step->input])
        share = ig_mask_where(share, ig_equal(own, other), ig_mul_scalar(share, 0.5));
    bool greatest = step->node->form.op == IG_OP_MAXIMUM;
    return ig_mask_fill(share, greatest ? ig_lower(own, other) : ig_greater(own, other), 0);
}

/* The masks give the limits at 0, where the formulas would give NaN. */
static ig_tensor *through_power(const ig_backward *step) {
    ig_tensor *base = operand(step, 0), *exponent = operand(step, 1);
    if (step->input == 0) {
        ig_tensor *lowered =
            ig_mask_fill(ig_sub_scalar(exponent, 1),
                         ig_bitwise_and(ig_equal_scalar(exponent, 0), ig_equal_scalar(base, 0)), 0);
        return ig_mul(step->gradient, ig_mul(exponent, ig_pow(base, lowered)));
    }
    ig_tensor *flat =
        ig_bitwise_and(ig_equal_scalar(base, 0), ig_greater_equal_scalar(exponent, 0));
    return ig_mul(step->gradient, ig_mul(step->result, ig_log(ig_mask_fill(base, flat, 1))));
}

/* The gradient that an elementwise op passes to an operand whose rule has no minus sign. */
static ig_tensor *through_elementwise(const ig_backward *step) {
    ig_tensor *g = step->gradient, *y = step->result, *x = step->values[0];
    switch (step->node->form.op) {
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
    case IG_OP_POW: return through_power(step);
    case IG_OP_CAST: return ig_record_as(g, input_of(step)->form.dtype);
    case IG_OP_WHERE: return step->input == 1 ? ig_only_where(x, g) : ig_mask_fill(g, x, 0);
    default:
        return ig_refuse("gradients: %s has no gradient; pass it a detached tensor",
                         step->node->name);
    }
}

static ig_tensor *elementwise(const ig_backward *step) {
    ig_op op = step->node->form.op;
    ig_tensor *g = step->gradient;
    bool second = step->input == 1;
    if (op == IG_OP_NEG || (op == IG_OP_SUB && second)) return deduct(step, g);
    if (op == IG_OP_DIV && second)
        return deduct(step, ig_mul(ig_div(g, step->values[1]), step->result));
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

/* Each row, moved `distance` places toward its end, or its start if that is negative. */
static ig_tensor *shifted(ig_tensor *rows, int64_t distance, int fill) {
    ig_dims width = IG_DIMS(0, distance < 0 ? -distance : distance, 0), none = IG_DIMS(0, 0, 0);
    if (distance > 0) return ig_pad(ig_slice_dim(rows, 1, 0, -distance, 1), width, none, fill);
    return ig_pad(ig_slice_dim(rows, 1, -distance, IG_END, 1), none, width, fill);
}

static ig_tensor *product_before(ig_tensor *rows) {
    return shifted(ig_cumprod(rows, 1, ig_dtype_of(rows)), 1, 1);
}

/* A product divides by nothing, so zeros need no care. Extremes that tie share the gradient. */
static ig_tensor *through_reduction(const ig_backward *step) {
    ig_tensor *g = as_rows(step, step->gradient), *x = as_rows(step, step->values[0]);
    ig_op op = (ig_op)ig_parameters(step->node)[IG_ALONG_OP];
    if (op == IG_OP_ADD) return x ? ig_expand(g, ig_shape(x)) : NULL;
    if (op == IG_OP_MUL)
        return ig_mul(g, ig_mul(product_before(x), backwards(product_before(backwards(x)))));
    ig_tensor *hits = ig_attains(x, as_rows(step, step->result));
    return ig_only_where(hits, ig_div(g, ig_sum_dim(hits, 1, step->node->form.dtype)));
}

/* s[i] = g[i] + x[i + 1] s[i + 1], by doubling the reach. It divides by nothing. */
static ig_tensor *discounted_sums(ig_tensor *g, ig_tensor *x, int64_t length) {
    ig_tensor *factors = shifted(x, -1, 0);
    for (int64_t reach = 1; reach < length; reach *= 2) {
        ig_tensor *further = ig_mul(ig_slice_dim(g, 1, reach, IG_END, 1),
                                    ig_slice_dim(factors, 1, 0, length - reach, 1));
        g = ig_add(g, ig_pad(further, IG_DIMS(0, 0, 0), IG_DIMS(0, reach, 0), 0));
        factors = ig_mul(factors, shifted(factors, -reach, 1));
    }
    return g;
}

/* A running extreme comes from the latest place that attains it. */
static ig_tensor *through_scan(const ig_backward *step) {
    ig_tensor *node = step->node, *g = as_rows(step, step->gradient);
    ig_op op = (ig_op)ig_parameters(node)[IG_ALONG_OP];
    int64_t length = ig_parameters(node)[IG_ALONG_LENGTH];
    if (op == IG_OP_ADD) return backwards(ig_cumsum(backwards(g), 1, node->form.dtype));
    ig_tensor *x = as_rows(step, step->values[0]), *y = as_rows(step, step->result);
    if (op == IG_OP_MUL) return ig_mul(discounted_sums(g, x, length), shifted(y, 1, 1));
    ig_tensor *places = ig_unsqueeze(ig_arange(node->device, IG_I64, 0, length, 1), 1);
    ig_tensor *latest = ig_cummax(ig_only_where(ig_attains(x, y), places), 1);
    if (!latest) return NULL;
    return ig_scatter_add(ig_zeros(node->device, node->form.dtype, ig_shape(latest)), 1, latest, g);
}

static ig_tensor *transposed(ig_tensor *x) { return ig_swap_dims(x, -1, -2); }

static ig_tensor *as_matrix(ig_tensor *x) {
    return ig_reshape(x, IG_DIMS(-1, x->shape[x->form.rank - 1]));
}

/* Where a whole batch meets one matrix, the batch becomes depth, so no batch of parts is stored. */
static ig_tensor *through_matmul(const ig_backward *step) {
    ig_tensor *g = step->gradient, *left = step->values[0], *right = step->values[1];
    ig_dtype dtype = g->form.dtype;
    if (step->input == 0) return ig_matmul(g, transposed(right), dtype);
    if (g->form.rank > 2 && ig_product(right->shape, 0, right->form.rank - 2) == 1)
        return ig_matmul(transposed(as_matrix(left)), as_matrix(g), dtype);
    return ig_matmul(transposed(left), g, dtype);
}

static ig_tensor *through_cat(const ig_backward *step) {
    int axis = (int)ig_parameters(step->node)[0];
    return ig_slice_dim(step->gradient, axis, step->start,
                        step->start + input_of(step)->shape[axis], 1);
}

ig_tensor *ig_apply_rule(const ig_backward *step) {
    switch (step->node->form.op) {
    case IG_OP_VIEW:
    case IG_OP_ASSIGN:
    case IG_OP_GATHER:
    case IG_OP_SCATTER: return ig_apply_index_rule(step);
    case IG_OP_REDUCE: return ig_accumulate(step, through_reduction(step));
    case IG_OP_SCAN: return ig_accumulate(step, through_scan(step));
    case IG_OP_MATMUL: return ig_accumulate(step, through_matmul(step));
    case IG_OP_CAT: return ig_accumulate(step, through_cat(step));
    case IG_OP_TRANSFER:
        return ig_accumulate(
            step, ig_record_transfer("gradients", step->gradient, input_of(step)->device));
    default: return elementwise(step);
    }
}
