/* Tensors over other libraries' memory. */
#include <inttypes.h>

#include "exec/io/dlpack.h"
#include "exec/io/dtypes.h"
#include "exec/runtime/calls/input.h"
#include "graph/core/record.h"
#include "ingot/exchange.h"

static const char NAME[] = "from_dlpack";

/* A checked DLPack tensor. */
typedef struct borrowed {
    ig_device *device;
    ig_dtype dtype;
    ig_dims shape, strides;
    int64_t count;
    const char *data;
    void (*give_back)(void *managed);
    void *managed;
} borrowed;

static ig_device *find_device(ig_context *context, const ig_dl_tensor *given) {
    char name[IG_DEVICE_NAME_SIZE];
    switch (given->device_type) {
    case IG_DL_CPU:
    case IG_DL_CUDA_HOST: return ig_device_get(context, "cpu");
    case IG_DL_CUDA:
    case IG_DL_CUDA_MANAGED:
        snprintf(name, sizeof name, "cuda:%" PRId32, given->device_index);
        return ig_device_get(context, name);
    default:
        return ig_refuse("%s: the memory is on DLPack's device type %" PRId32
                         "; move the tensor to the CPU or a CUDA GPU first",
                         NAME, given->device_type);
    }
}

/* Fills in the rest of `lent`, and returns its device; or NULL if it is refused. */
static ig_device *describe(ig_context *context, const ig_dl_tensor *given, borrowed *lent) {
    lent->dtype = given->lanes == 1 ? ig_dtype_from_dlpack(given->code, given->bits) : IG_NO_DTYPE;
    if (!lent->dtype)
        return ig_refuse("%s: no dtype has DLPack's type code %d, with %d bits and %d lanes; "
                         "convert the tensor to an integer, bool or float type first",
                         NAME, given->code, given->bits, given->lanes);
    if (!ig_check_rank(NAME, given->rank)) return NULL;
    if (given->rank && !given->shape)
        return ig_refuse("%s: the shape is NULL; check the tensor's producer", NAME);
    lent->shape.rank = given->rank;
    lent->strides.rank = given->strides ? given->rank : 0;
    ig_copy_words(lent->shape.values, given->shape, lent->shape.rank);
    ig_copy_words(lent->strides.values, given->strides, lent->strides.rank);
    lent->count = ig_check_shape(NAME, &lent->shape);
    if (lent->count < 0) return NULL;
    if (lent->count && (!given->data || given->byte_offset > UINTPTR_MAX - (uintptr_t)given->data))
        return ig_refuse("%s: the data is NULL, or its offset leaves the address space; check the "
                         "tensor's producer",
                         NAME);
    lent->data = lent->count ? (const char *)given->data + given->byte_offset : NULL;
    return find_device(context, given);
}

/* Borrows the memory, and widens the span downwards to an aligned address. */
static ig_block *block_for(const borrowed *lent, ig_host_range *span) {
    ig_backend *backend = ig_backend_of(lent->device);
    const ig_sharing *sharing = backend->executor->sharing;
    int width = ig_width(lent->dtype);
    const char *lowest = lent->data - span->offset * width;
    size_t excess = (uintptr_t)lowest % sharing->alignment;
    if (sharing->admit(backend->state, lowest) != IG_OK) return NULL;
    if (excess && span->dense)
        ig_dense_strides(lent->shape.rank, lent->shape.values, span->strides);
    span->dense &= !excess;
    span->offset += (int64_t)excess / width;
    span->extent += (int64_t)excess / width;
    ig_block *block = ig_block_borrow(lowest - excess - sharing->margin);
    if (!block) ig_fail_memory(NAME);
    return block;
}

static ig_tensor *record_on_device(const borrowed *lent) {
    ig_host_range span;
    if (!ig_check_span(NAME, lent->dtype, &lent->shape, &lent->strides, lent->count, lent->data,
                       &span))
        return NULL;
    ig_block *block = lent->count ? block_for(lent, &span) : NULL;
    if (lent->count && !block) return NULL;
    ig_tensor *tensor =
        ig_record_span(lent->device, lent->dtype, &lent->shape, &span, ig_block_hold(block));
    if (tensor && block) {
        block->on_release = lent->give_back;
        block->user = lent->managed;
    } else if (tensor) {
        lent->give_back(lent->managed);
    }
    ig_block_release(block);
    return tensor;
}

static ig_tensor *import(ig_context *context, const ig_dl_tensor *given,
                         void (*give_back)(void *managed), void *managed) {
    borrowed lent = {.give_back = give_back, .managed = managed};
    lent.device = describe(context, given, &lent);
    if (!lent.device) return NULL;
    ig_composite composite = ig_composite_begin(NAME, lent.device);
    return ig_composite_end(composite, ig_is_host(lent.device)
                                           ? ig_wrap(lent.device, lent.dtype, lent.shape,
                                                     lent.strides, lent.data, give_back, managed)
                                           : record_on_device(&lent));
}

static void delete_versioned(void *managed) {
    ig_dl_managed *self = managed;
    if (self->deleter) self->deleter(self);
}

static void delete_unversioned(void *managed) {
    ig_dl_unversioned *self = managed;
    if (self->deleter) self->deleter(self);
}

ig_tensor *ig_from_dlpack(ig_context *context, struct DLManagedTensorVersioned *managed) {
    if (!context || !managed) return ig_refuse_null(NAME);
    const ig_dl_managed *given = (const ig_dl_managed *)managed;
    if (given->major != IG_DL_MAJOR)
        return ig_refuse("%s: the tensor says that it is DLPack %" PRIu32 ".%" PRIu32
                         "; ask its producer for 1.x, or use ig_from_dlpack_unversioned for 0.x",
                         NAME, given->major, given->minor);
    return import(context, &given->tensor, delete_versioned, managed);
}

ig_tensor *ig_from_dlpack_unversioned(ig_context *context, struct DLManagedTensor *managed) {
    if (!context || !managed) return ig_refuse_null(NAME);
    return import(context, &((ig_dl_unversioned *)managed)->tensor, delete_unversioned, managed);
}
