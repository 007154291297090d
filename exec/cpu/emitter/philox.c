/* The rounds of ig_philox_block (graph/core/semantics.h) in 64-bit lanes. A product takes only the
 * lower halves of its operands, so a word's upper half needs no clearing until the end. The two
 * halves of one block come out as equal ops, which the vector form then shares. */
#include "exec/cpu/emitter/nest_builder.h"
#include "graph/core/semantics.h"

static int upper_half(ig_nest_builder *builder, int value) {
    return ig_nest_with(builder, IG_OP_RIGHT_SHIFT, IG_U64, value, 32);
}

static int product(ig_nest_builder *builder, int word, ig_bits multiplier) {
    return ig_nest_add(builder, IG_LANE_MUL_HALVES, IG_U64, IG_U64, word,
                       ig_nest_constant(builder, IG_U64, multiplier));
}

static int mix(ig_nest_builder *builder, int high_of, int word, int key, ig_bits bump) {
    word = ig_nest_apply(builder, IG_OP_XOR, IG_U64, word,
                         ig_nest_with(builder, IG_OP_ADD, IG_U64, key, bump));
    return ig_nest_apply(builder, IG_OP_XOR, IG_U64, upper_half(builder, high_of), word);
}

int ig_nest_philox(ig_nest_builder *builder, int counter, int key, bool upper) {
    int zero = ig_nest_constant(builder, IG_U64, 0), upper_key = upper_half(builder, key);
    int words[] = {counter, upper_half(builder, counter), zero, zero};
    for (ig_bits turn = 0; turn < IG_PHILOX_ROUNDS; turn++) {
        int first = product(builder, words[0], IG_PHILOX_MULTIPLIER_0);
        int second = product(builder, words[2], IG_PHILOX_MULTIPLIER_1);
        words[0] = mix(builder, second, words[1], key, turn * IG_PHILOX_BUMP_0);
        words[2] = mix(builder, first, words[3], upper_key, turn * IG_PHILOX_BUMP_1);
        words[1] = second;
        words[3] = first;
    }
    const int *half = upper ? words + 2 : words;
    return ig_nest_apply(builder, IG_OP_OR, IG_U64,
                         ig_nest_with(builder, IG_OP_LEFT_SHIFT, IG_U64, half[1], 32),
                         ig_nest_with(builder, IG_OP_AND, IG_U64, half[0], UINT32_MAX));
}
