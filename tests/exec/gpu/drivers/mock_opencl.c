/* A libOpenCL with one device, which lacks a compiler. MOCK_OPENCL gives its platform's name and
 * its driver's version, as "rusticl 22.3.6". */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "exec/gpu/drivers/opencl_api.h"

enum { NOT_FOUND = -1, INVALID_VALUE = -30 };

static char handle;

static int give_one(void **handles, unsigned *count) {
    *handles = &handle, *count = 1;
    return 0;
}

static int give_word(int index, size_t room, char *answer) {
    char words[2][64];
    const char *setting = getenv("MOCK_OPENCL");
    if (!setting || sscanf(setting, "%63s %63s", words[0], words[1]) != 2) return INVALID_VALUE;
    snprintf(answer, room, "%s", words[index]);
    return 0;
}

int clGetPlatformIDs(unsigned room, void **platforms, unsigned *count) {
    return room ? give_one(platforms, count) : INVALID_VALUE;
}

int clGetDeviceIDs(void *platform, uint64_t type, unsigned room, void **devices, unsigned *count) {
    return platform && room && type == IG_CL_GPU ? give_one(devices, count) : NOT_FOUND;
}

int clGetPlatformInfo(void *platform, unsigned question, size_t room, void *answer,
                      const size_t *size) {
    (void)platform, (void)size;
    return question == IG_CL_PLATFORM_NAME ? give_word(0, room, answer) : INVALID_VALUE;
}

int clGetDeviceInfo(void *device, unsigned question, size_t room, void *answer,
                    const size_t *size) {
    (void)device, (void)size;
    return question == IG_CL_DRIVER_VERSION ? give_word(1, room, answer) : INVALID_VALUE;
}
