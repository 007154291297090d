#include "tests/bench/applications/catalog.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/support/tool.h"

/* Each is a file with a table of that name, which ends with an empty row. */
/* clang-format off */
#define FIELDS(X)                                                                                  \
    X(assorted) X(audio) X(codecs) X(finance) X(genomics) X(geometry) X(graphs) X(hashing)         \
    X(simulation) X(text)
/* clang-format on */

#define DECLARE(field) extern const workload field[];
FIELDS(DECLARE)

const workload *application_at(size_t index, const char **field) {
#define ROW(field) {#field, field},
    static const struct {
        const char *name;
        const workload *loads;
    } fields[] = {FIELDS(ROW)};
    for (size_t k = 0; k < COUNT_OF(fields); k++)
        for (const workload *load = fields[k].loads; load->name; load++) {
            if (index--) continue;
            if (field) *field = fields[k].name;
            return load;
        }
    return NULL;
}

/* The loops get huge pages, as Ingot's buffers do. */
static void *allocate(size_t bytes) {
    size_t page = 2 << 20, whole = (bytes / page + 2) * page;
    void *memory = aligned_alloc(page, whole);
    if (!memory) die(EXIT_FAILURE, "cannot allocate %zu bytes", whole);
    madvise(memory, whole, MADV_HUGEPAGE);
    return memory;
}

static const void *bytes_of(ig_tensor *x, size_t *size) {
    const void *bytes = ig_data(x, ig_dtype_of(x), size);
    if (!bytes) die(EXIT_FAILURE, "%s", ig_error_message());
    return bytes;
}

static double float_at(const void *data, ig_dtype dtype, size_t i) {
    return dtype == IG_F32 ? (double)((const float *)data)[i] : ((const double *)data)[i];
}

static bool are_alike(const void *ours, const void *theirs, ig_dtype dtype, size_t size) {
    if (dtype != IG_F32 && dtype != IG_F64) return memcmp(ours, theirs, size) == 0;
    size_t count = size / ig_dtype_size(dtype);
    double largest = 0;
    for (size_t i = 0; i < count; i++) largest = fmax(largest, fabs(float_at(ours, dtype, i)));
    for (size_t i = 0; i < count; i++)
        if (!(fabs(float_at(ours, dtype, i) - float_at(theirs, dtype, i)) <= 1e-4 * largest))
            return false;
    return true;
}

bool open_contest(contest *self, const workload *load, int size, ig_device *device) {
    *self = (contest){.load = load, .operands.size = size};
    loop_operands *on = &self->operands;
    if (make_inputs(load, size, device, self->inputs) != IG_OK)
        die(EXIT_FAILURE, "%s: %s", load->name, ig_error_message());
    size_t bytes;
    for (size_t k = 0; k < MAX_INPUTS && self->inputs[k]; k++) {
        on->in[k] = bytes_of(self->inputs[k], &bytes);
        on->shapes[k] = ig_shape(self->inputs[k]);
    }
    ig_tensor *result = load->record(self->inputs);
    const void *ours = bytes_of(result, &bytes);
    size_t room = bytes + ((size_t)SPARE_BYTES_PER_ELEMENT << size);
    on->out = allocate(room), on->spare = allocate(room);
    return load->loop(on) == bytes && are_alike(ours, on->out, ig_dtype_of(result), bytes);
}

void close_contest(contest *self) {
    free(self->operands.out);
    free(self->operands.spare);
}
