/* The binary layout of Arrow's C data interface, under names of our own. */
#ifndef INGOT_EXEC_IO_ARROW_H
#define INGOT_EXEC_IO_ARROW_H

#include <stdint.h>

enum { IG_ARROW_NULLABLE = 2 };

/* The buffers of a primitive array. A bitmap starts at the lowest bit of its first byte. */
enum { IG_ARROW_VALIDITY, IG_ARROW_VALUES, IG_ARROW_BUFFERS };

typedef struct ig_arrow_schema {
    const char *format, *name;
    const char *metadata; /* an i32 count of pairs of strings, each after its i32 length; or NULL */
    int64_t flags, child_count;
    struct ig_arrow_schema **children, *dictionary;
    void (*release)(struct ig_arrow_schema *self); /* NULL once it is released or moved */
    void *owner;
} ig_arrow_schema;

typedef struct ig_arrow_array {
    int64_t length;
    int64_t null_count; /* -1 if they have not been counted */
    int64_t offset;     /* in elements, into both buffers */
    int64_t buffer_count, child_count;
    const void **buffers;
    struct ig_arrow_array **children, *dictionary;
    void (*release)(struct ig_arrow_array *self);
    void *owner;
} ig_arrow_array;

#endif
