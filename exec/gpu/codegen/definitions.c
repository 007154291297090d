#include "exec/gpu/codegen/definitions.h"

#include <ctype.h>
#include <string.h>

/* One definition to a line, after those that it uses: see cmake/definitions.cmake. */
extern const char ig_embedded_definitions_32[], ig_embedded_definitions_64[];

/* A function's name comes before its parameters, and a type's before its members. */
static bool is_named_in(const char *definition, const char *source, size_t length) {
    const char *end = definition + strcspn(definition, "({");
    end -= end[-1] == ' ';
    const char *name = end;
    while (name[-1] != ' ') name--;
    size_t size = (size_t)(end - name);
    for (const char *at = source; (at = memmem(at, length - (size_t)(at - source), name, size));) {
        at += size;
        if (*at != '_' && !isalnum((unsigned char)*at)) return true;
    }
    return false;
}

/* The start of the line that ends at `end`. */
static const char *line_before(const char *text, const char *end) {
    const char *newline = memrchr(text, '\n', (size_t)(end - text - 1));
    return newline ? newline + 1 : text;
}

void ig_print_definitions(const char *source, bool has_f64, ig_text *text) {
    const char *all = has_f64 ? ig_embedded_definitions_64 : ig_embedded_definitions_32;
    size_t length = strlen(source);
    ig_text needed = {0}; /* the last first */
    for (const char *end = strchr(all, '\0'), *line; end > all; end = line) {
        line = line_before(all, end);
        if (is_named_in(line, source, length) ||
            (needed.data && is_named_in(line, needed.data, needed.length)))
            ig_text_append(&needed, line, (size_t)(end - line));
    }
    for (size_t end = needed.length; needed.data && end;) {
        size_t start = (size_t)(line_before(needed.data, needed.data + end) - needed.data);
        ig_text_append(text, needed.data + start, end - start);
        end = start;
    }
    text->failed |= needed.failed;
    ig_text_free(&needed);
}
