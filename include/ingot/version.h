/* Ingot's version. Until 1.0 a minor version may change the API and the ABI. */
#ifndef INGOT_VERSION_H
#define INGOT_VERSION_H

#include "types.h"

/* The version of these headers. The build reads it from here. */
#define IG_VERSION_MAJOR 0
#define IG_VERSION_MINOR 1
#define IG_VERSION_PATCH 0

/* For #if: 1.2.3 is 10203. */
#define IG_VERSION_NUMBER (IG_VERSION_MAJOR * 10000 + IG_VERSION_MINOR * 100 + IG_VERSION_PATCH)

/* A string literal, such as "1.2.3". */
#define IG_VERSION_STRING IG_VERSION_JOIN(IG_VERSION_MAJOR, IG_VERSION_MINOR, IG_VERSION_PATCH)
#define IG_VERSION_JOIN(major, minor, patch) IG_VERSION_QUOTE(major, minor, patch)
#define IG_VERSION_QUOTE(major, minor, patch) #major "." #minor "." #patch

/* The IG_VERSION_STRING of the library that is running, which may be later than a program's own. */
IG_API const char *ig_version(void);

#endif
