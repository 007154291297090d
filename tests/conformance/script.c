#include "tests/conformance/script.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <uthash.h>
#include <xxhash.h>

#include "tests/conformance/ops.h"
#include "tests/conformance/tokens.h"
#include "tests/support/tool.h"

typedef struct variable {
    ig_tensor *tensor; /* NULL once dropped */
    bool scoped;       /* held by the scope of a loop's step, and not retained */
    UT_hash_handle hh;
    char name[];
} variable;

typedef struct loop {
    int64_t step, steps;
    ig_scope scope; /* of the step */
    char **lines;
    size_t line_count;
} loop;

__attribute__((format(printf, 2, 3))) static bool fail(script *self, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(self->failure, sizeof self->failure, format, arguments);
    va_end(arguments);
    return false;
}

static token_list after(token_list tokens, size_t count) {
    return (token_list){tokens.items + count, tokens.count - count};
}

static variable *find_variable(const script *self, const char *name) {
    variable *found;
    HASH_FIND_STR(self->variables, name, found);
    return found;
}

ig_tensor *script_find(const script *self, const char *name) {
    variable *found = find_variable(self, name);
    return found ? found->tensor : NULL;
}

static void bind(script *self, const char *name, ig_tensor *tensor, bool scoped) {
    variable *bound = find_variable(self, name);
    if (!bound) {
        size_t length = strlen(name);
        bound = resize(NULL, sizeof *bound + length + 1, 1);
        *bound = (variable){0};
        memcpy(bound->name, name, length + 1);
        HASH_ADD_KEYPTR(hh, self->variables, bound->name, length, bound);
    }
    if (tensor && !scoped) ig_retain(tensor);
    if (!bound->scoped) ig_release(bound->tensor);
    bound->tensor = tensor;
    bound->scoped = scoped;
}

void script_bind(script *self, const char *name, ig_tensor *tensor) {
    bind(self, name, tensor, false);
}

static void end_step(script *self) {
    for (variable *each = self->variables; each; each = each->hh.next)
        if (each->scoped) each->tensor = NULL;
    ig_scope_end(self->loop->scope);
}

static void close_loop(script *self) {
    end_step(self);
    for (size_t i = 0; i < self->loop->line_count; i++) free(self->loop->lines[i]);
    free(self->loop->lines);
    free(self->loop);
    self->loop = NULL;
}

void script_clear(script *self) {
    if (self->loop) close_loop(self);
    variable *next = self->variables;
    HASH_CLEAR(hh, self->variables);
    while (next) {
        variable *done = next;
        next = done->hh.next;
        ig_release(done->tensor);
        free(done);
    }
}

static bool take_tensor(script *self, const char *token, ig_tensor **tensor) {
    *tensor = script_find(self, token);
    return *tensor || fail(self, "no tensor is named '%s'", token);
}

/* Takes all of `tokens`, into a new array at `call->rest`. */
static bool take_tensors(script *self, token_list tokens, op_call *call) {
    ig_tensor **tensors = call->rest = resize(NULL, tokens.count, sizeof *tensors);
    call->rest_count = tokens.count;
    for (size_t i = 0; i < tokens.count; i++)
        if (!take_tensor(self, tokens.items[i], &tensors[i])) return false;
    return true;
}

static bool take_values(script *self, token_list tokens, ig_dtype dtype, op_call *call) {
    size_t width = ig_dtype_size(dtype);
    char *values = call->rest = resize(NULL, tokens.count, width);
    call->rest_count = tokens.count * width;
    for (size_t i = 0; i < tokens.count; i++)
        if (!parse_element(tokens.items[i], dtype, values + i * width))
            return fail(self, "'%s' is not a value of %s", tokens.items[i], ig_dtype_name(dtype));
    return true;
}

static bool parse_word(const char *token, const char *const *words, int64_t *place) {
    for (*place = 0; words && words[*place]; ++*place)
        if (strcmp(token, words[*place]) == 0) return true;
    return false;
}

static bool parse_argument(char letter, const char *token, argument *value) {
    switch (letter) {
    case 'n': return parse_number(token, &value->number);
    case 'a':
        return parse_integer(token, &value->integer) && value->integer >= INT_MIN &&
               value->integer <= INT_MAX;
    case 'i': return parse_integer(token, &value->integer);
    case 'u': return parse_unsigned(token, &value->unsigned_integer);
    case 'f': return parse_real(token, &value->real);
    case 'd': return parse_dtype(token, &value->dtype);
    case 'l':
    case 'A': return parse_list(token, &value->list);
    case 's': return parse_slices(token, &value->slices);
    default: return parse_word(token, words_for(letter), &value->integer);
    }
}

static bool take_arguments(script *self, const char *signature, token_list tokens, op_call *call) {
    size_t count = strcspn(signature, "TvR");
    char rest = signature[count];
    if (tokens.count < count) return fail(self, "too few arguments");
    for (size_t i = 0; i < count; i++) {
        const char *token = tokens.items[i];
        if (strchr("tmx", signature[i]) && is_name(token)) {
            if (!take_tensor(self, token, &call->arguments[i].tensor)) return false;
        } else if (!parse_argument(signature[i], token, &call->arguments[i])) {
            return fail(self, "argument %zu, '%s', is malformed", i + 1, token);
        }
    }
    if (rest == 'T') return take_tensors(self, after(tokens, count), call);
    if (rest == 'v') return take_values(self, after(tokens, count), call->arguments[0].dtype, call);
    return tokens.count == count || fail(self, "too many arguments");
}

/* The first row that fits `OP ARG...`. If none does, the failure is that of the op's first row. */
static const op_row *choose_row(script *self, token_list tokens, op_call *call) {
    script quiet = {.variables = self->variables}, *reporter = self;
    for (const op_row *row = op_rows; row < op_rows + op_row_count; row++) {
        if (*row->name != *tokens.items[0] || strcmp(row->name, tokens.items[0]) != 0) continue;
        if (take_arguments(reporter, row->signature, after(tokens, 1), call)) return row;
        free(call->rest);
        call->rest = NULL;
        reporter = &quiet;
    }
    if (reporter == self) fail(self, "there is no op named '%s'", tokens.items[0]);
    return NULL;
}

const op_row *script_parse(script *self, const char *statement, op_call *call) {
    token_list tokens = split_line(statement);
    *call = (op_call){.device = self->device};
    fail(self, "this is not a statement");
    const op_row *row = tokens.count ? choose_row(self, tokens, call) : NULL;
    free(tokens.items);
    return row;
}

static bool check_refusal(script *self, const ig_tensor *first, const ig_tensor *second) {
    if (first || second) return fail(self, "the op was not refused");
    if (ig_error_status() == IG_BAD_ARGUMENT) return true;
    return fail(self, "the op failed, but not as a bad argument: %s", ig_error_message());
}

/* `NAME [NAME] = OP ARG...` */
static bool record(script *self, token_list tokens, bool must_refuse) {
    size_t results = tokens.count > 1 && strcmp(tokens.items[1], "=") == 0 ? 1 : 2;
    if (tokens.count < results + 2 || strcmp(tokens.items[results], "=") != 0 ||
        !is_name(tokens.items[0]) || !is_name(tokens.items[results - 1]))
        return fail(self, "this is not a statement");
    op_call call = {.device = self->device};
    const op_row *row = choose_row(self, after(tokens, results + 1), &call);
    if (!row) return false;

    bool scoped = self->loop;
    ig_scope scope = scoped ? (ig_scope){0} : ig_scope_begin(self->context);
    ig_tensor *first = row->record(&call);
    bool passed = true;
    if (results != (strchr(row->signature, 'R') ? 2 : 1)) {
        passed = fail(self, "%s does not have %zu results", row->name, results);
    } else if (must_refuse) {
        passed = check_refusal(self, first, call.second);
    } else if (!first || (results == 2 && !call.second)) {
        passed = fail(self, "%s", ig_error_message());
    } else {
        bind(self, tokens.items[0], first, scoped);
        if (results == 2) bind(self, tokens.items[1], call.second, scoped);
    }
    if (!scoped) ig_scope_end(scope);
    free(call.rest);
    return passed;
}

static bool run_refuse(script *self, token_list tokens) { return record(self, tokens, true); }

/* Reads a tensor into `*bytes`, which the caller frees. */
static ig_status read_tensor(ig_tensor *tensor, char **bytes) {
    *bytes = resize(NULL, ig_byte_count(tensor), 1);
    return ig_read(tensor, ig_dtype_of(tensor), *bytes, ig_byte_count(tensor));
}

static bool check_type(script *self, const ig_tensor *tensor, ig_dtype dtype, ig_dims expected) {
    ig_dims shape = ig_shape(tensor);
    return (ig_dtype_of(tensor) == dtype && shape.rank == expected.rank &&
            memcmp(shape.values, expected.values, (size_t)shape.rank * sizeof *shape.values) ==
                0) ||
           fail(self, "it is %s %s", ig_dtype_name(ig_dtype_of(tensor)), format_list(shape).text);
}

/* Checks `NAME DTYPE [DIMS]`, and returns that tensor. */
static ig_tensor *take_result(script *self, token_list tokens) {
    op_call call = {0};
    if (tokens.count > 3) tokens.count = 3;
    if (!take_arguments(self, "tdl", tokens, &call)) return NULL;
    ig_tensor *tensor = call.arguments[0].tensor;
    return check_type(self, tensor, call.arguments[1].dtype, call.arguments[2].list) ? tensor
                                                                                     : NULL;
}

static bool is_near(const char *got, const char *wanted, double tolerance) {
    double value = strtod(wanted, NULL);
    return tolerance > 0 && isfinite(value) &&
           fabs(strtod(got, NULL) - value) <= tolerance * fmax(1, fabs(value));
}

static bool compare_values(script *self, ig_dtype dtype, const char *actual, const char *expected,
                           size_t size, double tolerance) {
    size_t width = ig_dtype_size(dtype);
    for (size_t at = 0; at < size; at += width) {
        if (memcmp(actual + at, expected + at, width) == 0) continue;
        token_text got = format_element(dtype, actual + at);
        token_text wanted = format_element(dtype, expected + at);
        if (strstr(got.text, "nan") && strstr(wanted.text, "nan")) continue;
        if (is_float(dtype) && is_near(got.text, wanted.text, tolerance)) continue;
        return fail(self, "element %zu is %s, not %s", at / width, got.text, wanted.text);
    }
    return true;
}

static bool expect_within(script *self, token_list tokens, double tolerance) {
    ig_tensor *tensor = take_result(self, tokens);
    if (!tensor) return false;
    op_call values = {0};
    char *actual = NULL;
    bool passed;
    if (!take_values(self, after(tokens, 3), ig_dtype_of(tensor), &values))
        passed = false;
    else if (values.rest_count != ig_byte_count(tensor))
        passed = fail(self, "%zu values do not fill that shape", tokens.count - 3);
    else if (read_tensor(tensor, &actual) != IG_OK)
        passed = fail(self, "%s", ig_error_message());
    else
        passed = compare_values(self, ig_dtype_of(tensor), actual, values.rest, values.rest_count,
                                tolerance);
    free(actual);
    free(values.rest);
    return passed;
}

static bool run_expect(script *self, token_list tokens) { return expect_within(self, tokens, 0); }

static bool run_near(script *self, token_list tokens) {
    double tolerance;
    if (!parse_real(tokens.items[0], &tolerance)) return fail(self, "near takes a tolerance first");
    return expect_within(self, after(tokens, 1), tolerance);
}

uint64_t digest_of(ig_dtype dtype, const void *bytes, size_t size) {
    if (!is_float(dtype)) return XXH64(bytes, size, 0);
    void *copy = memcpy(resize(NULL, size, 1), bytes, size);
    for (float *at = copy; dtype == IG_F32 && at < (float *)copy + size / sizeof *at; at++)
        if (isnan(*at)) *at = NAN;
    for (double *at = copy; dtype == IG_F64 && at < (double *)copy + size / sizeof *at; at++)
        if (isnan(*at)) *at = NAN;
    uint64_t digest = XXH64(copy, size, 0);
    free(copy);
    return digest;
}

static bool run_digest(script *self, token_list tokens) {
    if (tokens.count != 4) return fail(self, "digest takes NAME DTYPE [DIMS] HEX");
    ig_tensor *tensor = take_result(self, tokens);
    if (!tensor) return false;
    enum { MOST_COPIED = 64 << 20 };
    size_t size;
    char *copy = NULL, *end;
    /* A read of a view takes a way of its own, and leaves the view pending. */
    bool is_read = ig_byte_count(tensor) > MOST_COPIED || read_tensor(tensor, &copy) == IG_OK;
    const void *bytes = is_read ? ig_data(tensor, ig_dtype_of(tensor), &size) : NULL;
    bool differs = bytes && copy && memcmp(copy, bytes, size) != 0;
    free(copy);
    if (!bytes) return fail(self, "%s", ig_error_message());
    if (differs) return fail(self, "ig_read and ig_data differ");
    uint64_t digest = digest_of(ig_dtype_of(tensor), bytes, size);
    return (strtoull(tokens.items[3], &end, 16) == digest && !*end) ||
           fail(self, "the digest is %016" PRIx64, digest);
}

static bool run_fault(script *self, token_list tokens) {
    op_call call = {0};
    if (!take_arguments(self, "t", tokens, &call)) return false;
    char *bytes;
    ig_status status = read_tensor(call.arguments[0].tensor, &bytes);
    free(bytes);
    if (status == IG_OK) return fail(self, "the read succeeded");
    return status == IG_DATA_FAULT ||
           fail(self, "the read failed, but not as a data fault: %s", ig_error_message());
}

static bool run_drop(script *self, token_list tokens) {
    for (size_t i = 0; i < tokens.count; i++) {
        ig_tensor *tensor;
        if (!take_tensor(self, tokens.items[i], &tensor)) return false;
        script_bind(self, tokens.items[i], NULL);
    }
    return true;
}

static bool evaluate(script *self, ig_tensor *const *tensors, size_t count) {
    ig_status status = ig_eval(tensors, count);
    return status == IG_OK || status == IG_DATA_FAULT || fail(self, "%s", ig_error_message());
}

static bool run_eval(script *self, token_list tokens) {
    op_call call = {0};
    bool passed = take_tensors(self, tokens, &call) && evaluate(self, call.rest, call.rest_count);
    free(call.rest);
    return passed;
}

/* Checks `VARIABLE NAME`, and returns the variable's next value. */
static ig_tensor *take_update(script *self, token_list tokens) {
    op_call call = {0};
    if (!take_arguments(self, "tt", tokens, &call)) return NULL;
    ig_tensor *old = call.arguments[0].tensor, *next = call.arguments[1].tensor;
    if (old && next && !find_variable(self, tokens.items[0])->scoped)
        return check_type(self, next, ig_dtype_of(old), ig_shape(old)) ? next : NULL;
    fail(self, "'%s' must be made outside the loop", tokens.items[0]);
    return NULL;
}

static bool run_assign(script *self, token_list tokens) {
    ig_tensor *next = take_update(self, tokens);
    return next && (ig_assign(&find_variable(self, tokens.items[0])->tensor, next) == IG_OK ||
                    fail(self, "%s", ig_error_message()));
}

static bool run_retain(script *self, token_list tokens) {
    ig_tensor *next = take_update(self, tokens);
    if (next) script_bind(self, tokens.items[0], next);
    return next;
}

static bool run_loop(script *self, token_list tokens) {
    int64_t steps;
    if (self->loop) return fail(self, "loops do not nest");
    if (tokens.count != 1 || !parse_integer(tokens.items[0], &steps) || steps < 1)
        return fail(self, "loop takes a positive number of steps");
    self->loop = resize(NULL, 1, sizeof *self->loop);
    *self->loop = (loop){.steps = steps, .scope = ig_scope_begin(self->context)};
    return true;
}

static bool run_statement(script *self, token_list tokens) {
    static const struct {
        const char *keyword;
        bool (*run)(script *self, token_list tokens);
    } statements[] = {{"expect", run_expect}, {"digest", run_digest}, {"refuse", run_refuse},
                      {"fault", run_fault},   {"drop", run_drop},     {"eval", run_eval},
                      {"near", run_near},     {"assign", run_assign}, {"retain", run_retain},
                      {"loop", run_loop}};
    if (tokens.count < 2) return fail(self, "this is not a statement");
    for (size_t i = 0; i < COUNT_OF(statements); i++)
        if (strcmp(tokens.items[0], statements[i].keyword) == 0 &&
            strcmp(tokens.items[1], "=") != 0)
            return statements[i].run(self, after(tokens, 1));
    return record(self, tokens, false);
}

/* The tokens of a line, with the step's number in place of each `$`, and that plus N for `$+N`. */
static token_list split_at_step(const char *line, int64_t step) {
    if (!strchr(line, '$')) return split_line(line);
    enum { LONGEST_NUMBER = 20 };
    char *filled = resize(NULL, strlen(line) + 1, LONGEST_NUMBER), *to = filled, *end;
    for (const char *from = line; *from;) {
        if (*from != '$') {
            *to++ = *from++;
        } else if (*++from == '+') {
            to += sprintf(to, "%llu", (uint64_t)step + strtoull(from, &end, 10));
            from = end;
        } else {
            to += sprintf(to, "%" PRId64, step);
        }
    }
    *to = '\0';
    token_list tokens = split_line(filled);
    free(filled);
    return tokens;
}

static token_list tokens_of(const script *self, const char *line) {
    return self->loop ? split_at_step(line, self->loop->step) : split_line(line);
}

static bool evaluate_retained(script *self) {
    ig_tensor **tensors = resize(NULL, HASH_COUNT(self->variables), sizeof *tensors);
    size_t count = 0;
    for (variable *each = self->variables; each; each = each->hh.next)
        if (each->tensor && !each->scoped) tensors[count++] = each->tensor;
    bool passed = evaluate(self, tensors, count);
    free(tensors);
    return passed;
}

static bool run_next_step(script *self) {
    loop *open = self->loop;
    end_step(self);
    bool passed = self->stepping != EVALUATING_EACH_STEP || evaluate_retained(self);
    open->scope = ig_scope_begin(self->context);
    for (size_t i = 0; passed && i < open->line_count; i++) {
        token_list tokens = tokens_of(self, open->lines[i]);
        passed = run_statement(self, tokens);
        free(tokens.items);
        if (passed) continue;
        char *cause = copy_text(self->failure);
        fail(self, "in step %" PRId64 ", at `%.*s`: %s", open->step,
             (int)strcspn(open->lines[i], "\r\n"), open->lines[i], cause);
        free(cause);
    }
    return passed;
}

/* A loop that fails stays open. */
static bool run_end(script *self) {
    if (!self->loop) return fail(self, "no loop is open");
    while (self->stepping != FIRST_STEP_ONLY && ++self->loop->step < self->loop->steps)
        if (!run_next_step(self)) return false;
    close_loop(self);
    return true;
}

static void add_to_loop(loop *open, const char *line) {
    open->lines = resize(open->lines, open->line_count + 1, sizeof *open->lines);
    open->lines[open->line_count++] = copy_text(line);
}

bool script_run(script *self, const char *line) {
    token_list tokens = tokens_of(self, line);
    loop *open = self->loop;
    bool passed = true;
    ig_error_clear();
    if (tokens.count == 1 && strcmp(tokens.items[0], "end") == 0) {
        passed = run_end(self);
    } else if (tokens.count) {
        passed = run_statement(self, tokens);
        if (passed && open) add_to_loop(open, line);
    }
    free(tokens.items);
    return passed;
}
