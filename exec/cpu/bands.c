#include "exec/cpu/bands.h"

#include "exec/cpu/interpreter/launch.h"
#include "exec/system/thread.h"

enum { SLACK = 1024 }; /* loads in place read to the end of a lane group */

/* The first step that starts at `position` or later. */
static int64_t step_from(int64_t position, int64_t start, int64_t stride, int64_t size) {
    return position <= start ? 0 : ig_lesser(ig_divide_up(position - start, stride), size);
}

static int64_t border(const ig_chain *chain, const ig_link *link, int64_t index) {
    int64_t position = (int64_t)((ig_wide)link->whole * index / chain->band_count);
    int64_t step = step_from(position, link->start, link->stride, link->size);
    return step == link->size ? step : step - step % link->unit;
}

static ig_span range_to_write(const ig_link *link, const ig_span *needed) {
    ig_span range = {0, 0};
    for (const ig_reach *reach = link->reaches; reach < link->reaches + link->reach_count;
         reach++) {
        ig_span wanted = needed[reach->handover];
        if (!reach->writes || wanted.first >= wanted.end) continue;
        range = ig_span_join(
            range,
            (ig_span){step_from(wanted.first, reach->elements.end - 1, reach->stride, link->size),
                      step_from(wanted.end, reach->elements.first, reach->stride, link->size)});
    }
    if (range.first >= range.end) return (ig_span){0, 0};
    return (ig_span){range.first - range.first % link->unit,
                     ig_lesser(ig_round_up(range.end, link->unit), link->size)};
}

static int slot_of(const ig_chain *chain, int handover) {
    return chain->plan->buffers[chain->handovers[handover]].slot;
}

/* Handovers that share a slot of the plan share memory here too, at the same offsets, since one may
 * be written over another in place. The first of them holds the bytes of all. */
static int first_in_slot(const ig_chain *chain, int handover) {
    int first = 0;
    while (slot_of(chain, first) != slot_of(chain, handover)) first++;
    return first;
}

static int64_t room_for(ig_span *bytes) {
    bytes->first -= bytes->first % IG_CACHE_LINE;
    return ig_round_up(bytes->end - bytes->first + SLACK, IG_CACHE_LINE);
}

int64_t ig_lay_out_band(const ig_chain *chain, int64_t index, ig_band *band) {
    ig_span needed[IG_MOST_HANDOVERS] = {0}, touched[IG_MOST_HANDOVERS] = {0};
    for (int k = chain->length - 1; k >= 0; k--) {
        const ig_link *link = &chain->links[k];
        ig_span range = band->ranges[k] =
            k < chain->first_last
                ? range_to_write(link, needed)
                : (ig_span){border(chain, link, index), border(chain, link, index + 1)};
        for (int n = 0; n < link->reach_count && range.first < range.end; n++) {
            const ig_reach *reach = &link->reaches[n];
            int64_t from = range.first * reach->stride, to = (range.end - 1) * reach->stride;
            ig_span elements = {reach->elements.first + ig_lesser(from, to),
                                reach->elements.end + ig_larger(from, to)};
            touched[reach->handover] = ig_span_join(touched[reach->handover], elements);
            if (!reach->writes)
                needed[reach->handover] = ig_span_join(needed[reach->handover], elements);
        }
    }
    int64_t bytes = 0;
    for (int k = 0; k < chain->handover_count; k++) {
        int width = ig_width(chain->plan->buffers[chain->handovers[k]].dtype);
        ig_span *held = &band->held[first_in_slot(chain, k)];
        band->held[k] = (ig_span){0, 0};
        *held = ig_span_join(*held, (ig_span){touched[k].first * width, touched[k].end * width});
    }
    for (int k = 0; k < chain->handover_count; k++) bytes += room_for(&band->held[k]);
    return bytes;
}

typedef struct banding {
    const ig_chain *chain;
    const ig_chain_forms *forms;
    void *const *buffers;
    uint8_t *faults;
    char *workspace; /* for each thread: a table of the buffers, a frame, and the handovers */
    int64_t table_bytes, frame_bytes, thread_bytes;
} banding;

static banding measure(const ig_chain *chain, const ig_chain_forms *forms) {
    banding run = {.chain = chain, .forms = forms};
    run.table_bytes =
        ig_round_up(chain->plan->buffer_count * (int64_t)sizeof(void *), IG_CACHE_LINE);
    for (int k = 0; k < chain->length; k++)
        run.frame_bytes =
            ig_larger(run.frame_bytes, ig_larger((int64_t)ig_launch_bytes(forms->interpreted[k], 1),
                                                 (int64_t)ig_launch_bytes(forms->fastest[k], 1)));
    run.thread_bytes = run.table_bytes + run.frame_bytes + chain->held_bytes;
    return run;
}

size_t ig_chain_bytes(const ig_chain *chain, const ig_chain_forms *forms, int threads) {
    for (int k = 0; k < chain->length; k++)
        if (forms->interpreted[k]->schedule->split || forms->fastest[k]->schedule->split) return 0;
    return (size_t)(measure(chain, forms).thread_bytes * threads);
}

static void run_range(const banding *run, int k, ig_span range, void *const *buffers, char *frame) {
    const ig_bytecode *fastest = run->forms->fastest[k];
    const ig_link *link = &run->chain->links[k];
    int64_t length = range.end - range.first, middle = range.end;
    if (length < link->size) middle -= length % ig_granule(fastest, link->axis);
    if (range.first < middle)
        ig_launch_range(fastest, buffers, run->faults, frame, link->axis, range.first, middle);
    if (middle < range.end)
        ig_launch_range(run->forms->interpreted[k], buffers, run->faults, frame, link->axis, middle,
                        range.end);
}

static void run_band(void *argument, int64_t index, int thread) {
    const banding *run = argument;
    const ig_chain *chain = run->chain;
    char *own = run->workspace + thread * run->thread_bytes, *frame = own + run->table_bytes;
    char *free_bytes = frame + run->frame_bytes;
    void **buffers = (void **)own;
    ig_band band;
    ig_lay_out_band(chain, index, &band);
    for (int k = 0; k < chain->length; k++) {
        const ig_kernel *kernel = run->forms->interpreted[k]->kernel;
        for (int access = 0; access < kernel->access_count; access++) {
            int buffer = kernel->accesses[access].buffer;
            if (buffer != IG_NONE) buffers[buffer] = run->buffers[buffer];
        }
    }
    for (int k = 0; k < chain->handover_count; free_bytes += room_for(&band.held[k++])) {
        int first = first_in_slot(chain, k);
        buffers[chain->handovers[k]] =
            first == k ? free_bytes - band.held[k].first : buffers[chain->handovers[first]];
    }
    for (int k = 0; k < chain->length; k++)
        if (band.ranges[k].first < band.ranges[k].end)
            run_range(run, k, band.ranges[k], buffers, frame);
}

void ig_launch_chain(const ig_chain *chain, const ig_chain_forms *forms, void *const *buffers,
                     uint8_t *faults, void *workspace, ig_pool *pool) {
    banding run = measure(chain, forms);
    run.buffers = buffers;
    run.faults = faults;
    run.workspace = workspace;
    ig_pool_run(pool, chain->band_count, run_band, &run);
}
