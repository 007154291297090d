#include "tests/exec/cpu/emitter/harness.h"

#include "exec/cpu/interpreter/assembler.h"
#include "tests/conformance/script.h"
#include "tests/exec/cpu/emitter/spilling.h"

enum { MOST_RESULTS = 64, SET_COUNT = IG_ISA_COUNT - IG_ISA_AVX2, TARGET_COUNT = 2 * SET_COUNT };

typedef struct target {
    ig_instruction_set set;
    script names;
} target;

typedef struct results {
    ig_tensor *tensors[MOST_RESULTS];
    size_t count;
} results;

bool streams_always;
static target targets[TARGET_COUNT]; /* each set in order, and then each with few registers */
static const target *current;
static script reference;
static int runs, emitted_runs;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*)
const ig_instruction_set *__wrap_ig_instruction_set_of(ig_isa isa) {
    (void)isa;
    return &current->set;
}

bool __real_ig_should_emit_streams(const ig_assembler *assembler, const ig_instruction *store,
                                   const int64_t *extents);

bool __wrap_ig_should_emit_streams(const ig_assembler *assembler, const ig_instruction *store,
                                   const int64_t *extents) {
    return streams_always || __real_ig_should_emit_streams(assembler, store, extents);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl*)

static script open_script(const char *device) {
    script opened = {0};
    opened.device = open_device(device, &opened.context);
    return opened;
}

int open_targets(void **state) {
    (void)state;
    reference = open_script("reference");
    for (int k = 0; k < TARGET_COUNT; k++) {
        const ig_instruction_set *set = __real_ig_instruction_set_of(IG_ISA_AVX2 + k % SET_COUNT);
        targets[k] = (target){k < SET_COUNT ? *set : with_few_registers(set), open_script("cpu")};
        ig_set_isa(targets[k].names.context, set->isa);
        ig_set_jit(targets[k].names.context, IG_JIT_EAGER);
        ig_set_threads(targets[k].names.context, 2);
    }
    runs = emitted_runs = 0;
    streams_always = false;
    return 0;
}

static void close_script(script *names) {
    script_clear(names);
    ig_context_free(names->context);
}

int close_targets(void **state) {
    (void)state;
    close_script(&reference);
    for (int k = 0; k < TARGET_COUNT; k++) close_script(&targets[k].names);
    print_message("%d of %d runs had emitted code\n", emitted_runs, runs);
    return 2 * emitted_runs <= runs;
}

static results record(script *names, const char *program) {
    script_clear(names);
    char *lines = copy_text(program), *rest = lines;
    for (const char *line; (line = strsep(&rest, ";"));)
        if (!script_run(names, line)) fail_msg("`%.200s`: %s", line, names->failure);
    free(lines);
    results found = {0};
    for (char name[24]; found.count < MOST_RESULTS; found.count++) {
        snprintf(name, sizeof name, "r%zu", found.count);
        if (!(found.tensors[found.count] = script_find(names, name))) break;
    }
    assert_true(found.count > 0);
    return found;
}

/* What the writer prints for the results. It lasts until the next call. */
static const char *written_by(ig_status (*writer)(ig_tensor *const *, size_t, FILE *),
                              const results *wanted, ig_status expected) {
    static char *text;
    static size_t size;
    free(text);
    FILE *stream = open_memstream(&text, &size);
    ig_status status = writer(wanted->tensors, wanted->count, stream);
    fclose(stream);
    assert_int_equal(status, expected);
    return text;
}

/* 0 for a result that has a fault. */
static uint64_t digest_or_fault(ig_tensor *tensor) {
    size_t size;
    const void *bytes = ig_data(tensor, ig_dtype_of(tensor), &size);
    return bytes ? digest_of(ig_dtype_of(tensor), bytes, size) : 0;
}

static ig_status compare(const char *program) {
    results expected = record(&reference, program);
    ig_status status = ig_eval(expected.tensors, expected.count);
    assert_true(status == IG_OK || status == IG_DATA_FAULT);
    for (target *tested = targets; tested < targets + TARGET_COUNT; tested++) {
        if (!ig_has_isa(tested->set.isa)) continue;
        current = tested;
        results got = record(&tested->names, program);
        const char *profile = written_by(ig_write_profile, &got, status);
        runs++;
        emitted_runs += strstr(profile, " native ") != NULL;
        for (size_t k = 0; k < got.count; k++)
            if (digest_or_fault(got.tensors[k]) != digest_or_fault(expected.tensors[k]))
                fail_msg("r%zu is wrong on %s with %d registers, in: %s", k, tested->set.name,
                         tested->set.vector_registers, program);
    }
    return status;
}

#define FORMAT(program, format)                                                                    \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        assert_true(vasprintf(&(program), format, arguments) > 0);                                 \
        va_end(arguments);                                                                         \
    } while (0)

ig_status assert_agrees(const char *format, ...) {
    char *program;
    FORMAT(program, format);
    ig_status status = compare(program);
    free(program);
    return status;
}

static void assert_shows(ig_isa isa, const char *program, const char *words) {
    target *tested = &targets[isa - IG_ISA_AVX2];
    current = tested;
    results wanted = record(&tested->names, program);
    const char *kernels = written_by(ig_write_kernels, &wanted, IG_OK);
    const char *hot = strstr(kernels, "when it is hot");
    char *copy = copy_text(words), *rest = copy;
    for (const char *word; (word = strsep(&rest, " "));) {
        bool is_unwanted = *word == '-';
        if (!hot || (strstr(hot, word + is_unwanted) != NULL) == is_unwanted)
            fail_msg("%s on %s fails for: %s\n%s", word, tested->set.name, program, kernels);
    }
    free(copy);
}

void assert_uses(const char *on_avx2, const char *on_avx512, const char *format, ...) {
    char *program;
    FORMAT(program, format);
    assert_shows(IG_ISA_AVX2, program, on_avx2);
    assert_shows(IG_ISA_AVX512, program, on_avx512);
    assert_int_equal(compare(program), IG_OK);
    free(program);
}

void assert_uses_on(ig_isa isa, const char *words, const char *format, ...) {
    char *program;
    FORMAT(program, format);
    assert_shows(isa, program, words);
    assert_int_equal(compare(program), IG_OK);
    free(program);
}
