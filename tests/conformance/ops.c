#include "tests/conformance/ops.h"

#include "tests/conformance/rows.h"
#include "tests/support/noise.h"
#include "tests/support/tool.h"

#define DEVICE call->device
#define TENSOR(k) call->arguments[k].tensor
#define TENSORS call->rest, call->rest_count
#define NUMBER(k) call->arguments[k].number
#define DIM(k) (int)call->arguments[k].integer
#define INTEGER(k) call->arguments[k].integer
#define UNSIGNED(k) call->arguments[k].unsigned_integer
#define REAL(k) call->arguments[k].real
#define DTYPE(k) call->arguments[k].dtype
#define LIST(k) call->arguments[k].list
#define SLICES(k) call->arguments[k].slices
#define WORD(k) (unsigned)call->arguments[k].integer
#define VALUES call->rest, call->rest_count
#define SECOND &call->second

#define OP(name, signature, ...)                                                                   \
    static ig_tensor *record_##name##_##signature(op_call *call) { return __VA_ARGS__; }
ROWS
#undef OP

#define OP(name, signature, ...) {#name, #signature, record_##name##_##signature},
    const op_row op_rows[] = {ROWS};
const size_t op_row_count = COUNT_OF(op_rows);

const char *const *words_for(char letter) {
    static const char *const orders[] = {"asc", "desc", NULL};
    static const char *const updates[] = {"set", "add", "min", "max", NULL};
    static const char *const sides[] = {"left", "right", NULL};
    switch (letter) {
    case 'o': return orders;
    case 'p': return updates;
    case 'e': return sides;
    default: return NULL;
    }
}
