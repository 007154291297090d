/* What the emitter knows of an instruction set: a table, a few short sequences, and an encoder.
 * Nothing outside a set's own folder names an instruction or a register. */
#ifndef INGOT_EXEC_CPU_EMITTER_INSTRUCTION_SET_H
#define INGOT_EXEC_CPU_EMITTER_INSTRUCTION_SET_H

#include "exec/cpu/emitter/form.h"

enum { IG_MOST_VECTOR_REGISTERS = 32, IG_NO_INSTRUCTION = 0 };

typedef struct ig_machine_instruction {
    const char *name;
    int memory_operand; /* the one that need not be in a register, or IG_NONE */
    bool commutes;      /* its first two operands may change places */
    bool is_tied;       /* it overwrites its first operand */
    bool has_immediate;
} ig_machine_instruction;

typedef struct ig_selection {
    uint8_t instruction, immediate;
} ig_selection;

/* Where one byte of a shuffle's result comes from. `value` may be one of the two below. */
typedef struct ig_pick {
    int value, byte;
} ig_pick;
enum { IG_ANY_BYTE = -1, IG_ZERO_BYTE = -2 };

/* The ops that change the width of lanes or move them. Vectors hold their lanes in order. */
typedef struct ig_sequences {
    /* A vector of `to` from the lanes of `from` that start at lane `first`. Both are integers, or
     * `to` is f64 and `from` is i32 or f32, or `to` is f32 and `from` is f16. */
    int (*widen)(ig_vector_form *form, ig_dtype to, ig_dtype from, int value, int first);
    /* One vector of `to` from the two, four or eight of `from` that fill it. An integer keeps its
     * low bits; if it `saturates`, it is an i16 or i32, and is clamped. An f64 becomes i32 or f32.
     */
    int (*narrow)(ig_vector_form *form, ig_dtype to, ig_dtype from, const int *values,
                  bool saturates);
    /* Reads only the integers, or the f16, that it widens. */
    int (*load_widened)(ig_vector_form *form, ig_dtype to, ig_dtype from, ig_location address);
    /* Fills a vector with copies of `bytes` bytes, a power of two. */
    int (*load_repeated)(ig_vector_form *form, ig_location address, int bytes);
    /* Writes `bytes` bytes, a power of two, from byte `first` of the value, a multiple of that. */
    void (*store)(ig_vector_form *form, ig_location address, int value, int first, int bytes);
    /* `picks` has one for each byte of a vector. */
    int (*shuffle)(ig_vector_form *form, const ig_pick *picks);
    /* `whole` with its piece number `place` replaced by the first piece of `value`. */
    int (*insert_piece)(ig_vector_form *form, int whole, int value, int place);
    /* Combines each even lane of a and then b with the lane that follows it. */
    int (*fold_pairs)(ig_vector_form *form, ig_op combine, ig_dtype dtype, int a, int b);
} ig_sequences;

/* Machine code that is being written. The form's literals come first. */
typedef struct ig_code_buffer {
    const ig_vector_form *form;
    uint8_t *bytes;
    int size, capacity;
    int scratch_port; /* the encoder's own: the port that it last fetched from the arguments */
} ig_code_buffer;

typedef enum ig_condition { IG_IF_BELOW, IG_IF_AT_LEAST, IG_ALWAYS } ig_condition;

typedef struct ig_encoder {
    void (*enter)(ig_code_buffer *code);
    void (*leave)(ig_code_buffer *code);
    /* A COMPUTE, GATHER, STORE, STREAM, FLAG or PREFETCH. A tied operand is already in `result`. */
    void (*encode)(ig_code_buffer *code, const ig_vector_op *op, int result,
                   const ig_location *operands);
    /* Copies a vector. One of the two is a register. */
    void (*move)(ig_code_buffer *code, ig_location to, ig_location from);

    void (*set_scalar)(ig_code_buffer *code, int scalar, ig_amount amount);
    /* scalar += sign * amount * the scalar `times`, which may be IG_NONE for 1. */
    void (*add_scalar)(ig_code_buffer *code, int scalar, int sign, ig_amount amount, int times);
    /* Sets `scalar` to the elements of `width` by which the port lies past a cache line's start. */
    void (*misalignment)(ig_code_buffer *code, int scalar, int port, int width);
    /* Compares a scalar with `bound`, signed, and returns the branch's place, for `aim`. */
    int (*branch)(ig_code_buffer *code, ig_condition condition, int scalar, int32_t bound);
    void (*aim)(ig_code_buffer *code, int branch, int target);
    /* Returns the place of what follows, which branches may then be aimed at. */
    int (*label)(ig_code_buffer *code);
} ig_encoder;

struct ig_instruction_set {
    const char *name;
    int vector_bytes;
    int segment_bytes; /* a shuffle is cheap if bytes stay within aligned segments of this size */
    int vector_registers;
    int scalar_registers; /* the scalars below this are held in registers */
    const ig_machine_instruction *instructions;
    /* By the operands' dtype, but for the dot products, which go by their result's. A CAST is from
     * a float to the signed integer of its width, or back. */
    const ig_selection (*table)[IG_DTYPE_COUNT];
    const ig_sequences *sequences;
    const ig_encoder *encoder;
};

static inline bool ig_has_instruction(const ig_instruction_set *set, ig_lane_op op,
                                      ig_dtype dtype) {
    return set->table[op][IG_DTYPE_INDEX(dtype)].instruction != IG_NO_INSTRUCTION;
}

#endif
