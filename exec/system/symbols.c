#include "exec/system/symbols.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

static int names_a_loader(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    for (int header = 0; header < object->dlpi_phnum; header++)
        if (object->dlpi_phdr[header].p_type == PT_INTERP) return true;
    return false;
}

bool ig_can_load_libraries(void) { return dl_iterate_phdr(names_a_loader, NULL); }

bool ig_load_symbols(const char *file, const char *const *names, void *table,
                     const char **lacking) {
    void *library = ig_can_load_libraries() ? dlopen(file, RTLD_NOW | RTLD_LOCAL) : NULL;
    *lacking = NULL;
    for (char *field = table; library && *names; names++, field += sizeof(void *)) {
        void *symbol = dlsym(library, *names);
        memcpy(field, &symbol, sizeof symbol);
        if (!symbol && !*lacking) *lacking = *names;
    }
    return library;
}
