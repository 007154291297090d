#include "exec/cpu/emitter/loops.h"

static ig_amount constant(int32_t number) { return (ig_amount){IG_NONE, number}; }

/* Moves the ports by `positions`, times the scalar `times` unless that is IG_NONE. */
static void advance(ig_code_buffer *code, const ig_loop *loop, int positions, int times) {
    for (int k = 0; k < loop->advance_count; k++) {
        ig_amount stride = loop->advances[k].stride;
        stride.constant *= positions < 0 ? 1 : positions;
        code->form->set->encoder->add_scalar(code, loop->advances[k].port, positions < 0 ? -1 : 1,
                                             stride, times);
    }
}

ig_loop_start ig_write_loop_start(ig_code_buffer *code, const ig_loop *loop) {
    const ig_encoder *encoder = code->form->set->encoder;
    if (loop->is_first) encoder->set_scalar(code, loop->counter, (ig_amount){loop->count, 0});
    int skip = loop->is_first && loop->is_last
                   ? IG_NONE
                   : encoder->branch(code, IG_IF_BELOW, loop->counter, loop->step);
    return (ig_loop_start){encoder->label(code), skip};
}

/* Goes round again if a whole step is left, having first stepped back to a cache line's start. */
static void repeat_aligned(ig_code_buffer *code, const ig_loop *loop, int top) {
    const ig_encoder *encoder = code->form->set->encoder;
    int done = encoder->branch(code, IG_IF_BELOW, loop->counter, loop->step);
    encoder->misalignment(code, loop->spare, loop->aligned_port, loop->aligned_width);
    encoder->aim(code, encoder->branch(code, IG_IF_BELOW, loop->spare, 1), top);
    encoder->add_scalar(code, loop->counter, 1, (ig_amount){loop->spare, 0}, IG_NONE);
    advance(code, loop, -1, loop->spare);
    encoder->aim(code, encoder->branch(code, IG_ALWAYS, 0, 0), top);
    encoder->aim(code, done, encoder->label(code));
}

/* Steps back until exactly one step is left, and goes round again. */
static void repeat_overlapping(ig_code_buffer *code, const ig_loop *loop, int top) {
    const ig_encoder *encoder = code->form->set->encoder;
    int done = encoder->branch(code, IG_IF_BELOW, loop->counter, 1);
    encoder->add_scalar(code, loop->counter, -1, constant(loop->step), IG_NONE);
    advance(code, loop, 1, loop->counter);
    encoder->set_scalar(code, loop->counter, constant(loop->step));
    encoder->aim(code, encoder->branch(code, IG_ALWAYS, 0, 0), top);
    encoder->aim(code, done, encoder->label(code));
}

void ig_write_loop_end(ig_code_buffer *code, const ig_loop *loop, ig_loop_start start) {
    const ig_encoder *encoder = code->form->set->encoder;
    advance(code, loop, loop->step, IG_NONE);
    encoder->add_scalar(code, loop->counter, -1, constant(loop->step), IG_NONE);
    if (loop->aligned_port != IG_NONE)
        repeat_aligned(code, loop, start.top);
    else
        encoder->aim(code, encoder->branch(code, IG_IF_AT_LEAST, loop->counter, loop->step),
                     start.top);
    if (loop->overlaps) repeat_overlapping(code, loop, start.top);
    if (start.skip != IG_NONE) encoder->aim(code, start.skip, encoder->label(code));
    if (loop->is_last && loop->rewinds) advance(code, loop, -1, loop->count);
}
