/* Tensors over Arrow's primitive arrays. */
#include <inttypes.h>
#include <stdlib.h>

#include "exec/io/arrow.h"
#include "exec/io/dtypes.h"
#include "exec/runtime/context.h"
#include "graph/core/record.h"
#include "ingot.h"

static const char NAME[] = "from_arrow";

/* An array that the tensors over its buffers share. An export of one may end on any thread. */
typedef struct loan {
    atomic_int holders;
    ig_arrow_array array; /* its `release` is NULL until the import has succeeded */
} loan;

static void end_loan(void *user) {
    loan *self = user;
    if (atomic_fetch_sub(&self->holders, 1) != 1) return;
    if (self->array.release) self->array.release(&self->array);
    free(self);
}

static const char *name_of_format(const char *format) {
    static const char *const names[][2] = {{"n", "null"},
                                           {"z", "binary"},
                                           {"Z", "large binary"},
                                           {"vz", "binary view"},
                                           {"u", "string"},
                                           {"U", "large string"},
                                           {"vu", "string view"},
                                           {"d:", "decimal"},
                                           {"w:", "fixed-size binary"},
                                           {"td", "date"},
                                           {"tt", "time"},
                                           {"ts", "timestamp"},
                                           {"tD", "duration"},
                                           {"ti", "interval"},
                                           {"+l", "list"},
                                           {"+L", "large list"},
                                           {"+v", "list view"},
                                           {"+w", "fixed-size list"},
                                           {"+s", "struct"},
                                           {"+m", "map"},
                                           {"+u", "union"},
                                           {"+r", "run-end encoded"}};
    for (size_t k = 0; k < sizeof names / sizeof *names; k++)
        if (!strncmp(format, names[k][0], strlen(names[k][0]))) return names[k][1];
    return "unknown";
}

static int32_t take_length(const char **metadata) {
    int32_t length;
    memcpy(&length, *metadata, sizeof length);
    *metadata += sizeof length;
    return length > 0 ? length : 0;
}

/* The name of the schema's extension type, which does not end in a 0; or NULL. */
static const char *find_extension(const char *metadata, int32_t *length) {
    static const char key[] = "ARROW:extension:name";
    for (int32_t pairs = metadata ? take_length(&metadata) : 0; pairs > 0; pairs--) {
        *length = take_length(&metadata);
        bool matches = *length == sizeof key - 1 && !memcmp(metadata, key, sizeof key - 1);
        metadata += *length;
        *length = take_length(&metadata);
        if (matches) return metadata;
        metadata += *length;
    }
    return NULL;
}

/* IG_NO_DTYPE if the type is refused. */
static ig_dtype check_schema(const ig_arrow_schema *schema) {
    ig_dtype dtype = ig_dtype_from_arrow(schema->format);
    int32_t length;
    const char *extension = find_extension(schema->metadata, &length);
    if (extension)
        ig_refuse("%s: the array has the extension type %.*s; pass its storage array", NAME,
                  (int)length, extension);
    else if (schema->dictionary)
        ig_refuse("%s: the array is a dictionary; decode it, or pass its indices", NAME);
    else if (!dtype)
        ig_refuse("%s: no dtype is Arrow's %s type, \"%s\"; pass one column of bools, integers or "
                  "floats",
                  NAME, name_of_format(schema->format), schema->format);
    else
        return dtype;
    return IG_NO_DTYPE;
}

static const char *flaw_of(const ig_arrow_array *array) {
    if (array->buffer_count != IG_ARROW_BUFFERS || !array->buffers || array->child_count ||
        array->dictionary)
        return "it is not laid out as a primitive array";
    if (array->length < 0 || array->length > IG_MAX_ELEMENTS || array->offset < 0 ||
        array->offset > IG_MAX_ELEMENTS)
        return "its length or offset is not from 0 to 2^40";
    if (array->length && !array->buffers[IG_ARROW_VALUES]) return "it has no values";
    if (array->null_count > 0 && !array->buffers[IG_ARROW_VALIDITY])
        return "it has nulls but no validity bitmap";
    return NULL;
}

/* Arrow only recommends alignment, so a buffer that lacks it is copied. */
static ig_tensor *borrow(ig_device *cpu, loan *lent, ig_dtype dtype, const char *data,
                         int64_t count) {
    size_t width = (size_t)ig_width(dtype);
    if ((uintptr_t)data % width)
        return ig_from_data(cpu, dtype, IG_DIMS(count), data, (size_t)count * width);
    ig_tensor *tensor = ig_wrap(cpu, dtype, IG_DIMS(count), IG_NO_DIMS, data, end_loan, lent);
    if (tensor) atomic_fetch_add(&lent->holders, 1);
    return tensor;
}

static ig_tensor *unpack_bits(ig_device *cpu, loan *lent, const char *bitmap) {
    int64_t skipped = lent->array.offset % 8, end = skipped + lent->array.length;
    ig_tensor *bytes = borrow(cpu, lent, IG_U8, bitmap + lent->array.offset / 8, (end + 7) / 8);
    ig_tensor *bits =
        ig_bitwise_left_shift(ig_ones(cpu, IG_U8, IG_NO_DIMS), ig_arange(cpu, IG_U8, 0, 8, 1));
    ig_tensor *bools = ig_cast(ig_bitwise_and(ig_unsqueeze(bytes, 1), bits), IG_BOOL);
    return ig_slice_dim(ig_reshape(bools, IG_DIMS(-1)), 0, skipped, end, 1);
}

static ig_tensor *record_values(ig_device *cpu, loan *lent, ig_dtype dtype) {
    const ig_arrow_array *array = &lent->array;
    const char *data = array->buffers[IG_ARROW_VALUES];
    if (array->length == 0) return ig_zeros(cpu, dtype, IG_DIMS(0));
    if (dtype == IG_BOOL) return unpack_bits(cpu, lent, data);
    return borrow(cpu, lent, dtype, data + array->offset * ig_width(dtype), array->length);
}

static bool may_have_nulls(const ig_arrow_array *array) {
    return array->length && array->null_count && array->buffers[IG_ARROW_VALIDITY];
}

static ig_tensor *record_validity(ig_device *cpu, loan *lent) {
    return may_have_nulls(&lent->array)
               ? unpack_bits(cpu, lent, lent->array.buffers[IG_ARROW_VALIDITY])
               : ig_ones(cpu, IG_BOOL, IG_DIMS(lent->array.length));
}

static bool check_no_nulls(const ig_arrow_array *array, ig_tensor *validity) {
    int64_t nulls = may_have_nulls(array) ? array->null_count : 0;
    if (nulls < 0 &&
        ig_read(ig_sum(ig_bitwise_not(validity), IG_I64), IG_I64, &nulls, sizeof nulls) != IG_OK)
        return false;
    if (nulls)
        ig_refuse("%s: %" PRId64 " of the %" PRId64 " elements are null; pass an address for the "
                  "validity, or fill the nulls first",
                  NAME, nulls, array->length);
    return !nulls;
}

static ig_tensor *import(ig_device *cpu, ig_dtype dtype, ig_arrow_array *array, ig_tensor **valid) {
    loan *lent = malloc(sizeof *lent);
    if (!lent) {
        ig_fail_memory(NAME);
        return NULL;
    }
    *lent = (loan){1, *array};
    lent->array.release = NULL;
    ig_composite composite = ig_composite_begin(NAME, cpu);
    ig_tensor *results[] = {record_values(cpu, lent, dtype), record_validity(cpu, lent)};
    if (!valid && !check_no_nulls(array, results[1])) results[0] = NULL;
    if (ig_composite_end_all(composite, results, valid ? 2 : 1)) {
        lent->array.release = array->release;
        array->release = NULL;
        if (valid) *valid = results[1];
    }
    end_loan(lent);
    return results[0];
}

ig_tensor *ig_from_arrow(ig_context *context, const struct ArrowSchema *schema,
                         struct ArrowArray *array, ig_tensor **valid) {
    const ig_arrow_schema *type = (const ig_arrow_schema *)schema;
    ig_arrow_array *given = (ig_arrow_array *)array;
    if (valid) *valid = NULL;
    if (!context || !type || !given) return ig_refuse_null(NAME);
    if (!type->release || !type->format || !given->release)
        return ig_refuse("%s: the schema or the array has been released or moved; export it again",
                         NAME);
    ig_dtype dtype = check_schema(type);
    if (!dtype) return NULL;
    const char *flaw = flaw_of(given);
    if (flaw) return ig_refuse("%s: %s; check the array's producer", NAME, flaw);
    ig_device *cpu = ig_device_get(context, "cpu");
    return cpu ? import(cpu, dtype, given, valid) : NULL;
}
