#include "tests/support/tool.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void die(int status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s: ", program_invocation_short_name);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(status);
}

void *resize(void *items, size_t count, size_t item_size) {
    void *resized = reallocarray(items, count ? count : 1, item_size);
    if (!resized) die(EXIT_FAILURE, "no memory for %zu items of %zu bytes", count, item_size);
    return resized;
}

char *copy_text(const char *text) {
    size_t size = strlen(text) + 1;
    return memcpy(resize(NULL, size, 1), text, size);
}

int64_t option_number(const char *option, const char *text, int64_t low, int64_t high) {
    char *end;
    errno = 0;
    int64_t number = strtoll(text, &end, 10);
    if (errno || end == text || *end || number < low || number > high)
        die(EXIT_USAGE, "%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'", option,
            low, high, text);
    return number;
}

double option_seconds(const char *option, const char *text) {
    char *end;
    double seconds = strtod(text, &end);
    if (end == text || *end || !(seconds >= 0 && seconds <= 3600))
        die(EXIT_USAGE, "%s takes from 0 to 3600 seconds, not '%s'", option, text);
    return seconds;
}

ig_device *open_device(const char *name, ig_context **context) {
    *context = ig_context_new();
    ig_device *device = ig_device_get(*context, name);
    if (device) return device;
    int status = ig_error_status() == IG_NO_DEVICE ? EXIT_ABSENT : EXIT_USAGE;
    ig_context_free(*context);
    die(status, "%s", ig_error_message());
}

int usable_cores(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

/* The guard is wide, so that no frame can step over it. */
enum { SMALL_STACK = 128 << 10, HOSTS_FRAMES = 32 << 10, GUARD = 1 << 20 };

typedef struct call {
    void (*body)(void *argument);
    void *argument;
} call;

static void *call_below_the_hosts_frames(void *argument) {
    const call *job = argument;
    char frames[HOSTS_FRAMES];
    job->body(job->argument);
    __asm__ volatile("" : : "r"(frames));
    return NULL;
}

void run_on_small_stack(void (*body)(void *argument), void *argument) {
    call job = {body, argument};
    pthread_attr_t attributes;
    pthread_t thread;
    if (pthread_attr_init(&attributes) || pthread_attr_setstacksize(&attributes, SMALL_STACK) ||
        pthread_attr_setguardsize(&attributes, GUARD) ||
        pthread_create(&thread, &attributes, call_below_the_hosts_frames, &job))
        die(EXIT_FAILURE, "cannot start a thread with a small stack");
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}
