/* Decides what is short, and how it is treated. Lanes never follow a short axis alone. They follow
 * a long one, and the short one is either unrolled, with shuffles at the loads and stores, or
 * folded into the lanes where it is dense. Each pass asks here:
 *
 * pass      the short axis is                     so that
 * --------  ------------------------------------  ------------------------------------------------
 * simplify  unrolled into elementwise ops         it fuses with anything, on any device
 *           searched as a minimum of keys         it can be folded
 * lower     gathered as one word                  its neighbours may lie far apart
 *           unrolled, on a GPU                    a thread has whole pixels, and stores them as one
 * tiles     the outer axis of a tile              the interpreter's loops run along the long one
 * vectors   unrolled or folded, within one step   emitted code has no loop over it
 *
 * A value's rows have `length` elements, `inner` apart. */
#ifndef INGOT_FUSE_SCHEDULE_SHORT_AXES_H
#define INGOT_FUSE_SCHEDULE_SHORT_AXES_H

#include "fuse/planner.h"

/* The network for 25, a 5x5 window, is about the largest that one kernel holds. A longer one takes
 * several, and is 4 to 20x quicker than the library while each has room for all the wires that it
 * loads and stores. That allows more of them if it is pruned to a few ranks. */
enum { IG_ONE_KERNEL_NETWORK = 25, IG_LONGEST_WHOLE_NETWORK = 40, IG_LONGEST_NETWORK = 81 };

/* Whether a reduction, a matmul's depth, or a sort of dense rows becomes elementwise ops. */
bool ig_unrolls_reduction(const ig_target *target, const ig_value *x, int64_t length,
                          int64_t inner);
bool ig_unrolls_matmul(const ig_entry *matmul, int64_t depth);
bool ig_unrolls_sort(const ig_target *target, const ig_value *x, int64_t length, bool is_pruned);

/* Whether x is a cat with a part for each element of its rows, and need not be stored. */
bool ig_is_stack(const ig_value *x, int64_t length, int64_t inner);

/* Whether each channel of a cat becomes a part of its own, so that one kernel writes them all. */
bool ig_unrolls_cat(int64_t count, int64_t length, int64_t inner);

/* An arg-reduction may be better as a minimum of keys that hold each element and its place. Gives
 * the most bits that those may have, or 0. */
int ig_search_key_bits(const ig_target *target, const ig_value *x, int64_t length, int64_t inner);

/* Whether a load of elements of `width` bytes is better as a gather along the last axis but one. */
bool ig_gathers_pixels(const ig_target *target, const ig_use *load, int width);

/* Whether a tile's lanes follow axis `before` and not `last`, which comes next in memory: because
 * of what the kernel does along `last`, or for a tile that transposes some third axis. */
bool ig_tiles_across(const ig_kernel *kernel, int before, int last);
bool ig_transposes_across(const ig_kernel *kernel, int before, int last);

/* Whether one step of emitted code may cover an axis of this size whole. */
bool ig_fits_in_step(int64_t size);

/* Whether emitted code can reach a tile of `rows` by `width` at these strides with its own
 * shuffles. If not, the interpreter copies it. */
bool ig_shuffles_reach(int64_t rows, int64_t width, int64_t row_stride, int64_t column_stride);

#endif
