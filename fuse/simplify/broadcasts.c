#include "fuse/simplify/broadcasts.h"

static const ig_repeat no_repeat = {1, 1};

void ig_broadcast_strides(const ig_entry *from, int rank, int64_t *strides) {
    int64_t stride = 1;
    for (int dim = rank - 1, own = from->rank - 1; dim >= 0; dim--, own--) {
        int64_t size = own >= 0 ? from->shape[own] : 1;
        strides[dim] = size == 1 ? 0 : stride;
        stride *= size;
    }
}

ig_repeat ig_common_repeat(ig_repeat a, ig_repeat b) {
    if (a.times == 1 || b.times == 1) return no_repeat;
    int64_t a_end = a.unit * a.times, b_end = b.unit * b.times;
    int64_t unit = a.unit > b.unit ? a.unit : b.unit, end = a_end < b_end ? a_end : b_end;
    if (end <= unit || unit % a.unit || unit % b.unit || a_end % end || b_end % end || end % unit)
        return no_repeat;
    return (ig_repeat){unit, end / unit};
}

static ig_repeat repeat_of_view(const ig_layout *layout) {
    ig_repeat longest = no_repeat;
    for (int64_t axis = layout->space.rank - 1, unit = 1; axis >= 0;
         unit *= layout->space.sizes[axis--])
        if (!layout->map.strides[axis] && layout->space.sizes[axis] > longest.times)
            longest = (ig_repeat){unit, layout->space.sizes[axis]};
    return longest;
}

ig_repeat ig_find_repeat(const ig_recipe *recipe) {
    if (recipe->op == IG_OP_VIEW) return repeat_of_view(recipe->layout);
    if (!recipe->count || (recipe->op != IG_OP_CONSTANT && !ig_op_has(recipe->op, IG_ELEMENTWISE)))
        return no_repeat;
    ig_repeat common =
        recipe->inputs[0] ? recipe->inputs[0]->repeat : (ig_repeat){1, recipe->count};
    for (int k = 1; k < 3 && recipe->inputs[k]; k++)
        common = ig_common_repeat(common, recipe->inputs[k]->repeat);
    return common;
}
