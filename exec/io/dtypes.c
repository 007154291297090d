#include "exec/io/dtypes.h"

#include <string.h>

#include "exec/io/dlpack.h"

const ig_foreign_dtype ig_foreign_dtypes[IG_DTYPE_COUNT] = {
    [IG_DTYPE_INDEX(IG_BOOL)] = {"b1", "?", "bool", "BOOL", "b", IG_DL_BOOL, 0},
    [IG_DTYPE_INDEX(IG_I8)] = {"i1", "b", "int8", "I8", "c", IG_DL_INT, 0},
    [IG_DTYPE_INDEX(IG_I16)] = {"i2", "h", "int16", "I16", "s", IG_DL_INT, 0},
    [IG_DTYPE_INDEX(IG_I32)] = {"i4", "i", "int32", "I32", "i", IG_DL_INT, 0},
    [IG_DTYPE_INDEX(IG_I64)] = {"i8", "q", "int64", "I64", "l", IG_DL_INT, 0},
    [IG_DTYPE_INDEX(IG_U8)] = {"u1", "B", "uint8", "U8", "C", IG_DL_UINT, 0},
    [IG_DTYPE_INDEX(IG_U16)] = {"u2", "H", "uint16", "U16", "S", IG_DL_UINT, 0},
    [IG_DTYPE_INDEX(IG_U32)] = {"u4", "I", "uint32", "U32", "I", IG_DL_UINT, 0},
    [IG_DTYPE_INDEX(IG_U64)] = {"u8", "Q", "uint64", "U64", "L", IG_DL_UINT, 0},
    [IG_DTYPE_INDEX(IG_F32)] = {"f4", "f", "float32", "F32", "f", IG_DL_FLOAT, 6},
    [IG_DTYPE_INDEX(IG_F64)] = {"f8", "d", "float64", "F64", "g", IG_DL_FLOAT, 16},
    [IG_DTYPE_INDEX(IG_F16)] = {"f2", "e", "float16", "F16", "e", IG_DL_FLOAT, 3},
    [IG_DTYPE_INDEX(IG_BF16)] = {NULL, NULL, NULL, "BF16", NULL, IG_DL_BFLOAT, 3},
};

ig_dtype ig_dtype_from_npy(const char *spelling) {
    for (ig_dtype dtype = IG_BOOL; ig_is_dtype(dtype); dtype++) {
        const ig_foreign_dtype *row = &ig_foreign_dtypes[IG_DTYPE_INDEX(dtype)];
        if (row->npy_code &&
            (!strcmp(spelling, row->npy_code) || !strcmp(spelling, row->npy_letter) ||
             !strcmp(spelling, row->npy_name)))
            return dtype;
    }
    return IG_NO_DTYPE;
}

ig_dtype ig_dtype_from_safetensors(const char *name) {
    for (ig_dtype dtype = IG_BOOL; ig_is_dtype(dtype); dtype++)
        if (!strcmp(name, ig_foreign_dtypes[IG_DTYPE_INDEX(dtype)].safetensors_name)) return dtype;
    return IG_NO_DTYPE;
}

ig_dtype ig_dtype_from_arrow(const char *format) {
    for (ig_dtype dtype = IG_BOOL; ig_is_dtype(dtype); dtype++) {
        const char *own = ig_foreign_dtypes[IG_DTYPE_INDEX(dtype)].arrow_format;
        if (own && !strcmp(format, own)) return dtype;
    }
    return IG_NO_DTYPE;
}

ig_dtype ig_dtype_from_dlpack(int code, int bits) {
    for (ig_dtype dtype = IG_BOOL; ig_is_dtype(dtype); dtype++)
        if (ig_foreign_dtypes[IG_DTYPE_INDEX(dtype)].dlpack_code == code &&
            8 * ig_width(dtype) == bits)
            return dtype;
    return IG_NO_DTYPE;
}
