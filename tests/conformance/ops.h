/* The ops that a .cases file may name, which are also the ops that the fuzzer draws from.
 *
 * rows.h lists them as OP(name, signature, expression). The expression records the op from the
 * parsed arguments. An op may have several rows, and the first whose signature fits the line is
 * used. A signature has one letter for each argument:
 *
 *   letter  in a .cases file                     in the expression, at position k
 *   t       a tensor                             TENSOR(k)
 *   m, x    a tensor: a bool mask, or indices    TENSOR(k)
 *   T       one or more tensors, to the end      TENSORS, which is the array and then its length
 *   n       a number that stands for an element  NUMBER(k)
 *   a       a dim                                DIM(k)
 *   i       a signed integer                     INTEGER(k)
 *   u       an unsigned integer, such as a seed  UNSIGNED(k)
 *   f       a real number                        REAL(k)
 *   d       a dtype                              DTYPE(k)
 *   l, A    a list: of sizes, or of dims         LIST(k)
 *   s       a list of slices                     SLICES(k)
 *   o       asc or desc                          WORD(k), an ig_order
 *   p       set, add, min or max                 WORD(k), an ig_update
 *   e       left or right                        WORD(k), an ig_side
 *   v       values of the dtype at position 0    VALUES, which is the bytes and then their count
 *   R       nothing: the op has a second result  SECOND, the out-parameter
 *
 * DEVICE is the device under test. */
#ifndef INGOT_TESTS_CONFORMANCE_OPS_H
#define INGOT_TESTS_CONFORMANCE_OPS_H

#include <ingot.h>

enum { MAX_ARGUMENTS = 8 };

typedef union argument {
    ig_tensor *tensor;
    ig_scalar number;
    int64_t integer; /* dims and words too */
    uint64_t unsigned_integer;
    double real;
    ig_dtype dtype;
    ig_dims list;
    ig_slices slices;
} argument;

typedef struct op_call {
    ig_device *device;
    argument arguments[MAX_ARGUMENTS];
    void *rest; /* what T or v took, from malloc */
    size_t rest_count;
    ig_tensor *second;
} op_call;

typedef struct op_row {
    const char *name, *signature;
    ig_tensor *(*record)(op_call *call);
} op_row;

extern const op_row op_rows[];
extern const size_t op_row_count;

/* The words that a letter takes, in the order of their enum and ending in NULL; NULL for a letter
 * that takes none. */
const char *const *words_for(char letter);

#endif
