#include "exec/system/float_mode.h"

#include <stddef.h>

_Thread_local ig_float_state *ig_host_floats;

void ig_call_host(void (*callback)(void *user), void *user) {
    ig_float_state *host = ig_host_floats;
    ig_host_floats = NULL;
    if (host) ig_floats_restore(host);
    callback(user);
    if (host) ig_floats_hold(host);
    ig_host_floats = host;
}
