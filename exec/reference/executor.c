/* The `reference` device: it evaluates a trace entry by entry, unfused, in plain scalar code. */
#include "exec/executor.h"

#include <fenv.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "exec/reference/evaluate.h"
#include "graph/core/error.h"

typedef struct program {
    const ig_plan *plan;
    int last_use[]; /* of each entry; past the last entry for a result */
} program;

static bool describe(int index, ig_device_info *info) {
    if (index != 0) return false;
    snprintf(info->description, sizeof info->description,
             "plain scalar code, for checking results");
    info->memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    return true;
}

static ig_status open_device(ig_host *host, int index, void **state) {
    (void)host, (void)index;
    *state = NULL;
    return IG_OK;
}

static void close_device(void *state) { (void)state; }

static void *allocate(void *state, size_t bytes) {
    (void)state;
    return calloc(1, bytes);
}

static void release(void *state, void *memory, size_t bytes) {
    (void)state, (void)bytes;
    free(memory);
}

static ig_status prepare(void *state, const ig_plan *plan, void **prepared,
                         size_t *workspace_bytes) {
    (void)state;
    const ig_trace *trace = &plan->trace;
    program *code = calloc(1, sizeof *code + (size_t)trace->entry_count * sizeof(int));
    if (!code) return ig_fail_memory("reference");
    code->plan = plan;
    for (int number = 0; number < trace->entry_count; number++) {
        const ig_entry *entry = &trace->entries[number];
        for (int k = 0; k < entry->input_count; k++)
            if (entry->inputs[k] != IG_SCALAR_INPUT) code->last_use[entry->inputs[k]] = number;
    }
    for (int k = 0; k < trace->result_count; k++)
        code->last_use[trace->results[k]] = trace->entry_count;
    *prepared = code;
    *workspace_bytes = 0;
    return IG_OK;
}

static void discard(void *state, void *prepared) {
    (void)state;
    free(prepared);
}

static size_t entry_bytes(const ig_entry *entry) {
    return (size_t)(entry->count * ig_width(entry->dtype));
}

static void free_entry(const ig_trace *trace, void **data, int64_t number) {
    if (trace->entries[number].op != IG_OP_SOURCE) free(data[number]);
    data[number] = NULL;
}

/* Leaves the results in `data`. Returns false if memory runs out. */
static bool evaluate_all(const program *code, void *const *slots, ig_flag *faults, void **data) {
    const ig_trace *trace = &code->plan->trace;
    for (int number = 0, source = 0; number < trace->entry_count; number++) {
        const ig_entry *entry = &trace->entries[number];
        if (entry->op == IG_OP_SOURCE) {
            data[number] = slots[source++];
            continue;
        }
        bool fault = false;
        data[number] = calloc(1, entry->count ? entry_bytes(entry) : 1);
        if (!data[number] || !ig_reference_evaluate(trace, number, data, &fault)) return false;
        int check = code->plan->entry_checks[number];
        if (fault && check != IG_NONE) faults[check] = ig_reference_flag(trace, number, data);
        for (int k = 0; k < entry->input_count; k++)
            if (entry->inputs[k] != IG_SCALAR_INPUT && code->last_use[entry->inputs[k]] == number)
                free_entry(trace, data, entry->inputs[k]);
    }
    return true;
}

static ig_status run(void *state, void *prepared, void *const *slots, ig_flag *faults,
                     ig_activity_log *log) {
    (void)state;
    int64_t start = ig_log_clock(log);
    const program *code = prepared;
    const ig_trace *trace = &code->plan->trace;
    void **data = calloc((size_t)trace->entry_count, sizeof *data);
    if (!data) return ig_fail_memory("reference");
    fenv_t floats; /* exec/system/float_mode.h leaves long double's exception flags to its users */
    fegetenv(&floats);
    bool done = evaluate_all(code, slots, faults, data);
    fesetenv(&floats);
    for (int k = 0; done && k < trace->result_count; k++) {
        int64_t number = trace->results[k];
        void *slot = slots[code->plan->result_slots[k]];
        if (slot && data[number]) memcpy(slot, data[number], entry_bytes(&trace->entries[number]));
    }
    for (int number = 0; number < trace->entry_count; number++) free_entry(trace, data, number);
    free(data);
    if (log) ig_log_steps(log, 0, 0, "reference", start, ig_nanoseconds());
    if (done) return IG_OK;
    return ig_fail(IG_NO_MEMORY,
                   "reference: out of memory, as it stores every op's result; use smaller "
                   "tensors or another device");
}

static ig_status print(void *state, void *prepared, FILE *stream) {
    (void)state;
    const ig_trace *trace = &((const program *)prepared)->plan->trace;
    for (int number = 0; number < trace->entry_count; number++) {
        const ig_entry *entry = &trace->entries[number];
        fprintf(stream, "v%d = %s %s", number, ig_dtype_name(entry->dtype), ig_ops[entry->op].name);
        for (int k = 0; k < entry->input_count; k++) {
            if (entry->inputs[k] == IG_SCALAR_INPUT)
                fprintf(stream, " %#llx", (unsigned long long)entry->parameters[0]);
            else
                fprintf(stream, " v%d", (int)entry->inputs[k]);
        }
        fputc('\n', stream);
    }
    return IG_OK;
}

const ig_executor ig_reference_executor = {
    .name = "reference",
    .host_memory = true,
    .target = {.unfused = true},
    .describe = describe,
    .open = open_device,
    .close = close_device,
    .allocate = allocate,
    .release = release,
    .prepare = prepare,
    .discard = discard,
    .run = run,
    .print = print,
};
