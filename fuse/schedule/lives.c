#include "fuse/schedule/lives.h"

static void note_use(ig_life *life, int step) {
    if (life->last_step == step) return;
    if (life->first_step == IG_NONE) life->first_step = step;
    life->earlier_step = life->last_step;
    life->last_step = step;
}

ig_life *ig_find_lives(ig_planner *planner) {
    const ig_plan *plan = planner->plan;
    ig_life *lives = IG_SCRATCH(planner, ig_life, plan->buffer_count);
    for (int buffer = 0; buffer < plan->buffer_count; buffer++)
        lives[buffer].first_step = lives[buffer].last_step = lives[buffer].earlier_step = IG_NONE;
    for (const ig_value *value = planner->last_value; value; value = value->previous) {
        if (value->buffer == IG_NONE) continue;
        ig_op op = value->recipe.op;
        bool is_borrowed = op == IG_OP_SOURCE && !ig_is_donated(&plan->trace.entries[value->entry]);
        ig_life *life = &lives[value->buffer];
        life->is_result = value->is_result;
        life->is_pinned = value->is_result || is_borrowed;
        life->is_updated = op == IG_OP_ASSIGN || op == IG_OP_SCATTER;
    }
    for (int step = 0; step < plan->step_count; step++) {
        int buffers[IG_MAX_ACCESSES], count = ig_step_buffers(&plan->steps[step], buffers);
        for (int k = 0; k < count; k++)
            if (buffers[k] != IG_NONE) note_use(&lives[buffers[k]], step);
    }
    return lives;
}
