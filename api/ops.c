/* The entries of the ops, but for those that take or give several tensors. */
#include "api/entry.h"

/* Of the table's ops, only the powers compute with their scalar as they are recorded. */
#define ENTRY_PUBLIC_1(id, name) IG_QUICK_OP(name, (ig_tensor * x), (IG_NODE(x)))
#define ENTRY_PUBLIC_2(id, name)                                                                   \
    IG_QUICK_OP(name, (ig_tensor * x, ig_tensor * y), (IG_NODE(x), IG_NODE(y)))                    \
    IG_ENTRY(ig_tensor *, name##_scalar)(ig_tensor * x, ig_scalar y) {                             \
        if (IG_OP_##id != IG_OP_POW && IG_OP_##id != IG_OP_POWI)                                   \
            return ig_handle_of(ig_inner_##name##_scalar(IG_NODE(x), y));                          \
        IG_DEFAULT_FLOATS;                                                                         \
        return ig_handle_of(ig_inner_##name##_scalar(IG_NODE(x), y));                              \
    }
#define ENTRY_INTERNAL_1(id, name)
#define ENTRY_INTERNAL_2(id, name)
#define ENTRY_OF_ROW(id, name, arity, domain, visibility, traits)                                  \
    ENTRY_##visibility##_##arity(id, name)

IG_ELEMENTWISE_OPS(ENTRY_OF_ROW)

/* clang-format off */
/* ingot/elementwise.h */
IG_QUICK_OP(cast, (ig_tensor *x, ig_dtype dtype), (IG_NODE(x), dtype))
IG_QUICK_OP(cast_saturating, (ig_tensor *x, ig_dtype dtype), (IG_NODE(x), dtype))
IG_OP(bitcast, (ig_tensor *x, ig_dtype dtype), (IG_NODE(x), dtype))
IG_QUICK_OP(rounding_right_shift, (ig_tensor *x, ig_tensor *y), (IG_NODE(x), IG_NODE(y)))
IG_QUICK_OP(rounding_right_shift_scalar, (ig_tensor *x, ig_scalar y), (IG_NODE(x), y))
IG_QUICK_OP(rounding_doubling_mul, (ig_tensor *x, ig_tensor *y), (IG_NODE(x), IG_NODE(y)))
IG_QUICK_OP(rounding_doubling_mul_scalar, (ig_tensor *x, ig_scalar y), (IG_NODE(x), y))
IG_QUICK_OP(scalar_sub, (ig_scalar x, ig_tensor *y), (x, IG_NODE(y)))
IG_QUICK_OP(scalar_div, (ig_scalar x, ig_tensor *y), (x, IG_NODE(y)))
IG_OP(rsqrt, (ig_tensor *x), (IG_NODE(x)))
IG_OP(sigmoid, (ig_tensor *x), (IG_NODE(x)))
IG_OP(clamp, (ig_tensor *x, ig_scalar min, ig_scalar max), (IG_NODE(x), min, max))
IG_QUICK_OP(clamp_min, (ig_tensor *x, ig_scalar min), (IG_NODE(x), min))
IG_QUICK_OP(clamp_max, (ig_tensor *x, ig_scalar max), (IG_NODE(x), max))
IG_QUICK_OP(mask_where, (ig_tensor *x, ig_tensor *mask, ig_tensor *y),
            (IG_NODE(x), IG_NODE(mask), IG_NODE(y)))
IG_QUICK_OP(mask_fill, (ig_tensor *x, ig_tensor *mask, ig_scalar y), (IG_NODE(x), IG_NODE(mask), y))

/* ingot/create.h */
IG_QUICK_OP(empty, (ig_device *device, ig_dtype dtype, ig_dims shape), (device, dtype, shape))
IG_QUICK_OP(zeros, (ig_device *device, ig_dtype dtype, ig_dims shape), (device, dtype, shape))
IG_QUICK_OP(ones, (ig_device *device, ig_dtype dtype, ig_dims shape), (device, dtype, shape))
IG_QUICK_OP(full, (ig_device *device, ig_dtype dtype, ig_dims shape, ig_scalar value),
            (device, dtype, shape, value))
IG_OP(arange, (ig_device *device, ig_dtype dtype, ig_scalar start, ig_scalar end, ig_scalar step),
      (device, dtype, start, end, step))
IG_OP(random, (ig_device *device, ig_dtype dtype, ig_dims shape, uint64_t seed),
      (device, dtype, shape, seed))
IG_OP(random_uniform,
      (ig_device *device, ig_dtype dtype, ig_dims shape, ig_scalar low, ig_scalar high,
       uint64_t seed), (device, dtype, shape, low, high, seed))
IG_OP(random_bernoulli,
      (ig_device *device, ig_dtype dtype, ig_dims shape, double probability, uint64_t seed),
      (device, dtype, shape, probability, seed))
IG_OP(random_normal,
      (ig_device *device, ig_dtype dtype, ig_dims shape, double mean, double deviation,
       uint64_t seed), (device, dtype, shape, mean, deviation, seed))

/* ingot/shape.h */
IG_QUICK_CALL(ig_dims, shape, (const ig_tensor *x), (IG_NODE(x)))
IG_QUICK_CALL(ig_dtype, dtype_of, (const ig_tensor *x), (IG_NODE(x)))
IG_QUICK_CALL(ig_device *, device_of, (const ig_tensor *x), (IG_NODE(x)))
IG_QUICK_CALL(size_t, byte_count, (const ig_tensor *x), (IG_NODE(x)))
IG_QUICK_OP(reshape, (ig_tensor *x, ig_dims shape), (IG_NODE(x), shape))
IG_QUICK_OP(squeeze, (ig_tensor *x, int dim), (IG_NODE(x), dim))
IG_QUICK_OP(unsqueeze, (ig_tensor *x, int dim), (IG_NODE(x), dim))
IG_QUICK_OP(expand, (ig_tensor *x, ig_dims shape), (IG_NODE(x), shape))
IG_QUICK_OP(permute, (ig_tensor *x, ig_dims dims), (IG_NODE(x), dims))
IG_QUICK_OP(swap_dims, (ig_tensor *x, int first, int second), (IG_NODE(x), first, second))
IG_QUICK_OP(flip, (ig_tensor *x, ig_dims dims), (IG_NODE(x), dims))
IG_QUICK_OP(slice, (ig_tensor *x, ig_slices slices), (IG_NODE(x), slices))
IG_QUICK_OP(slice_dim, (ig_tensor *x, int dim, int64_t start, int64_t end, int64_t step),
            (IG_NODE(x), dim, start, end, step))
IG_QUICK_OP(slice_assign, (ig_tensor *x, ig_slices slices, ig_tensor *y),
            (IG_NODE(x), slices, IG_NODE(y)))
IG_QUICK_OP(unfold, (ig_tensor *x, int dim, int64_t size, int64_t step),
            (IG_NODE(x), dim, size, step))
IG_QUICK_OP(repeat_dim, (ig_tensor *x, int dim, int64_t times), (IG_NODE(x), dim, times))
IG_QUICK_OP(roll, (ig_tensor *x, int dim, int64_t shift), (IG_NODE(x), dim, shift))
IG_QUICK_OP(pad, (ig_tensor *x, ig_dims before, ig_dims after, ig_scalar value),
            (IG_NODE(x), before, after, value))
IG_QUICK_OP(pad_edge, (ig_tensor *x, ig_dims before, ig_dims after), (IG_NODE(x), before, after))
IG_QUICK_OP(pad_wrap, (ig_tensor *x, ig_dims before, ig_dims after), (IG_NODE(x), before, after))
IG_QUICK_OP(pad_reflect, (ig_tensor *x, ig_dims before, ig_dims after), (IG_NODE(x), before, after))

/* ingot/reduce.h */
IG_QUICK_OP(sum, (ig_tensor *x, ig_dtype dtype), (IG_NODE(x), dtype))
IG_QUICK_OP(sum_dim, (ig_tensor *x, int dim, ig_dtype dtype), (IG_NODE(x), dim, dtype))
IG_QUICK_OP(sum_dims, (ig_tensor *x, ig_dims dims, ig_dtype dtype), (IG_NODE(x), dims, dtype))
IG_OP(prod, (ig_tensor *x, ig_dtype dtype), (IG_NODE(x), dtype))
IG_OP(prod_dim, (ig_tensor *x, int dim, ig_dtype dtype), (IG_NODE(x), dim, dtype))
IG_OP(prod_dims, (ig_tensor *x, ig_dims dims, ig_dtype dtype), (IG_NODE(x), dims, dtype))
IG_OP(mean, (ig_tensor *x), (IG_NODE(x)))
IG_OP(mean_dim, (ig_tensor *x, int dim), (IG_NODE(x), dim))
IG_OP(mean_dims, (ig_tensor *x, ig_dims dims), (IG_NODE(x), dims))
IG_QUICK_OP(max, (ig_tensor *x), (IG_NODE(x)))
IG_QUICK_OP(max_dim, (ig_tensor *x, int dim), (IG_NODE(x), dim))
IG_QUICK_OP(max_dims, (ig_tensor *x, ig_dims dims), (IG_NODE(x), dims))
IG_QUICK_OP(min, (ig_tensor *x), (IG_NODE(x)))
IG_QUICK_OP(min_dim, (ig_tensor *x, int dim), (IG_NODE(x), dim))
IG_QUICK_OP(min_dims, (ig_tensor *x, ig_dims dims), (IG_NODE(x), dims))
IG_OP(argmax, (ig_tensor *x, int dim), (IG_NODE(x), dim))
IG_OP(argmin, (ig_tensor *x, int dim), (IG_NODE(x), dim))
IG_QUICK_OP(any, (ig_tensor *x), (IG_NODE(x)))
IG_QUICK_OP(any_dim, (ig_tensor *x, int dim), (IG_NODE(x), dim))
IG_QUICK_OP(any_dims, (ig_tensor *x, ig_dims dims), (IG_NODE(x), dims))
IG_QUICK_OP(all, (ig_tensor *x), (IG_NODE(x)))
IG_QUICK_OP(all_dim, (ig_tensor *x, int dim), (IG_NODE(x), dim))
IG_QUICK_OP(all_dims, (ig_tensor *x, ig_dims dims), (IG_NODE(x), dims))
IG_OP(cumsum, (ig_tensor *x, int dim, ig_dtype dtype), (IG_NODE(x), dim, dtype))
IG_OP(cumprod, (ig_tensor *x, int dim, ig_dtype dtype), (IG_NODE(x), dim, dtype))
IG_OP(cummin, (ig_tensor *x, int dim), (IG_NODE(x), dim))
IG_OP(cummax, (ig_tensor *x, int dim), (IG_NODE(x), dim))
IG_OP(softmax, (ig_tensor *x, int dim), (IG_NODE(x), dim))
IG_OP(log_softmax, (ig_tensor *x, int dim), (IG_NODE(x), dim))
IG_QUICK_OP(matmul, (ig_tensor *x, ig_tensor *y, ig_dtype dtype), (IG_NODE(x), IG_NODE(y), dtype))

/* ingot/windows.h */
IG_OP(conv, (ig_tensor *x, ig_tensor *weights, ig_windows windows, int64_t groups, ig_dtype dtype),
      (IG_NODE(x), IG_NODE(weights), windows, groups, dtype))
IG_OP(max_pool, (ig_tensor *x, ig_dims sizes, ig_windows windows), (IG_NODE(x), sizes, windows))
IG_OP(average_pool, (ig_tensor *x, ig_dims sizes, ig_windows windows), (IG_NODE(x), sizes, windows))

/* ingot/order.h */
IG_OP(sort, (ig_tensor *x, int dim, ig_order order), (IG_NODE(x), dim, order))
IG_OP(argsort, (ig_tensor *x, int dim, ig_order order), (IG_NODE(x), dim, order))
IG_OP(topk, (ig_tensor *x, int dim, int64_t k), (IG_NODE(x), dim, k))
IG_OP(argtopk, (ig_tensor *x, int dim, int64_t k), (IG_NODE(x), dim, k))
IG_OP(bottomk, (ig_tensor *x, int dim, int64_t k), (IG_NODE(x), dim, k))
IG_OP(argbottomk, (ig_tensor *x, int dim, int64_t k), (IG_NODE(x), dim, k))
IG_OP(searchsorted, (ig_tensor *sorted, ig_tensor *values, ig_side side),
      (IG_NODE(sorted), IG_NODE(values), side))
IG_OP(find, (ig_tensor *table, ig_tensor *keys), (IG_NODE(table), IG_NODE(keys)))
IG_OP(unique, (ig_tensor *x), (IG_NODE(x)))

/* ingot/index.h */
IG_QUICK_OP(gather, (ig_tensor *x, int dim, ig_tensor *indices),
            (IG_NODE(x), dim, IG_NODE(indices)))
IG_QUICK_OP(select, (ig_tensor *x, int dim, ig_tensor *indices),
            (IG_NODE(x), dim, IG_NODE(indices)))
IG_OP(gather_nd, (ig_tensor *x, ig_tensor *indices), (IG_NODE(x), IG_NODE(indices)))
IG_OP(scatter, (ig_tensor *x, int dim, ig_tensor *indices, ig_tensor *y, ig_update update),
      (IG_NODE(x), dim, IG_NODE(indices), IG_NODE(y), update))
IG_OP(scatter_add, (ig_tensor *x, int dim, ig_tensor *indices, ig_tensor *y),
      (IG_NODE(x), dim, IG_NODE(indices), IG_NODE(y)))
IG_OP(select_add, (ig_tensor *x, int dim, ig_tensor *indices, ig_tensor *y),
      (IG_NODE(x), dim, IG_NODE(indices), IG_NODE(y)))
IG_OP(scatter_nd, (ig_tensor *x, ig_tensor *indices, ig_tensor *y, ig_update update),
      (IG_NODE(x), IG_NODE(indices), IG_NODE(y), update))
IG_OP(bincount, (ig_tensor *x, int64_t bins), (IG_NODE(x), bins))
IG_OP(repeat_each, (ig_tensor *x, int dim, ig_tensor *counts), (IG_NODE(x), dim, IG_NODE(counts)))
IG_OP(nonzero, (ig_tensor *x), (IG_NODE(x)))
IG_OP(mask_select, (ig_tensor *x, ig_tensor *mask), (IG_NODE(x), IG_NODE(mask)))
/* clang-format on */
