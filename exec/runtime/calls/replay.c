#include "exec/runtime/calls/replay.h"

#include "exec/runtime/calls/input.h"
#include "exec/runtime/run/view.h"
#include "fuse/schedule/scale.h"
#include "graph/core/record.h"

/* Bytes. Copying fewer takes about as long as recording a function and finding its plan. */
enum { SMALLEST_IN_PLACE = IG_SCALED(16 << 10) };

/* Wrapped bools are a cast of their bytes. */
static ig_tensor *elements_of(ig_tensor *x) {
    bool is_cast = x->header.op == IG_OP_CAST && x->header.dtype == IG_BOOL &&
                   ig_inputs(x)[0]->header.dtype == IG_U8 && ig_same_shape(x, ig_inputs(x)[0]);
    return is_cast ? ig_inputs(x)[0] : x;
}

ig_tensor *ig_record_in_place(ig_tensor *argument) {
    if (argument->storage || ig_node_bytes(argument) < SMALLEST_IN_PLACE ||
        !ig_is_host(argument->device))
        return argument;
    ig_map map;
    const ig_tensor *base = ig_find_base(elements_of(argument), &map);
    if (!base || ig_contents_of(base)->fault.status != IG_OK) return argument;
    ig_dtype dtype = argument->header.dtype;
    ig_dims shape, strides = {argument->header.rank, {0}};
    ig_load_shape(&shape, argument);
    ig_copy_words(strides.values, map.strides, strides.rank);
    ig_host_range span;
    ig_find_span(&shape, &strides, argument->count, &span);
    ig_block *block = ig_block_part(ig_contents_of(base)->block,
                                    (size_t)((map.offset - span.offset) * ig_width(dtype)));
    ig_tensor *view = block ? ig_record_span(argument->device, dtype, &shape, &span, block) : NULL;
    if (!view) ig_fail_memory("call");
    return view;
}

/* `words` are the entry's, after its header. */
static ig_tensor *record_entry(const ig_tensor *recorded, ig_node_header header,
                               const int64_t *words, ig_tensor *const *nodes, ig_tensor **inputs) {
    const int64_t *numbers = words + header.rank + header.parameter_count;
    for (uint32_t i = 0; i < header.input_count; i++)
        inputs[i] = numbers[i] == IG_SCALAR_INPUT ? NULL : nodes[numbers[i]];
    ig_tensor *node = ig_record(&(ig_node_recipe){.name = recorded->name,
                                                  .device = recorded->device,
                                                  .op = header.op,
                                                  .dtype = header.dtype,
                                                  .rank = header.rank,
                                                  .shape = words,
                                                  .parameter_count = header.parameter_count,
                                                  .parameters = words + header.rank,
                                                  .input_count = header.input_count,
                                                  .inputs = inputs});
    if (!node) return NULL;
    node->marks = 0;
    node->name = recorded->name;
    node->call = recorded->call;
    ig_label_release(node->label);
    node->label = ig_label_hold(recorded->label);
    return node;
}

/* It follows the trace, since a recorded node that has been read since has let go of its inputs. */
ig_tensor **ig_replay(const ig_function *function, ig_arena *arena) {
    ig_tensor **nodes = IG_NEW(arena, ig_tensor *, function->entry_count);
    ig_tensor **inputs = IG_NEW(arena, ig_tensor *, function->most_inputs + 1);
    if (!nodes || !inputs) {
        ig_fail_memory("call");
        return NULL;
    }
    const int64_t *words = function->words + IG_TRACE_HEADER;
    for (int entry = 0; entry < function->entry_count; entry++) {
        ig_node_header header;
        memcpy(&header, words++, sizeof header);
        nodes[entry] = header.op == IG_OP_SOURCE
                           ? function->bound[entry]
                           : record_entry(function->recorded[entry], header, words, nodes, inputs);
        if (!nodes[entry]) return NULL;
        words += (size_t)header.rank + header.parameter_count + header.input_count;
    }
    return nodes;
}
