/* Decides which libraries Ingot finds, in a program that is linked with --wrap=dlopen. */
#ifndef INGOT_TESTS_EXEC_GPU_DRIVERS_INSTALLED_H
#define INGOT_TESTS_EXEC_GPU_DRIVERS_INSTALLED_H

/* Makes `file` the library that is loaded for `name`. Nothing else is found. */
void install(const char *name, const char *file);

/* Installs a mock libcuda, with the `setting` that mock_cuda.c describes. */
void install_driver(const char *file, const char *setting);

/* A symbol of a library that has been installed. */
void *installed_symbol(const char *name, const char *symbol);

#endif
