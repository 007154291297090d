/* What the test programs share. Unlike the library, they exit when they cannot go on. */
#ifndef INGOT_TESTS_SUPPORT_TOOL_H
#define INGOT_TESTS_SUPPORT_TOOL_H

#include <stddef.h>
#include <stdint.h>

#include <ingot.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

enum { EXIT_USAGE = 2, EXIT_ABSENT = 77 /* ctest shows it as skipped */ };

/* Prints the program's name and the message, and exits. */
_Noreturn void die(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* realloc for `count` items, which never returns NULL. */
void *resize(void *items, size_t count, size_t item_size) __attribute__((returns_nonnull));
char *copy_text(const char *text) __attribute__((returns_nonnull));

/* The value of a command-line option, which must be a whole number in [low, high]. */
int64_t option_number(const char *option, const char *text, int64_t low, int64_t high);
/* The same for a duration, of up to an hour. */
double option_seconds(const char *option, const char *text);

/* Opens a device in a new context. Exits with EXIT_ABSENT if there is no such device. */
ig_device *open_device(const char *name, ig_context **context);

int usable_cores(void);

/* Runs `body` on a thread with musl's default stack of 128 KiB, of which 32 are already in use. */
void run_on_small_stack(void (*body)(void *argument), void *argument);

#endif
