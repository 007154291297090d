/* All-or-nothing writes. The functions that return an int give an errno, or 0. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "exec/system/file.h"
#include "exec/system/memory.h"

enum {
    MOST_LINKS = 40, /* as in Linux */
    MOST_NAMES_TRIED = 100,
    LEAST_RESERVED = 1 << 20,
    /* Past the page cache, writing and syncing 1 MiB takes 0.7 times as long, and 128 MiB 0.45. */
    LEAST_UNCACHED = 256 << 10,
    UNCACHED_PIECE = 4 << 20, /* of huge pages, which a disk takes in few requests */
    UNCACHED_ALIGNMENT = 4096,
};

/* The bytes to write, and how many of them have been. */
typedef struct output {
    const struct iovec
        *part; /* the one that was last looked at, so that many parts take linear time */
    size_t part_start, bytes, done;
} output;

/* The bytes from `offset` to the end of their part. */
static struct iovec rest_at(output *out, size_t offset) {
    while (offset < out->part_start) out->part_start -= (--out->part)->iov_len;
    while (offset - out->part_start >= out->part->iov_len) out->part_start += out->part++->iov_len;
    offset -= out->part_start;
    return (struct iovec){(char *)out->part->iov_base + offset, out->part->iov_len - offset};
}

static int write_rest(int descriptor, output *out) {
    while (out->done < out->bytes) {
        struct iovec rest = rest_at(out, out->done);
        ssize_t sent = write(descriptor, rest.iov_base, rest.iov_len);
        if (sent >= 0)
            out->done += (size_t)sent;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

static void gather(char *piece, output *out, size_t bytes) {
    for (size_t filled = 0, more; filled < bytes; filled += more) {
        struct iovec rest = rest_at(out, out->done + filled);
        more = rest.iov_len < bytes - filled ? rest.iov_len : bytes - filled;
        memcpy(piece + filled, rest.iov_base, more);
    }
}

/* Writes whole blocks straight to the disk. It stops at any obstacle, and leaves what remains, and
 * any error, to write_rest. */
static void write_uncached(int descriptor, output *out) {
    size_t end = out->bytes - out->bytes % UNCACHED_ALIGNMENT;
    char *piece = ig_cpu_allocate(NULL, UNCACHED_PIECE);
    if (!piece) return;
    if (fcntl(descriptor, F_SETFL, O_DIRECT) == 0) {
        while (out->done < end) {
            size_t bytes = end - out->done < UNCACHED_PIECE ? end - out->done : UNCACHED_PIECE;
            gather(piece, out, bytes);
            ssize_t sent = write(descriptor, piece, bytes);
            if (sent > 0) out->done += (size_t)sent;
            if (sent != (ssize_t)bytes) break;
        }
        fcntl(descriptor, F_SETFL, 0);
    }
    ig_cpu_release(NULL, piece, UNCACHED_PIECE);
}

/* With the room reserved, a full disk shows at once, and writing need not find it page by page. */
static int reserve(int descriptor, size_t bytes) {
    if (bytes < LEAST_RESERVED || fallocate(descriptor, 0, 0, (off_t)bytes) == 0) return 0;
    return errno == ENOSPC || errno == EDQUOT || errno == EFBIG ? errno : 0;
}

typedef enum destination { STREAM, NEW_FILE, FILE_TO_SYNC } destination;

/* A closed pipe or a limit on file size raises a signal that would end the process. */
static int write_all(int descriptor, output *out, destination kind) {
    sigset_t fatal, before;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &fatal, &before);
    int error = kind == STREAM ? 0 : reserve(descriptor, out->bytes);
    if (!error && kind == FILE_TO_SYNC && out->bytes >= LEAST_UNCACHED)
        write_uncached(descriptor, out);
    if (!error) error = write_rest(descriptor, out);
    if (error == EPIPE || error == EFBIG) {
        sigdelset(&fatal, error == EPIPE ? SIGXFSZ : SIGPIPE);
        sigtimedwait(&fatal, NULL, &(struct timespec){0});
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

static int close_after(int descriptor, int error) {
    return close(descriptor) == 0 || error || errno == EINTR ? error : errno;
}

/* Gives `path` another last component. */
static int rename_last(char path[PATH_MAX], const char *name) {
    const char *slash = strrchr(path, '/');
    size_t kept = slash && name[0] != '/' ? (size_t)(slash + 1 - path) : 0, length = strlen(name);
    if (kept + length >= PATH_MAX) return ENAMETOOLONG;
    memcpy(path + kept, name, length + 1);
    return 0;
}

/* The descriptor of this process that a link stands for, as /dev/fd/1 does; or -1. */
static int descriptor_behind(const char link[PATH_MAX]) {
    char folder[PATH_MAX], resolved[PATH_MAX];
    memcpy(folder, link, strlen(link) + 1);
    if (rename_last(folder, ".") || !realpath(folder, resolved) ||
        !realpath("/proc/self/fd", folder) || strcmp(folder, resolved) != 0)
        return -1;
    const char *slash = strrchr(link, '/');
    return (int)strtol(slash ? slash + 1 : link, NULL, 10);
}

/* Where a path leads, once the links at its end are followed. */
typedef struct target {
    char path[PATH_MAX];
    int descriptor; /* if it leads to one that is open, else -1 */
    bool exists;
    struct stat status;
} target;

static int find_target(const char *path, target *found) {
    found->path[0] = '\0';
    found->descriptor = -1;
    int error = *path ? rename_last(found->path, path) : ENOENT;
    for (int links = 0; !error; links++) {
        found->exists = lstat(found->path, &found->status) == 0;
        if (!found->exists) return errno == ENOENT ? 0 : errno;
        if (!S_ISLNK(found->status.st_mode)) return 0;
        found->descriptor = descriptor_behind(found->path);
        if (found->descriptor >= 0) return 0;
        char next[PATH_MAX] = "";
        if (readlink(found->path, next, sizeof next - 1) < 0) return errno;
        error = links == MOST_LINKS ? ELOOP : rename_last(found->path, next);
    }
    return error;
}

/* mkstemp would ignore the umask and the folder's default permissions. */
static int create_beside(char path[PATH_MAX], mode_t mode, int *descriptor) {
    int error = EEXIST;
    for (int tries = 0; error == EEXIST && tries < MOST_NAMES_TRIED; tries++) {
        struct timespec now;
        char name[64];
        clock_gettime(CLOCK_REALTIME, &now);
        snprintf(name, sizeof name, ".ingot-%d-%ld.tmp", gettid(), now.tv_nsec + tries);
        if (rename_last(path, name)) return ENAMETOOLONG;
        *descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        error = *descriptor < 0 ? errno : 0;
    }
    return error;
}

/* What one group was allowed does not pass to another. Some file systems have no modes at all. */
static void inherit_access(int descriptor, const struct stat *old) {
    bool same_group = fchown(descriptor, old->st_uid, old->st_gid) == 0 ||
                      fchown(descriptor, (uid_t)-1, old->st_gid) == 0;
    fchmod(descriptor, old->st_mode & (S_IRWXU | S_IRWXO | (same_group ? S_IRWXG : 0)));
}

/* An old file gives way only to one that is on the disk, so that a crash cannot lose both. */
static bool replace(const ig_file *file, const target *to, output *out) {
    if (to->exists && faccessat(AT_FDCWD, to->path, W_OK, AT_EACCESS) != 0)
        return ig_file_fail_system(file, "cannot be written", errno);
    char temporary[PATH_MAX];
    int descriptor = -1;
    memcpy(temporary, to->path, strlen(to->path) + 1);
    int error = create_beside(temporary, to->exists ? 0600 : 0666, &descriptor);
    if (error) return ig_file_fail_system(file, "needs a new file in its folder", error);
    error = write_all(descriptor, out, to->exists ? FILE_TO_SYNC : NEW_FILE);
    if (!error && to->exists) {
        inherit_access(descriptor, &to->status);
        if (fsync(descriptor) != 0 && errno != EINVAL) error = errno;
    }
    error = close_after(descriptor, error);
    if (!error && rename(temporary, to->path) != 0) error = errno;
    if (!error) return true;
    unlink(temporary);
    return ig_file_fail_system(file, "cannot be written, and is left as it was", error);
}

static int write_stream(const target *to, output *out) {
    if (to->descriptor == STDOUT_FILENO) fflush(stdout);
    if (to->descriptor >= 0) return write_all(to->descriptor, out, STREAM);
    int descriptor = open(to->path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    if (descriptor < 0) return errno;
    return close_after(descriptor, write_all(descriptor, out, STREAM));
}

ig_status ig_file_save(const char *op, const char *path, const struct iovec *parts, int count) {
    ig_file file = {op, path, -1};
    output out = {.part = parts};
    for (int i = 0; i < count; i++) out.bytes += parts[i].iov_len;
    target to;
    int error = find_target(path, &to);
    if (!error && (!to.exists || S_ISREG(to.status.st_mode)))
        return replace(&file, &to, &out) ? IG_OK : IG_IO_ERROR;
    if (!error) error = write_stream(&to, &out);
    if (error) ig_file_fail_system(&file, "cannot be written", error);
    return error ? IG_IO_ERROR : IG_OK;
}
