#include "api/entry.h"

ig_tensor *ig_refuse_stale(const char *function) {
    return ig_refuse("%s: a tensor is stale, as its scope has ended or it has been released; keep "
                     "it with ig_retain, ig_assign or ig_scope_return",
                     ig_message_name(function));
}
