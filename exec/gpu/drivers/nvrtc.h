/* NVIDIA's run-time compiler, which needs no GPU. Its versions read 1204 for 12.4, and compute
 * capabilities 90 for 9.0. */
#ifndef INGOT_EXEC_GPU_DRIVERS_NVRTC_H
#define INGOT_EXEC_GPU_DRIVERS_NVRTC_H

#include "exec/gpu/driver.h"
#include "exec/system/symbols.h"

#define IG_NVRTC_FUNCTIONS(X)                                                                      \
    X(nvrtcVersion, int *, int *)                                                                  \
    X(nvrtcGetNumSupportedArchs, int *)                                                            \
    X(nvrtcGetSupportedArchs, int *)                                                               \
    X(nvrtcCreateProgram, void **, const char *, const char *, int, const void *, const void *)    \
    X(nvrtcDestroyProgram, void **)                                                                \
    X(nvrtcCompileProgram, void *, int, const char *const *)                                       \
    X(nvrtcGetCUBINSize, void *, size_t *)                                                         \
    X(nvrtcGetCUBIN, void *, char *)                                                               \
    X(nvrtcGetPTXSize, void *, size_t *)                                                           \
    X(nvrtcGetPTX, void *, char *)                                                                 \
    X(nvrtcGetProgramLogSize, void *, size_t *)                                                    \
    X(nvrtcGetProgramLog, void *, char *)

typedef struct ig_nvrtc_api {
    IG_NVRTC_FUNCTIONS(IG_SYMBOL_FIELD)
} ig_nvrtc_api;

/* One release, set up for one card. Cards of different generations may need different releases. */
typedef struct ig_nvrtc {
    ig_nvrtc_api api;
    int version;
    int architecture; /* that it compiles for */
    bool gives_ptx;   /* of an older architecture than the card's, for the driver to finish */
} ig_nvrtc;

/* Loads the newest installed NVRTC that suits the card and a driver for CUDA `driver_major`, and
 * sets the traits' architecture, compiler and toolchain. Sets the calling thread's error. */
ig_status ig_nvrtc_choose(int driver_major, int card, ig_nvrtc *nvrtc, ig_gpu_traits *traits);

/* Appends what the driver loads to `binary`, or the reason for failing to `log`. */
bool ig_nvrtc_compile(const ig_nvrtc *nvrtc, const char *source, ig_text *binary, ig_text *log);

#endif
