/* A peak is the best that the device does on the simplest work of its kind, so every device is
 * measured alike. The probes run in a context of their own, which the user's does not notice. */
#include "exec/runtime/profile/peaks.h"

#include <math.h>

#include "exec/runtime/profile/profile.h"
#include "exec/system/caches.h"
#include "graph/core/hash.h"
#include "graph/core/sizes.h"
#include "ingot.h"

enum {
    RUNS = 4,
    ENOUGH_NANOSECONDS = 100000, /* for starting threads or a launch to be a small part */
    CHAIN_STEPS = 24,
    LEAST_HOST_BYTES = 256 << 10,
    MOST_DEVICE_BYTES = 256 << 20, /* several times a GPU's cache */
    REMEMBERED_PEAKS = 256,
};

typedef enum probe_kind { SUM, COPY, CHAIN, MATMUL } probe_kind;

/* Its size grows fourfold from `first` to `last`, until it takes long enough. */
typedef struct probe {
    int64_t first, last;
    probe_kind kind;
    ig_dtype left, right, sums;
} probe;

static ig_tensor *record(const probe *self, ig_tensor *x, ig_tensor *y) {
    if (self->kind == SUM) return ig_sum(x, IG_U32);
    if (self->kind == COPY) return ig_bitwise_not(x);
    if (self->kind == MATMUL) return ig_matmul(x, y, self->sums);
    ig_tensor *z = ig_sub(x, y), *w = ig_bitwise_or(x, y); /* four chains hide the latency */
    for (int step = 0; step < CHAIN_STEPS; step++) {
        ig_tensor *first = x;
        x = ig_add(x, y);
        y = ig_bitwise_xor(y, z);
        z = ig_add(z, w);
        w = ig_bitwise_xor(w, first);
    }
    return ig_bitwise_xor(ig_add(x, y), ig_add(z, w));
}

/* The work that one evaluation does in a nanosecond, or 0 if it fails. Otherwise it lowers
 * `*nanoseconds` to its own time. */
static double run_once(const probe *self, ig_context *context, ig_tensor *const *inputs,
                       double *nanoseconds) {
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *result = record(self, inputs[0], inputs[1]);
    ig_profile *profile = ig_profile_begin(context);
    bool is_timed = profile && ig_eval(&result, 1) == IG_OK && ig_profile_end(profile) == IG_OK;
    double work = 0, time = 0;
    for (const ig_row *row = is_timed ? profile->rows : NULL; row; row = row->hh.next) {
        if (!row->kernel) continue;
        time += (double)row->nanoseconds;
        work += self->kind == MATMUL  ? row->work.products
                : self->kind == CHAIN ? row->work.cycles
                                      : (double)row->work.bytes;
    }
    ig_profile_free(profile);
    ig_scope_end(scope);
    if (is_timed) *nanoseconds = fmin(*nanoseconds, time);
    return time > 0 ? work / time : 0;
}

static double best_rate(const probe *self, ig_context *context, ig_device *device) {
    double rate = 0, nanoseconds = 0;
    for (int64_t size = self->first; size <= self->last && nanoseconds < (double)ENOUGH_NANOSECONDS;
         size *= 4) {
        ig_scope scope = ig_scope_begin(context);
        ig_dims shape = self->kind == MATMUL ? IG_DIMS(size, size) : IG_DIMS(size);
        ig_tensor *inputs[] = {ig_full(device, self->left, shape, 1),
                               ig_full(device, self->right, shape, 3)};
        bool is_ready = ig_eval(inputs, self->kind < CHAIN ? 1 : 2) == IG_OK;
        nanoseconds = HUGE_VAL;
        double best = 0;
        for (int run = 0; is_ready && run < RUNS; run++)
            best = fmax(best, run_once(self, context, inputs, &nanoseconds));
        if (is_ready) rate = best;
        ig_scope_end(scope);
    }
    return rate;
}

static double measure(const ig_backend *backend, const probe *self) {
    const ig_settings *settings = backend->plans.settings;
    ig_error earlier;
    ig_error_save(&earlier);
    ig_context *context = ig_context_new();
    bool is_set = context && ig_set_dump_dir(context, NULL) == IG_OK &&
                  ig_set_threads(context, settings->threads) == IG_OK &&
                  ig_set_isa(context, settings->isa) == IG_OK &&
                  ig_set_jit(context, IG_JIT_EAGER) == IG_OK &&
                  ig_set_cache_dir(context, settings->cache_dir) == IG_OK;
    ig_device *device = is_set ? ig_device_get(context, backend->name) : NULL;
    double rate = device ? best_rate(self, context, device) : 0;
    ig_context_free(context);
    ig_error_restore(&earlier);
    return rate;
}

/* A key's hash and its rate share one word, so the table needs no lock. It is probed linearly, as
 * two keys that evicted each other would be measured again for every row. */
static double peak_of(const ig_backend *backend, probe wanted) {
    static _Atomic uint64_t remembered[REMEMBERED_PEAKS];
    const ig_settings *settings = backend->plans.settings;
    uint64_t hash =
        ig_hash(&wanted, sizeof wanted, (uint64_t)settings->threads << 8 | settings->isa);
    hash = ig_hash(backend->name, strlen(backend->name), hash);
    union {
        struct {
            uint32_t key;
            float rate;
        };
        uint64_t word;
    } known;
    size_t place = hash % REMEMBERED_PEAKS;
    for (int tries = 0; tries < REMEMBERED_PEAKS && (known.word = remembered[place]); tries++) {
        if (known.key == hash >> 32) return known.rate;
        place = (place + 1) % REMEMBERED_PEAKS;
    }
    known.key = (uint32_t)(hash >> 32);
    known.rate = (float)measure(backend, &wanted);
    if (known.rate > 0) remembered[place] = known.word;
    return known.rate;
}

/* A host's depends on the cache that holds the footprint, so it is measured on about as much. */
static double bandwidth(const ig_backend *backend, int64_t footprint) {
    int64_t last = MOST_DEVICE_BYTES, first = last / 16;
    if (backend->executor->host_memory)
        first = last = ig_power_below(
            ig_larger(ig_lesser(footprint, ig_lesser(4 * ig_system_caches().last_level, INT32_MAX)),
                      LEAST_HOST_BYTES));
    return fmax(peak_of(backend, (probe){first / 4, last / 4, SUM, IG_U32, IG_U32, IG_U32}),
                peak_of(backend, (probe){first / 8, last / 8, COPY, IG_U32, IG_U32, IG_U32}));
}

static double time_for(double work, double rate) { return rate > 0 ? work / rate : 0; }

ig_roofline ig_roofline_of(const ig_backend *backend, ig_work work, int64_t footprint) {
    ig_roofline limits = {0};
    if (!footprint) return limits;
    if (work.bytes) limits.memory = time_for((double)work.bytes, bandwidth(backend, footprint));
    if (work.cycles > 0)
        limits.compute =
            time_for(work.cycles,
                     peak_of(backend, (probe){1 << 14, 1 << 24, CHAIN, IG_U32, IG_U32, IG_U32}));
    if (work.products > 0)
        limits.compute +=
            time_for(work.products,
                     peak_of(backend, (probe){64, 4096, MATMUL, work.left, work.right, work.sums}));
    return limits;
}

ig_shown ig_show_peak(ig_roofline limits, double nanoseconds) {
    ig_shown shown = {""};
    double least = fmax(limits.memory, limits.compute);
    if (least > 0 && nanoseconds > 0)
        (void)snprintf(shown.text, sizeof shown.text, "%.0f%% %s",
                       fmin(100 * least / nanoseconds, 100),
                       limits.memory >= limits.compute ? "memory" : "compute");
    return shown;
}
