/* The source and the object pass through files in memory, so there is nothing to clean up, and a
 * temporary folder that is `noexec` does no harm. */
#include "exec/cpu/native/compiler.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FIXED_FLAGS                                                                                \
    "-O3 -pipe -w -fPIC -shared -nostartfiles -ffp-contract=off -fno-trapping-math "               \
    "-fno-math-errno -fno-strict-aliasing -fno-stack-protector -x c - -o /proc/self/fd/3"

enum {
    OBJECT_DESCRIPTOR = 3,
    MOST_ARGUMENTS = 48,
    POLL_MILLISECONDS = 2,
    TIME_LIMIT_MILLISECONDS = 30000,
    GRACE_MILLISECONDS = 100, /* to remove its temporary files once it is told to stop */
};

static const char *const inherited[] = {"PATH", "TMPDIR", "HOME", "LD_LIBRARY_PATH"};
enum { INHERITED_COUNT = sizeof inherited / sizeof *inherited };

struct ig_compiler {
    char path[PATH_MAX];
    char identity[PATH_MAX + sizeof FIXED_FLAGS + 64];
    char *environment[INHERITED_COUNT + 1];
};

/* Folders on the PATH that are relative are passed over: they would run what lies in the host's
 * working directory. */
static bool locate(const char *name, char *path) {
    if (strchr(name, '/'))
        return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX && !access(path, X_OK);
    for (const char *folder = getenv("PATH"); folder && *folder;) {
        size_t length = strcspn(folder, ":");
        if (*folder == '/' &&
            snprintf(path, PATH_MAX, "%.*s/%s", (int)length, folder, name) < PATH_MAX &&
            !access(path, X_OK))
            return true;
        folder += length + (folder[length] == ':');
    }
    return false;
}

ig_compiler *ig_compiler_find(void) {
    ig_compiler *compiler = getauxval(AT_SECURE) ? NULL : calloc(1, sizeof *compiler);
    const char *name = getenv("INGOT_CC");
    struct stat status;
    if (!compiler || !locate(name && *name ? name : "cc", compiler->path) ||
        stat(compiler->path, &status)) {
        free(compiler);
        return NULL;
    }
    snprintf(compiler->identity, sizeof compiler->identity, "%s %lld %lld " FIXED_FLAGS,
             compiler->path, (long long)status.st_size, (long long)status.st_mtime);
    for (int k = 0, count = 0; k < INHERITED_COUNT; k++) {
        const char *value = getenv(inherited[k]);
        char *variable;
        if (value && asprintf(&variable, "%s=%s", inherited[k], value) >= 0)
            compiler->environment[count++] = variable;
    }
    return compiler;
}

void ig_compiler_free(ig_compiler *compiler) {
    for (int k = 0; compiler && k < INHERITED_COUNT; k++) free(compiler->environment[k]);
    free(compiler);
}

const char *ig_compiler_identity(const ig_compiler *compiler) { return compiler->identity; }

/* A file in memory with these bytes, or -1. It lies above the descriptors that the child is given,
 * even in a host that has closed its standard streams. */
static int memory_file(const void *bytes, size_t size) {
    int made = memfd_create("ingot", MFD_CLOEXEC);
    if (made < 0) return -1;
    int file = fcntl(made, F_DUPFD_CLOEXEC, OBJECT_DESCRIPTOR + 1);
    close(made);
    if (file < 0 || pwrite(file, bytes, size, 0) == (ssize_t)size) return file;
    close(file);
    return -1;
}

/* The child leads a process group, so that it can be stopped with its own children. */
static bool spawn(const ig_compiler *compiler, char *const *arguments, int source, int object,
                  pid_t *child) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETPGROUP);
    bool failed =
        posix_spawn_file_actions_adddup2(&actions, source, STDIN_FILENO) ||
        posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0) ||
        posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO) ||
        posix_spawn_file_actions_adddup2(&actions, object, OBJECT_DESCRIPTOR) ||
        posix_spawn_file_actions_addclosefrom_np(&actions, OBJECT_DESCRIPTOR + 1) ||
        posix_spawn(child, compiler->path, &actions, &attributes, arguments, compiler->environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return !failed;
}

/* False if it failed or was stopped. Where the host reaps children itself, the status is lost and
 * only the object shows how it went. */
static bool await(pid_t child, const atomic_bool *cancelled) {
    int stopped_at = -1;
    for (int waited = 0;; waited += POLL_MILLISECONDS) {
        int status = 0;
        pid_t ended = waitpid(child, &status, WNOHANG);
        if (ended == child || (ended < 0 && errno != EINTR)) return stopped_at < 0 && status == 0;
        if (stopped_at < 0 && (*cancelled || waited > TIME_LIMIT_MILLISECONDS)) {
            kill(-child, SIGTERM);
            stopped_at = waited;
        } else if (stopped_at >= 0 && waited > stopped_at + GRACE_MILLISECONDS) {
            kill(-child, SIGKILL);
        }
        nanosleep(&(struct timespec){.tv_nsec = POLL_MILLISECONDS * 1000000L}, NULL);
    }
}

/* Loading an object that was cut short would crash. Its table of sections is its last part. */
static void *read_object(int file, size_t *size) {
    off_t length = lseek(file, 0, SEEK_END);
    if (length < (off_t)sizeof(ElfW(Ehdr))) return NULL;
    *size = (size_t)length;
    ElfW(Ehdr) *header = malloc(*size);
    if (header && pread(file, header, *size, 0) == length &&
        !memcmp(header->e_ident, ELFMAG, SELFMAG) && header->e_shoff &&
        header->e_shoff + (size_t)header->e_shnum * header->e_shentsize <= *size)
        return header;
    free(header);
    return NULL;
}

void *ig_compile(const ig_compiler *compiler, const char *flags, const char *source,
                 const atomic_bool *cancelled, size_t *size) {
    char line[1024], *arguments[MOST_ARGUMENTS] = {(char *)compiler->path}, *rest;
    snprintf(line, sizeof line, "%s " FIXED_FLAGS, flags);
    for (int k = 1; k < MOST_ARGUMENTS - 1; k++)
        arguments[k] = strtok_r(k == 1 ? line : NULL, " ", &rest);
    int input = memory_file(source, strlen(source)), output = memory_file("", 0);
    pid_t child;
    bool built = input >= 0 && output >= 0 && spawn(compiler, arguments, input, output, &child) &&
                 await(child, cancelled);
    void *object = built ? read_object(output, size) : NULL;
    if (input >= 0) close(input);
    if (output >= 0) close(output);
    return object;
}

/* The loader tells objects apart by their paths, and descriptors are reused. So each path spells a
 * number of its own in binary, with "/" and "/.", which lead nowhere else. */
void *ig_load_object(const void *bytes, size_t size) {
    static atomic_uintptr_t loads;
    int file = memory_file(bytes, size);
    if (file < 0) return NULL;
    char path[256], process[16] = "";
    /* A debugger opens this path too, so "self" would name the debugger. And getpid may count in
     * another namespace than /proc does. */
    ssize_t digits = readlink("/proc/self", process, sizeof process - 1);
    int length = snprintf(path, sizeof path, "/proc/%s/fd", digits > 0 ? process : "self");
    for (uintptr_t number = ((uintptr_t)&loads << 16) + loads++; number; number >>= 1) {
        path[length++] = '/';
        if (number & 1) path[length++] = '.';
    }
    snprintf(path + length, sizeof path - (size_t)length, "/%d", file);
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    close(file);
    return handle;
}
