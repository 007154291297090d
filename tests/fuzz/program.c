#include "tests/fuzz/program.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/conformance/tokens.h"
#include "tests/support/tool.h"

void append(text *self, const char *format, ...) {
    va_list measuring, writing;
    va_start(measuring, format);
    va_copy(writing, measuring);
    size_t more = (size_t)vsnprintf(NULL, 0, format, measuring);
    self->chars = resize(self->chars, self->length + more + 1, 1);
    vsnprintf(self->chars + self->length, more + 1, format, writing);
    self->length += more;
    va_end(writing);
    va_end(measuring);
}

void add_line(program *self, text *line) {
    self->lines = resize(self->lines, self->count + 1, sizeof *self->lines);
    self->lines[self->count++] = line->chars;
    *line = (text){0};
}

void free_program(program *self) {
    for (size_t i = 0; i < self->count; i++) free(self->lines[i]);
    free(self->lines);
    *self = (program){0};
}

bool is_update(const char *line) {
    return strncmp(line, "assign ", 7) == 0 || strncmp(line, "retain ", 7) == 0;
}

int tensor_number(const char *token) {
    uint64_t number;
    return *token == 't' && parse_unsigned(token + 1, &number) && number < MAX_TENSORS ? (int)number
                                                                                       : -1;
}
