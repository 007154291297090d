/* Whole reads, all-or-nothing writes (save.c) and text streams, with errors that name the file. */
#ifndef INGOT_EXEC_SYSTEM_FILE_H
#define INGOT_EXEC_SYSTEM_FILE_H

#include <stdio.h>
#include <sys/types.h>
#include <sys/uio.h>

#include "ingot/types.h"

/* A file that the public call `op` works on. */
typedef struct ig_file {
    const char *op, *path;
    int descriptor;
} ig_file;

/* Both fail with IG_IO_ERROR and return false. The second explains `error`, an errno. */
__attribute__((cold, format(printf, 2, 3))) bool ig_file_fail(const ig_file *file,
                                                              const char *format, ...);
__attribute__((cold)) bool ig_file_fail_system(const ig_file *file, const char *what, int error);

enum { IG_FILE_NEXT = -1 };

/* Reads from `offset`, or on from the last read with IG_FILE_NEXT. Returns how many bytes came,
 * which is fewer only at the file's end; or -1, with errno. Any thread may call it. */
ssize_t ig_file_read(const ig_file *file, void *data, size_t bytes, off_t offset);

/* Reads exactly these bytes. False, with the error set. */
bool ig_file_read_all(const ig_file *file, void *data, size_t bytes, off_t offset);

/* Refuses a NULL path on behalf of the public call `op`. */
bool ig_check_path(const char *op, const char *path);

/* Makes the parts the whole of the file at `path`, as ig_save_npy describes. */
ig_status ig_file_save(const char *op, const char *path, const struct iovec *parts, int count);

/* For the public call `op`, which writes text: refuses a NULL stream; and flushes it afterwards. */
ig_status ig_check_stream(const char *op, const FILE *stream);
ig_status ig_finish_stream(const char *op, FILE *stream);

/* Writes UTF-8 text in quotes, with JSON's escapes. */
void ig_write_json_string(FILE *stream, const char *text);

#endif
