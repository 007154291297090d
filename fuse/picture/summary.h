/* Counts, sizes and times in a few words. */
#ifndef INGOT_FUSE_PICTURE_SUMMARY_H
#define INGOT_FUSE_PICTURE_SUMMARY_H

#include "graph/core/check.h"

/* Counts calls by name. `kinds` starts as 0. */
typedef struct ig_call_counts {
    int kinds;
    struct {
        const char *name;
        int count;
    } of[256]; /* more than there are public ops */
} ig_call_counts;

typedef struct ig_call_list {
    char text[1024];
} ig_call_list;

void ig_count_call(ig_call_counts *counts, const char *name);
/* "add x7, cast", with `line_break` after every few. */
ig_call_list ig_show_calls(const ig_call_counts *counts, const char *line_break);

ig_shown ig_show_bytes(int64_t bytes);
ig_shown ig_show_time(int64_t nanoseconds);

#endif
