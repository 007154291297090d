/* Gives each buffer a slot. A slot is free again after its buffer's last use, and a kernel writes
 * over an input that dies in it where each point reads and writes the same place. The steps of a
 * region run by turns, so all their buffers are in use until it ends. */
#ifndef INGOT_FUSE_SCHEDULE_MEMORY_H
#define INGOT_FUSE_SCHEDULE_MEMORY_H

#include "fuse/schedule/lives.h"

/* Drops the steps that would copy a slot onto itself, after which `lives` are out of date. */
void ig_assign_slots(ig_planner *planner, const ig_life *lives);

#endif
