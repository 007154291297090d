/* Where gradient paths begin and end. */
#include "graph/track.h"

#include "graph/record.h"

/* An evaluated x lends its storage, so that the new node holds nothing of x's past. */
static ig_tensor *cut(const char *name, ig_tensor *x, unsigned tracked) {
    ig_dims shape;
    ig_load_shape(&shape, x);
    bool evaluated = ig_has_mark(x, IG_EVALUATED);
    ig_tensor *node = evaluated
                          ? ig_record_source(name, x->device, x->form.dtype, &shape, x->storage)
                          : ig_record_reshape(name, x, &shape);
    if (!node) return NULL;
    if (evaluated) x->storage->references++;
    node->marks =
        (uint8_t)((x->marks & (IG_EVALUATED | IG_BACKWARD | IG_STEPPED)) | IG_CUT | tracked);
    return node;
}

ig_tensor *ig_track(ig_tensor *x) {
    const char *name = "track";
    if (!x) return ig_refuse_null(name);
    return ig_check_float(name, x) ? cut(name, x, IG_TRACKED) : NULL;
}

ig_tensor *ig_detach(ig_tensor *x) { return x ? cut("detach", x, 0) : ig_refuse_null("detach"); }

bool ig_is_tracked(const ig_tensor *x) { return x && ig_has_mark(x, IG_TRACKED); }

ig_tensor *ig_record_update(const ig_tensor *variable, ig_tensor *value) {
    if (!variable || !ig_has_path(value)) return value;
    /* A leaf may be stepped by a detached gradient, or by an optimiser's state. */
    bool is_leaf = ig_has_mark(variable, IG_TRACKED) && !ig_has_path(variable);
    if (!ig_has_mark(value, is_leaf ? IG_STEPPED : IG_BACKWARD)) return value;
    return cut("assign", value, variable->marks & IG_TRACKED);
}

ig_status ig_set_checkpoint(ig_context *context, ig_checkpoint checkpoint) {
    if (!context) return ig_fail_null("set_checkpoint");
    if ((unsigned)checkpoint > IG_CHECKPOINT_RECOMPUTE)
        return ig_fail(IG_BAD_ARGUMENT,
                       "set_checkpoint: %d is no setting; give an IG_CHECKPOINT_ constant",
                       (int)checkpoint);
    ig_graph_of(context)->recomputes = checkpoint == IG_CHECKPOINT_RECOMPUTE;
    return IG_OK;
}
