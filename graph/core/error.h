/* Sets this thread's error. */
#ifndef INGOT_GRAPH_CORE_ERROR_H
#define INGOT_GRAPH_CORE_ERROR_H

#include "ingot/types.h"

enum { IG_MESSAGE_SIZE = 1024 };

typedef struct ig_error {
    ig_status status;
    char message[IG_MESSAGE_SIZE];
} ig_error;

/* Around work whose failure is not the call's, since a call that succeeds leaves the error as it
 * was. */
void ig_error_save(ig_error *saved);
void ig_error_restore(const ig_error *saved);

/* Returns `status`. A message reads "<op>: <what is wrong>; <how to fix it>". */
__attribute__((cold, format(printf, 2, 3))) ig_status ig_fail(ig_status status, const char *format,
                                                              ...);

/* Fails with IG_BAD_ARGUMENT and returns NULL. */
__attribute__((cold, format(printf, 1, 2))) void *ig_refuse(const char *format, ...);

/* For a call named `op` that was given a NULL handle. Keeps the error that made it NULL, sets one
 * if there is none, and returns the status, which is never IG_OK. */
__attribute__((cold)) ig_status ig_fail_null(const char *op);
/* The same, but returns NULL. */
__attribute__((cold)) void *ig_refuse_null(const char *op);

/* Makes the latest message name `op`: the call that the user made, and not one inside it. A
 * fault goes on naming the op that caused it. */
__attribute__((cold)) void ig_error_rename(const char *op);

/* Fails with IG_NO_MEMORY, for the library's own bookkeeping. */
__attribute__((cold)) ig_status ig_fail_memory(const char *op);

#endif
