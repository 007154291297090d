#include "ingot/elementwise.h"

#include <math.h>

#include "graph/core/record.h"
#include "graph/ops/half.h"

static inline ig_dtype result_dtype(ig_op op, const ig_tensor *x) {
    return ig_op_has(op, IG_GIVES_BOOL) ? IG_BOOL : x->header.dtype;
}

static bool check_domain(const char *name, ig_op op, const ig_tensor *x) {
    if (!ig_op_has(op, IG_ON_INTEGERS)) return ig_check_float(name, x);
    return ig_op_has(op, IG_ON_FLOATS | IG_EXPONENT)
               ? ig_check_number(name, x, ig_op_has(op, IG_TAKES_BOOL))
               : ig_check_integer(name, x, ig_op_has(op, IG_TAKES_BOOL));
}

/* Whether the op's row takes the dtype. check_domain also allows powi on floats. */
static inline bool is_in_domain(ig_op op, ig_dtype dtype) {
    if (ig_is_integer(dtype)) return ig_op_has(op, IG_ON_INTEGERS);
    if (ig_is_float(dtype)) return ig_op_has(op, IG_ON_FLOATS);
    return dtype == IG_BOOL && ig_op_has(op, IG_TAKES_BOOL);
}

static inline bool check_operand(const char *name, ig_op op, const ig_tensor *x) {
    if (!x) ig_fail_null(name);
    return x && (is_in_domain(op, x->header.dtype) || check_domain(name, op, x));
}

static inline ig_tensor *record_unary(const char *name, ig_op op, ig_dtype dtype, ig_tensor *x) {
    return ig_record_inline(&(ig_node_recipe){.name = name,
                                              .device = x->device,
                                              .op = op,
                                              .dtype = dtype,
                                              .rank = x->header.rank,
                                              .shape = x->shape,
                                              .input_count = 1,
                                              .inputs = &x});
}

__attribute__((always_inline)) static inline ig_tensor *
record_with_scalar(const char *name, ig_op op, ig_tensor *x, ig_bits y) {
    return ig_record_inline(&(ig_node_recipe){.name = name,
                                              .device = x->device,
                                              .op = op,
                                              .dtype = result_dtype(op, x),
                                              .rank = x->header.rank,
                                              .shape = x->shape,
                                              .parameter_count = 1,
                                              .parameters = (int64_t[]){(int64_t)y},
                                              .input_count = 2,
                                              .inputs = (ig_tensor *[]){x, NULL}});
}

ig_tensor *ig_record_unary(const char *name, ig_op op, ig_tensor *x) {
    return x ? record_unary(name, op, x->header.dtype, x) : NULL;
}

ig_tensor *ig_record_with_scalar(const char *name, ig_op op, ig_tensor *x, ig_bits y) {
    return x ? record_with_scalar(name, op, x, y) : NULL;
}

static ig_tensor *unary(ig_op op, ig_tensor *x) {
    const char *name = ig_ops[op].name;
    return check_operand(name, op, x) ? record_unary(name, op, x->header.dtype, x) : NULL;
}

__attribute__((always_inline)) static inline ig_tensor *record_binary(const char *name, ig_op op,
                                                                      ig_tensor *x, ig_tensor *y,
                                                                      int rank,
                                                                      const int64_t *shape) {
    return ig_record_inline(&(ig_node_recipe){.name = name,
                                              .device = x->device,
                                              .op = op,
                                              .dtype = result_dtype(op, x),
                                              .rank = rank,
                                              .shape = shape,
                                              .input_count = 2,
                                              .inputs = (ig_tensor *[]){x, y}});
}

__attribute__((noinline)) static ig_tensor *any_binary(ig_op op, ig_tensor *x, ig_tensor *y) {
    const char *name = ig_ops[op].name;
    if (!y) return ig_refuse_null(name);
    if (!check_operand(name, op, x)) return NULL;
    if (op == IG_OP_POWI && ig_is_float(x->header.dtype)) op = IG_OP_POW;
    ig_dims shape;
    ig_load_shape(&shape, x);
    if (!ig_check_alike(name, x, y) || !ig_check_broadcast(name, &shape, y)) return NULL;
    return record_binary(name, op, x, y, shape.rank, shape.values);
}

/* Operands of one dtype and shape take a fast path. */
static ig_tensor *binary(ig_op op, ig_tensor *x, ig_tensor *y) {
    if (x && y && x->device == y->device && x->header.dtype == y->header.dtype &&
        is_in_domain(op, x->header.dtype) && ig_same_shape(x, y))
        return record_binary(ig_ops[op].name, op, x, y, x->header.rank, x->shape);
    return any_binary(op, x, y);
}

/* A comparison with a number beyond the dtype has one answer. It is still recorded as a comparison
 * of x, so that a fault in x is not hidden. */
static ig_tensor *compare_beyond(const char *name, ig_op op, ig_tensor *x, bool number_is_above) {
    bool answer = op == IG_OP_NOT_EQUAL;
    if (op == IG_OP_LOWER || op == IG_OP_LOWER_EQUAL) answer = number_is_above;
    if (op == IG_OP_GREATER || op == IG_OP_GREATER_EQUAL) answer = !number_is_above;
    return ig_record_with_scalar(name, answer ? IG_OP_GREATER_EQUAL : IG_OP_LOWER, x,
                                 (ig_bits)ig_lowest(x->header.dtype));
}

/* An exponent that the dtype holds, with the same wrapped powers. Those of odd bases repeat every
 * 2^(bits - 2), and those of even bases are all 0 by then. */
static ig_bits reduce_exponent(ig_dtype dtype, ig_wide exponent) {
    ig_bits period = (ig_bits)1 << (8 * ig_width(dtype) - 2);
    return ig_holds(dtype, exponent) ? (ig_bits)exponent : period + (ig_bits)exponent % period;
}

static ig_tensor *with_amount(const char *name, ig_op op, ig_tensor *x, ig_scalar y,
                              ig_wide value) {
    ig_dtype dtype = x->header.dtype;
    bool shifts = ig_op_has(op, IG_SHIFTS);
    if (value < 0 ||
        (y.kind == IG_SCALAR_REAL && y.as.u64 == ig_infinity_bits(ig_format_of(IG_F64))))
        return ig_refuse("%s: the %s for %s is %s; use an integer of 0 or more", name,
                         shifts ? "amount" : "exponent", ig_show(x).text, ig_show_scalar(y).text);
    ig_bits masked = (ig_bits)value & (ig_bits)(8 * ig_width(dtype) - 1);
    return ig_record_with_scalar(name, op, x, shifts ? masked : reduce_exponent(dtype, value));
}

/* Whether the value fits the integer dtype's width with the other signedness. */
static bool fits_width(ig_dtype dtype, ig_wide value) {
    return dtype != IG_BOOL &&
           ig_holds(ig_integer_dtype(ig_width(dtype), !ig_is_signed(dtype)), value);
}

/* A few products cost far less than pow, and lose no more than it does. */
static ig_tensor *float_power(const char *name, ig_tensor *x, ig_bits exponent) {
    double value = ig_float_value(x->header.dtype, exponent);
    if (value != 2 && value != 3 && value != 4)
        return ig_record_with_scalar(name, IG_OP_POW, x, exponent);
    ig_composite composite = ig_composite_begin(name, x->device);
    ig_tensor *square = ig_mul(x, x);
    return ig_composite_end(composite,
                            value == 2 ? square : ig_mul(square, value == 3 ? x : square));
}

/* An odd exponent that the dtype rounds would become even, and lose the sign of a negative base. So
 * one factor is taken apart. */
static ig_tensor *large_odd_power(const char *name, ig_tensor *x, ig_wide exponent) {
    ig_wide even = exponent > 0 ? exponent - 1 : exponent + 1;
    ig_composite composite = ig_composite_begin(name, x->device);
    ig_tensor *rest = float_power(name, x, ig_float_bits(x->header.dtype, (double)even));
    return ig_composite_end(composite, exponent > 0 ? ig_mul(rest, x) : ig_div(rest, x));
}

static ig_tensor *float_with_scalar(const char *name, ig_op op, ig_tensor *x, ig_scalar y) {
    ig_bits bits;
    ig_wide whole = 0;
    if (op == IG_OP_POWI && !ig_check_whole(name, y, &whole)) return NULL;
    if (!ig_check_scalar(name, x->header.dtype, y, &bits)) return NULL;
    if (whole % 2 && whole != (ig_wide)ig_float_value(x->header.dtype, bits))
        return large_odd_power(name, x, whole);
    return op == IG_OP_POWI || op == IG_OP_POW ? float_power(name, x, bits)
                                               : ig_record_with_scalar(name, op, x, bits);
}

static ig_tensor *with_any_scalar(const char *name, ig_op op, ig_tensor *x, ig_scalar y) {
    if (!check_operand(name, op, x)) return NULL;
    ig_dtype dtype = x->header.dtype;
    if (ig_is_float(dtype)) return float_with_scalar(name, op, x, y);
    ig_wide value = y.as.i64;
    if (y.kind != IG_SCALAR_SIGNED && !ig_check_whole(name, y, &value)) return NULL;
    if (ig_op_has(op, IG_SHIFTS | IG_EXPONENT)) return with_amount(name, op, x, y, value);
    if (value == 0 && ig_op_has(op, IG_DIVIDES))
        return ig_refuse("%s: the divisor for %s is 0; use any other", name, ig_show(x).text);
    if (ig_holds(dtype, value)) return ig_record_with_scalar(name, op, x, (ig_bits)value);
    if (ig_op_has(op, IG_GIVES_BOOL)) return compare_beyond(name, op, x, value > 0);
    if (ig_op_has(op, IG_TAKES_BOOL) && fits_width(dtype, value))
        return ig_record_with_scalar(name, op, x, ig_wrap_bits(dtype, (ig_bits)value));
    return ig_refuse_scalar(name, dtype, y);
}

/* Whether the scalar needs no more than converting, as most do. */
static inline bool is_plain_scalar(ig_op op, ig_dtype dtype, ig_scalar y, ig_bits *bits) {
    if (ig_op_has(op, IG_SHIFTS | IG_SLOW) || !is_in_domain(op, dtype)) return false;
    *bits = y.as.u64;
    if (!ig_is_float(dtype)) return y.kind == IG_SCALAR_SIGNED && ig_holds(dtype, y.as.i64);
    return (unsigned)y.kind <= IG_SCALAR_REAL && ig_round_scalar(dtype, y, bits);
}

static ig_tensor *with_scalar(const char *name, ig_op op, ig_tensor *x, ig_scalar y) {
    ig_bits bits;
    return x && is_plain_scalar(op, x->header.dtype, y, &bits)
               ? record_with_scalar(name, op, x, bits)
               : with_any_scalar(name, op, x, y);
}

#define DEFINE_PUBLIC_1(id, name)                                                                  \
    ig_tensor *ig_##name(ig_tensor *x) { return unary(IG_OP_##id, x); }
#define DEFINE_PUBLIC_2(id, name)                                                                  \
    ig_tensor *ig_##name(ig_tensor *x, ig_tensor *y) { return binary(IG_OP_##id, x, y); }          \
    ig_tensor *(ig_##name##_scalar)(ig_tensor * x, ig_scalar y) {                                  \
        return with_scalar(#name "_scalar", IG_OP_##id, x, y);                                     \
    }
#define DEFINE_INTERNAL_1(id, name)
#define DEFINE_INTERNAL_2(id, name)
#define DEFINE_ROW(id, name, arity, domain, visibility, traits)                                    \
    DEFINE_##visibility##_##arity(id, name)

IG_ELEMENTWISE_OPS(DEFINE_ROW)

static ig_tensor *scalar_first(const char *name, ig_op op, ig_scalar x, ig_tensor *y) {
    ig_bits bits;
    if (!check_operand(name, op, y) || !ig_check_scalar(name, y->header.dtype, x, &bits))
        return NULL;
    return ig_record(&(ig_node_recipe){.name = name,
                                       .device = y->device,
                                       .op = op,
                                       .dtype = y->header.dtype,
                                       .rank = y->header.rank,
                                       .shape = y->shape,
                                       .parameter_count = 1,
                                       .parameters = (int64_t[]){(int64_t)bits},
                                       .input_count = 2,
                                       .inputs = (ig_tensor *[]){NULL, y}});
}

ig_tensor *(ig_scalar_sub)(ig_scalar x, ig_tensor *y) {
    return scalar_first("scalar_sub", IG_OP_SUB, x, y);
}

ig_tensor *(ig_scalar_div)(ig_scalar x, ig_tensor *y) {
    return scalar_first("scalar_div", IG_OP_DIV, x, y);
}

/* One side of a clamp. A bound beyond the dtype's range becomes the dtype's own limit. */
static ig_tensor *bound(const char *name, ig_op op, ig_tensor *x, ig_scalar limit) {
    if (!check_operand(name, op, x)) return NULL;
    ig_dtype dtype = x->header.dtype;
    if (ig_is_float(dtype)) return float_with_scalar(name, op, x, limit);
    ig_wide value;
    if (!ig_check_whole(name, limit, &value)) return NULL;
    if (ig_holds(dtype, value)) return ig_record_with_scalar(name, op, x, (ig_bits)value);
    if ((value > 0) != (op == IG_OP_MINIMUM)) return ig_refuse_scalar(name, dtype, limit);
    return ig_record_with_scalar(name, op, x, ig_identity(op, dtype));
}

ig_tensor *(ig_clamp_min)(ig_tensor *x, ig_scalar min) {
    return bound("clamp_min", IG_OP_MAXIMUM, x, min);
}

ig_tensor *(ig_clamp_max)(ig_tensor *x, ig_scalar max) {
    return bound("clamp_max", IG_OP_MINIMUM, x, max);
}

/* Two integers may differ although they round to one double. */
static bool is_above_as_whole(ig_scalar x, ig_scalar y) {
    ig_wide first, second;
    return ig_whole_scalar(x, &first) && ig_whole_scalar(y, &second) && first > second;
}

ig_tensor *(ig_clamp)(ig_tensor *x, ig_scalar min, ig_scalar max) {
    const char *name = "clamp";
    double low, high;
    if (!check_operand(name, IG_OP_MAXIMUM, x) || !ig_check_real(name, min, &low) ||
        !ig_check_real(name, max, &high))
        return NULL;
    if (low > high || (low == high && is_above_as_whole(min, max)))
        return ig_refuse("clamp: min %s is above max %s for %s; pass the lower bound first",
                         ig_show_scalar(min).text, ig_show_scalar(max).text, ig_show(x).text);
    ig_composite composite = ig_composite_begin(name, x->device);
    return ig_composite_end(composite,
                            bound(name, IG_OP_MINIMUM, bound(name, IG_OP_MAXIMUM, x, min), max));
}

/* y is NULL if `bits` stands in for it. */
static ig_tensor *where(const char *name, ig_tensor *x, ig_tensor *mask, ig_tensor *y,
                        ig_bits bits) {
    ig_dims shape;
    ig_load_shape(&shape, x);
    if (!ig_check_mask(name, x, mask) ||
        (!ig_same_shape(x, mask) && !ig_check_broadcast(name, &shape, mask)) ||
        (y && !ig_same_shape(x, y) && !ig_check_broadcast(name, &shape, y)))
        return NULL;
    return ig_record_inline(&(ig_node_recipe){.name = name,
                                              .device = x->device,
                                              .op = IG_OP_WHERE,
                                              .dtype = x->header.dtype,
                                              .rank = shape.rank,
                                              .shape = shape.values,
                                              .parameter_count = !y,
                                              .parameters = (int64_t[]){(int64_t)bits},
                                              .input_count = 3,
                                              .inputs = (ig_tensor *[]){mask, y, x}});
}

ig_tensor *ig_mask_where(ig_tensor *x, ig_tensor *mask, ig_tensor *y) {
    const char *name = "mask_where";
    if (!x || !mask || !y) return ig_refuse_null(name);
    return ig_check_alike(name, x, y) ? where(name, x, mask, y, 0) : NULL;
}

ig_tensor *(ig_mask_fill)(ig_tensor *x, ig_tensor *mask, ig_scalar y) {
    const char *name = "mask_fill";
    if (!x || !mask) return ig_refuse_null(name);
    ig_bits bits;
    return ig_check_scalar(name, x->header.dtype, y, &bits) ? where(name, x, mask, NULL, bits)
                                                            : NULL;
}

ig_tensor *ig_cast(ig_tensor *x, ig_dtype dtype) {
    const char *name = "cast";
    if (!x) return ig_refuse_null(name);
    if (!ig_check_dtype(name, dtype)) return NULL;
    if (dtype != x->header.dtype && (ig_is_half(dtype) || ig_is_half(x->header.dtype)))
        return ig_cast_half(x, dtype);
    return record_unary(name, IG_OP_CAST, dtype, x);
}

ig_tensor *ig_record_as(ig_tensor *x, ig_dtype dtype) {
    return !x || x->header.dtype == dtype ? x : ig_cast(x, dtype);
}

ig_tensor *ig_record_reinterpret(ig_tensor *x, ig_dtype dtype) {
    return x ? record_unary("reinterpret", IG_OP_REINTERPRET, dtype, x) : NULL;
}
