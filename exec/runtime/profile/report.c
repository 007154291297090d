#include "exec/runtime/profile/report.h"

/* The label that a call's results lead to in later reports. */
typedef struct wanted {
    uint32_t call;
    ig_label *label;
    UT_hash_handle hh;
} wanted;

typedef struct spreader {
    ig_arena arena;
    wanted *table;
    bool failed;
} spreader;

static wanted *find(const spreader *self, uint32_t call) {
    wanted *found = NULL;
    HASH_FIND(hh, self->table, &call, sizeof call, found);
    return found;
}

static void pass_to_earlier_reports(spreader *self, uint32_t call, ig_label *label) {
    wanted *found = find(self, call);
    if (!found && (found = IG_NEW(&self->arena, wanted, 1))) {
        found->call = call;
        HASH_ADD(hh, self->table, call, sizeof call, found);
    }
    self->failed |= !found || !found->hh.tbl;
    if (found) found->label = label;
}

/* Returns the note's label if that names a tensor, whether itself or a later one. */
static ig_label *inherit(const spreader *self, ig_note *note, ig_label *offered) {
    if (ig_own_label(note->label)) return note->label;
    const wanted *later = offered ? NULL : find(self, note->call);
    if (later) offered = later->label;
    if (!offered || !ig_same_scope(offered, note->label)) return NULL;
    ig_label_release(note->label);
    return note->label = ig_label_hold(offered);
}

static void spread_in_run(spreader *self, ig_report *report, ig_label **offers) {
    ig_label *of_result = report->call.name ? inherit(self, &report->call, NULL) : NULL;
    for (int number = report->note_count - 1; number >= 0; number--) {
        const ig_entry *entry = &report->prepared->plan->trace.entries[number];
        ig_note *note = &report->notes[number];
        if (entry->op == IG_OP_SOURCE) {
            ig_label *label = ig_own_label(note->label) ? note->label : offers[number];
            if (label) pass_to_earlier_reports(self, note->call, label);
            continue;
        }
        ig_label *label = inherit(self, note, offers[number]);
        if (!note->label) {
            note->label = ig_label_hold(report->call.label);
            label = of_result;
        }
        for (int i = 0; label && i < entry->input_count; i++)
            if (entry->inputs[i] != IG_SCALAR_INPUT) offers[entry->inputs[i]] = label;
    }
}

bool ig_spread_labels(ig_report *reports) {
    spreader self = {0};
    for (ig_report *report = reports->prev; !self.failed; report = report->prev) {
        if (report->prepared) {
            ig_label **offers = IG_NEW(&self.arena, ig_label *, report->note_count);
            self.failed = !offers;
            if (offers) spread_in_run(&self, report, offers);
        } else if (report->note_count) {
            ig_label *label = inherit(&self, &report->notes[0], NULL);
            if (label) pass_to_earlier_reports(&self, report->notes[1].call, label);
        }
        if (report == reports) break;
    }
    HASH_CLEAR(hh, self.table);
    ig_arena_free(&self.arena);
    return !self.failed;
}
