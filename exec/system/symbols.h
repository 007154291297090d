/* Loads a vendor's library at run time, so that Ingot builds and runs without it. */
#ifndef INGOT_EXEC_SYSTEM_SYMBOLS_H
#define INGOT_EXEC_SYSTEM_SYMBOLS_H

#include <stdbool.h>

/* For a list of X(name, parameter types...) of functions that return an int. */
#define IG_SYMBOL_FIELD(name, ...) int (*name)(__VA_ARGS__);
#define IG_SYMBOL_NAME(name, ...) #name,

/* False in a statically linked program. There musl loads nothing, and glibc gives a library a
 * second C library, which knows nothing of the program's threads. */
bool ig_can_load_libraries(void);

/* Fills `table`, a struct of one function pointer for each of `names`, which end in NULL. False if
 * `file` does not load; one that does stays loaded. A library that is too old lacks some names:
 * their pointers are NULL, and `lacking` is the first of them, or else NULL. */
bool ig_load_symbols(const char *file, const char *const *names, void *table, const char **lacking);

#endif
