/* An entry is <folder>/<shard>/<key>.code: the bytes, then their checksum. Each shard has an equal
 * part of the budget, so a store looks at few files. All work goes through open descriptors, so the
 * folder that was checked is the one that is used. */
#include "exec/gpu/codegen/disk_cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "exec/gpu/codegen/text.h"

enum { SHARD_BYTES = IG_DISK_CACHE_BYTES / IG_DISK_CACHE_SHARDS, KEY_DIGITS = 32, PAGE = 4096 };

ig_disk_key ig_disk_key_of(const char *toolchain, const char *source) {
    return ig_wide_hash_of(source, strlen(source), ig_hash(toolchain, strlen(toolchain), 0));
}

/* Seeded with the key, so that an entry under another's name does not pass. */
static uint64_t checksum(ig_disk_key key, const void *bytes, size_t size) {
    return ig_hash(bytes, size, key.low ^ key.high);
}

static ig_phrase entry_name(ig_disk_key key) {
    return ig_phrase_of("%016" PRIx64 "%016" PRIx64 ".code", key.high, key.low);
}

/* Opens what only this user can write, or gives -1. */
static int open_private(int parent, const char *name, int flags, struct stat *status) {
    int file = openat(parent, name, flags | O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) return -1;
    if (fstat(file, status) == 0 && status->st_uid == geteuid() &&
        !(status->st_mode & (S_IWGRP | S_IWOTH)))
        return file;
    close(file);
    return -1;
}

static void make_folders(const char *folder) {
    char *path = strdup(folder);
    if (!path) return;
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    mkdir(path, S_IRWXU);
    free(path);
}

static int open_shard(const char *folder, ig_disk_key key, bool create) {
    if (!folder || !*folder || getauxval(AT_SECURE)) return -1;
    if (create) make_folders(folder);
    struct stat status;
    int root = open_private(AT_FDCWD, folder, O_DIRECTORY, &status);
    if (root < 0) return -1;
    ig_phrase name = ig_phrase_of("%02x", (unsigned)(key.low % IG_DISK_CACHE_SHARDS));
    if (create) mkdirat(root, name.text, S_IRWXU);
    int shard = open_private(root, name.text, O_DIRECTORY | O_NOFOLLOW, &status);
    close(root);
    return shard;
}

static void *read_entry(int file, const struct stat *status, ig_disk_key key, size_t *size) {
    uint64_t sum = 0;
    size_t total = (size_t)status->st_size;
    if (!S_ISREG(status->st_mode) || total <= sizeof sum || total > SHARD_BYTES) return NULL;
    char *bytes = malloc(total);
    if (bytes && read(file, bytes, total) == (ssize_t)total) {
        *size = total - sizeof sum;
        memcpy(&sum, bytes + *size, sizeof sum);
        if (sum == checksum(key, bytes, *size)) return bytes;
    }
    free(bytes);
    return NULL;
}

void *ig_disk_cache_load(const char *folder, ig_disk_key key, size_t *size) {
    int shard = open_shard(folder, key, false);
    if (shard < 0) return NULL;
    struct stat status;
    int file = open_private(shard, entry_name(key).text, O_NOFOLLOW, &status);
    close(shard);
    if (file < 0) return NULL;
    void *bytes = read_entry(file, &status, key, size);
    if (bytes) futimens(file, NULL);
    close(file);
    return bytes;
}

/* An entry, or the temporary file that becomes one. The folder may hold the user's own files
 * too. */
static bool is_ours(const char *name) {
    return strspn(name, "0123456789abcdef") == KEY_DIGITS &&
           strncmp(name + KEY_DIGITS, ".code", strlen(".code")) == 0 &&
           strlen(name) < sizeof(ig_phrase);
}

static bool is_before(struct timespec a, struct timespec b) {
    return a.tv_sec != b.tv_sec ? a.tv_sec < b.tv_sec : a.tv_nsec < b.tv_nsec;
}

/* The bytes that a shard's entries take, and the one that was used longest ago. */
static size_t scan_shard(DIR *shard, ig_phrase *oldest) {
    size_t total = 0;
    struct timespec earliest = {0};
    rewinddir(shard);
    for (const struct dirent *entry = readdir(shard); entry; entry = readdir(shard)) {
        struct stat status;
        if (!is_ours(entry->d_name) ||
            fstatat(dirfd(shard), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        if (total == 0 || is_before(status.st_mtim, earliest)) {
            earliest = status.st_mtim;
            *oldest = ig_phrase_of("%s", entry->d_name);
        }
        total += ((size_t)status.st_size / PAGE + 1) * PAGE;
    }
    return total;
}

static bool make_room(DIR *shard, size_t size) {
    ig_phrase oldest = {{0}};
    while (scan_shard(shard, &oldest) + size > SHARD_BYTES)
        if (unlinkat(dirfd(shard), oldest.text, 0) != 0 && errno != ENOENT) return false;
    return true;
}

static void write_entry(int shard, ig_disk_key key, const void *bytes, size_t size) {
    static atomic_uint temporaries;
    ig_phrase name = entry_name(key);
    ig_phrase temporary =
        ig_phrase_of("%s.%d.%u", name.text, getpid(), atomic_fetch_add(&temporaries, 1));
    int file =
        openat(shard, temporary.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0) return;
    uint64_t sum = checksum(key, bytes, size);
    bool whole = write(file, bytes, size) == (ssize_t)size &&
                 write(file, &sum, sizeof sum) == (ssize_t)sizeof sum;
    if (close(file) != 0 || !whole || renameat(shard, temporary.text, shard, name.text) != 0)
        unlinkat(shard, temporary.text, 0);
}

void ig_disk_cache_store(const char *folder, ig_disk_key key, const void *bytes, size_t size) {
    size_t total = size + sizeof(uint64_t);
    struct rlimit limit; /* writing past it raises a signal that ends the process */
    if (total > SHARD_BYTES || getrlimit(RLIMIT_FSIZE, &limit) != 0 || total > limit.rlim_cur)
        return;
    int shard = open_shard(folder, key, true);
    if (shard < 0) return;
    DIR *listing = fdopendir(shard);
    if (!listing) {
        close(shard);
        return;
    }
    if (make_room(listing, total)) write_entry(shard, key, bytes, size);
    closedir(listing);
}
