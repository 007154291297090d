#include "graph/core/dtype.h"

#define NAME_ROW(id, name, ...) [IG_DTYPE_INDEX(IG_##id)] = #name,

const char *ig_dtype_name(ig_dtype dtype) {
    static const char *const names[IG_DTYPE_COUNT] = {[IG_DTYPE_INDEX(IG_BOOL)] = "bool",
                                                      [IG_DTYPE_INDEX(IG_F16)] = "f16",
                                                      [IG_DTYPE_INDEX(IG_BF16)] = "bf16",
                                                      IG_NUMBER_DTYPES(NAME_ROW, )};
    return ig_is_dtype(dtype) ? names[IG_DTYPE_INDEX(dtype)] : "invalid";
}

size_t ig_dtype_size(ig_dtype dtype) { return ig_is_dtype(dtype) ? (size_t)ig_width(dtype) : 0; }
