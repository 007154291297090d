#include "fuse/picture/summary.h"

#include <stdio.h>
#include <string.h>

enum { NAMES_PER_LINE = 3, LONGEST_ITEM = 64 };

void ig_count_call(ig_call_counts *counts, const char *name) {
    int kind = 0;
    while (kind < counts->kinds && strcmp(counts->of[kind].name, name) != 0) kind++;
    if (kind == sizeof counts->of / sizeof *counts->of) return;
    if (kind == counts->kinds) counts->of[counts->kinds++].count = 0;
    counts->of[kind].name = name;
    counts->of[kind].count++;
}

ig_call_list ig_show_calls(const ig_call_counts *counts, const char *line_break) {
    ig_call_list list = {""};
    char *next = list.text, *end = list.text + sizeof list.text;
    for (int kind = 0; kind < counts->kinds; kind++) {
        if (end - next < 2 * LONGEST_ITEM) {
            (void)snprintf(next, LONGEST_ITEM, ", ...");
            break;
        }
        const char *gap = kind % NAMES_PER_LINE ? " " : line_break;
        next += snprintf(next, LONGEST_ITEM, "%s%.2s%.40s", kind ? "," : "", kind ? gap : "",
                         counts->of[kind].name);
        if (counts->of[kind].count > 1)
            next += snprintf(next, LONGEST_ITEM, " x%d", counts->of[kind].count);
    }
    return list;
}

/* `units` are each a thousand times the one before. */
static ig_shown show_scaled(int64_t amount, const char *const units[4]) {
    int unit = 0;
    double scaled = (double)amount;
    for (; unit < 3 && scaled >= 999.5; unit++) scaled /= 1000;
    int decimals = unit == 0 ? 0 : scaled < 9.995 ? 2 : 1;
    ig_shown shown;
    (void)snprintf(shown.text, sizeof shown.text, "%.*f %s", decimals, scaled, units[unit]);
    return shown;
}

ig_shown ig_show_bytes(int64_t bytes) {
    return show_scaled(bytes, (const char *[]){"B", "kB", "MB", "GB"});
}

ig_shown ig_show_time(int64_t nanoseconds) {
    return show_scaled(nanoseconds, (const char *[]){"ns", "us", "ms", "s"});
}
