/* Builds groups: what can be computed inside one, and the uses that computing it there makes. */
#ifndef INGOT_FUSE_GROUP_GROUP_H
#define INGOT_FUSE_GROUP_GROUP_H

#include "fuse/planner.h"

/* A map kernel over `space`, which runs before every group made so far. */
ig_group *ig_group_new(ig_planner *planner, const ig_space *space);

/* Whether the group can take `ops` more ops and the loads that they bring. */
bool ig_group_has_room(const ig_group *group, int ops);

/* Adds what inlining the use would take to its group's pending counts. False if that is too much.
 */
bool ig_group_reserve(const ig_use *use);

/* A use of `value` at `map` that no other op of the group consumes. */
ig_use *ig_group_root(ig_planner *planner, ig_group *group, ig_value *value, const ig_map *map);

/* Has the group write `use` to `target`'s buffer at `map`. */
ig_sink *ig_group_store(ig_planner *planner, ig_use *use, ig_value *target, const ig_map *map);

/* Leaves the group the coordinates below `at` on a kept axis, and gives the rest to a new piece. */
void ig_group_cut(ig_planner *planner, ig_group *group, int axis, int64_t at);

/* Has a map kernel compute all the coordinates of a short axis at each point, which leaves the axis
 * a size of 1. It does nothing if that would take over half of the kernel's room. */
void ig_group_unroll(ig_planner *planner, ig_group *group, int axis);

/* Makes `axes` the row axes of a map kernel. */
void ig_group_claim_rows(ig_group *group, unsigned axes);

/* Where `use` spreads the result of `reduction` back over rows like those that it reduced, and they
 * stay in cache, makes those the group's rows: the kernel then visits each row twice. */
void ig_use_claim_broadcast(const ig_planner *planner, ig_use *use, const ig_value *reduction);

/* Whether its position has no index and no border. */
bool ig_use_is_affine(const ig_use *use);

/* Whether it is the same element at every point. */
bool ig_use_is_fixed(const ig_use *use);

/* How many times its group would compute the use. */
int64_t ig_use_points(const ig_use *use);

/* How many of those differ only along tiny axes, on which the use stays the same. */
int64_t ig_use_copies(const ig_use *use);

/* Whether the value can be computed at this use. A reduction or scan must have no other. */
bool ig_use_can_inline(const ig_planner *planner, const ig_use *use);

/* Computes the value at this use, which makes uses of its inputs. */
void ig_use_inline(ig_planner *planner, ig_use *use);

/* Makes the use stand for `value` at `map`. */
void ig_use_redirect(ig_planner *planner, ig_use *use, ig_value *value, const ig_map *map);

#endif
