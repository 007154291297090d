#include "exec/reference/evaluate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "exec/reference/element.h"

typedef struct array {
    const ig_entry *entry;
    void *data;
} array;

/* One entry's evaluation. */
typedef struct task {
    const ig_trace *trace;
    void *const *data;
    array out;
    const int64_t *parameters;
    bool *fault;
} task;

static array input(const task *work, int which) {
    int64_t number = work->out.entry->inputs[which];
    return (array){&work->trace->entries[number], work->data[number]};
}

static ig_wide get(array from, int64_t place) {
    uint64_t bits;
    switch (ig_width(from.entry->dtype)) {
    case 1: bits = ((const uint8_t *)from.data)[place]; break;
    case 2: bits = ((const uint16_t *)from.data)[place]; break;
    case 4: bits = ((const uint32_t *)from.data)[place]; break;
    default: bits = ((const uint64_t *)from.data)[place];
    }
    return ig_true_value(from.entry->dtype, ig_wrap_bits(from.entry->dtype, bits));
}

static void put(array to, int64_t place, ig_wide value) {
    switch (ig_width(to.entry->dtype)) {
    case 1: ((uint8_t *)to.data)[place] = (uint8_t)value; break;
    case 2: ((uint16_t *)to.data)[place] = (uint16_t)value; break;
    case 4: ((uint32_t *)to.data)[place] = (uint32_t)value; break;
    default: ((uint64_t *)to.data)[place] = (uint64_t)value;
    }
}

/* Float sums and products are carried in a long double, and rounded once. */
static long double get_real(array from, int64_t place) {
    return ig_float_value(from.entry->dtype, (ig_bits)get(from, place));
}

static void put_real(array to, int64_t place, long double value) {
    ig_dtype dtype = to.entry->dtype;
    put(to, place, ig_float_bits(dtype, dtype == IG_F32 ? (float)value : (double)value));
}

/* Gives offset + i . strides for each coordinate i of a shape, in row-major order. */
typedef struct cursor {
    int rank;
    const int64_t *shape;
    int64_t place, strides[IG_MAX_RANK], coordinate[IG_MAX_RANK];
} cursor;

static cursor strided(const ig_entry *space, int64_t offset, const int64_t *strides) {
    cursor iterator = {.rank = space->rank, .shape = space->shape, .place = offset};
    for (int dim = 0; dim < iterator.rank; dim++) iterator.strides[dim] = strides[dim];
    return iterator;
}

/* Walks `operand` as it broadcasts to `space`, leaving out the last `ignored` dimensions of
 * both. */
static cursor broadcast(const ig_entry *space, const ig_entry *operand, int ignored) {
    cursor iterator = {.rank = space->rank - ignored, .shape = space->shape};
    int64_t stride = 1;
    for (int back = 1; back <= operand->rank; back++) {
        int64_t size = operand->shape[operand->rank - back];
        iterator.strides[space->rank - back] = size == 1 ? 0 : stride;
        stride *= size;
    }
    return iterator;
}

static int64_t next(cursor *iterator) {
    int64_t place = iterator->place;
    for (int dim = iterator->rank - 1; dim >= 0; dim--) {
        if (++iterator->coordinate[dim] < iterator->shape[dim]) {
            iterator->place += iterator->strides[dim];
            break;
        }
        iterator->place -= (iterator->shape[dim] - 1) * iterator->strides[dim];
        iterator->coordinate[dim] = 0;
    }
    return place;
}

/* The dtype that an elementwise entry's scalar has, and that its op works in. */
static ig_dtype operand_dtype(const task *work) {
    const ig_entry *entry = work->out.entry;
    if (entry->op == IG_OP_WHERE) return entry->dtype;
    return input(work, entry->inputs[0] == IG_SCALAR_INPUT).entry->dtype;
}

static void elementwise(const task *work) {
    const ig_entry *entry = work->out.entry;
    ig_dtype dtype = operand_dtype(work);
    array operands[3] = {0};
    cursor iterators[3];
    ig_wide values[3] = {0};
    for (int k = 0; k < entry->input_count; k++) {
        if (entry->inputs[k] == IG_SCALAR_INPUT) {
            values[k] = ig_true_value(dtype, (ig_bits)work->parameters[0]);
        } else {
            operands[k] = input(work, k);
            iterators[k] = broadcast(entry, operands[k].entry, 0);
        }
    }
    for (int64_t i = 0; i < entry->count; i++) {
        for (int k = 0; k < entry->input_count; k++)
            if (operands[k].entry) values[k] = get(operands[k], next(&iterators[k]));
        if (entry->op == IG_OP_WHERE)
            put(work->out, i, values[0] ? values[1] : values[2]);
        else if (entry->op == IG_OP_REINTERPRET)
            put(work->out, i, values[0]);
        else if (entry->op == IG_OP_CAST)
            put(work->out, i, ig_reference_cast(dtype, entry->dtype, values[0]));
        else
            put(work->out, i,
                ig_reference_apply(entry->op, dtype, values[0], values[1], work->fault));
    }
}

static void sequence(const task *work, int64_t start, int64_t step) {
    for (int64_t i = 0; i < work->out.entry->count; i++)
        put(work->out, i, start + (ig_wide)i * step);
}

static void copy_first_input(const task *work) {
    const ig_entry *entry = work->out.entry;
    memcpy(work->out.data, input(work, 0).data, (size_t)(entry->count * ig_width(entry->dtype)));
}

static void view(const task *work) {
    array x = input(work, 0);
    cursor iterator = strided(work->out.entry, work->parameters[IG_VIEW_OFFSET],
                              work->parameters + IG_VIEW_STRIDES);
    for (int64_t i = 0; i < work->out.entry->count; i++) put(work->out, i, get(x, next(&iterator)));
}

static void assign(const task *work) {
    array y = input(work, 1);
    cursor iterator =
        strided(y.entry, work->parameters[IG_VIEW_OFFSET], work->parameters + IG_VIEW_STRIDES);
    copy_first_input(work);
    for (int64_t j = 0; j < y.entry->count; j++) put(work->out, next(&iterator), get(y, j));
}

static void cat(const task *work) {
    const ig_entry *entry = work->out.entry;
    int64_t outer = 1, place = 0;
    for (int dim = 0; dim < work->parameters[0]; dim++) outer *= entry->shape[dim];
    for (int64_t row = 0; row < outer; row++) {
        for (int k = 0; k < entry->input_count; k++) {
            array part = input(work, k);
            int64_t length = part.entry->count / outer;
            for (int64_t i = 0; i < length; i++)
                put(work->out, place++, get(part, row * length + i));
        }
    }
}

static bool check_index(const task *work, ig_wide index, int64_t limit) {
    bool inside = index >= 0 && index < limit;
    if (!inside) *work->fault = true;
    return inside;
}

static void gather(const task *work) {
    const ig_entry *entry = work->out.entry;
    const int64_t *parameters = work->parameters;
    array x = input(work, 0), indices = input(work, 1);
    cursor iterator = strided(entry, 0, parameters + IG_GATHER_STRIDES);
    cursor index_iterator = broadcast(entry, indices.entry, 0);
    for (int64_t i = 0; i < entry->count; i++) {
        ig_wide index = get(indices, next(&index_iterator));
        int64_t place = next(&iterator);
        if (check_index(work, index, parameters[IG_GATHER_LIMIT]))
            put(work->out, i, get(x, place + (int64_t)index * parameters[IG_GATHER_STEP]));
    }
}

/* `sums` has the running total of each element if floats are added, and is otherwise NULL. */
static void scatter_into(const task *work, long double *sums) {
    const int64_t *parameters = work->parameters;
    ig_op op = (ig_op)parameters[IG_SCATTER_OP];
    array indices = input(work, 1), y = input(work, 2);
    cursor iterator = strided(indices.entry, 0, parameters + IG_SCATTER_STRIDES);
    cursor y_iterator = broadcast(indices.entry, y.entry, 0);
    for (int64_t j = 0; j < indices.entry->count; j++) {
        ig_wide index = get(indices, j);
        int64_t place = next(&iterator), from = next(&y_iterator);
        if (!check_index(work, index, parameters[IG_SCATTER_LIMIT])) continue;
        place += (int64_t)index * parameters[IG_SCATTER_STEP];
        if (sums)
            put_real(work->out, place, sums[place] += get_real(y, from));
        else
            put(work->out, place,
                ig_reference_apply(op, y.entry->dtype, get(work->out, place), get(y, from),
                                   work->fault));
    }
}

static bool scatter(const task *work) {
    const ig_entry *entry = work->out.entry;
    long double *sums = NULL;
    if (entry->count) copy_first_input(work);
    if (entry->count && ig_is_float(entry->dtype) && work->parameters[IG_SCATTER_OP] == IG_OP_ADD) {
        sums = calloc((size_t)entry->count, sizeof *sums);
        if (!sums) return false;
        for (int64_t i = 0; i < entry->count; i++) sums[i] = get_real(work->out, i);
    }
    scatter_into(work, sums);
    free(sums);
    return true;
}

/* Accumulates the row that starts at `first`. Sums stay exact: 2^40 elements need 104 bits. */
static void along_row(const task *work, int64_t row, int64_t first) {
    ig_op kind = work->out.entry->op, op = (ig_op)work->parameters[IG_ALONG_OP];
    int64_t length = work->parameters[IG_ALONG_LENGTH], inner = work->parameters[IG_ALONG_INNER];
    array x = input(work, 0);
    ig_dtype dtype = x.entry->dtype;
    ig_wide total = op == IG_OP_MUL;
    if (length && (op == IG_OP_MINIMUM || op == IG_OP_MAXIMUM)) total = get(x, first);
    if (!length && dtype == IG_BOOL) total = op == IG_OP_MINIMUM;
    int64_t changed_at = 0;
    for (int64_t i = 0; i < length; i++) {
        ig_wide before = total;
        total = ig_reference_apply(op, dtype, total, get(x, first + i * inner), work->fault);
        if (total != before) changed_at = i;
        if (kind == IG_OP_SCAN) put(work->out, first + i * inner, total);
    }
    if (kind == IG_OP_REDUCE) put(work->out, row, total);
    if (kind == IG_OP_ARG_REDUCE) put(work->out, row, changed_at);
    if (kind == IG_OP_MEAN && length) put(work->out, row, total / length);
}

/* A sum also carries what each addition lost, so that its error does not grow with its length. A
 * product carries its exponent apart, so that it cannot overflow. */
static void along_real_row(const task *work, int64_t row, int64_t first) {
    bool adds = work->parameters[IG_ALONG_OP] == IG_OP_ADD;
    long double total = adds ? 0 : 1, lost = 0;
    long exponent = 0;
    for (int64_t i = 0; i < work->parameters[IG_ALONG_LENGTH]; i++) {
        int64_t place = first + i * work->parameters[IG_ALONG_INNER];
        long double element = get_real(input(work, 0), place), before = total;
        int shift = 0;
        total = adds ? total + (element + lost) : frexpl(total * element, &shift);
        lost = adds && isfinite(total) ? element + lost - (total - before) : 0;
        exponent += shift;
        if (work->out.entry->op == IG_OP_SCAN)
            put_real(work->out, place, scalblnl(total, exponent));
    }
    if (work->out.entry->op == IG_OP_REDUCE) put_real(work->out, row, scalblnl(total, exponent));
}

static void along(const task *work) {
    int64_t op = work->parameters[IG_ALONG_OP];
    bool rounds = ig_is_float(work->out.entry->dtype) && (op == IG_OP_ADD || op == IG_OP_MUL);
    int64_t length = work->parameters[IG_ALONG_LENGTH], inner = work->parameters[IG_ALONG_INNER];
    for (int64_t outer = 0; outer < work->parameters[IG_ALONG_OUTER]; outer++)
        for (int64_t i = 0; i < inner; i++)
            (rounds ? along_real_row : along_row)(work, outer * inner + i,
                                                  outer * length * inner + i);
}

typedef struct ranked {
    uint64_t key; /* lower goes first */
    int64_t index;
} ranked;

static int64_t lesser(int64_t a, int64_t b) { return a < b ? a : b; }

/* A stable merge sort. Returns whichever of the two arrays ends up with the result. */
static ranked *merge_sort(ranked *from, ranked *to, int64_t length) {
    for (int64_t run = 1; run < length; run *= 2) {
        for (int64_t start = 0; start < length; start += 2 * run) {
            int64_t middle = lesser(start + run, length), end = lesser(start + 2 * run, length);
            for (int64_t i = start, left = start, right = middle; i < end; i++) {
                bool take_left =
                    right == end || (left < middle && from[left].key <= from[right].key);
                to[i] = from[take_left ? left++ : right++];
            }
        }
        ranked *merged = to;
        to = from;
        from = merged;
    }
    return from;
}

static bool sort(const task *work) {
    const ig_entry *entry = work->out.entry;
    array x = input(work, 0);
    ig_wide lowest = ig_lowest(x.entry->dtype), highest = ig_highest(x.entry->dtype);
    int64_t length = x.entry->shape[entry->rank - 1], kept = entry->shape[entry->rank - 1];
    ranked *items = calloc(2 * (size_t)length, sizeof *items);
    if (!items) return false;
    for (int64_t row = 0; row < entry->count / kept; row++) {
        for (int64_t i = 0; i < length; i++) {
            ig_wide value = get(x, row * length + i);
            items[i] =
                (ranked){(uint64_t)(work->parameters[0] ? highest - value : value - lowest), i};
        }
        const ranked *sorted = merge_sort(items, items + length, length);
        for (int64_t i = 0; i < kept; i++) {
            int64_t index = sorted[i].index;
            put(work->out, row * kept + i,
                entry->op == IG_OP_SORT ? get(x, row * length + index) : index);
        }
    }
    free(items);
    return true;
}

/* Converting an operand to the result's dtype leaves alone the low bits that the result keeps. */
static void dot(const task *work, int64_t place, int64_t row, int64_t column) {
    array a = input(work, 0), b = input(work, 1);
    int64_t depth = a.entry->shape[a.entry->rank - 1], columns = b.entry->shape[b.entry->rank - 1];
    uint64_t sum = 0;
    for (int64_t k = 0; k < depth; k++)
        sum += (uint64_t)get(a, row + k) * (uint64_t)get(b, column + k * columns);
    put(work->out, place, sum);
}

static void real_dot(const task *work, int64_t place, int64_t row, int64_t column) {
    array a = input(work, 0), b = input(work, 1);
    int64_t depth = a.entry->shape[a.entry->rank - 1], columns = b.entry->shape[b.entry->rank - 1];
    long double sum = 0;
    for (int64_t k = 0; k < depth; k++)
        sum += get_real(a, row + k) * get_real(b, column + k * columns);
    put_real(work->out, place, sum);
}

static void matmul(const task *work) {
    const ig_entry *entry = work->out.entry;
    array a = input(work, 0), b = input(work, 1);
    int64_t rows = entry->shape[entry->rank - 2], columns = entry->shape[entry->rank - 1];
    int64_t depth = a.entry->shape[a.entry->rank - 1];
    cursor a_iterator = broadcast(entry, a.entry, 2), b_iterator = broadcast(entry, b.entry, 2);
    for (int64_t place = 0; place < entry->count;) {
        int64_t a_first = next(&a_iterator), b_first = next(&b_iterator);
        for (int64_t i = 0; i < rows * columns; i++) {
            int64_t row = a_first + i / columns * depth, column = b_first + i % columns;
            (ig_is_float(entry->dtype) ? real_dot : dot)(work, place++, row, column);
        }
    }
}

bool ig_reference_evaluate(const ig_trace *trace, int number, void *const *data, bool *fault) {
    const ig_entry *entry = &trace->entries[number];
    const int64_t *parameters = entry->parameters;
    task work = {trace, data, {entry, data[number]}, parameters, NULL};
    work.fault = fault;
    if (entry->count == 0 && entry->op != IG_OP_SCATTER) return true;
    switch (entry->op) {
    case IG_OP_CONSTANT: sequence(&work, parameters[0], 0); break;
    case IG_OP_IOTA: sequence(&work, parameters[IG_IOTA_START], parameters[IG_IOTA_STEP]); break;
    case IG_OP_VIEW: view(&work); break;
    case IG_OP_GATHER: gather(&work); break;
    case IG_OP_REDUCE:
    case IG_OP_ARG_REDUCE:
    case IG_OP_MEAN:
    case IG_OP_SCAN: along(&work); break;
    case IG_OP_CAT: cat(&work); break;
    case IG_OP_ASSIGN: assign(&work); break;
    case IG_OP_SCATTER: return scatter(&work);
    case IG_OP_SORT:
    case IG_OP_ARGSORT: return sort(&work);
    case IG_OP_MATMUL: matmul(&work); break;
    case IG_OP_TRANSFER: copy_first_input(&work); break;
    default: elementwise(&work);
    }
    return true;
}

ig_flag ig_reference_flag(const ig_trace *trace, int number, void *const *data) {
    const ig_entry *entry = &trace->entries[number];
    array checked = {&trace->entries[entry->inputs[1]], data[entry->inputs[1]]};
    int64_t count = checked.entry->count;
    ig_wide limit = ig_op_has(entry->op, IG_INDEXES) ? ig_index_limit(entry) : (ig_wide)1 << 64;
    if (limit == 0) return 1;
    ig_flag flag = 0;
    for (int64_t place = 0; place < count; place++) {
        ig_wide value = get(checked, place);
        ig_flag own = (ig_flag)value & UINT64_MAX >> (64 - 8 * ig_width(checked.entry->dtype));
        if (ig_op_has(entry->op, IG_DIVIDES))
            own = value == 0 ? (ig_flag)(count - place) : 0;
        else if (value >= 0 && value < limit)
            own = 0;
        if (own > flag) flag = own;
    }
    return flag;
}
