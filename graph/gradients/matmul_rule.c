/* The gradient rule of matmul. */
#include <stdlib.h>

#include "graph/core/record.h"
#include "graph/gradients/rules.h"
#include "ingot/elementwise.h"
#include "ingot/reduce.h"
#include "ingot/shape.h"

static ig_tensor *transposed(ig_tensor *x) { return ig_swap_dims(x, -1, -2); }

/* The size in a dimension of the `rank` that a shape broadcasts to. */
static int64_t size_in(ig_dims shape, int rank, int dim) {
    int own = dim - (rank - shape.rank);
    return own < 0 ? 1 : shape.values[own];
}

/* Makes one matrix of those that differ in the batch dimensions `joined`, whose sizes become 1.
 * They go side by side if `along` is -1, and one below another if it is -2. */
static ig_tensor *join_matrices(ig_tensor *x, int rank, unsigned joined, int along) {
    if (!x) return NULL;
    ig_dims full = {rank, {0}}, order = IG_NO_DIMS;
    for (int dim = 0; dim < rank; dim++) full.values[dim] = size_in(ig_shape(x), rank, dim);
    ig_dims shape = full;
    for (int dim = 0; dim < rank + along; dim++)
        if (!(joined >> dim & 1)) order.values[order.rank++] = dim;
    for (int dim = 0; dim < rank; dim++) {
        if (joined >> dim & 1 || dim >= rank + along) order.values[order.rank++] = dim;
        if (!(joined >> dim & 1)) continue;
        shape.values[rank + along] *= shape.values[dim];
        shape.values[dim] = 1;
    }
    return ig_reshape(ig_permute(ig_reshape(x, full), order), shape);
}

/* The dimension of its input that a view runs along in `dim`, if it only reshapes, permutes or
 * flips that input and leaves this dimension whole; or -1. */
static int dimension_beneath(ig_tensor *view, int dim) {
    const ig_tensor *x = ig_inputs(view)[0];
    const int64_t *strides = ig_parameters(view) + IG_VIEW_STRIDES;
    if (view->count != x->count || !ig_is_disjoint(view, strides, -1)) return -1;
    int64_t dense[IG_MAX_RANK];
    ig_dense_strides(x->header.rank, x->shape, dense);
    for (int beneath = 0; beneath < x->header.rank; beneath++)
        if (x->shape[beneath] == view->shape[dim] && dense[beneath] == llabs(strides[dim]))
            return beneath;
    return -1;
}

/* Whether an expand made this dimension, and no gradient is asked for on the way down to it. */
static bool is_expanded(ig_tensor *x, int dim) {
    for (; dim >= 0 && x->header.op == IG_OP_VIEW && ig_has_path(x) &&
           !ig_has_mark(x, IG_DIFFERENTIATED);
         x = ig_inputs(x)[0]) {
        if (ig_parameters(x)[IG_VIEW_STRIDES + dim] == 0) return true;
        dim = dimension_beneath(x, dim);
    }
    return false;
}

/* The shape of an operand without the batch dimensions that its gradient will only be summed over.
 */
static ig_dims unexpanded_shape(const ig_backward *step) {
    ig_tensor *own = ig_inputs(step->node)[step->input];
    ig_dims shape = ig_shape(own);
    for (int dim = 0; dim < shape.rank - 2; dim++)
        if (is_expanded(own, dim)) shape.values[dim] = 1;
    return shape;
}

/* The batch dimensions that an operand is shared along become depth, so that no gradient is stored
 * for each member of the batch. That may copy the two factors, unless it only stacks their rows, so
 * it is not done where those are larger than what it saves. */
static unsigned dimensions_to_join(const ig_backward *step) {
    ig_tensor *g = step->gradient, *other = step->values[1 - step->input];
    ig_dims own = unexpanded_shape(step);
    int rank = g->header.rank;
    unsigned shared = 0;
    bool only_stacks = step->input == 1;
    double parts = (double)ig_product(own.values, 0, own.rank);
    for (int dim = 0; dim < rank - 2; dim++) {
        if (size_in(own, rank, dim) > 1 || size_in(ig_shape(other), rank, dim) == 1) {
            only_stacks &= !shared || g->shape[dim] == 1;
        } else {
            shared |= 1U << dim;
            parts *= (double)g->shape[dim];
        }
    }
    return only_stacks || parts > (double)(g->count + other->count) ? shared : 0;
}

/* Where the operand is an expand, its copies share their sum evenly, which takes no memory. */
static ig_tensor *share_among_copies(const ig_backward *step, ig_tensor *sum) {
    if (!sum) return NULL;
    ig_dims shape = ig_shape(sum), own = ig_shape(ig_inputs(step->node)[step->input]);
    ig_broadcast(&shape, own.rank, own.values);
    int64_t copies = ig_product(shape.values, 0, shape.rank) / sum->count;
    return copies == 1 ? sum : ig_expand(ig_div_scalar(sum, copies), shape);
}

ig_tensor *ig_through_matmul(const ig_backward *step) {
    ig_tensor *g = step->gradient, *other = step->values[1 - step->input];
    ig_dtype dtype = g->header.dtype;
    unsigned joined = dimensions_to_join(step);
    int rank = g->header.rank, along = step->input == 0 ? -1 : -2;
    if (joined) {
        g = join_matrices(g, rank, joined, along);
        other = join_matrices(other, rank, joined, along);
    }
    return share_among_copies(step, step->input == 0 ? ig_matmul(g, transposed(other), dtype)
                                                     : ig_matmul(transposed(other), g, dtype));
}
