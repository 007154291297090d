/* Writes a profile as tables, each of which adds up to the profile's wall time. */
#ifndef INGOT_EXEC_RUNTIME_PROFILE_TABLE_H
#define INGOT_EXEC_RUNTIME_PROFILE_TABLE_H

#include "exec/runtime/profile/profile.h"

typedef enum ig_detail {
    IG_TOTALS_ALONE, /* the slowest labels and kinds */
    IG_ONE_SCREEN,   /* the slowest kernels too */
    IG_ALL_IF_SHORT,
    IG_EVERY_ROW,
} ig_detail;

/* For a profile that has an end. False if memory has run out. The caller checks the stream. */
bool ig_write_tables(const ig_profile *profile, ig_detail detail, FILE *stream);

#endif
