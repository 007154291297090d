/* The start of a .npy file: a magic string, a version, a length, and a Python dictionary. */
#ifndef INGOT_EXEC_IO_NPY_HEADER_H
#define INGOT_EXEC_IO_NPY_HEADER_H

#include "exec/io/stored.h"

typedef struct ig_npy_header {
    ig_stored_array array;
    bool fortran_order;
} ig_npy_header;

/* Reads and checks the header, and no byte beyond it. False, with the error set. */
bool ig_npy_read_header(const ig_file *file, ig_npy_header *header);

enum { IG_NPY_MOST_WRITTEN = 320 };

/* Writes np.save's header for a dtype that NumPy has, and returns its length. */
size_t ig_npy_write_header(char text[IG_NPY_MOST_WRITTEN], ig_dtype dtype, const ig_dims *shape);

#endif
