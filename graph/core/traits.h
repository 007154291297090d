/* What a device can do, where that changes which ops are recorded or which steps are planned. */
#ifndef INGOT_GRAPH_CORE_TRAITS_H
#define INGOT_GRAPH_CORE_TRAITS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct ig_device_traits {
    bool rounds_to_halves;  /* TO_HALF and TO_BFLOAT are quicker than the ops that they stand for */
    bool multiplies_halves; /* a matmul in tiles reads f16 and bf16 as they are */
    bool builds_indexes;    /* it runs the BUILD and PROBE of search.h */
    int64_t least_indexed_searches; /* a sorted table is not indexed for fewer values */
} ig_device_traits;

#endif
