/* The binary layout of DLPack 1.x, under names of our own. */
#ifndef INGOT_EXEC_IO_DLPACK_H
#define INGOT_EXEC_IO_DLPACK_H

#include <stdint.h>

enum { IG_DL_MAJOR = 1, IG_DL_MINOR = 0 };
enum { IG_DL_CPU = 1, IG_DL_CUDA = 2, IG_DL_CUDA_HOST = 3, IG_DL_CUDA_MANAGED = 13 };
enum { IG_DL_INT = 0, IG_DL_UINT = 1, IG_DL_FLOAT = 2, IG_DL_BFLOAT = 4, IG_DL_BOOL = 6 };
enum { IG_DL_READ_ONLY = 1 };

typedef struct ig_dl_tensor {
    void *data;
    int32_t device_type, device_index;
    int32_t rank;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape;
    int64_t *strides;     /* in elements; older producers leave it NULL for dense memory */
    uint64_t byte_offset; /* from `data` to the first element */
} ig_dl_tensor;

/* DLManagedTensorVersioned. Under another major version, `tensor` may be laid out otherwise. */
typedef struct ig_dl_managed {
    uint32_t major, minor;
    void *manager;
    void (*deleter)(struct ig_dl_managed *self); /* may be NULL */
    uint64_t flags;
    ig_dl_tensor tensor;
} ig_dl_managed;

/* DLManagedTensor. */
typedef struct ig_dl_unversioned {
    ig_dl_tensor tensor;
    void *manager;
    void (*deleter)(struct ig_dl_unversioned *self);
} ig_dl_unversioned;

#endif
