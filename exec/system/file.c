#include "exec/system/file.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "graph/core/error.h"

enum { MOST_PATH_SHOWN = 400 }; /* leaves the message room for the cause */

bool ig_file_fail(const ig_file *file, const char *format, ...) {
    char cause[IG_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    size_t length = strlen(file->path);
    size_t hidden = length > MOST_PATH_SHOWN ? length - MOST_PATH_SHOWN : 0;
    ig_fail(IG_IO_ERROR, "%s: \"%s%s\" %s", file->op, hidden ? "..." : "", file->path + hidden,
            cause);
    return false;
}

/* strerror is thread-safe in glibc and musl, whose strerror_r have different types. */
bool ig_file_fail_system(const ig_file *file, const char *what, int error) {
    bool full = error == ENOSPC || error == EDQUOT || error == EFBIG;
    return ig_file_fail(file, "%s: %s; %s", what, strerror(error),
                        full ? "make room, or save elsewhere"
                             : "check the path and its permissions");
}

ssize_t ig_file_read(const ig_file *file, void *data, size_t bytes, off_t offset) {
    size_t done = 0;
    while (done < bytes) {
        char *rest = (char *)data + done;
        ssize_t got = offset == IG_FILE_NEXT
                          ? read(file->descriptor, rest, bytes - done)
                          : pread(file->descriptor, rest, bytes - done, offset + (off_t)done);
        if (got == 0) break;
        if (got < 0 && errno != EINTR) return -1;
        if (got > 0) done += (size_t)got;
    }
    return (ssize_t)done;
}

bool ig_file_read_all(const ig_file *file, void *data, size_t bytes, off_t offset) {
    ssize_t got = ig_file_read(file, data, bytes, offset);
    if (got < 0) return ig_file_fail_system(file, "cannot be read", errno);
    return (size_t)got == bytes ||
           ig_file_fail(file, "is truncated: it ends before byte %zu; download or write it again",
                        (size_t)offset + bytes);
}

bool ig_check_path(const char *op, const char *path) {
    if (!path) ig_refuse("%s: the path is NULL; pass a file's name", op);
    return path;
}

ig_status ig_check_stream(const char *op, const FILE *stream) {
    if (stream) return IG_OK;
    return ig_fail(IG_BAD_ARGUMENT, "%s: the stream is NULL; check that the file was opened", op);
}

ig_status ig_finish_stream(const char *op, FILE *stream) {
    if (fflush(stream) == 0 && !ferror(stream)) return IG_OK;
    return ig_fail(
        IG_IO_ERROR,
        "%s: cannot write to the stream (%s); give one that is open for writing and has room", op,
        strerror(errno));
}

void ig_write_json_string(FILE *stream, const char *text) {
    putc('"', stream);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at == '"' || *at == '\\') putc('\\', stream);
        if (*at < ' ')
            fprintf(stream, "\\u%04x", *at);
        else
            putc(*at, stream);
    }
    putc('"', stream);
}
