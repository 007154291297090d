/* Each function that a mock does not define succeeds, and does nothing. */
#include "exec/gpu/drivers/cuda.h"
#include "exec/gpu/drivers/opencl_api.h"

static int succeed(void) { return 0; }

#define DEFAULT(name, ...) int name(void) __attribute__((weak, alias("succeed")));
IG_CUDA_FUNCTIONS(DEFAULT)
IG_CL_FUNCTIONS(DEFAULT)
IG_CL_CONSTRUCTORS(DEFAULT)
