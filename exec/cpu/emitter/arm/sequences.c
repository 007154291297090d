/* What takes NEON more than one instruction, or a choice between several. */
#include "exec/cpu/emitter/arm/neon.h"
#include "exec/cpu/emitter/legalise.h"

enum { BYTES = IG_NEON_BYTES };

static int unary(ig_vector_form *form, int instruction, int width, int a) {
    return ig_neon_compute(form, instruction, width, a, IG_NONE);
}

/* One doubling at a time, from the half that holds the lanes. */
static int widen(ig_vector_form *form, ig_dtype to, ig_dtype from, int value, int first) {
    int instruction = from == IG_F16 || from == IG_F32 ? ARM_FCVTL
                      : ig_is_signed(from)             ? ARM_SSHLL
                                                       : ARM_USHLL;
    for (int width = ig_width(from); width < ig_width(to); width *= 2) {
        bool is_upper = first * width & BYTES / 2;
        value = unary(form, instruction + is_upper * ARM_UPPER, width, value);
    }
    return to == IG_F64 && from == IG_I32 ? ig_lanes(form, IG_OP_CAST, IG_I64, value, IG_NONE)
                                          : value;
}

/* The one instruction for `narrowing`, to lanes of `width`, and the right shift that made the
 * value; or ARM_NONE. What an unsigned shift leaves is not negative. */
static int shifting_narrow(const ig_vector_form *form, int narrowing, int width, int value) {
    static const uint8_t rows[][3] = {
        {ARM_XTN, ARM_SSHR, ARM_SHRN},       {ARM_XTN, ARM_SRSHR, ARM_RSHRN},
        {ARM_XTN, ARM_USHR, ARM_SHRN},       {ARM_XTN, ARM_URSHR, ARM_RSHRN},
        {ARM_SQXTN, ARM_SSHR, ARM_SQSHRN},   {ARM_SQXTN, ARM_SRSHR, ARM_SQRSHRN},
        {ARM_SQXTUN, ARM_SSHR, ARM_SQSHRUN}, {ARM_SQXTUN, ARM_SRSHR, ARM_SQRSHRUN},
        {ARM_SQXTUN, ARM_USHR, ARM_UQSHRN},  {ARM_SQXTUN, ARM_URSHR, ARM_UQRSHRN}};
    const ig_vector_op *shift = &form->ops[value];
    if (ig_immediate_width(shift->immediate) != 2 * width ||
        ig_immediate_number(shift->immediate) > 8 * width || ig_reads_variable(form, shift))
        return ARM_NONE;
    for (size_t k = 0; k < sizeof rows / sizeof *rows; k++)
        if (rows[k][0] == narrowing && rows[k][1] == shift->instruction) return rows[k][2];
    return ARM_NONE;
}

/* Narrows into the lower half, or into the upper half of `lower` unless that is IG_NONE. */
static int narrow_half(ig_vector_form *form, int narrowing, int width, int lower, int value) {
    int fused = shifting_narrow(form, narrowing, width, value), count = 0;
    if (fused) {
        narrowing = fused;
        count = ig_immediate_number(form->ops[value].immediate);
        value = form->ops[value].operands[0];
    }
    if (lower == IG_NONE)
        return ig_compute(form, narrowing, value, IG_NONE, IG_NONE, IG_ON_LANES(width, count));
    return ig_compute(form, narrowing + ARM_UPPER, lower, value, IG_NONE,
                      IG_ON_LANES(width, count));
}

static bool is_upper_half(const ig_vector_form *form, int width, int value) {
    return shifting_narrow(form, ARM_XTN, width, value) == ARM_SHRN &&
           ig_immediate_number(form->ops[value].immediate) == 8 * width;
}

static int narrow_pair(ig_vector_form *form, int narrowing, int width, int a, int b) {
    if (narrowing == ARM_XTN && is_upper_half(form, width, a) && is_upper_half(form, width, b))
        return ig_neon_compute(form, ARM_UZP2, width, form->ops[a].operands[0],
                               form->ops[b].operands[0]);
    if (narrowing == ARM_XTN && !shifting_narrow(form, narrowing, width, a))
        return ig_neon_compute(form, ARM_UZP1, width, a, b);
    return narrow_half(form, narrowing, width, narrow_half(form, narrowing, width, IG_NONE, a), b);
}

static int narrow(ig_vector_form *form, ig_dtype to, ig_dtype from, const int *values,
                  bool saturates) {
    if (to == IG_F32) return narrow_pair(form, ARM_FCVTN, 4, values[0], values[1]);
    int halved[4] = {0};
    if (from == IG_F64) {
        for (int k = 0; k < 2; k++)
            halved[k] = ig_lanes(form, IG_OP_CAST, from, values[k], IG_NONE);
        values = halved;
    }
    for (int width = ig_width(from) / 2; width >= ig_width(to); width /= 2, values = halved) {
        int narrowing = !saturates                                 ? ARM_XTN
                        : width > ig_width(to) || ig_is_signed(to) ? ARM_SQXTN
                                                                   : ARM_SQXTUN;
        for (int k = 0; k < width / ig_width(to); k++)
            halved[k] = narrow_pair(form, narrowing, width, values[2 * k], values[2 * k + 1]);
    }
    return halved[0];
}

static int load_repeated(ig_vector_form *form, ig_location address, int bytes) {
    return ig_access_memory(form, IG_VECTOR_COMPUTE, bytes == BYTES ? ARM_LDR : ARM_LD1R, address,
                            IG_NONE, IG_ON_LANES(bytes, 0));
}

static int load_channel(ig_vector_form *form, ig_location address, int width, int channels,
                        int channel) {
    int load = ig_access_memory(form, IG_VECTOR_COMPUTE, ARM_LD2 + channels - 2, address, IG_NONE,
                                IG_ON_LANES(width, 0));
    return ig_add_members(form, load, channels) + channel;
}

static void store(ig_vector_form *form, ig_location address, int value, int first, int bytes) {
    ig_access_memory(form, IG_VECTOR_STORE, first ? ARM_ST1 : ARM_STR, address, value,
                     IG_ON_LANES(bytes, first / bytes));
}

static void store_list(ig_vector_form *form, ig_location address, int width, int a, int b, int c) {
    ig_add_op(form, (ig_vector_op){.kind = IG_VECTOR_STORE,
                                   .instruction = c == IG_NONE ? ARM_ST2 : ARM_ST3,
                                   .immediate = IG_ON_LANES(width, 0),
                                   .operands = {a, b, c},
                                   .address = address});
}

/* An op has three operands at most, so four channels are zipped into two. That takes no more
 * instructions than moving them into neighbouring registers would. */
static void store_channels(ig_vector_form *form, ig_location address, int width, int channels,
                           const int *values) {
    if (channels < 4) {
        store_list(form, address, width, values[0], values[1], channels == 3 ? values[2] : IG_NONE);
        return;
    }
    for (int zip = ARM_ZIP1; zip <= ARM_ZIP2; zip++, address.offset += 2 * BYTES) {
        int evens = ig_neon_compute(form, zip, width, values[0], values[2]);
        store_list(form, address, width, evens,
                   ig_neon_compute(form, zip, width, values[1], values[3]), IG_NONE);
    }
}

static int fold_pairs(ig_vector_form *form, ig_op combine, ig_dtype dtype, int a, int b) {
    int width = ig_width(dtype);
    if (combine == IG_OP_ADD && !ig_is_float(dtype))
        return ig_neon_compute(form, ARM_ADDP, width, a, b);
    int evens = ig_neon_compute(form, ARM_UZP1, width, a, b);
    return ig_lanes(form, (ig_lane_op)combine, dtype, evens,
                    ig_neon_compute(form, ARM_UZP2, width, a, b));
}

/* Adds neighbouring lanes of `from` until they have the width `to`. */
static int add_neighbours(ig_vector_form *form, ig_dtype from, int to, int value) {
    for (int width = ig_width(from); width < to; width *= 2)
        value = unary(form, ig_is_signed(from) ? ARM_SADDLP : ARM_UADDLP, width, value);
    return value;
}

/* The sums of neighbouring products of `from`, in lanes of 32 bits. */
static int dot_product(ig_vector_form *form, ig_dtype from, int a, int b) {
    if (ig_is_splat(form, b, from, 1)) return add_neighbours(form, from, 4, a);
    int halves[2];
    for (int upper = 0; upper < 2; upper++)
        halves[upper] = add_neighbours(form, ig_doubled_lane(from), 4,
                                       ig_lanes(form, IG_LANE_MUL_LOWER + upper, from, a, b));
    return ig_neon_compute(form, ARM_ADDP, 4, halves[0], halves[1]);
}

static int add_dot_product(ig_vector_form *form, ig_dtype from, const int *operands) {
    return ig_lanes(form, IG_OP_ADD, IG_I32, dot_product(form, from, operands[1], operands[2]),
                    operands[0]);
}

static int high_product(ig_vector_form *form, ig_dtype dtype, int a, int b) {
    int lower = ig_lanes(form, IG_LANE_MUL_LOWER, dtype, a, b);
    return ig_neon_compute(form, ARM_UZP2, ig_width(dtype), lower,
                           ig_lanes(form, IG_LANE_MUL_UPPER, dtype, a, b));
}

static int product_of_halves(ig_vector_form *form, ig_dtype dtype, int a, int b) {
    a = narrow_half(form, ARM_XTN, 4, IG_NONE, a);
    return ig_lanes(form, IG_LANE_MUL_LOWER, ig_integer_dtype(4, ig_is_signed(dtype)), a,
                    narrow_half(form, ARM_XTN, 4, IG_NONE, b));
}

static int expand(ig_vector_form *form, ig_lane_op op, ig_dtype dtype, const int *operands) {
    int a = operands[0], b = operands[1], width = ig_width(dtype);
    switch (op) {
    case IG_OP_RIGHT_SHIFT:
        return ig_neon_compute(form, ig_is_signed(dtype) ? ARM_SSHL : ARM_USHL, width, a,
                               ig_lanes(form, IG_OP_NEG, dtype, b, IG_NONE));
    case IG_OP_POPCOUNT: return add_neighbours(form, IG_U8, width, unary(form, ARM_CNT, 1, a));
    case IG_OP_MUL_HIGH: return high_product(form, dtype, a, b);
    case IG_LANE_MUL_HALVES: return product_of_halves(form, dtype, a, b);
    case IG_LANE_ADD_DOT_PAIRS: return add_dot_product(form, IG_I16, operands);
    case IG_LANE_ADD_SIGNED_QUADS: return add_dot_product(form, IG_I8, operands);
    case IG_LANE_ADD_UNSIGNED_QUADS: return add_dot_product(form, IG_U8, operands);
    case IG_LANE_SUM_DISTANCES:
        if (!ig_is_splat(form, b, IG_U8, 0)) a = ig_lanes(form, IG_OP_DISTANCE, IG_U8, a, b);
        return add_neighbours(form, IG_U8, 8, a);
    default: /* of floats; these put -0 below +0 */
        return ig_neon_compute(form, op == IG_OP_MINIMUM ? ARM_FMIN : ARM_FMAX, width, a, b);
    }
}

const ig_sequences ig_neon_sequences = {.widen = widen,
                                        .narrow = narrow,
                                        .load_repeated = load_repeated,
                                        .store = store,
                                        .shuffle = ig_neon_shuffle,
                                        .fold_pairs = fold_pairs,
                                        .load_channel = load_channel,
                                        .store_channels = store_channels,
                                        .expand = expand,
                                        .combine = ig_neon_combine};
