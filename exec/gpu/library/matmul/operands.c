#include "exec/gpu/library/matmul/operands.h"

#include <stdlib.h>

enum { PLANE_LINES = 64, FLOAT_LINES = 16, FLOAT_BYTES = 256 }; /* that one block packs */

extern const char ig_embedded_matmul_pack[];

/* Tensor cores take bytes only in lines along the depth. */
static bool is_readable(const ig_product *product, const ig_factor *factor) {
    int width = ig_staged_width(product);
    bool along_depth = factor->depth_stride == 1;
    if (ig_width(factor->dtype) != width) return false;
    if (!along_depth && (factor->outer_stride != 1 || width == 1)) return false;
    int64_t pitch = along_depth ? factor->outer_stride : factor->depth_stride;
    int64_t terms = factor->offset | pitch;
    for (int axis = 0; axis < product->batch_rank; axis++) terms |= factor->batch_strides[axis];
    return pitch > 0 && terms % (IG_VECTOR_BYTES / width) == 0;
}

/* Lays out the packed form of `lines` by `length` elements, as matmul_pack.inc has it. A matrix
 * that a batch shares is packed once, so `distinct` loses that axis. */
static ig_operand lay_out(ig_product *distinct, const ig_factor *factor, int64_t lines,
                          int64_t length) {
    int width = ig_staged_width(distinct);
    int64_t pitch = ig_align_up(length, IG_LINE / width);
    int64_t count = ig_count_planes(distinct, factor) * lines * pitch;
    ig_operand packed = {.factor = {.dtype = factor->dtype,
                                    .outer = factor->outer,
                                    .outer_stride = pitch,
                                    .depth_stride = 1},
                         .is_packed = true};
    for (int axis = distinct->batch_rank - 1; axis >= 0; axis--) {
        if (factor->batch_strides[axis]) {
            packed.factor.batch_strides[axis] = count;
            count *= distinct->batch_sizes[axis];
        } else {
            distinct->batches /= distinct->batch_sizes[axis];
            distinct->batch_sizes[axis] = 1;
        }
    }
    packed.bytes = count * width;
    packed.scratch = ig_reserve_scratch(distinct->builder, packed.bytes);
    return packed;
}

/* Writes the part of the packing kernel that starts at block `*blocks`. */
static ig_operand write_packing(const ig_product *product, ig_factor factor, int64_t *blocks) {
    ig_gpu_builder *builder = product->builder;
    bool is_float = ig_is_float(product->dtype);
    bool transposes = is_float && llabs(factor.outer_stride) < llabs(factor.depth_stride);
    int64_t lines = transposes ? product->depth : factor.outer;
    int64_t length = transposes ? factor.outer : product->depth, first_block = *blocks;
    ig_product distinct = *product;
    ig_operand packed = lay_out(&distinct, &factor, lines, length);
    int64_t pitch = packed.factor.outer_stride, stride = factor.outer_stride;
    if (transposes) {
        packed.factor.outer_stride = 1;
        packed.factor.depth_stride = pitch;
        factor.outer = lines;
        factor.outer_stride = factor.depth_stride;
        factor.depth_stride = stride;
    }
    *blocks += distinct.batches * ig_divide_up(lines, is_float ? FLOAT_LINES : PLANE_LINES) *
               ig_divide_up(pitch * ig_staged_width(product), is_float ? FLOAT_BYTES : IG_LINE);

    ig_template *source = &builder->source;
    ig_line(builder, "if (IG_BLOCK_INDEX < %s) {", ig_template_parameter(source, *blocks).text);
    ig_declare_factor(&distinct, &factor, "factor");
    ig_declare_source(product, &factor, "source");
    ig_include(builder, ig_embedded_matmul_pack);
    ig_phrase image = ig_scratch_pointer(builder, packed.scratch, "u8");
    ig_phrase depth = ig_template_parameter(source, length);
    ig_line(builder, "ig_pack_%s(%s, source, factor, %s, IG_BLOCK_INDEX - (int)%s);",
            is_float ? "floats" : "planes", image.text, depth.text,
            ig_template_parameter(source, first_block).text);
    ig_line(builder, "return;");
    ig_line(builder, "}");
    return packed;
}

static ig_operand operand_of(const ig_product *product, const ig_factor *factor, int64_t *blocks) {
    if (!is_readable(product, factor)) return write_packing(product, *factor, blocks);
    int64_t count = product->builder->plan->buffers[factor->buffer].count;
    return (ig_operand){.factor = *factor, .bytes = count * ig_staged_width(product)};
}

void ig_prepare_operands(const ig_product *product, ig_operand operands[2]) {
    int64_t blocks = 0;
    operands[0] = operand_of(product, &product->left, &blocks);
    operands[1] = operand_of(product, &product->right, &blocks);
    if (blocks) ig_end_launch(product->builder, blocks, IG_BLOCK);
}

ig_phrase ig_operand_pointer(ig_gpu_builder *builder, const ig_operand *from) {
    return from->is_packed ? ig_scratch_pointer(builder, from->scratch, "u8")
                           : ig_buffer_pointer(builder, from->factor.buffer, "u8", false);
}
