/* A region (fuse/shared_region.h): a block runs the members in turn over their boxes for one tile,
 * with a barrier between them. In the source, tile0, tile1, ... number the block's tile. */
#include "exec/gpu/generate/body.h"
#include "exec/gpu/generate/map.h"
#include "exec/gpu/generate/skeletons.h"
#include "fuse/shared_region.h"

static void declare_boxes(ig_gpu_builder *builder, const ig_shared_region *region) {
    ig_line(builder, "IG_SHARED u32x4 boxes[%d];", (int)region->bytes / IG_VECTOR_BYTES);
    for (int k = 0; k < region->box_count; k++) {
        const ig_shared_box *box = &region->boxes[k];
        const char *type = ig_bits_type(builder->plan->buffers[box->buffer].dtype);
        ig_line(builder, "IG_LOCAL %s *const t%d = (IG_LOCAL %s *)(boxes + %d);", type, k, type,
                (int)box->offset / IG_VECTOR_BYTES);
    }
}

static int count_along(const ig_gpu_layout *layout, const ig_shared_member *member, int axis) {
    return (int)ig_divide_up(ig_range_along(layout->region, member, axis).extent,
                             axis == layout->last ? layout->lanes : 1);
}

/* Of `rest`, which is under 2^16. Left to itself, NVRTC divides in 16 bits, in thrice the
 * instructions. */
static ig_phrase quotient_by(int divisor) {
    if (!(divisor & (divisor - 1))) return ig_phrase_of("rest / %d", divisor);
    return ig_phrase_of("IG_MUL_HIGH_U32(rest, %uU)", UINT32_MAX / (unsigned)divisor + 1);
}

/* Declares the coordinates of the vector numbered `item` in the member's box, which has `across`
 * of them in a row. */
static void write_coordinates(const ig_gpu_layout *layout, const ig_shared_member *member,
                              int across) {
    ig_gpu_builder *builder = layout->builder;
    ig_line(builder, "u32 rest = item, quotient;");
    for (int axis = layout->last; axis >= 0; axis--) {
        int count = axis == layout->last ? across : count_along(layout, member, axis);
        ig_line(builder, "quotient = %s;", axis ? quotient_by(count).text : "0");
        ig_line(builder, "ix u%d = (ix)(rest - quotient * %d) * %d + %s, c%d = u%d;", axis, count,
                axis == layout->last ? layout->lanes : 1,
                ig_index_number(layout, ig_range_along(layout->region, member, axis).first).text,
                axis, axis);
        if (axis) ig_line(builder, "rest = quotient;");
    }
    for (int level = 0; level < layout->region->rank; level++)
        ig_line(builder, "c%d += tile%d * %d;", member->axes[level], level,
                (int)member->ranges[level].step);
    if (layout->grid->aligned_store == IG_NONE) return;
    ig_write_store_alignment(layout);
    ig_line(builder, "u%d -= early;", layout->last);
}

/* A member that keeps to its boxes, with no border, does no harm outside its kernel. */
static bool must_stay_inside(const ig_gpu_layout *layout) {
    const ig_kernel *kernel = layout->kernel;
    for (int k = 0; k < kernel->access_count; k++)
        if (!ig_is_shared(layout, &kernel->accesses[k]) || kernel->accesses[k].border_count)
            return true;
    return false;
}

/* Skips a vector that lies wholly outside the kernel. */
static void write_skip(const ig_gpu_layout *layout, int axis) {
    int before = axis == layout->last ? layout->lanes - 1 : 0;
    ig_line(layout->builder, "if ((ux)(c%d + %d) >= (ux)%s) continue;", axis, before,
            ig_index_number(layout, layout->kernel->sizes[axis] + before).text);
}

static void begin_items(const ig_gpu_layout *layout, const ig_shared_member *member, int across) {
    int count = across;
    for (int axis = 0; axis < layout->last; axis++) count *= count_along(layout, member, axis);
    ig_line(layout->builder, "IG_NO_UNROLL for (u32 item = IG_THREAD; item < %d; item += %d) {",
            count, IG_BLOCK);
    ig_begin_kernel(layout);
    write_coordinates(layout, member, across);
}

static void end_items(const ig_gpu_layout *layout, const ig_shared_member *member) {
    for (int level = 0; level < layout->region->rank && must_stay_inside(layout); level++)
        write_skip(layout, member->axes[level]);
    ig_write_body(&(ig_body){.layout = layout, .stage = layout->kernel->stages});
    ig_line(layout->builder, "}");
}

static void write_interior(ig_gpu_layout layout, const ig_shared_member *member) {
    ig_kernel copy = member->kernel;
    ig_access accesses[] = {copy.accesses[0], copy.accesses[1]};
    accesses[0].border_count--;
    copy.accesses = accesses;
    copy.sizes[layout.last] = member->interior.end;
    layout.kernel = &copy;
    begin_items(&layout, member, count_along(&layout, member, layout.last));
    ig_line(layout.builder, "if (c%d < %s) continue;", layout.last,
            ig_index_number(&layout, member->interior.first).text);
    end_items(&layout, member);
}

/* A row's threads are numbered along the margin before the interior, and on along the one after. */
static void write_margins(ig_gpu_layout layout, const ig_shared_member *member) {
    ig_gpu_builder *builder = layout.builder;
    ig_grid grid = {.lanes = 1, .depth = 1, .aligned_store = IG_NONE};
    ig_tile_range range = member->ranges[layout.region->rank - 1];
    int across = layout.lanes, last = layout.last;
    layout.grid = &grid;
    layout.lanes = 1;
    ig_line(builder, "{");
    ig_line(builder, "const ix left = tile%d * %d + %s, right = min(left + %d, %s);",
            layout.region->rank - 1, (int)range.step, ig_index_number(&layout, range.first).text,
            (int)range.extent, ig_index_number(&layout, member->kernel.sizes[last]).text);
    ig_line(builder, "const ix before = max(min(%s, right) - left, (ix)0);",
            ig_index_number(&layout, member->interior.first).text);
    ig_line(builder, "const ix inside = max(min(%s, right) - left, before) - before;",
            ig_index_number(&layout, member->interior.end).text);
    ig_line(builder, "IG_NO_UNROLL for (ix done = 0; done < right - left - inside; done += %d) {",
            across);
    begin_items(&layout, member, across);
    ig_line(builder, "const ix ahead = done + (c%d + done - left < before ? 0 : inside);", last);
    ig_line(builder, "u%d += ahead, c%d += ahead;", last, last);
    ig_line(builder, "if (c%d >= right) continue;", last);
    end_items(&layout, member);
    ig_line(builder, "}");
    ig_line(builder, "}");
}

static void write_member(const ig_gpu_layout *layout, const ig_shared_member *member) {
    if (member->interior.end) {
        write_interior(*layout, member);
        write_margins(*layout, member);
        return;
    }
    begin_items(layout, member, count_along(layout, member, layout->last));
    end_items(layout, member);
}

void ig_write_region(ig_gpu_builder *builder, const ig_step *first) {
    const ig_region *region = first->region;
    const ig_shared_region *shared = region->shared;
    ig_gpu_layout layout = {.builder = builder};
    for (int k = 0; k < region->member_count; k++)
        layout.wide |= ig_gpu_layout_of(builder, &first[k].kernel, first[k].grid).wide;
    declare_boxes(builder, shared);
    ig_begin_map(builder, region->tile_count);
    for (int level = shared->rank - 1; level > 0; level--)
        ig_line(builder, "const ix tile%d = %s;", level,
                ig_divmod(&layout, "block", shared->tile_counts[level]).text);
    ig_line(builder, "const ix tile0 = block;");
    for (int k = 0; k < region->member_count; k++) {
        ig_gpu_layout own = ig_gpu_layout_of(builder, &shared->members[k].kernel, first[k].grid);
        own.wide = layout.wide;
        own.region = shared;
        if (k) ig_line(builder, "IG_BARRIER();");
        write_member(&own, &shared->members[k]);
    }
    ig_end_map(builder, region->tile_count);
}
