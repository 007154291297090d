/* Gives an OR of shifted values, such as a word of packed fields, one form. Neighbouring fields are
 * joined in narrow lanes, and are then widened together. */
#include "fuse/lower/sums.h"

/* value << shift */
typedef struct field {
    int value, shift;
} field;

static bool should_open(const ig_builder *builder, int value, int width) {
    const ig_built *built = &builder->built[value];
    const ig_instruction *own = &built->instruction;
    if (built->is_shared || (ig_width(own->dtype) < width && !own->is_exact)) return false;
    return own->op == IG_OP_OR ||
           ((own->op == IG_OP_LEFT_SHIFT || own->op == IG_OP_CAST) && ig_is_linear(builder, own));
}

static bool goes_before(field a, field b) {
    return a.shift != b.shift ? a.shift > b.shift : a.value < b.value;
}

/* Lists the fields from the highest shift down, and returns how many there are. */
static int take_apart(const ig_builder *builder, int root, field *fields) {
    int width = ig_width(ig_dtype_at(builder, root)), count = 1;
    fields[0] = (field){root, 0};
    for (int k = 0; k < count && count < IG_MOST_TERMS;) {
        const ig_instruction *own = ig_instruction_at(builder, fields[k].value);
        int shift = fields[k].shift;
        bool opens = should_open(builder, fields[k].value, width);
        if (opens && own->op == IG_OP_LEFT_SHIFT)
            shift += (int)ig_range_at(builder, own->operands[1]).low;
        if (!opens || shift >= 8 * width) {
            k++;
            continue;
        }
        if (own->op == IG_OP_OR) fields[count++] = (field){own->operands[1], shift};
        fields[k] = (field){own->operands[0], shift};
    }
    for (int k = 1; k < count; k++)
        for (field *own = &fields[k]; own > fields && goes_before(*own, own[-1]); own--) {
            field before = own[-1];
            own[-1] = *own;
            *own = before;
        }
    return count;
}

/* The range of two neighbours joined, in units of the lower one. */
static ig_interval joined_range(ig_interval high, ig_interval low, int apart) {
    high = ig_interval_unwrapped(IG_OP_LEFT_SHIFT, IG_U64, high, (ig_interval){apart, apart});
    if (ig_interval_width(high) == 8) return ig_interval_of(IG_U64);
    return ig_interval_unwrapped(IG_OP_OR, IG_I64, high, low);
}

static field join(ig_builder *builder, field high, field low, ig_dtype lane) {
    int a = ig_emit_op_scalar(builder, IG_OP_LEFT_SHIFT, ig_emit_cast(builder, high.value, lane),
                              (ig_bits)(high.shift - low.shift));
    int b = ig_emit_cast(builder, low.value, lane), fresh = builder->count;
    int value = ig_emit_op(builder, IG_OP_OR, a, b);
    if (value >= fresh) builder->built[value].accumulator = a;
    return (field){value, low.shift};
}

/* Joins neighbours while lanes of `width` bytes hold them, and returns how many fields are left. */
static int join_narrow(ig_builder *builder, field *fields, int count, int width) {
    int last = 0;
    for (int k = 1; k < count; k++) {
        field high = fields[last], low = fields[k];
        ig_interval range = joined_range(ig_range_at(builder, high.value),
                                         ig_range_at(builder, low.value), high.shift - low.shift);
        if (ig_interval_width(range) > width || high.shift - low.shift >= 8 * width ||
            ig_width(ig_dtype_at(builder, high.value)) > width ||
            ig_width(ig_dtype_at(builder, low.value)) > width)
            fields[++last] = low;
        else
            fields[last] = join(builder, high, low, ig_integer_dtype(width, range.low < 0));
    }
    return last + 1;
}

int ig_regroup_fields(ig_builder *builder, int value) {
    ig_dtype dtype = ig_dtype_at(builder, value);
    int narrowest = builder->planner->target->narrowest_lane;
    if (ig_instruction_at(builder, value)->op != IG_OP_OR || ig_width(dtype) <= narrowest)
        return value;
    field fields[IG_MOST_TERMS];
    int found = take_apart(builder, value, fields), count = found;
    for (int width = narrowest; width < ig_width(dtype) && found > 2; width *= 2)
        count = join_narrow(builder, fields, count, width);
    if (count == found) return value;
    field all = fields[0];
    for (int k = 1; k < count; k++) all = join(builder, all, fields[k], dtype);
    int joined = ig_emit_op_scalar(builder, IG_OP_LEFT_SHIFT,
                                   ig_emit_cast(builder, all.value, dtype), (ig_bits)all.shift);
    return ig_assume(builder, joined, ig_range_at(builder, value));
}
