#include "exec/runtime/calls/settings.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "exec/runtime/calls/function.h"
#include "exec/runtime/profile/dump.h"
#include "exec/system/isa.h"
#include "exec/system/thread.h"

enum { MOST_THREADS = 1024, JIT_COUNT = IG_JIT_EAGER + 1 };

static const char *const isa_names[IG_ISA_COUNT] = {"baseline", "avx2",    "avx512",
                                                    "neon",     "dotprod", "i8mm"};
static const char *const jit_names[JIT_COUNT] = {"off", "auto", "eager"};

/* Plans and their programs are made for one set of settings. */
static ig_settings *begin_change(ig_context *context) {
    ig_dispatcher_drain(&context->dispatcher);
    for (ig_function *function = context->functions; function; function = function->next)
        ig_function_unprepare(function);
    for (ig_backend *backend = context->backends; backend; backend = backend->next)
        ig_plan_cache_clear(&backend->plans);
    return &context->host.settings;
}

static ig_status set_default_device(ig_context *context, const char *op, const char *name) {
    ig_status status = ig_check_device_name(op, name);
    if (status == IG_OK)
        (void)snprintf(context->default_device, sizeof context->default_device, "%s", name);
    return status;
}

ig_status ig_set_default_device(ig_context *context, const char *name) {
    if (!context) return ig_fail_null("set_default_device");
    return set_default_device(context, "set_default_device", name ? name : "cpu");
}

ig_status ig_set_threads(ig_context *context, int threads) {
    if (!context) return ig_fail_null("set_threads");
    if (threads < 0 || threads > MOST_THREADS)
        return ig_fail(
            IG_BAD_ARGUMENT,
            "set_threads: cannot use %d threads; give 1 to %d, or 0 for the usable cores", threads,
            MOST_THREADS);
    begin_change(context)->threads = threads ? threads : ig_usable_cores();
    return IG_OK;
}

ig_status ig_set_isa(ig_context *context, ig_isa isa) {
    if (!context) return ig_fail_null("set_isa");
    if ((unsigned)isa >= IG_ISA_COUNT)
        return ig_fail(IG_BAD_ARGUMENT,
                       "set_isa: %d is no instruction set; give an IG_ISA_ constant", (int)isa);
    begin_change(context)->isa = ig_has_isa(isa) ? isa : ig_widest_isa();
    return IG_OK;
}

ig_status ig_set_jit(ig_context *context, ig_jit jit) {
    if (!context) return ig_fail_null("set_jit");
    if ((unsigned)jit >= JIT_COUNT)
        return ig_fail(IG_BAD_ARGUMENT, "set_jit: %d is no mode; give an IG_JIT_ constant",
                       (int)jit);
    begin_change(context)->jit = jit;
    return IG_OK;
}

static ig_status set_cache_dir(ig_context *context, const char *parent, const char *rest) {
    char *path = NULL;
    if (parent && *parent && asprintf(&path, "%s%s", parent, rest) < 0)
        return ig_fail_memory("set_cache_dir");
    ig_settings *settings = begin_change(context);
    free(settings->cache_dir);
    settings->cache_dir = path;
    return IG_OK;
}

ig_status ig_set_cache_dir(ig_context *context, const char *path) {
    if (!context) return ig_fail_null("set_cache_dir");
    return set_cache_dir(context, path, "");
}

/* The absolute path of a folder that can be written to, made if need be; or NULL, with errno. */
static char *make_folder(const char *path) {
    struct stat status;
    if ((mkdir(path, S_IRWXU) != 0 && errno != EEXIST) || stat(path, &status) != 0) return NULL;
    errno = ENOTDIR;
    return S_ISDIR(status.st_mode) && access(path, W_OK | X_OK) == 0 ? realpath(path, NULL) : NULL;
}

static ig_status set_dump_dir(ig_context *context, const char *op, const char *path) {
    char *folder = NULL;
    if (path && *path && !(folder = make_folder(path)))
        return ig_fail(errno == ENOMEM ? IG_NO_MEMORY : IG_IO_ERROR,
                       "%s: cannot write plans to \"%.200s\" (%s); name a folder that you may "
                       "write to, or one to be made in it",
                       op, path, strerror(errno));
    begin_change(context);
    if (folder) return ig_dump_begin(context, folder) ? IG_OK : ig_fail_memory(op);
    ig_dump_end(context);
    return IG_OK;
}

ig_status ig_set_dump_dir(ig_context *context, const char *path) {
    if (!context) return ig_fail_null("set_dump_dir");
    return set_dump_dir(context, "set_dump_dir", path);
}

/* An empty variable counts as unset. A setuid program takes nothing from its environment. */
static const char *variable(const char *name, const char *otherwise) {
    const char *value = secure_getenv(name);
    return value && *value ? value : otherwise;
}

/* The number of the name that a variable has, or -1 if it is refused. */
static int choice_of(const char *name, const char *const *names, int count, int otherwise) {
    const char *value = variable(name, names[otherwise]);
    for (int choice = 0; choice < count; choice++)
        if (strcmp(value, names[choice]) == 0) return choice;
    char list[80];
    int length = 0;
    for (int choice = 0; choice < count; choice++) {
        const char *joint = choice == 0 ? "" : choice < count - 1 ? ", " : " or ";
        length +=
            snprintf(list + length, sizeof list - (size_t)length, "%s%s", joint, names[choice]);
    }
    ig_refuse("context_new: %s is \"%.40s\"; set it to %s", name, value, list);
    return -1;
}

static ig_status threads_from_environment(ig_context *context) {
    const char *value = variable("INGOT_THREADS", "0");
    char *end = NULL;
    long threads = strtol(value, &end, 10);
    if (*end || threads < 0 || threads > MOST_THREADS)
        return ig_fail(IG_BAD_ARGUMENT,
                       "context_new: INGOT_THREADS is \"%.40s\"; set it to a number from 1 to %d, "
                       "or 0 for the usable cores",
                       value, MOST_THREADS);
    return ig_set_threads(context, (int)threads);
}

static ig_status cache_dir_from_environment(ig_context *context) {
    const char *chosen = secure_getenv("INGOT_CACHE_DIR");
    if (chosen) return set_cache_dir(context, chosen, "");
    const char *caches = variable("XDG_CACHE_HOME", "");
    if (*caches == '/') return set_cache_dir(context, caches, "/ingot");
    return set_cache_dir(context, variable("HOME", ""), "/.cache/ingot");
}

ig_status ig_settings_init(ig_context *context) {
    int isa = choice_of("INGOT_ISA", isa_names, IG_ISA_COUNT, (int)ig_widest_isa());
    int jit = choice_of("INGOT_JIT", jit_names, JIT_COUNT, IG_JIT_AUTO);
    if (isa < 0 || jit < 0) return IG_BAD_ARGUMENT;
    ig_set_isa(context, (ig_isa)isa);
    ig_set_jit(context, (ig_jit)jit);
    ig_status status = threads_from_environment(context);
    if (status == IG_OK)
        status = set_default_device(context, "INGOT_DEVICE", variable("INGOT_DEVICE", "cpu"));
    if (status == IG_OK)
        status = set_dump_dir(context, "INGOT_DUMP_DIR", variable("INGOT_DUMP_DIR", NULL));
    return status == IG_OK ? cache_dir_from_environment(context) : status;
}
