/* The "opencl" executor: OpenCL 1.2 through the system's loader. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "exec/gpu/drivers/opencl_api.h"
#include "exec/gpu/gpu.h"
#include "exec/system/symbols.h"
#include "graph/core/error.h"

#define CONSTRUCTOR_FIELD(name, ...) void *(*name)(__VA_ARGS__, int *);

enum { MOST_PLATFORMS = 16, MOST_DEVICES = 64, LEAST_SHARED = 32 << 10, MOST_SHARED = 48 << 10 };
enum { MOST_PARAMETER_BYTES = 4096 };

extern const char ig_embedded_opencl_prelude[];

static struct {
    IG_CL_FUNCTIONS(IG_SYMBOL_FIELD)
    IG_CL_CONSTRUCTORS(CONSTRUCTOR_FIELD)
} api;
static bool loaded;
static const char *lacking; /* a function that the loader is too old to have */
static void *devices[MOST_DEVICES];
static unsigned device_count;

typedef struct opencl_device {
    void *handle, *context;
    void *queue;
    void *side_queue; /* for allocating, which must not wait for the kernels in flight */
    void *flags;
    size_t flag_count;
} opencl_device;

/* Lists the GPUs of every platform first, since the first platform may be a CPU's. */
static void load_platforms(void) {
    static const char *const names[] = {IG_CL_FUNCTIONS(IG_SYMBOL_NAME)
                                            IG_CL_CONSTRUCTORS(IG_SYMBOL_NAME) NULL};
    static const uint64_t types[] = {IG_CL_GPU, IG_CL_ACCELERATOR, IG_CL_CPU};
    void *platforms[MOST_PLATFORMS];
    unsigned platform_count = 0;
    loaded = ig_load_symbols("libOpenCL.so.1", names, &api, &lacking) ||
             ig_load_symbols("libOpenCL.so", names, &api, &lacking);
    if (!loaded || lacking || api.clGetPlatformIDs(MOST_PLATFORMS, platforms, &platform_count) != 0)
        return;
    for (size_t type = 0; type < sizeof types / sizeof *types; type++)
        for (unsigned i = 0; i < platform_count && i < MOST_PLATFORMS; i++) {
            unsigned room = MOST_DEVICES - device_count, found = 0;
            void **next = devices + device_count;
            if (api.clGetDeviceIDs(platforms[i], types[type], room, next, &found) == 0)
                device_count += found < room ? found : room;
        }
}

static void *find_device(int index) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_platforms);
    return (unsigned)index < device_count ? devices[index] : NULL;
}

/* A number of 4 or 8 bytes; the hosts that Ingot runs on are little-endian. */
static uint64_t ask_number(void *handle, unsigned question) {
    uint64_t answer = 0;
    api.clGetDeviceInfo(handle, question, sizeof answer, &answer, NULL);
    return answer;
}

static int ask_at_most(void *handle, unsigned question, uint64_t most) {
    uint64_t answer = ask_number(handle, question);
    return (int)(answer < most ? answer : most);
}

/* Appends the answer and a space. */
static void ask_text(void *handle, unsigned question, ig_text *text) {
    size_t size = 0;
    api.clGetDeviceInfo(handle, question, 0, NULL, &size);
    char *answer = calloc(size + 1, 1);
    text->failed |= !answer;
    if (!answer) return;
    api.clGetDeviceInfo(handle, question, size, answer, NULL);
    ig_text_print(text, "%s ", answer);
    free(answer);
}

static bool describe(int index, ig_device_info *info) {
    void *handle = find_device(index);
    if (!handle) return false;
    ig_text name = {0};
    ask_text(handle, IG_CL_NAME, &name);
    snprintf(info->description, sizeof info->description, "%.*s",
             name.failed ? 0 : (int)name.length - 1, name.failed ? "" : name.data);
    ig_text_free(&name);
    info->memory_bytes = ask_number(handle, IG_CL_MEMORY_BYTES);
    return true;
}

static ig_status explain(int code, ig_phrase *meaning) {
    bool no_memory = code == IG_CL_ALLOCATION_FAILURE || code == IG_CL_OUT_OF_HOST_MEMORY;
    *meaning = ig_phrase_of("%sOpenCL error %d", no_memory ? "out of memory, " : "", code);
    return no_memory ? IG_NO_MEMORY : IG_DEVICE_LOST;
}

static ig_status fail_absent(int index) {
    if (!loaded)
        return ig_fail(IG_NO_DEVICE, "opencl: libOpenCL.so.1 was not found; install an OpenCL "
                                     "loader and a driver (Debian: pocl-opencl-icd for the CPU)");
    if (lacking)
        return ig_fail(IG_NO_DEVICE,
                       "opencl: libOpenCL.so.1 is too old, as it lacks %s; install a loader for "
                       "OpenCL 1.2 or later",
                       lacking);
    return ig_fail(IG_NO_DEVICE,
                   "opencl: there is no device %d, as the installed drivers offer %u; check "
                   "/etc/OpenCL/vendors, or choose another device",
                   index, device_count);
}

static ig_phrase driver_version(void *handle) {
    ig_phrase version = {""};
    api.clGetDeviceInfo(handle, IG_CL_DRIVER_VERSION, sizeof version.text - 1, version.text, NULL);
    return version;
}

/* Whether the device's driver has this name, and a version from `first` up to `end`, if any. */
static bool has_driver(void *handle, const char *platform_name, const char *first,
                       const char *end) {
    ig_phrase name = {""}, version = driver_version(handle);
    void *platform = NULL;
    api.clGetDeviceInfo(handle, IG_CL_PLATFORM, sizeof platform, &platform, NULL);
    api.clGetPlatformInfo(platform, IG_CL_PLATFORM_NAME, sizeof name.text - 1, name.text, NULL);
    return strcmp(name.text, platform_name) == 0 && strverscmp(version.text, first) >= 0 &&
           (!end || strverscmp(version.text, end) < 0);
}

/* Names a driver whose faults the preludes work round. */
static const char *workaround_option(void *handle) {
    if (has_driver(handle, "Portable Computing Language", "7", "8")) return " -DIG_POCL_7";
    return has_driver(handle, "rusticl", "", NULL) ? " -DIG_RUSTICL" : "";
}

/* Denormals are kept unless an option allows otherwise, and the prelude turns contraction off. */
static ig_phrase build_options(void *handle) {
    bool exact = ask_number(handle, IG_CL_F32_ABILITIES) & IG_CL_EXACT_DIVISION;
    uint64_t capability = 0;
    if (ask_number(handle, IG_CL_VENDOR) == IG_CL_NVIDIA)
        capability =
            10 * ask_number(handle, IG_CL_NVIDIA_MAJOR) + ask_number(handle, IG_CL_NVIDIA_MINOR);
    return ig_phrase_of("-cl-std=CL1.2 -w -DIG_PTX=%d%s%s", (int)capability,
                        workaround_option(handle),
                        exact ? " -cl-fp32-correctly-rounded-divide-sqrt" : "");
}

static bool read_traits(void *handle, ig_gpu_traits *traits) {
    ig_text extensions = {0}, identity = {0};
    ask_text(handle, IG_CL_EXTENSIONS, &extensions);
    ask_text(handle, IG_CL_NAME, &identity);
    ask_text(handle, IG_CL_DRIVER_VERSION, &identity);
    ask_text(handle, IG_CL_VERSION, &identity);
    bool read = !extensions.failed && !identity.failed;
    if (read) {
        *traits = (ig_gpu_traits){
            .units = ask_at_most(handle, IG_CL_UNITS, INT16_MAX),
            .shared_bytes = ask_at_most(handle, IG_CL_LOCAL_BYTES, MOST_SHARED),
            .parameter_bytes = ask_at_most(handle, IG_CL_PARAMETER_BYTES, MOST_PARAMETER_BYTES),
            .wide_atomics = strstr(extensions.data, "cl_khr_int64_base_atomics") &&
                            strstr(extensions.data, "cl_khr_int64_extended_atomics"),
            .doubles = strstr(extensions.data, "cl_khr_fp64"),
        };
        snprintf(traits->toolchain, sizeof traits->toolchain, "%s %s", build_options(handle).text,
                 identity.data);
    }
    ig_text_free(&extensions);
    ig_text_free(&identity);
    return read;
}

/* The loader would crash in a call that an older driver lacks. A version reads "OpenCL 1.2 ...". */
static bool has_full_api(void *handle) {
    char version[256] = "";
    api.clGetDeviceInfo(handle, IG_CL_VERSION, sizeof version - 1, version, NULL);
    return strverscmp(version, "OpenCL 1.2") >= 0 && ask_number(handle, IG_CL_HAS_COMPILER);
}

/* Reads the traits of a device that Ingot can use, and sets the error for any other. */
static ig_status examine(int index, void *handle, ig_gpu_traits *traits) {
    /* Rusticl 22.3 and 25.0 narrow the arms of a choice between a widened byte and a constant to
     * different widths, and then crash on their own code. Any clamp or guarded load of bytes can be
     * such a choice, so no spelling is safe. 26.1 is the oldest release known to be right. */
    if (has_driver(handle, "rusticl", "", "26.1"))
        return ig_fail(IG_NO_DEVICE,
                       "opencl: device %d has Mesa %s, whose Rusticl miscompiles kernels on bytes; "
                       "update Mesa to 26.1 or later, or choose another device",
                       index, driver_version(handle).text);
    if (!has_full_api(handle))
        return ig_fail(IG_NO_DEVICE,
                       "opencl: device %d lacks OpenCL 1.2 or a compiler; update its driver, or "
                       "choose another device",
                       index);
    if (!read_traits(handle, traits)) return ig_fail_memory("opencl");
    if (ask_number(handle, IG_CL_GROUP_SIZE) < IG_BLOCK || traits->shared_bytes < LEAST_SHARED ||
        !ask_number(handle, IG_CL_LITTLE_ENDIAN))
        return ig_fail(IG_NO_DEVICE,
                       "opencl: device %d lacks work-groups of %d, 32 KiB of local memory or "
                       "little-endian order; choose another device",
                       index, IG_BLOCK);
    return IG_OK;
}

static void close_device(void *state) {
    opencl_device *device = state;
    if (device->flags) api.clReleaseMemObject(device->flags);
    if (device->side_queue) api.clReleaseCommandQueue(device->side_queue);
    if (device->queue) api.clReleaseCommandQueue(device->queue);
    if (device->context) api.clReleaseContext(device->context);
    free(device);
}

static ig_status open_device(int index, void **state, ig_gpu_traits *traits) {
    void *handle = find_device(index);
    if (!handle) return fail_absent(index);
    ig_status status = examine(index, handle, traits);
    if (status != IG_OK) return status;

    opencl_device *device = calloc(1, sizeof *device);
    if (!device) return ig_fail_memory("opencl");
    int code = 0;
    device->handle = handle;
    const uintptr_t platform[] = {IG_CL_CONTEXT_PLATFORM, ask_number(handle, IG_CL_PLATFORM), 0};
    device->context = api.clCreateContext(platform, 1, &handle, NULL, NULL, &code);
    if (code == 0) device->queue = api.clCreateCommandQueue(device->context, handle, 0, &code);
    if (code == 0) device->side_queue = api.clCreateCommandQueue(device->context, handle, 0, &code);
    if (code == 0) {
        *state = device;
        return IG_OK;
    }
    close_device(device);
    ig_phrase meaning;
    status = explain(code, &meaning);
    return ig_fail(status, "opencl: device %d could not be opened: %s; check its driver", index,
                   meaning.text);
}

static int clear(void *queue, void *memory, size_t bytes) {
    const uint8_t zero = 0;
    int code = api.clEnqueueFillBuffer(queue, memory, &zero, 1, 0, bytes, IG_CL_NO_EVENTS);
    return code ? code : api.clFinish(queue);
}

/* Drivers take the memory only at a buffer's first use, so it is used here, where failing is
 * safe. */
static int allocate(void *state, size_t bytes, void **memory) {
    const opencl_device *device = state;
    int code = 0;
    void *buffer = api.clCreateBuffer(device->context, IG_CL_READ_WRITE, bytes, NULL, &code);
    if (code) return code;
    code = clear(device->side_queue, buffer, IG_MARGIN);
    if (code)
        api.clReleaseMemObject(buffer);
    else
        *memory = buffer;
    return code;
}

static void release(void *device, void *memory) {
    (void)device;
    api.clReleaseMemObject(memory);
}

static int pin(void *state, size_t bytes, ig_pinned *pinned) {
    const opencl_device *device = state;
    int code = 0;
    pinned->handle = api.clCreateBuffer(device->context, IG_CL_READ_WRITE | IG_CL_ALLOCATE_HOST,
                                        bytes, NULL, &code);
    if (code) return code;
    pinned->host = api.clEnqueueMapBuffer(device->queue, pinned->handle, true, IG_CL_MAP_READ_WRITE,
                                          0, bytes, IG_CL_NO_EVENTS, &code);
    if (code) api.clReleaseMemObject(pinned->handle);
    return code;
}

static void unpin(void *state, ig_pinned pinned) {
    const opencl_device *device = state;
    api.clEnqueueUnmapMemObject(device->queue, pinned.handle, pinned.host, IG_CL_NO_EVENTS);
    api.clFinish(device->queue);
    api.clReleaseMemObject(pinned.handle);
}

/* OpenCL has no way to ask. */
static bool is_pinned(void *device, const void *host) {
    (void)device, (void)host;
    return false;
}

static int copy(void *state, const ig_gpu_copy *job) {
    const opencl_device *device = state;
    if (job->to_device)
        return api.clEnqueueWriteBuffer(device->queue, job->memory, true, job->offset, job->bytes,
                                        job->host, IG_CL_NO_EVENTS);
    return api.clEnqueueReadBuffer(device->queue, job->memory, true, job->offset, job->bytes,
                                   job->host, IG_CL_NO_EVENTS);
}

/* The kernel keeps its program alive. */
static int make_kernel(const opencl_device *device, void *program, void **kernel) {
    int code = api.clBuildProgram(program, 1, &device->handle, build_options(device->handle).text,
                                  NULL, NULL);
    if (code == 0) *kernel = api.clCreateKernel(program, "ig_kernel", &code);
    return code;
}

static void fetch_binary(void *program, ig_text *binary) {
    size_t size = 0;
    api.clGetProgramInfo(program, IG_CL_BINARY_SIZES, sizeof size, &size, NULL);
    char *bytes = size ? malloc(size) : NULL;
    if (bytes && api.clGetProgramInfo(program, IG_CL_BINARIES, sizeof bytes, &bytes, NULL) == 0)
        ig_text_append(binary, bytes, size);
    free(bytes);
}

static void fetch_log(const opencl_device *device, void *program, ig_text *log) {
    size_t size = 0;
    api.clGetProgramBuildInfo(program, device->handle, IG_CL_BUILD_LOG, 0, NULL, &size);
    char *bytes = calloc(size + 1, 1);
    if (!bytes) return;
    api.clGetProgramBuildInfo(program, device->handle, IG_CL_BUILD_LOG, size, bytes, NULL);
    ig_text_print(log, "%s", bytes);
    free(bytes);
}

static int build(void *state, const char *source, void **kernel, ig_text *binary, ig_text *log) {
    const opencl_device *device = state;
    int code = 0;
    void *program = api.clCreateProgramWithSource(device->context, 1, &source, NULL, &code);
    if (code) return code;
    code = make_kernel(device, program, kernel);
    if (code == IG_CL_BUILD_FAILURE) fetch_log(device, program, log);
    if (code == 0 && binary) fetch_binary(program, binary);
    api.clReleaseProgram(program);
    return code;
}

static int load(void *state, const void *binary, size_t size, void **kernel) {
    const opencl_device *device = state;
    int code = 0;
    void *program = api.clCreateProgramWithBinary(device->context, 1, &device->handle, &size,
                                                  &binary, NULL, &code);
    if (code) return code;
    code = make_kernel(device, program, kernel);
    api.clReleaseProgram(program);
    return code;
}

static void unload(void *device, void *kernel) {
    (void)device;
    api.clReleaseKernel(kernel);
}

static int reserve_flags(void *state, size_t count, void **memory) {
    opencl_device *device = state;
    if (count > device->flag_count) {
        size_t room = 2 * count * sizeof(ig_flag) + IG_MARGIN;
        if (device->flags) api.clReleaseMemObject(device->flags);
        device->flags = NULL;
        device->flag_count = 0;
        int code = allocate(device, IG_MARGIN + room, &device->flags);
        if (code == 0) code = clear(device->queue, device->flags, IG_MARGIN + room);
        if (code) return code;
        device->flag_count = room / sizeof(ig_flag);
    }
    *memory = device->flags;
    return 0;
}

static int enqueue(const opencl_device *device, const ig_gpu_call *call) {
    unsigned count = (unsigned)call->buffer_count;
    int code = api.clSetKernelArg(call->kernel, count, (size_t)call->number_count * sizeof(int64_t),
                                  call->numbers);
    for (unsigned i = 0; i < count && code == 0; i++)
        code = api.clSetKernelArg(call->kernel, i, sizeof(void *), &call->buffers[i]);
    size_t local = call->threads, global = local * call->blocks;
    return code ? code
                : api.clEnqueueNDRangeKernel(device->queue, call->kernel, 1, NULL, &global, &local,
                                             IG_CL_NO_EVENTS);
}

static int launch(void *device, const ig_gpu_batch *batch) {
    int code = 0;
    for (const ig_gpu_call *call = batch->first; call != batch->end && !code; call = call->next)
        code = enqueue(device, call);
    return code;
}

/* Reading the flags is itself the wait, and they are cleared only if one was set. */
static int finish(void *state, ig_flag *faults, size_t count) {
    opencl_device *device = state;
    if (count == 0) return api.clFinish(device->queue);
    size_t bytes = count * sizeof *faults;
    int code = copy(device, &(ig_gpu_copy){device->flags, IG_MARGIN, faults, bytes, false});
    size_t zeros = 0;
    while (zeros < count && !faults[zeros]) zeros++;
    if (code || (zeros < count && clear(device->queue, device->flags, IG_MARGIN + bytes)))
        device->flag_count = 0; /* the next run gets new ones */
    return code;
}

static const ig_gpu_driver driver = {
    .name = "opencl",
    .prelude = ig_embedded_opencl_prelude,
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

static ig_status open_executor(ig_host *host, int index, void **state) {
    return ig_gpu_open(&driver, host, index, state);
}

const ig_executor ig_opencl_executor = {
    .name = "opencl", .describe = describe, .open = open_executor, IG_GPU_EXECUTOR};
