#include "graph/core/record.h"

void ig_inherit_marks(ig_tensor *node) {
    unsigned of_floats = ig_is_float(node->header.dtype) ? IG_TRACKED | IG_FROM_STATE : 0;
    for (uint32_t i = 0; i < node->header.input_count; i++) {
        const ig_tensor *input = ig_inputs(node)[i];
        if (!input) continue;
        unsigned passed =
            of_floats | IG_FROM_GRADIENT | (ig_has_mark(input, IG_CUT) ? 0 : IG_BACKWARD);
        node->marks |= (uint16_t)(input->marks & passed);
        if (ig_has_mark(input, IG_FROM_GRADIENT) && input->gradient_time > node->gradient_time)
            node->gradient_time = input->gradient_time;
    }
}

ig_tensor *ig_record(const ig_node_recipe *recipe) {
    ig_graph *graph = recipe->device->graph;
    if (graph->held_count == graph->held_capacity && !ig_grow_held(recipe->name, graph))
        return NULL;
    bool has_handle = graph->handles.free || ig_handles_grow(&graph->handles);
    ig_tensor *node =
        has_handle ? ig_slabs_take(&graph->slabs, ig_node_words(ig_form_of(recipe))) : NULL;
    if (node) return ig_fill_node(graph, node, recipe);
    ig_fail_memory(recipe->name);
    return NULL;
}

static ig_tensor *record_leaf(const char *name, ig_device *device, ig_op op, ig_dtype dtype,
                              const ig_dims *shape, int parameter_count,
                              const int64_t *parameters) {
    return ig_record(&(ig_node_recipe){.name = name,
                                       .device = device,
                                       .op = op,
                                       .dtype = dtype,
                                       .rank = shape->rank,
                                       .shape = shape->values,
                                       .parameter_count = parameter_count,
                                       .parameters = parameters});
}

ig_tensor *ig_record_source(const char *name, ig_device *device, ig_dtype dtype,
                            const ig_dims *shape, ig_storage *storage) {
    ig_tensor *node = record_leaf(name, device, IG_OP_SOURCE, dtype, shape, 0, NULL);
    if (node) node->storage = storage;
    return node;
}

ig_tensor *ig_record_constant(const char *name, ig_device *device, ig_dtype dtype,
                              const ig_dims *shape, ig_bits bits) {
    return record_leaf(name, device, IG_OP_CONSTANT, dtype, shape, 1, (int64_t[]){(int64_t)bits});
}

ig_tensor *ig_record_iota(const char *name, ig_device *device, ig_dtype dtype, const ig_dims *shape,
                          ig_bits start, ig_bits step) {
    int64_t parameters[] = {[IG_IOTA_START] = (int64_t)start, [IG_IOTA_STEP] = (int64_t)step};
    return record_leaf(name, device, IG_OP_IOTA, dtype, shape, 2, parameters);
}

ig_tensor *ig_record_map(const char *name, ig_tensor *x, const ig_dims *shape, const int64_t *map) {
    if (!x) return NULL;
    return ig_record_inline(&(ig_node_recipe){.name = name,
                                              .device = x->device,
                                              .op = IG_OP_VIEW,
                                              .dtype = x->header.dtype,
                                              .rank = shape->rank,
                                              .shape = shape->values,
                                              .parameter_count = IG_VIEW_STRIDES + shape->rank,
                                              .parameters = map,
                                              .input_count = 1,
                                              .inputs = &x});
}

ig_tensor *ig_record_view(const char *name, ig_tensor *x, const ig_dims *shape, int64_t offset,
                          const int64_t *strides) {
    int64_t map[IG_MAP_WORDS] = {[IG_VIEW_OFFSET] = offset};
    ig_copy_words(map + IG_VIEW_STRIDES, strides, shape->rank);
    return ig_record_map(name, x, shape, map);
}

ig_tensor *ig_record_reshape(const char *name, ig_tensor *x, const ig_dims *shape) {
    int64_t map[IG_MAP_WORDS] = {0};
    ig_dense_strides(shape->rank, shape->values, map + IG_VIEW_STRIDES);
    return ig_record_map(name, x, shape, map);
}

ig_tensor *ig_record_permute(const char *name, ig_tensor *x, const int64_t *axes) {
    if (!x) return NULL;
    ig_dims shape = {x->header.rank, {0}};
    int64_t dense[IG_MAX_RANK] = {0}, map[IG_MAP_WORDS] = {0};
    ig_dense_strides(shape.rank, x->shape, dense);
    for (int dim = 0; dim < shape.rank; dim++) {
        shape.values[dim] = x->shape[axes[dim]];
        map[IG_VIEW_STRIDES + dim] = dense[axes[dim]];
    }
    return ig_record_map(name, x, &shape, map);
}

ig_tensor *ig_record_gather(const char *name, ig_tensor *x, ig_tensor *index, const ig_dims *shape,
                            int64_t limit, int64_t step, const int64_t *strides) {
    if (!x || !index) return NULL;
    int64_t parameters[IG_GATHER_STRIDES + IG_MAX_RANK] = {
        [IG_GATHER_LIMIT] = limit, [IG_GATHER_STEP] = step};
    ig_copy_words(parameters + IG_GATHER_STRIDES, strides, shape->rank);
    return ig_record(&(ig_node_recipe){.name = name,
                                       .device = x->device,
                                       .op = IG_OP_GATHER,
                                       .dtype = x->header.dtype,
                                       .rank = shape->rank,
                                       .shape = shape->values,
                                       .parameter_count = IG_GATHER_STRIDES + shape->rank,
                                       .parameters = parameters,
                                       .input_count = 2,
                                       .inputs = (ig_tensor *[]){x, index}});
}

static ig_tensor *record_update(const char *name, ig_op op, ig_tensor *const *inputs,
                                uint32_t input_count, const int64_t *parameters,
                                int parameter_count) {
    const ig_tensor *x = inputs[0];
    return ig_record(&(ig_node_recipe){.name = name,
                                       .device = x->device,
                                       .op = op,
                                       .dtype = x->header.dtype,
                                       .rank = x->header.rank,
                                       .shape = x->shape,
                                       .parameter_count = parameter_count,
                                       .parameters = parameters,
                                       .input_count = input_count,
                                       .inputs = inputs});
}

ig_tensor *ig_record_assign(const char *name, ig_tensor *x, ig_tensor *y, const int64_t *map) {
    if (!x || !y) return NULL;
    return record_update(name, IG_OP_ASSIGN, (ig_tensor *[]){x, y}, 2, map,
                         IG_VIEW_STRIDES + y->header.rank);
}

ig_tensor *ig_record_scatter(const char *name, ig_tensor *x, ig_tensor *index, ig_tensor *y,
                             const int64_t *parameters) {
    if (!x || !index || !y) return NULL;
    return record_update(name, IG_OP_SCATTER, (ig_tensor *[]){x, index, y}, 3, parameters,
                         IG_SCATTER_STRIDES + index->header.rank);
}

ig_tensor *ig_record_transfer(const char *name, ig_tensor *x, ig_device *device) {
    if (!x) return NULL;
    return ig_record(&(ig_node_recipe){.name = name,
                                       .device = device,
                                       .op = IG_OP_TRANSFER,
                                       .dtype = x->header.dtype,
                                       .rank = x->header.rank,
                                       .shape = x->shape,
                                       .input_count = 1,
                                       .inputs = &x});
}
