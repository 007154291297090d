/* An NVRTC of version VERSION, which knows the architectures from OLDEST to NEWEST. Its output is
 * a line that says how it was made, such as "cubin 1204 sm_90a". */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OUT_OF_MEMORY = 1, INVALID_OPTION = 5, TARGET_SIZE = 32, OUTPUT_SIZE = 64 };

static const int architectures[] = {60, 61, 70, 75, 80, 86, 89, 90, 100, 120};

int nvrtcVersion(int *major, int *minor) {
    *major = VERSION / 100, *minor = VERSION % 100;
    return 0;
}

/* Counts them, and lists them unless `known` is NULL. */
static int list_architectures(int *known) {
    int count = 0;
    for (size_t i = 0; i < sizeof architectures / sizeof *architectures; i++) {
        if (architectures[i] < OLDEST || architectures[i] > NEWEST) continue;
        if (known) known[count] = architectures[i];
        count++;
    }
    return count;
}

int nvrtcGetNumSupportedArchs(int *count) {
    *count = list_architectures(NULL);
    return 0;
}

int nvrtcGetSupportedArchs(int *known) { return list_architectures(known) == 0; }

/* A program is the name of its target. */
int nvrtcCreateProgram(char **program, const char *source, const char *name, int header_count,
                       const void *headers, const void *header_names) {
    (void)source, (void)name, (void)header_count, (void)headers, (void)header_names;
    *program = calloc(TARGET_SIZE, 1);
    return *program ? 0 : OUT_OF_MEMORY;
}

int nvrtcDestroyProgram(char **program) {
    free(*program);
    return 0;
}

int nvrtcCompileProgram(char *program, int count, const char *const *options) {
    for (int i = 0; i < count; i++)
        if (sscanf(options[i], "--gpu-architecture=%31s", program) == 1) return 0;
    return INVALID_OPTION;
}

static int give_size(size_t *size) {
    *size = OUTPUT_SIZE;
    return 0;
}

static int give(const char *kind, const char *program, char *output) {
    memset(output, 0, OUTPUT_SIZE);
    return snprintf(output, OUTPUT_SIZE, "%s %d %s", kind, VERSION, program) < 0;
}

#define DEFINE_OUTPUT(name, kind)                                                                  \
    int nvrtcGet##name##Size(const char *program, size_t *size) {                                  \
        return (void)program, give_size(size);                                                     \
    }                                                                                              \
    int nvrtcGet##name(const char *program, char *output) { return give(kind, program, output); }
DEFINE_OUTPUT(CUBIN, "cubin")
DEFINE_OUTPUT(PTX, "ptx")
DEFINE_OUTPUT(ProgramLog, "log")
