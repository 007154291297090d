/* Shrinks a failing program by edits to its text. An edit need not keep the program valid: what the
 * library then refuses is left out, with all that depends on it. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tests/conformance/script.h"
#include "tests/conformance/tokens.h"
#include "tests/fuzz/program.h"

enum { SECONDS_ALLOWED = 60 };

typedef struct shrinker {
    program *best;
    script recorder;
    bool (*still_fails)(const program *, void *);
    void *user;
    time_t deadline;
} shrinker;

typedef struct edit {
    size_t line;           /* this line is deleted */
    bool to_noise;         /* or else becomes noise of the same dtype and shape */
    const char *from, *to; /* and this name or number is changed everywhere */
} edit;

/* Appends a token, with each whole name or number in it that the edit changes. */
static void append_token(text *line, const char *token, const edit *change) {
    append(line, "%s", line->length ? " " : "");
    while (*token) {
        int length = (int)strcspn(token, "[],:");
        if (length == 0) length = 1;
        if (change->from && strncmp(token, change->from, (size_t)length) == 0 &&
            !change->from[length])
            append(line, "%s", change->to);
        else
            append(line, "%.*s", length, token);
        token += length;
    }
}

/* Records a line, with the edit's change, and adds what is valid of it to `result`. */
static void keep_valid(shrinker *self, const char *source, const edit *change, program *result) {
    token_list tokens = split_line(source);
    bool is_op = tensor_number(tokens.items[0]) >= 0, valid = tokens.count == 1;
    text line = {0};
    append_token(&line, tokens.items[0], change);
    for (size_t i = 1; i < tokens.count; i++) {
        const char *token = tokens.items[i];
        bool renamed = change->from && strcmp(token, change->from) == 0;
        if (!is_op && is_name(token) && !script_find(&self->recorder, renamed ? change->to : token))
            continue;
        if (renamed && strcmp(tokens.items[0], "drop") == 0) continue;
        append_token(&line, token, change);
        valid = true;
    }
    if (valid && strcmp(tokens.items[0], "read") != 0 && strcmp(tokens.items[0], "eval") != 0)
        valid = script_run(&self->recorder, line.chars);
    if (valid) add_line(result, &line);
    free(line.chars);
    free(tokens.items);
}

static void keep_as_noise(shrinker *self, const char *source, program *result) {
    token_list tokens = split_line(source);
    if (script_run(&self->recorder, source)) {
        ig_tensor *tensor = script_find(&self->recorder, tokens.items[0]);
        text line = {0};
        append(&line, "%s = noise %s %s 1 0", tokens.items[0], ig_dtype_name(ig_dtype_of(tensor)),
               format_list(ig_shape(tensor)).text);
        keep_valid(self, line.chars, &(edit){0}, result);
        free(line.chars);
    }
    free(tokens.items);
}

/* Keeps the edit if the program still fails. */
static bool try_edit(shrinker *self, edit change) {
    if (time(NULL) > self->deadline) return false;
    program edited = {0};
    for (size_t i = 0; i < self->best->count; i++) {
        if (i != change.line) keep_valid(self, self->best->lines[i], &change, &edited);
        if (i == change.line && change.to_noise) keep_as_noise(self, self->best->lines[i], &edited);
    }
    bool loops_ended = !self->recorder.loop;
    script_clear(&self->recorder);
    bool kept = loops_ended && self->still_fails(&edited, self->user);
    free_program(kept ? self->best : &edited);
    if (kept) *self->best = edited;
    return kept;
}

/* Tries to delete a line, to put one of an op's inputs in its place, or to make it plain data. */
static bool simplify_line(shrinker *self, size_t line) {
    if (try_edit(self, (edit){.line = line})) return true;
    token_list tokens = split_line(self->best->lines[line]);
    bool simplified = false, has_inputs = false;
    for (size_t i = 3; !simplified && tensor_number(tokens.items[0]) >= 0 && i < tokens.count;
         i++) {
        if (tensor_number(tokens.items[i]) < 0) continue;
        has_inputs = true;
        simplified =
            try_edit(self, (edit){.line = line, .from = tokens.items[0], .to = tokens.items[i]});
    }
    free(tokens.items);
    return simplified || (has_inputs && try_edit(self, (edit){.line = line, .to_noise = true}));
}

/* Tries smaller values, everywhere at once, for each size in the line's shape, or for its steps. */
static bool shrink_sizes(shrinker *self, size_t line) {
    token_list tokens = split_line(self->best->lines[line]);
    ig_dims shape;
    if (tokens.count < 5 || !parse_list(tokens.items[4], &shape)) shape = IG_NO_DIMS;
    if (strcmp(tokens.items[0], "loop") == 0)
        shape.rank = parse_integer(tokens.items[1], shape.values);
    free(tokens.items);
    for (int dim = 0; dim < shape.rank; dim++) {
        int64_t size = shape.values[dim], smaller[] = {1, size / 2, size - size / 8 - 1};
        for (int i = 0; size > 1 && i < 3; i++) {
            char from[24], to[24];
            snprintf(from, sizeof from, "%" PRId64, size);
            snprintf(to, sizeof to, "%" PRId64, smaller[i]);
            if (try_edit(self, (edit){.line = SIZE_MAX, .from = from, .to = to})) return true;
        }
    }
    return false;
}

void shrink(program *self, ig_context *context, bool (*still_fails)(const program *, void *),
            void *user) {
    shrinker state = {self,
                      {.context = context,
                       .device = ig_device_get(context, "reference"),
                       .stepping = EVALUATING_EACH_STEP},
                      still_fails,
                      user,
                      time(NULL) + SECONDS_ALLOWED};
    for (bool progress = true; progress;) {
        progress = false;
        for (size_t line = self->count; line--;)
            progress |= line < self->count && simplify_line(&state, line);
        for (size_t line = 0; line < self->count; line++)
            while (line < self->count && shrink_sizes(&state, line)) progress = true;
    }
}
