#include "exec/gpu/drivers/nvrtc.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "exec/gpu/drivers/symbols.h"

#define FUNCTIONS(X)                                                                               \
    X(nvrtcVersion, int *, int *)                                                                  \
    X(nvrtcGetNumSupportedArchs, int *)                                                            \
    X(nvrtcGetSupportedArchs, int *)                                                               \
    X(nvrtcCreateProgram, void **, const char *, const char *, int, const void *, const void *)    \
    X(nvrtcDestroyProgram, void **)                                                                \
    X(nvrtcCompileProgram, void *, int, const char *const *)                                       \
    X(nvrtcGetCUBINSize, void *, size_t *)                                                         \
    X(nvrtcGetCUBIN, void *, char *)                                                               \
    X(nvrtcGetProgramLogSize, void *, size_t *)                                                    \
    X(nvrtcGetProgramLog, void *, char *)

/* A fused multiply-add would change float results. Denormals and exact division are defaults. */
#define EXACT_FLOATS "--fmad=false"

enum { OUT_OF_MEMORY = 1, MOST_ARCHITECTURES = 256 };

static struct { FUNCTIONS(IG_SYMBOL_FIELD) } api;
static atomic_int newest_major;
static int version; /* 1204 for 12.4; 0 if absent */

static void load(void) {
    static const char *const names[] = {FUNCTIONS(IG_SYMBOL_NAME) NULL};
    for (int major = newest_major, minor = 0; major >= 11 && !version; major--) {
        ig_phrase file = ig_phrase_of("libnvrtc.so.%d%s", major, major == 11 ? ".2" : "");
        ig_phrase in_toolkit = ig_phrase_of("/usr/local/cuda/lib64/%s", file.text);
        const char *const files[] = {file.text, in_toolkit.text, NULL};
        if (ig_load_symbols(files, names, &api) && api.nvrtcVersion(&major, &minor) == 0)
            version = 100 * major + minor;
    }
}

int ig_nvrtc_load(int newest, ig_phrase *identity) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    newest_major = newest;
    pthread_once(&once, load);
    *identity = ig_phrase_of("nvrtc %d " EXACT_FLOATS, version);
    return version;
}

bool ig_nvrtc_targets(int architecture) {
    int count = 0, known[MOST_ARCHITECTURES];
    if (api.nvrtcGetNumSupportedArchs(&count) != 0 || count > MOST_ARCHITECTURES ||
        api.nvrtcGetSupportedArchs(known) != 0)
        return true; /* compiling will tell */
    while (count && known[count - 1] != architecture) count--;
    return count;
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

bool ig_nvrtc_compile(const char *source, int architecture, ig_text *binary, ig_text *log) {
    /* Hopper's own matrix instructions need a target of their own. */
    const char *suffix = architecture == 90 && version >= 1200 ? "a" : "";
    ig_phrase target = ig_phrase_of("--gpu-architecture=sm_%d%s", architecture, suffix);
    const char *options[5] = {target.text, EXACT_FLOATS, "-w"};
    int count = 3;
    if (version < 1200) options[count++] = "--std=c++17"; /* for hexadecimal floats */
    if (version >= 1204) options[count++] = "--minimal";  /* fewer built-in headers to parse */
    if (version >= 1209)
        options[count++] = "--no-cache"; /* Ingot's own cache is the one that users control */

    void *program = NULL;
    int code = api.nvrtcCreateProgram(&program, source, "kernel.cu", 0, NULL, NULL);
    if (code == 0) code = api.nvrtcCompileProgram(program, count, options);
    binary->failed |= code == OUT_OF_MEMORY;
    if (!program) return false;
    bool built = code == 0 && fetch(program, api.nvrtcGetCUBINSize, api.nvrtcGetCUBIN, binary);
    if (!built && !binary->failed)
        fetch(program, api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog, log);
    api.nvrtcDestroyProgram(&program);
    return built;
}
