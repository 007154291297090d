/* The ops beyond those of core_ops.h, whose shared signatures serve here too. ops.h explains a row.
 */
#ifndef INGOT_TESTS_CONFORMANCE_FURTHER_OPS_H
#define INGOT_TESTS_CONFORMANCE_FURTHER_OPS_H

#include <ingot.h>

/* A row has one result, so it names the part that it wants; the count goes round. */
static inline ig_tensor *split_part(ig_tensor *x, int dim, ig_dims sizes, uint64_t part) {
    ig_tensor *parts[IG_MAX_RANK] = {0};
    size_t count = sizes.rank > 0 && sizes.rank <= IG_MAX_RANK ? (size_t)sizes.rank : 1;
    return ig_split(x, dim, sizes.values, count, parts) == IG_OK ? parts[part % count] : NULL;
}

#define OVER_DIMS(OP, name) OP(name, tA, ig_##name(TENSOR(0), LIST(1)))

#define FURTHER_OPS(OP)                                                                            \
    BINARY(OP, floor_div)                                                                          \
    UNARY(OP, popcount)                                                                            \
    UNARY(OP, leading_zeros)                                                                       \
    OP(sub, nt, ig_scalar_sub(NUMBER(0), TENSOR(1)))                                               \
    OP(div, nt, ig_scalar_div(NUMBER(0), TENSOR(1)))                                               \
    OP(strided_noise, dlluu,                                                                       \
       strided_noise(DEVICE, DTYPE(0), LIST(1), LIST(2), UNSIGNED(3), UNSIGNED(4)))                \
    OP(empty, dl, ig_empty(DEVICE, DTYPE(0), LIST(1)))                                             \
    OP(random, dlu, ig_random(DEVICE, DTYPE(0), LIST(1), UNSIGNED(2)))                             \
    OP(random_uniform, dlnnu,                                                                      \
       ig_random_uniform(DEVICE, DTYPE(0), LIST(1), NUMBER(2), NUMBER(3), UNSIGNED(4)))            \
    OP(random_bernoulli, dlfu,                                                                     \
       ig_random_bernoulli(DEVICE, DTYPE(0), LIST(1), REAL(2), UNSIGNED(3)))                       \
    OP(random_normal, dlffu,                                                                       \
       ig_random_normal(DEVICE, DTYPE(0), LIST(1), REAL(2), REAL(3), UNSIGNED(4)))                 \
    ALONG(OP, squeeze)                                                                             \
    ALONG(OP, unsqueeze)                                                                           \
    OP(slice_dim, taiii, ig_slice_dim(TENSOR(0), DIM(1), INTEGER(2), INTEGER(3), INTEGER(4)))      \
    OP(stack, aT, ig_stack(DIM(0), TENSORS))                                                       \
    OP(split, talu, split_part(TENSOR(0), DIM(1), LIST(2), UNSIGNED(3)))                           \
    OP(roll, tai, ig_roll(TENSOR(0), DIM(1), INTEGER(2)))                                          \
    OP(pad, tlln, ig_pad(TENSOR(0), LIST(1), LIST(2), NUMBER(3)))                                  \
    OP(pad_edge, tll, ig_pad_edge(TENSOR(0), LIST(1), LIST(2)))                                    \
    OP(pad_wrap, tll, ig_pad_wrap(TENSOR(0), LIST(1), LIST(2)))                                    \
    OP(sum_dims, tAd, ig_sum_dims(TENSOR(0), LIST(1), DTYPE(2)))                                   \
    OP(prod_dims, tAd, ig_prod_dims(TENSOR(0), LIST(1), DTYPE(2)))                                 \
    OVER_DIMS(OP, mean_dims)                                                                       \
    OVER_DIMS(OP, max_dims)                                                                        \
    OVER_DIMS(OP, min_dims)                                                                        \
    OVER_DIMS(OP, any_dims)                                                                        \
    OVER_DIMS(OP, all_dims)                                                                        \
    OP(scatter, taxtp, ig_scatter(TENSOR(0), DIM(1), TENSOR(2), TENSOR(3), WORD(4)))               \
    OP(gather_nd, tx, ig_gather_nd(TENSOR(0), TENSOR(1)))                                          \
    OP(scatter_nd, txtp, ig_scatter_nd(TENSOR(0), TENSOR(1), TENSOR(2), WORD(3)))                  \
    OP(bincount, xi, ig_bincount(TENSOR(0), INTEGER(1)))                                           \
    OP(topk_with_indices, taiR, ig_topk_with_indices(TENSOR(0), DIM(1), INTEGER(2), SECOND))       \
    OP(bottomk, tai, ig_bottomk(TENSOR(0), DIM(1), INTEGER(2)))                                    \
    OP(argbottomk, tai, ig_argbottomk(TENSOR(0), DIM(1), INTEGER(2)))                              \
    OP(bottomk_with_indices, taiR, ig_bottomk_with_indices(TENSOR(0), DIM(1), INTEGER(2), SECOND)) \
    OP(searchsorted, tte, ig_searchsorted(TENSOR(0), TENSOR(1), WORD(2)))                          \
    UNARY(OP, nonzero)                                                                             \
    UNARY(OP, unique)                                                                              \
    OP(mask_select, tm, ig_mask_select(TENSOR(0), TENSOR(1)))

#endif
