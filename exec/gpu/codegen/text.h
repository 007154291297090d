/* Text that grows as it is written. A zeroed one is empty. */
#ifndef INGOT_EXEC_GPU_CODEGEN_TEXT_H
#define INGOT_EXEC_GPU_CODEGEN_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

/* Once memory runs out `failed` stays set and writes do nothing, so a writer checks only at the
 * end. `data` ends in a zero; it is NULL until the first write. */
typedef struct ig_text {
    char *data;
    size_t length, capacity;
    bool failed;
} ig_text;

void ig_text_append(ig_text *text, const char *bytes, size_t length);
__attribute__((format(printf, 2, 3))) void ig_text_print(ig_text *text, const char *format, ...);
__attribute__((format(printf, 2, 0))) void ig_text_print_list(ig_text *text, const char *format,
                                                              va_list arguments);
/* Leaves it empty. */
void ig_text_free(ig_text *text);

/* A name or a short expression, passed by value. */
typedef struct ig_phrase {
    char text[96];
} ig_phrase;

__attribute__((format(printf, 1, 2))) ig_phrase ig_phrase_of(const char *format, ...);

#endif
