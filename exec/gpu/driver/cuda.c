/* The "cuda" executor: NVIDIA's driver API, in the device's primary context. Each call makes that
 * context current and then restores the thread's own, so the host's CUDA code works beside ours. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "exec/gpu/driver/nvrtc.h"
#include "exec/gpu/driver/symbols.h"
#include "exec/gpu/gpu.h"
#include "graph/error.h"

/* Handles and device addresses are all passed as 64-bit pointers. */
#define FUNCTIONS(X)                                                                               \
    X(cuInit, unsigned)                                                                            \
    X(cuDriverGetVersion, int *)                                                                   \
    X(cuGetErrorString, int, const char **)                                                        \
    X(cuDeviceGetCount, int *)                                                                     \
    X(cuDeviceGet, int *, int)                                                                     \
    X(cuDeviceGetName, char *, int, int)                                                           \
    X(cuDeviceGetAttribute, int *, int, int)                                                       \
    X(cuDeviceTotalMem_v2, size_t *, int)                                                          \
    X(cuDevicePrimaryCtxRetain, void **, int)                                                      \
    X(cuDevicePrimaryCtxRelease_v2, int)                                                           \
    X(cuCtxPushCurrent_v2, void *)                                                                 \
    X(cuCtxPopCurrent_v2, void **)                                                                 \
    X(cuCtxSynchronize, void)                                                                      \
    X(cuMemGetAddressRange_v2, uintptr_t *, size_t *, const void *)                                \
    X(cuMemcpyDtoDAsync_v2, void *, const void *, size_t, void *)                                  \
    X(cuStreamCreate, void **, unsigned)                                                           \
    X(cuStreamDestroy_v2, void *)                                                                  \
    X(cuStreamSynchronize, void *)                                                                 \
    X(cuMemAlloc_v2, void **, size_t)                                                              \
    X(cuMemFree_v2, void *)                                                                        \
    X(cuMemHostAlloc, void **, size_t, unsigned)                                                   \
    X(cuMemFreeHost, void *)                                                                       \
    X(cuMemHostGetDevicePointer_v2, void **, void *, unsigned)                                     \
    X(cuPointerGetAttribute, void *, int, const void *)                                            \
    X(cuMemcpyHtoDAsync_v2, void *, const void *, size_t, void *)                                  \
    X(cuMemcpyDtoHAsync_v2, void *, const void *, size_t, void *)                                  \
    X(cuModuleLoadData, void **, const void *)                                                     \
    X(cuModuleUnload, void *)                                                                      \
    X(cuModuleGetFunction, void **, void *, const char *)                                          \
    X(cuFuncSetAttribute, void *, int, int)                                                        \
    X(cuLaunchKernel, void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,          \
      unsigned, void *, void **, void **)

enum { OUT_OF_MEMORY = 2, NO_DEVICE = 100, INVALID_SOURCE = 300, NO_LIBRARY = -1 };
enum { SHARED_BYTES = 8, MULTIPROCESSORS = 16, MAJOR = 75, MINOR = 76 }; /* of a device */
enum { DYNAMIC_BYTES = 97 };                                             /* likewise */
enum { DYNAMIC_LIMIT = 8 };                                              /* of a function */
enum { MEMORY_TYPE = 2, HOST_MEMORY = 1 };                               /* of a pointer */
enum { NON_BLOCKING = 1, DEVICE_MAPPED = 2, PARAMETER_BYTES = 4096 };
#define THREAD_STREAM ((void *)2) /* NOLINT(performance-no-int-to-ptr): the API's own constant */

extern const char ig_embedded_cuda_prelude[];

static struct { FUNCTIONS(IG_SYMBOL_FIELD) } api;
static int start_code = NO_LIBRARY, device_count;

typedef struct cuda_device {
    int handle, architecture;
    void *context, *stream;
    /* In host memory, which kernels write only when they fault: a good run copies nothing. */
    uint8_t *flags;
    void *mapped_flags;
    size_t flag_count;
} cuda_device;

typedef struct cuda_kernel {
    void *module, *function;
    unsigned dynamic_limit; /* the shared memory that it has been allowed */
} cuda_kernel;

static void load_driver(void) {
    static const char *const files[] = {"libcuda.so.1", NULL};
    static const char *const names[] = {FUNCTIONS(IG_SYMBOL_NAME) NULL};
    if (!ig_load_symbols(files, names, &api)) return;
    start_code = api.cuInit(0);
    if (start_code == 0) start_code = api.cuDeviceGetCount(&device_count);
}

static bool find_device(int index, int *handle) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_driver);
    return start_code == 0 && index < device_count && api.cuDeviceGet(handle, index) == 0;
}

static bool describe(int index, ig_device_info *info) {
    int handle = 0;
    size_t bytes = 0;
    if (!find_device(index, &handle)) return false;
    api.cuDeviceGetName(info->description, sizeof info->description, handle);
    api.cuDeviceTotalMem_v2(&bytes, handle);
    info->memory_bytes = bytes;
    return true;
}

static ig_status explain(int code, ig_phrase *meaning) {
    const char *text = NULL;
    api.cuGetErrorString(code, &text);
    *meaning = ig_phrase_of("%.64s (CUDA error %d)", text ? text : "unknown", code);
    return code == OUT_OF_MEMORY ? IG_NO_MEMORY : IG_DEVICE_LOST;
}

static int enter(const cuda_device *device) { return api.cuCtxPushCurrent_v2(device->context); }

static int leave(int code) {
    void *context = NULL;
    api.cuCtxPopCurrent_v2(&context);
    return code;
}

static ig_status fail_absent(int index) {
    if (start_code == NO_LIBRARY)
        return ig_fail(IG_NO_DEVICE, "cuda: libcuda.so.1 was not found; install NVIDIA's driver, "
                                     "or choose another device, such as \"cpu\"");
    if (start_code == 0 || start_code == NO_DEVICE)
        return ig_fail(IG_NO_DEVICE,
                       "cuda: there is no GPU %d, as the driver sees %d; check nvidia-smi and "
                       "CUDA_VISIBLE_DEVICES",
                       index, device_count);
    ig_phrase meaning;
    explain(start_code, &meaning);
    return ig_fail(IG_NO_DEVICE, "cuda: the driver did not start: %s; check nvidia-smi",
                   meaning.text);
}

static int attribute(int handle, int which) {
    int value = 0;
    api.cuDeviceGetAttribute(&value, which, handle);
    return value;
}

static void close_device(void *state) {
    cuda_device *device = state;
    if (device->context && enter(device) == 0) {
        if (device->flags) api.cuMemFreeHost(device->flags);
        if (device->stream) api.cuStreamDestroy_v2(device->stream);
        leave(0);
    }
    if (device->context) api.cuDevicePrimaryCtxRelease_v2(device->handle);
    free(device);
}

static ig_status open_device(int index, void **state, ig_gpu_traits *traits) {
    int handle = 0, version = 0;
    ig_phrase compiler;
    if (!find_device(index, &handle)) return fail_absent(index);
    api.cuDriverGetVersion(&version);
    if (!ig_nvrtc_load(version / 1000, &compiler))
        return ig_fail(IG_NO_DEVICE,
                       "cuda: libnvrtc.so.%d, which compiles the kernels, was not found; install "
                       "the CUDA toolkit's NVRTC, or add its folder to LD_LIBRARY_PATH",
                       version / 1000);
    *traits = (ig_gpu_traits){
        .architecture = 10 * attribute(handle, MAJOR) + attribute(handle, MINOR),
        .units = attribute(handle, MULTIPROCESSORS),
        .shared_bytes = attribute(handle, SHARED_BYTES),
        .dynamic_bytes = attribute(handle, DYNAMIC_BYTES),
        .parameter_bytes = PARAMETER_BYTES,
        .wide_atomics = true,
        .doubles = true,
    };
    if (!ig_nvrtc_targets(traits->architecture))
        return ig_fail(IG_NO_DEVICE,
                       "cuda: GPU %d is sm_%d, for which the NVRTC that was found does not "
                       "compile; install one that does, or choose another device",
                       index, traits->architecture);
    snprintf(traits->toolchain, sizeof traits->toolchain, "%s sm_%d", compiler.text,
             traits->architecture);

    cuda_device *device = malloc(sizeof *device);
    if (!device) return ig_fail_memory("cuda");
    *device = (cuda_device){.handle = handle, .architecture = traits->architecture};
    int code = api.cuDevicePrimaryCtxRetain(&device->context, handle);
    if (code == 0) code = enter(device);
    if (code == 0) code = leave(api.cuStreamCreate(&device->stream, NON_BLOCKING));
    if (code == 0) {
        *state = device;
        return IG_OK;
    }
    close_device(device);
    ig_phrase meaning;
    ig_status status = explain(code, &meaning);
    return ig_fail(status, "cuda: GPU %d could not be opened: %s; check nvidia-smi", index,
                   meaning.text);
}

static int allocate(void *device, size_t bytes, void **memory) {
    int code = enter(device);
    return code ? code : leave(api.cuMemAlloc_v2(memory, bytes));
}

static void release(void *device, void *memory) {
    if (enter(device) == 0) leave(api.cuMemFree_v2(memory));
}

static int pin(void *device, size_t bytes, ig_pinned *pinned) {
    int code = enter(device);
    return code ? code : leave(api.cuMemHostAlloc(&pinned->host, bytes, DEVICE_MAPPED));
}

static void unpin(void *device, ig_pinned pinned) {
    if (enter(device) == 0) leave(api.cuMemFreeHost(pinned.host));
}

static bool is_pinned(void *device, const void *host) {
    unsigned type = 0;
    if (enter(device) == 0) leave(api.cuPointerGetAttribute(&type, MEMORY_TYPE, host));
    return type == HOST_MEMORY;
}

static int copy(void *device, const ig_gpu_copy *job) {
    int code = enter(device);
    if (code) return code;
    char *memory = (char *)job->memory + job->offset;
    code = job->to_device ? api.cuMemcpyHtoDAsync_v2(memory, job->host, job->bytes, THREAD_STREAM)
                          : api.cuMemcpyDtoHAsync_v2(job->host, memory, job->bytes, THREAD_STREAM);
    return leave(code ? code : api.cuStreamSynchronize(THREAD_STREAM));
}

static void unload(void *device, void *loaded) {
    cuda_kernel *kernel = loaded;
    if (kernel->module && enter(device) == 0) leave(api.cuModuleUnload(kernel->module));
    free(kernel);
}

static int load(void *device, const void *binary, size_t size, void **loaded) {
    (void)size; /* the image says how long it is */
    cuda_kernel *kernel = calloc(1, sizeof *kernel);
    int code = kernel ? enter(device) : OUT_OF_MEMORY;
    if (code == 0) {
        code = api.cuModuleLoadData(&kernel->module, binary);
        code = leave(
            code ? code : api.cuModuleGetFunction(&kernel->function, kernel->module, "ig_kernel"));
    }
    if (code == 0)
        *loaded = kernel;
    else if (kernel)
        unload(device, kernel);
    return code;
}

static int build(void *state, const char *source, void **kernel, ig_text *binary, ig_text *log) {
    const cuda_device *device = state;
    ig_text own = {0}, *image = binary ? binary : &own;
    int code = INVALID_SOURCE;
    if (ig_nvrtc_compile(source, device->architecture, image, log))
        code = load(state, image->data, image->length, kernel);
    else if (image->failed)
        code = OUT_OF_MEMORY;
    ig_text_free(&own);
    return code;
}

static int reserve_flags(void *state, size_t count, void **memory) {
    cuda_device *device = state;
    if (count > device->flag_count) {
        ig_pinned pinned = {0};
        size_t room = 2 * count + IG_MARGIN;
        int code = pin(device, IG_MARGIN + room, &pinned);
        if (code) return code;
        if (device->flags) unpin(device, (ig_pinned){.host = device->flags});
        device->flags = memset(pinned.host, 0, IG_MARGIN + room);
        device->flag_count = 0;
        code = enter(device);
        if (code == 0)
            code = leave(api.cuMemHostGetDevicePointer_v2(&device->mapped_flags, pinned.host, 0));
        if (code) return code;
        device->flag_count = room;
    }
    *memory = device->mapped_flags;
    return 0;
}

static int launch(void *state, const ig_gpu_call *call) {
    const cuda_device *device = state;
    cuda_kernel *kernel = call->kernel;
    void *arguments[IG_MOST_BUFFERS + 1];
    for (int i = 0; i < call->buffer_count; i++) arguments[i] = &call->buffers[i];
    arguments[call->buffer_count] = call->numbers;
    int code = enter(device);
    if (code) return code;
    if (call->dynamic_bytes > kernel->dynamic_limit) {
        code = api.cuFuncSetAttribute(kernel->function, DYNAMIC_LIMIT, (int)call->dynamic_bytes);
        if (code) return leave(code);
        kernel->dynamic_limit = call->dynamic_bytes;
    }
    return leave(api.cuLaunchKernel(kernel->function, call->blocks, 1, 1, call->threads, 1, 1,
                                    call->dynamic_bytes, device->stream, arguments, NULL));
}

static int finish(void *state, uint8_t *faults, size_t count) {
    const cuda_device *device = state;
    int code = enter(device);
    if (code == 0) code = leave(api.cuStreamSynchronize(device->stream));
    if (count) {
        memcpy(faults, device->flags + IG_MARGIN, count);
        memset(device->flags + IG_MARGIN, 0, count);
    }
    return code;
}

static const ig_gpu_driver driver = {
    .name = "cuda",
    .prelude = ig_embedded_cuda_prelude,
    .open = open_device,
    .close = close_device,
    .explain = explain,
    .allocate = allocate,
    .release = release,
    .pin = pin,
    .unpin = unpin,
    .is_pinned = is_pinned,
    .copy = copy,
    .build = build,
    .load = load,
    .unload = unload,
    .reserve_flags = reserve_flags,
    .launch = launch,
    .finish = finish,
};

/* DLPack names no stream, so this waits for all of them. Kernels may load from the margins, which
 * is safe only inside the allocation. */
static ig_status admit(void *state, const void *address, size_t bytes, bool *in_place) {
    const ig_gpu *gpu = state;
    uintptr_t base = 0, first = (uintptr_t)address;
    size_t size = 0;
    int code = enter(gpu->device);
    if (code) return ig_gpu_check(gpu, code, "waiting for other libraries");
    bool known = api.cuMemGetAddressRange_v2(&base, &size, address) == 0;
    code = leave(api.cuCtxSynchronize());
    if (code) return ig_gpu_check(gpu, code, "waiting for other libraries");
    *in_place = first >= base + IG_MARGIN && first + bytes + IG_MARGIN <= base + size;
    if (known) return IG_OK;
    return ig_fail(IG_BAD_ARGUMENT, "cuda: %p is not the GPU's memory; check the tensor's device",
                   address);
}

static ig_status copy_in(void *state, void *memory, const void *address, size_t bytes) {
    const ig_gpu *gpu = state;
    int code = enter(gpu->device);
    if (code == 0) {
        code = api.cuMemcpyDtoDAsync_v2((char *)memory + IG_MARGIN, address, bytes, THREAD_STREAM);
        code = leave(code ? code : api.cuStreamSynchronize(THREAD_STREAM));
    }
    return ig_gpu_check(gpu, code, "copying within the device");
}

static ig_status keep(void *state) {
    const ig_gpu *gpu = state;
    void *context = NULL;
    int code = api.cuDevicePrimaryCtxRetain(&context, ((cuda_device *)gpu->device)->handle);
    return ig_gpu_check(gpu, code, "retaining the context");
}

/* The borrower's kernels may still be reading. */
static void release_kept(int index, void *memory) {
    cuda_device device = {0};
    if (!find_device(index, &device.handle)) return;
    if (api.cuDevicePrimaryCtxRetain(&device.context, device.handle) != 0) return;
    if (enter(&device) == 0) leave(api.cuCtxSynchronize());
    release(&device, memory);
    api.cuDevicePrimaryCtxRelease_v2(device.handle);
    api.cuDevicePrimaryCtxRelease_v2(device.handle); /* for `keep` */
}

static const ig_sharing sharing = {IG_MARGIN, 16, admit, copy_in, keep, release_kept};

static ig_status open_executor(ig_host *host, int index, void **state) {
    return ig_gpu_open(&driver, host, index, state);
}

const ig_executor ig_cuda_executor = {.name = "cuda",
                                      .describe = describe,
                                      .open = open_executor,
                                      .sharing = &sharing,
                                      IG_GPU_EXECUTOR};
