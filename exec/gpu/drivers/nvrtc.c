#include "exec/gpu/drivers/nvrtc.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "graph/core/error.h"

/* A fused multiply-add would change float results. Denormals and exact division are defaults. */
#define EXACT_FLOATS "--fmad=false"

enum { OUT_OF_MEMORY = 1, MOST_ARCHITECTURES = 256 };
enum { OLDEST_MAJOR = 11, MOST_MINORS = 16, MAJORS_AHEAD = 3 };

/* Where a major version is looked for, in order. The rest are /usr/local/cuda-MAJOR.MINOR. */
enum { LOADER_PATH, DEFAULT_TOOLKIT, PLACES = DEFAULT_TOOLKIT + 1 + MOST_MINORS };

static ig_phrase folder_of(int place, int major) {
    if (place == LOADER_PATH) return (ig_phrase){""};
    if (place == DEFAULT_TOOLKIT) return ig_phrase_of("/usr/local/cuda/lib64/");
    return ig_phrase_of("/usr/local/cuda-%d.%d/lib64/", major, PLACES - 1 - place);
}

static ig_phrase file_in(const char *folder, int major) {
    return ig_phrase_of("%slibnvrtc.so.%d%s", folder, major, major == 11 ? ".2" : "");
}

static bool load(int place, int major, ig_nvrtc *nvrtc) {
    static const char *const names[] = {IG_NVRTC_FUNCTIONS(IG_SYMBOL_NAME) NULL};
    ig_phrase folder = folder_of(place, major);
    const char *lacking = NULL;
    int minor = 0;
    *nvrtc = (ig_nvrtc){0};
    if (!ig_load_symbols(file_in(folder.text, major).text, names, &nvrtc->api, &lacking) ||
        lacking || nvrtc->api.nvrtcVersion(&major, &minor) != 0)
        return false;
    nvrtc->version = 100 * major + minor;
    /* Early releases look for their other half on the loader's path alone. */
    if (place != LOADER_PATH && major == OLDEST_MAJOR)
        dlopen(ig_phrase_of("%slibnvrtc-builtins.so.%d.%d", folder.text, major, minor).text,
               RTLD_NOW | RTLD_LOCAL);
    return true;
}

/* Hopper's kernels use instructions that no later card has, and that NVRTC 11.8 lacks although it
 * lists Hopper. */
static bool can_serve(const ig_nvrtc *nvrtc, int architecture, int card) {
    if (architecture == IG_HOPPER) return card == IG_HOPPER && nvrtc->version >= 1200;
    return architecture <= card;
}

/* Aims at the card's own architecture, or else at the newest before it. The architecture is left
 * at 0 if this release has dropped the card. */
static void aim(ig_nvrtc *nvrtc, int card) {
    int count = 0, known[MOST_ARCHITECTURES];
    if (nvrtc->api.nvrtcGetNumSupportedArchs(&count) != 0 || count > MOST_ARCHITECTURES ||
        nvrtc->api.nvrtcGetSupportedArchs(known) != 0)
        return;
    for (int i = 0; i < count; i++)
        if (can_serve(nvrtc, known[i], card) && known[i] > nvrtc->architecture)
            nvrtc->architecture = known[i];
    nvrtc->gives_ptx = nvrtc->architecture != card;
}

/* Gives the first release that knows the card, or else the one that comes nearest. A driver loads
 * nothing from a later major version than its own. */
static ig_nvrtc find_best(int driver_major, int card) {
    ig_nvrtc best = {0}, next;
    for (int major = driver_major; major >= OLDEST_MAJOR; major--)
        for (int place = 0; place < PLACES; place++) {
            if (!load(place, major, &next)) continue;
            aim(&next, card);
            if (!best.version || next.architecture > best.architecture) best = next;
            if (best.architecture == card) return best;
        }
    return best;
}

static ig_status fail_absent(int driver_major) {
    ig_nvrtc newer;
    for (int major = driver_major + 1; major <= driver_major + MAJORS_AHEAD; major++)
        for (int place = 0; place < PLACES; place++)
            if (load(place, major, &newer))
                return ig_fail(IG_NO_DEVICE,
                               "cuda: the driver is for CUDA %d, which is too old for NVRTC %d.%d; "
                               "update the driver, or install NVRTC %d",
                               driver_major, major, newer.version % 100, driver_major);
    return ig_fail(IG_NO_DEVICE,
                   "cuda: %s, which compiles the kernels, was not found; install the CUDA "
                   "toolkit's NVRTC, or add its folder to LD_LIBRARY_PATH",
                   file_in("", driver_major).text);
}

/* Hopper's own matrix instructions need a target of their own. */
static ig_phrase target_option(const ig_nvrtc *nvrtc) {
    return ig_phrase_of("--gpu-architecture=%s_%d%s", nvrtc->gives_ptx ? "compute" : "sm",
                        nvrtc->architecture, nvrtc->architecture == IG_HOPPER ? "a" : "");
}

ig_status ig_nvrtc_choose(int driver_major, int card, ig_nvrtc *nvrtc, ig_gpu_traits *traits) {
    *nvrtc = find_best(driver_major, card);
    if (!nvrtc->version) return fail_absent(driver_major);
    if (!nvrtc->architecture)
        return ig_fail(IG_NO_DEVICE,
                       "cuda: the GPU is sm_%d, which NVRTC %d.%d has dropped; install an older "
                       "NVRTC beside it, or choose another device",
                       card, nvrtc->version / 100, nvrtc->version % 100);
    traits->architecture = nvrtc->architecture;
    traits->compiler = nvrtc->version;
    snprintf(traits->toolchain, sizeof traits->toolchain, "nvrtc %d " EXACT_FLOATS " %s",
             nvrtc->version, target_option(nvrtc).text);
    return IG_OK;
}

static bool fetch(void *program, int (*size_of)(void *, size_t *), int (*get)(void *, char *),
                  ig_text *text) {
    size_t size = 0;
    if (size_of(program, &size) != 0) return false;
    char *bytes = malloc(size);
    text->failed |= !bytes;
    bool fetched = bytes && get(program, bytes) == 0;
    if (fetched) ig_text_append(text, bytes, size);
    free(bytes);
    return fetched && !text->failed;
}

static int compile(const ig_nvrtc *nvrtc, void *program) {
    ig_phrase target = target_option(nvrtc);
    const char *options[5] = {target.text, EXACT_FLOATS, "-w"};
    int count = 3;
    if (nvrtc->version < 1200) options[count++] = "--std=c++17"; /* for hexadecimal floats */
    if (nvrtc->version >= 1204)
        options[count++] = "--minimal"; /* fewer built-in headers to parse */
    if (nvrtc->version >= 1209)
        options[count++] = "--no-cache"; /* Ingot's own cache is the one that users control */
    return nvrtc->api.nvrtcCompileProgram(program, count, options);
}

bool ig_nvrtc_compile(const ig_nvrtc *nvrtc, const char *source, ig_text *binary, ig_text *log) {
    const ig_nvrtc_api *api = &nvrtc->api;
    void *program = NULL;
    int code = api->nvrtcCreateProgram(&program, source, "kernel.cu", 0, NULL, NULL);
    if (code == 0) code = compile(nvrtc, program);
    binary->failed |= code == OUT_OF_MEMORY;
    if (!program) return false;
    bool built =
        code == 0 &&
        (nvrtc->gives_ptx ? fetch(program, api->nvrtcGetPTXSize, api->nvrtcGetPTX, binary)
                          : fetch(program, api->nvrtcGetCUBINSize, api->nvrtcGetCUBIN, binary));
    if (!built && !binary->failed)
        fetch(program, api->nvrtcGetProgramLogSize, api->nvrtcGetProgramLog, log);
    api->nvrtcDestroyProgram(&program);
    return built;
}
