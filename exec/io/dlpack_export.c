/* Lends tensors' memory to other libraries.
 *
 * A block's reference count and pool belong to the context's thread, but a deleter runs anywhere at
 * any time. So the first export hands the memory to a shared owner, which counts atomically and
 * needs no context. The block only borrows from then on, which also stops it from being
 * overwritten. */
#include <stdlib.h>

#include "exec/io/dlpack.h"
#include "exec/io/dtypes.h"
#include "exec/runtime/run/evaluate.h"
#include "exec/runtime/run/view.h"
#include "graph/core/record.h"
#include "ingot/exchange.h"

typedef struct shared_owner {
    atomic_size_t holders; /* the block and each export */
    /* Memory from a pool goes back to its executor. */
    const ig_executor *executor;
    int index;
    void *memory;
    size_t capacity;
    /* Memory that was borrowed goes back to its lender. */
    void (*on_release)(void *user);
    void *user;
} shared_owner;

typedef struct exported {
    union {
        ig_dl_managed versioned;
        ig_dl_unversioned unversioned;
    };
    int64_t shape[IG_MAX_RANK], strides[IG_MAX_RANK];
} exported;

static void release_shared_owner(void *user) {
    shared_owner *self = user;
    if (atomic_fetch_sub(&self->holders, 1) != 1) return;
    if (self->on_release)
        self->on_release(self->user);
    else if (self->executor && self->executor->host_memory)
        self->executor->release(NULL, self->memory, self->capacity);
    else if (self->executor)
        self->executor->sharing->release_kept(self->index, self->memory);
    free(self);
}

static bool new_shared_owner(const char *name, const ig_backend *backend, ig_block *block) {
    shared_owner *made = malloc(sizeof *made);
    if (!made) {
        ig_fail_memory(name);
        return false;
    }
    const ig_executor *executor = block->owner ? block->owner->executor : NULL;
    if (executor && !executor->host_memory && executor->sharing->keep(backend->state) != IG_OK) {
        free(made);
        return false;
    }
    *made = (shared_owner){1, executor,          backend->index, block->memory,
                           0, block->on_release, block->user};
    if (executor) made->capacity = ig_block_disown(block);
    block->on_release = release_shared_owner;
    block->user = made;
    return true;
}

static void delete_export(void *made, shared_owner *owner) {
    if (owner) release_shared_owner(owner);
    free(made);
}

static void delete_versioned(ig_dl_managed *self) { delete_export(self, self->manager); }
static void delete_unversioned(ig_dl_unversioned *self) { delete_export(self, self->manager); }

/* ig_find_base, but NULL too if a stride is negative, which PyTorch does not take. */
static ig_tensor *find_base(ig_tensor *tensor, ig_map *map) {
    ig_tensor *base = ig_find_base(tensor, map);
    for (int dim = 0; dim < tensor->header.rank; dim++)
        if (map->strides[dim] < 0) return NULL;
    return base;
}

static ig_dl_tensor describe(exported *made, const ig_tensor *tensor, const ig_tensor *base,
                             const ig_map *map) {
    const ig_backend *backend = ig_backend_of(tensor->device);
    const ig_sharing *sharing = backend->executor->sharing;
    int rank = tensor->header.rank, width = ig_width(tensor->header.dtype);
    ig_copy_words(made->shape, tensor->shape, rank);
    ig_copy_words(made->strides, map->strides, rank);
    ig_dl_tensor described = {
        .device_type = sharing ? IG_DL_CUDA : IG_DL_CPU,
        .device_index = backend->index,
        .rank = rank,
        .code = ig_foreign_dtypes[IG_DTYPE_INDEX(tensor->header.dtype)].dlpack_code,
        .bits = (uint8_t)(8 * width),
        .lanes = 1,
        .shape = made->shape,
        .strides = made->strides,
    };
    if (tensor->count == 0) return described;
    /* Some consumers refuse a byte offset, so it goes into the address. */
    char *memory = ig_contents_of(base)->block->memory;
    described.data = memory + (sharing ? sharing->margin : 0) + map->offset * width;
    return described;
}

/* Counts one more holder of an evaluated tensor's memory. NULL if that fails. */
static shared_owner *hold(const char *name, const ig_tensor *base) {
    ig_block *block = ig_contents_of(base)->block;
    if (block->whole) block = block->whole;
    if (block->on_release != release_shared_owner &&
        !new_shared_owner(name, ig_backend_of(base->device), block))
        return NULL;
    shared_owner *owner = block->user;
    atomic_fetch_add(&owner->holders, 1);
    return owner;
}

static void *lend(const char *name, ig_tensor *tensor, bool versioned) {
    if (!tensor) return ig_refuse_null(name);
    const ig_backend *backend = ig_backend_of(tensor->device);
    if (!backend->executor->host_memory && !backend->executor->sharing)
        return ig_refuse(
            "%s: the memory of %s cannot be lent; move %s to \"cpu\" with ig_to_device", name,
            backend->name, ig_show(tensor).text);
    ig_map dense = {0};
    ig_dense_strides(tensor->header.rank, tensor->shape, dense.strides);
    ig_map strided;
    ig_tensor *viewed = versioned ? find_base(tensor, &strided) : NULL;
    ig_tensor *base = viewed ? viewed : tensor;
    if (ig_evaluate_now(&base, 1) != IG_OK) return NULL;
    exported *made = malloc(sizeof *made);
    if (!made) {
        ig_fail_memory(name);
        return NULL;
    }
    shared_owner *owner = tensor->count ? hold(name, base) : NULL;
    if (tensor->count && !owner) {
        free(made);
        return NULL;
    }
    ig_dl_tensor described = describe(made, tensor, base, viewed ? &strided : &dense);
    if (versioned)
        made->versioned = (ig_dl_managed){IG_DL_MAJOR,      IG_DL_MINOR,     owner,
                                          delete_versioned, IG_DL_READ_ONLY, described};
    else
        made->unversioned = (ig_dl_unversioned){described, owner, delete_unversioned};
    return made;
}

struct DLManagedTensorVersioned *ig_to_dlpack(ig_tensor *tensor) {
    return lend("to_dlpack", tensor, true);
}

struct DLManagedTensor *ig_to_dlpack_unversioned(ig_tensor *tensor) {
    return lend("to_dlpack_unversioned", tensor, false);
}
