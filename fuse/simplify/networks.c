#include "fuse/simplify/networks.h"

#include "fuse/schedule/short_axes.h"
#include "fuse/schedule/tuning.h"
#include "fuse/simplify/value.h"
#include "fuse/simplify/windows.h"

/* By the zero-one principle, a comparison is needed only if it changes some input of 0s and 1s. A
 * grid of 25 whose lines and columns are sorted has at most 252 such inputs. */
enum { TRIAL_WORDS = 4 };

typedef struct wire {
    ig_value *value;
    uint64_t trials[TRIAL_WORDS]; /* its bit in each of those inputs; all 0 if they are not known */
} wire;

static bool is_never_above(const wire *a, const wire *b) {
    uint64_t above = 0, known = 0;
    for (int k = 0; k < TRIAL_WORDS; k++) {
        above |= a->trials[k] & ~b->trials[k];
        known |= a->trials[k];
    }
    return known && !above;
}

static void compare(ig_planner *planner, wire *low, wire *high) {
    wire a = *low, b = *high;
    if (is_never_above(&a, &b)) return;
    if (is_never_above(&b, &a)) {
        *low = b, *high = a;
        return;
    }
    low->value = ig_value_apply(planner, IG_OP_MINIMUM, a.value, b.value);
    high->value = ig_value_apply(planner, IG_OP_MAXIMUM, a.value, b.value);
    for (int k = 0; k < TRIAL_WORDS; k++) {
        low->trials[k] &= b.trials[k];
        high->trials[k] |= a.trials[k];
    }
}

/* Batcher's merge exchange, on wires that lie `stride` apart. */
static void sort_wires(ig_planner *planner, wire *wires, int count, int stride) {
    int top = 1;
    while (2 * top < count) top *= 2;
    for (int bit = top; bit > 0; bit /= 2)
        for (int reach = 2 * top; reach > bit; reach /= 2) {
            bool is_first = reach == 2 * top;
            int distance = is_first ? bit : reach - bit;
            for (int low = 0; low + distance < count; low++)
                if (!(low & bit) == is_first)
                    compare(planner, &wires[low * stride], &wires[(low + distance) * stride]);
        }
}

/* The 0s of a sorted grid end at a staircase, which is a path with one step down for each line. */
static void list_trials(wire *grid, int height, int width) {
    unsigned trial = 0;
    for (unsigned path = 0; path < 1U << (height + width); path++) {
        if (__builtin_popcount(path) != height) continue;
        for (int step = 0, line = 0; step < height + width; step++) {
            if (!(path >> step & 1)) continue;
            for (int column = width - (step - line); column < width; column++)
                grid[line * width + column].trials[trial / 64] |= (uint64_t)1 << trial % 64;
            line++;
        }
        trial++;
    }
}

/* Neighbouring windows share the sorting of their columns, where that saves more than storing them
 * costs. Sorting the lines leaves the columns sorted, and few comparisons are then left. */
static void presort_patches(ig_planner *planner, const ig_patches *patches, wire *grid) {
    int height = patches->height, width = patches->width;
    bool shares = height * width > IG_MOST_TAPS;
    wire lines[IG_LONGEST_NETWORK] = {0};
    for (int line = 0; line < height; line++) lines[line].value = patches->lines[line];
    if (shares) sort_wires(planner, lines, height, 1);
    for (int line = 0; line < height; line++) {
        if (shares) lines[line].value->stored = IG_BECAUSE_SHARED;
        for (int column = 0; column < width; column++)
            grid[line * width + column].value =
                ig_patch_column(planner, patches, lines[line].value, column);
    }
    for (int column = 0; column < width && !shares; column++)
        sort_wires(planner, &grid[column], height, width);
    for (int line = 0; line < height; line++) sort_wires(planner, &grid[line * width], width, 1);
    if (height * width <= IG_ONE_KERNEL_NETWORK) list_trials(grid, height, width);
}

void ig_rank_rows(ig_planner *planner, ig_value *x, ig_rows rows, ig_value **ranks) {
    wire wires[IG_LONGEST_NETWORK] = {0};
    ig_patches patches;
    if (ig_find_patches(planner, x, rows, &patches))
        presort_patches(planner, &patches, wires);
    else
        for (int k = 0; k < rows.length; k++)
            wires[k].value = ig_element_of_rows(planner, x, rows, k);
    sort_wires(planner, wires, (int)rows.length, 1);
    for (int k = 0; k < rows.length; k++) ranks[k] = wires[k].value;
}
