/* What other libraries call each dtype. */
#ifndef INGOT_EXEC_IO_DTYPES_H
#define INGOT_EXEC_IO_DTYPES_H

#include "graph/core/dtype.h"

typedef struct ig_foreign_dtype {
    const char *npy_code; /* as np.save writes it, without the byte order; NULL if NumPy lacks it */
    const char *npy_letter, *npy_name; /* other spellings that NumPy reads */
    const char *safetensors_name;
    const char *arrow_format; /* NULL if Arrow lacks it */
    uint8_t dlpack_code;
    int plain_digits; /* the most that a float is printed with before its point; 0 for the rest */
} ig_foreign_dtype;

extern const ig_foreign_dtype ig_foreign_dtypes[IG_DTYPE_COUNT];

/* These give IG_NO_DTYPE for what Ingot lacks. */
ig_dtype ig_dtype_from_npy(const char *spelling);
ig_dtype ig_dtype_from_safetensors(const char *name);
ig_dtype ig_dtype_from_arrow(const char *format);
ig_dtype ig_dtype_from_dlpack(int code, int bits);

#endif
