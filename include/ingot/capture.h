/* Captured functions: a graph that is recorded and planned once, and then run on new tensors.
 *
 *     ig_tensor *x = ig_placeholder(device, IG_I32, IG_DIMS(64));
 *     ig_tensor *y = ig_sum(ig_mul(x, weights), IG_I64);
 *     ig_function *score = ig_capture(&x, 1, &y, 1);
 *
 *     ig_tensor *total = ig_call(score, &sample, 1);
 */
#ifndef INGOT_CAPTURE_H
#define INGOT_CAPTURE_H

#include "types.h"

typedef struct ig_function ig_function;

/* A tensor with no data, which stands for an argument. Ops take it like any other, and its scope
 * owns it. Evaluating it, or anything computed from it, fails with IG_BAD_ARGUMENT. */
IG_API ig_tensor *ig_placeholder(ig_device *device, ig_dtype dtype, ig_dims shape);

/* Plans the function that takes `inputs` to `outputs`, all of which are on one device. The inputs
 * are distinct placeholders, and include every one beneath the outputs. There is at least one
 * output, and nothing that is computed from an input moves to another device.
 *
 * Every other tensor that the graph uses is a constant: it is evaluated now, if that is any work,
 * and kept. But a large one that a few cheap ops unpack from half as many bytes, or fewer, is kept
 * packed. The function belongs to the context, so it outlives the scope that it was made in. */
IG_API ig_function *ig_capture(ig_tensor *const *inputs, size_t input_count,
                               ig_tensor *const *outputs, size_t output_count);

/* Runs a function that has one output, and returns that as an evaluated tensor of the innermost
 * scope; NULL on any failure, a data fault included. Each argument has the dtype, shape and device
 * of its input. Arguments are never overwritten. A pending one is evaluated first, except that a
 * view of evaluated CPU data, such as a strided ig_wrap, is read where it lies from 16 KiB on. */
IG_API ig_tensor *ig_call(ig_function *function, ig_tensor *const *arguments, size_t count);

/* The same for any number of outputs. `results` may be the array of arguments. Like ig_eval, it
 * returns the first data fault, and then the results are set and those with no fault can be read.
 * After any other failure they are all NULL. */
IG_API ig_status ig_call_all(ig_function *function, ig_tensor *const *arguments,
                             size_t argument_count, ig_tensor **results, size_t result_count);

/* One step of a loop: ig_call_all, and then ig_assign of each result to its variable, which may be
 * NULL. No scope holds the results. An argument that only one of the variables holds is overwritten
 * where that saves a copy, so a cache or a grid is updated in place. `variables` may be the array
 * of arguments. After a failure that is not a data fault, they are as they were. */
IG_API ig_status ig_call_assign(ig_function *function, ig_tensor *const *arguments,
                                size_t argument_count, ig_tensor **variables,
                                size_t variable_count);

/* Where one result goes: the last three arguments of ig_read_into. */
typedef struct ig_destination {
    ig_dtype dtype;
    void *data;
    ig_dims strides;
} ig_destination;

/* Runs a function and computes each result straight into its destination, as ig_read_into does.
 * Destinations may interleave, but are refused if they share a byte. After a data fault, the
 * results that have none are good. */
IG_API IG_MUST_CHECK ig_status ig_call_into(ig_function *function, ig_tensor *const *arguments,
                                            size_t argument_count,
                                            const ig_destination *destinations,
                                            size_t destination_count);

/* Frees a function before its context does, and lets go of its constants. Its results stay valid.
 * NULL is ignored. */
IG_API void ig_function_free(ig_function *function);

#endif
