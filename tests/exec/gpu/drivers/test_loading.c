/* Which NVRTC each card gets, and what a user is told when a library is absent or too old. The
 * libraries are mocks. A driver is loaded once in a process, so each machine is a child. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/exec/gpu/drivers/installed.h"
#include "tests/support/tool.h"

#define MOCK(name) MOCKS "/libmock_" #name ".so"
#define NVRTC_11_7                                                                                 \
    { "libnvrtc.so.11.2", MOCK(nvrtc_1107) }
#define NVRTC_12_3                                                                                 \
    { "libnvrtc.so.12", MOCK(nvrtc_1203) }
#define NVRTC_13_0                                                                                 \
    { "libnvrtc.so.13", MOCK(nvrtc_1300) }
#define TOOLKIT_12_9                                                                               \
    { "/usr/local/cuda-12.9/lib64/libnvrtc.so.12", MOCK(nvrtc_1209) }

enum { MOST = 3 };

typedef struct cuda_machine {
    const char *name;
    const char *driver; /* as in MOCK_CUDA; NULL if there is none */
    struct {
        const char *name, *file;
    } libraries[MOST];
    /* For each card, the code that its driver is given, or a part of the reason for refusing it. */
    const char *outcomes[MOST];
} cuda_machine;

static const cuda_machine cuda_machines[] = {
    {"the newest is taken", "13000 90", {NVRTC_12_3, NVRTC_13_0}, {"cubin 1300 sm_90a"}},
    {"none newer than the driver", "12020 80", {NVRTC_12_3, NVRTC_13_0}, {"cubin 1203 sm_80"}},
    {"the oldest driver", "11040 86", {NVRTC_11_7, NVRTC_12_3}, {"cubin 1107 sm_86"}},
    {"Pascal beside 13", "13000 61", {NVRTC_11_7, NVRTC_13_0}, {"cubin 1107 sm_61"}},
    {"Volta, with 12 off the path", "13000 70", {NVRTC_13_0, TOOLKIT_12_9}, {"cubin 1209 sm_70"}},
    {"the default toolkit",
     "13000 75",
     {{"/usr/local/cuda/lib64/libnvrtc.so.13", MOCK(nvrtc_1300)}},
     {"cubin 1300 sm_75"}},
    {"the path before a toolkit", "12090 89", {NVRTC_12_3, TOOLKIT_12_9}, {"cubin 1203 sm_89"}},
    {"three generations",
     "13000 60 120 70",
     {NVRTC_12_3, NVRTC_13_0},
     {"cubin 1203 sm_60", "cubin 1300 sm_120", "cubin 1203 sm_70"}},
    {"one card of two dropped",
     "13000 70 90",
     {NVRTC_13_0},
     {"sm_70, which NVRTC 13.0 has dropped", "cubin 1300 sm_90a"}},
    {"a later minor knows the card",
     "12090 120",
     {NVRTC_12_3, TOOLKIT_12_9},
     {"cubin 1209 sm_120"}},
    {"Hopper is newer than 11.7", "12020 90", {NVRTC_11_7}, {"ptx 1107 compute_86"}},
    {"11.8 lists Hopper, but lacks its instructions",
     "12020 90",
     {{"libnvrtc.so.11.2", MOCK(nvrtc_1108)}},
     {"ptx 1108 compute_89"}},
    {"Hopper's code is its alone", "13000 100", {NVRTC_11_7, NVRTC_12_3}, {"ptx 1203 compute_89"}},
    {"a card newer than all", "14000 130", {NVRTC_12_3, NVRTC_13_0}, {"ptx 1300 compute_120"}},
    {"an NVRTC that lacks functions",
     "13000 80",
     {{"libnvrtc.so.13", MOCK(old_cuda)}, NVRTC_12_3},
     {"cubin 1203 sm_80"}},
    {"no NVRTC",
     "11040 80",
     {{0}},
     {"libnvrtc.so.11.2, which compiles the kernels, was not found"}},
    {"a driver behind its NVRTC",
     "12040 80",
     {NVRTC_13_0},
     {"for CUDA 12, which is too old for NVRTC 13.0"}},
    {"no driver", NULL, {NVRTC_13_0}, {"libcuda.so.1 was not found"}},
    {"an old driver", "11020 80", {NVRTC_11_7}, {"for CUDA 11.2, which is too old"}},
    {"no card", "13000", {NVRTC_13_0}, {"there is no GPU 0"}},
};

static bool holds(const char *name, const char *outcome, const char *expected) {
    if (strstr(outcome, expected)) return true;
    printf("FAIL %s: got \"%s\" and not \"%s\"\n", name, outcome, expected);
    return false;
}

/* All cards are opened before any compiles, so one's choice cannot replace another's. */
static bool cuda_behaves(size_t index) {
    const cuda_machine *given = &cuda_machines[index];
    bool is_old = given->driver && strtol(given->driver, NULL, 10) < 11040, passed = true;
    if (given->driver) install_driver(is_old ? MOCK(old_cuda) : MOCK(cuda), given->driver);
    for (int i = 0; i < MOST && given->libraries[i].name; i++)
        install(given->libraries[i].name, given->libraries[i].file);
    static const char *const names[MOST] = {"cuda:0", "cuda:1", "cuda:2"};
    ig_context *context = ig_context_new();
    ig_device *devices[MOST] = {0};
    for (int i = 0; i < MOST && given->outcomes[i]; i++) {
        devices[i] = ig_device_get(context, names[i]);
        if (devices[i]) continue;
        passed &= holds(given->name, ig_error_message(), given->outcomes[i]);
        passed &= ig_error_status() == IG_NO_DEVICE;
    }
    for (int i = 0; i < MOST; i++) {
        if (!devices[i]) continue;
        ig_tensor *x = ig_random(devices[i], IG_I32, IG_DIMS(1000), 1);
        const char *image = installed_symbol("libcuda.so.1", "mock_last_image");
        passed &= holds(given->name, ig_eval(&x, 1) == IG_OK ? image : ig_error_message(),
                        given->outcomes[i]);
    }
    ig_context_free(context);
    return passed;
}

typedef struct opencl_machine {
    const char *loader, *driver; /* the file, and MOCK_OPENCL */
    const char *reason; /* "lacks" is the mock's own fault, so it passed the other checks */
} opencl_machine;

static const opencl_machine opencl_machines[] = {
    {MOCK(old_cuda), "other 1.0", "libOpenCL.so.1 is too old"},
    {MOCK(opencl), "rusticl 22.3.6", "Mesa 22.3.6, whose Rusticl"},
    {MOCK(opencl), "rusticl 26.0.9-1", "Mesa 26.0.9-1, whose Rusticl"},
    {MOCK(opencl), "rusticl 26.1.0", "lacks OpenCL 1.2 or a compiler"},
    {MOCK(opencl), "rusticl 100.0.0", "lacks OpenCL 1.2 or a compiler"},
    {MOCK(opencl), "other 22.3.6", "lacks OpenCL 1.2 or a compiler"},
};

static bool opencl_behaves(size_t index) {
    const opencl_machine *given = &opencl_machines[index];
    setenv("MOCK_OPENCL", given->driver, true);
    install("libOpenCL.so.1", given->loader);
    ig_context *context = ig_context_new();
    bool passed = !ig_device_get(context, "opencl") && ig_error_status() == IG_NO_DEVICE &&
                  holds(given->driver, ig_error_message(), given->reason);
    ig_context_free(context);
    return passed;
}

static bool all_behave(const char *api, bool (*behaves)(size_t index), size_t count) {
    bool all = true;
    for (size_t index = 0; index < count; index++) {
        int status = 0;
        pid_t child = fork();
        if (child == 0) exit(behaves(index) ? EXIT_SUCCESS : EXIT_FAILURE);
        if (child > 0 && waitpid(child, &status, 0) == child && status == 0) continue;
        fprintf(stderr, "%s: machine %zu failed\n", api, index);
        all = false;
    }
    return all;
}

int main(void) {
    bool passed = all_behave("cuda", cuda_behaves, sizeof cuda_machines / sizeof *cuda_machines);
    passed &=
        all_behave("opencl", opencl_behaves, sizeof opencl_machines / sizeof *opencl_machines);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
