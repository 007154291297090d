/* What the sweep times besides ops: contexts, data going in and out, recording and planning. A new
 * one takes a row in services.c, and the peers' counterpart in services.py. */
#ifndef INGOT_TESTS_BENCH_SWEEP_SERVICES_H
#define INGOT_TESTS_BENCH_SWEEP_SERVICES_H

#include <ingot.h>

#include "tests/support/folder.h"

typedef struct service_call {
    ig_context *context;
    ig_tensor *tensor;  /* what the service acts on */
    const void *source; /* the host's copy of the input beneath it */
    uint64_t serial;    /* counts the calls; the result is compared at 0 */
    ig_tensor *result;  /* to be evaluated. If the service sets none, `output` is its result */
    void *output;
    size_t size; /* of the tensor and of `output`, in bytes */
    FILE *sink;
    folder files;
    char path[sizeof(folder) + sizeof "/x.npy"];
    ig_function *function; /* captured by the first call that needs it */
} service_call;

typedef struct service {
    const char *name;
    bool (*run)(service_call *call); /* false if the library has set an error */
} service;

/* The service of that name, or NULL. */
const service *find_service(const char *name);

/* Fills in what a call needs besides its context, tensor and source. */
void begin_service(service_call *call);
/* Also takes a call of all zeros. */
void end_service(service_call *call);

#endif
