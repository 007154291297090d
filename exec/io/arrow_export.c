/* Lends tensors' memory as Arrow arrays. Each buffer is a DLPack export, which outlives contexts.
 */
#include <stdlib.h>

#include "exec/io/arrow.h"
#include "exec/io/dlpack.h"
#include "exec/io/dtypes.h"
#include "exec/runtime/calls/store.h"
#include "exec/runtime/run/view.h"
#include "graph/core/record.h"
#include "ingot.h"

static const char NAME[] = "to_arrow";

typedef struct lent_buffers {
    const void *addresses[IG_ARROW_BUFFERS];
    ig_dl_managed *exports[IG_ARROW_BUFFERS];
} lent_buffers;

static void free_buffers(lent_buffers *self) {
    for (int k = 0; self && k < IG_ARROW_BUFFERS; k++)
        if (self->exports[k]) self->exports[k]->deleter(self->exports[k]);
    free(self);
}

static void release_array(ig_arrow_array *array) {
    free_buffers(array->owner);
    array->release = NULL;
}

static void release_schema(ig_arrow_schema *schema) { schema->release = NULL; }

static ig_tensor *pack_bits(ig_tensor *bools) {
    int64_t bytes = (bools->count + 7) / 8;
    ig_tensor *padded =
        ig_pad(ig_cast(bools, IG_U8), IG_DIMS(0), IG_DIMS(8 * bytes - bools->count), 0);
    ig_tensor *bits = ig_bitwise_left_shift(ig_reshape(padded, IG_DIMS(bytes, 8)),
                                            ig_arange(bools->device, IG_U8, 0, 8, 1));
    return ig_sum_dim(bits, 1, IG_U8);
}

/* A view is lent where it lies if it is dense, and is otherwise stored first. */
static bool lend(lent_buffers *self, int buffer, ig_tensor *x) {
    ig_device *host = ig_host_for(x->device);
    if (x->header.dtype == IG_BOOL) x = pack_bits(x);
    if (x && x->device != host) x = ig_to_device(x, host);
    ig_map map;
    if (!x || ((!ig_find_base(x, &map) || map.strides[0] != 1) && ig_eval(&x, 1) != IG_OK))
        return false;
    self->exports[buffer] = (ig_dl_managed *)ig_to_dlpack(x);
    if (self->exports[buffer]) self->addresses[buffer] = self->exports[buffer]->tensor.data;
    return self->exports[buffer];
}

/* The number of nulls, or -1 if this fails. An array without any needs no bitmap. */
static int64_t lend_all(lent_buffers *self, ig_tensor *x, ig_tensor *valid) {
    int64_t nulls = 0;
    if (valid &&
        (ig_eval((ig_tensor *[]){valid}, 1) != IG_OK ||
         ig_read(ig_sum(ig_bitwise_not(valid), IG_I64), IG_I64, &nulls, sizeof nulls) != IG_OK))
        return -1;
    bool is_lent =
        (!nulls || lend(self, IG_ARROW_VALIDITY, valid)) && lend(self, IG_ARROW_VALUES, x);
    return is_lent ? nulls : -1;
}

static bool check_column(const ig_tensor *x, const ig_tensor *valid) {
    if (x->header.rank != 1)
        ig_refuse("%s: the tensor is %s; reshape it to rank 1", NAME, ig_show(x).text);
    else if (!ig_foreign_dtypes[IG_DTYPE_INDEX(x->header.dtype)].arrow_format)
        ig_refuse("%s: Arrow has no type for %s; cast it to f32", NAME, ig_show(x).text);
    else if (valid && !ig_same_shape(x, valid))
        ig_refuse("%s: the validity is %s, but the values are %s; give it their shape", NAME,
                  ig_show(valid).text, ig_show(x).text);
    else
        return !valid || ig_check_mask(NAME, x, valid);
    return false;
}

ig_status ig_to_arrow(ig_tensor *x, ig_tensor *valid, struct ArrowSchema *schema,
                      struct ArrowArray *array) {
    if (!x) return ig_fail_null(NAME);
    if (!schema || !array)
        return ig_fail(IG_BAD_ARGUMENT, "%s: the schema or the array is NULL; pass room for both",
                       NAME);
    if (!check_column(x, valid)) return ig_error_status();
    lent_buffers *lent = calloc(1, sizeof *lent);
    if (!lent) return ig_fail_memory(NAME);
    ig_composite composite = ig_composite_begin(NAME, x->device);
    int64_t nulls = lend_all(lent, x, valid);
    ig_composite_drop(composite);
    if (nulls < 0) {
        free_buffers(lent);
        ig_error_rename(NAME);
        return ig_error_status();
    }
    *(ig_arrow_schema *)schema =
        (ig_arrow_schema){.format = ig_foreign_dtypes[IG_DTYPE_INDEX(x->header.dtype)].arrow_format,
                          .name = "",
                          .flags = IG_ARROW_NULLABLE,
                          .release = release_schema};
    *(ig_arrow_array *)array = (ig_arrow_array){.length = x->count,
                                                .null_count = nulls,
                                                .buffer_count = IG_ARROW_BUFFERS,
                                                .buffers = lent->addresses,
                                                .release = release_array,
                                                .owner = lent};
    return IG_OK;
}
