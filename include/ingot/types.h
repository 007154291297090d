/* Handles, dtypes, statuses, and the small values that calls take. */
#ifndef INGOT_TYPES_H
#define INGOT_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#include <type_traits>
#define IG_LINKAGE extern "C"
#define IG_LITERAL(type, ...) (type{__VA_ARGS__})
#else
#define IG_LINKAGE extern
#define IG_LITERAL(type, ...) ((type){__VA_ARGS__})
#endif

#define IG_API IG_LINKAGE __attribute__((visibility("default")))
#define IG_MUST_CHECK __attribute__((warn_unused_result))

typedef struct ig_context ig_context;
typedef struct ig_device ig_device;
typedef struct ig_tensor ig_tensor;

/* The constants start at 64, so that a dim passed in place of a dtype is refused. */
typedef enum ig_dtype {
    IG_NO_DTYPE = 0, /* what ig_dtype_of gives for NULL */
    IG_BOOL = 64,    /* one byte, 0 or 1 */
    IG_I8,
    IG_I16,
    IG_I32,
    IG_I64,
    IG_U8,
    IG_U16,
    IG_U32,
    IG_U64,
    IG_F32,
    IG_F64,
    IG_F16, /* these two are data: they can be moved and cast, but not computed with */
    IG_BF16
} ig_dtype;

/* The dtype's name, such as "i32", or "invalid". */
IG_API const char *ig_dtype_name(ig_dtype dtype);
/* The bytes in one element, or 0 for what is not a dtype. */
IG_API size_t ig_dtype_size(ig_dtype dtype);

typedef enum ig_status {
    IG_OK = 0,
    IG_BAD_ARGUMENT, /* the call was refused */
    IG_DATA_FAULT,   /* a zero divisor, negative exponent or bad index in the data */
    IG_NO_MEMORY,
    IG_NO_DEVICE,   /* no such device, or its driver is missing */
    IG_DEVICE_LOST, /* the device or its compiler failed */
    IG_IO_ERROR     /* a file or stream could not be read or written */
} ig_status;

/* The status of this thread's latest failure. Calls that succeed leave it as it is. */
IG_API ig_status ig_error_status(void);
/* What failed and how to mend it; "" if nothing has. Valid until this thread's next failure. */
IG_API const char *ig_error_message(void);
/* Sets this thread's error back to IG_OK. */
IG_API void ig_error_clear(void);

#define IG_MAX_RANK 8

/* A shape, or a list of axes or strides. Write IG_DIMS(2, 3) or IG_NO_DIMS, or fill one in. */
typedef struct ig_dims {
    int rank;
    int64_t values[IG_MAX_RANK];
} ig_dims;

/* The elements [start, end) of one dimension. Negative bounds count from the end, and both are
 * clamped to the size. A negative step walks that same range from its last element. */
typedef struct ig_range {
    int64_t start, end, step;
} ig_range;

#define IG_END INT64_MAX

/* A range for each leading dimension: IG_SLICES({0, IG_END, 1}, {-3, -1, -1}). */
typedef struct ig_slices {
    int rank;
    ig_range ranges[IG_MAX_RANK];
} ig_slices;

#define IG_NO_DIMS IG_LITERAL(ig_dims, 0, {0})

#ifdef __cplusplus
template <typename... Sizes> inline ig_dims ig_dims_of(Sizes... sizes) {
    return ig_dims{static_cast<int>(sizeof...(sizes)), {static_cast<int64_t>(sizes)...}};
}
template <size_t Rank> inline ig_slices ig_slices_of(const ig_range (&ranges)[Rank]) {
    static_assert(Rank <= IG_MAX_RANK, "too many ranges");
    ig_slices slices{static_cast<int>(Rank), {}};
    for (size_t dim = 0; dim < Rank; dim++) slices.ranges[dim] = ranges[dim];
    return slices;
}
#define IG_DIMS(...) ig_dims_of(__VA_ARGS__)
#define IG_SLICES(...) ig_slices_of({__VA_ARGS__})
#else
#define IG_COUNT(type, ...) ((int)(sizeof((type[]){__VA_ARGS__}) / sizeof(type)))
#define IG_DIMS(...) IG_LITERAL(ig_dims, IG_COUNT(int64_t, __VA_ARGS__), {__VA_ARGS__})
#define IG_SLICES(...) IG_LITERAL(ig_slices, IG_COUNT(ig_range, __VA_ARGS__), {__VA_ARGS__})
#endif

typedef enum ig_scalar_kind { IG_SCALAR_SIGNED, IG_SCALAR_UNSIGNED, IG_SCALAR_REAL } ig_scalar_kind;

/* A number that stands for an element: any i64, u64 or double. Callers write a plain number, which
 * a macro of the op's name (in C++, a constructor) converts. */
typedef struct ig_scalar {
    ig_scalar_kind kind;
    union {
        int64_t i64;
        uint64_t u64;
        double f64;
    } as;
#ifdef __cplusplus
    ig_scalar() = default;
    template <typename Number,
              typename = typename std::enable_if<std::is_arithmetic<Number>::value>::type>
    ig_scalar(Number number) {
        if (std::is_floating_point<Number>::value) {
            kind = IG_SCALAR_REAL;
            as.f64 = static_cast<double>(number);
        } else {
            kind = std::is_signed<Number>::value ? IG_SCALAR_SIGNED : IG_SCALAR_UNSIGNED;
            as.u64 = static_cast<uint64_t>(number);
        }
    }
#endif
} ig_scalar;

#ifdef __cplusplus
#define IG_SCALAR(number) (ig_scalar(number))
#else
static inline ig_scalar ig_scalar_signed(int64_t number) {
    return (ig_scalar){IG_SCALAR_SIGNED, {.i64 = number}};
}
static inline ig_scalar ig_scalar_unsigned(uint64_t number) {
    return (ig_scalar){IG_SCALAR_UNSIGNED, {.u64 = number}};
}
static inline ig_scalar ig_scalar_real(double number) {
    return (ig_scalar){IG_SCALAR_REAL, {.f64 = number}};
}
static inline ig_scalar ig_scalar_same(ig_scalar number) { return number; }

/* There is no default case, so a tensor in place of a number does not compile. */
/* clang-format off */
#define IG_SCALAR(number)                                                                          \
    _Generic((number),                                                                             \
        bool: ig_scalar_signed, char: ig_scalar_signed, signed char: ig_scalar_signed,             \
        short: ig_scalar_signed, int: ig_scalar_signed, long: ig_scalar_signed,                    \
        long long: ig_scalar_signed, unsigned char: ig_scalar_unsigned,                            \
        unsigned short: ig_scalar_unsigned, unsigned: ig_scalar_unsigned,                          \
        unsigned long: ig_scalar_unsigned, unsigned long long: ig_scalar_unsigned,                 \
        float: ig_scalar_real, double: ig_scalar_real, ig_scalar: ig_scalar_same)(number)
/* clang-format on */
#endif

#endif
