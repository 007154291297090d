/* Writes the ops of a vector form as AArch64, in the standard calling convention.
 *
 * X0 points at the arguments and X14 at the literals. X15 holds a port that has no register while
 * it is being used, and X16 and X17 are free for each op to use. X18, which some systems keep for
 * themselves, and the frame and link registers are left alone. */
#include "exec/cpu/emitter/arm/assemble.h"
#include "exec/cpu/emitter/arm/neon.h"
#include "exec/system/thread.h"
#include "graph/core/sizes.h"

enum { ARGUMENTS = 0, LITERALS = 14, FETCHED_PORT = 15, SCRATCH = 16, SPARE = IG_ARM_SPARE };

/* The caller keeps X19 to X28, and the lower halves of V8 to V15. */
enum {
    CALLER_SAVED_SCALARS = 13,
    FIRST_SAVED_SCALAR = 19,
    FIRST_SAVED_VECTOR = 8,
    SAVED_VECTORS = 8
};

typedef struct address {
    int base;
    int32_t offset;
} address;

static bool is_held(int scalar) { return scalar < IG_ARM_SCALAR_REGISTERS; }

static int register_of(int scalar) {
    return scalar < CALLER_SAVED_SCALARS ? 1 + scalar
                                         : FIRST_SAVED_SCALAR + scalar - CALLER_SAVED_SCALARS;
}

/* The register that has the scalar: its own, or else `spare`. */
static int read_scalar(ig_code_buffer *code, int scalar, int spare) {
    if (is_held(scalar)) return register_of(scalar);
    ig_arm_put_access(code, ARM_LOAD, 8, spare, ARGUMENTS, 8 * scalar);
    return spare;
}

/* A scalar's new value is computed in the register that the first gives, and kept by the second. */
static int begin_write(int scalar) { return is_held(scalar) ? register_of(scalar) : SCRATCH; }

static void end_write(ig_code_buffer *code, int scalar) {
    if (!is_held(scalar)) ig_arm_put_access(code, ARM_STORE, 8, SCRATCH, ARGUMENTS, 8 * scalar);
}

/* May write an instruction, so it is called before the one that it is for is begun. */
static address address_of(ig_code_buffer *code, ig_location location) {
    if (location.kind == IG_IN_ARGUMENTS) return (address){ARGUMENTS, location.offset};
    if (location.kind == IG_IN_LITERALS) return (address){LITERALS, location.offset};
    if (is_held(location.number)) return (address){register_of(location.number), location.offset};
    if (code->scratch_port != location.number) read_scalar(code, location.number, FETCHED_PORT);
    code->scratch_port = location.number;
    return (address){FETCHED_PORT, location.offset};
}

static void put_access(ig_code_buffer *code, ig_arm_access access, int bytes, int reg,
                       ig_location location) {
    address at = address_of(code, location);
    ig_arm_put_access(code, access, bytes, reg, at.base, at.offset);
}

/* For the instructions that take no offset. */
static int pointer_to(ig_code_buffer *code, ig_location location) {
    address at = address_of(code, location);
    if (!at.offset) return at.base;
    ig_arm_put_sum(code, SCRATCH, at.base, at.offset);
    return SCRATCH;
}

static int label(ig_code_buffer *code) {
    code->scratch_port = IG_NONE;
    return code->last_label = code->size;
}

static int registers_used(const ig_code_buffer *code) {
    return (int)ig_lesser(code->form->held_scalars, IG_ARM_SCALAR_REGISTERS);
}

static int frame_bytes(const ig_code_buffer *code) {
    int scalars = (int)ig_larger(registers_used(code) - CALLER_SAVED_SCALARS, 0);
    return (int)ig_align_up(8 * (SAVED_VECTORS + scalars), 16);
}

static void move_saved(ig_code_buffer *code, ig_arm_access of_vectors, ig_arm_access of_scalars) {
    int offset = 0;
    for (int k = 0; k < SAVED_VECTORS; k++, offset += 8)
        ig_arm_put_access(code, of_vectors, 8, FIRST_SAVED_VECTOR + k, IG_ARM_STACK, offset);
    for (int scalar = CALLER_SAVED_SCALARS; scalar < registers_used(code); scalar++, offset += 8)
        ig_arm_put_access(code, of_scalars, 8, register_of(scalar), IG_ARM_STACK, offset);
}

static void enter(ig_code_buffer *code) {
    label(code);
    ig_arm_put_general(code, ARM_BTI_C, 0, 0, 0, 0);
    int here = code->size;
    ig_arm_put_general(code, ARM_ADR_X, LITERALS, 0, 0, 0);
    ig_arm_put_sum(code, LITERALS, LITERALS, -here);
    ig_arm_put_sum(code, IG_ARM_STACK, IG_ARM_STACK, -frame_bytes(code));
    move_saved(code, ARM_STORE_VECTOR, ARM_STORE);
    for (int scalar = 0; scalar < registers_used(code); scalar++)
        ig_arm_put_access(code, ARM_LOAD, 8, register_of(scalar), ARGUMENTS, 8 * scalar);
}

static void leave(ig_code_buffer *code) {
    move_saved(code, ARM_LOAD_VECTOR, ARM_LOAD);
    ig_arm_put_sum(code, IG_ARM_STACK, IG_ARM_STACK, frame_bytes(code));
    ig_arm_put_general(code, ARM_RET, 0, 0, 0, 0);
}

static void copy(ig_code_buffer *code, int to, int from) {
    if (to != from) ig_arm_put_vector(code, ARM_ORR, 0, to, from, from);
}

static void move(ig_code_buffer *code, ig_location to, ig_location from) {
    if (to.kind != IG_IN_REGISTER)
        put_access(code, ARM_STORE_VECTOR, IG_NEON_BYTES, from.number, to);
    else if (from.kind != IG_IN_REGISTER)
        put_access(code, ARM_LOAD_VECTOR, IG_NEON_BYTES, to.number, from);
    else
        copy(code, to.number, from.number);
}

/* The three selects differ in the operand that they overwrite. */
static void encode_select(ig_code_buffer *code, int result, int mask, int a, int b) {
    if (result == b) {
        ig_arm_put_vector(code, ARM_BIT, 0, result, a, mask);
    } else if (result == a) {
        ig_arm_put_vector(code, ARM_BIF, 0, result, b, mask);
    } else {
        copy(code, result, mask);
        ig_arm_put_vector(code, ARM_BSL, 0, result, a, b);
    }
}

static void encode_on_registers(ig_code_buffer *code, const ig_vector_op *op, int result,
                                const ig_location *operands) {
    if (op->instruction == ARM_BSL) {
        encode_select(code, result, operands[0].number, operands[1].number, operands[2].number);
        return;
    }
    bool is_swapped = ig_arm_encodings[op->instruction].is_swapped;
    operands += ig_arm_instructions[op->instruction].is_tied;
    ig_arm_put_vector(code, op->instruction, op->immediate, result, operands[is_swapped].number,
                      operands[!is_swapped].number);
}

/* `reg` is what is loaded or stored, or the first of a list. */
static void encode_on_memory(ig_code_buffer *code, const ig_vector_op *op, int reg) {
    if (op->address.kind == IG_IN_SCALAR)
        ig_arm_put_vector(code, ARM_DUP_GENERAL, op->immediate, reg,
                          read_scalar(code, op->address.number, SCRATCH), 0);
    else if (ig_arm_encodings[op->instruction].format == IG_ARM_ACCESS)
        put_access(code, op->instruction == ARM_LDR ? ARM_LOAD_VECTOR : ARM_STORE_VECTOR,
                   ig_immediate_width(op->immediate), reg, op->address);
    else
        ig_arm_put_vector(code, op->instruction, op->immediate, reg, pointer_to(code, op->address),
                          0);
}

/* The first lane's load fills the vector, so that it does not wait for the register's last value.
 */
static void encode_gather(ig_code_buffer *code, const ig_vector_op *op, int result,
                          ig_location indices) {
    const ig_gather_piece *gather = op->gather;
    indices.offset += gather->first_index * gather->index_width;
    for (int k = 0; k < gather->count; k++) {
        put_access(code, ARM_LOAD, gather->index_width, SCRATCH, indices);
        indices.offset += gather->index_stride * gather->index_width;
        address table = address_of(code, op->address);
        ig_arm_put_general(code, ARM_ADD_X, SCRATCH, table.base, SCRATCH,
                           __builtin_ctz((unsigned)gather->scale));
        ig_arm_put_sum(code, SCRATCH, SCRATCH, table.offset + gather->offsets[k]);
        int lane = gather->first_lane + k;
        if (gather->width == IG_PIECE)
            ig_arm_put_access(code, ARM_LOAD_VECTOR, IG_PIECE, result, SCRATCH, 0);
        else
            ig_arm_put_vector(code, lane ? ARM_LD1 : ARM_LD1R, IG_ON_LANES(gather->width, lane),
                              result, SCRATCH, 0);
    }
}

/* A stream is stored plainly: Arm's cores stop allocating lines that are written whole in a row. */
static void encode(ig_code_buffer *code, const ig_vector_op *op, int result,
                   const ig_location *operands) {
    switch (op->kind) {
    case IG_VECTOR_GATHER: encode_gather(code, op, result, operands[0]); break;
    case IG_VECTOR_STORE: encode_on_memory(code, op, operands->number); break;
    case IG_VECTOR_STREAM: move(code, op->address, operands[0]); break;
    case IG_VECTOR_PREFETCH: put_access(code, ARM_PREFETCH, 8, 0, op->address); break;
    default:
        if (op->address.kind == IG_NOWHERE)
            encode_on_registers(code, op, result, operands);
        else
            encode_on_memory(code, op, result);
    }
}

static int read_amount(ig_code_buffer *code, ig_amount amount, int spare) {
    if (amount.scalar != IG_NONE) return read_scalar(code, amount.scalar, spare);
    ig_arm_put_constant(code, spare, amount.constant);
    return spare;
}

static void set_scalar(ig_code_buffer *code, int scalar, ig_amount amount) {
    int to = begin_write(scalar);
    ig_arm_put_sum(code, to, read_amount(code, amount, to), 0);
    end_write(code, scalar);
}

/* Any load may need SPARE for its offset, so that register is filled last. */
static void add_scalar(ig_code_buffer *code, int scalar, int sign, ig_amount amount, int times) {
    int to = read_scalar(code, scalar, SCRATCH);
    code->scratch_port = IG_NONE;
    if (times != IG_NONE) {
        int factor = read_scalar(code, times, FETCHED_PORT);
        ig_arm_put_general(code, sign > 0 ? ARM_MADD_X : ARM_MSUB_X, to,
                           read_amount(code, amount, SPARE), factor, to);
    } else if (amount.scalar != IG_NONE) {
        ig_arm_put_general(code, sign > 0 ? ARM_ADD_X : ARM_SUB_X, to, to,
                           read_amount(code, amount, SPARE), 0);
    } else {
        ig_arm_put_sum(code, to, to, sign * amount.constant);
    }
    end_write(code, scalar);
}

static void misalignment(ig_code_buffer *code, int scalar, int port, int width) {
    ig_arm_put_general(code, ARM_UBFM_X, begin_write(scalar), read_scalar(code, port, SCRATCH),
                       __builtin_ctz((unsigned)width), __builtin_ctz(IG_CACHE_LINE) - 1);
    end_write(code, scalar);
}

static int branch(ig_code_buffer *code, ig_condition condition, int scalar, int32_t bound) {
    if (condition == IG_ALWAYS) return ig_arm_put_branch(code, ARM_B);
    ig_arm_put_comparison(code, read_scalar(code, scalar, SCRATCH), bound);
    return ig_arm_put_branch(code, condition == IG_IF_BELOW ? ARM_B_LT : ARM_B_GE);
}

const ig_encoder ig_arm_encoder = {.enter = enter,
                                   .leave = leave,
                                   .encode = encode,
                                   .move = move,
                                   .set_scalar = set_scalar,
                                   .add_scalar = add_scalar,
                                   .misalignment = misalignment,
                                   .branch = branch,
                                   .aim = ig_arm_aim,
                                   .label = label};
