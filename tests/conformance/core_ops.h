/* The ops of tests/cases/README.md. ops.h explains a row. */
#ifndef INGOT_TESTS_CONFORMANCE_CORE_OPS_H
#define INGOT_TESTS_CONFORMANCE_CORE_OPS_H

/* The signatures that many ops share. */
#define UNARY(OP, name) OP(name, t, ig_##name(TENSOR(0)))
#define BINARY(OP, name)                                                                           \
    OP(name, tt, ig_##name(TENSOR(0), TENSOR(1)))                                                  \
    OP(name, tn, ig_##name##_scalar(TENSOR(0), NUMBER(1)))
#define ALONG(OP, name) OP(name, ta, ig_##name(TENSOR(0), DIM(1)))
#define ALONG_IN_DTYPE(OP, name) OP(name, tad, ig_##name(TENSOR(0), DIM(1), DTYPE(2)))

#define CORE_OPS(OP)                                                                               \
    OP(data, dlv, ig_from_data(DEVICE, DTYPE(0), LIST(1), VALUES))                                 \
    OP(noise, dluu, noise_tensor(DEVICE, DTYPE(0), LIST(1), UNSIGNED(2), UNSIGNED(3)))             \
    OP(zeros, dl, ig_zeros(DEVICE, DTYPE(0), LIST(1)))                                             \
    OP(ones, dl, ig_ones(DEVICE, DTYPE(0), LIST(1)))                                               \
    OP(full, dln, ig_full(DEVICE, DTYPE(0), LIST(1), NUMBER(2)))                                   \
    OP(arange, dnnn, ig_arange(DEVICE, DTYPE(0), NUMBER(1), NUMBER(2), NUMBER(3)))                 \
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
    BINARY(OP, add)                                                                                \
    BINARY(OP, sub)                                                                                \
    BINARY(OP, mul)                                                                                \
    BINARY(OP, div)                                                                                \
    BINARY(OP, remainder)                                                                          \
    BINARY(OP, powi)                                                                               \
    BINARY(OP, minimum)                                                                            \
    BINARY(OP, maximum)                                                                            \
    BINARY(OP, bitwise_and)                                                                        \
    BINARY(OP, bitwise_or)                                                                         \
    BINARY(OP, bitwise_xor)                                                                        \
    BINARY(OP, bitwise_left_shift)                                                                 \
    BINARY(OP, bitwise_right_shift)                                                                \
    BINARY(OP, equal)                                                                              \
    BINARY(OP, not_equal)                                                                          \
    BINARY(OP, greater)                                                                            \
    BINARY(OP, greater_equal)                                                                      \
    BINARY(OP, lower)                                                                              \
    BINARY(OP, lower_equal)                                                                        \
    UNARY(OP, neg)                                                                                 \
    UNARY(OP, abs)                                                                                 \
    UNARY(OP, sign)                                                                                \
    UNARY(OP, bitwise_not)                                                                         \
    UNARY(OP, mean)                                                                                \
    UNARY(OP, max)                                                                                 \
    UNARY(OP, min)                                                                                 \
    UNARY(OP, any)                                                                                 \
    UNARY(OP, all)                                                                                 \
    ALONG(OP, mean_dim)                                                                            \
    ALONG(OP, max_dim)                                                                             \
    ALONG(OP, min_dim)                                                                             \
    ALONG(OP, any_dim)                                                                             \
    ALONG(OP, all_dim)                                                                             \
    ALONG(OP, argmax)                                                                              \
    ALONG(OP, argmin)                                                                              \
    ALONG(OP, cummin)                                                                              \
    ALONG(OP, cummax)                                                                              \
    ALONG_IN_DTYPE(OP, sum_dim)                                                                    \
    ALONG_IN_DTYPE(OP, prod_dim)                                                                   \
    ALONG_IN_DTYPE(OP, cumsum)                                                                     \
    ALONG_IN_DTYPE(OP, cumprod)                                                                    \
    OP(clamp, tnn, ig_clamp(TENSOR(0), NUMBER(1), NUMBER(2)))                                      \
    OP(clamp_min, tn, ig_clamp_min(TENSOR(0), NUMBER(1)))                                          \
    OP(clamp_max, tn, ig_clamp_max(TENSOR(0), NUMBER(1)))                                          \
    OP(mask_where, tmt, ig_mask_where(TENSOR(0), TENSOR(1), TENSOR(2)))                            \
    OP(mask_fill, tmn, ig_mask_fill(TENSOR(0), TENSOR(1), NUMBER(2)))                              \
    OP(cast, td, ig_cast(TENSOR(0), DTYPE(1)))                                                     \
    OP(sum, td, ig_sum(TENSOR(0), DTYPE(1)))                                                       \
    OP(prod, td, ig_prod(TENSOR(0), DTYPE(1)))                                                     \
    OP(max_dim_with_indices, taR, ig_max_dim_with_indices(TENSOR(0), DIM(1), SECOND))              \
    OP(min_dim_with_indices, taR, ig_min_dim_with_indices(TENSOR(0), DIM(1), SECOND))              \
    OP(gather, tax, ig_gather(TENSOR(0), DIM(1), TENSOR(2)))                                       \
    OP(select, tax, ig_select(TENSOR(0), DIM(1), TENSOR(2)))                                       \
    OP(scatter_add, taxt, ig_scatter_add(TENSOR(0), DIM(1), TENSOR(2), TENSOR(3)))                 \
    OP(select_add, taxt, ig_select_add(TENSOR(0), DIM(1), TENSOR(2), TENSOR(3)))                   \
    OP(sort, tao, ig_sort(TENSOR(0), DIM(1), WORD(2)))                                             \
    OP(argsort, tao, ig_argsort(TENSOR(0), DIM(1), WORD(2)))                                       \
    OP(sort_with_indices, taoR, ig_sort_with_indices(TENSOR(0), DIM(1), WORD(2), SECOND))          \
    OP(topk, tai, ig_topk(TENSOR(0), DIM(1), INTEGER(2)))                                          \
    OP(argtopk, tai, ig_argtopk(TENSOR(0), DIM(1), INTEGER(2)))                                    \
    OP(matmul, ttd, ig_matmul(TENSOR(0), TENSOR(1), DTYPE(2)))

#endif
