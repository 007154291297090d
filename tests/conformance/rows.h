/* The ops of tests/cases/README.md, as uses of a macro OP. ops.h explains a row. */
#ifndef INGOT_TESTS_CONFORMANCE_ROWS_H
#define INGOT_TESTS_CONFORMANCE_ROWS_H

#include <ingot.h>

#include "graph/core/ops.h"

/* A row has one result, so it names the part that it wants; the count goes round. */
static inline ig_tensor *split_part(ig_tensor *x, int dim, ig_dims sizes, uint64_t part) {
    ig_tensor *parts[IG_MAX_RANK] = {0};
    size_t count = sizes.rank > 0 && sizes.rank <= IG_MAX_RANK ? (size_t)sizes.rank : 1;
    return ig_split(x, dim, sizes.values, count, parts) == IG_OK ? parts[part % count] : NULL;
}

static inline ig_tensor *one_gradient(ig_tensor *loss, ig_tensor *input) {
    ig_tensor *gradient;
    return ig_gradients(loss, &input, 1, &gradient) == IG_OK ? gradient : NULL;
}

/* Key k descends if bit k of `descending` is set. */
static inline ig_tensor *lexsort_by_bits(uint64_t descending, ig_tensor *const *keys,
                                         size_t count) {
    ig_order orders[64];
    for (size_t k = 0; k < 64; k++) orders[k] = descending >> k & 1 ? IG_DESCENDING : IG_ASCENDING;
    return ig_lexsort(keys, count <= 64 ? orders : NULL, count);
}

/* The signatures that many ops share. */
#define UNARY(name) OP(name, t, ig_##name(TENSOR(0)))
#define BINARY(name)                                                                               \
    OP(name, tt, ig_##name(TENSOR(0), TENSOR(1)))                                                  \
    OP(name, tn, ig_##name##_scalar(TENSOR(0), NUMBER(1)))
#define ALONG(name) OP(name, ta, ig_##name(TENSOR(0), DIM(1)))
#define ALONG_IN_DTYPE(name) OP(name, tad, ig_##name(TENSOR(0), DIM(1), DTYPE(2)))
#define OVER_DIMS(name) OP(name, tA, ig_##name(TENSOR(0), LIST(1)))

#define WINDOWS ((ig_windows){LIST(2), LIST(3), LIST(4), LIST(5)})

/* Each public row of the library's op table is one here too. */
#define TABLE_ROW(id, name, arity, domain, visibility, traits) visibility##_##arity(name)
#define PUBLIC_1 UNARY
#define PUBLIC_2 BINARY
#define INTERNAL_1(name)
#define INTERNAL_2(name)

#define ROWS                                                                                       \
    IG_ELEMENTWISE_OPS(TABLE_ROW)                                                                  \
    OP(data, dlv, ig_from_data(DEVICE, DTYPE(0), LIST(1), VALUES))                                 \
    OP(noise, dluu, noise_tensor(DEVICE, DTYPE(0), LIST(1), UNSIGNED(2), UNSIGNED(3)))             \
    OP(zeros, dl, ig_zeros(DEVICE, DTYPE(0), LIST(1)))                                             \
    OP(ones, dl, ig_ones(DEVICE, DTYPE(0), LIST(1)))                                               \
    OP(full, dln, ig_full(DEVICE, DTYPE(0), LIST(1), NUMBER(2)))                                   \
    OP(arange, dnnn, ig_arange(DEVICE, DTYPE(0), NUMBER(1), NUMBER(2), NUMBER(3)))                 \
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
    OP(clamp, tnn, ig_clamp(TENSOR(0), NUMBER(1), NUMBER(2)))                                      \
    OP(clamp_min, tn, ig_clamp_min(TENSOR(0), NUMBER(1)))                                          \
    OP(clamp_max, tn, ig_clamp_max(TENSOR(0), NUMBER(1)))                                          \
    OP(mask_where, tmt, ig_mask_where(TENSOR(0), TENSOR(1), TENSOR(2)))                            \
    OP(mask_fill, tmn, ig_mask_fill(TENSOR(0), TENSOR(1), NUMBER(2)))                              \
    OP(cast, td, ig_cast(TENSOR(0), DTYPE(1)))                                                     \
    OP(cast_saturating, td, ig_cast_saturating(TENSOR(0), DTYPE(1)))                               \
    OP(bitcast, td, ig_bitcast(TENSOR(0), DTYPE(1)))                                               \
    BINARY(rounding_right_shift)                                                                   \
    BINARY(rounding_doubling_mul)                                                                  \
    UNARY(rsqrt)                                                                                   \
    UNARY(sigmoid)                                                                                 \
    ALONG(softmax)                                                                                 \
    ALONG(log_softmax)                                                                             \
    OP(sub, nt, ig_scalar_sub(NUMBER(0), TENSOR(1)))                                               \
    OP(div, nt, ig_scalar_div(NUMBER(0), TENSOR(1)))                                               \
    OP(reshape, tl, ig_reshape(TENSOR(0), LIST(1)))                                                \
    OP(expand, tl, ig_expand(TENSOR(0), LIST(1)))                                                  \
    OP(permute, tA, ig_permute(TENSOR(0), LIST(1)))                                                \
    OP(flip, tA, ig_flip(TENSOR(0), LIST(1)))                                                      \
    OP(swap_dims, taa, ig_swap_dims(TENSOR(0), DIM(1), DIM(2)))                                    \
    OP(slice, ts, ig_slice(TENSOR(0), SLICES(1)))                                                  \
    OP(slice_assign, tst, ig_slice_assign(TENSOR(0), SLICES(1), TENSOR(2)))                        \
    OP(unfold, taii, ig_unfold(TENSOR(0), DIM(1), INTEGER(2), INTEGER(3)))                         \
    OP(repeat_dim, tai, ig_repeat_dim(TENSOR(0), DIM(1), INTEGER(2)))                              \
    OP(cat, aT, ig_cat(DIM(0), TENSORS))                                                           \
    ALONG(squeeze)                                                                                 \
    ALONG(unsqueeze)                                                                               \
    OP(slice_dim, taiii, ig_slice_dim(TENSOR(0), DIM(1), INTEGER(2), INTEGER(3), INTEGER(4)))      \
    OP(stack, aT, ig_stack(DIM(0), TENSORS))                                                       \
    OP(split, talu, split_part(TENSOR(0), DIM(1), LIST(2), UNSIGNED(3)))                           \
    OP(roll, tai, ig_roll(TENSOR(0), DIM(1), INTEGER(2)))                                          \
    OP(pad, tlln, ig_pad(TENSOR(0), LIST(1), LIST(2), NUMBER(3)))                                  \
    OP(pad_edge, tll, ig_pad_edge(TENSOR(0), LIST(1), LIST(2)))                                    \
    OP(pad_wrap, tll, ig_pad_wrap(TENSOR(0), LIST(1), LIST(2)))                                    \
    OP(pad_reflect, tll, ig_pad_reflect(TENSOR(0), LIST(1), LIST(2)))                              \
    UNARY(mean)                                                                                    \
    UNARY(max)                                                                                     \
    UNARY(min)                                                                                     \
    UNARY(any)                                                                                     \
    UNARY(all)                                                                                     \
    ALONG(mean_dim)                                                                                \
    ALONG(max_dim)                                                                                 \
    ALONG(min_dim)                                                                                 \
    ALONG(any_dim)                                                                                 \
    ALONG(all_dim)                                                                                 \
    ALONG(argmax)                                                                                  \
    ALONG(argmin)                                                                                  \
    ALONG(cummin)                                                                                  \
    ALONG(cummax)                                                                                  \
    ALONG_IN_DTYPE(sum_dim)                                                                        \
    ALONG_IN_DTYPE(prod_dim)                                                                       \
    ALONG_IN_DTYPE(cumsum)                                                                         \
    ALONG_IN_DTYPE(cumprod)                                                                        \
    OP(sum, td, ig_sum(TENSOR(0), DTYPE(1)))                                                       \
    OP(prod, td, ig_prod(TENSOR(0), DTYPE(1)))                                                     \
    OP(max_dim_with_indices, taR, ig_max_dim_with_indices(TENSOR(0), DIM(1), SECOND))              \
    OP(min_dim_with_indices, taR, ig_min_dim_with_indices(TENSOR(0), DIM(1), SECOND))              \
    OP(matmul, ttd, ig_matmul(TENSOR(0), TENSOR(1), DTYPE(2)))                                     \
    OP(conv, ttllllid, ig_conv(TENSOR(0), TENSOR(1), WINDOWS, INTEGER(6), DTYPE(7)))               \
    OP(max_pool, tlllll, ig_max_pool(TENSOR(0), LIST(1), WINDOWS))                                 \
    OP(average_pool, tlllll, ig_average_pool(TENSOR(0), LIST(1), WINDOWS))                         \
    OP(sum_dims, tAd, ig_sum_dims(TENSOR(0), LIST(1), DTYPE(2)))                                   \
    OP(prod_dims, tAd, ig_prod_dims(TENSOR(0), LIST(1), DTYPE(2)))                                 \
    OVER_DIMS(mean_dims)                                                                           \
    OVER_DIMS(max_dims)                                                                            \
    OVER_DIMS(min_dims)                                                                            \
    OVER_DIMS(any_dims)                                                                            \
    OVER_DIMS(all_dims)                                                                            \
    OP(gather, tax, ig_gather(TENSOR(0), DIM(1), TENSOR(2)))                                       \
    OP(select, tax, ig_select(TENSOR(0), DIM(1), TENSOR(2)))                                       \
    OP(scatter_add, taxt, ig_scatter_add(TENSOR(0), DIM(1), TENSOR(2), TENSOR(3)))                 \
    OP(select_add, taxt, ig_select_add(TENSOR(0), DIM(1), TENSOR(2), TENSOR(3)))                   \
    OP(scatter, taxtp, ig_scatter(TENSOR(0), DIM(1), TENSOR(2), TENSOR(3), WORD(4)))               \
    OP(gather_nd, tx, ig_gather_nd(TENSOR(0), TENSOR(1)))                                          \
    OP(scatter_nd, txtp, ig_scatter_nd(TENSOR(0), TENSOR(1), TENSOR(2), WORD(3)))                  \
    OP(bincount, xi, ig_bincount(TENSOR(0), INTEGER(1)))                                           \
    UNARY(nonzero)                                                                                 \
    OP(mask_select, tm, ig_mask_select(TENSOR(0), TENSOR(1)))                                      \
    OP(sort, tao, ig_sort(TENSOR(0), DIM(1), WORD(2)))                                             \
    OP(argsort, tao, ig_argsort(TENSOR(0), DIM(1), WORD(2)))                                       \
    OP(sort_with_indices, taoR, ig_sort_with_indices(TENSOR(0), DIM(1), WORD(2), SECOND))          \
    OP(topk, tai, ig_topk(TENSOR(0), DIM(1), INTEGER(2)))                                          \
    OP(argtopk, tai, ig_argtopk(TENSOR(0), DIM(1), INTEGER(2)))                                    \
    OP(topk_with_indices, taiR, ig_topk_with_indices(TENSOR(0), DIM(1), INTEGER(2), SECOND))       \
    OP(bottomk, tai, ig_bottomk(TENSOR(0), DIM(1), INTEGER(2)))                                    \
    OP(argbottomk, tai, ig_argbottomk(TENSOR(0), DIM(1), INTEGER(2)))                              \
    OP(bottomk_with_indices, taiR, ig_bottomk_with_indices(TENSOR(0), DIM(1), INTEGER(2), SECOND)) \
    OP(searchsorted, tte, ig_searchsorted(TENSOR(0), TENSOR(1), WORD(2)))                          \
    OP(find, tt, ig_find(TENSOR(0), TENSOR(1)))                                                    \
    OP(lexsort, uT, lexsort_by_bits(UNSIGNED(0), TENSORS))                                         \
    OP(unique_with_inverse, tR, ig_unique_with_inverse(TENSOR(0), SECOND))                         \
    OP(repeat_each, tax, ig_repeat_each(TENSOR(0), DIM(1), TENSOR(2)))                             \
    UNARY(unique)                                                                                  \
    UNARY(track)                                                                                   \
    UNARY(detach)                                                                                  \
    OP(gradient, tt, one_gradient(TENSOR(0), TENSOR(1)))

#endif
