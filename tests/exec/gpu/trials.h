/* Runs programs on a GPU and on the reference, and compares their bits.
 *
 * usage: SUITE DEVICE [TURN]. Each check takes the next dtype, starting from TURN, so the turns 0
 * to 7 together meet every dtype in every check. */
#ifndef INGOT_TESTS_EXEC_GPU_TRIALS_H
#define INGOT_TESTS_EXEC_GPU_TRIALS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "tests/support/noise.h"
#include "tests/support/tool.h"

typedef struct trial {
    ig_device *device;
    ig_dtype dtype;
    ig_dims shape;
    int dim;
    int64_t choice; /* the program's own */
} trial;

typedef ig_tensor *program(const trial *given);

extern ig_context *context;
extern ig_device *gpu;
extern int64_t turn;

/* Reads the command line, and opens the device. The caller frees `context`. */
void begin_trials(int count, char **words);

void check(program *record, ig_dims shape, int dim, int64_t choice);

/* Noise of the trial's dtype and shape. */
ig_tensor *input(const trial *given, uint64_t seed, uint64_t modulus);

/* Whether to expect atomics of 64 bits. tests/drivers/run says so of a driver that lacks them. */
bool has_wide_atomics(void);

/* The plan of a tensor and its kernels' source, for the caller to free. */
char *kernels_of(ig_tensor *result);

#endif
