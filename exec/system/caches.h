/* The sizes of the processor's data caches. */
#ifndef INGOT_EXEC_SYSTEM_CACHES_H
#define INGOT_EXEC_SYSTEM_CACHES_H

#include "fuse/target.h"

/* What the system reports, made plausible. It is asked once, so every call gives the same. */
ig_caches ig_system_caches(void);

/* Replaces a size of 0, which stands for no report, and bounds the others. */
ig_caches ig_plausible_caches(ig_caches reported);

#endif
