#include "exec/gpu/drivers/symbols.h"

#include <dlfcn.h>
#include <string.h>

bool ig_load_symbols(const char *file, const char *const *names, void *table,
                     const char **lacking) {
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    *lacking = NULL;
    for (char *field = table; library && *names; names++, field += sizeof(void *)) {
        void *symbol = dlsym(library, *names);
        memcpy(field, &symbol, sizeof symbol);
        if (!symbol && !*lacking) *lacking = *names;
    }
    return library;
}
