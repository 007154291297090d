/* Matrix products of any dtypes and strides, in tiles. */
#include "exec/gpu/library/library.h"

enum { TILE = 64 };

extern const char ig_embedded_matmul_tiles[];

static ig_phrase parameter(ig_builder *builder, int64_t value) {
    return ig_template_parameter(&builder->source, value);
}

/* Declares the ig_operand `name`, for a block that starts at `first` of `outer`. */
static void write_operand(ig_builder *builder, const char *name, const char *first,
                          const int64_t fields[5]) {
    ig_phrase names[5];
    for (int i = 0; i < 5; i++) names[i] = parameter(builder, fields[i]);
    ig_line(builder, "ig_operand %s = {%s + %s * %s, %s, %s, %s - %s, %s};", name, names[0].text,
            first, names[1].text, names[1].text, names[2].text, names[3].text, first,
            names[4].text);
}

void ig_write_matmul(ig_builder *builder, const ig_matmul_step *step) {
    const ig_matrix *left = &step->left, *right = &step->right;
    int64_t down = ig_divide_up(step->rows, TILE), across = ig_divide_up(step->columns, TILE);
    int64_t blocks = down * across;
    char kind = ig_is_float(step->dtype) ? 'f' : 'u';
    ig_define(builder, "IG_LEFT", "%s", ig_dtype_name(left->dtype));
    ig_define(builder, "IG_RIGHT", "%s", ig_dtype_name(right->dtype));
    ig_define(builder, "IG_RESULT", "%c%d", kind, 8 * ig_width(step->dtype));
    ig_define(builder, "IG_SUM", "%c%d", kind, ig_width(step->dtype) == 8 ? 64 : 32);
    ig_define_parameter(builder, "ROWS", step->rows);
    ig_define_parameter(builder, "COLUMNS", step->columns);
    ig_define_parameter(builder, "DOWN", down);
    ig_define_parameter(builder, "ACROSS", across);
    ig_include(builder, ig_embedded_matmul_tiles);

    ig_line(builder, "IG_SHARED IG_SUM tiles[2 * 16 * 65];");
    ig_line(builder, "i64 batch = IG_BLOCK_INDEX;");
    ig_line(builder, "const i64 column = ig_take_i64(&batch, ACROSS) * %d;", TILE);
    ig_line(builder, "const i64 row = ig_take_i64(&batch, DOWN) * %d;", TILE);
    ig_line(builder, "const i64 first = (batch * ROWS + row) * COLUMNS + column;");
    write_operand(
        builder, "rows", "row",
        (int64_t[]){left->offset, left->row_stride, left->column_stride, step->rows, step->depth});
    write_operand(builder, "columns", "column",
                  (int64_t[]){right->offset, right->column_stride, right->row_stride, step->columns,
                              step->depth});
    for (int axis = step->batch_rank - 1; axis >= 0; axis--) {
        blocks *= step->batch_sizes[axis];
        ig_line(builder, "const i64 c%d = ig_take_i64(&batch, %s);", axis,
                parameter(builder, step->batch_sizes[axis]).text);
        ig_line(builder, "rows.start += c%d * %s;", axis,
                parameter(builder, left->batch_strides[axis]).text);
        ig_line(builder, "columns.start += c%d * %s;", axis,
                parameter(builder, right->batch_strides[axis]).text);
    }
    ig_phrase left_pointer = ig_buffer_pointer(builder, left->buffer, "IG_LEFT", false);
    ig_phrase right_pointer = ig_buffer_pointer(builder, right->buffer, "IG_RIGHT", false);
    ig_line(builder, "ig_multiply(%s, rows, %s, columns, %s + first, COLUMNS, tiles);",
            left_pointer.text, right_pointer.text,
            ig_buffer_pointer(builder, step->result, "IG_RESULT", true).text);
    ig_end_launch(builder, blocks, IG_BLOCK);
}
