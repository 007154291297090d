/* The "cuda" executor: NVIDIA's driver API, in the device's primary context. Each call makes that
 * context current and then restores the thread's own, so the host's CUDA code works beside ours. */
#include "exec/gpu/drivers/cuda.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "exec/gpu/gpu.h"
#include "graph/core/error.h"

enum { OUT_OF_MEMORY = 2, NO_DEVICE = 100, INVALID_SOURCE = 300 };
enum { NO_LIBRARY = -1, TOO_OLD = -2 }; /* our own reasons for not starting */
enum { SHARED_BYTES = 8, MULTIPROCESSORS = 16, MAJOR = 75, MINOR = 76 }; /* of a device */
enum { CACHE_BYTES = 38, DYNAMIC_BYTES = 97 };                           /* likewise */
enum { MEMORY_TYPE = 2, HOST_MEMORY = 1 };                               /* of a pointer */
enum { NON_BLOCKING = 1, DEVICE_MAPPED = 2, PARAMETER_BYTES = 4096 };
#define THREAD_STREAM ((void *)2) /* NOLINT(performance-no-int-to-ptr): the API's own constant */

extern const char ig_embedded_cuda_prelude[];

ig_cuda_api ig_cuda;
ig_cuda_edges_api ig_cuda_edges;
static int start_code = NO_LIBRARY, device_count, driver_version;

static void load_driver(void) {
    static const char *const names[] = {IG_CUDA_FUNCTIONS(IG_SYMBOL_NAME) NULL};
    const char *lacking = NULL;
    if (!ig_load_symbols("libcuda.so.1", names, &ig_cuda, &lacking)) return;
    if (ig_cuda.cuDriverGetVersion) ig_cuda.cuDriverGetVersion(&driver_version);
    start_code = lacking ? TOO_OLD : ig_cuda.cuInit(0);
    if (start_code == 0) start_code = ig_cuda.cuDeviceGetCount(&device_count);
    ig_load_symbols("libcuda.so.1", (const char *[]){"cuGraphAddDependencies_v2", NULL},
                    &ig_cuda_edges, &lacking);
}

static bool find_device(int index, int *handle) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_driver);
    return start_code == 0 && index < device_count && ig_cuda.cuDeviceGet(handle, index) == 0;
}

static bool describe(int index, ig_device_info *info) {
    int handle = 0;
    size_t bytes = 0;
    if (!find_device(index, &handle)) return false;
    ig_cuda.cuDeviceGetName(info->description, sizeof info->description, handle);
    ig_cuda.cuDeviceTotalMem_v2(&bytes, handle);
    info->memory_bytes = bytes;
    return true;
}

static ig_status explain(int code, ig_phrase *meaning) {
    const char *text = NULL;
    ig_cuda.cuGetErrorString(code, &text);
    *meaning = ig_phrase_of("%.64s (CUDA error %d)", text ? text : "unknown", code);
    return code == OUT_OF_MEMORY ? IG_NO_MEMORY : IG_DEVICE_LOST;
}

static ig_status fail_absent(int index) {
    if (start_code == NO_LIBRARY)
        return ig_fail(IG_NO_DEVICE, "cuda: libcuda.so.1 was not found; install NVIDIA's driver, "
                                     "or choose another device, such as \"cpu\"");
    if (start_code == TOO_OLD)
        return ig_fail(IG_NO_DEVICE,
                       "cuda: the driver is for CUDA %d.%d, which is too old; install NVIDIA's "
                       "driver 470 (CUDA 11.4) or later",
                       driver_version / 1000, driver_version % 1000 / 10);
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
    ig_cuda.cuDeviceGetAttribute(&value, which, handle);
    return value;
}

/* In the device's context. */
static void free_flags(ig_cuda_device *device) {
    if (device->flags && device->flags->raised) ig_cuda.cuMemFree_v2(device->flags->raised);
    if (device->flags) ig_cuda.cuMemFreeHost(device->flags);
    device->flags = NULL;
    device->flag_count = 0;
}

static void close_device(void *state) {
    ig_cuda_device *device = state;
    if (device->context && ig_cuda_enter(device) == 0) {
        if (device->stream) ig_cuda.cuStreamSynchronize(device->stream);
        ig_drop_cuda_graphs(&device->graphs, NULL);
        free_flags(device);
        if (device->done_flag) ig_cuda.cuMemFreeHost(device->done_flag);
        if (device->stream) ig_cuda.cuStreamDestroy_v2(device->stream);
        ig_cuda_leave(0);
    }
    if (device->context) ig_cuda.cuDevicePrimaryCtxRelease_v2(device->handle);
    free(device);
}

static int create_stream_and_flag(ig_cuda_device *device) {
    void *done_flag = NULL;
    int code = ig_cuda.cuStreamCreate(&device->stream, NON_BLOCKING);
    if (code == 0)
        code = ig_cuda.cuMemHostAlloc(&done_flag, sizeof *device->done_flag, DEVICE_MAPPED);
    device->done_flag = done_flag;
    return code ? code
                : ig_cuda.cuMemHostGetDevicePointer_v2(&device->mapped_done_flag, done_flag, 0);
}

static ig_status open_device(int index, void **state, ig_gpu_traits *traits) {
    int handle = 0;
    if (!find_device(index, &handle)) return fail_absent(index);
    *traits = (ig_gpu_traits){
        .units = attribute(handle, MULTIPROCESSORS),
        .shared_bytes = attribute(handle, SHARED_BYTES),
        .dynamic_bytes = attribute(handle, DYNAMIC_BYTES),
        .cache_bytes = attribute(handle, CACHE_BYTES),
        .parameter_bytes = PARAMETER_BYTES,
        .wide_atomics = true,
        .doubles = true,
    };
    ig_nvrtc nvrtc;
    int card = 10 * attribute(handle, MAJOR) + attribute(handle, MINOR);
    ig_status status = ig_nvrtc_choose(driver_version / 1000, card, &nvrtc, traits);
    if (status != IG_OK) return status;

    ig_cuda_device *device = malloc(sizeof *device);
    if (!device) return ig_fail_memory("cuda");
    *device = (ig_cuda_device){.handle = handle, .units = traits->units, .nvrtc = nvrtc};
    device->graphs = (ig_cuda_graphs){.lock = PTHREAD_MUTEX_INITIALIZER,
                                      .overlaps = traits->architecture >= IG_OVERLAPPING &&
                                                  ig_cuda_edges.cuGraphAddDependencies_v2};
    int code = ig_cuda.cuDevicePrimaryCtxRetain(&device->context, handle);
    if (code == 0) code = ig_cuda_enter(device);
    if (code == 0) code = ig_cuda_leave(create_stream_and_flag(device));
    if (code == 0) {
        *state = device;
        return IG_OK;
    }
    close_device(device);
    ig_phrase meaning;
    status = explain(code, &meaning);
    return ig_fail(status, "cuda: GPU %d could not be opened: %s; check nvidia-smi", index,
                   meaning.text);
}

static int allocate(void *device, size_t bytes, void **memory) {
    int code = ig_cuda_enter(device);
    return code ? code : ig_cuda_leave(ig_cuda.cuMemAlloc_v2(memory, bytes));
}

static void release(void *device, void *memory) {
    if (ig_cuda_enter(device) == 0) ig_cuda_leave(ig_cuda.cuMemFree_v2(memory));
}

static int pin(void *device, size_t bytes, ig_pinned *pinned) {
    int code = ig_cuda_enter(device);
    return code ? code : ig_cuda_leave(ig_cuda.cuMemHostAlloc(&pinned->host, bytes, DEVICE_MAPPED));
}

static void unpin(void *device, ig_pinned pinned) {
    if (ig_cuda_enter(device) == 0) ig_cuda_leave(ig_cuda.cuMemFreeHost(pinned.host));
}

/* 0 for memory that CUDA does not know. The call for a single attribute would fail on that, which
 * the host's sanitizer would report. */
static unsigned memory_type(const void *address) {
    unsigned type = 0;
    ig_cuda.cuPointerGetAttributes(1, (int[]){MEMORY_TYPE}, (void *[]){&type}, address);
    return type;
}

static bool is_pinned(void *device, const void *host) {
    if (ig_cuda_enter(device) != 0) return false;
    bool pinned = memory_type(host) == HOST_MEMORY;
    ig_cuda_leave(0);
    return pinned;
}

static int copy(void *device, const ig_gpu_copy *job) {
    int code = ig_cuda_enter(device);
    if (code) return code;
    char *memory = (char *)job->memory + job->offset;
    code = job->to_device
               ? ig_cuda.cuMemcpyHtoDAsync_v2(memory, job->host, job->bytes, THREAD_STREAM)
               : ig_cuda.cuMemcpyDtoHAsync_v2(job->host, memory, job->bytes, THREAD_STREAM);
    return ig_cuda_leave(code ? code : ig_cuda.cuStreamSynchronize(THREAD_STREAM));
}

/* A kernel that has set the completion flag may not have exited yet. */
static void unload(void *state, void *loaded) {
    ig_cuda_device *device = state;
    ig_cuda_kernel *kernel = loaded;
    if (kernel->module && ig_cuda_enter(device) == 0) {
        ig_cuda.cuStreamSynchronize(device->stream);
        ig_drop_cuda_graphs(&device->graphs, kernel);
        ig_cuda_leave(ig_cuda.cuModuleUnload(kernel->module));
    }
    free(kernel);
}

static int load(void *device, const void *binary, size_t size, void **loaded) {
    (void)size; /* the image says how long it is */
    ig_cuda_kernel *kernel = calloc(1, sizeof *kernel);
    int code = kernel ? ig_cuda_enter(device) : OUT_OF_MEMORY;
    if (code == 0) {
        code = ig_cuda.cuModuleLoadData(&kernel->module, binary);
        code = ig_cuda_leave(
            code ? code
                 : ig_cuda.cuModuleGetFunction(&kernel->function, kernel->module, "ig_kernel"));
    }
    if (code == 0)
        *loaded = kernel;
    else if (kernel)
        unload(device, kernel);
    return code;
}

static int build(void *state, const char *source, void **kernel, ig_text *binary, ig_text *log) {
    const ig_cuda_device *device = state;
    ig_text own = {0}, *image = binary ? binary : &own;
    int code = INVALID_SOURCE;
    if (ig_nvrtc_compile(&device->nvrtc, source, image, log))
        code = load(state, image->data, image->length, kernel);
    else if (image->failed)
        code = OUT_OF_MEMORY;
    ig_text_free(&own);
    return code;
}

static int clear_raised(ig_cuda_device *device, size_t count) {
    ig_cuda_flags *flags = device->flags;
    flags->are_raised = 0;
    return copy(device,
                &(ig_gpu_copy){flags->raised, 0, flags->reports, count * sizeof(ig_flag), true});
}

/* In the device's context. */
static int replace_flags(ig_cuda_device *device, size_t count) {
    size_t bytes = count * sizeof(ig_flag);
    void *host = NULL;
    free_flags(device);
    int code = ig_cuda.cuMemHostAlloc(&host, IG_MARGIN + bytes, DEVICE_MAPPED);
    if (code) return code;
    device->flags = memset(host, 0, IG_MARGIN + bytes);
    code = ig_cuda.cuMemHostGetDevicePointer_v2(&device->mapped_flags, host, 0);
    if (code == 0) code = ig_cuda.cuMemAlloc_v2(&device->flags->raised, bytes);
    if (code == 0) code = clear_raised(device, count);
    if (code == 0) device->flag_count = count;
    return code;
}

static int reserve_flags(void *state, size_t count, void **memory) {
    enum { LEAST_FLAGS = 256 };
    ig_cuda_device *device = state;
    int code = 0;
    if (count > device->flag_count) {
        code = ig_cuda_enter(device);
        if (code == 0) code = ig_cuda_leave(replace_flags(device, 2 * count + LEAST_FLAGS));
    }
    *memory = device->mapped_flags;
    return code;
}

int ig_cuda_take_flags(ig_cuda_device *device, ig_flag *faults, size_t count) {
    ig_cuda_flags *flags = device->flags;
    size_t bytes = count * sizeof *faults;
    if (!flags->are_raised) {
        memcpy(faults, flags->reports, bytes);
        memset(flags->reports, 0, bytes);
        return 0;
    }
    int code = copy(device, &(ig_gpu_copy){flags->raised, 0, faults, bytes, false});
    return code ? code : clear_raised(device, count);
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
    .launch = ig_cuda_launch,
    .finish = ig_cuda_finish,
};

/* DLPack does not say which stream wrote the memory, so this waits for all streams. */
static ig_status admit(void *state, const void *address) {
    const ig_gpu *gpu = state;
    unsigned type = 0;
    int code = ig_cuda_enter(gpu->device);
    if (code == 0) {
        type = memory_type(address);
        code = ig_cuda_leave(ig_cuda.cuCtxSynchronize());
    }
    if (code || type) return ig_gpu_check(gpu, code, "waiting for other libraries");
    return ig_fail(IG_BAD_ARGUMENT, "cuda: %p is not the GPU's memory; check the tensor's device",
                   address);
}

static ig_status keep(void *state) {
    const ig_gpu *gpu = state;
    void *context = NULL;
    int code = ig_cuda.cuDevicePrimaryCtxRetain(&context, ((ig_cuda_device *)gpu->device)->handle);
    return ig_gpu_check(gpu, code, "retaining the context");
}

/* The borrower's kernels may still be reading. */
static void release_kept(int index, void *memory) {
    int handle = 0;
    void *context = NULL;
    if (!find_device(index, &handle) || ig_cuda.cuDevicePrimaryCtxRetain(&context, handle) != 0)
        return;
    if (ig_cuda.cuCtxPushCurrent_v2(context) == 0) {
        ig_cuda.cuCtxSynchronize();
        ig_cuda_leave(ig_cuda.cuMemFree_v2(memory));
    }
    ig_cuda.cuDevicePrimaryCtxRelease_v2(handle);
    ig_cuda.cuDevicePrimaryCtxRelease_v2(handle); /* for `keep` */
}

static const ig_sharing sharing = {IG_MARGIN, IG_VECTOR_BYTES, admit, keep, release_kept};

static ig_status open_executor(ig_host *host, int index, void **state) {
    return ig_gpu_open(&driver, host, index, state);
}

const ig_executor ig_cuda_executor = {.name = "cuda",
                                      .describe = describe,
                                      .open = open_executor,
                                      .sharing = &sharing,
                                      IG_GPU_EXECUTOR};
