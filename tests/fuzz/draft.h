/* A program being generated, and the random values and operands that its ops are made from.
 *
 * Each op is recorded as it is written, so the library itself says what shape it has, and an op
 * that it refuses is left out. Tensors are known by number, and NONE stands for one left out. */
#ifndef INGOT_TESTS_FUZZ_DRAFT_H
#define INGOT_TESTS_FUZZ_DRAFT_H

#include "tests/conformance/script.h"
#include "tests/fuzz/program.h"

enum { NONE = -1 };

typedef struct draft {
    program result;
    script recorder;
    ig_scope scope;
    uint64_t seed, draws;
    int64_t budget; /* the most elements in a tensor */
    ig_dtype favourite;
    bool sums_are_exact;             /* while set, the caller vouches for float sums */
    ig_tensor *tensors[MAX_TENSORS]; /* NULL once dropped */
    bool used[MAX_TENSORS];          /* by an op or a read */
    int count;
} draft;

uint64_t draw(draft *self);
/* A number in [0, limit), or 0 if there is none. */
int64_t below(draft *self, int64_t limit);
bool chance(draft *self, int percent);
#define ONE_OF(self, array) (array)[below(self, COUNT_OF(array))]

/* Starts a program with no budget yet. */
void start_draft(draft *self, ig_context *context, uint64_t seed);
void set_budget(draft *self, int64_t budget, element_bounds bounds);
program finish_draft(draft *self);

/* Records `OP ARG...` with one or two results, and returns the first. */
int record_op(draft *self, int results, const char *op);
int emit(draft *self, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Runs and adds a statement that is not an op, unless it fails. Of a loop only the first step runs.
 */
bool emit_statement(draft *self, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Adds a statement about these tensors, if there are any, and does not run it. */
void add_statement(draft *self, const char *keyword, const int *tensors, int count);
int cast_to(draft *self, int tensor, ig_dtype dtype);

ig_dims shape_of(const draft *self, int tensor);
ig_dtype dtype_of(const draft *self, int tensor);
int64_t element_count(ig_dims shape);

ig_dtype any_dtype(draft *self);
/* A size up to `limit`, often beside a multiple of a vector, a tile or a thread's share. */
int64_t any_size(draft *self, int64_t limit);
ig_dims any_shape(draft *self);
/* A list of all dims below `rank`, shuffled. */
ig_dims any_order(draft *self, int rank);
/* Appends a space and a value that the dtype holds, often an extreme one. */
void append_value(draft *self, text *line, ig_dtype dtype);

/* A tensor that is not dropped, most often a recent one. */
int any_tensor(draft *self);
/* New dense data, below `modulus` unless that is 0. */
int noise(draft *self, ig_dtype dtype, ig_dims shape, int64_t modulus);
/* New data, in one of several layouts and value ranges. */
int new_tensor(draft *self, ig_dtype dtype, ig_dims shape);
/* An old tensor or a new one, of exactly this shape or of one that broadcasts to it. */
int operand(draft *self, ig_dtype dtype, ig_dims shape, bool exactly);
/* Indices below `limit`, but for the rare program that should fault. */
int indices(draft *self, ig_dims shape, int64_t limit);

#endif
