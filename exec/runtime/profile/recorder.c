/* Begins and ends profiles, and keeps the reports that they have yet to digest. */
#include "exec/runtime/profile/recorder.h"

#include <utlist.h>

#include "exec/runtime/profile/dump.h"
#include "exec/runtime/profile/picture.h"

/* Notes and activities. Beyond this many, the reports are digested, as they hold plans. A
 * language model's token has about 4,000. */
enum { MOST_BACKLOG = 1 << 16, BACKLOG_OF_A_REPORT = 16 };

static void fail_profiles(const ig_context *context) {
    for (ig_profile *each = context->running_profiles; each; each = each->next) each->failed = true;
}

static ig_report *new_report(ig_backend *backend, int note_count) {
    ig_report *report = malloc(sizeof *report + (size_t)note_count * sizeof(ig_note));
    if (report)
        *report = (ig_report){
            .prev = report, .backend = backend, .caller = pthread_self(), .note_count = note_count};
    else
        fail_profiles(ig_context_of(&backend->device));
    return report;
}

static void free_report(ig_report *report) {
    for (int k = 0; k < report->note_count; k++) ig_label_release(report->notes[k].label);
    ig_label_release(report->call.label);
    if (report->prepared) ig_prepared_release(&report->backend->plans, report->prepared);
    free(report->log.activities);
    free(report);
}

static void keep_report(ig_context *context, ig_report *report) {
    if (!context->running_profiles) {
        free_report(report);
        return;
    }
    DL_APPEND(context->reports, report);
    context->backlog += (size_t)(BACKLOG_OF_A_REPORT + report->note_count + report->log.count);
}

static void digest_backlog(ig_context *context) {
    if (!context->reports) return;
    if (!ig_spread_labels(context->reports)) fail_profiles(context);
    for (ig_profile *each = context->running_profiles; each; each = each->next)
        ig_digest(each, context->reports);
    for (ig_report *report = context->reports, *next; report; report = next) {
        next = report->next;
        free_report(report);
    }
    context->reports = NULL;
    context->backlog = 0;
}

static void remove_from_running(ig_profile *profile) {
    if (profile->is_running) LL_DELETE(profile->context->running_profiles, profile);
    profile->is_running = false;
}

/* The call in progress, or else the one that records next. Its label is not held. */
static ig_note current_call(const ig_graph *graph) {
    return (ig_note){graph->call_name, graph->label,
                     graph->call_name ? graph->call : graph->recorded, IG_BOOL};
}

ig_report *ig_begin_copy_report(ig_backend *backend, const ig_subject *subject) {
    if (!ig_context_of(&backend->device)->running_profiles) return NULL;
    ig_report *report = new_report(backend, subject ? 2 : 0);
    if (!report || !subject) return report;
    ig_note call = current_call(backend->device.graph);
    report->notes[0] = subject->tensor ? ig_note_of(subject->tensor) : call;
    if (!subject->input) report->notes[0].name = call.name;
    report->notes[1] = subject->input ? ig_note_of(subject->input) : report->notes[0];
    for (int k = 0; k < 2; k++) ig_label_hold(report->notes[k].label);
    return report;
}

static void add_activity(ig_backend *backend, ig_activity activity, const ig_subject *subject) {
    activity.end = ig_nanoseconds();
    ig_report *report = ig_begin_copy_report(backend, subject);
    if (!report) return;
    ig_log_add(&report->log, activity);
    keep_report(ig_context_of(&backend->device), report);
}

/* Reports are digested between reads, when none is left that encloses them. A dump is brought up to
 * date after each read. */
void ig_submit_activity(ig_backend *backend, ig_activity activity, const ig_subject *subject) {
    ig_context *context = ig_context_of(&backend->device);
    add_activity(backend, activity, subject);
    ig_dump *dump = context->dump && !context->dump->is_full ? context->dump : NULL;
    bool ends_read = activity.kind == IG_READING || activity.kind == IG_WAITING;
    bool is_due = (dump && ends_read) || context->backlog >= MOST_BACKLOG;
    if (!is_due || activity.kind == IG_PLANNING) return;
    int64_t start = ig_nanoseconds();
    digest_backlog(context);
    if (dump) ig_dump_progress(dump);
    if (dump && dump->is_full) remove_from_running(dump->profile);
    add_activity(backend, (ig_activity){.kind = IG_PROFILING, .start = start}, NULL);
}

ig_report *ig_begin_run_report(ig_backend *backend, ig_prepared *prepared) {
    const ig_context *context = ig_context_of(&backend->device);
    bool is_dumped = context->dump && ig_is_dump_due(prepared);
    ig_report *report = is_dumped || context->running_profiles
                            ? new_report(backend, prepared->plan->trace.entry_count)
                            : NULL;
    if (!report) return NULL;
    report->prepared = prepared;
    prepared->references++;
    report->is_dumped = is_dumped;
    return report;
}

/* Whether the node is a captured function's, or is its replay in the call that is in progress. */
static bool is_captured(const ig_graph *graph, const ig_tensor *node) {
    return ig_has_mark(node, IG_SYMBOLIC) || (graph->call_name && node->call != graph->call &&
                                              (int32_t)(node->serial - graph->call) >= 0);
}

/* A store takes the label of the tensor that it stores. */
static void take_notes(ig_report *report, ig_tensor *const *nodes) {
    const ig_graph *graph = report->backend->device.graph;
    for (int k = 0; k < report->note_count; k++) {
        const ig_entry *entry = &report->prepared->plan->trace.entries[k];
        ig_note *note = &report->notes[k];
        *note = ig_note_of(nodes[k]);
        if (entry->op == IG_OP_STORE) note->label = report->notes[entry->inputs[1]].label;
        ig_label_hold(note->label);
        if (is_captured(graph, nodes[k])) report->call = current_call(graph);
    }
    ig_label_hold(report->call.label);
}

void ig_submit_report(ig_report *report, ig_tensor *const *nodes) {
    ig_backend *backend = report->backend;
    ig_context *context = ig_context_of(&backend->device);
    if (nodes) take_notes(report, nodes);
    bool is_slow = report->is_dumped;
    for (const ig_profile *each = context->running_profiles; each; each = each->next)
        is_slow |= nodes && each->picture;
    int64_t start = is_slow ? ig_nanoseconds() : 0;
    if (report->is_dumped) ig_dump_plan(context->dump, report, nodes);
    for (const ig_profile *each = context->running_profiles; nodes && each; each = each->next)
        if (each->picture) ig_draw_run(each->picture, report, nodes);
    keep_report(context, report);
    if (is_slow) add_activity(backend, (ig_activity){.kind = IG_PROFILING, .start = start}, NULL);
}

void ig_report_transfer(ig_tensor *node) {
    for (const ig_profile *each = ig_context_of(node->device)->running_profiles; each;
         each = each->next)
        if (each->picture) ig_draw_transfer(each->picture, node);
}

/* A digest where a profile begins or ends. The others that are running do not count its time. */
static void digest_at_boundary(ig_context *context) {
    if (!context->reports) return;
    ig_backend *backend = context->reports->backend;
    int64_t start = ig_nanoseconds();
    digest_backlog(context);
    add_activity(backend, (ig_activity){.kind = IG_PROFILING, .start = start}, NULL);
}

static void close_profile(ig_resource *resource) { ig_profile_free((ig_profile *)resource); }

ig_profile *ig_profile_begin(ig_context *context) {
    if (!context) return ig_refuse_null("profile_begin");
    ig_profile *profile = malloc(sizeof *profile);
    if (!profile) {
        ig_fail_memory("profile_begin");
        return NULL;
    }
    ig_dispatcher_drain(&context->dispatcher);
    digest_at_boundary(context);
    *profile =
        (ig_profile){.resource.close = close_profile, .context = context, .is_running = true};
    DL_PREPEND(context->resources, &profile->resource);
    LL_PREPEND(context->running_profiles, profile);
    profile->start = profile->in_rows.until = profile->in_library.until = ig_nanoseconds();
    return profile;
}

static void stop(ig_profile *profile) {
    if (!profile->is_running) return;
    ig_context *context = profile->context;
    ig_dispatcher_drain(&context->dispatcher);
    profile->end = ig_nanoseconds();
    digest_at_boundary(context);
    remove_from_running(profile);
    if (!context->running_profiles) digest_backlog(context);
}

ig_status ig_profile_end(ig_profile *profile) {
    if (!profile) return ig_fail_null("profile_end");
    stop(profile);
    return profile->failed ? ig_fail_memory("profile_end") : IG_OK;
}

void ig_profile_free(ig_profile *profile) {
    if (!profile) return;
    stop(profile);
    DL_DELETE(profile->context->resources, &profile->resource);
    ig_profile_clear(profile);
    free(profile);
}
