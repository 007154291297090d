/* Loads a vendor's library at run time, so that Ingot builds and runs without it. */
#ifndef INGOT_EXEC_GPU_DRIVERS_SYMBOLS_H
#define INGOT_EXEC_GPU_DRIVERS_SYMBOLS_H

#include <stdbool.h>

/* For a list of X(name, parameter types...) of functions that return an int. */
#define IG_SYMBOL_FIELD(name, ...) int (*name)(__VA_ARGS__);
#define IG_SYMBOL_NAME(name, ...) #name,

/* Fills `table`, a struct of one function pointer for each of `names`, from the first of `files`
 * that has them all. Both lists end in NULL. The library stays loaded. */
bool ig_load_symbols(const char *const *files, const char *const *names, void *table);

#endif
