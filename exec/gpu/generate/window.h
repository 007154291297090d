/* Vector loads. A window is a span of memory that holds the lanes of one load, or of several that
 * are neighbours as in a stencil, and is read into registers once. In the source, w7 is the array
 * of words of the window that load 7 opened.
 *
 * A window that crosses a border is read as if it did not, and only its elements outside are then
 * replaced. So what uses its words never sees the border. */
#ifndef INGOT_EXEC_GPU_GENERATE_WINDOW_H
#define INGOT_EXEC_GPU_GENERATE_WINDOW_H

#include "exec/gpu/generate/borders.h"

typedef struct ig_window {
    int load;                /* the instruction that opened it */
    int64_t lowest, highest; /* of its loads' offsets */
    /* Where that load has a border along the lanes, an element's place in its row is its offset
     * plus a bias, plus terms of the coordinates. Each bias in this range is right for all the
     * loads. */
    int64_t least_bias, most_bias;
    /* Of its first word. A window with a unit under 4 is shifted into place at run time; the others
     * start at a word's boundary, `lead` elements before the first that they need. */
    ig_alignment alignment;
    int lead;
    bool corrected; /* its border has been written */
} ig_window;

typedef struct ig_windows {
    ig_border_scope borders;
    int count;
    ig_window all[IG_MAX_ACCESSES];
    ig_window *of_access[IG_MAX_ACCESSES]; /* or NULL */
} ig_windows;

/* Puts a LOAD in a window, if its lanes are near each other. Loads with borders along the lanes
 * must be placed before the others. */
void ig_place_in_window(ig_windows *windows, int index);

/* Starts loading a window. Once all have been started, ig_finish_windows makes them ready. */
void ig_load_window(ig_windows *windows, ig_window *window);
void ig_finish_windows(ig_windows *windows);

/* The place in its window of a load's element in the first lane. */
int ig_first_element(const ig_windows *windows, int index);

#endif
