/* The files of INGOT_DUMP_DIR. Nothing here sets an error: a file that cannot be written is left
 * out, and the program goes on. */
#ifndef INGOT_EXEC_RUNTIME_PROFILE_DUMP_H
#define INGOT_EXEC_RUNTIME_PROFILE_DUMP_H

#include "exec/runtime/profile/profile.h"

enum { IG_MOST_DUMPS = 256 }; /* of plans in a process, and of contexts */
enum { IG_MOST_DUMPED_EVENTS = 1 << 17 };

typedef struct ig_dump {
    char *folder;
    ig_profile *profile; /* of all that the context does, until the timeline is full */
    bool is_full;
    uint64_t number; /* of its files, or 0 before they are made */
    FILE *timeline;
    int process; /* that began the profile */
    size_t events_written;
    int64_t next_summary; /* the count of reads at which that is written again */
} ig_dump;

/* Starts to dump to the folder, which it takes over. False if memory runs out. */
bool ig_dump_begin(ig_context *context, char *folder);
/* Completes the files, if there is a dump. */
void ig_dump_end(ig_context *context);

/* Counts a run of the plan that is about to start, and says whether to dump it. */
bool ig_is_dump_due(ig_prepared *prepared);
/* Dumps such a run, while its nodes still have their inputs. */
void ig_dump_plan(const ig_dump *dump, ig_report *report, ig_tensor *const *nodes);
/* Writes what has been added to the dump's profile. */
void ig_dump_progress(ig_dump *dump);

#endif
