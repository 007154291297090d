#include "tests/exec/gpu/drivers/installed.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/tool.h"

enum { MOST_LIBRARIES = 8 };

static struct { const char *name, *file; } libraries[MOST_LIBRARIES];
static int library_count;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*)
void *__real_dlopen(const char *file, int flags);

void *__wrap_dlopen(const char *name, int flags) {
    for (int i = 0; i < library_count; i++) {
        if (strcmp(name, libraries[i].name) != 0) continue;
        void *library = __real_dlopen(libraries[i].file, flags);
        if (!library) die(EXIT_FAILURE, "%s", dlerror());
        return library;
    }
    return NULL;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl*)

void install(const char *name, const char *file) {
    if (library_count == MOST_LIBRARIES) die(EXIT_FAILURE, "too many libraries");
    libraries[library_count].name = name;
    libraries[library_count++].file = file;
}

void install_driver(const char *file, const char *setting) {
    setenv("MOCK_CUDA", setting, true);
    install("libcuda.so.1", file);
}

void *installed_symbol(const char *name, const char *symbol) {
    return dlsym(__wrap_dlopen(name, RTLD_NOW), symbol);
}
