/* The job that runs a plan. All of its memory is found before it runs. */
#include <stdlib.h>
#include <string.h>

#include "exec/runtime/run/faults.h"
#include "exec/runtime/run/job.h"

/* Enough for a plan of several hundred ops. */
enum { STACK_JOB_WORDS = 512 };

typedef struct compute_job {
    ig_job job;
    ig_backend *backend;
    ig_prepared *prepared;
    ig_status status;
    ig_report *report; /* NULL unless this run is profiled */
    void *heap;        /* the job itself, unless it is on the stack */
    ig_tensor **nodes; /* of each entry; the results keep the others alive */
    ig_label **labels; /* of each entry, held by a deferred job that can fault; or NULL */
    /* These start zeroed. */
    void **slots;      /* and then the workspace, and the packed forms */
    ig_block **blocks; /* likewise; the job holds those that are not sources */
    ig_contents **sources, **results;
    void **segment_slots; /* those of the segment that is running */
    ig_flag *flags;
    /* For each entry, the entry at which its fault arose. Untouched unless there is one. */
    int *origins;
} compute_job;

static size_t words_for(size_t bytes) { return (bytes + sizeof(void *) - 1) / sizeof(void *); }

static size_t zeroed_words(const ig_prepared *prepared) {
    const ig_plan *plan = prepared->plan;
    return (size_t)prepared->most_blocks + 2 * (size_t)ig_block_count(prepared) +
           (size_t)plan->source_count + (size_t)plan->trace.result_count +
           words_for((size_t)plan->check_count * sizeof(ig_flag));
}

/* The job's arrays follow it in one piece of memory. */
static size_t job_words(const ig_prepared *prepared, ig_timing timing) {
    size_t entries = (size_t)prepared->plan->trace.entry_count;
    return words_for(sizeof(compute_job)) + zeroed_words(prepared) +
           words_for(entries * sizeof(int)) + (timing == IG_DEFERRED ? 2 * entries : 0);
}

static void lay_out(compute_job *job, ig_tensor **nodes, ig_timing timing) {
    const ig_plan *plan = job->prepared->plan;
    job->slots = memset(job + 1, 0, zeroed_words(job->prepared) * sizeof(void *));
    job->blocks = (ig_block **)(job->slots + ig_block_count(job->prepared));
    job->sources = (ig_contents **)(job->blocks + ig_block_count(job->prepared));
    job->results = job->sources + plan->source_count;
    job->segment_slots = (void **)(job->results + plan->trace.result_count);
    job->flags = (ig_flag *)(job->segment_slots + job->prepared->most_blocks);
    void **rest = job->slots + zeroed_words(job->prepared);
    job->nodes = nodes;
    if (timing == IG_DEFERRED) {
        job->nodes = memcpy(rest, nodes, (size_t)plan->trace.entry_count * sizeof(ig_tensor *));
        rest += plan->trace.entry_count;
    }
    job->labels = timing == IG_DEFERRED && plan->check_count ? (ig_label **)rest : NULL;
    for (int entry = 0; job->labels && entry < plan->trace.entry_count; entry++, rest++)
        job->labels[entry] = ig_label_hold(nodes[entry]->label);
    job->origins = (int *)rest;
}

static ig_tensor *result_node(const compute_job *job, int result) {
    return job->nodes[job->prepared->plan->trace.results[result]];
}

static void bind(compute_job *job, int slot, ig_block *block) {
    job->blocks[slot] = block;
    job->slots[slot] = block->memory;
}

static void bind_sources(compute_job *job) {
    const ig_plan *plan = job->prepared->plan;
    for (int slot = 0; slot < plan->source_count; slot++) {
        const ig_tensor *node = job->nodes[job->prepared->source_entries[slot]];
        job->sources[slot] = ig_contents_hold(ig_contents_of(node));
        if (node->count && job->sources[slot]->block) bind(job, slot, job->sources[slot]->block);
    }
}

static bool allocate_results(compute_job *job) {
    const ig_plan *plan = job->prepared->plan;
    for (int result = 0; result < plan->trace.result_count; result++) {
        const ig_tensor *node = result_node(job, result);
        job->results[result] = ig_contents_new(&job->backend->memory);
        if (!job->results[result]) {
            ig_fail_memory(node->name);
            return false;
        }
        if (node->count == 0) continue;
        int slot = plan->result_slots[result];
        if (slot >= plan->source_count && !job->blocks[slot]) {
            ig_block *block = ig_backend_allocate(job->backend, plan->slot_bytes[slot], node->name);
            if (!block) return false;
            bind(job, slot, block);
        }
        job->results[result]->block = ig_block_hold(job->blocks[slot]);
    }
    return true;
}

/* The op whose buffer sets the size of a slot. The workspace is put down to the largest of all. */
__attribute__((cold)) static const char *name_for_slot(const compute_job *job, int slot) {
    const ig_plan *plan = job->prepared->plan;
    const char *name = result_node(job, 0)->name;
    int64_t largest = 0;
    for (const ig_buffer *buffer = plan->buffers; buffer < plan->buffers + plan->buffer_count;
         buffer++) {
        bool counts =
            slot == plan->slot_count ? buffer->slot >= plan->source_count : buffer->slot == slot;
        int64_t bytes = buffer->count * ig_width(buffer->dtype);
        if (!counts || bytes <= largest) continue;
        largest = bytes;
        name = job->nodes[buffer->entry]->name;
    }
    return name;
}

static bool allocate_temporaries(compute_job *job) {
    ig_backend *backend = job->backend;
    for (int i = 0; i < job->prepared->allocation_count; i++) {
        ig_allocation allocation = job->prepared->allocations[i];
        if (job->blocks[allocation.slot]) continue;
        ig_block *block = ig_block_new(&backend->memory, allocation.bytes, IG_TEMPORARY);
        if (!block) {
            ig_backend_fail_allocation(backend, allocation.bytes,
                                       name_for_slot(job, allocation.slot));
            return false;
        }
        bind(job, allocation.slot, block);
    }
    return true;
}

/* The job can do without any of these. */
static void bind_packed_forms(compute_job *job) {
    const ig_prepared *prepared = job->prepared;
    uint64_t run = ++job->backend->memory.runs;
    for (int k = 0; k < prepared->packing_count; k++) {
        const ig_packed_form *packing = &prepared->packings[k];
        if (packing->slot == IG_NONE) continue;
        ig_block *block = ig_contents_packed(job->sources[packing->slot], packing, run);
        if (block) bind(job, prepared->plan->slot_count + 1 + k, block);
    }
}

/* Gives up all that the job holds, but for its results. The last block taken is the first back, so
 * the next run finds each slot at the same address, and a CUDA graph needs no update. */
static void free_job(compute_job *job) {
    const ig_plan *plan = job->prepared->plan;
    for (int i = job->prepared->allocation_count - 1; i >= 0; i--)
        ig_block_release(job->blocks[job->prepared->allocations[i].slot]);
    for (int slot = plan->slot_count + 1; slot < ig_block_count(job->prepared); slot++)
        ig_block_release(job->blocks[slot]);
    for (int slot = 0; slot < plan->source_count; slot++) ig_contents_release(job->sources[slot]);
    for (int entry = 0; job->labels && entry < plan->trace.entry_count; entry++)
        ig_label_release(job->labels[entry]);
    ig_prepared_release(&job->backend->plans, job->prepared);
    if (job->heap) free(job->heap);
}

static void free_job_and_results(compute_job *job) {
    for (int result = 0; result < job->prepared->plan->trace.result_count; result++)
        ig_contents_release(job->results[result]);
    free_job(job);
}

__attribute__((cold)) static void propagate_faults(compute_job *job) {
    ig_propagate_faults(&(ig_faulted_run){job->prepared->plan, job->flags, job->sources,
                                          job->results, job->nodes, job->labels, job->origins});
}

/* Jobs behind this one, and the reads that wait for it, find the failure with the results. */
__attribute__((cold)) static void fail_results(compute_job *job, const ig_fault *failure) {
    job->status = failure->status;
    for (int result = 0; result < job->prepared->plan->trace.result_count; result++)
        ig_fault_copy(&job->results[result]->fault, failure);
}

/* A device that was lost in mid-run may have overwritten the sources that it was offered. */
__attribute__((cold)) static void fail_run(compute_job *job, ig_status status) {
    ig_fault failure = {.status = status, .message = (char *)ig_error_message()};
    fail_results(job, &failure);
    const ig_plan *plan = job->prepared->plan;
    for (int slot = 0; status == IG_DEVICE_LOST && slot < plan->source_count; slot++)
        if (ig_is_donated(&plan->trace.entries[job->prepared->source_entries[slot]]))
            ig_fault_copy(&job->sources[slot]->fault, &failure);
}

static ig_status run_segment(const compute_job *job, int number, void *const *packed,
                             ig_activity_log *log) {
    const ig_executor *executor = job->backend->executor;
    const ig_plan *plan = job->prepared->plan;
    const ig_segment *segment = &plan->segments[number];
    const ig_prepared *own = job->prepared->segments[number];
    void *program = own->program, **slots = job->segment_slots;
    for (int slot = 0; slot < segment->plan->slot_count; slot++)
        slots[slot] = job->slots[segment->slots[slot]];
    slots[segment->plan->slot_count] = job->slots[plan->slot_count];
    for (int k = 0; k < own->packing_count; k++)
        slots[segment->plan->slot_count + 1 + k] = packed[k];
    if (executor->start && !log && !segment->plan->check_count && number + 1 < plan->segment_count)
        return executor->start(job->backend->state, program, slots);
    if (log) log->segment = number;
    return executor->run(job->backend->state, program, slots, job->flags + segment->first_check,
                         log);
}

static ig_status execute(const compute_job *job) {
    const ig_executor *executor = job->backend->executor;
    const ig_prepared *prepared = job->prepared;
    ig_activity_log *log = ig_log_of(job->report);
    int count = prepared->plan->segment_count;
    if (!count)
        return executor->run(job->backend->state, prepared->program, job->slots, job->flags, log);
    ig_status status = IG_OK;
    for (int k = 0; executor->compile && k < count && status == IG_OK; k++)
        if (prepared->plan->segments[k].first_equal == k)
            status = executor->compile(job->backend->state, prepared->segments[k]->program, log);
    void *const *packed = job->slots + prepared->plan->slot_count + 1;
    for (int k = 0; k < count && status == IG_OK; k++) {
        status = run_segment(job, k, packed, log);
        packed += prepared->segments[k]->packing_count;
    }
    return status;
}

/* Whether a STORE, and all that is computed with it, is known to be faulted before it runs. It then
 * leaves the caller's memory alone, as ig_read promises. */
__attribute__((cold)) static bool is_futile_store(compute_job *job) {
    const ig_plan *plan = job->prepared->plan;
    if (plan->check_count || result_node(job, 0)->header.op != IG_OP_STORE) return false;
    propagate_faults(job);
    for (int result = 0; result < plan->trace.result_count; result++)
        if (job->results[result]->fault.status == IG_OK) return false;
    return true;
}

static void run(ig_job *base) {
    compute_job *job = (compute_job *)base;
    const ig_plan *plan = job->prepared->plan;
    bool faulted = false;
    for (int slot = 0; slot < plan->source_count; slot++) {
        const ig_fault *fault = &job->sources[slot]->fault;
        if (fault->status == IG_OK) continue;
        if (ig_fault_is_failure(fault)) {
            ig_fault_report(fault);
            fail_results(job, fault);
            return;
        }
        faulted = true;
    }
    if (faulted && is_futile_store(job)) return;
    for (int check = 0; check < plan->check_count; check++) job->flags[check] = 0;
    ig_status status = ig_job_check(base);
    if (status == IG_OK) status = execute(job);
    if (status != IG_OK) {
        fail_run(job, status);
        return;
    }
    for (int check = 0; check < plan->check_count; check++) faulted |= job->flags[check] != 0;
    if (faulted) propagate_faults(job);
}

static void account(compute_job *job) {
    ig_context *context = ig_context_of(&job->backend->device);
    if (job->status == IG_OK) context->kernels_run += (uint64_t)job->prepared->step_count;
    if (job->report) ig_submit_report(job->report, job->nodes);
}

static void retire(ig_job *base) {
    compute_job *job = (compute_job *)base;
    const ig_plan *plan = job->prepared->plan;
    account(job);
    for (int result = 0; result < plan->trace.result_count; result++)
        ig_release_result(result_node(job, result), job->status == IG_OK);
    free_job(job);
}

typedef union job_room {
    compute_job job;
    void *words[STACK_JOB_WORDS];
} job_room;

/* A job, in `stack` if it fits and need not outlive the call; or NULL. It takes over a reference to
 * the plan even if it fails. */
static compute_job *new_job(ig_backend *backend, ig_prepared *prepared, ig_tensor **nodes,
                            ig_timing timing, job_room *stack) {
    size_t words = job_words(prepared, timing);
    bool on_heap = timing == IG_DEFERRED || words > STACK_JOB_WORDS;
    compute_job *job = on_heap ? malloc(words * sizeof(void *)) : &stack->job;
    if (!job) {
        ig_prepared_release(&backend->plans, prepared);
        ig_fail_memory("eval");
        return NULL;
    }
    job->job = (ig_job){.run = run, .retire = retire};
    job->backend = backend;
    job->prepared = prepared;
    job->status = IG_OK;
    job->heap = on_heap ? job : NULL;
    lay_out(job, nodes, timing);
    bind_sources(job);
    if (allocate_results(job) && allocate_temporaries(job)) {
        if (prepared->packing_count) bind_packed_forms(job);
        job->report = ig_is_profiled(backend) ? ig_begin_run_report(backend, prepared) : NULL;
        return job;
    }
    free_job_and_results(job);
    return NULL;
}

ig_status ig_run_prepared(ig_backend *backend, ig_prepared *prepared, ig_tensor **nodes,
                          ig_contents **results) {
    job_room stack;
    int64_t start = ig_profile_clock(backend);
    prepared->references++;
    compute_job *job = new_job(backend, prepared, nodes, IG_NOW, &stack);
    if (!job) return ig_error_status();
    run(&job->job);
    account(job);
    ig_status status = job->status;
    for (int result = 0; status == IG_OK && result < prepared->plan->trace.result_count; result++)
        results[result] = ig_contents_hold(job->results[result]);
    free_job_and_results(job);
    ig_report_since(backend, IG_READING, start, 0, NULL);
    return status;
}

static compute_job *job_for_walk(ig_backend *backend, const ig_walk *walk, ig_timing timing,
                                 job_room *stack) {
    ig_prepared *prepared = ig_find_plan(backend, walk->words, walk->word_count);
    return prepared ? new_job(backend, prepared, walk->nodes, timing, stack) : NULL;
}

static ig_timing timing_for_walk(const ig_walk *walk, const ig_backend *backend) {
    enum { ELEMENTS_PER_NODE = 64 }; /* what a node costs, whatever its size */
    int64_t elements = 0;
    for (int entry = 0; entry < walk->count && elements < IG_MAX_ELEMENTS; entry++)
        elements += ELEMENTS_PER_NODE + walk->nodes[entry]->count;
    return ig_timing_for(backend, elements);
}

/* The job holds their contents until it ends. */
static void evict_sources(const ig_walk *walk) {
    for (int entry = 0; entry < walk->count; entry++) {
        if (!walk->visits[entry].is_evicted) continue;
        ig_tensor *node = walk->nodes[entry];
        ig_storage_release(node->storage);
        node->storage = NULL;
        node->marks &= (uint16_t)~IG_EVALUATED;
    }
}

ig_status ig_compute(ig_backend *backend, ig_timing timing) {
    ig_walk *walk = &ig_context_of(&backend->device)->walk;
    job_room stack;
    bool is_idle = timing == IG_NOW;
    if (!is_idle) timing = timing_for_walk(walk, backend);
    ig_walk_finish(walk, is_idle, true);
    ig_error earlier;
    if (walk->extras) ig_error_save(&earlier);
    compute_job *job = job_for_walk(backend, walk, timing, &stack);
    if (!job && walk->extras) {
        ig_error_restore(&earlier);
        ig_walk_finish(walk, is_idle, false);
        job = job_for_walk(backend, walk, timing, &stack);
    }
    ig_walk_unmark(walk, job != NULL);
    if (!job) return ig_error_status();

    if (walk->evicts) evict_sources(walk);
    for (int result = 0; result < job->prepared->plan->trace.result_count; result++) {
        ig_tensor *node = ig_node_hold(result_node(job, result));
        node->storage = &job->results[result]->storage;
        if (result >= walk->requested) ig_count_data(node);
    }
    if (timing == IG_DEFERRED) {
        ig_queue_submit(&backend->queue, &job->job);
        return IG_OK;
    }
    run(&job->job);
    ig_status status = job->status;
    retire(&job->job);
    return status;
}
