/* Makes one of Ingot's requests to the system fail: for memory, executable pages or a thread. The
 * linker routes only Ingot's own calls here, so this works beside a sanitizer or a GPU driver. */
#ifndef INGOT_TESTS_SAFETY_INJECTION_H
#define INGOT_TESTS_SAFETY_INJECTION_H

#include <stdbool.h>

/* Request number `turn` from now will fail, counting from 1; if `lasting`, all after it too.
 *
 * For NEW_SITE it is the first request whose innermost callers have not met a failure since
 * forget_sites. Each piece of an arena is then a request too, which is too many to take in turn. */
enum { NEW_SITE = -1 };
void inject_failure(long turn, bool lasting);
/* False if sites cannot be told apart here, as with musl. */
bool forget_sites(void);
/* Lets every request succeed again. Returns whether one failed. */
bool end_injection(void);
/* Counts a request, and says whether it is to fail. */
bool request_fails(void);

/* What Ingot has taken and not given back. */
typedef struct holdings {
    long allocations, mapped_pages, threads, descriptors;
} holdings;

holdings count_holdings(void);

#endif
