/* Puts what a profile measured in a picture of the plans. */
#ifndef INGOT_EXEC_RUNTIME_PROFILE_PICTURE_H
#define INGOT_EXEC_RUNTIME_PROFILE_PICTURE_H

#include "exec/runtime/profile/profile.h"
#include "fuse/picture/picture.h"

/* Draws the plan of a report, whose nodes still have their inputs. */
void ig_draw_run(ig_picture *picture, const ig_report *report, ig_tensor *const *nodes);

/* ig_picture_write_dot, with the totals of a profile that has an end. */
bool ig_write_timed_picture(ig_picture *picture, const ig_profile *profile, FILE *stream);

#endif
