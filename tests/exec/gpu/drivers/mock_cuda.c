/* A libcuda whose GPUs have no memory and run nothing. MOCK_CUDA gives the driver's version and
 * then each card's compute capability, as "12040 60 90". With mock_rest.c it has every
 * function; alone, it is a driver that is too old. */
#include <stdlib.h>
#include <string.h>

enum { INVALID_VALUE = 1, OUT_OF_MEMORY = 2, MOST_CARDS = 8 };
enum { SHARED_BYTES = 8, MULTIPROCESSORS = 16, CACHE_BYTES = 38, MAJOR = 75, MINOR = 76 };
enum { DYNAMIC_BYTES = 97, DYNAMIC_LIMIT = 8 };

char mock_last_image[256]; /* the start of the last module to be loaded */

static int cards[MOST_CARDS];
static _Thread_local const int *current;

/* The most shared memory that a block can have, from the CUDA Programming Guide. */
static int dynamic_bytes(int card) {
    switch (card) {
    case 70: return 96 << 10;
    case 75: return 64 << 10;
    case 80: return 163 << 10;
    case 90:
    case 100: return 227 << 10;
    default: return card < 70 ? 48 << 10 : 99 << 10;
    }
}

static int setting(int index) {
    char *rest = getenv("MOCK_CUDA");
    long number = 0;
    for (int i = 0; rest && i <= index; i++) number = strtol(rest, &rest, 10);
    return (int)number;
}

int cuDriverGetVersion(int *version) {
    *version = setting(0);
    return 0;
}

int cuDeviceGetCount(int *count) {
    for (*count = 0; *count < MOST_CARDS && setting(*count + 1); ++*count)
        cards[*count] = setting(*count + 1);
    return 0;
}

int cuDeviceGet(int *device, int index) {
    *device = index;
    return 0;
}

int cuDeviceGetAttribute(int *value, int which, int device) {
    switch (which) {
    case SHARED_BYTES: *value = 48 << 10; return 0;
    case MULTIPROCESSORS: *value = 80; return 0;
    case CACHE_BYTES: *value = 6 << 20; return 0;
    case MAJOR: *value = cards[device] / 10; return 0;
    case MINOR: *value = cards[device] % 10; return 0;
    case DYNAMIC_BYTES: *value = dynamic_bytes(cards[device]); return 0;
    default: return INVALID_VALUE;
    }
}

int cuDevicePrimaryCtxRetain(const int **context, int device) {
    *context = &cards[device];
    return 0;
}

int cuCtxPushCurrent_v2(const int *context) {
    current = context;
    return 0;
}

int cuMemAlloc_v2(void **memory, size_t bytes) {
    (void)bytes;
    *memory = malloc(1);
    return *memory ? 0 : OUT_OF_MEMORY;
}

int cuMemFree_v2(void *memory) {
    free(memory);
    return 0;
}

int cuMemHostAlloc(void **memory, size_t bytes, unsigned flags) {
    (void)flags;
    *memory = calloc(bytes, 1);
    return *memory ? 0 : OUT_OF_MEMORY;
}

int cuMemFreeHost(void *memory) { return cuMemFree_v2(memory); }

int cuModuleLoadData(void **module, const char *image) {
    *module = mock_last_image;
    strncpy(mock_last_image, image, sizeof mock_last_image - 1);
    return 0;
}

int cuFuncSetAttribute(void *function, int which, int value) {
    (void)function;
    return which == DYNAMIC_LIMIT && value > dynamic_bytes(*current) ? INVALID_VALUE : 0;
}
