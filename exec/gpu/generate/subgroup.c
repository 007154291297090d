#include "exec/gpu/generate/subgroup.h"

extern const char ig_embedded_scan_subgroup[], ig_embedded_products[];

void ig_write_subgroups(const ig_gpu_layout *layout, const ig_subgroups *subgroups) {
    const ig_kernel *kernel = layout->kernel;
    ig_gpu_builder *builder = layout->builder;
    unsigned kept = ig_all_axes(kernel) & ~kernel->row_axes;
    ig_line(builder, "IG_SHARED u64 exchanged[%d];", IG_BLOCK);
    ig_line(builder,
            "const int subgroup_bits = (int)%s, subgroup = 1 << subgroup_bits, width = %d >> "
            "subgroup_bits;",
            ig_template_number(&builder->source, ig_log2_up(subgroups->size)).text, IG_BLOCK);
    if (ig_lanes_are_rows(layout)) {
        ig_line(builder, "const int near = width, far = %d;", IG_BLOCK);
        ig_line(builder, "const int member = IG_THREAD >> (%d - subgroup_bits);",
                ig_log2_up(IG_BLOCK));
        ig_line(builder, "ix row = IG_THREAD & (width - 1);");
    } else {
        ig_line(builder,
                "const int near = 1, far = subgroup, member = IG_THREAD & (subgroup - 1);");
        ig_line(builder, "ix row = IG_THREAD >> subgroup_bits;");
    }
    if (subgroups->parts > 1) {
        ig_line(builder, "ix part = %s;",
                subgroups->looks_back ? "ig_take_ticket()" : "IG_BLOCK_INDEX");
        ig_line(builder, "row += %s * width;",
                ig_divmod(layout, "part", ig_row_blocks(subgroups)).text);
    } else {
        ig_line(builder, "const ix part = 0;");
        ig_line(builder, "row += (ix)IG_BLOCK_INDEX * width;");
    }
    ig_line(builder, "const ix rows = %s;", ig_index_number(layout, subgroups->rows).text);
    ig_line(builder, "const ix length = %s;", ig_index_number(layout, subgroups->length).text);
    ig_line(builder, "const bool active = row < rows;");
    ig_line(builder, "row = min(row, rows - 1);");
    ig_write_coordinates(layout, kept, "row");
}

ig_total_type ig_plain_total(ig_op combine, ig_dtype dtype) {
    const char *name = ig_dtype_name(dtype);
    return (ig_total_type){.name = name,
                           .identity = ig_literal(dtype, ig_identity(combine, dtype)),
                           .combine = ig_combine_function(combine, dtype),
                           .exchange = ig_phrase_of("(%s)%s", name, ig_exchange_function(dtype)),
                           .widen = ig_phrase_of("(%s)", name),
                           .value = ""};
}

ig_total_type ig_product_total(ig_gpu_builder *builder) {
    ig_include(builder, ig_embedded_products);
    return (ig_total_type){.name = "ig_scaled",
                           .identity = {"ig_scaled_by(1, 0)"},
                           .combine = {"ig_scaled_product"},
                           .exchange = {"ig_exchange_scaled"},
                           .widen = {"ig_scaled_of"},
                           .value = "ig_scaled_value"};
}

void ig_define_accumulator(ig_gpu_builder *builder, ig_total_type type) {
    ig_define(builder, "IG_VALUE", "%s", type.name);
    ig_define(builder, "IG_COMBINE", "%s", type.combine.text);
    ig_define(builder, "IG_IDENTITY", "(%s)", type.identity.text);
}

void ig_include_subgroup_scan(ig_gpu_builder *builder, ig_total_type type) {
    ig_define_accumulator(builder, type);
    ig_define(builder, "IG_EXCHANGE", "%s", type.exchange.text);
    ig_include(builder, ig_embedded_scan_subgroup);
}
