/* The roofline model: how long work would take at a device's peak bandwidth and arithmetic. */
#ifndef INGOT_EXEC_RUNTIME_PROFILE_PEAKS_H
#define INGOT_EXEC_RUNTIME_PROFILE_PEAKS_H

#include "exec/runtime/profile/report.h"

/* In nanoseconds. Each is 0 if there is no such work, or if the peak could not be measured. */
typedef struct ig_roofline {
    double memory, compute;
} ig_roofline;

/* For work among `footprint` bytes of memory. A peak is measured when the process first needs it.
 * Sets no error. */
ig_roofline ig_roofline_of(const ig_backend *backend, ig_work work, int64_t footprint);

/* The nearer of the two limits, as "85% memory"; or "" if neither is known. */
ig_shown ig_show_peak(ig_roofline limits, double nanoseconds);

#endif
