/* A matmul as its methods see it, and what they share. Each method writes all of its launches. */
#ifndef INGOT_EXEC_GPU_LIBRARY_MATMUL_PRODUCT_H
#define INGOT_EXEC_GPU_LIBRARY_MATMUL_PRODUCT_H

#include "exec/gpu/builder.h"

enum {
    IG_MOST_BATCH_AXES = IG_MAX_RANK - 2,
    IG_TENSOR_CORES = 80, /* the compute capability from which they are used */
    /* Tensor cores truncate as they add f16 or bf16. On Hopper, a sum of so many terms is still
     * within a rounding for each. */
    IG_LEAST_FLOAT_DEPTH = 16,
};

/* An operand. `outer` counts the left's rows or the right's columns, so the two are alike. */
typedef struct ig_factor {
    int buffer;
    ig_dtype dtype;
    int64_t offset, outer, outer_stride, depth_stride;
    int64_t batch_strides[IG_MOST_BATCH_AXES];
} ig_factor;

typedef struct ig_product {
    ig_gpu_builder *builder;
    const ig_matmul_step *step;
    const ig_step *epilogue; /* or NULL */
    bool is_wide;            /* the kernel's `ix` has 64 bits, whatever the epilogue needs */
    ig_dtype dtype;
    int result;
    int64_t result_offset; /* of a band of a larger product */
    int batch_rank;
    int64_t batch_sizes[IG_MOST_BATCH_AXES], batches, depth;
    ig_factor left, right;
} ig_product;

/* A product cut into jobs, each of which is one tile of the result over one part of the depth. */
typedef struct ig_jobs {
    int rows, columns; /* of a tile */
    int run; /* the sums that a thread stores together: IG_MOST_RUN, or a lower power of two */
    int64_t count, parts, part_depth;
    size_t partials; /* in scratch memory, if there are several parts: a result for each */
} ig_jobs;

/* Never f32, whose operands they would round. */
bool ig_floats_suit_tensor_cores(const ig_product *product);

int64_t ig_count_tiles(const ig_product *product, int rows, int columns);

/* Cuts the depth too, as far as that brings the jobs up to `wanted`. A part is a multiple of
 * `least_depth`. */
ig_jobs ig_cut_product(const ig_product *product, int rows, int columns, int64_t wanted,
                       int64_t least_depth);

/* Declares a factor as the device's ig_factor `name`. */
void ig_declare_factor(const ig_product *product, const ig_factor *factor, const char *name);
/* Defines `name` as the type of a factor's elements, and `name`_WIDEN to take one to an IG_SUM. */
void ig_define_element(const ig_product *product, const ig_factor *factor, const char *name);
/* Declares the device's ig_product `product`, and its factors. */
void ig_declare_product(const ig_product *product, const ig_jobs *jobs);

/* The planes of bytes that tensor cores take of a factor. A float is one. */
int ig_count_planes(const ig_product *product, const ig_factor *factor);
bool ig_has_signed_plane(const ig_product *product, const ig_factor *factor);
/* Describes both factors' planes to matmul_planes.inc, and includes it. */
void ig_include_planes(const ig_product *product);
/* Declares the ig_source `name` of matmul_patches.inc. */
void ig_declare_source(const ig_product *product, const ig_factor *factor, const char *name);

/* With loads that follow windows and borders, for any dtypes on any device. */
void ig_multiply_implicitly(const ig_product *product);
/* In tiles of registers, for any dtypes on any device. */
void ig_multiply_in_tiles(const ig_product *product);
/* On tensor cores, for integers from compute capability 8.0. */
void ig_multiply_in_planes(const ig_product *product);
/* On tensor cores, through a pipeline in shared memory: for integers, f16 and bf16 from compute
 * capability 8.0, and for f64 on Hopper. */
void ig_multiply_in_stages(const ig_product *product);

#endif
