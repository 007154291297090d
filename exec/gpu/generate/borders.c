#include "exec/gpu/generate/borders.h"

extern const char ig_embedded_borders[];

int ig_count_borders(const ig_border_scope *scope, const ig_access *access, ig_border_kind kind) {
    int count = 0;
    for (int i = 0; i < access->border_count; i++)
        count += ig_kind_of_border(scope, &access->borders[i]) == kind;
    return count;
}

/* Whether two borders move their coordinates alike. Their steps may differ. */
static bool are_alike(const ig_border_scope *scope, const ig_border *a, const ig_border *b) {
    return a->mode == b->mode && a->unit == b->unit && a->size == b->size &&
           a->coordinate.offset == b->coordinate.offset &&
           ig_have_same_strides(scope->layout->kernel, &a->coordinate, &b->coordinate);
}

static int count_copies(const ig_border_scope *scope, const ig_access *access,
                        const ig_border *border) {
    int count = 0;
    for (int i = 0; i < access->border_count; i++) {
        const ig_border *own = &access->borders[i];
        count += are_alike(scope, own, border) && own->step == border->step;
    }
    return count;
}

bool ig_have_same_uniform_borders(const ig_border_scope *scope, const ig_access *a,
                                  const ig_access *b) {
    for (int i = 0; i < a->border_count; i++) {
        const ig_border *border = &a->borders[i];
        if (ig_kind_of_border(scope, border) == IG_UNIFORM_BORDERS &&
            count_copies(scope, a, border) != count_copies(scope, b, border))
            return false;
    }
    return ig_count_borders(scope, a, IG_UNIFORM_BORDERS) ==
           ig_count_borders(scope, b, IG_UNIFORM_BORDERS);
}

/* A unit of 1 is written as a digit, since it removes a division. */
static ig_phrase unit_and_size(const ig_gpu_layout *layout, const ig_border *border) {
    ig_phrase unit = border->unit == 1 ? ig_phrase_of("1") : ig_index_number(layout, border->unit);
    return ig_phrase_of("%s, %s", unit.text, ig_index_number(layout, border->size).text);
}

ig_phrase ig_border_shift(const ig_gpu_layout *layout, const ig_border *border,
                          const char *coordinate) {
    static const char *const modes[] = {
        [IG_CLAMP] = "clamp", [IG_WRAP] = "wrap", [IG_REFLECT] = "reflect"};
    ig_include(layout->builder, ig_embedded_borders);
    return ig_phrase_of("ig_%s_shift(%s, %s)", modes[border->mode], coordinate,
                        unit_and_size(layout, border).text);
}

/* The border's number, which is `count` if it has not been declared. */
static int find_border(const ig_border_scope *scope, const ig_border *border) {
    int number = 0;
    while (number < scope->count && !are_alike(scope, scope->declared[number], border)) number++;
    return number;
}

static int declare_border(ig_border_scope *scope, const ig_border *border) {
    const ig_gpu_layout *layout = scope->layout;
    int number = find_border(scope, border);
    if (number < scope->count) return number;
    scope->declared[scope->count++] = border;
    ig_phrase name = ig_phrase_of("q%d", number);
    ig_write_position(layout, name.text, "ix", &border->coordinate, 0);
    if (ig_kind_of_border(scope, border) == IG_LANE_BORDERS)
        name = ig_lane_position(layout, name.text, "ix", &border->coordinate);
    if (border->mode == IG_FILL)
        ig_line(layout->builder, "const bool in%d = (ux)(%s) < (ux)%s;", number, name.text,
                ig_index_number(layout, border->size * border->unit).text);
    else
        ig_line(layout->builder, "const ix d%d = %s;", number,
                ig_border_shift(layout, border, name.text).text);
    return number;
}

void ig_apply_borders(ig_border_scope *scope, const ig_access *access, ig_border_kind kind,
                      const char *position, const char *type) {
    ig_gpu_builder *builder = scope->layout->builder;
    for (int i = 0; i < access->border_count; i++) {
        const ig_border *border = &access->borders[i];
        if (ig_kind_of_border(scope, border) != kind) continue;
        int number = declare_border(scope, border);
        if (border->mode != IG_FILL)
            ig_line(builder, "%s += (%s)d%d * (%s)%s;", position, type, number, type,
                    ig_template_number(&builder->source, border->step).text);
    }
}

ig_phrase ig_inside_condition(const ig_border_scope *scope, const ig_access *access) {
    ig_phrase all = {{0}};
    for (int i = 0; i < access->border_count; i++) {
        int number = find_border(scope, &access->borders[i]);
        if (access->borders[i].mode == IG_FILL && number < scope->count)
            all = ig_phrase_of("%s%sin%d", all.text, all.text[0] ? " & " : "", number);
    }
    return all;
}

void ig_write_filled(const ig_gpu_layout *layout, const char *head, const char *inside,
                     const char *bits, const ig_instruction *load) {
    ig_gpu_builder *builder = layout->builder;
    ig_bits fill = layout->kernel->accesses[load->access].fill;
    if (inside[0])
        ig_line(builder, "%s(%s ? %s : (%s)%s);", head, inside, bits, ig_bits_type(load->dtype),
                ig_template_number(&builder->source, (int64_t)fill).text);
    else
        ig_line(builder, "%s(%s);", head, bits);
}
