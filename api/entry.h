/* What happens between the host and the library, once for each public call: handles become nodes
 * and nodes handles (graph/core/handle.h), and the host's floating-point environment is put aside
 * (exec/system/float_mode.h).
 *
 * The files of this folder define the exported functions. Everywhere else in the library, the build
 * gives each of those names the symbol ig_inner_NAME (cmake/inner_names.cmake). So ops call each
 * other by their public names, on nodes, and never meet a handle. */
#ifndef INGOT_API_ENTRY_H
#define INGOT_API_ENTRY_H

#include "exec/system/float_mode.h"
#include "graph/core/error.h"
#include "graph/core/handle.h"
#include "ingot.h"

/* Begins the definition of ig_NAME, and declares ig_inner_NAME, which the linker then hides. */
#define IG_ENTRY(type, name)                                                                       \
    __attribute__((visibility("hidden"))) __typeof__(ig_##name) ig_inner_##name;                   \
    type(ig_##name)

/* An exported function's name, as messages give it. */
static inline const char *ig_message_name(const char *function) {
    return &function[sizeof "ig_" - 1];
}

/* Sets the error for a stale handle, and returns NULL. */
__attribute__((cold)) ig_tensor *ig_refuse_stale(const char *function);

/* A stale handle goes on as NULL, for which every call fails and keeps the error. */
static inline ig_tensor *ig_open_handle(const char *function, const ig_tensor *handle) {
    if (ig_is_valid(handle)) return ig_handle_entry_of(handle)->tensor;
    return handle ? ig_refuse_stale(function) : NULL;
}

#define IG_NODE(handle) ig_open_handle(__func__, handle)

typedef struct ig_saved_floats {
    ig_float_state state;
    ig_float_state **current; /* this thread's ig_host_floats, whose address costs a call to find */
    ig_float_state *outer;    /* a stream of the host's may call the library in turn */
} ig_saved_floats;

static inline void ig_enter_default_floats(ig_saved_floats *saved) {
    ig_float_state **current = &ig_host_floats;
    __asm__("" : "+r"(current)); /* or the compiler would find the address a second time */
    saved->current = current;
    saved->outer = *current;
    *current = &saved->state;
    ig_floats_hold(&saved->state);
}

static inline void ig_leave_default_floats(const ig_saved_floats *saved) {
    *saved->current = saved->outer;
    ig_floats_restore(&saved->state);
}

/* The rest of the block runs in the default floating-point mode. */
#define IG_DEFAULT_FLOATS                                                                          \
    __attribute__((cleanup(ig_leave_default_floats))) ig_saved_floats saved_floats;                \
    ig_enter_default_floats(&saved_floats)

/* Defines ig_NAME as its inner function, called with `arguments`. */
#define IG_CALL(type, name, parameters, arguments)                                                 \
    IG_ENTRY(type, name) parameters {                                                              \
        IG_DEFAULT_FLOATS;                                                                         \
        return ig_inner_##name arguments;                                                          \
    }

/* The same for a function that returns a tensor. */
#define IG_OP(name, parameters, arguments)                                                         \
    IG_ENTRY(ig_tensor *, name) parameters {                                                       \
        IG_DEFAULT_FLOATS;                                                                         \
        return ig_handle_of(ig_inner_##name arguments);                                            \
    }

/* The same two for functions that compute with no float, and are so quick that it would show if
 * they set the mode. test_float_mode fails if one does. */
#define IG_QUICK_CALL(type, name, parameters, arguments)                                           \
    IG_ENTRY(type, name) parameters { return ig_inner_##name arguments; }
#define IG_QUICK_OP(name, parameters, arguments)                                                   \
    IG_ENTRY(ig_tensor *, name) parameters { return ig_handle_of(ig_inner_##name arguments); }

#endif
