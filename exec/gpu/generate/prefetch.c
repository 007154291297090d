#include "exec/gpu/generate/prefetch.h"

/* The prefetch distance is the cache over this. On an H100 a sixth gains less, and a quarter loses.
 */
enum { SHARES_OF_CACHE = 12 };

/* Among the loads of one buffer with equal strides, how many elements this one is ahead of the
 * hindmost; 0 unless it is the foremost. */
static int64_t lead_of(const ig_kernel *kernel, const ig_access *load, bool backward) {
    int64_t most = 0;
    for (const ig_access *other = kernel->accesses; other < kernel->accesses + kernel->access_count;
         other++) {
        if (other->buffer != load->buffer || !ig_have_same_strides(kernel, &other->map, &load->map))
            continue;
        int64_t lead = (load->map.offset - other->map.offset) * (backward ? -1 : 1);
        if (lead < 0) return 0;
        most = ig_larger(most, lead);
    }
    return most;
}

void ig_write_prefetches(const ig_gpu_layout *layout, bool backward) {
    const ig_kernel *kernel = layout->kernel;
    ig_gpu_builder *builder = layout->builder;
    int64_t cache = builder->traits->cache_bytes;
    for (int i = 0; i < kernel->instruction_count; i++) {
        const ig_instruction *load = &kernel->instructions[i];
        if (load->op != IG_OP_LOAD) continue;
        const ig_access *access = &kernel->accesses[load->access];
        int width = ig_width(load->dtype);
        int64_t count = builder->plan->buffers[access->buffer].count;
        int64_t ahead = cache / SHARES_OF_CACHE / width, lead = lead_of(kernel, access, backward);
        if (access->map.strides[layout->last] != 1 || count * width < cache / 2 ||
            lead < IG_BLOCK || lead > ahead)
            continue;
        ig_phrase name = ig_phrase_of("ahead%d", i), end = ig_index_number(layout, count);
        ig_write_position(layout, name.text, "ix", &access->map, backward ? -ahead : ahead);
        ig_line(builder, "if (IG_THREAD %% 4 == 0 && (ux)%s < (ux)%s)", name.text, end.text);
        ig_line(builder, "    ig_prefetch(%s + %s);",
                ig_buffer_pointer(builder, access->buffer, ig_bits_type(load->dtype), false).text,
                name.text);
    }
}
