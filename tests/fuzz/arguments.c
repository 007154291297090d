#include "tests/fuzz/arguments.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tests/conformance/tokens.h"
#include "tests/support/tool.h"

/* The op being written, and what its earlier arguments ask of its later ones. */
typedef struct writer {
    draft *draft;
    const op_row *row;
    text line;
    int subject;
    bool subject_written;
    ig_dtype dtype;
    ig_dims shape;  /* the subject's */
    ig_dims target; /* what the next operand broadcasts to */
    int dim;
} writer;

static bool named(const writer *op, const char *part) { return strstr(op->row->name, part); }

static int64_t size_along_dim(const writer *op) { return op->shape.values[op->dim]; }

/* Most programs keep their divisors and exponents safe, so that there are values to compare. */
static int guard(writer *op, int tensor) {
    draft *self = op->draft;
    bool divides = named(op, "div") || named(op, "remainder");
    if (!(divides || named(op, "powi")) || chance(self, 6)) return tensor;
    if (!divides) return emit(self, "bitwise_and t%d %d", tensor, chance(self, 70) ? 7 : 127);
    if (chance(self, 40)) return emit(self, "bitwise_or t%d 1", tensor);
    if (chance(self, 40)) return emit(self, "maximum t%d 1", tensor);
    int is_zero = emit(self, "equal t%d 0", tensor);
    return emit(self, "mask_fill t%d t%d %d", tensor, is_zero, is_signed(op->dtype) ? -1 : 2);
}

/* The bits of a computed NaN are not specified, so a bitcast must not meet one. */
static int without_nans(draft *self, int x) {
    if (!is_float(dtype_of(self, x))) return x;
    return emit(self, "mask_fill t%d t%d 1", x, emit(self, "not_equal t%d t%d", x, x));
}

static int right_matrix(writer *op) {
    draft *self = op->draft;
    ig_dims shape = op->shape;
    if (shape.rank < 2) return NONE;
    int64_t depth = shape.values[shape.rank - 1];
    if (chance(self, 40)) shape.rank = 2;
    for (int dim = 0; dim < shape.rank - 2; dim++)
        if (chance(self, 30)) shape.values[dim] = 1;
    shape.values[shape.rank - 2] = depth;
    shape.values[shape.rank - 1] =
        any_size(self, 2 + 20 * self->budget / (element_count(op->shape) + depth + 1));
    if (element_count(shape) > self->budget) shape.values[shape.rank - 1] = 1 + below(self, 3);
    return operand(self, chance(self, 60) ? op->dtype : any_dtype(self), shape, true);
}

static int flattened(writer *op) {
    op->shape = IG_DIMS(element_count(op->shape));
    return op->subject = emit(op->draft, "reshape t%d [-1]", op->subject);
}

/* Most keys are in the table, or beside one that is. */
static int choose_keys(writer *op) {
    draft *self = op->draft;
    if (chance(self, 25)) return operand(self, op->dtype, any_shape(self), true);
    int places = indices(self, any_shape(self), op->shape.values[0]);
    int keys = emit(self, "select t%d 0 t%d", op->subject, places);
    if (keys == NONE || op->dtype == IG_BOOL || chance(self, 30)) return keys;
    return emit(self, "add t%d t%d", keys, noise(self, op->dtype, shape_of(self, keys), 2));
}

static int choose_tensor(writer *op) {
    if (!op->subject_written) {
        op->subject_written = true;
        if (named(op, "bitcast")) return without_nans(op->draft, op->subject);
        if (named(op, "find")) return flattened(op);
        if (named(op, "searchsorted") && chance(op->draft, 60))
            return op->subject = emit(op->draft, "sort t%d 0 asc", flattened(op));
        return op->row->signature[0] == 't' ? op->subject : guard(op, op->subject);
    }
    if (named(op, "matmul")) return right_matrix(op);
    if ((named(op, "find") || named(op, "searchsorted")) && op->shape.rank == 1)
        return choose_keys(op);
    ig_dims target = op->target;
    for (int dim = 0; dim < target.rank && strcmp(op->row->signature, "tt") == 0; dim++)
        if (target.values[dim] == 1 && chance(op->draft, 25)) /* the subject is broadcast */
            target.values[dim] =
                any_size(op->draft, op->draft->budget / (element_count(target) + 1));
    return guard(op, operand(op->draft, op->dtype, target, false));
}

static int choose_mask(writer *op) {
    draft *self = op->draft;
    if (chance(self, 50)) return operand(self, IG_BOOL, op->target, false);
    return emit(self, "lower t%d t%d", op->subject, operand(self, op->dtype, op->target, false));
}

static int choose_coordinates(writer *op) {
    draft *self = op->draft;
    int depth = 1 + (int)below(self, op->shape.rank);
    int64_t count = any_size(self, 100), limit = INT32_MAX;
    op->target = IG_DIMS(count);
    for (int dim = 0; dim < op->shape.rank; dim++) {
        int64_t size = op->shape.values[dim];
        if (dim >= depth) op->target.values[op->target.rank++] = size;
        if (dim < depth && size < limit) limit = size;
    }
    if (element_count(op->target) > 4 * self->budget) return NONE;
    return indices(self, IG_DIMS(count, depth), limit);
}

/* About `count` indices for a select, whose dimensions replace the target's along the dim. */
static int choose_selection(writer *op, int64_t count) {
    draft *self = op->draft;
    ig_dims shape = IG_DIMS(count);
    if (op->shape.rank && op->shape.rank < IG_MAX_RANK && chance(self, 30)) {
        int64_t rows = 1 + any_size(self, count);
        shape = chance(self, 25) ? IG_NO_DIMS : IG_DIMS(rows, (count + rows - 1) / rows);
    }
    op->target.rank = op->dim;
    for (int dim = 0; dim < shape.rank; dim++)
        op->target.values[op->target.rank++] = shape.values[dim];
    for (int dim = op->dim + 1; dim < op->shape.rank; dim++)
        op->target.values[op->target.rank++] = op->shape.values[dim];
    return indices(self, shape, size_along_dim(op));
}

static int choose_indices(writer *op) {
    draft *self = op->draft;
    if (!op->subject_written) { /* as in bincount, where the size comes later */
        op->subject_written = true;
        op->shape.values[op->dim] = any_size(self, self->budget);
        return indices(self, op->target, size_along_dim(op));
    }
    if (named(op, "repeat_each"))
        return noise(self, IG_I16, IG_DIMS(chance(self, 10) ? 1 : size_along_dim(op)),
                     element_count(op->shape) > self->budget ? 2 : 4);
    if (named(op, "_nd")) return choose_coordinates(op);
    op->target.values[op->dim] = 1;
    int64_t count = any_size(self, self->budget / (element_count(op->target) + 1) + 1);
    if (chance(self, 25)) count = size_along_dim(op);
    if (named(op, "select")) return choose_selection(op, count);
    for (int dim = 0; dim < op->target.rank; dim++)
        if (chance(self, 15)) op->target.values[dim] = any_size(self, op->target.values[dim]);
    op->target.values[op->dim] = count;
    return indices(self, op->target, size_along_dim(op));
}

static void write_tensors(writer *op) {
    draft *self = op->draft;
    bool sorts = named(op, "lexsort");
    append(&op->line, " t%d", sorts ? flattened(op) : op->subject);
    for (int64_t more = below(self, chance(self, 5) ? 40 : 4); more; more--) {
        ig_dims shape = op->shape;
        if (named(op, "cat") && chance(self, 60))
            shape.values[op->dim] = any_size(self, size_along_dim(op));
        append(&op->line, " t%d", operand(self, sorts ? any_dtype(self) : op->dtype, shape, true));
    }
}

static void write_slices(writer *op) {
    static const int steps[] = {1, 1, 1, 1, 1, 1, -1, -1, 2, 2, 3, -2, 4, 7};
    draft *self = op->draft;
    ig_slices slices = {op->shape.rank ? 1 + (int)below(self, op->shape.rank) : 0, {{0}}};
    append(&op->line, " [");
    for (int dim = 0; dim < slices.rank; dim++) {
        int64_t size = op->shape.values[dim];
        ig_range range = {0, IG_END, ONE_OF(self, steps)};
        if (chance(self, 50)) range.start = below(self, chance(self, 50) ? size : size / 8 + 1);
        if (chance(self, 50)) range.end = range.start + any_size(self, size - range.start);
        if (range.end < size && chance(self, 20)) range.end -= size;
        slices.ranges[dim] = range;
        append(&op->line, "%s%" PRId64 ":", dim ? "," : "", range.start);
        if (range.end == IG_END)
            append(&op->line, "end:%" PRId64, range.step);
        else
            append(&op->line, "%" PRId64 ":%" PRId64, range.end, range.step);
    }
    append(&op->line, "]");
    op->target = ig_shape(ig_slice(self->tensors[op->subject], slices));
}

/* Merges and splits dims, and adds some of size 1. */
static ig_dims reshaped(draft *self, ig_dims shape) {
    ig_dims result = IG_NO_DIMS;
    int64_t pending = 1;
    for (int dim = 0; dim < shape.rank; dim++) {
        pending *= shape.values[dim];
        int64_t factor = 1 + below(self, 8);
        if (result.rank < IG_MAX_RANK - 1 && pending % factor == 0 && chance(self, 50)) {
            result.values[result.rank++] = chance(self, 50) ? factor : pending / factor;
            pending =
                result.values[result.rank - 1] ? pending / result.values[result.rank - 1] : factor;
        }
        if (result.rank < IG_MAX_RANK - 1 && dim < shape.rank - 1 && chance(self, 50)) {
            result.values[result.rank++] = pending;
            pending = 1;
        }
    }
    result.values[result.rank++] = chance(self, 50) ? pending : -1;
    return result;
}

static ig_dims expanded(draft *self, ig_dims shape) {
    ig_dims result = IG_NO_DIMS;
    int64_t room = self->budget / (element_count(shape) + 1) + 2;
    if (shape.rank < IG_MAX_RANK && chance(self, 50))
        result.values[result.rank++] = any_size(self, room);
    for (int dim = 0; dim < shape.rank; dim++)
        result.values[result.rank++] =
            shape.values[dim] == 1 && chance(self, 60) ? any_size(self, room) : shape.values[dim];
    return result;
}

static ig_dims choose_sizes(writer *op) {
    if (op->row->signature[0] == 'd') return op->shape;
    if (named(op, "reshape")) return reshaped(op->draft, op->shape);
    if (named(op, "expand")) return expanded(op->draft, op->shape);
    ig_dims widths = op->shape;
    for (int dim = 0; dim < widths.rank; dim++) widths.values[dim] = below(op->draft, 3);
    return widths;
}

static ig_dims choose_dims(writer *op) {
    ig_dims dims = any_order(op->draft, op->shape.rank);
    if (!named(op, "permute") && dims.rank) dims.rank = 1 + (int)below(op->draft, dims.rank);
    return dims;
}

static void write_number(writer *op) {
    draft *self = op->draft;
    bool compares = named(op, "equal") || named(op, "greater") || named(op, "lower");
    if ((named(op, "shift") || named(op, "powi")) && chance(self, 90))
        append(&op->line, " %" PRId64, below(self, chance(self, 70) ? 9 : 70));
    else
        append_value(self, &op->line, compares && chance(self, 10) ? IG_I64 : op->dtype);
}

static void write_dim(writer *op) {
    op->dim = (int)below(op->draft, op->shape.rank);
    append(&op->line, " %d", chance(op->draft, 15) ? op->dim - op->shape.rank : op->dim);
}

static void write_dtype(writer *op) {
    if (op->row->signature[0] != 'd' && (named(op, "cast") || chance(op->draft, 60)))
        op->dtype = any_dtype(op->draft);
    append(&op->line, " %s", ig_dtype_name(op->dtype));
}

static int64_t choose_integer(writer *op) {
    if (named(op, "bincount")) return size_along_dim(op);
    return any_size(op->draft,
                    chance(op->draft, 60) && size_along_dim(op) > 4 ? 4 : size_along_dim(op));
}

static void write_word(writer *op, const char *const *words) {
    int64_t count = 0;
    while (words && words[count]) count++;
    if (count) append(&op->line, " %s", words[below(op->draft, count)]);
}

static void write_argument(writer *op, char letter) {
    switch (letter) {
    case 't': append(&op->line, " t%d", choose_tensor(op)); break;
    case 'm': append(&op->line, " t%d", choose_mask(op)); break;
    case 'x': append(&op->line, " t%d", choose_indices(op)); break;
    case 'T': write_tensors(op); break;
    case 'n': write_number(op); break;
    case 'a': write_dim(op); break;
    case 'i': append(&op->line, " %" PRId64, choose_integer(op)); break;
    case 'u': append(&op->line, " %" PRId64, below(op->draft, 1000)); break;
    case 'f': append(&op->line, " 0.%" PRId64, below(op->draft, 100)); break;
    case 'd': write_dtype(op); break;
    case 'l': append(&op->line, " %s", format_list(choose_sizes(op)).text); break;
    case 'A': append(&op->line, " %s", format_list(choose_dims(op)).text); break;
    case 's': write_slices(op); break;
    default: write_word(op, words_for(letter));
    }
}

/* All the arguments of a convolution or a pool. */
static void write_windows(writer *op) {
    draft *self = op->draft;
    int rank = op->shape.rank - 1 - (op->shape.rank > 2 && chance(self, 50));
    if (rank < 1 || rank > 3) return;
    ig_dims lists[5]; /* the taps, strides, dilations, and widths before and after */
    for (int list = 0; list < 5; list++) {
        lists[list].rank = list && chance(self, 30) ? 0 : rank;
        for (int dim = 0; dim < rank; dim++) lists[list].values[dim] = (list < 3) + below(self, 3);
    }
    int64_t channels = op->shape.values[op->shape.rank - 1];
    int64_t groups = channels && chance(self, 30) ? channels
                     : channels % 2               ? 1
                                                  : 1 + below(self, 2);
    append(&op->line, " t%d", op->subject);
    if (named(op, "conv")) {
        lists->values[lists->rank++] = channels / groups;
        lists->values[lists->rank++] = groups * (1 + below(self, groups > 2 ? 2 : 9));
        if (element_count(*lists) > 4 * self->budget) return;
        append(&op->line, " t%d", operand(self, op->dtype, *lists, true));
    }
    for (int list = named(op, "conv"); list < 5; list++)
        append(&op->line, " %s", format_list(lists[list]).text);
    if (!named(op, "conv")) return;
    append(&op->line, " %" PRId64, groups);
    write_dtype(op);
}

int apply_op(draft *self, const op_row *row, int subject) {
    if (subject == NONE) return NONE;
    ig_dims shape = shape_of(self, subject);
    writer op = {.draft = self,
                 .row = row,
                 .subject = subject,
                 .dtype = dtype_of(self, subject),
                 .shape = shape,
                 .target = shape};
    if (named(&op, "data") || named(&op, "noise")) return new_tensor(self, any_dtype(self), shape);
    if (named(&op, "normal")) return NONE; /* devices agree on it only to a tolerance */
    append(&op.line, "%s", row->name);
    if (named(&op, "conv") || named(&op, "pool"))
        write_windows(&op);
    else
        for (const char *letter = row->signature; *letter; letter++) write_argument(&op, *letter);
    int result = record_op(self, strchr(row->signature, 'R') ? 2 : 1, op.line.chars);
    free(op.line.chars);
    return result;
}

int apply_named(draft *self, const char *name, bool scalar_form, int subject) {
    const op_row *row = op_rows;
    while (strcmp(row->name, name) != 0) row++;
    return apply_op(self, row + scalar_form, subject);
}
