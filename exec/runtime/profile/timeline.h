/* Writes a profile's events as Chrome's trace-event JSON. */
#ifndef INGOT_EXEC_RUNTIME_PROFILE_TIMELINE_H
#define INGOT_EXEC_RUNTIME_PROFILE_TIMELINE_H

#include "exec/runtime/profile/profile.h"

/* A timeline is its head, any number of lists of events, and this. */
#define IG_TIMELINE_TAIL "\n]}\n"

void ig_write_timeline_head(FILE *stream);
/* The caller checks the stream, and that the profile has not failed. */
void ig_write_events(const ig_profile *profile, FILE *stream);

#endif
