/* What the emitter knows of an instruction set: a table, a few short sequences, and an encoder.
 * Nothing outside a set's own folder names an instruction or a register. */
#ifndef INGOT_EXEC_CPU_EMITTER_INSTRUCTION_SET_H
#define INGOT_EXEC_CPU_EMITTER_INSTRUCTION_SET_H

#include "exec/cpu/emitter/form.h"
#include "ingot/context.h"

enum { IG_MOST_VECTOR_REGISTERS = 32, IG_MOST_CHANNELS = 4 };

/* In a table, these stand for an op that the set lacks, and for one that `expand` makes. */
enum { IG_NO_INSTRUCTION = 0, IG_BY_SEQUENCE = UINT8_MAX };

/* An immediate is a byte. Where instructions have a field for the width of their lanes, that lies
 * above it. */
#define IG_ON_LANES(width, number) ((width) << 8 | (number))
static inline int ig_immediate_width(int immediate) { return immediate >> 8; }
static inline int ig_immediate_number(int immediate) { return immediate & UINT8_MAX; }

typedef struct ig_machine_instruction {
    const char *name;
    int memory_operand; /* the one that need not be in a register, or IG_NONE */
    bool commutes;      /* its first two operands may change places */
    bool is_tied;       /* it overwrites its first operand */
    bool has_immediate;
    bool overwrites_any; /* it saves a copy if its result replaces one of its operands */
    uint8_t members;     /* unless 0, it loads or stores this many neighbouring registers */
} ig_machine_instruction;

typedef struct ig_selection {
    uint8_t instruction;
    uint16_t immediate;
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
    /* Reads only the integers, or the f16, that it widens. NULL if no load widens. */
    int (*load_widened)(ig_vector_form *form, ig_dtype to, ig_dtype from, ig_location address);
    /* Fills a vector with copies of `bytes` bytes, a power of two. */
    int (*load_repeated)(ig_vector_form *form, ig_location address, int bytes);
    /* Writes `bytes` bytes, a power of two, from byte `first` of the value, a multiple of that. */
    void (*store)(ig_vector_form *form, ig_location address, int value, int first, int bytes);
    /* `picks` has one for each byte of a vector. */
    int (*shuffle)(ig_vector_form *form, const ig_pick *picks);
    /* `whole` with its piece number `place` replaced by the first piece of `value`. NULL if a
     * vector is one piece. */
    int (*insert_piece)(ig_vector_form *form, int whole, int value, int place);
    /* Combines each even lane of a and then b with the lane that follows it. */
    int (*fold_pairs)(ig_vector_form *form, ig_op combine, ig_dtype dtype, int a, int b);

    /* The rest may be NULL. These two move 2 to IG_MOST_CHANNELS whole vectors, whose lanes of
     * `width` take turns in memory. */
    int (*load_channel)(ig_vector_form *form, ig_location address, int width, int channels,
                        int channel);
    void (*store_channels)(ig_vector_form *form, ig_location address, int width, int channels,
                           const int *values);
    /* An op that the table has IG_BY_SEQUENCE, on three operands that end in IG_NONE if fewer. */
    int (*expand)(ig_vector_form *form, ig_lane_op op, ig_dtype dtype, const int *operands);
    /* Joins ops of the finished form that one instruction can do. No op is added after it. */
    void (*combine)(ig_vector_form *form);
} ig_sequences;

/* Machine code that is being written. The form's literals come first. */
typedef struct ig_code_buffer {
    const ig_vector_form *form;
    uint8_t *bytes;
    int size, capacity;
    int scratch_port; /* the encoder's own: the port that it last fetched from the arguments */
    int last_label;   /* likewise: no instruction is joined with one before this place */
} ig_code_buffer;

typedef enum ig_condition { IG_IF_BELOW, IG_IF_AT_LEAST, IG_ALWAYS } ig_condition;

typedef struct ig_encoder {
    void (*enter)(ig_code_buffer *code);
    void (*leave)(ig_code_buffer *code);
    /* A COMPUTE, GATHER, STORE, STREAM or PREFETCH. A tied operand is already in `result`. A
     * list of registers is given by its first. */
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
    ig_isa isa;
    int vector_bytes;
    int segment_bytes; /* a shuffle is cheap if bytes stay within aligned segments of this size */
    int table_bytes;   /* the largest table that is gathered from by shuffles: four pieces */
    int vector_registers;
    int scalar_registers; /* the scalars below this are held in registers */
    bool is_load_store;   /* no op reads memory, but the encoder makes one load of two neighbours */
    bool truncates_cheaply; /* narrowing costs less if it does not saturate */
    bool casts_saturate; /* a float becomes the nearest integer of its width, and NaN becomes 0 */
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

/* Whether products widen lane by lane. If not, the set has DOT_PAIRS and DOT_BYTES. */
static inline bool ig_multiplies_wide(const ig_instruction_set *set) {
    return ig_has_instruction(set, IG_LANE_MUL_LOWER, IG_I16);
}

#endif
