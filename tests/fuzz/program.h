/* A random program: the statements of a case, with tensors named t0, t1, ... and with `read NAME`
 * where a case would state a result. */
#ifndef INGOT_TESTS_FUZZ_PROGRAM_H
#define INGOT_TESTS_FUZZ_PROGRAM_H

#include <ingot.h>

enum { MAX_TENSORS = 1024 };

typedef struct program {
    char **lines;
    size_t count;
} program;

/* Text that grows. Start one as {0}. */
typedef struct text {
    char *chars;
    size_t length;
} text;

void append(text *self, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Moves the text into the program, as its last line. */
void add_line(program *self, text *line);
void free_program(program *self);

/* The N of a token tN, or else -1. */
int tensor_number(const char *token);

/* Whether the statement is one that gives a loop's variable its next value. */
bool is_update(const char *line);

/* Bounds on a program's budget: about the number of elements in its largest tensors. */
typedef struct element_bounds {
    int64_t least, most;
} element_bounds;

/* The program that a seed stands for. It is recorded on the context's reference device. */
program generate(ig_context *context, uint64_t seed, element_bounds bounds);

/* The same for the second kind of program: an image pipeline that is read many times, or a loop
 * that carries state. */
program generate_structured(ig_context *context, uint64_t seed, element_bounds bounds);

/* Whether `device` gives the reference's results. If `report_name` is not NULL, the program is
 * printed as a case of that name, and then any difference. */
bool agrees(const program *source, ig_context *context, ig_device *device, const char *report_name);
/* The same, on that device of a new context, whose peak memory must also stay within a bound. */
bool agrees_in_bounded_memory(const program *source, ig_context *context, ig_device *device,
                              const char *report_name);

/* Replaces the program with the smallest one found on which `still_fails` holds. */
void shrink(program *self, ig_context *context, bool (*still_fails)(const program *, void *),
            void *user);

#endif
