/* Writes the ops of a vector form as x86-64, in the System V calling convention.
 *
 * RDI points at the arguments, RAX holds a port that has no register while it is being used, and
 * RDX is free for each op to use. Of the mask registers only K1 is used, and only within an op. */
#include "exec/cpu/emitter/x86/assemble.h"
#include "exec/cpu/emitter/x86/x86.h"
#include "exec/system/thread.h"

enum { ARGUMENTS = RDI, FETCHED_PORT = RAX, SCRATCH = RDX, K1 = 1, FIRST_CALLEE_SAVED = 6 };

static const int scalar_registers[IG_X86_SCALAR_REGISTERS] = {RCX, RSI, R8,  R9,  R10, R11,
                                                              RBX, RBP, R12, R13, R14, R15};

static bool is_avx512(const ig_code_buffer *code) { return code->form->vector_bytes == 64; }

static ig_x86_operand word_of(int scalar) { return ig_x86_memory(ARGUMENTS, 8 * scalar); }

static ig_x86_operand scalar_at(int scalar) {
    if (scalar >= IG_X86_SCALAR_REGISTERS) return word_of(scalar);
    return ig_x86_register(scalar_registers[scalar]);
}

static void put(ig_code_buffer *code, ig_x86_general instruction, int reg, ig_x86_operand rm) {
    ig_x86_put_general(code, instruction, reg, rm, 0);
}

/* May write an instruction, so it is called before the one that it is for is begun. */
static ig_x86_operand operand_at(ig_code_buffer *code, ig_location location) {
    ig_x86_operand scalar = scalar_at(location.number);
    switch (location.kind) {
    case IG_IN_REGISTER: return ig_x86_register(location.number);
    case IG_IN_ARGUMENTS: return ig_x86_memory(ARGUMENTS, location.offset);
    case IG_IN_LITERALS: return ig_x86_memory(IG_NONE, location.offset);
    case IG_IN_SCALAR:
        if (!scalar.is_memory) put(code, X86_MOV_M_R, scalar.base, word_of(location.number));
        return word_of(location.number);
    default:
        if (!scalar.is_memory) return ig_x86_memory(scalar.base, location.offset);
        if (code->scratch_port != location.number) put(code, X86_MOV_R_M, FETCHED_PORT, scalar);
        code->scratch_port = location.number;
        return ig_x86_memory(FETCHED_PORT, location.offset);
    }
}

static int registers_used(const ig_code_buffer *code) {
    return code->form->held_scalars < IG_X86_SCALAR_REGISTERS ? code->form->held_scalars
                                                              : IG_X86_SCALAR_REGISTERS;
}

static void enter(ig_code_buffer *code) {
    ig_x86_put_fixed(code, X86_ENDBR64);
    for (int scalar = 0; scalar < registers_used(code); scalar++) {
        if (scalar >= FIRST_CALLEE_SAVED) put(code, X86_PUSH_M, 0, scalar_at(scalar));
        put(code, X86_MOV_R_M, scalar_registers[scalar], word_of(scalar));
    }
    code->scratch_port = IG_NONE;
}

static void leave(ig_code_buffer *code) {
    for (int scalar = registers_used(code) - 1; scalar >= FIRST_CALLEE_SAVED; scalar--)
        put(code, X86_POP_M, 0, scalar_at(scalar));
    ig_x86_put_fixed(code, X86_VZEROUPPER);
    ig_x86_put_fixed(code, X86_RET);
}

static void store_whole(ig_code_buffer *code, ig_x86_operand to, int from) {
    ig_x86_put_vector(code, is_avx512(code) ? X86_VMOVDQU32_STORE : X86_VMOVDQU_STORE, from, 0, to,
                      0);
}

static void move(ig_code_buffer *code, ig_location to, ig_location from) {
    if (to.kind != IG_IN_REGISTER)
        store_whole(code, operand_at(code, to), from.number);
    else
        ig_x86_put_vector(code, is_avx512(code) ? X86_VMOVDQU32 : X86_VMOVDQU, to.number, 0,
                          operand_at(code, from), 0);
}

static int mask_expansion(int comparison) {
    switch (comparison) {
    case X86_VPCMPB:
    case X86_VPCMPUB: return X86_VPMOVM2B;
    case X86_VPCMPW:
    case X86_VPCMPUW: return X86_VPMOVM2W;
    case X86_VPCMPD:
    case X86_VPCMPUD:
    case X86_VCMPPS_MASK: return X86_VPMOVM2D;
    default: return X86_VPMOVM2Q;
    }
}

/* A COMPUTE or a STORE. */
static void encode_instruction(ig_code_buffer *code, const ig_vector_op *op, int result,
                               const ig_location *operands) {
    const ig_x86_encoding *encoding = &ig_x86_encodings[op->instruction];
    int reg = encoding->flags & IG_X86_TO_MASK ? K1 : result;
    int vvvv = operands[0].number, immediate = op->immediate;
    ig_location rm = op->address.kind == IG_NOWHERE ? operands[0] : op->address;
    switch (encoding->operands) {
    case IG_X86_RVM: rm = operands[1]; break;
    case IG_X86_TIED: vvvv = operands[1].number, rm = operands[2]; break;
    case IG_X86_BLEND:
        immediate = operands[0].number << 4, rm = operands[1], vvvv = operands[2].number;
        break;
    case IG_X86_VM: vvvv = result; break;
    case IG_X86_MR:
        reg = operands[0].number;
        if (op->kind == IG_VECTOR_COMPUTE) rm.number = (int16_t)result;
        break;
    default: break;
    }
    ig_x86_put_vector(code, op->instruction, reg, vvvv, operand_at(code, rm), immediate);
    if (encoding->flags & IG_X86_TO_MASK)
        ig_x86_put_vector(code, mask_expansion(op->instruction), result, 0, ig_x86_register(K1), 0);
}

/* Scalar loads are at least as fast as the gather instructions, and read no byte but their own. */
static void encode_gather(ig_code_buffer *code, const ig_vector_op *op, int result,
                          ig_location indices) {
    static const ig_x86_general index_loads[] = {X86_MOVZX_R_M8, X86_MOVZX_R_M16, X86_MOV_R_M32,
                                                 X86_MOV_R_M};
    static const int inserts[] = {X86_VPINSRB, X86_VPINSRW, X86_VPINSRD, X86_VPINSRQ};
    int piece = is_avx512(code) ? X86_VBROADCASTI32X4 : X86_VBROADCASTI128;
    const int firsts[] = {X86_VPBROADCASTB, X86_VPBROADCASTW, X86_VMOVD, X86_VMOVQ, piece,
                          X86_VMOVDQU,      X86_VMOVDQU32};
    const ig_gather_piece *gather = op->gather;
    int size = __builtin_ctz((unsigned)gather->width);
    for (int k = 0; k < gather->count; k++) {
        ig_x86_operand index = operand_at(code, indices);
        index.displacement +=
            (gather->first_index + k * gather->index_stride) * gather->index_width;
        put(code, index_loads[__builtin_ctz((unsigned)gather->index_width)], SCRATCH, index);
        ig_x86_operand element = operand_at(code, op->address);
        element.index = SCRATCH;
        element.scale = gather->scale;
        element.displacement += gather->offsets[k];
        int lane = gather->first_lane + k;
        ig_x86_put_vector(code, (lane ? inserts : firsts)[size], result, result, element, lane);
    }
}

static void encode_stream(ig_code_buffer *code, ig_x86_operand to, int value) {
    put(code, X86_LEA_R_M, SCRATCH, to);
    ig_x86_put_general(code, X86_TEST_M_I, 0, ig_x86_register(SCRATCH),
                       code->form->vector_bytes - 1);
    int if_aligned = ig_x86_put_fixed(code, X86_JZ);
    store_whole(code, to, value);
    int done = ig_x86_put_fixed(code, X86_JMP);
    ig_x86_aim(code, if_aligned, code->size);
    ig_x86_put_vector(code, X86_VMOVNTDQ, value, 0, to, 0);
    ig_x86_aim(code, done, code->size);
}

static void encode(ig_code_buffer *code, const ig_vector_op *op, int result,
                   const ig_location *operands) {
    switch (op->kind) {
    case IG_VECTOR_GATHER: encode_gather(code, op, result, operands[0]); break;
    case IG_VECTOR_STREAM:
        encode_stream(code, operand_at(code, op->address), operands->number);
        break;
    case IG_VECTOR_PREFETCH: put(code, X86_PREFETCHT1_M, 0, operand_at(code, op->address)); break;
    default: encode_instruction(code, op, result, operands); break;
    }
}

static void set_scalar(ig_code_buffer *code, int scalar, ig_amount amount) {
    if (amount.scalar == IG_NONE) {
        ig_x86_put_general(code, X86_MOV_M_I, 0, scalar_at(scalar), amount.constant);
        return;
    }
    put(code, X86_MOV_R_M, SCRATCH, scalar_at(amount.scalar));
    put(code, X86_MOV_M_R, SCRATCH, scalar_at(scalar));
}

static void add_scalar(ig_code_buffer *code, int scalar, int sign, ig_amount amount, int times) {
    ig_x86_operand to = scalar_at(scalar);
    if (code->scratch_port == scalar) code->scratch_port = IG_NONE;
    if (times == IG_NONE && amount.scalar == IG_NONE) {
        ig_x86_put_general(code, X86_ADD_M_I, 0, to, sign * amount.constant);
    } else if (times == IG_NONE && sign > 0 && !to.is_memory) {
        put(code, X86_ADD_R_M, to.base, scalar_at(amount.scalar));
    } else if (amount.scalar == IG_NONE) {
        ig_x86_put_general(code, X86_IMUL_R_M_I, SCRATCH, scalar_at(times), sign * amount.constant);
        put(code, X86_ADD_M_R, SCRATCH, to);
    } else {
        put(code, X86_MOV_R_M, SCRATCH, scalar_at(amount.scalar));
        if (times != IG_NONE) put(code, X86_IMUL_R_M, SCRATCH, scalar_at(times));
        put(code, sign > 0 ? X86_ADD_M_R : X86_SUB_M_R, SCRATCH, to);
    }
}

static void misalignment(ig_code_buffer *code, int scalar, int port, int width) {
    ig_x86_operand scratch = ig_x86_register(SCRATCH);
    put(code, X86_MOV_R_M, SCRATCH, scalar_at(port));
    ig_x86_put_general(code, X86_AND_M_I, 0, scratch, IG_CACHE_LINE - 1);
    ig_x86_put_general(code, X86_SHR_M_I, 0, scratch, __builtin_ctz((unsigned)width));
    put(code, X86_MOV_M_R, SCRATCH, scalar_at(scalar));
}

static int branch(ig_code_buffer *code, ig_condition condition, int scalar, int32_t bound) {
    if (condition == IG_ALWAYS) return ig_x86_put_fixed(code, X86_JMP);
    ig_x86_put_general(code, X86_CMP_M_I, 0, scalar_at(scalar), bound);
    return ig_x86_put_fixed(code, condition == IG_IF_BELOW ? X86_JL : X86_JNL);
}

static int label(ig_code_buffer *code) {
    code->scratch_port = IG_NONE;
    return code->size;
}

const ig_encoder ig_x86_encoder = {.enter = enter,
                                   .leave = leave,
                                   .encode = encode,
                                   .move = move,
                                   .set_scalar = set_scalar,
                                   .add_scalar = add_scalar,
                                   .misalignment = misalignment,
                                   .branch = branch,
                                   .aim = ig_x86_aim,
                                   .label = label};
