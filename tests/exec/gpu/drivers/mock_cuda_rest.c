/* Each function that mock_cuda.c does not define succeeds, and does nothing. */
#include "exec/gpu/drivers/cuda.h"

static int succeed(void) { return 0; }

#define DEFAULT(name, ...) int name(void) __attribute__((weak, alias("succeed")));
IG_CUDA_FUNCTIONS(DEFAULT)
