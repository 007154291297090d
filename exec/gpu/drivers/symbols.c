#include "exec/gpu/drivers/symbols.h"

#include <dlfcn.h>
#include <string.h>

static bool find_all(void *library, const char *const *names, char *table) {
    for (; *names; names++, table += sizeof(void *)) {
        void *symbol = dlsym(library, *names);
        if (!symbol) return false;
        memcpy(table, &symbol, sizeof symbol);
    }
    return true;
}

bool ig_load_symbols(const char *const *files, const char *const *names, void *table) {
    for (; *files; files++) {
        void *library = dlopen(*files, RTLD_NOW | RTLD_LOCAL);
        if (!library) continue;
        if (find_all(library, names, table)) return true;
        dlclose(library);
    }
    return false;
}
