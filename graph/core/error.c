#include "graph/core/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local ig_error latest;

static void copy_error(ig_error *to, const ig_error *from) {
    to->status = from->status;
    memcpy(to->message, from->message, strlen(from->message) + 1);
}

void ig_error_save(ig_error *saved) { copy_error(saved, &latest); }

void ig_error_restore(const ig_error *saved) { copy_error(&latest, saved); }

/* The arguments may point into the latest message, so the new one is written beside it. */
__attribute__((format(printf, 2, 0))) static void set_error(ig_status status, const char *format,
                                                            va_list arguments) {
    char message[IG_MESSAGE_SIZE] = "";
    vsnprintf(message, sizeof message, format, arguments);
    memcpy(latest.message, message, sizeof message);
    latest.status = status;
}

ig_status ig_fail(ig_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    set_error(status, format, arguments);
    va_end(arguments);
    return status;
}

void *ig_refuse(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    set_error(IG_BAD_ARGUMENT, format, arguments);
    va_end(arguments);
    return NULL;
}

ig_status ig_fail_null(const char *op) {
    if (latest.status != IG_OK) return latest.status;
    return ig_fail(IG_BAD_ARGUMENT, "%s: an argument is NULL; check the call that made it", op);
}

void *ig_refuse_null(const char *op) {
    ig_fail_null(op);
    return NULL;
}

ig_status ig_fail_memory(const char *op) {
    return ig_fail(IG_NO_MEMORY,
                   "%s: out of memory; end scopes or release tensors that are no longer needed",
                   op);
}

void ig_error_rename(const char *op) {
    const char *rest = strchr(latest.message, ':');
    if (rest && latest.status != IG_DATA_FAULT) ig_fail(latest.status, "%s%s", op, rest);
}

ig_status ig_error_status(void) { return latest.status; }

const char *ig_error_message(void) { return latest.message; }

void ig_error_clear(void) {
    latest.status = IG_OK;
    latest.message[0] = '\0';
}
