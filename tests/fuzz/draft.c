#include "tests/fuzz/draft.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/conformance/tokens.h"
#include "tests/support/noise.h"
#include "tests/support/tool.h"

uint64_t draw(draft *self) { return noise_at(self->seed, self->draws++); }
int64_t below(draft *self, int64_t limit) {
    return limit > 0 ? (int64_t)(draw(self) % (uint64_t)limit) : 0;
}
bool chance(draft *self, int percent) { return below(self, 100) < percent; }

void start_draft(draft *self, ig_context *context, uint64_t seed) {
    *self = (draft){.recorder = {.context = context,
                                 .device = ig_device_get(context, "reference"),
                                 .stepping = FIRST_STEP_ONLY},
                    .scope = ig_scope_begin(context),
                    .seed = noise_at(seed, 0)};
}

void set_budget(draft *self, int64_t budget, element_bounds bounds) {
    if (budget < bounds.least) budget = bounds.least;
    self->budget = budget < bounds.most ? budget : bounds.most;
}

program finish_draft(draft *self) {
    script_clear(&self->recorder);
    ig_scope_end(self->scope);
    return self->result;
}

static ig_tensor *tensor_at(const draft *self, int tensor) {
    return tensor == NONE ? NULL : self->tensors[tensor];
}

ig_dims shape_of(const draft *self, int tensor) { return ig_shape(tensor_at(self, tensor)); }
ig_dtype dtype_of(const draft *self, int tensor) { return ig_dtype_of(tensor_at(self, tensor)); }

int64_t element_count(ig_dims shape) {
    int64_t count = 1;
    for (int dim = 0; dim < shape.rank; dim++) count *= shape.values[dim];
    return count;
}

static bool fits_budget(const draft *self, ig_dims shape) {
    return element_count(shape) <= 4 * self->budget;
}

static void mark_used(draft *self, const char *op) {
    token_list tokens = split_line(op);
    for (size_t i = 0; i < tokens.count; i++)
        if (tensor_number(tokens.items[i]) >= 0) self->used[tensor_number(tokens.items[i])] = true;
    free(tokens.items);
}

static bool starts_with_any(const char *op, const char *const *names) {
    while (*names && strncmp(op, *names, strlen(*names)) != 0) names++;
    return *names;
}

/* Devices agree only to a tolerance on these, if the result is a float. A sum in f64 of integers of
 * up to 16 bits, or of their products, is exact in any order. */
static bool is_inexact(const draft *self, const char *op, int result) {
    static const char *const sums[] = {"sum", "cumsum", "matmul", "conv", NULL};
    static const char *const others[] = {
        "prod",    "cumprod",       "mean",        "exp ",       "log ",     "tanh",
        "pow",     "random_normal", "scatter_add", "select_add", "gradient", "average_pool",
        "expm1",   "log1p",         "sin ",        "cos ",       "erf",      "sigmoid",
        "softmax", "log_softmax",   NULL};
    if (!is_float(dtype_of(self, result))) return false;
    if (starts_with_any(op, others)) return true;
    if (starts_with_any(op, (const char *[]){"scatter", NULL})) return strstr(op, " add");
    if (!starts_with_any(op, sums) || self->sums_are_exact) return false;
    bool exact = dtype_of(self, result) == IG_F64;
    token_list tokens = split_line(op);
    for (size_t i = 1; i < tokens.count; i++) {
        int input = tensor_number(tokens.items[i]);
        exact &= input < 0 || ig_dtype_size(dtype_of(self, input)) <= 2;
    }
    free(tokens.items);
    return !exact;
}

static ig_tensor *find_tensor(const draft *self, int tensor) {
    char name[16];
    snprintf(name, sizeof name, "t%d", tensor);
    return script_find(&self->recorder, name);
}

int record_op(draft *self, int results, const char *op) {
    if (self->count + results > MAX_TENSORS) return NONE;
    text line = {0};
    for (int i = 0; i < results; i++) append(&line, "t%d ", self->count + i);
    append(&line, "= %s", op);
    bool kept = script_run(&self->recorder, line.chars);
    for (int i = self->count; kept && i < self->count + results; i++) {
        self->tensors[i] = find_tensor(self, i);
        kept = fits_budget(self, shape_of(self, i)) && !is_inexact(self, op, i);
    }
    if (!kept) {
        free(line.chars);
        return NONE;
    }
    mark_used(self, op);
    add_line(&self->result, &line);
    self->count += results;
    return self->count - results;
}

int emit(draft *self, const char *format, ...) {
    char op[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(op, sizeof op, format, arguments);
    va_end(arguments);
    return record_op(self, 1, op);
}

bool emit_statement(draft *self, const char *format, ...) {
    char statement[64];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(statement, sizeof statement, format, arguments);
    va_end(arguments);
    if (!script_run(&self->recorder, statement)) return false;
    add_line(&self->result, &(text){copy_text(statement), strlen(statement)});
    for (int tensor = 0; tensor < self->count; tensor++) /* it may have replaced or ended some */
        if (self->tensors[tensor]) self->tensors[tensor] = find_tensor(self, tensor);
    return true;
}

void add_statement(draft *self, const char *keyword, const int *tensors, int count) {
    if (count == 0) return;
    text line = {0};
    append(&line, "%s", keyword);
    for (int i = 0; i < count; i++) append(&line, " t%d", tensors[i]);
    add_line(&self->result, &line);
}

ig_dtype any_dtype(draft *self) {
    if (self->favourite && chance(self, 40)) return self->favourite;
    if (chance(self, 10)) return chance(self, 50) ? IG_F32 : IG_F64;
    return (ig_dtype)(IG_BOOL + below(self, IG_U64 - IG_BOOL + 1));
}

int64_t any_size(draft *self, int64_t limit) {
    if (chance(self, 1)) return 0;
    if (limit < 2) return 1;
    int64_t size;
    if (chance(self, 30)) {
        size = 1 + below(self, 5);
    } else if (chance(self, 60)) {
        size = INT64_C(1) << below(self, 64 - __builtin_clzll((uint64_t)limit));
        size *= 1 + below(self, 3);
        size += below(self, 3) - 1;
    } else {
        size = 1 + below(self, limit);
    }
    return size > 0 && size <= limit ? size : limit - below(self, 2);
}

ig_dims any_order(draft *self, int rank) {
    ig_dims order = {rank, {0}};
    for (int dim = 0; dim < rank; dim++) {
        int64_t other = below(self, dim + 1);
        order.values[dim] = order.values[other];
        order.values[other] = dim;
    }
    return order;
}

ig_dims any_shape(draft *self) {
    static const int ranks[] = {1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 4};
    if (self->budget >= 600 && chance(self, 20)) { /* an image, with rows of a vector or more */
        int64_t width = 64 + any_size(self, self->budget / (chance(self, 70) ? 64 : 4));
        return IG_DIMS(self->budget / width - below(self, 2), width);
    }
    int rank = chance(self, 5) ? (int)below(self, IG_MAX_RANK + 1) : ONE_OF(self, ranks);
    ig_dims shape = {rank, {0}}, order = any_order(self, rank);
    int64_t room = self->budget;
    for (int i = 0; i < rank; i++) {
        bool fills = i == rank - 1 && room > 3 && chance(self, 50);
        int64_t size = fills ? room - below(self, room / 2) : any_size(self, room);
        if (i < rank - 1 && size * size > room && chance(self, 70)) size = any_size(self, 70);
        shape.values[order.values[i]] = size = size < room ? size : room;
        if (size) room /= size;
    }
    return shape;
}

static uint64_t any_bits(draft *self, int width) {
    uint64_t nearby = (uint64_t)(below(self, 3) - 1);
    switch (below(self, 8)) {
    case 0: return (UINT64_C(1) << (width - 1)) + nearby;
    case 1: return (UINT64_C(1) << below(self, width)) + nearby;
    case 2: return -(UINT64_C(1) << below(self, width)) + nearby;
    case 3: return draw(self);
    case 4: return (uint64_t)below(self, 300);
    case 5: return nearby;
    default: return (uint64_t)below(self, 10);
    }
}

void append_value(draft *self, text *line, ig_dtype dtype) {
    static const char *const reals[] = {"0",
                                        "-0.0",
                                        "0.99",
                                        "-1.5",
                                        "127.5",
                                        "-129",
                                        "256",
                                        "65535.9",
                                        "2147483648",
                                        "-2147483649",
                                        "4294967296",
                                        "16777217",
                                        "9.223372036854776e18",
                                        "-9.3e18",
                                        "1.9e19",
                                        "1e-40",
                                        "inf",
                                        "-inf"};
    if (is_float(dtype)) {
        append(line, " %s", ONE_OF(self, reals));
        return;
    }
    uint64_t bits =
        dtype == IG_BOOL ? draw(self) % 2 : any_bits(self, 8 * (int)ig_dtype_size(dtype));
    append(line, " %s", format_element(dtype, &bits).text);
}

int any_tensor(draft *self) {
    for (int attempt = 0; attempt < 8 && self->count; attempt++) {
        int tensor = chance(self, 65) ? self->count - 1 : (int)below(self, self->count);
        if (self->tensors[tensor]) return tensor;
    }
    ig_dtype dtype = any_dtype(self);
    return new_tensor(self, dtype, any_shape(self));
}

int cast_to(draft *self, int tensor, ig_dtype dtype) {
    if (dtype_of(self, tensor) == dtype) return tensor;
    return emit(self, "cast t%d %s", tensor, ig_dtype_name(dtype));
}

int noise(draft *self, ig_dtype dtype, ig_dims shape, int64_t modulus) {
    if (!fits_budget(self, shape)) return NONE; /* before its data are made */
    return emit(self, "noise %s %s %" PRId64 " %" PRId64, ig_dtype_name(dtype),
                format_list(shape).text, below(self, 1000), modulus);
}

static int listed_values(draft *self, ig_dtype dtype, ig_dims shape) {
    text op = {0};
    append(&op, "data %s %s", ig_dtype_name(dtype), format_list(shape).text);
    for (int64_t i = 0; i < element_count(shape); i++) append_value(self, &op, dtype);
    int tensor = record_op(self, 1, op.chars);
    free(op.chars);
    return tensor;
}

static int dense_tensor(draft *self, ig_dtype dtype, ig_dims shape) {
    static const int64_t moduli[] = {0, 0, 0, 0, 2, 3, 10, 100, 256, 70000};
    int64_t count = element_count(shape);
    if (count <= 40 && chance(self, 50)) return listed_values(self, dtype, shape);
    if (chance(self, 6)) { /* extreme values throughout a large tensor */
        int table = listed_values(self, dtype, IG_DIMS(8));
        int picked = emit(self, "select t%d 0 t%d", table, noise(self, IG_U8, IG_DIMS(count), 8));
        return emit(self, "reshape t%d %s", picked, format_list(shape).text);
    }
    if (chance(self, 4)) {
        int counting = emit(self, "arange i64 0 %" PRId64 " 1", count);
        return cast_to(self, emit(self, "reshape t%d %s", counting, format_list(shape).text),
                       dtype);
    }
    /* A cast from a narrow dtype gives the planner a range to reason from. */
    ig_dtype stored =
        chance(self, 30) || is_float(dtype) ? (ig_dtype)(IG_BOOL + below(self, 9)) : dtype;
    return cast_to(self, noise(self, stored, shape, ONE_OF(self, moduli)), dtype);
}

static int transposed_tensor(draft *self, ig_dtype dtype, ig_dims shape) {
    ig_dims order = any_order(self, shape.rank), stored = shape;
    for (int dim = 0; dim < shape.rank; dim++) stored.values[order.values[dim]] = shape.values[dim];
    return emit(self, "permute t%d %s", dense_tensor(self, dtype, stored), format_list(order).text);
}

/* Misaligned, and perhaps reversed or interleaved, along one dim. */
static int sliced_tensor(draft *self, ig_dtype dtype, ig_dims shape) {
    static const int steps[] = {1, 1, -1, -1, 2, 3, 4, -2, 5};
    int sliced = chance(self, 60) ? shape.rank - 1 : (int)below(self, shape.rank);
    int step = ONE_OF(self, steps);
    int64_t start = below(self, 4);
    shape.values[sliced] = start + shape.values[sliced] * abs(step);
    return emit(self, "slice t%d [%.*s%" PRId64 ":end:%d]", dense_tensor(self, dtype, shape),
                8 * sliced, "0:end:1,0:end:1,0:end:1,0:end:1,0:end:1,0:end:1,0:end:1,", start,
                step);
}

/* The caller's own memory: dense, or in any order with gaps, reversals, repeats and overlaps. */
static int wrapped_tensor(draft *self, ig_dtype dtype, ig_dims shape) {
    ig_dims order = any_order(self, shape.rank), strides = shape;
    bool dense = chance(self, 40), shuffled = !dense && chance(self, 30);
    int64_t stride = dense || chance(self, 60) ? 1 : 2 + below(self, 4);
    for (int i = shape.rank - 1; i >= 0; i--) {
        int64_t dim = shuffled ? order.values[i] : i;
        strides.values[dim] = dense || chance(self, 75) ? stride
                              : chance(self, 60)        ? -stride
                                                        : below(self, 2);
        stride = stride * shape.values[dim] + (dense || chance(self, 60) ? 0 : below(self, 4));
    }
    ig_dtype stored = is_float(dtype) ? IG_I16 : dtype;
    int64_t seed = below(self, 1000), modulus = chance(self, 70) ? 0 : 100;
    return cast_to(self,
                   emit(self, "strided_noise %s %s %s %" PRId64 " %" PRId64, ig_dtype_name(stored),
                        format_list(shape).text, format_list(strides).text, seed, modulus),
                   dtype);
}

int new_tensor(draft *self, ig_dtype dtype, ig_dims shape) {
    int tensor = NONE;
    if (!fits_budget(self, shape)) return NONE;
    if (chance(self, 20))
        tensor = wrapped_tensor(self, dtype, shape);
    else if (shape.rank > 1 && chance(self, 15))
        tensor = transposed_tensor(self, dtype, shape);
    else if (shape.rank > 0 && chance(self, 15))
        tensor = sliced_tensor(self, dtype, shape);
    return tensor == NONE ? dense_tensor(self, dtype, shape) : tensor;
}

static bool fits(ig_dims given, ig_dims wanted, bool exactly) {
    if (given.rank > wanted.rank || (exactly && given.rank != wanted.rank)) return false;
    for (int dim = 0; dim < given.rank; dim++)
        if (given.values[dim] != wanted.values[wanted.rank - given.rank + dim] &&
            (exactly || given.values[dim] != 1))
            return false;
    return true;
}

int operand(draft *self, ig_dtype dtype, ig_dims shape, bool exactly) {
    for (int attempts = chance(self, 65) ? 6 : 0; attempts && self->count; attempts--) {
        int tensor = (int)below(self, self->count);
        if (self->tensors[tensor] && fits(shape_of(self, tensor), shape, exactly))
            return cast_to(self, tensor, dtype);
    }
    if (exactly || chance(self, 55)) return new_tensor(self, dtype, shape);
    ig_dims smaller = IG_NO_DIMS;
    for (int dim = chance(self, 30) ? (int)below(self, shape.rank + 1) : 0; dim < shape.rank; dim++)
        smaller.values[smaller.rank++] = chance(self, 45) ? 1 : shape.values[dim];
    return new_tensor(self, dtype, smaller);
}

int indices(draft *self, ig_dims shape, int64_t limit) {
    ig_dtype dtype = (ig_dtype)(IG_I8 + below(self, 8));
    int width = 8 * (int)ig_dtype_size(dtype) - is_signed(dtype);
    if (width < 32 && limit > INT64_C(1) << width) limit = INT64_C(1) << width;
    if (chance(self, 3)) limit++;
    if (chance(self, 50)) return noise(self, dtype, shape, limit);
    int computed = operand(self, dtype, shape, true);
    if (chance(self, 2)) return computed;
    if (chance(self, 40)) return emit(self, "clamp t%d 0 %" PRId64, computed, limit - 1);
    if (chance(self, 40)) return emit(self, "bitwise_and t%d %" PRId64, computed, limit - 1);
    return emit(self, "remainder t%d %" PRId64, computed, limit);
}
