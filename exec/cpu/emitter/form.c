#include "exec/cpu/emitter/form.h"

enum { BUCKET_BITS = 10 };

void ig_begin_form(ig_vector_form *form, ig_workspace *space, int vector_bytes, int expected_ops) {
    *form = (ig_vector_form){.space = space,
                             .set = space->set,
                             .vector_bytes = vector_bytes,
                             .block_count = 1,
                             .buckets = ig_workspace_reserve(space, sizeof(int) << BUCKET_BITS)};
    memset(form->buckets, IG_NONE, sizeof(int) << BUCKET_BITS);
    IG_MAKE_ROOM(space, form->ops, form->capacity, expected_ops);
}

/* The depth of the innermost open loop that changes the scalar. */
static int depth_of_scalar(const ig_vector_form *form, int scalar) {
    for (int depth = form->depth; depth > 0; depth--) {
        const ig_loop *loop = form->open[depth].loop;
        for (int k = 0; k < loop->advance_count; k++)
            if (loop->advances[k].port == scalar) return depth;
    }
    return 0;
}

bool ig_reads_variable(const ig_vector_form *form, const ig_vector_op *op) {
    for (int k = 0; k < 3 && op->operands[k] != IG_NONE; k++)
        if (form->ops[op->operands[k]].kind == IG_VECTOR_VARIABLE) return true;
    return false;
}

static int least_depth(const ig_vector_form *form, const ig_vector_op *op) {
    bool has_scalar = op->address.kind == IG_AT_PORT || op->address.kind == IG_IN_SCALAR;
    int depth = has_scalar ? depth_of_scalar(form, op->address.number) : 0;
    for (int k = 0; k < 3 && op->operands[k] != IG_NONE; k++)
        if (form->ops[op->operands[k]].depth > depth) depth = form->ops[op->operands[k]].depth;
    return depth;
}

static int append(ig_vector_form *form, ig_vector_op op) {
    op.block = form->open[op.depth].block;
    op.chunk = (uint8_t)(op.depth == form->depth ? form->chunk : 0);
    for (int k = 0; k < 3 && op.operands[k] != IG_NONE; k++) {
        const ig_vector_op *operand = &form->ops[op.operands[k]];
        if (operand->block == op.block && operand->chunk > op.chunk) op.chunk = operand->chunk;
    }
    IG_MAKE_ROOM(form->space, form->ops, form->capacity, form->count + 1);
    form->ops[form->count] = op;
    return form->count++;
}

static int *bucket_of(const ig_vector_form *form, const ig_vector_op *op) {
    uint32_t hash = op->instruction * 31U + (uint32_t)op->immediate;
    for (int k = 0; k < 3; k++) hash = hash * 1031 + (uint32_t)op->operands[k];
    hash += (uint32_t)op->address.offset * 257 + (uint32_t)op->address.number;
    return &form->buckets[hash * 0x9E3779B1U >> (32 - BUCKET_BITS)];
}

/* An op inside a loop that has been closed stands for nothing after it. */
static bool stands_for(const ig_vector_form *form, const ig_vector_op *old,
                       const ig_vector_op *op) {
    return old->kind == op->kind && old->instruction == op->instruction &&
           old->immediate == op->immediate && old->depth == op->depth &&
           !memcmp(old->operands, op->operands, sizeof op->operands) &&
           !memcmp(&old->address, &op->address, sizeof op->address) &&
           old->block >= form->open[op->depth].first_block;
}

int ig_add_op(ig_vector_form *form, ig_vector_op op) {
    bool is_pure = op.kind < IG_VECTOR_VARIABLE && !ig_reads_variable(form, &op);
    op.depth = (uint8_t)(is_pure ? least_depth(form, &op) : form->depth);
    if (!is_pure || op.kind == IG_VECTOR_GATHER) return append(form, op);
    int *bucket = bucket_of(form, &op);
    for (int old = *bucket; old != IG_NONE; old = form->ops[old].next)
        if (stands_for(form, &form->ops[old], &op)) return old;
    op.next = *bucket;
    return *bucket = append(form, op);
}

/* The ends of a loop have blocks of their own, so that no op is placed beyond them. */
static void mark_loop(ig_vector_form *form, ig_vector_kind kind, const ig_loop *loop) {
    int marker = append(form, (ig_vector_op){.kind = (uint8_t)kind,
                                             .depth = (uint8_t)form->depth,
                                             .operands = {IG_NONE, IG_NONE, IG_NONE},
                                             .loop = loop});
    form->ops[marker].block = form->block_count++;
}

void ig_open_loop(ig_vector_form *form, const ig_loop *loop) {
    mark_loop(form, IG_VECTOR_LOOP, loop);
    int block = form->block_count++;
    form->open[++form->depth] = (struct ig_open_loop){loop, block, block};
}

void ig_close_loop(ig_vector_form *form) {
    mark_loop(form, IG_VECTOR_END, form->open[form->depth--].loop);
    form->open[form->depth].block = form->block_count++;
}

int ig_vector_of(ig_vector_form *form, const uint8_t *bytes) {
    int size = form->vector_bytes, count = form->literal_count;
    for (int k = 0; k < count; k++)
        if (form->literals[k * size + 1] == bytes[1] &&
            !memcmp(&form->literals[k * size], bytes, (size_t)size))
            return form->literal_ops[k];
    IG_MAKE_ROOM(form->space, form->literals, form->literal_capacity, (count + 1) * size);
    IG_MAKE_ROOM(form->space, form->literal_ops, form->literal_op_capacity, count + 1);
    memcpy(&form->literals[count * size], bytes, (size_t)size);
    form->literal_count++;
    ig_location address = {IG_IN_LITERALS, 0, count * size};
    return form->literal_ops[count] =
               ig_access_memory(form, IG_VECTOR_MEMORY, 0, address, IG_NONE, 0);
}

int ig_splat(ig_vector_form *form, ig_dtype dtype, ig_bits bits) {
    uint64_t words[IG_WIDEST_VECTOR / 8], word = ig_wrap_bits(ig_unsigned_lane(dtype), bits);
    for (int width = ig_width(dtype); width < 8; width *= 2) word |= word << 8 * width;
    for (int k = 0; k < IG_WIDEST_VECTOR / 8; k++) words[k] = word;
    return ig_vector_of(form, (const uint8_t *)words);
}

bool ig_is_splat(const ig_vector_form *form, int value, ig_dtype dtype, ig_bits bits) {
    const ig_vector_op *op = &form->ops[value];
    if (op->address.kind != IG_IN_LITERALS) return false;
    const uint8_t *bytes = &form->literals[op->address.offset];
    size_t width = (size_t)ig_width(dtype);
    return !memcmp(bytes, &bits, width) &&
           !memcmp(bytes, bytes + width, (size_t)form->vector_bytes - width);
}

int ig_add_members(ig_vector_form *form, int load, int count) {
    for (int k = 0; k < count; k++)
        ig_access_memory(form, IG_VECTOR_MEMBER, 0, (ig_location){0}, load, k);
    return load + 1;
}

static int rank_of(const ig_vector_op *op) { return op->block * IG_MOST_CHUNKS + op->chunk; }

/* A counting sort, which keeps the order of adding within a chunk. */
int ig_order_ops(const ig_vector_form *form, int **order) {
    int ranks = form->block_count * IG_MOST_CHUNKS;
    bool *needed = IG_WORKSPACE_NEW(form->space, bool, form->count);
    int *starts = IG_WORKSPACE_NEW(form->space, int, ranks + 1);
    for (int number = form->count - 1; number >= 0; number--) {
        const ig_vector_op *op = &form->ops[number];
        if (!(needed[number] |= !ig_has_value(op))) continue;
        starts[rank_of(op) + 1]++;
        for (int k = 0; k < 3 && op->operands[k] != IG_NONE; k++) needed[op->operands[k]] = true;
    }
    for (int rank = 0; rank < ranks; rank++) starts[rank + 1] += starts[rank];
    *order = IG_WORKSPACE_NEW(form->space, int, starts[ranks]);
    for (int number = 0; number < form->count; number++)
        if (needed[number]) (*order)[starts[rank_of(&form->ops[number])]++] = number;
    return starts[ranks];
}

int *ig_count_uses(const ig_vector_form *form, const int *order, int count) {
    int *uses = IG_WORKSPACE_NEW(form->space, int, form->count);
    for (int position = 0; position < count; position++) {
        const int *operands = form->ops[order[position]].operands;
        for (int k = 0; k < 3 && operands[k] != IG_NONE; k++) uses[operands[k]]++;
    }
    return uses;
}
